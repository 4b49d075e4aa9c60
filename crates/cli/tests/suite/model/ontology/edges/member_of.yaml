variants:
  - { from_node: { type: User }, to_node: { type: Space } }
  - { from_node: { type: User }, to_node: { type: Note } }
parallel: false
properties:
  score: { type: int64, nullable: true }
etl:
  source: members
  version: version
  watermark: arrived
  deleted: deleted
  path_from: { column: namespace_id }
  from: { id: user_id, type: User }
  to: { id: about_id, type_column: about_type, type_mapping: { Namespace: Space } }
