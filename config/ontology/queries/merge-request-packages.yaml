description: The packages that a merge request's pipelines built, latest first

params:
  merge_request: { type: int64, default: 0, description: "A merge request's id, or 0 for all merge requests" }
  limit: { type: int64, default: 10, description: How many rows to list }

# Its pipelines are those that it triggered, its head pipeline, those that its merge pushed, and all below
# those. A nightly pipeline of the same commit is not among them. `chain` stops the walk at a cycle.
sql: |
  WITH RECURSIVE
    requests AS (
      SELECT id, traversal_path, project_id, title, merged_commit_sha FROM gl_merge_request
      WHERE {merge_request:Int64} = 0 OR (traversal_path, id) IN (
        SELECT traversal_path, source_id FROM gl_edge_in_project
        WHERE source_kind = 'MergeRequest' AND source_id = {merge_request:Int64}
      )
    ),
    started AS (
      SELECT source_id AS request_id, target_id AS pipeline_id FROM gl_edge
      WHERE relationship_kind IN ('TRIGGERED', 'HAS_HEAD_PIPELINE') AND source_kind = 'MergeRequest'
        AND ({merge_request:Int64} = 0 OR source_id = {merge_request:Int64})
      UNION DISTINCT
      SELECT requests.id, pipeline.id
      FROM (
        SELECT id, project_id, sha FROM gl_pipeline
        WHERE traversal_path IN (SELECT traversal_path FROM requests) AND ifNull(source, 'push') = 'push'
      ) AS pipeline
      INNER JOIN requests ON requests.project_id = pipeline.project_id AND requests.merged_commit_sha = pipeline.sha
    ),
    runs AS (
      SELECT request_id, pipeline_id, [pipeline_id] AS chain FROM started
      UNION ALL
      SELECT runs.request_id, edge.source_id, arrayPushBack(runs.chain, edge.source_id)
      FROM gl_edge_child_of AS edge
      INNER JOIN runs ON runs.pipeline_id = edge.target_id
      WHERE NOT has(runs.chain, edge.source_id)
    ),
    builds AS (
      SELECT traversal_path, source_id, target_id FROM gl_edge_built_by
      WHERE source_kind = 'Package' AND target_id IN (SELECT pipeline_id FROM runs)
    )
  SELECT
    requests.id AS merge_request_id,
    requests.title AS title,
    package.id AS package_id,
    package.package_type AS package_type,
    package.name AS package,
    package.version AS version,
    arraySort(groupUniqArray(runs.pipeline_id)) AS pipeline_ids
  FROM (
    SELECT id, package_type, name, version FROM gl_package
    WHERE (traversal_path, id) IN (SELECT traversal_path, source_id FROM builds)
  ) AS package
  INNER JOIN builds ON builds.source_id = package.id
  INNER JOIN runs ON runs.pipeline_id = builds.target_id
  INNER JOIN requests ON requests.id = runs.request_id
  GROUP BY merge_request_id, title, package_id, package_type, package, version
  ORDER BY package_id DESC, merge_request_id
  LIMIT {limit:UInt64}
