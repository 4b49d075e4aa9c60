# A query over tables in which FINAL leaves several copies of a row.
node_type: Board
properties:
  id: { type: int64 }
etl:
  type: query
  select: t.id AS id, t.traversal_path AS traversal_path
  from: tickets t INNER JOIN events e ON e.ticket = t.id INNER JOIN people p ON p.handle = t.author
  traversal_path_filter: "startsWith(t.traversal_path, {traversal_path:String})"
