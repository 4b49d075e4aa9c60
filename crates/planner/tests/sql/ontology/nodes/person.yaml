# A global table with a text key.
node_type: Person
properties:
  id: { type: string, source: handle }
etl: { source: people, scope: global }
