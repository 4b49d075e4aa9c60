//! Edits of the test ontology, for every kind of key.

/// A file, a piece of its text, and what replaces that.
pub type Edit = (&'static str, &'static str, &'static str);

const SCHEMA: &str = "schema.yaml";
const TICKET: &str = "nodes/ticket.yaml";
const EVENT: &str = "nodes/event.yaml";
const PERSON: &str = "nodes/person.yaml";
const SLOT: &str = "nodes/slot.yaml";
const FOLLOWS: &str = "edges/follows.yaml";
const LINKS: &str = "edges/links.yaml";
const SEEN_BY: &str = "edges/seen_by.yaml";
const TRAFFIC: &str = "rollups/traffic.yaml";

/// It changes how a join cache is keyed, and nothing that a reader sees.
pub const REORDERED_ON: Edit = (EVENT, "{ ticket: ticket, id: id }", "{ id: id, ticket: ticket }");

/// These change nothing that is stored.
#[rustfmt::skip]
pub const COSMETIC: &[Edit] = &[
    (PERSON, "properties:", "description: Anyone\nlabel: id\nproperties:"),
    (PERSON, "source: people", "source: people, optional: true"),
    (SLOT, "properties:", "renamed_from: Booking\nallow: whole-query\nproperties:"),
    (TICKET, "lookup: diff", "lookup: patch"),
    (TICKET, "title: { type: string,", "title: { filterable: false, type: string,"),
    (TICKET, "summary.text, '?'", "summary.text,'?'"),
    (TICKET, "NOT spam", "NOT  /* junk */ spam"),
    (TICKET, "toYear(due)", "toYear( due )"),
    (TICKET, "{ 0: open, 1: \"won't do\" }", "{ 1: \"won't do\", 0: open }"),
    (TICKET, "true, zero_is_null: true }\n    votes: { to: Person, as: LINKS, array_field: voter }\n    blockers: { to: Ticket, as: LINKS, delimiter: / }",
        "true, zero_is_null: true }\n    blockers: { to: Ticket, as: LINKS, delimiter: / }\n    votes: { to: Person, as: LINKS, array_field: voter }"),
    (TICKET, "as: LINKS, delimiter: /", "as: LINKS, zero_is_null: false, delimiter: /"),
    (EVENT, "at: { type: timestamp }\n  size: { type: int64, expr: \"intDiv(100, weight)\" }",
        "size: { type: int64, expr: \"intDiv(100, weight)\" }\n  at: { type: timestamp }"),
    (EVENT, "owner: { source: tickets, on: { id: ticket } }\n    first: { source: summaries, on: { ticket: ticket, id: id } }",
        "first: { source: summaries, on: { ticket: ticket, id: id } }\n    owner: { source: tickets, on: { id: ticket } }"),
    (SLOT, "d.id = s.desk", "d.id=s.desk"),
    (LINKS, "variants:", "description: Any link\nvariants:"),
    (LINKS, "variants:", "variants:\n  - { from_node: { type: Slot }, to_node: { type: Person } }"),
    (TRAFFIC, "weight > 0", "weight>0"),
    (TRAFFIC, "events: { count: id }\n  total: { sum: weight, type: int64 }", "total: { sum: weight, type: int64 }\n  events: { count: id }"),
];

#[rustfmt::skip]
pub const OTHERS: &[Edit] = &[
    (SCHEMA, "table: spaces", "table: desks"),
    (SCHEMA, "settings:", "settings:\n  enrolment: { table: people, id: id }"),
    (SCHEMA, "table: spaces", "table: spaces, starts_with_organization: true"),
    (SCHEMA, "table: spaces", "table: spaces, change_table: changes"),
    (SCHEMA, "table: spaces", "table: spaces, version: id"),
    (SCHEMA, "preset: siphon", "preset: siphon, zero_is_null: true"),
    (SCHEMA, "preset: siphon", "preset: siphon, default_deleted: muted"),
    (SCHEMA, "settings:", "settings:\n  table_prefix: x_"),
    (PERSON, "type: string, source: handle", "type: string, source: _siphon_deleted"),
    (PERSON, "type: string, source: handle", "type: json, source: handle"),
    (PERSON, "source: people", "source: [absent, people]"),
    (PERSON, "source: people", "source: people, optional_columns: [age]"),
    (PERSON, "properties:", "destination_table: humans\nproperties:"),
    (SLOT, "[desk, day]", "[day, desk]"),
    (SLOT, "INNER JOIN", "LEFT JOIN"),
    (SLOT, "startsWith(d.", "endsWith(d."),
    (TICKET, "0: open", "0: new"),
    (TICKET, "due: { type: date, nullable: true }", "due: { type: timestamp, nullable: true }"),
    (TICKET, "'?'", "'? '"),
    (TICKET, "[traversal_path, state]", "[traversal_path, id]"),
    (TICKET, "toYear(due)", "toMonth(due)"),
    (TICKET, "ZSTD(3)", "ZSTD(1)"),
    (TICKET, "codec: [ZSTD(3)]", "type: LowCardinality(String), default: \"'none'\""),
    (TICKET, "type: bloom_filter", "type: bloom_filter, granularity: 9"),
    (TICKET, "order_by: [due]", "order_by: [title]"),
    (TICKET, "storage:", "storage:\n  index_granularity: 64"),
    (TICKET, "storage:", "storage:\n  version_only_engine: true"),
    (TICKET, "storage:", "storage:\n  primary_key: [traversal_path]"),
    (TICKET, "NOT spam", "spam"),
    (TICKET, "column: desk", "column: id"),
    (TICKET, "table: desks", "table: spaces"),
    (TICKET, "source: summaries,", "source: summaries, key: ticket,"),
    (TICKET, "{ ticket: id } }", "{ id: id } }"),
    (TICKET, ", direction: incoming", ""),
    (TICKET, "user: Person", "member: Person"),
    (TICKET, ", zero_is_null: true", ""),
    (TICKET, "array_field: voter", "array_field: weight"),
    (TICKET, "delimiter: /", "delimiter: ;"),
    (TICKET, "[desk, due]", "[id, due]"),
    (TICKET, "delimiter: /", "delimiter: /, where: spam"),
    (TICKET, "delimiter: /", "delimiter: /, expr: subject"),
    (TICKET, "delimiter: /", "delimiter: /, by: title"),
    (TICKET, "as: LINKS, delimiter: /", "as_column: subject_type, as_mapping: { a: LINKS }, delimiter: /"),
    (PERSON, "source: people", "source: people, properties: { id: _siphon_deleted }"),
    (FOLLOWS, "id: ticket, type: Ticket", "expr: muted, type: Ticket"),
    (FOLLOWS, "id: ticket, type: Ticket", "id: handle, by: title, type: Ticket"),
    (FOLLOWS, "source: follows", "source: follows\n  tenant_column: ticket"),
    (FOLLOWS, "source: follows", "source: follows\n  joins: { about: { source: summaries, on: { ticket: ticket } } }"),
    (EVENT, "source: events", "source: events\n  key: [ticket, id]"),
    (EVENT, "source: events", "source: events\n  order_by: [id]"),
    (EVENT, "source: events", "source: events\n  version: at"),
    (EVENT, "source: events", "source: events\n  watermark: at"),
    (EVENT, "source: events", "source: events\n  deleted: weight"),
    (EVENT, "source: events", "source: events\n  scope: global"),
    (EVENT, "weight: { type: int64 }", "weight: { type: int64, nullable: false }"),
    (EVENT, "weight: { type: int64 }", "weight: { type: int64 }\n  ticket: { type: int64 }"),
    (EVENT, "%d/%m", "%m/%d"),
    (EVENT, "scale: 2", "scale: 3"),
    (EVENT, "{ desk: weight } }", "{ desk: weight }, many: true }"),
    (FOLLOWS, "muted: { type: boolean }", "muted: { type: int64 }"),
    (FOLLOWS, "id: ticket, type: Ticket", "id: ticket, type: Ticket, zero_is_null: true"),
    (FOLLOWS, "id: ticket, type: Ticket", "id: ticket, type: Event"),
    (FOLLOWS, "properties:", "parallel: false\nproperties:"),
    (SEEN_BY, "parallel: true", ""),
    (TRAFFIC, "bucket: day", "bucket: week"),
    (TRAFFIC, "time: at", "time: written"),
    (TRAFFIC, "weight > 0", "weight > 1"),
    (TRAFFIC, "[size, weight]", "[weight, size]"),
    (TRAFFIC, "sum: weight", "max: weight"),
    (TRAFFIC, "level: 0.5", "level: 0.9"),
];
