node_type: Project
domain: Core
description: A repository with its CI/CD
label: name

properties:
  id: { type: int64, description: "The project's id, which is not its namespace's" }
  name: { type: string, nullable: true, description: The display name }
  path: { type: string, nullable: true, description: Its own segment of the URL }
  description: { type: string, nullable: true, description: What its owners say about it }
  full_path:
    type: string
    expr: ifNull(route.path, path)
    nullable: true
    description: Its URL's path, or only its own segment while it has no route
  visibility_level:
    type: enum
    description: Who may see it
    values: { 0: private, 10: internal, 20: public }
  archived: { type: boolean, description: Whether it was made read-only }
  star_count: { type: int64, description: How many users starred it }
  last_activity_at: { type: timestamp, nullable: true, description: When something last happened in it }
  organization_id: { type: int64, nullable: true, description: The organization that it belongs to }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  namespace_id: { type: int64, description: "The group that holds it, or its user's namespace" }
  creator_id: { type: int64, description: The user who created it }

etl:
  source: siphon_projects
  # One of GitLab's views writes a blank row when a namespace arrives before its project.
  where: id != 0
  path_from: { column: id, table: project_namespace_traversal_paths }
  joins:
    route: { source: siphon_routes, on: { source_id: id }, where: "source_type = 'Project'" }
  edges:
    namespace_id: { to: Group, as: CONTAINS, direction: incoming }
    creator_id: { to: User, as: CREATOR, direction: incoming }
