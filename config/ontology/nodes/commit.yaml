node_type: Commit
domain: Code review
description: >-
  The commit that a merge put on its target branch. The lake knows no other commits. The same commit in
  two projects is two nodes.
label: sha
allow: [hashed-id]

properties:
  id:
    type: int64
    expr: >-
      concat(toString(target_project_id), ':', arrayMap(
        hex -> if(length(hex) < 80, hex, unhex(hex)),
        [replaceOne(coalesce(merged_commit_sha, merge_commit_sha, squash_commit_sha, ''), '\\x', '')]
      )[1])
    description: A hash of its project's id and its SHA, with a colon between them
  sha:
    type: string
    # Siphon spells a bytea in hex, after `\x`, and this one holds hex already. Older merge requests lack
    # it, and GitLab then takes the other two.
    expr: >-
      arrayMap(
        hex -> if(length(hex) < 80, hex, unhex(hex)),
        [replaceOne(coalesce(merged_commit_sha, merge_commit_sha, squash_commit_sha, ''), '\\x', '')]
      )[1]
    description: Its name in Git
  project_id: { type: int64, source: target_project_id, description: The project that it was merged into }

etl:
  source: [siphon_merge_requests, merge_requests]
  optional_columns: [merged_commit_sha, merge_commit_sha, squash_commit_sha]
  # State 3 is merged.
  where: state_id = 3 AND coalesce(merged_commit_sha, merge_commit_sha, squash_commit_sha, '') != ''
  path_from: { column: target_project_id, table: project_namespace_traversal_paths }
  edges:
    target_project_id: { to: Project, as: IN_PROJECT }
    id: { to: MergeRequest, as: MERGED_AT_COMMIT, direction: incoming }
