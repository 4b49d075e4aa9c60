description: The files that merge requests changed most often before one of their pipelines failed

params:
  project: { type: int64, default: 0, description: "The id of the project whose pipelines count, or 0 for all projects" }
  limit: { type: int64, default: 10, description: How many files to list }

# A merge request's pipelines are those that it triggered, its head pipeline, and those that its merge pushed.
# Each ran for the diff of its commit, or else for the last diff before it. A pipeline that is older than every
# diff ran for the first.
sql: |
  WITH
    failed AS (
      SELECT id, traversal_path, project_id, sha, source, created_at FROM gl_pipeline
      WHERE status = 'failed' AND ({project:Int64} = 0 OR (traversal_path, id) IN (
        SELECT traversal_path, source_id FROM gl_edge_in_project
        WHERE source_kind = 'Pipeline' AND target_id = {project:Int64}
      ))
    ),
    runs AS (
      SELECT source_id AS request_id, target_id AS pipeline_id FROM gl_edge
      WHERE relationship_kind IN ('TRIGGERED', 'HAS_HEAD_PIPELINE') AND source_kind = 'MergeRequest'
        AND target_id IN (SELECT id FROM failed)
      UNION DISTINCT
      SELECT request.id, failed.id
      FROM (
        SELECT id, project_id, merged_commit_sha FROM gl_merge_request
        WHERE traversal_path IN (SELECT traversal_path FROM failed)
      ) AS request
      INNER JOIN failed ON failed.project_id = request.project_id AND failed.sha = request.merged_commit_sha
      WHERE ifNull(failed.source, 'push') = 'push'
    ),
    homes AS (
      SELECT traversal_path, source_id AS request_id FROM gl_edge_in_project
      WHERE source_kind = 'MergeRequest' AND source_id IN (SELECT request_id FROM runs)
    ),
    tested AS (
      SELECT runs.pipeline_id AS pipeline_id, runs.request_id AS request_id, diff.id AS diff_id,
        diff.project_id AS project_id
      FROM (
        SELECT id, merge_request_id, project_id, head_commit_sha, created_at FROM gl_merge_request_diff
        WHERE diff_type = 'regular' AND (traversal_path, merge_request_id) IN (SELECT traversal_path, request_id FROM homes)
      ) AS diff
      INNER JOIN runs ON runs.request_id = diff.merge_request_id
      INNER JOIN failed ON failed.id = runs.pipeline_id
      ORDER BY
        ifNull(diff.head_commit_sha = failed.sha, false) DESC,
        if(diff.created_at <= failed.created_at, diff.id, -diff.id) DESC
      LIMIT 1 BY pipeline_id, request_id
    ),
    counted AS (
      SELECT tested.project_id AS project_id, file.new_path AS path,
        uniqExact(tested.pipeline_id) AS failed_pipelines, uniqExact(tested.request_id) AS merge_requests
      FROM (
        SELECT merge_request_diff_id, new_path FROM gl_merge_request_diff_file
        WHERE traversal_path IN (SELECT traversal_path FROM homes)
      ) AS file
      INNER JOIN tested ON tested.diff_id = file.merge_request_diff_id
      GROUP BY project_id, path
      ORDER BY failed_pipelines DESC, project_id, path
      LIMIT {limit:UInt64}
    )
  SELECT
    counted.project_id AS project_id,
    project.name AS project,
    counted.path AS path,
    counted.failed_pipelines AS failed_pipelines,
    counted.merge_requests AS merge_requests
  FROM counted
  LEFT JOIN (SELECT id, name FROM gl_project) AS project ON project.id = counted.project_id
  ORDER BY failed_pipelines DESC, project_id, path
