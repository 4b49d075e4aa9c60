-- A synthetic GitLab lake. Chance is a hash of a row's id and a fixed seed, so every run gives the
-- same rows. A pipeline has 10 jobs in 3 stages. Project sizes are skewed: the largest of the 2,000
-- holds 8% of the rows.

INSERT INTO siphon_users (id, username, name, organization_id)
SELECT number + 1 AS id, concat('user-', id), concat('User ', id), 1 + id % 10 FROM numbers(5000);

INSERT INTO siphon_ci_runners (id, runner_type, description)
SELECT number + 1 AS id, 1, concat('runner-', id) FROM numbers(500);

INSERT INTO siphon_namespaces (id, type, name, path, traversal_ids, organization_id, _siphon_replicated_at)
SELECT number + 1 AS id, 'Group', concat('Group ', id), concat('group-', id), [id], 1 + id % 10, '2020-01-01'
FROM numbers(200);

INSERT INTO siphon_namespaces (id, type, parent_id, traversal_ids, organization_id, _siphon_replicated_at)
SELECT 10001 + number AS id, 'Project', 1 + number % 200 AS parent, [parent, id], 1 + parent % 10, '2020-01-01'
FROM numbers(2000);

INSERT INTO siphon_projects (id, name, path, namespace_id, project_namespace_id, creator_id, _siphon_replicated_at)
SELECT number + 1 AS id, concat('Project ', id), concat('project-', id), 1 + number % 200, 10000 + id, id, '2020-01-01'
FROM numbers(2000);

INSERT INTO siphon_routes (id, source_type, source_id, namespace_id, path, traversal_path)
SELECT id, 'Project', id, 10000 + id, concat('group-', 1 + (id - 1) % 200, '/project-', id), traversal_path
FROM project_namespace_traversal_paths FINAL;

-- Each pipeline, with the path that its project has when this is read.
CREATE VIEW planned_pipelines AS
SELECT
    pipeline_id,
    project_id,
    traversal_path,
    1 + cityHash64(pipeline_id, 2) % 5000 AS user_id,
    if(cityHash64(pipeline_id, 3) % 3 = 0, 'main', concat('topic-', cityHash64(pipeline_id, 4) % 50000)) AS ref,
    toDateTime64('2021-01-01', 6, 'UTC') + toIntervalSecond(pipeline_id * 30) AS created_at
FROM
(
    SELECT
        toInt64(number + 1) AS pipeline_id,
        toInt64(1 + floor(2000 * pow(cityHash64(pipeline_id, 1) / 18446744073709551616., 3))) AS project_id
    FROM numbers({pipelines})
) AS drawn
INNER JOIN (SELECT id, traversal_path FROM project_namespace_traversal_paths FINAL) AS paths ON paths.id = project_id;

CREATE VIEW planned_jobs AS
SELECT
    (pipeline_id - 1) * 10 + slot + 1 AS id,
    project_id,
    pipeline_id AS commit_id,
    (pipeline_id - 1) * 3 + intDiv(slot * 3, 10) + 1 AS stage_id,
    user_id,
    ['compile', 'lint', 'docs', 'assets', 'unit', 'integration', 'browser', 'package', 'review', 'deploy'][slot + 1] AS name,
    ref,
    traversal_path,
    created_at,
    created_at + toIntervalMillisecond(cityHash64(id, 5) % 60000) AS started_at,
    started_at + toIntervalMillisecond(cityHash64(id, 6) % 900000) AS finished_at
FROM planned_pipelines
ARRAY JOIN range(10) AS slot;

INSERT INTO siphon_p_ci_pipelines (id, project_id, iid, sha, ref, tag, status, source, duration, user_id,
    auto_canceled_by_id, created_at, started_at, finished_at, traversal_path, _siphon_replicated_at, _siphon_watermark)
SELECT pipeline_id, project_id, pipeline_id, lower(hex(SHA1(toString(pipeline_id)))), ref, false,
    if(cityHash64(pipeline_id, 7) % 8 = 0, 'failed', 'success'), 1 + cityHash64(pipeline_id, 8) % 4,
    cityHash64(pipeline_id, 9) % 900 AS seconds, user_id, if(pipeline_id % 50 = 0, pipeline_id - 1, NULL),
    created_at, created_at, created_at + toIntervalSecond(seconds) AS ended, traversal_path, ended, ended
FROM planned_pipelines;

INSERT INTO siphon_p_ci_stages (id, project_id, pipeline_id, name, status, position, created_at, traversal_path,
    _siphon_replicated_at, _siphon_watermark)
SELECT (pipeline_id - 1) * 3 + slot + 1, project_id, pipeline_id, ['build', 'test', 'deploy'][slot + 1], 3, slot,
    created_at, traversal_path, created_at, created_at
FROM planned_pipelines
ARRAY JOIN range(3) AS slot;

-- One job in ten is also there as it was while it waited for a runner.
INSERT INTO siphon_p_ci_builds (id, project_id, commit_id, stage_id, user_id, name, ref, status, created_at,
    traversal_path, _siphon_replicated_at, _siphon_watermark)
SELECT id, project_id, commit_id, stage_id, user_id, name, ref, 'pending', created_at, traversal_path, created_at, created_at
FROM planned_jobs
WHERE cityHash64(id, 10) % 10 = 0;

INSERT INTO siphon_p_ci_builds (id, project_id, commit_id, stage_id, user_id, runner_id, name, ref, tag, status,
    failure_reason, timeout, timeout_source, scheduling_type, created_at, queued_at, started_at, finished_at,
    traversal_path, _siphon_replicated_at, _siphon_watermark)
SELECT id, project_id, commit_id, stage_id, user_id, 1 + cityHash64(id, 11) % 500, name, ref, false,
    if(cityHash64(id, 12) % 20 = 0, 'failed', 'success') AS outcome, if(outcome = 'failed', 1, NULL), 3600, 2, 0,
    created_at, created_at, started_at, finished_at, traversal_path, finished_at + 1, finished_at + 1
FROM planned_jobs;

INSERT INTO siphon_labels (id, title, project_id, traversal_path)
SELECT id, concat('label-', id), id, traversal_path FROM project_namespace_traversal_paths FINAL;

INSERT INTO siphon_label_links (id, label_id, target_id, target_type, namespace_id, traversal_path)
SELECT pipeline_id, project_id, pipeline_id, 'MergeRequest', 10000 + project_id, traversal_path
FROM planned_pipelines
WHERE pipeline_id % 20 = 0;

INSERT INTO siphon_merge_requests (id, iid, title, source_branch, target_branch, target_project_id, author_id, head_pipeline_id,
    created_at, traversal_path)
SELECT pipeline_id, pipeline_id, concat('Change ', pipeline_id), ref, 'main', project_id, user_id, pipeline_id,
    created_at, traversal_path
FROM planned_pipelines
WHERE pipeline_id % 20 = 0;

-- One project in a hundred has moved. A third of its jobs were written again at the new path, and
-- half of those left a tombstone at the old one.
INSERT INTO siphon_p_ci_builds (id, traversal_path, _siphon_deleted, _siphon_replicated_at, _siphon_watermark)
SELECT id, traversal_path, true, '2025-06-03', '2025-06-03'
FROM planned_jobs
WHERE project_id % 100 = 50 AND id % 6 = 0;

INSERT INTO siphon_namespaces (id, type, parent_id, traversal_ids, organization_id, _siphon_replicated_at)
SELECT 10050 + number * 100 AS id, 'Project', 7, [7, id], 8, '2025-06-01' FROM numbers(20);

INSERT INTO siphon_p_ci_builds (id, project_id, commit_id, stage_id, user_id, runner_id, name, ref, status, retried,
    created_at, started_at, finished_at, traversal_path, _siphon_replicated_at, _siphon_watermark)
SELECT id, project_id, commit_id, stage_id, user_id, 1, name, ref, 'success', true,
    created_at, started_at, finished_at, traversal_path, '2025-06-02', '2025-06-02'
FROM planned_jobs
WHERE project_id % 100 = 50 AND id % 3 = 0;
