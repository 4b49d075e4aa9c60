node_type: Milestone
domain: Collaboration
description: >-
  A goal or a period that work is planned for. It belongs to a project, or to the group group_id.
label: title

properties:
  id: { type: int64, description: The milestone's id }
  iid: { type: int64, description: Its number within the project or group }
  title: { type: string, description: Its name }
  state: { type: string, description: Whether it is active or closed }
  start_date: { type: date, nullable: true, description: Its first day }
  due_date: { type: date, nullable: true, description: Its last day }
  group_id: { type: int64, nullable: true, description: "The group that owns it, unless a project does" }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  project_id: { type: int64, description: "The project that owns it, unless a group does" }
  description: { type: string, description: What it is meant to achieve }

etl:
  source: siphon_milestones
  optional_columns: [description]
  # It belongs to a group, or to a project, whose path ends in its namespace.
  path_from: { expr: "ifNull(group_id, toInt64OrNull(extract(project.traversal_path, '/([0-9]+)/$')))" }
  joins:
    project: { source: project_namespace_traversal_paths, on: { id: project_id }, version: version, deleted: deleted }
  edges:
    project_id: { to: Project, as: IN_PROJECT }
    group_id: { to: Group, as: IN_GROUP }
