//! Compares the lake with the ledger, and the ledger with the graph's tables.

use ontograph_ontology::RelationshipName;
use sql::{Select, TableRef, union};

use super::{RowCounter, today};
use crate::bind::{Definition, TargetKind};
use crate::emit::batch::edges;
use crate::emit::batch::stage::staged_as;
use crate::emit::verify::EXAMPLES;
use crate::names::layout::Own;
use crate::schema::{EDGE_KEY, PATH};

/// One row of counts. All but `keys`, `current` and those of rows at `0/` count only under the path.
///
/// | Column | Counts |
/// |---|---|
/// | `keys`, `current` | the lake's rows, with and without the deleted and the filtered |
/// | `lake_rows`, `ledger_rows` | the current rows, and the applied ones |
/// | `differing` | those on one side only, or with other values or another path |
/// | `newest` | is the last arrival in seconds, or 0 |
/// | `unplaced`, `ownerless` | current rows at `0/`, and those of them with no id to look up |
/// | `owners` | holds a few of the ids that were not found |
pub fn source(counter: &RowCounter<'_>, definition: &Definition, has_ledger: bool) -> Select {
    let side = |rows: Select, is_lake: bool| {
        rows.items(["_og_key", "_og_hash", "_og_lookup"])
            .named(is_lake, "_og_is_lake")
            .named("toBool(_og_applied)", "_og_is_current")
            .named("CAST(_og_path, 'String')", "_og_place")
    };
    let lake = side(today::judged(counter, definition), true).item("_og_arrived");
    let ledger = has_ledger.then(|| side(applied(definition), false).item("toInt64(0)"));
    let sides = union([Select::from(lake).item("*")].into_iter().chain(ledger));

    let is_current = "_og_is_lake AND _og_is_current";
    // A join's rows are not written again when their path changes.
    let ledger_place = match definition.is_join() {
        true => "if(_og_in_lake, _og_lake_place, minIf(_og_place, NOT _og_is_lake))",
        false => "minIf(_og_place, NOT _og_is_lake)",
    };
    let is_counted = |place| counter.counts(definition, place);
    let keys = Select::from(sides)
        .named("max(_og_is_lake)", "_og_is_known")
        .named(format!("max({is_current})"), "_og_in_lake")
        .named("max(NOT _og_is_lake)", "_og_in_ledger")
        .named(format!("minIf(_og_place, {is_current})"), "_og_lake_place")
        .named(ledger_place, "_og_ledger_place")
        .named(format!("anyIf(_og_lookup, {is_current})"), "_og_sought")
        .named(format!("sumIf(_og_hash, {is_current})"), "_og_lake_hash")
        .named("sumIf(_og_hash, NOT _og_is_lake)", "_og_ledger_hash")
        .named(format!("maxIf(_og_arrived, {})", is_counted("_og_place")), "_og_newest")
        .group_by(["_og_key"]);

    let in_lake = format!("_og_in_lake AND {}", is_counted("_og_lake_place"));
    let in_ledger = format!("_og_in_ledger AND {}", is_counted("_og_ledger_place"));
    let is_same = "_og_in_lake AND _og_in_ledger AND _og_lake_hash = _og_ledger_hash \
                   AND _og_lake_place = _og_ledger_place";
    let is_unplaced = "_og_lake_place = '0/'";
    let owners = format!(
        "groupUniqArrayIf({EXAMPLES})(assumeNotNull(_og_sought), {is_unplaced} AND isNotNull(_og_sought))"
    );
    Select::from(keys)
        .named("countIf(_og_is_known)", "keys")
        .named("countIf(_og_in_lake)", "current")
        .named(format!("countIf({in_lake})"), "lake_rows")
        .named(format!("countIf({in_ledger})"), "ledger_rows")
        .named(format!("countIf(({in_lake} OR {in_ledger}) AND NOT ({is_same}))"), "differing")
        .named("max(_og_newest)", "newest")
        .named(format!("countIf({is_unplaced})"), "unplaced")
        .named(format!("countIf({is_unplaced} AND isNull(_og_sought))"), "ownerless")
        .named(format!("arraySort({owners})"), "owners")
}

/// A node type's `rows` in its table, and how many are `missing` or `extra` by the `ledgers`, which are
/// those of the `definition` and its peers that have one.
pub fn nodes(
    counter: &RowCounter<'_>,
    definition: &Definition,
    ledgers: &[&Definition],
) -> Option<Select> {
    let (target, id) = (definition.target.as_ref()?, staged_as(definition, "id")?);
    let has_path = target.table.column(PATH).is_some();
    let side = |rows: Select, id: &str, path: &str| {
        let path = if has_path { path } else { "'0/'" };
        // Of several rows that yield one node, the ledger does not say whose path it has.
        let has_one_row = target.kind == TargetKind::Nodes && !definition.has_siblings();
        let place = if has_one_row { path } else { "''" };
        identified(rows, &format!("{id}, {place}"), &counter.counts(definition, path))
    };
    let written = ledgers.iter().map(|it| side(applied(it), &sql::column(id), "_og_path"));
    Some(compared(written, side(target.table.live_rows(), "id", PATH)))
}

/// The same for a relationship. `ledgers` are those of its definitions that have one.
pub fn edges(
    counter: &RowCounter<'_>,
    name: &RelationshipName,
    ledgers: &[&Definition],
) -> Option<Select> {
    let is_counted = counter.under.map_or("true".into(), |prefix| prefix.holds(PATH));
    let side = |rows: Select| identified(rows, &sql::list(EDGE_KEY), &is_counted);
    let routes = ledgers.iter().flat_map(|it| it.routes.iter().map(move |route| (it, route)));
    let routes: Vec<_> = routes.filter(|(_, route)| route.relationship == *name).collect();
    let table = routes.first().map(|(definition, route)| edges::edge_table(definition, route))?;
    let written = routes
        .iter()
        .map(|(definition, route)| side(Select::from(edges::edges(route, applied(definition)))));
    let stored = live(table).filter(format!("relationship_kind = {}", sql::text(name)));
    Some(compared(written, side(stored)))
}

fn live(table: TableRef) -> Select {
    Select::from_final(table).filter("NOT _deleted")
}

fn applied(definition: &Definition) -> Select {
    live(definition.own_table(Own::Ledger)).filter("_og_applied")
}

fn identified(rows: Select, identity: &str, is_counted: &str) -> Select {
    rows.named(format!("sipHash128({identity})"), "_og_identity")
        .named(format!("toBool({is_counted})"), "_og_is_counted")
}

fn compared(written: impl IntoIterator<Item = Select>, stored: Select) -> Select {
    let written = written.into_iter().map(|rows| rows.named("false", "_og_is_stored"));
    let sides = union(written.chain([stored.named("true", "_og_is_stored")]));
    let identities = Select::from(sides)
        .named("countIf(_og_is_stored)", "_og_stored")
        .named("countIf(_og_is_stored AND _og_is_counted)", "_og_counted")
        .named("max(NOT _og_is_stored)", "_og_is_written")
        .group_by(["_og_identity"])
        .having("max(_og_is_counted)");
    Select::from(identities)
        .named("sum(_og_counted)", "rows")
        .named("countIf(_og_stored = 0)", "missing")
        .named("countIf(_og_stored > 1 OR NOT _og_is_written)", "extra")
}
