description: >-
  A user is a direct member of a group or a project. One who has only asked to join, or awaits a seat, is not.

variants:
  - { from_node: { type: User }, to_node: { type: Group } }
  - { from_node: { type: User }, to_node: { type: Project } }

parallel: false

properties:
  access_level:
    type: enum
    description: The member's role
    values:
      0: no_access
      5: minimal_access
      10: guest
      15: planner
      20: reporter
      25: security_manager
      30: developer
      40: maintainer
      50: owner
  expires_at: { type: date, nullable: true, description: When the membership ends }

etl:
  source: siphon_members
  optional_columns: [requested_at, state]
  # State 0 is active, and 1 is awaiting.
  where: requested_at IS NULL AND ifNull(state, 0) = 0
  path_from: { column: member_namespace_id }
  from: { id: user_id, type: User }
  to: { id: source_id, type_column: source_type, type_mapping: { Namespace: Group } }
