# Its table has no path.
node_type: Space
properties:
  id: { type: int64 }
  title: { type: string, nullable: true }
etl:
  source: spaces
  version: version
  watermark: arrived
  deleted: deleted
  path_from: { column: namespace_id }
  edges:
    author_id: { to: User, as: AUTHORED, direction: incoming }
