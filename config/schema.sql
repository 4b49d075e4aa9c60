-- Tables

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_commit` (
    `id` Int64 CODEC(Delta, LZ4),
    `sha` Nullable(String),
    `project_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_commit';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_container_repository` (
    `id` Int64 CODEC(Delta, LZ4),
    `name` Nullable(String),
    `status` LowCardinality(Nullable(String)),
    `expiration_policy_cleanup_status` LowCardinality(Nullable(String)),
    `expiration_policy_started_at` Nullable(DateTime64(6, 'UTC')),
    `expiration_policy_completed_at` Nullable(DateTime64(6, 'UTC')),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`expiration_policy_completed_at`), assumeNotNull(`expiration_policy_started_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_container_repository';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_dependency` (
    `id` Int64 CODEC(Delta, LZ4),
    `name` Nullable(String),
    `version_pattern` Nullable(String),
    `project_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_dependency';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_deployment` (
    `id` Int64 CODEC(Delta, LZ4),
    `iid` Nullable(Int64),
    `ref` Nullable(String),
    `tag` Nullable(Bool),
    `sha` Nullable(String),
    `status` LowCardinality(Nullable(String)),
    `deployable_id` Nullable(Int64),
    `finished_at` Nullable(DateTime64(6, 'UTC')),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `project_id` Nullable(Int64),
    `environment_id` Nullable(Int64),
    `user_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`finished_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_deployment';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_environment` (
    `id` Int64 CODEC(Delta, LZ4),
    `name` Nullable(String),
    `slug` Nullable(String),
    `state` Nullable(String),
    `tier` LowCardinality(Nullable(String)),
    `external_url` Nullable(String),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `project_id` Nullable(Int64),
    `merge_request_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_environment';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_finding` (
    `id` Int64 CODEC(Delta, LZ4),
    `uuid` Nullable(UUID),
    `name` Nullable(String),
    `description` Nullable(String),
    `solution` Nullable(String),
    `location` Nullable(String),
    `severity` LowCardinality(Nullable(String)),
    `deduplicated` Nullable(Bool),
    `scan_id` Nullable(Int64),
    `scanner_id` Nullable(Int64),
    `project_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_finding';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_group` (
    `id` Int64 CODEC(Delta, LZ4),
    `name` Nullable(String),
    `path` Nullable(String),
    `full_path` Nullable(String),
    `visibility_level` LowCardinality(Nullable(String)),
    `organization_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `description` Nullable(String),
    `parent_id` Nullable(Int64),
    `owner_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_group';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_job` (
    `id` Int64 CODEC(Delta, LZ4),
    `type` Nullable(String),
    `name` Nullable(String),
    `status` Nullable(String),
    `ref` Nullable(String),
    `tag` Nullable(Bool),
    `allow_failure` Nullable(Bool),
    `coverage` Nullable(Float64),
    `environment` Nullable(String),
    `when` Nullable(String),
    `retried` Nullable(Bool),
    `failure_reason` LowCardinality(Nullable(String)),
    `timeout` Nullable(Int64),
    `timeout_source` LowCardinality(Nullable(String)),
    `exit_code` Nullable(Int64),
    `scheduling_type` LowCardinality(Nullable(String)),
    `runner_id` Nullable(Int64),
    `interruptible` Nullable(Bool),
    `expanded_environment_name` Nullable(String),
    `queued_at` Nullable(DateTime64(6, 'UTC')),
    `started_at` Nullable(DateTime64(6, 'UTC')),
    `finished_at` Nullable(DateTime64(6, 'UTC')),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `project_id` Nullable(Int64),
    `pipeline_id` Nullable(Int64),
    `stage_id` Nullable(Int64),
    `user_id` Nullable(Int64),
    `upstream_pipeline_id` Nullable(Int64),
    `auto_canceled_by_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`finished_at`), assumeNotNull(`queued_at`), assumeNotNull(`started_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_job';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_job_metadata` (
    `id` Int64 CODEC(Delta, LZ4),
    `timeout` Nullable(Int64),
    `timeout_source` LowCardinality(Nullable(String)),
    `interruptible` Nullable(Bool),
    `has_exposed_artifacts` Nullable(Bool),
    `environment_auto_stop_in` Nullable(String),
    `expanded_environment_name` Nullable(String),
    `debug_trace_enabled` Nullable(Bool),
    `exit_code` Nullable(Int64),
    `project_id` Nullable(Int64),
    `job_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_job_metadata';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_label` (
    `id` Int64 CODEC(Delta, LZ4),
    `title` Nullable(String),
    `color` Nullable(String),
    `description` Nullable(String),
    `group_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `project_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_label';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_merge_request` (
    `id` Int64 CODEC(Delta, LZ4),
    `iid` Nullable(Int64),
    `title` Nullable(String),
    `description` Nullable(String),
    `state` LowCardinality(Nullable(String)),
    `draft` Nullable(Bool),
    `source_branch` Nullable(String),
    `target_branch` Nullable(String),
    `source_project_id` Nullable(Int64),
    `merge_status` Nullable(String),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `label_ids` Array(Int64),
    `assignee_ids` Array(Int64),
    `approver_ids` Array(Int64),
    `merged_at` Nullable(DateTime64(6, 'UTC')),
    `merged_by_id` Nullable(Int64),
    `latest_closed_at` Nullable(DateTime64(6, 'UTC')),
    `first_commit_at` Nullable(DateTime64(6, 'UTC')),
    `first_comment_at` Nullable(DateTime64(6, 'UTC')),
    `first_approved_at` Nullable(DateTime64(6, 'UTC')),
    `first_deployed_to_production_at` Nullable(DateTime64(6, 'UTC')),
    `commits_count` Nullable(Int64),
    `added_lines` Nullable(Int64),
    `removed_lines` Nullable(Int64),
    `diff_size` Nullable(Int64),
    `modified_paths_size` Nullable(Int64),
    `first_contribution` Nullable(Bool),
    `last_commit_at` Nullable(DateTime64(6, 'UTC')),
    `reviewer_first_assigned_at` Nullable(DateTime64(6, 'UTC')),
    `first_reassigned_at` Nullable(DateTime64(6, 'UTC')),
    `latest_build_started_at` Nullable(DateTime64(6, 'UTC')),
    `latest_build_finished_at` Nullable(DateTime64(6, 'UTC')),
    `latest_closed_by_id` Nullable(Int64),
    `squash` Nullable(Bool),
    `merge_commit_sha` Nullable(String),
    `squash_commit_sha` Nullable(String),
    `merged_commit_sha` Nullable(String),
    `last_edited_at` Nullable(DateTime64(6, 'UTC')),
    `project_id` Nullable(Int64),
    `author_id` Nullable(Int64),
    `merge_user_id` Nullable(Int64),
    `updated_by_id` Nullable(Int64),
    `last_edited_by_id` Nullable(Int64),
    `milestone_id` Nullable(Int64),
    `head_pipeline_id` Nullable(Int64),
    `latest_merge_request_diff_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`first_approved_at`), assumeNotNull(`first_comment_at`), assumeNotNull(`first_commit_at`), assumeNotNull(`first_deployed_to_production_at`), assumeNotNull(`first_reassigned_at`), assumeNotNull(`last_commit_at`), assumeNotNull(`last_edited_at`), assumeNotNull(`latest_build_finished_at`), assumeNotNull(`latest_build_started_at`), assumeNotNull(`latest_closed_at`), assumeNotNull(`merged_at`), assumeNotNull(`reviewer_first_assigned_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_merge_request';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_merge_request_diff` (
    `id` Int64 CODEC(Delta, LZ4),
    `state` Nullable(String),
    `diff_type` LowCardinality(Nullable(String)),
    `base_commit_sha` Nullable(String),
    `start_commit_sha` Nullable(String),
    `head_commit_sha` Nullable(String),
    `commits_count` Nullable(Int64),
    `files_count` Nullable(Int64),
    `merge_request_id` Nullable(Int64),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_merge_request_diff';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_merge_request_diff_file` (
    `id` Int64 CODEC(Delta, LZ4),
    `merge_request_diff_id` Nullable(Int64),
    `relative_order` Nullable(Int64),
    `old_path` Nullable(String),
    `new_path` Nullable(String),
    `a_mode` Nullable(String),
    `b_mode` Nullable(String),
    `new_file` Nullable(Bool),
    `renamed_file` Nullable(Bool),
    `deleted_file` Nullable(Bool),
    `too_large` Nullable(Bool),
    `binary` Nullable(Bool),
    `generated` Nullable(Bool),
    `project_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_merge_request_diff_file';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_milestone` (
    `id` Int64 CODEC(Delta, LZ4),
    `iid` Nullable(Int64),
    `title` Nullable(String),
    `state` Nullable(String),
    `start_date` Nullable(Date32),
    `due_date` Nullable(Date32),
    `group_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `project_id` Nullable(Int64),
    `description` Nullable(String),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`due_date`), assumeNotNull(`start_date`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_milestone';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_note` (
    `id` Int64 CODEC(Delta, LZ4),
    `note` Nullable(String),
    `type` Nullable(String),
    `noteable_type` Nullable(String),
    `noteable_id` Nullable(Int64),
    `commit_id` Nullable(String),
    `discussion_id` Nullable(String),
    `internal` Nullable(Bool),
    `resolved_at` Nullable(DateTime64(6, 'UTC')),
    `resolved_by_id` Nullable(Int64),
    `last_edited_at` Nullable(DateTime64(6, 'UTC')),
    `author_id` Nullable(Int64),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`last_edited_at`), assumeNotNull(`resolved_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_note';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_package` (
    `id` Int64 CODEC(Delta, LZ4),
    `name` Nullable(String),
    `version` Nullable(String),
    `package_type` LowCardinality(Nullable(String)),
    `status` LowCardinality(Nullable(String)),
    `coordinates` Nullable(String),
    `last_downloaded_at` Nullable(DateTime64(6, 'UTC')),
    `creator_id` Nullable(Int64),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`last_downloaded_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_package';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_package_file` (
    `id` Int64 CODEC(Delta, LZ4),
    `file_name` Nullable(String),
    `size` Nullable(Int64),
    `file_sha256` Nullable(String),
    `file_sha1` Nullable(String),
    `file_md5` Nullable(String),
    `status` LowCardinality(Nullable(String)),
    `package_id` Nullable(Int64),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_package_file';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_pipeline` (
    `id` Int64 CODEC(Delta, LZ4),
    `iid` Nullable(Int64),
    `sha` Nullable(String),
    `before_sha` Nullable(String),
    `ref` Nullable(String),
    `tag` Nullable(Bool),
    `status` Nullable(String),
    `source` LowCardinality(Nullable(String)),
    `duration` Nullable(Int64),
    `failure_reason` LowCardinality(Nullable(String)),
    `yaml_errors` Nullable(String),
    `protected` Nullable(Bool),
    `auto_canceled_by_id` Nullable(Int64),
    `committed_at` Nullable(DateTime64(6, 'UTC')),
    `started_at` Nullable(DateTime64(6, 'UTC')),
    `finished_at` Nullable(DateTime64(6, 'UTC')),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `project_id` Nullable(Int64),
    `user_id` Nullable(Int64),
    `merge_request_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`committed_at`), assumeNotNull(`created_at`), assumeNotNull(`finished_at`), assumeNotNull(`started_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_pipeline';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_project` (
    `id` Int64 CODEC(Delta, LZ4),
    `name` Nullable(String),
    `path` Nullable(String),
    `description` Nullable(String),
    `full_path` Nullable(String),
    `visibility_level` LowCardinality(Nullable(String)),
    `archived` Nullable(Bool),
    `star_count` Nullable(Int64),
    `last_activity_at` Nullable(DateTime64(6, 'UTC')),
    `organization_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `namespace_id` Nullable(Int64),
    `creator_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`last_activity_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_project';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_runner` (
    `id` Int64 CODEC(Delta, LZ4),
    `runner_type` LowCardinality(Nullable(String)),
    `name` Nullable(String),
    `description` Nullable(String),
    `active` Nullable(Bool),
    `locked` Nullable(Bool),
    `run_untagged` Nullable(Bool),
    `access_level` LowCardinality(Nullable(String)),
    `maximum_timeout` Nullable(Int64),
    `contacted_at` Nullable(DateTime64(6, 'UTC')),
    `organization_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`contacted_at`), assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`id`)
COMMENT 'Made by ontograph as v5_gl_runner';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_security_scan` (
    `id` Int64 CODEC(Delta, LZ4),
    `scan_type` LowCardinality(Nullable(String)),
    `status` LowCardinality(Nullable(String)),
    `latest` Nullable(Bool),
    `job_id` Nullable(Int64),
    `pipeline_id` Nullable(Int64),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_security_scan';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_stage` (
    `id` Int64 CODEC(Delta, LZ4),
    `name` Nullable(String),
    `status` LowCardinality(Nullable(String)),
    `position` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `project_id` Nullable(Int64),
    `pipeline_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_stage';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_user` (
    `id` Int64 CODEC(Delta, LZ4),
    `username` Nullable(String),
    `name` Nullable(String),
    `state` Nullable(String),
    `user_type` LowCardinality(Nullable(String)),
    `email` Nullable(String),
    `organization_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `is_admin` Nullable(Bool),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`id`)
COMMENT 'Made by ontograph as v5_gl_user';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_vulnerability` (
    `id` Int64 CODEC(Delta, LZ4),
    `title` Nullable(String),
    `description` Nullable(String),
    `solution` Nullable(String),
    `state` LowCardinality(Nullable(String)),
    `severity` LowCardinality(Nullable(String)),
    `severity_overridden` Nullable(Bool),
    `report_type` LowCardinality(Nullable(String)),
    `cvss` Nullable(String),
    `present_on_default_branch` Nullable(Bool),
    `resolved_on_default_branch` Nullable(Bool),
    `auto_resolved` Nullable(Bool),
    `detected_at` Nullable(DateTime64(6, 'UTC')),
    `confirmed_at` Nullable(DateTime64(6, 'UTC')),
    `resolved_at` Nullable(DateTime64(6, 'UTC')),
    `dismissed_at` Nullable(DateTime64(6, 'UTC')),
    `author_id` Nullable(Int64),
    `confirmed_by_id` Nullable(Int64),
    `resolved_by_id` Nullable(Int64),
    `dismissed_by_id` Nullable(Int64),
    `finding_id` Nullable(Int64),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`confirmed_at`), assumeNotNull(`created_at`), assumeNotNull(`detected_at`), assumeNotNull(`dismissed_at`), assumeNotNull(`resolved_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_vulnerability';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_vulnerability_identifier` (
    `id` Int64 CODEC(Delta, LZ4),
    `name` Nullable(String),
    `external_type` Nullable(String),
    `external_id` Nullable(String),
    `url` Nullable(String),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_vulnerability_identifier';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_vulnerability_occurrence` (
    `id` Int64 CODEC(Delta, LZ4),
    `uuid` Nullable(UUID),
    `name` Nullable(String),
    `description` Nullable(String),
    `solution` Nullable(String),
    `location` Nullable(String),
    `severity` LowCardinality(Nullable(String)),
    `report_type` LowCardinality(Nullable(String)),
    `detection_method` LowCardinality(Nullable(String)),
    `detected_at` Nullable(DateTime64(6, 'UTC')),
    `initial_pipeline_id` Nullable(Int64),
    `latest_pipeline_id` Nullable(Int64),
    `vulnerability_id` Nullable(Int64),
    `scanner_id` Nullable(Int64),
    `primary_identifier_id` Nullable(Int64),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`detected_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_vulnerability_occurrence';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_vulnerability_scanner` (
    `id` Int64 CODEC(Delta, LZ4),
    `name` Nullable(String),
    `external_id` Nullable(String),
    `vendor` Nullable(String),
    `project_id` Nullable(Int64),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`created_at`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_vulnerability_scanner';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_work_item` (
    `id` Int64 CODEC(Delta, LZ4),
    `iid` Nullable(Int64),
    `title` Nullable(String),
    `description` Nullable(String),
    `state` LowCardinality(Nullable(String)),
    `confidential` Nullable(Bool),
    `work_item_type` LowCardinality(Nullable(String)),
    `due_date` Nullable(Date32),
    `closed_at` Nullable(DateTime64(6, 'UTC')),
    `created_at` Nullable(DateTime64(6, 'UTC')),
    `updated_at` Nullable(DateTime64(6, 'UTC')),
    `weight` Nullable(Int64),
    `start_date` Nullable(Date32),
    `project_id` Nullable(Int64),
    `namespace_id` Nullable(Int64),
    `author_id` Nullable(Int64),
    `closed_by_id` Nullable(Int64),
    `milestone_id` Nullable(Int64),
    `traversal_path` LowCardinality(String),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_id` `id` TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4,
    INDEX _og_by_time (assumeNotNull(`closed_at`), assumeNotNull(`created_at`), assumeNotNull(`due_date`), assumeNotNull(`start_date`), assumeNotNull(`updated_at`)) TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `id`)
COMMENT 'Made by ontograph as v5_gl_work_item';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_edge` (
    `traversal_path` LowCardinality(String),
    `relationship_kind` LowCardinality(String),
    `source_id` Int64 CODEC(Delta, LZ4),
    `source_kind` LowCardinality(String),
    `target_id` Int64 CODEC(Delta, LZ4),
    `target_kind` LowCardinality(String),
    `dependency_type` LowCardinality(Nullable(String)),
    `access_level` LowCardinality(Nullable(String)),
    `expires_at` Nullable(Date32),
    `link_type` LowCardinality(Nullable(String)),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_source_id` `source_id` TYPE bloom_filter(0.002) GRANULARITY 1,
    INDEX `_og_by_target_id` `target_id` TYPE bloom_filter(0.002) GRANULARITY 1,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4
)
ENGINE = ReplacingMergeTree(_version, _deleted)
PARTITION BY (relationship_kind, source_kind, target_kind)
ORDER BY (`traversal_path`, `source_id`, `target_id`, `relationship_kind`, `source_kind`, `target_kind`)
COMMENT 'Made by ontograph as v5_gl_edge';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_job_duration_weekly` (
    `traversal_path` LowCardinality(String),
    `bucket` DateTime64(0, 'UTC'),
    `name` Nullable(String),
    `jobs` AggregateFunction(count, Nullable(UInt8)),
    `mean_seconds` AggregateFunction(avg, Nullable(Float64)),
    `p50_seconds` AggregateFunction(quantileExactInclusive(0.5), Nullable(Float64)),
    `p90_seconds` AggregateFunction(quantileExactInclusive(0.9), Nullable(Float64)),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `bucket`, `name`)
SETTINGS allow_nullable_key = 1
COMMENT 'Made by ontograph as v5_gl_job_duration_weekly';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_merge_request_cycle_time_weekly` (
    `traversal_path` LowCardinality(String),
    `bucket` DateTime64(0, 'UTC'),
    `merged` AggregateFunction(count, Nullable(UInt8)),
    `mean_hours` AggregateFunction(avg, Nullable(Float64)),
    `p50_hours` AggregateFunction(quantileExactInclusive(0.5), Nullable(Float64)),
    `p90_hours` AggregateFunction(quantileExactInclusive(0.9), Nullable(Float64)),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `bucket`)
SETTINGS allow_nullable_key = 1
COMMENT 'Made by ontograph as v5_gl_merge_request_cycle_time_weekly';

CREATE TABLE IF NOT EXISTS `graph`.`v5_gl_runner_load_daily` (
    `traversal_path` LowCardinality(String),
    `bucket` DateTime64(0, 'UTC'),
    `runner_id` Nullable(Int64),
    `jobs` AggregateFunction(count, Nullable(UInt8)),
    `failed_jobs` AggregateFunction(sum, Nullable(Int128)),
    `busy_seconds` AggregateFunction(sum, Nullable(Float64)),
    `mean_wait_seconds` AggregateFunction(avg, Nullable(Float64)),
    `_version` UInt64,
    `_deleted` Bool,
    INDEX `_og_by_stamp` `_version` TYPE minmax GRANULARITY 4
)
ENGINE = ReplacingMergeTree(_version, _deleted)
ORDER BY (`traversal_path`, `bucket`, `runner_id`)
SETTINGS allow_nullable_key = 1
COMMENT 'Made by ontograph as v5_gl_runner_load_daily';

CREATE TABLE IF NOT EXISTS `graph`.`ontograph_1_claims_gl_edge` (
    `traversal_path` LowCardinality(String),
    `relationship_kind` LowCardinality(String),
    `source_id` Int64 CODEC(Delta, LZ4),
    `source_kind` LowCardinality(String),
    `target_id` Int64 CODEC(Delta, LZ4),
    `target_kind` LowCardinality(String),
    `dependency_type` LowCardinality(Nullable(String)),
    `access_level` LowCardinality(Nullable(String)),
    `expires_at` Nullable(Date32),
    `link_type` LowCardinality(Nullable(String)),
    `_og_definition` LowCardinality(String),
    `_og_key` Int128,
    `_og_version` Int128,
    `_version` UInt64,
    `_deleted` Bool
)
ENGINE = ReplacingMergeTree(_version)
PARTITION BY (relationship_kind, source_kind, target_kind)
ORDER BY (`traversal_path`, `source_id`, `target_id`, `relationship_kind`, `source_kind`, `target_kind`, `_og_definition`, `_og_key`)
COMMENT 'Made by ontograph as ontograph_1_claims_gl_edge';

-- Views

CREATE VIEW IF NOT EXISTS `graph`.`gl_commit` AS (
    SELECT `id`, `sha`, `project_id`, `traversal_path`
    FROM `graph`.`v5_gl_commit` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_commit';

CREATE VIEW IF NOT EXISTS `graph`.`gl_container_repository` AS (
    SELECT
        `id`, `name`, `status`, `expiration_policy_cleanup_status`, `expiration_policy_started_at`,
        `expiration_policy_completed_at`, `project_id`, `created_at`, `updated_at`,
        `traversal_path`
    FROM `graph`.`v5_gl_container_repository` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_container_repository';

CREATE VIEW IF NOT EXISTS `graph`.`gl_dependency` AS (
    SELECT `id`, `name`, `version_pattern`, `project_id`, `traversal_path`
    FROM `graph`.`v5_gl_dependency` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_dependency';

CREATE VIEW IF NOT EXISTS `graph`.`gl_deployment` AS (
    SELECT
        `id`, `iid`, `ref`, `tag`, `sha`, `status`, `deployable_id`, `finished_at`, `created_at`,
        `updated_at`, `project_id`, `environment_id`, `user_id`, `traversal_path`
    FROM `graph`.`v5_gl_deployment` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_deployment';

CREATE VIEW IF NOT EXISTS `graph`.`gl_environment` AS (
    SELECT
        `id`, `name`, `slug`, `state`, `tier`, `external_url`, `created_at`, `updated_at`,
        `project_id`, `merge_request_id`, `traversal_path`
    FROM `graph`.`v5_gl_environment` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_environment';

CREATE VIEW IF NOT EXISTS `graph`.`gl_finding` AS (
    SELECT
        `id`, `uuid`, `name`, `description`, `solution`, `location`, `severity`, `deduplicated`,
        `scan_id`, `scanner_id`, `project_id`, `traversal_path`
    FROM `graph`.`v5_gl_finding` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_finding';

CREATE VIEW IF NOT EXISTS `graph`.`gl_group` AS (
    SELECT
        `id`, `name`, `path`, `full_path`, `visibility_level`, `organization_id`, `created_at`,
        `updated_at`, `description`, `parent_id`, `owner_id`, `traversal_path`
    FROM `graph`.`v5_gl_group` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_group';

CREATE VIEW IF NOT EXISTS `graph`.`gl_job` AS (
    SELECT
        `id`, `type`, `name`, `status`, `ref`, `tag`, `allow_failure`, `coverage`, `environment`,
        `when`, `retried`, `failure_reason`, `timeout`, `timeout_source`, `exit_code`,
        `scheduling_type`, `runner_id`, `interruptible`, `expanded_environment_name`, `queued_at`,
        `started_at`, `finished_at`, `created_at`, `updated_at`, `project_id`, `pipeline_id`,
        `stage_id`, `user_id`, `upstream_pipeline_id`, `auto_canceled_by_id`, `traversal_path`
    FROM `graph`.`v5_gl_job` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_job';

CREATE VIEW IF NOT EXISTS `graph`.`gl_job_metadata` AS (
    SELECT
        `id`, `timeout`, `timeout_source`, `interruptible`, `has_exposed_artifacts`,
        `environment_auto_stop_in`, `expanded_environment_name`, `debug_trace_enabled`, `exit_code`,
        `project_id`, `job_id`, `traversal_path`
    FROM `graph`.`v5_gl_job_metadata` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_job_metadata';

CREATE VIEW IF NOT EXISTS `graph`.`gl_label` AS (
    SELECT
        `id`, `title`, `color`, `description`, `group_id`, `created_at`, `updated_at`, `project_id`,
        `traversal_path`
    FROM `graph`.`v5_gl_label` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_label';

CREATE VIEW IF NOT EXISTS `graph`.`gl_merge_request` AS (
    SELECT
        `id`, `iid`, `title`, `description`, `state`, `draft`, `source_branch`, `target_branch`,
        `source_project_id`, `merge_status`, `created_at`, `updated_at`, `label_ids`,
        `assignee_ids`, `approver_ids`, `merged_at`, `merged_by_id`, `latest_closed_at`,
        `first_commit_at`, `first_comment_at`, `first_approved_at`,
        `first_deployed_to_production_at`, `commits_count`, `added_lines`, `removed_lines`,
        `diff_size`, `modified_paths_size`, `first_contribution`, `last_commit_at`,
        `reviewer_first_assigned_at`, `first_reassigned_at`, `latest_build_started_at`,
        `latest_build_finished_at`, `latest_closed_by_id`, `squash`, `merge_commit_sha`,
        `squash_commit_sha`, `merged_commit_sha`, `last_edited_at`, `project_id`, `author_id`,
        `merge_user_id`, `updated_by_id`, `last_edited_by_id`, `milestone_id`, `head_pipeline_id`,
        `latest_merge_request_diff_id`, `traversal_path`
    FROM `graph`.`v5_gl_merge_request` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_merge_request';

CREATE VIEW IF NOT EXISTS `graph`.`gl_merge_request_diff` AS (
    SELECT
        `id`, `state`, `diff_type`, `base_commit_sha`, `start_commit_sha`, `head_commit_sha`,
        `commits_count`, `files_count`, `merge_request_id`, `project_id`, `created_at`,
        `updated_at`, `traversal_path`
    FROM `graph`.`v5_gl_merge_request_diff` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_merge_request_diff';

CREATE VIEW IF NOT EXISTS `graph`.`gl_merge_request_diff_file` AS (
    SELECT
        `id`, `merge_request_diff_id`, `relative_order`, `old_path`, `new_path`, `a_mode`, `b_mode`,
        `new_file`, `renamed_file`, `deleted_file`, `too_large`, `binary`, `generated`,
        `project_id`, `traversal_path`
    FROM `graph`.`v5_gl_merge_request_diff_file` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_merge_request_diff_file';

CREATE VIEW IF NOT EXISTS `graph`.`gl_milestone` AS (
    SELECT
        `id`, `iid`, `title`, `state`, `start_date`, `due_date`, `group_id`, `created_at`,
        `updated_at`, `project_id`, `description`, `traversal_path`
    FROM `graph`.`v5_gl_milestone` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_milestone';

CREATE VIEW IF NOT EXISTS `graph`.`gl_note` AS (
    SELECT
        `id`, `note`, `type`, `noteable_type`, `noteable_id`, `commit_id`, `discussion_id`,
        `internal`, `resolved_at`, `resolved_by_id`, `last_edited_at`, `author_id`, `project_id`,
        `created_at`, `updated_at`, `traversal_path`
    FROM `graph`.`v5_gl_note` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_note';

CREATE VIEW IF NOT EXISTS `graph`.`gl_package` AS (
    SELECT
        `id`, `name`, `version`, `package_type`, `status`, `coordinates`, `last_downloaded_at`,
        `creator_id`, `project_id`, `created_at`, `updated_at`, `traversal_path`
    FROM `graph`.`v5_gl_package` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_package';

CREATE VIEW IF NOT EXISTS `graph`.`gl_package_file` AS (
    SELECT
        `id`, `file_name`, `size`, `file_sha256`, `file_sha1`, `file_md5`, `status`, `package_id`,
        `project_id`, `created_at`, `updated_at`, `traversal_path`
    FROM `graph`.`v5_gl_package_file` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_package_file';

CREATE VIEW IF NOT EXISTS `graph`.`gl_pipeline` AS (
    SELECT
        `id`, `iid`, `sha`, `before_sha`, `ref`, `tag`, `status`, `source`, `duration`,
        `failure_reason`, `yaml_errors`, `protected`, `auto_canceled_by_id`, `committed_at`,
        `started_at`, `finished_at`, `created_at`, `updated_at`, `project_id`, `user_id`,
        `merge_request_id`, `traversal_path`
    FROM `graph`.`v5_gl_pipeline` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_pipeline';

CREATE VIEW IF NOT EXISTS `graph`.`gl_project` AS (
    SELECT
        `id`, `name`, `path`, `description`, `full_path`, `visibility_level`, `archived`,
        `star_count`, `last_activity_at`, `organization_id`, `created_at`, `updated_at`,
        `namespace_id`, `creator_id`, `traversal_path`
    FROM `graph`.`v5_gl_project` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_project';

CREATE VIEW IF NOT EXISTS `graph`.`gl_runner` AS (
    SELECT
        `id`, `runner_type`, `name`, `description`, `active`, `locked`, `run_untagged`,
        `access_level`, `maximum_timeout`, `contacted_at`, `organization_id`, `created_at`,
        `updated_at`
    FROM `graph`.`v5_gl_runner` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_runner';

CREATE VIEW IF NOT EXISTS `graph`.`gl_security_scan` AS (
    SELECT
        `id`, `scan_type`, `status`, `latest`, `job_id`, `pipeline_id`, `project_id`, `created_at`,
        `updated_at`, `traversal_path`
    FROM `graph`.`v5_gl_security_scan` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_security_scan';

CREATE VIEW IF NOT EXISTS `graph`.`gl_stage` AS (
    SELECT
        `id`, `name`, `status`, `position`, `created_at`, `updated_at`, `project_id`, `pipeline_id`,
        `traversal_path`
    FROM `graph`.`v5_gl_stage` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_stage';

CREATE VIEW IF NOT EXISTS `graph`.`gl_user` AS (
    SELECT
        `id`, `username`, `name`, `state`, `user_type`, `email`, `organization_id`, `created_at`,
        `updated_at`, `is_admin`
    FROM `graph`.`v5_gl_user` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_user';

CREATE VIEW IF NOT EXISTS `graph`.`gl_vulnerability` AS (
    SELECT
        `id`, `title`, `description`, `solution`, `state`, `severity`, `severity_overridden`,
        `report_type`, `cvss`, `present_on_default_branch`, `resolved_on_default_branch`,
        `auto_resolved`, `detected_at`, `confirmed_at`, `resolved_at`, `dismissed_at`, `author_id`,
        `confirmed_by_id`, `resolved_by_id`, `dismissed_by_id`, `finding_id`, `project_id`,
        `created_at`, `updated_at`, `traversal_path`
    FROM `graph`.`v5_gl_vulnerability` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_vulnerability';

CREATE VIEW IF NOT EXISTS `graph`.`gl_vulnerability_identifier` AS (
    SELECT
        `id`, `name`, `external_type`, `external_id`, `url`, `project_id`, `created_at`,
        `updated_at`, `traversal_path`
    FROM `graph`.`v5_gl_vulnerability_identifier` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_vulnerability_identifier';

CREATE VIEW IF NOT EXISTS `graph`.`gl_vulnerability_occurrence` AS (
    SELECT
        `id`, `uuid`, `name`, `description`, `solution`, `location`, `severity`, `report_type`,
        `detection_method`, `detected_at`, `initial_pipeline_id`, `latest_pipeline_id`,
        `vulnerability_id`, `scanner_id`, `primary_identifier_id`, `project_id`, `created_at`,
        `updated_at`, `traversal_path`
    FROM `graph`.`v5_gl_vulnerability_occurrence` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_vulnerability_occurrence';

CREATE VIEW IF NOT EXISTS `graph`.`gl_vulnerability_scanner` AS (
    SELECT
        `id`, `name`, `external_id`, `vendor`, `project_id`, `created_at`, `updated_at`,
        `traversal_path`
    FROM `graph`.`v5_gl_vulnerability_scanner` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_vulnerability_scanner';

CREATE VIEW IF NOT EXISTS `graph`.`gl_work_item` AS (
    SELECT
        `id`, `iid`, `title`, `description`, `state`, `confidential`, `work_item_type`, `due_date`,
        `closed_at`, `created_at`, `updated_at`, `weight`, `start_date`, `project_id`,
        `namespace_id`, `author_id`, `closed_by_id`, `milestone_id`, `traversal_path`
    FROM `graph`.`v5_gl_work_item` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_work_item';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_edge';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_approved` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'APPROVED'
)
COMMENT 'Made by ontograph as gl_edge_approved';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_assigned` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'ASSIGNED'
)
COMMENT 'Made by ontograph as gl_edge_assigned';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_authored` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'AUTHORED'
)
COMMENT 'Made by ontograph as gl_edge_authored';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_auto_canceled_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'AUTO_CANCELED_BY'
)
COMMENT 'Made by ontograph as gl_edge_auto_canceled_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_built_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'BUILT_BY'
)
COMMENT 'Made by ontograph as gl_edge_built_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_child_of` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'CHILD_OF'
)
COMMENT 'Made by ontograph as gl_edge_child_of';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_closed` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'CLOSED'
)
COMMENT 'Made by ontograph as gl_edge_closed';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_closes` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'CLOSES'
)
COMMENT 'Made by ontograph as gl_edge_closes';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_confirmed_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'CONFIRMED_BY'
)
COMMENT 'Made by ontograph as gl_edge_confirmed_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_contains` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'CONTAINS'
)
COMMENT 'Made by ontograph as gl_edge_contains';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_created_for_mr` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'CREATED_FOR_MR'
)
COMMENT 'Made by ontograph as gl_edge_created_for_mr';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_creator` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'CREATOR'
)
COMMENT 'Made by ontograph as gl_edge_creator';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_declares_dependency` AS (
    SELECT
        traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind,
        `dependency_type`,
        toInt64(cityHash64(relationship_kind, source_id, source_kind, target_id, target_kind, _og_definition, _og_key)) AS edge_id
    FROM `graph`.`ontograph_1_claims_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'DECLARES_DEPENDENCY'
)
COMMENT 'Made by ontograph as gl_edge_declares_dependency';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_deployed_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'DEPLOYED_BY'
)
COMMENT 'Made by ontograph as gl_edge_deployed_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_deployed_to` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'DEPLOYED_TO'
)
COMMENT 'Made by ontograph as gl_edge_deployed_to';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_detected_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'DETECTED_BY'
)
COMMENT 'Made by ontograph as gl_edge_detected_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_dismissed_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'DISMISSED_BY'
)
COMMENT 'Made by ontograph as gl_edge_dismissed_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_fixes` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'FIXES'
)
COMMENT 'Made by ontograph as gl_edge_fixes';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_diff` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_DIFF'
)
COMMENT 'Made by ontograph as gl_edge_has_diff';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_file` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_FILE'
)
COMMENT 'Made by ontograph as gl_edge_has_file';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_finding` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_FINDING'
)
COMMENT 'Made by ontograph as gl_edge_has_finding';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_head_pipeline` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_HEAD_PIPELINE'
)
COMMENT 'Made by ontograph as gl_edge_has_head_pipeline';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_identifier` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_IDENTIFIER'
)
COMMENT 'Made by ontograph as gl_edge_has_identifier';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_job` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_JOB'
)
COMMENT 'Made by ontograph as gl_edge_has_job';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_label` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_LABEL'
)
COMMENT 'Made by ontograph as gl_edge_has_label';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_latest_diff` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_LATEST_DIFF'
)
COMMENT 'Made by ontograph as gl_edge_has_latest_diff';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_metadata` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_METADATA'
)
COMMENT 'Made by ontograph as gl_edge_has_metadata';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_note` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_NOTE'
)
COMMENT 'Made by ontograph as gl_edge_has_note';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_package_file` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_PACKAGE_FILE'
)
COMMENT 'Made by ontograph as gl_edge_has_package_file';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_stage` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_STAGE'
)
COMMENT 'Made by ontograph as gl_edge_has_stage';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_has_vulnerability` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'HAS_VULNERABILITY'
)
COMMENT 'Made by ontograph as gl_edge_has_vulnerability';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_in_environment` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'IN_ENVIRONMENT'
)
COMMENT 'Made by ontograph as gl_edge_in_environment';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_in_group` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'IN_GROUP'
)
COMMENT 'Made by ontograph as gl_edge_in_group';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_in_milestone` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'IN_MILESTONE'
)
COMMENT 'Made by ontograph as gl_edge_in_milestone';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_in_pipeline` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'IN_PIPELINE'
)
COMMENT 'Made by ontograph as gl_edge_in_pipeline';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_in_project` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'IN_PROJECT'
)
COMMENT 'Made by ontograph as gl_edge_in_project';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_last_edited_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'LAST_EDITED_BY'
)
COMMENT 'Made by ontograph as gl_edge_last_edited_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_member_of` AS (
    SELECT
        traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind,
        `access_level`, `expires_at`
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'MEMBER_OF'
)
COMMENT 'Made by ontograph as gl_edge_member_of';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_merged` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'MERGED'
)
COMMENT 'Made by ontograph as gl_edge_merged';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_merged_at_commit` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'MERGED_AT_COMMIT'
)
COMMENT 'Made by ontograph as gl_edge_merged_at_commit';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_occurrence_of` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'OCCURRENCE_OF'
)
COMMENT 'Made by ontograph as gl_edge_occurrence_of';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_owner` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'OWNER'
)
COMMENT 'Made by ontograph as gl_edge_owner';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_ran_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'RAN_BY'
)
COMMENT 'Made by ontograph as gl_edge_ran_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_related_to` AS (
    SELECT
        traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind,
        `link_type`
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'RELATED_TO'
)
COMMENT 'Made by ontograph as gl_edge_related_to';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_reopened` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'REOPENED'
)
COMMENT 'Made by ontograph as gl_edge_reopened';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_resolved_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'RESOLVED_BY'
)
COMMENT 'Made by ontograph as gl_edge_resolved_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_reviewer` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'REVIEWER'
)
COMMENT 'Made by ontograph as gl_edge_reviewer';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_runs_for` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'RUNS_FOR'
)
COMMENT 'Made by ontograph as gl_edge_runs_for';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_runs_on` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'RUNS_ON'
)
COMMENT 'Made by ontograph as gl_edge_runs_on';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_scans` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'SCANS'
)
COMMENT 'Made by ontograph as gl_edge_scans';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_source_project` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'SOURCE_PROJECT'
)
COMMENT 'Made by ontograph as gl_edge_source_project';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_triggered` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'TRIGGERED'
)
COMMENT 'Made by ontograph as gl_edge_triggered';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_triggered_by_pipeline` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'TRIGGERED_BY_PIPELINE'
)
COMMENT 'Made by ontograph as gl_edge_triggered_by_pipeline';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_triggers_pipeline` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'TRIGGERS_PIPELINE'
)
COMMENT 'Made by ontograph as gl_edge_triggers_pipeline';

CREATE VIEW IF NOT EXISTS `graph`.`gl_edge_updated_by` AS (
    SELECT traversal_path, relationship_kind, source_id, source_kind, target_id, target_kind
    FROM `graph`.`v5_gl_edge` AS _og_rows FINAL
    WHERE NOT _deleted
      AND relationship_kind = 'UPDATED_BY'
)
COMMENT 'Made by ontograph as gl_edge_updated_by';

CREATE VIEW IF NOT EXISTS `graph`.`gl_job_duration_weekly` AS (
    SELECT
        `traversal_path`, `bucket`, `name`,
        finalizeAggregation(_og_rows.`jobs`) AS `jobs`,
        finalizeAggregation(_og_rows.`mean_seconds`) AS `mean_seconds`,
        if(notEmpty(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p50_seconds`)), false), substring(CAST(_og_rows.`p50_seconds`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)'))), arraySort(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p50_seconds`)), false), substring(CAST(_og_rows.`p50_seconds`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)')))[toUInt64(0.5 * greatest(length(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p50_seconds`)), false), substring(CAST(_og_rows.`p50_seconds`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)'))) - 1, 0) + 1)], finalizeAggregation(_og_rows.`p50_seconds`)) AS `p50_seconds`,
        if(notEmpty(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p90_seconds`)), false), substring(CAST(_og_rows.`p90_seconds`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)'))), arraySort(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p90_seconds`)), false), substring(CAST(_og_rows.`p90_seconds`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)')))[toUInt64(0.9 * greatest(length(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p90_seconds`)), false), substring(CAST(_og_rows.`p90_seconds`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)'))) - 1, 0) + 1)], finalizeAggregation(_og_rows.`p90_seconds`)) AS `p90_seconds`
    FROM `graph`.`v5_gl_job_duration_weekly` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_job_duration_weekly';

CREATE VIEW IF NOT EXISTS `graph`.`gl_job_duration_weekly_states` AS (
    SELECT `traversal_path`, `bucket`, `name`, `jobs`, `mean_seconds`, `p50_seconds`, `p90_seconds`
    FROM `graph`.`v5_gl_job_duration_weekly` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_job_duration_weekly_states';

CREATE VIEW IF NOT EXISTS `graph`.`gl_merge_request_cycle_time_weekly` AS (
    SELECT
        `traversal_path`, `bucket`,
        finalizeAggregation(_og_rows.`merged`) AS `merged`,
        finalizeAggregation(_og_rows.`mean_hours`) AS `mean_hours`,
        if(notEmpty(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p50_hours`)), false), substring(CAST(_og_rows.`p50_hours`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)'))), arraySort(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p50_hours`)), false), substring(CAST(_og_rows.`p50_hours`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)')))[toUInt64(0.5 * greatest(length(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p50_hours`)), false), substring(CAST(_og_rows.`p50_hours`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)'))) - 1, 0) + 1)], finalizeAggregation(_og_rows.`p50_hours`)) AS `p50_hours`,
        if(notEmpty(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p90_hours`)), false), substring(CAST(_og_rows.`p90_hours`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)'))), arraySort(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p90_hours`)), false), substring(CAST(_og_rows.`p90_hours`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)')))[toUInt64(0.9 * greatest(length(finalizeAggregation(CAST(if(ifNull(isNaN(finalizeAggregation(_og_rows.`p90_hours`)), false), substring(CAST(_og_rows.`p90_hours`, 'String'), 2), '\0'), 'AggregateFunction(groupArray, Float64)'))) - 1, 0) + 1)], finalizeAggregation(_og_rows.`p90_hours`)) AS `p90_hours`
    FROM `graph`.`v5_gl_merge_request_cycle_time_weekly` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_merge_request_cycle_time_weekly';

CREATE VIEW IF NOT EXISTS `graph`.`gl_merge_request_cycle_time_weekly_states` AS (
    SELECT `traversal_path`, `bucket`, `merged`, `mean_hours`, `p50_hours`, `p90_hours`
    FROM `graph`.`v5_gl_merge_request_cycle_time_weekly` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_merge_request_cycle_time_weekly_states';

CREATE VIEW IF NOT EXISTS `graph`.`gl_runner_load_daily` AS (
    SELECT
        `traversal_path`, `bucket`, `runner_id`,
        finalizeAggregation(_og_rows.`jobs`) AS `jobs`,
        finalizeAggregation(_og_rows.`failed_jobs`) AS `failed_jobs`,
        finalizeAggregation(_og_rows.`busy_seconds`) AS `busy_seconds`,
        finalizeAggregation(_og_rows.`mean_wait_seconds`) AS `mean_wait_seconds`
    FROM `graph`.`v5_gl_runner_load_daily` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_runner_load_daily';

CREATE VIEW IF NOT EXISTS `graph`.`gl_runner_load_daily_states` AS (
    SELECT
        `traversal_path`, `bucket`, `runner_id`, `jobs`, `failed_jobs`, `busy_seconds`,
        `mean_wait_seconds`
    FROM `graph`.`v5_gl_runner_load_daily` AS _og_rows FINAL
    WHERE NOT _deleted
)
COMMENT 'Made by ontograph as gl_runner_load_daily_states';
