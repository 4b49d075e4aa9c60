node_type: Note
domain: Collaboration
description: A comment that someone wrote. What GitLab itself notes, such as a change of label, is left out.

properties:
  id: { type: int64, description: The note's id }
  # It may be internal, or on a confidential issue, which its own row does not say.
  note: { type: string, admin_only: true, description: Its text }
  type: { type: string, description: "DiffNote on a line of code, DiscussionNote in a thread, or else empty" }
  noteable_type: { type: string, description: "What it comments on, such as MergeRequest, Issue or Commit" }
  noteable_id: { type: int64, expr: "nullIf(noteable_id, 0)", description: "The id of that, unless it is a commit" }
  commit_id: { type: string, description: The commit that it comments on }
  discussion_id: { type: string, description: The thread that it belongs to }
  internal:
    type: boolean
    expr: internal OR ifNull(confidential, false)
    description: Whether GitLab hides it from guests
  resolved_at: { type: timestamp, description: When its thread was resolved }
  resolved_by_id: { type: int64, description: The user who resolved its thread }
  last_edited_at: { type: timestamp, description: When its text was last edited }
  author_id: { type: int64, description: The user who wrote it }
  project_id: { type: int64, description: "The project that it belongs to, unless it is a group's" }
  created_at: { type: timestamp, description: When it was created }
  updated_at: { type: timestamp, description: When it was last changed }

etl:
  source: siphon_notes
  optional: true
  where: NOT system
  # Older notes name only their project, whose path ends in its namespace.
  path_from: { expr: "ifNull(namespace_id, toInt64OrNull(extract(project.traversal_path, '/([0-9]+)/$')))" }
  joins:
    project: { source: project_namespace_traversal_paths, on: { id: project_id }, version: version, deleted: deleted }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    author_id: { to: User, as: AUTHORED, direction: incoming }
    noteable_id:
      to_column: noteable_type
      type_mapping: { Issue: WorkItem }
      as: HAS_NOTE
      direction: incoming
      # An Epic's id is from the table `epics`. Read as a work item's, it links an unrelated one.
      where: "noteable_type IN ('MergeRequest', 'Issue', 'WorkItem', 'Vulnerability')"
