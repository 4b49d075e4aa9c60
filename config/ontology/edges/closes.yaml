description: A merge request closes a work item when it is merged. One that only mentions it does not.

etl:
  source: siphon_merge_requests_closing_issues
  optional: true
  optional_columns: [link_type]
  # Link type 0 is closes, 1 is mentioned and 2 is related.
  where: ifNull(link_type, 0) = 0
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: merge_request_id, type: MergeRequest }
  to: { id: issue_id, type: WorkItem }
