description: A pipeline was started by another, in the same project or not

etl:
  source: siphon_ci_sources_pipelines
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: pipeline_id, type: Pipeline }
  to: { id: source_pipeline_id, type: Pipeline }
