# Its key is the column `id`, so several rows can yield one note.
node_type: Note
properties:
  id: { type: int64, source: number }
  title: { type: string, nullable: true }
  due: { type: timestamp, nullable: true, expr: "author_id % 100 * 2 * 86400" }
etl:
  source: notes
  version: version
  watermark: arrived
  deleted: deleted
  edges:
    author_id: { to: User, as: AUTHORED, direction: incoming }
