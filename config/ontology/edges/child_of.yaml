description: >-
  A pipeline was started by another, in the same project or not. This is the link from a pipeline to its
  parent. The edge has the path of the downstream pipeline's project.

etl:
  source: siphon_ci_sources_pipelines
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: pipeline_id, type: Pipeline }
  to: { id: source_pipeline_id, type: Pipeline }
