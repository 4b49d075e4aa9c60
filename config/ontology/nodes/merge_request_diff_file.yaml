node_type: MergeRequestDiffFile
domain: Code review
description: A file that a diff changes. The changed lines are not indexed.
label: new_path

properties:
  id: { type: int64, source: [merge_request_diff_id, relative_order], description: A hash of the next two properties }
  merge_request_diff_id: { type: int64, description: The diff that it belongs to }
  relative_order: { type: int64, description: "Its place in the diff, from 0" }
  old_path: { type: string, description: Its path before the change }
  new_path: { type: string, expr: "ifNull(nullIf(new_path, ''), old_path)", description: Its path after the change }
  a_mode: { type: string, description: "Its mode before the change, such as 100644" }
  b_mode: { type: string, description: Its mode after the change }
  new_file: { type: boolean, description: Whether the change adds it }
  renamed_file: { type: boolean, description: Whether the change renames it }
  deleted_file: { type: boolean, description: Whether the change deletes it }
  too_large: { type: boolean, description: Whether the change is too large for GitLab to show }
  binary: { type: boolean, description: Whether its changes are not text }
  generated: { type: boolean, description: Whether a program wrote it }
  project_id: { type: int64, description: The project that it belongs to }

etl:
  source: siphon_merge_request_diff_files
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    merge_request_diff_id: { to: MergeRequestDiff, as: HAS_FILE, direction: incoming }
