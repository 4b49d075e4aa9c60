# An expression that can fail, a mapping through a join, and a table that keeps every version.
node_type: Event
properties:
  id: { type: int64 }
  at: { type: timestamp }
  size: { type: int64, expr: "intDiv(100, weight)" }
  weight: { type: int64 }
  written: { type: date, source: day_text, format: "%d/%m/%Y" }
  price: { type: decimal, scale: 2 }
etl:
  source: events
  where: owner.spam = false
  joins:
    owner: { source: tickets, on: { id: ticket } }
    first: { source: summaries, on: { ticket: ticket, id: id } }
    unread: { source: slots, on: { desk: weight } }
  edges:
    first.text: { to: Person, as: SEEN_BY }
    unread.desk: { to: Ticket, as: SEEN_BY }
