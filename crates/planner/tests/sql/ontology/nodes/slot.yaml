# A query, with a composite key.
node_type: Slot
properties:
  id: { type: int64, source: [desk, day] }
etl:
  type: query
  select: s.desk AS desk, s.day AS day, d.traversal_path AS traversal_path
  from: slots s INNER JOIN desks d ON d.id = s.desk
  traversal_path_filter: "startsWith(d.traversal_path, {traversal_path:String})"
