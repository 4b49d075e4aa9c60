node_type: Group
description: A namespace that holds projects and other groups
label: name

properties:
  id: { type: int64, description: The namespace's id }
  name: { type: string, description: The display name }
  path: { type: string, description: Its own segment of the URL }
  visibility_level:
    type: enum
    description: Who may see it
    values: { 0: private, 10: internal, 20: public }
  organization_id: { type: int64, description: The organization that it belongs to }
  created_at: { type: timestamp, nullable: true, description: When it was created }
  updated_at: { type: timestamp, nullable: true, description: When it was last changed }

etl:
  source: siphon_namespaces
  where: "type = 'Group'"
  path_from: { column: id }
  edges:
    parent_id: { to: Group, as: CONTAINS, direction: incoming }
