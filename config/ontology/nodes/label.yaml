node_type: Label
domain: Collaboration
description: >-
  A tag for merge requests and work items. It belongs to a project, or to the group group_id. A template
  belongs to its organization.
label: title

properties:
  id: { type: int64, description: The label's id }
  title: { type: string, description: Its text }
  color: { type: string, description: "Its background, such as #ff0000" }
  description: { type: string, description: What it is meant for }
  group_id: { type: int64, nullable: true, description: "The group that owns it, unless a project does" }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  project_id: { type: int64, description: "The project that owns it, unless a group does" }

etl:
  source: siphon_labels
  # It belongs to a group, or to a project, whose path ends in its namespace.
  path_from: { expr: "ifNull(group_id, toInt64OrNull(extract(project.traversal_path, '/([0-9]+)/$')))" }
  joins:
    project: { source: project_namespace_traversal_paths, on: { id: project_id }, version: version, deleted: deleted }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    group_id: { to: Group, as: IN_GROUP }
