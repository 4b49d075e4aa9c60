description: A user is assigned to a merge request or a work item

etl:
  - source: siphon_merge_request_assignees
    path_from: { column: project_id, table: project_namespace_traversal_paths }
    from: &user { id: user_id, type: User }
    to: { id: merge_request_id, type: MergeRequest }
  - source: siphon_issue_assignees
    path_from: { column: namespace_id }
    from: *user
    to: { id: issue_id, type: WorkItem }
