description: The pipelines below one at any depth, the bridge that started each, and their jobs

params:
  pipeline:
    type: int64
    default: 0
    description: A pipeline's id, or 0 for the newest one that has children and no parent

# `chain` lists the pipelines from the top down. It sorts the tree, and stops the walk at a cycle.
sql: |
  WITH RECURSIVE
    below AS (
      SELECT source_id AS id, target_id AS parent_id, [target_id, source_id] AS chain
      FROM gl_edge_child_of
      WHERE source_id != target_id AND target_id = if({pipeline:Int64} != 0, {pipeline:Int64}, (
        SELECT max(target_id) FROM gl_edge_child_of
        WHERE target_id NOT IN (SELECT source_id FROM gl_edge_child_of)
      ))
      UNION ALL
      SELECT child.source_id, child.target_id, arrayPushBack(below.chain, child.source_id)
      FROM gl_edge_child_of AS child
      INNER JOIN below ON below.id = child.target_id
      WHERE NOT has(below.chain, child.source_id)
    )
  SELECT
    length(below.chain) - 1 AS depth,
    below.parent_id AS parent_id,
    below.id AS pipeline_id,
    home.name AS project,
    run.status AS status,
    starter.id AS bridge_id,
    starter.name AS bridge,
    work.names AS jobs
  FROM below
  LEFT JOIN (
    SELECT id, toNullable(status) AS status FROM gl_pipeline WHERE id IN (SELECT id FROM below)
  ) AS run ON run.id = below.id
  LEFT JOIN (
    SELECT edge.source_id AS pipeline_id, project.name AS name
    FROM gl_project AS project
    INNER JOIN (
      SELECT source_id, target_id FROM gl_edge_in_project
      WHERE source_kind = 'Pipeline' AND source_id IN (SELECT id FROM below)
    ) AS edge ON edge.target_id = project.id
  ) AS home ON home.pipeline_id = below.id
  LEFT JOIN (
    SELECT edge.target_id AS pipeline_id, toNullable(edge.source_id) AS id, job.name AS name
    FROM (
      SELECT id, name FROM gl_job
      WHERE id IN (SELECT source_id FROM gl_edge_triggers_pipeline WHERE target_id IN (SELECT id FROM below))
    ) AS job
    RIGHT JOIN (
      SELECT source_id, target_id FROM gl_edge_triggers_pipeline WHERE target_id IN (SELECT id FROM below)
    ) AS edge ON edge.source_id = job.id
  ) AS starter ON starter.pipeline_id = below.id
  LEFT JOIN (
    SELECT edge.target_id AS pipeline_id, arraySort(groupArray(job.name)) AS names
    FROM (
      SELECT id, name FROM gl_job
      WHERE (traversal_path, id) IN (
        SELECT traversal_path, source_id FROM gl_edge_in_pipeline
        WHERE source_kind = 'Job' AND target_id IN (SELECT id FROM below)
      )
    ) AS job
    INNER JOIN (
      SELECT source_id, target_id FROM gl_edge_in_pipeline
      WHERE source_kind = 'Job' AND target_id IN (SELECT id FROM below)
    ) AS edge ON edge.source_id = job.id
    GROUP BY pipeline_id
  ) AS work ON work.pipeline_id = below.id
  ORDER BY below.chain
