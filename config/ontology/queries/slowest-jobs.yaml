description: The slowest jobs (bridges aside), and the runner that ran each

params:
  project: { type: int64, default: 0, description: "A project's id, or 0 for all projects" }
  limit: { type: int64, default: 10, description: How many jobs to list }

# An edge has the path of the row that it comes from. Naming that path lets each step read only its key
# range. A join without a partner gives 0, so the columns of optional partners are made nullable.
sql: |
  WITH slowest AS (
    SELECT id, traversal_path, name, status, runner_id,
      dateDiff('millisecond', started_at, finished_at) AS milliseconds
    FROM gl_job
    WHERE type = 'Ci::Build' AND milliseconds IS NOT NULL
      AND ({project:Int64} = 0 OR (traversal_path, id) IN (
        SELECT traversal_path, source_id FROM gl_edge_in_project
        WHERE source_kind = 'Job' AND target_id = {project:Int64}
      ))
    ORDER BY milliseconds DESC, id
    LIMIT {limit:UInt64}
  )
  SELECT
    slowest.id AS job_id,
    slowest.name AS job,
    slowest.status AS status,
    round(slowest.milliseconds / 1000, 1) AS seconds,
    member.pipeline_id AS pipeline_id,
    slowest.runner_id AS runner_id,
    machine.description AS runner
  FROM slowest
  LEFT JOIN (
    SELECT source_id, toNullable(target_id) AS pipeline_id FROM gl_edge_in_pipeline
    WHERE source_kind = 'Job' AND (traversal_path, source_id) IN (SELECT traversal_path, id FROM slowest)
  ) AS member ON member.source_id = slowest.id
  LEFT JOIN (
    SELECT id, toNullable(description) AS description FROM gl_runner
  ) AS machine ON machine.id = slowest.runner_id
  ORDER BY slowest.milliseconds DESC, job_id
