node_type: MergeRequest
domain: Code review
description: >-
  A proposal to merge one branch into another. It belongs to its target project.
label: title

properties:
  id: { type: int64, description: The merge request's id }
  iid: { type: int64, nullable: true, description: Its number within the target project }
  title: { type: string, description: Its headline }
  description: { type: string, description: What its author says about it }
  state:
    type: enum
    source: state_id
    description: Whether it is still open
    values: { 1: opened, 2: closed, 3: merged, 4: locked }
  draft: { type: boolean, description: Whether it is marked as not ready }
  source_branch: { type: string, description: The branch with the changes }
  target_branch: { type: string, description: The branch that would take them }
  source_project_id: { type: int64, nullable: true, description: "The project of the source branch, which may be a fork" }
  merge_status: { type: string, description: "Whether Git can merge it, such as can_be_merged" }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  label_ids: { type: "int64[]", source: labels.label_id, description: "Its labels, sorted" }
  assignee_ids: { type: "int64[]", source: assignees.user_id, description: "The users that it is assigned to, sorted" }
  approver_ids: { type: "int64[]", source: approvals.user_id, description: "The users who approved it, sorted" }
  merged_at: { type: timestamp, source: metrics.merged_at, nullable: true, description: When it was merged }
  merged_by_id: { type: int64, source: metrics.merged_by_id, nullable: true, description: The user who merged it }
  latest_closed_at:
    type: timestamp
    source: metrics.latest_closed_at
    nullable: true
    description: When it was last closed
  first_commit_at:
    type: timestamp
    source: metrics.first_commit_at
    nullable: true
    description: When its first commit was made
  first_comment_at:
    type: timestamp
    source: metrics.first_comment_at
    nullable: true
    description: When it got its first comment
  first_approved_at:
    type: timestamp
    source: metrics.first_approved_at
    nullable: true
    description: When it got its first approval
  first_deployed_to_production_at:
    type: timestamp
    source: metrics.first_deployed_to_production_at
    nullable: true
    description: When it first reached production
  commits_count: { type: int64, source: metrics.commits_count, nullable: true, description: How many commits it has }
  added_lines: { type: int64, source: metrics.added_lines, nullable: true, description: How many lines it adds }
  removed_lines: { type: int64, source: metrics.removed_lines, nullable: true, description: How many lines it removes }
  diff_size: { type: int64, source: metrics.diff_size, description: How many lines its diff has }
  modified_paths_size: { type: int64, source: metrics.modified_paths_size, description: How many files it changes }
  first_contribution:
    type: boolean
    source: metrics.first_contribution
    description: Whether it is its author's first in the project
  last_commit_at: { type: timestamp, source: metrics.last_commit_at, description: When its last commit was made }
  reviewer_first_assigned_at:
    type: timestamp
    source: metrics.reviewer_first_assigned_at
    description: When it got its first reviewer
  first_reassigned_at:
    type: timestamp
    source: metrics.first_reassigned_at
    description: When it was first assigned to someone else
  latest_build_started_at:
    type: timestamp
    source: metrics.latest_build_started_at
    description: When its latest pipeline began
  latest_build_finished_at:
    type: timestamp
    source: metrics.latest_build_finished_at
    description: When its latest pipeline ended
  latest_closed_by_id: { type: int64, source: metrics.latest_closed_by_id, description: The user who last closed it }
  squash: { type: boolean, description: Whether its commits are merged as one }
  merge_commit_sha: { type: string, description: "The merge commit, which a fast-forward lacks" }
  squash_commit_sha:
    type: string
    # Siphon spells a bytea in hex, after `\x`.
    expr: replaceOne(squash_commit_sha, '\\x', '')
    description: The commit that its commits were squashed into
  merged_commit_sha:
    type: string
    # The same as a Commit's `sha`.
    expr: >-
      if(state_id = 3, nullIf(arrayMap(
        hex -> if(length(hex) < 80, hex, unhex(hex)),
        [replaceOne(coalesce(merged_commit_sha, merge_commit_sha, squash_commit_sha, ''), '\\x', '')]
      )[1], ''), NULL)
    description: The commit that the merge put on the target branch
  last_edited_at: { type: timestamp, description: When its title or description was last edited }
  project_id: { type: int64, source: target_project_id, description: The project of the target branch }
  author_id: { type: int64, description: The user who opened it }
  merge_user_id: { type: int64, description: The user who set it to be merged }
  updated_by_id: { type: int64, description: The user who last changed it }
  last_edited_by_id: { type: int64, description: The user who last edited its title or description }
  milestone_id: { type: int64, description: The milestone that it is planned for }
  head_pipeline_id: { type: int64, description: The pipeline of its latest commit }
  latest_merge_request_diff_id: { type: int64, description: Its latest diff }

etl:
  # In newer lakes the first table keeps no rows, and passes them on to the second.
  source: [siphon_merge_requests, merge_requests]
  optional_columns:
    - squash
    - merge_commit_sha
    - squash_commit_sha
    - merged_commit_sha
    - last_edited_at
    - last_edited_by_id
    - updated_by_id
    - latest_merge_request_diff_id
  path_from: { column: target_project_id, table: project_namespace_traversal_paths }
  # merge_requests has copies of these, but they lag behind, and older lakes lack them.
  joins:
    metrics:
      source: siphon_merge_request_metrics
      on: { merge_request_id: id }
      optional_columns:
        - diff_size
        - modified_paths_size
        - first_contribution
        - last_commit_at
        - reviewer_first_assigned_at
        - first_reassigned_at
        - latest_build_started_at
        - latest_build_finished_at
        - latest_closed_by_id
    labels: { source: siphon_label_links, on: { target_id: id }, where: "target_type = 'MergeRequest'", many: true }
    assignees: { source: siphon_merge_request_assignees, on: { merge_request_id: id }, many: true }
    approvals: { source: siphon_approvals, on: { merge_request_id: id }, many: true }
  edges:
    target_project_id: { to: Project, as: IN_PROJECT }
    author_id: { to: User, as: AUTHORED, direction: incoming }
    # Either column may be the only one that is set.
    merge_user_id: &merger { to: User, as: MERGED, direction: incoming }
    metrics.merged_by_id: *merger
    milestone_id: { to: Milestone, as: IN_MILESTONE }
    head_pipeline_id: { to: Pipeline, as: HAS_HEAD_PIPELINE }
    source_project_id: { to: Project, as: SOURCE_PROJECT }
    latest_merge_request_diff_id: { to: MergeRequestDiff, as: HAS_LATEST_DIFF }
    updated_by_id: { to: User, as: UPDATED_BY, direction: incoming }
    last_edited_by_id: { to: User, as: LAST_EDITED_BY, direction: incoming }
    metrics.latest_closed_by_id: { to: User, as: CLOSED, direction: incoming }
