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
