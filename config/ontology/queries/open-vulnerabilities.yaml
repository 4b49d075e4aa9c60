description: Each project's open vulnerabilities, most severe first, with the pipeline that found each

params:
  project: { type: int64, default: 0, description: "A project's id, or 0 for all projects" }
  limit: { type: int64, default: 10, description: How many to list for each project }

# Like GitLab's own report, it leaves out those that never reached the default branch.
sql: |
  WITH
    open AS (
      SELECT id, traversal_path, project_id, finding_id, title, severity, state,
        indexOf(['info', 'unknown', 'low', 'medium', 'high', 'critical'], severity) AS rank,
        count() OVER (PARTITION BY project_id) AS of_project
      FROM gl_vulnerability
      WHERE state IN ('detected', 'confirmed') AND present_on_default_branch
        AND ({project:Int64} = 0 OR (traversal_path, id) IN (
          SELECT traversal_path, source_id FROM gl_edge_in_project
          WHERE source_kind = 'Vulnerability' AND target_id = {project:Int64}
        ))
      ORDER BY rank DESC, id
      LIMIT {limit:UInt64} BY project_id
    ),
    found AS (
      SELECT id, initial_pipeline_id FROM gl_vulnerability_occurrence
      WHERE (traversal_path, id) IN (SELECT traversal_path, assumeNotNull(finding_id) FROM open)
    )
  SELECT
    open.project_id AS project_id,
    project.name AS project,
    open.of_project AS open_in_project,
    open.id AS vulnerability_id,
    open.severity AS severity,
    open.state AS state,
    open.title AS title,
    found.initial_pipeline_id AS pipeline_id,
    pipeline.ref AS ref
  FROM open
  LEFT JOIN (SELECT id, name FROM gl_project) AS project ON project.id = open.project_id
  LEFT JOIN found ON found.id = open.finding_id
  LEFT JOIN (
    SELECT id, ref FROM gl_pipeline
    WHERE (traversal_path, id) IN (
      SELECT traversal_path, source_id FROM gl_edge_in_project
      WHERE source_kind = 'Pipeline' AND source_id IN (SELECT assumeNotNull(initial_pipeline_id) FROM found)
    )
  ) AS pipeline ON pipeline.id = found.initial_pipeline_id
  ORDER BY project_id, open.rank DESC, vulnerability_id
