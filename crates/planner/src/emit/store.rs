//! The statements that keep the graph database itself: its state, its leases, its queue, and the
//! names and tombstones of its tables. `graph` is that database's name.

use sql::{Alteration, Command, Insert, Select, TableDefinition, TableRef, table, text};

use super::foreign::Foreign;
use super::topology::Topology;
use crate::names::{FOREIGN_ROWS, LeaseKind, QUEUE, STATE_TABLE};
use crate::schema::Address;

/// In seconds. Every run replaces some of the state's parts.
pub const STATE_PARTS_LIFETIME: &str = "10";

pub fn state_table(graph: &str) -> TableRef {
    table(graph, STATE_TABLE)
}

pub fn create_state(graph: &str, topology: &Topology, comment: String) -> Command {
    let columns = ["name String", "value String", "_version UInt64", "_deleted Bool"];
    let definition = Box::new(TableDefinition {
        elements: columns.map(String::from).into(),
        engine: Some(topology.engine("ReplacingMergeTree(_version, _deleted)")),
        order_by: Some("name".into()),
        settings: vec![("old_parts_lifetime", STATE_PARTS_LIFETIME.into())],
        ..TableDefinition::default()
    });
    Command::CreateTable { table: state_table(graph), definition, comment, must_be_new: false }
}

/// Takes JSON lines of a name, a value and a stamp. It fails once the table `lease` has been dropped.
pub fn save_records(graph: &str, lease: Option<&TableRef>) -> Insert {
    let lines = sql::function("input", [text("name String, value Nullable(String), stamp UInt64")]);
    let is_held = lease.map(|it| format!("{} = 0", sql::nested(Select::from(it).item("count()"))));
    let rows = Select::from(lines).items(["name", "ifNull(value, '')", "stamp", "isNull(value)"]);
    Insert::by_position(&state_table(graph), rows.filters(is_held).format("JSONCompactEachRow"))
}

/// The `name` and `value` of each record but the ontologies, and of one `page` of the invalidations.
pub fn state_records(graph: &str, page: u64) -> Select {
    let records = records(graph).filter("NOT _deleted AND NOT startsWith(name, 'ontology/')");
    records.order_by(["name"]).limit_by(page, ["if(startsWith(name, 'invalidation/'), '', name)"])
}

/// The same for the records whose names start so.
pub fn records_under(graph: &str, prefix: &str) -> Select {
    records(graph).filter(format!("startsWith(name, {}) AND NOT _deleted", text(prefix)))
}

/// The same for the record `{name}`.
pub fn record(graph: &str) -> Select {
    records(graph).filter("name = {name:String} AND NOT _deleted")
}

fn records(graph: &str) -> Select {
    Select::from_final(state_table(graph)).items(["name", "value"])
}

/// The `epoch` of the newest record.
pub fn last_epoch(graph: &str) -> Select {
    Select::from(state_table(graph)).named("bitShiftRight(max(_version), 32)", "epoch")
}

pub fn lease_table(graph: &str, kind: LeaseKind, epoch: u32) -> TableRef {
    table(graph, kind.table(epoch))
}

/// It fails if another holder has made the table.
pub fn create_lease(lease: &TableRef, terms: String) -> Command {
    let (elements, engine) = (vec!["held UInt8".into()], Some("Null".into()));
    let definition = Box::new(TableDefinition { elements, engine, ..TableDefinition::default() });
    Command::CreateTable { table: lease.clone(), definition, comment: terms, must_be_new: true }
}

/// Does nothing, but can take the place of a running statement.
pub fn nothing() -> Select {
    Select::constant().item(1)
}

/// Waits until this replica has applied all of the database's DDL.
pub fn catch_up(graph: &str) -> Command {
    Command::SyncDatabase(graph.into())
}

/// Of those that a statement gets, and at least one. Their number can read as `auto(8)`.
pub fn half_the_threads() -> Select {
    let half = "greatest(intDiv(toUInt64OrZero(extract(value, '[0-9]+')), 2), 1)";
    Select::from(table("system", "settings")).named(half, "threads").filter("name = 'max_threads'")
}

/// Reads one row, if the table has any.
pub fn touch(graph: &str, name: &str) -> Select {
    Select::from(table(graph, name)).item(1).limit(1)
}

/// The `name` and `type` of each column.
pub fn describe(graph: &str, name: &str) -> Command {
    Command::Describe(table(graph, name).into())
}

pub fn set_comment(graph: &str, name: &str, comment: String) -> Command {
    Command::alter(table(graph, name), Alteration::ModifyComment(comment))
}

pub fn rename(graph: &str, from: &str, to: &str) -> Command {
    Command::Rename { from: table(graph, from), to: table(graph, to) }
}

/// Of those that exist, on this server alone. `None` if there are no names.
pub fn drop_tables(graph: &str, names: &[String], is_sync: bool) -> Option<Command> {
    let tables = names.iter().map(|name| table(graph, name)).collect();
    (!names.is_empty()).then_some(Command::Drop { tables, if_exists: true, is_sync })
}

/// Waits for the inserts into the table.
pub fn detach(graph: &str, name: &str) -> Command {
    Command::Detach(table(graph, name))
}

pub fn attach(graph: &str, name: &str, if_detached: bool) -> Command {
    Command::Attach { table: table(graph, name), if_detached }
}

/// Each `job` in the queue.
pub fn jobs(graph: &str) -> Select {
    Select::from(table(graph, QUEUE)).distinct().named("_og_job", "job")
}

/// Each chunk's `number`, and how many `keys` it has.
pub fn chunks(graph: &str, job: u64) -> Select {
    let chunks =
        Select::from(table(graph, QUEUE)).items(["_og_chunk AS number", "count() AS keys"]);
    chunks.filter(format!("_og_job = {job}")).group_by(["number"]).order_by(["number"])
}

pub fn drop_job(graph: &str, job: u64) -> Command {
    Command::alter(table(graph, QUEUE), Alteration::DropPartition(job.to_string()))
}

/// Each `link` that has hashes of foreign rows.
pub fn links(graph: &str) -> Select {
    Select::from(table(graph, FOREIGN_ROWS)).distinct().item("link")
}

pub fn drop_link(graph: &str, link: &str) -> Command {
    Command::alter(table(graph, FOREIGN_ROWS), Alteration::DropPartition(text(link)))
}

/// Puts `text` in place of each `error` in the state's records of this kind.
pub fn replace_errors(kind: &str, text: &str) -> Alteration {
    let (error, replacement) = (r#""error":"(?:[^"\\]|\\.)*""#, format!(r#""error":"{text}""#));
    Alteration::Update {
        column: "value",
        value: format!("replaceRegexpAll(value, {}, {})", sql::text(error), sql::text(replacement)),
        condition: format!("startsWith(name, {})", sql::text(format!("{kind}/"))),
    }
}

/// Deletes all rows of a stage or of the queue.
pub fn delete_all() -> Alteration {
    Alteration::Delete("true".into())
}

pub fn drop_partitions(ids: Vec<String>) -> Vec<Alteration> {
    ids.into_iter().map(Alteration::DropPartitionId).collect()
}

/// Whether each insert is synced to disk. `fsync_part_directory` fails where the data path is
/// relative, and a journal keeps renames in order anyway.
pub fn sync_inserts(is_on: bool) -> Alteration {
    let name = "fsync_after_insert";
    if is_on { Alteration::ModifySetting(name, "1".into()) } else { Alteration::ResetSetting(name) }
}

/// A table's `rows`, and its `tombstones` that are not among the `foreign` rows.
pub fn count_tombstones(address: &Address, foreign: &[Foreign<'_>]) -> Select {
    let rows = Select::from(&address.table).named("count()", "rows");
    rows.named(format!("countIf({})", is_own_tombstone(foreign)), "tombstones")
}

/// Deletes those of them that were written before this stamp.
pub fn delete_tombstones(foreign: &[Foreign<'_>], before: u64) -> Alteration {
    Alteration::Delete(format!("{} AND _version < {before}", is_own_tombstone(foreign)))
}

fn is_own_tombstone(foreign: &[Foreign<'_>]) -> String {
    foreign.iter().fold("_deleted".into(), |all, it| format!("{all} AND NOT ({})", it.condition()))
}
