//! Decides by all the rules which staged rows to take back, and which to apply.

use sql::{Insert, Select, step, union};

use super::stage::{Force, needs_lake_row, staged};
use crate::bind::Definition;
use crate::emit::parameters::{BATCH, names};
use crate::emit::source::placement::{self, Reach};
use crate::emit::source::{Tables, rules};
use crate::names::layout::Own;

/// For rows that arrived: they add to what the ledger knows. A key that the two cannot decide is
/// marked `unsure` and left alone.
pub fn arrivals(definition: &Definition) -> Insert {
    resolve(definition, Keys::Arrived)
}

/// For keys that the ledger does not know. Nothing is compared, which spares the server two sorts.
pub fn new_keys(definition: &Definition) -> Insert {
    resolve(definition, Keys::New)
}

/// Whether [`arrivals`] may leave keys undecided.
pub fn may_be_unsure(definition: &Definition) -> bool {
    may_lack_values(definition) || definition.can_fail() || definition.has_siblings()
}

/// Whether the ledger's row may be too little to write from. A withheld one has no values.
fn may_lack_values(definition: &Definition) -> bool {
    needs_lake_row(definition) || definition.follows_enrolment()
}

/// For keys whose every lake row was read: what the ledger knows beyond those is gone.
pub fn whole_keys(definition: &Definition, force: Force) -> Insert {
    resolve(definition, Keys::Whole(force))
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
        let lacks_values = match may_lack_values(definition) {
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
        (definition.reads_auxiliaries(), ", cityHash64(toString(_og_outputs))"),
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
