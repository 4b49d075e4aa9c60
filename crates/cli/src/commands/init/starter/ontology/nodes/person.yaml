node_type: Person
properties:
  id: { type: int64 }
  name: { type: string }
etl:
  source: people
  edges:
    manager_id: { to: Person, as: REPORTS_TO }
