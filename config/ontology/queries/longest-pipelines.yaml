description: Pipelines by duration, longest first, each with its slowest job (bridges aside)

params:
  project: { type: int64, default: 0, description: "A project's id, or 0 for all projects" }
  limit: { type: int64, default: 10, description: How many pipelines to list }

# An edge has the path of the row that it comes from. Naming that path lets each step read only its key
# range. A join without a partner gives 0, so the columns of optional partners are made nullable.
sql: |
  WITH
    homes AS (
      SELECT traversal_path, source_id, target_id FROM gl_edge_in_project
      WHERE source_kind = 'Pipeline' AND ({project:Int64} = 0 OR target_id = {project:Int64})
    ),
    longest AS (
      SELECT pipeline.id AS id, homes.target_id AS project_id, pipeline.ref AS ref,
        pipeline.status AS status, pipeline.duration AS duration
      FROM (
        SELECT id, ref, status, duration FROM gl_pipeline
        WHERE {project:Int64} = 0 OR traversal_path IN (SELECT traversal_path FROM homes)
      ) AS pipeline
      INNER JOIN homes ON homes.source_id = pipeline.id
      WHERE pipeline.duration IS NOT NULL
      ORDER BY duration DESC, id
      LIMIT {limit:UInt64}
    ),
    members AS (
      SELECT traversal_path, source_id, target_id FROM gl_edge_in_pipeline
      WHERE source_kind = 'Job' AND target_id IN (SELECT id FROM longest)
    ),
    slowest AS (
      SELECT members.target_id AS pipeline_id, toNullable(job.id) AS job_id, job.name AS name,
        dateDiff('millisecond', job.started_at, job.finished_at) AS milliseconds
      FROM (
        SELECT id, name, type, started_at, finished_at FROM gl_job
        WHERE (traversal_path, id) IN (SELECT traversal_path, source_id FROM members)
      ) AS job
      INNER JOIN members ON members.source_id = job.id
      WHERE job.type = 'Ci::Build' AND milliseconds IS NOT NULL
      ORDER BY milliseconds DESC, job_id
      LIMIT 1 BY pipeline_id
    )
  SELECT
    longest.id AS pipeline_id,
    project.name AS project,
    longest.ref AS ref,
    longest.status AS status,
    longest.duration AS seconds,
    slowest.job_id AS slowest_job_id,
    slowest.name AS slowest_job,
    round(slowest.milliseconds / 1000, 1) AS job_seconds
  FROM longest
  LEFT JOIN gl_project AS project ON project.id = longest.project_id
  LEFT JOIN slowest ON slowest.pipeline_id = longest.id
  ORDER BY seconds DESC, pipeline_id
