//! Fills the stage with a batch: lake rows, and what the ledger knows of their keys.

use sql::{Alteration, Command, Insert, Select, step};

use crate::bind::Definition;
use crate::emit::parameters::{BATCH, JOB, names};
use crate::emit::selection::Selection;
use crate::emit::source::{Tables, read};
use crate::names::QUEUE;
use crate::names::layout::Own;

/// What to write although the ledger says that it is there.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Force {
    #[default]
    Nothing,
    /// The rows: something that their hash does not cover has changed.
    Rows,
    /// Their edges too: the graph is not trusted.
    Everything,
}

/// Which lake rows of the queued keys the ledger knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LedgerKnows {
    /// Any may be unread.
    Some,
    /// All but those under the paths that the queue names.
    Most,
    All,
}

/// The rows of `{batch}` on some sides. A row is `read` from the lake, or `known` from the ledger.
/// Resolving makes it `old` (to take back), `new` (to apply), `noted` (new only to the ledger) or
/// `unsure` (to be read again with all rows of its key).
pub(crate) fn staged(definition: &Definition, sides: &[&str]) -> Select {
    let sides = match sides {
        [side] => format!("= {}", sql::text(side)),
        _ => format!("IN ({})", sql::list(sides.iter().map(sql::text))),
    };
    Select::from(definition.own_table(Own::Stage))
        .filter(format!("_og_batch = {BATCH} AND _og_side {sides}"))
}

/// Of those, the ones that are in the graph, or are to be.
pub(crate) fn applied(definition: &Definition, sides: &[&str]) -> Select {
    staged(definition, sides).filter("_og_applied")
}

/// The staged column that fills a column of the definition's node table.
pub(crate) fn staged_as<'a>(definition: &'a Definition, column: &str) -> Option<&'a str> {
    let target = definition.target.as_ref().filter(|_| definition.writes_nodes())?;
    target.columns.iter().find(|(name, _)| name == column).map(|(_, staged)| staged.as_str())
}

/// Converts a key to the definition's own type. The queue holds every key as an `Int128`.
pub(crate) fn as_key(definition: &Definition, key: &str) -> String {
    sql::cast(key, definition.key().data_type)
}

fn queued(definition: &Definition) -> Select {
    Select::from(definition.layout.qualify(QUEUE))
        .filter(format!("_og_job = {JOB} AND _og_chunk = {{chunk:UInt64}}"))
}

fn put(definition: &Definition, side: &str, columns: Vec<String>, rows: Select) -> Insert {
    let rows =
        rows.items([BATCH.to_owned(), side.to_owned()]).items(columns.iter().map(sql::column));
    let columns = ["_og_batch".to_owned(), "_og_side".to_owned()].into_iter().chain(columns);
    Insert::new(&definition.own_table(Own::Stage), columns, rows)
}

fn put_rows(definition: &Definition, rows: Select) -> Insert {
    let outputs = definition.outputs.iter().map(|output| output.column.clone());
    let mut columns = names(definition.read_columns().into_iter().chain(outputs));
    columns.push("_og_arrival".into());
    put(definition, "'read'", columns, Select::from(step("_og_rows")).with("_og_rows", rows))
        .reading_lake()
}

fn put_known(definition: &Definition, keys: Select) -> Insert {
    let known = Select::from_final(definition.own_table(Own::Ledger))
        .filter_early(sql::global_in("_og_key", keys))
        .filter("NOT _deleted");
    put(definition, "'known'", names(definition.ledger_columns()), known)
}

/// Stages the selected lake rows.
pub fn read(definition: &Definition, selection: &Selection) -> Insert {
    let conditions = selection.conditions(&definition.reading);
    put_rows(definition, read::rows(definition, &Tables::of(definition), &conditions))
}

/// Stages the ledger's rows for the keys that were read.
pub fn ledger_of_read_keys(definition: &Definition) -> Insert {
    put_known(definition, staged(definition, &["read"]).item("_og_key"))
}

/// Stages the ledger's rows for a chunk of the queue.
pub fn ledger_of_queued_keys(definition: &Definition) -> Insert {
    put_known(definition, queued(definition).item(as_key(definition, "_og_key")))
}

/// Stages every lake row of a chunk of the queue, after [`ledger_of_queued_keys`]. As far as
/// the ledger `knows` them, it looks only where they are, so that the table's index applies.
pub fn read_queued(definition: &Definition, knows: LedgerKnows) -> Insert {
    let mut conditions = vec![read::key_among(definition, queued(definition), |keys| keys)];
    // The ledger knows each copy, but of each only the path that it has now.
    let knows_paths = definition.reading.copy_has_one_path && knows != LedgerKnows::Some;
    // The copy that supersedes a bad one may wait in another chunk.
    let queued = match definition.can_fail() {
        true => Select::from(definition.layout.qualify(QUEUE))
            .filter(format!("_og_job = {JOB}"))
            .filter(sql::is_in("_og_key", queued(definition).item("_og_key"))),
        false => queued(definition),
    };
    conditions.extend(definition.reading.stored.as_ref().filter(|_| knows_paths).map(|stored| {
        let paths = [queued, staged(definition, &["known"])]
            .map(|it| it.item("CAST(_og_stored, 'String')"));
        sql::in_any(stored, paths)
    }));
    let locator = definition.reading.locator.as_ref().filter(|_| knows == LedgerKnows::All);
    conditions.extend(locator.map(|(column, data_type)| {
        sql::is_in(column, staged(definition, &["known"]).item(sql::cast("_og_locator", data_type)))
    }));
    put_rows(
        definition,
        read::rows_of_whole_keys(definition, &Tables::of(definition), &conditions, None),
    )
}

/// Whether the ledger alone is too little to write a row from.
pub(crate) fn needs_lake_row(definition: &Definition) -> bool {
    definition.reads_auxiliaries() || definition.outputs.iter().any(|output| !output.is_remembered)
}

pub fn drop_batch(definition: &Definition, batch: u64) -> Command {
    Command::alter(definition.own_table(Own::Stage), Alteration::DropPartition(batch.to_string()))
}

/// Each staged `batch` whose number is below this one.
pub fn batches_before(definition: &Definition, batch: u64) -> Select {
    let batches = Select::from(definition.own_table(Own::Stage)).distinct();
    batches.named("_og_batch", "batch").filter(format!("batch < {batch}"))
}
