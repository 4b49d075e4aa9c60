# A join table without an id, and an edge with a property.
properties:
  muted: { type: boolean }
etl:
  source: follows
  from: { id: handle, type: Person }
  to: { id: ticket, type: Ticket }
