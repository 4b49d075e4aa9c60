description: Something belongs to a project, or a runner is assigned to it

etl:
  source: siphon_ci_runner_projects
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: runner_id, type: Runner }
  to: { id: project_id, type: Project }
