description: A runner is assigned to a group or a project

etl:
  - source: siphon_ci_runner_namespaces
    path_from: { column: namespace_id }
    from: &runner { id: runner_id, type: Runner }
    to: { id: namespace_id, type: Group }
  - source: siphon_ci_runner_projects
    path_from: { column: project_id, table: project_namespace_traversal_paths }
    from: *runner
    to: { id: project_id, type: Project }
