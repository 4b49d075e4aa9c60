# Rows that others write.
node_type: Guest
properties:
  id: { type: int64 }
  traversal_path: { type: string }
