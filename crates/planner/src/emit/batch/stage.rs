//! Fills the stage with a batch: lake rows, what the ledger knows of their keys, and from the two
//! the rows to take back and the rows to apply.

use sql::{Alteration, Command, Insert, Select, step, union};

use crate::bind::Definition;
use crate::emit::parameters::{BATCH, JOB, names};
use crate::emit::selection::Selection;
use crate::emit::source::placement::{self, Reach};
use crate::emit::source::{Tables, read, rules};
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
        .filter("NOT _deleted")
        .filter(sql::is_in("_og_key", keys));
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

/// Stages every lake row of a chunk of the queue, after [`ledger_of_queued_keys`]. It looks only
/// under the paths that the queue and the ledger name, so that the table's index applies, unless
/// `has_unread_rows` says that rows may be under others.
pub fn read_queued(definition: &Definition, has_unread_rows: bool) -> Insert {
    let mut conditions = vec![read::key_among(definition, queued(definition), |keys| keys)];
    // The ledger knows each copy, but of each only the path that it has now.
    let knows_paths = definition.reading.copy_has_one_path && !has_unread_rows;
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
    put_rows(definition, read::rows_of_whole_keys(definition, &Tables::of(definition), &conditions))
}

/// For rows that arrived: they add to what the ledger knows. A key that the two cannot decide is
/// marked `unsure` and left alone.
pub fn resolve_arrivals(definition: &Definition) -> Insert {
    resolve(definition, Keys::Arrived)
}

/// For keys that the ledger does not know. Nothing is compared, which spares the server two sorts.
pub fn resolve_new_keys(definition: &Definition) -> Insert {
    resolve(definition, Keys::New)
}

/// Whether [`resolve_arrivals`] may leave keys undecided.
pub fn may_be_unsure(definition: &Definition) -> bool {
    needs_lake_row(definition) || definition.can_fail() || definition.has_siblings()
}

/// For keys whose every lake row was read: what the ledger knows beyond those is gone.
pub fn resolve_whole_keys(definition: &Definition, force: Force) -> Insert {
    resolve(definition, Keys::Whole(force))
}

/// Whether the ledger alone is too little to write a row from.
pub fn needs_lake_row(definition: &Definition) -> bool {
    !definition.joins.is_empty() || definition.outputs.iter().any(|output| !output.is_remembered)
}

/// What the stage holds of a batch's keys.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Keys {
    New,
    Arrived,
    Whole(Force),
}

fn resolve(definition: &Definition, keys: Keys) -> Insert {
    let sides: &[&str] = if keys == Keys::Arrived { &["read", "known"] } else { &["read"] };
    // The server's planning time grows with steps times columns, so outputs travel as one.
    let outputs = names(definition.remembered_columns());
    let packed = format!("tuple({}) AS _og_outputs", sql::list(outputs.iter().map(sql::column)));
    let rows = staged(definition, sides)
        .items(names(definition.read_columns()))
        .item(&packed)
        .named("_og_side = 'read'", "_og_is_fresh")
        // A row that was just read outranks the ledger's record of one in the same part.
        .named(
            "(if(_og_is_fresh, _og_arrival.1, _og_block), _og_is_fresh, _og_arrival.2)",
            "_og_arrival",
        );
    let columns = names(definition.read_columns().into_iter().chain(definition.verdict_columns()));
    let is_partial = keys == Keys::Arrived && may_be_unsure(definition);
    // The ledger holds neither the order of siblings, nor the values of a row that was superseded.
    let doubts = [
        (definition.has_siblings(), "_og_is_sibling"),
        (definition.can_fail(), "(_og_is_current AND NOT _og_is_fresh AND NOT _og_passes)"),
    ];
    let doubts: Vec<_> = doubts.iter().filter(|it| it.0 && is_partial).map(|it| it.1).collect();
    let doubts = if doubts.is_empty() { "false".into() } else { doubts.join(" OR ") };
    let as_change = |rows: Select, change: &str, rest: [&str; 4]| {
        rows.named(sql::text(change), "_og_change").items(&columns).items(rest)
    };
    let new = [
        "_og_is_fresh",
        "_og_outputs",
        "_og_arrival.1 AS _og_last",
        &format!("{doubts} AS _og_doubts"),
    ];
    let mut changes = as_change(Select::from(step("_og_judged")), "new", new);
    if keys != Keys::New {
        let old = ["false", &packed, "_og_block", "false"];
        let old = as_change(staged(definition, &["known"]), "old", old);
        changes = Select::from(union([changes, old])).item("*");
    }
    let mut side = "_og_change".to_owned();
    if matches!(keys, Keys::Arrived | Keys::Whole(Force::Nothing)) {
        changes = without_unchanged(definition, changes);
        side = "if(_og_is_same, 'noted', _og_change)".into();
    }
    if is_partial {
        let lacks_values = match needs_lake_row(definition) {
            true => " OR (_og_change = 'new' AND _og_applied AND NOT _og_is_fresh)",
            false => "",
        };
        side = format!(
            "if(max(_og_doubts{lacks_values}) OVER (PARTITION BY _og_key), 'unsure', {side})"
        );
    }
    let steps =
        Select::from(step("_og_changes")).with("_og_rows", rules::winners(definition, rows));
    let reach = Reach::Needed(staged(definition, sides));
    let steps = placement::place(definition, &Tables::of(definition), steps, reach);
    let steps = match is_partial {
        true => rules::judge_lone_winners(definition, steps, "_og_placed"),
        false => rules::judge_winners(definition, "", steps, "_og_placed"),
    };
    let unpacked = (1..=outputs.len()).map(|at| format!("_og_outputs.{at}"));
    let rows =
        steps.with("_og_changes", changes).items([BATCH, &side]).items(&columns).items(unpacked);
    let all =
        ["_og_batch".to_owned(), "_og_side".to_owned()].into_iter().chain(columns).chain(outputs);
    Insert::new(&definition.own_table(Own::Stage), all, rows)
}

/// Drops each pair of an old and a new row that yield the same. If the ledger must still note
/// something about the new one, such as its block, that row stays, with `_og_is_same`.
fn without_unchanged(definition: &Definition, changes: Select) -> Select {
    let verdict = [
        (definition.has_siblings(), ", _og_is_sibling"),
        (definition.has_outcome(), ", _og_outcome"),
        // Joined rows can change what a row yields, and the ledger must not learn that alone.
        (!definition.joins.is_empty(), ", cityHash64(toString(_og_outputs))"),
    ];
    let verdict: String = verdict.iter().filter(|it| it.0).map(|it| it.1).collect();
    let noted = [
        (definition.has_parts(), "_og_partition"),
        (definition.has_siblings(), "_og_row"),
        (definition.hashed_id().is_some(), "_og_witness"),
    ];
    let noted: Vec<_> = noted.iter().filter(|it| it.0).map(|it| it.1).collect();
    let mut outdated = vec!["false".to_owned()];
    if !noted.is_empty() {
        let noted = format!("cityHash64({})", sql::list(noted));
        outdated = vec![format!("min({noted}) OVER _og_alike != max({noted}) OVER _og_alike")];
    }
    if definition.has_parts() {
        outdated.push("max(_og_block) OVER _og_alike > min(_og_last) OVER _og_alike".into());
    }
    let alike =
        format!("PARTITION BY _og_key, _og_hash, _og_owner, _og_path, _og_applied{verdict}");
    let outdated = outdated.join("\n    OR ");
    changes
        .named("count() OVER _og_alike > 1", "_og_is_same")
        .window("_og_alike", alike)
        .qualify(format!("NOT _og_is_same OR _og_doubts OR (_og_is_fresh AND ({outdated}))"))
}

pub fn drop_batch(definition: &Definition, batch: u64) -> Command {
    Command::alter(definition.own_table(Own::Stage), Alteration::DropPartition(batch.to_string()))
}

/// Each staged `batch` whose number is below this one.
pub fn batches_before(definition: &Definition, batch: u64) -> Select {
    let batches = Select::from(definition.own_table(Own::Stage)).distinct();
    batches.named("_og_batch", "batch").filter(format!("batch < {batch}"))
}
