//! Resolves a batch of *lone* keys: each has one copy, in the lake and in the ledger alike. Then the
//! newest row is current unless it is a tombstone, and the server is spared most of the rules.
//! [`survey`](super::checks::survey) says whether a batch is of that kind.

use sql::{Insert, Join, Select, step};

use super::stage::{Force, staged};
use crate::bind::Definition;
use crate::emit::parameters::{BATCH, names};
use crate::emit::source::placement::{self, Reach};
use crate::names::layout::Own;
use crate::schema::exclusion::is_withheld;

/// The same as [`resolve::arrivals`](super::resolve::arrivals). No key is left undecided: where the
/// ledger's row stays the newest, a change of its path is left to the move that follows.
///
/// It also serves a batch without a [contested key](super::checks::contested_key).
pub fn arrivals(definition: &Definition, has_lookups: bool) -> Insert {
    resolve(definition, has_lookups, None)
}

/// The same as [`resolve::whole_keys`](super::resolve::whole_keys).
pub fn whole_keys(definition: &Definition, has_lookups: bool, force: Force) -> Insert {
    resolve(definition, has_lookups, Some(force))
}

/// For keys of which only the ledger's rows are staged: gives each its new path. Unless all are
/// `lone`, those with several rows are marked `unsure`. So are those that are no longer withheld, whose
/// values only the lake has.
pub fn moved_keys(definition: &Definition, has_lookups: bool, are_lone: bool) -> Insert {
    let is_lone = if are_lone { "true" } else { "count() OVER (PARTITION BY _og_key) = 1" };
    let rows = with_old_verdict(definition, &["known"]).named(is_lone, "_og_is_lone");
    let is_sure = match definition.follows_enrolment() {
        true => format!(
            "(_og_is_lone AND {} >= {})",
            is_withheld("_og_path"),
            is_withheld("_og_old_path")
        ),
        false => "_og_is_lone".into(),
    };
    let rows = placed(definition, rows, "known", has_lookups)
        .join(Join::arrays([(format!("if({is_sure}, ['old', 'new'], ['unsure'])"), "_og_change")]))
        .filter("(_og_owner != _og_old_owner OR _og_path != _og_old_path OR NOT _og_is_lone)");
    put(definition, rows, "_og_change", "_og_change = 'new'", "_og_was_applied")
}

/// With a `whole`, every lake row of the keys was read.
fn resolve(definition: &Definition, has_lookups: bool, whole: Option<Force>) -> Insert {
    let rows = with_old_verdict(definition, &["read", "known"])
        .named("_og_side = 'read'", "_og_is_fresh")
        .named("if(_og_is_fresh, _og_arrival.1, _og_block)", "_og_last")
        .named("_og_arrival.2", "_og_offset");
    // A row that was just read outranks the ledger's record of one in the same part.
    let order = format!(
        "{}_og_version DESC, _og_partition DESC, _og_last DESC, _og_is_fresh DESC, _og_offset DESC, _og_hash DESC",
        if whole.is_some() { "_og_is_fresh DESC, " } else { "" },
    );
    let frame = "ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING";
    let rows = placed(definition, rows, "read", has_lookups)
        .window("_og_of_copy", format!("PARTITION BY _og_key, _og_copy ORDER BY {order} {frame}"));

    let is_replaced = "first_value(_og_is_fresh) OVER _og_of_copy";
    let mut rows = rows.qualify("(NOT _og_is_fresh OR row_number() OVER _og_of_copy = 1)");
    let mut side = "if(_og_is_fresh, 'new', 'old')".to_owned();
    if whole.is_none() {
        rows = rows.qualify(is_replaced);
    }
    if whole.is_none_or(|force| force == Force::Nothing) {
        let known = |value: &str| format!("maxIf({value}, NOT _og_is_fresh) OVER _og_of_copy");
        let is_same = format!(
            "{is_replaced} AND first_value(_og_yield) OVER _og_of_copy = {}",
            known("_og_yield")
        );
        // The ledger must note where an unchanged row is now.
        let witness = definition.hashed_id().map(|_| "_og_witness");
        let noted = witness.into_iter().chain(definition.has_parts().then_some("_og_partition"));
        let noted = noted.map(|it| format!("cityHash64({it})"));
        let elsewhere = definition
            .has_parts()
            .then(|| format!("{} NOT BETWEEN _og_block AND _og_last", known("_og_block")));
        let outdated = noted.map(|it| format!("{it} != {}", known(&it))).chain(elsewhere);
        let outdated = outdated.reduce(|all, next| format!("{all} OR {next}"));
        rows = rows.defining(what_it_yields(definition), "_og_yield");
        rows = rows.defining(is_same, "_og_is_same").qualify(format!(
            "(NOT _og_is_same OR (_og_is_fresh AND ({})))",
            outdated.as_deref().unwrap_or("false"),
        ));
        side = format!("if(_og_is_same, 'noted', {side})");
    }
    let applied = "if(_og_is_fresh, _og_passes AND NOT _og_tombstone, _og_was_applied)";
    put(definition, rows, &side, "_og_is_fresh", applied)
}

/// A hash that is equal for two rows that give the graph the same.
fn what_it_yields(definition: &Definition) -> String {
    let outputs = sql::list(names(definition.remembered_columns()).iter().map(sql::column));
    let values = ["_og_hash", "_og_its_owner", "_og_its_path", "_og_it_applies"].map(String::from);
    let values = values.into_iter().chain(definition.has_outcome().then(|| "_og_outcome".into()));
    // Joined rows can change what a row yields, and the ledger must not learn that alone.
    let joined = definition.reads_auxiliaries().then(|| format!("toString(tuple({outputs}))"));
    format!("cityHash64({})", sql::list(values.chain(joined)))
}

/// Staged rows, with the ledger's verdict under names that placing them leaves alone.
fn with_old_verdict(definition: &Definition, sides: &[&str]) -> Select {
    let columns =
        names(definition.read_columns().into_iter().chain(definition.remembered_columns()));
    staged(definition, sides).items(columns.iter().map(sql::column)).items([
        "_og_owner AS _og_old_owner",
        "_og_path AS _og_old_path",
        "_og_applied AS _og_was_applied",
    ])
}

/// `rows`, of which those on one `side` get their place.
fn placed(definition: &Definition, rows: Select, side: &str, has_lookups: bool) -> Select {
    let query = Select::from(step("_og_placed")).with("_og_rows", rows);
    placement::place_lone(
        definition,
        query,
        Reach::Needed(staged(definition, &[side])),
        has_lookups,
    )
}

/// Stages `rows` on their `side`. One that `is_new` gets its new place, and any other keeps its old one.
fn put(definition: &Definition, rows: Select, side: &str, is_new: &str, applied: &str) -> Insert {
    let columns =
        names(definition.read_columns().into_iter().chain(definition.remembered_columns()));
    let rows = rows
        .items([BATCH, side])
        .named(format!("if({is_new}, _og_owner, _og_old_owner)"), "_og_its_owner")
        .named(format!("if({is_new}, _og_path, _og_old_path)"), "_og_its_path")
        .named(definition.exclusion.unless_left_out(applied, "_og_its_path"), "_og_it_applies")
        .items(columns.iter().map(sql::column));
    let own = ["_og_batch", "_og_side", "_og_owner", "_og_path", "_og_applied"];
    let columns = own.into_iter().chain(columns.iter().map(String::as_str));
    Insert::new(&definition.own_table(Own::Stage), columns, rows)
}
