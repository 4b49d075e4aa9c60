description: A user approved a merge request

etl:
  source: siphon_approvals
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: user_id, type: User }
  to: { id: merge_request_id, type: MergeRequest }
