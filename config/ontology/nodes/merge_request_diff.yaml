node_type: MergeRequestDiff
domain: Code review
description: One version of a merge request's changes. Each push makes a new one.
label: head_commit_sha

properties:
  id: { type: int64, description: The diff's id }
  state: { type: string, description: "Whether its files are there, such as collected, overflow or without_files" }
  diff_type:
    type: enum
    description: Whether a push made it, or a trial merge with the target branch
    values: { 1: regular, 2: merge_head }
  base_commit_sha: { type: string, description: The last commit that both branches share }
  start_commit_sha: { type: string, description: The target branch's commit }
  head_commit_sha: { type: string, description: The source branch's commit }
  commits_count: { type: int64, description: How many commits it has }
  files_count:
    type: int64
    # The greatest smallint stands for any count that does not fit.
    expr: nullIf(files_count, 32767)
    description: How many files it changes
  merge_request_id: { type: int64, description: The merge request that it is a version of }
  project_id: { type: int64, description: The project that it belongs to }
  created_at: { type: timestamp, description: When it was created }
  updated_at: { type: timestamp, description: When it was last changed }

etl:
  source: siphon_merge_request_diffs
  optional: true
  path_from: { column: project_id, table: project_namespace_traversal_paths }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    merge_request_id: { to: MergeRequest, as: HAS_DIFF, direction: incoming }
