description: >-
  A deployment was the first to take a merge request to its environment. GitLab records this only for a
  deployment that succeeded.

etl:
  source: siphon_deployment_merge_requests
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: merge_request_id, type: MergeRequest }
  to: { id: deployment_id, type: Deployment }
