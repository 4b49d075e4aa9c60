# Its table is plain.
node_type: User
properties:
  id: { type: int64 }
  title: { type: string, nullable: true }
etl:
  source: users
  scope: global
  edges:
    user_id: { to: User, as: REPORTS_TO }
