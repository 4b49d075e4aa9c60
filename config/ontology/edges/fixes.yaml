description: A merge request is meant to fix a vulnerability. It need not be merged yet.

etl:
  source: siphon_vulnerability_merge_request_links
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  from: { id: merge_request_id, type: MergeRequest }
  to: { id: vulnerability_id, type: Vulnerability }
