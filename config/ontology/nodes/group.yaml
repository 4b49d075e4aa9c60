node_type: Group
domain: Core
description: A namespace that holds projects and other groups
label: name

properties:
  id: { type: int64, description: The namespace's id }
  name: { type: string, description: The display name }
  path: { type: string, description: Its own segment of the URL }
  full_path:
    type: string
    expr: ifNull(route.path, path)
    description: Its URL's path, or only its own segment while it has no route
  visibility_level:
    type: enum
    description: Who may see it
    values: { 0: private, 10: internal, 20: public }
  organization_id: { type: int64, description: The organization that it belongs to }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }
  description:
    type: string
    # Older GitLab releases keep it in the namespace's own row.
    expr: ifNull(details.description, description)
    description: What its owners say about it
  parent_id: { type: int64, description: The group that holds it }
  owner_id: { type: int64, description: "The user that GitLab records as its owner, if any" }

etl:
  source: siphon_namespaces
  optional_columns: [description]
  where: "type = 'Group'"
  path_from: { column: id }
  joins:
    route: { source: siphon_routes, on: { source_id: id }, where: "source_type = 'Namespace'" }
    details: { source: siphon_namespace_details, on: { namespace_id: id }, optional: true }
  edges:
    parent_id: { to: Group, as: CONTAINS, direction: incoming }
    owner_id: { to: User, as: OWNER, direction: incoming }
