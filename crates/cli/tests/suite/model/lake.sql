-- The size limit of one byte keeps background merges away, so that the model knows which rows each
-- table holds. OPTIMIZE and mutations ignore it.

CREATE TABLE paths (id Int64, traversal_path String, version Int64, arrived Int64, deleted Bool)
ENGINE = ReplacingMergeTree(version, deleted) ORDER BY id
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;

CREATE TABLE project_paths AS paths;

CREATE TABLE tasks
(
    id Int64, traversal_path String, version Int64, arrived Int64, deleted Bool,
    project_id Nullable(Int64), title Nullable(String), state String, author_id Nullable(Int64),
    assignee_id Nullable(Int64), watcher_ids Array(Int64), about_type String, about_id Nullable(Int64)
)
ENGINE = ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id)
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;

CREATE TABLE metrics
(
    id Int64, traversal_path String, version Int64, arrived Int64, deleted Bool,
    task_id Nullable(Int64), score Nullable(Int64)
)
ENGINE = ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id)
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;

CREATE TABLE mentions
(
    id Int64, traversal_path String, version Int64, arrived Int64, deleted Bool,
    task_id Nullable(Int64), user_id Nullable(Int64), state String
)
ENGINE = ReplacingMergeTree(version, deleted) PARTITION BY id % 2 ORDER BY (traversal_path, id)
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;

CREATE TABLE assignments
(
    id Int64, traversal_path String, version Int64, arrived Int64, deleted Bool,
    work_id Int64, user_id Nullable(Int64)
)
ENGINE = ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, work_id, id)
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;

-- Its path is no part of its sorting key, so a row changes its path in place.
CREATE TABLE handovers
(
    id Int64, traversal_path String, version Int64, arrived Int64, deleted Bool,
    task_id Nullable(Int64), user_id Nullable(Int64)
)
ENGINE = ReplacingMergeTree(version, deleted) ORDER BY id
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;

CREATE TABLE members
(
    id Int64, traversal_path String, version Int64, arrived Int64, deleted Bool,
    namespace_id Nullable(Int64), user_id Nullable(Int64), about_type String,
    about_id Nullable(Int64), score Nullable(Int64)
)
ENGINE = ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id)
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;

CREATE TABLE notes
(
    id Int64, traversal_path String, version Int64, arrived Int64, deleted Bool,
    number Int64, title Nullable(String), author_id Nullable(Int64)
)
ENGINE = ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id)
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;

CREATE TABLE spaces
(
    id Int64, version Int64, arrived Int64, deleted Bool,
    tenant Int64, namespace_id Nullable(Int64), title Nullable(String), author_id Nullable(Int64)
)
ENGINE = MergeTree ORDER BY (tenant, id)
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;

CREATE TABLE users (id Int64, title Nullable(String), user_id Nullable(Int64))
ENGINE = MergeTree ORDER BY id
SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;
