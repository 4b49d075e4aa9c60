# Every kind of property, join and mapping.
node_type: Ticket
properties:
  id: { type: int64 }
  state: { type: enum, nullable: true, values: { 0: open, 1: "won't do" } }
  due: { type: date, nullable: true }
  title: { type: string, expr: "ifNull(summary.text, '?')" }
  followers: { type: "string[]", source: follows.handle }
  diff: { type: string, virtual: { service: git, lookup: diff } }
sort_key: [traversal_path, state]
storage:
  partition_by: toYear(due)
  columns: [{ name: title, codec: [ZSTD(3)] }]
  indexes: [{ name: by_title, column: title, type: bloom_filter }]
  projections: [{ type: reorder, name: by_due, order_by: [due] }]
etl:
  source: tickets
  where: NOT spam
  path_from: { column: desk, table: desks }
  joins:
    summary: { source: summaries, on: { ticket: id } }
    follows: { source: follows, on: { ticket: id }, many: true }
  edges:
    author:
      - { to: Person, as: LINKS }
      - { to: Person, as: LINKS, direction: incoming }
    subject: { to_column: subject_type, type_mapping: { user: Person }, as: LINKS }
    children: { to: Ticket, as: LINKS, array: true, zero_is_null: true }
    votes: { to: Person, as: LINKS, array_field: voter }
    blockers: { to: Ticket, as: LINKS, delimiter: / }
    slot: { to: Slot, as: LINKS, columns: [desk, due] }
