description: Which newer pipeline canceled which, latest first, and how many jobs that stopped

params:
  project: { type: int64, default: 0, description: "A project's id, or 0 for all projects" }
  limit: { type: int64, default: 10, description: How many canceled pipelines to list }

# Jobs have AUTO_CANCELED_BY edges too, and a job may share its id with a pipeline.
sql: |
  WITH
    homes AS (
      SELECT traversal_path, source_id, target_id FROM gl_edge_in_project
      WHERE source_kind = 'Pipeline' AND ({project:Int64} = 0 OR target_id = {project:Int64})
    ),
    canceled AS (
      SELECT edge.source_id AS id, edge.target_id AS by_id, homes.target_id AS project_id,
        homes.traversal_path AS traversal_path
      FROM homes
      INNER JOIN (
        SELECT source_id, target_id FROM gl_edge_auto_canceled_by
        WHERE source_kind = 'Pipeline'
          AND ({project:Int64} = 0 OR traversal_path IN (SELECT traversal_path FROM homes))
      ) AS edge ON edge.source_id = homes.source_id
      ORDER BY id DESC
      LIMIT {limit:UInt64}
    ),
    members AS (
      SELECT traversal_path, source_id, target_id FROM gl_edge_in_pipeline
      WHERE source_kind = 'Job' AND target_id IN (SELECT id FROM canceled)
    )
  SELECT
    canceled.id AS pipeline_id,
    canceled.by_id AS canceled_by_id,
    project.name AS project,
    older.ref AS ref,
    dateDiff('second', older.created_at, newer.created_at) AS seconds_apart,
    stopped.jobs AS jobs_canceled
  FROM canceled
  LEFT JOIN gl_project AS project ON project.id = canceled.project_id
  LEFT JOIN (
    SELECT id, ref, created_at FROM gl_pipeline
    WHERE (traversal_path, id) IN (SELECT traversal_path, id FROM canceled)
  ) AS older ON older.id = canceled.id
  LEFT JOIN (
    SELECT id, created_at FROM gl_pipeline WHERE id IN (SELECT by_id FROM canceled)
  ) AS newer ON newer.id = canceled.by_id
  LEFT JOIN (
    SELECT target_id AS pipeline_id, count() AS jobs
    FROM members
    WHERE source_id IN (
      SELECT source_id FROM gl_edge_auto_canceled_by
      WHERE source_kind = 'Job' AND traversal_path IN (SELECT traversal_path FROM members)
    )
    GROUP BY pipeline_id
  ) AS stopped ON stopped.pipeline_id = canceled.id
  ORDER BY pipeline_id DESC
