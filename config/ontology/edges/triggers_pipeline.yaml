description: >-
  A job, usually a bridge, started a pipeline. The edge has the path of the downstream pipeline's project.

etl:
  source: siphon_ci_sources_pipelines
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: source_job_id, type: Job }
  to: { id: pipeline_id, type: Pipeline }
