//! The SQL that a small ontology with every feature becomes. The suite of `ontograph` runs such SQL.

// The lints' exemption for tests does not reach their helpers.
#![allow(clippy::unwrap_used, clippy::panic)]

mod edits;
mod fixture;
mod meaning;

use fixture::lake;
use insta::assert_snapshot;
use ontograph_planner::emit::batch::stage;
use ontograph_planner::emit::script;
use ontograph_planner::{Lake, Plan, Selection};

fn plan(lake: Lake) -> Plan {
    fixture::plan_of(&fixture::load(&fixture::files(&["ontology"])).unwrap(), lake, 1)
}

#[test]
fn tables_and_views() {
    assert_snapshot!(script::of_schema(&plan(lake()).schema, &ontograph_planner::Topology::Single));
}

/// Definitions differ in how they read their rows. The rest is shown once, for the join table.
#[test]
fn reading_rows() {
    let plan = plan(lake());
    let reads = ["Person", "Slot", "Ticket.summary", "Ticket"].map(|name| {
        format!(
            "-- {name}\n\n{};\n",
            stage::read(plan.definition(name).unwrap(), &Selection::default())
        )
    });
    assert_snapshot!(reads.join("\n"));
}

#[test]
fn a_whole_batch() {
    assert_snapshot!(script::of_definition(plan(lake()).definition("FOLLOWS").unwrap()));
}

#[test]
fn only_what_reads_a_missing_table_or_column_is_left_out() {
    let left_out = |change: fn(&mut Lake)| {
        let mut lake = lake();
        change(&mut lake);
        plan(lake).unplanned.into_iter().map(|it| it.name).collect::<Vec<_>>()
    };
    let unplanned = plan(lake()).unplanned;
    assert!(unplanned.is_empty(), "{unplanned:?}");
    assert_eq!(left_out(|lake| drop(lake.tables.remove("people"))), ["Person"]);
    assert_eq!(left_out(|lake| drop(lake.tables.remove("summaries"))), ["Ticket"]);
    assert_eq!(left_out(|lake| drop(lake.tables.remove("desks"))), ["desks", "Slot", "Ticket"]);
    assert_eq!(
        left_out(|lake| drop(
            lake.tables.get_mut("follows").unwrap().columns.shift_remove("muted")
        )),
        ["FOLLOWS"]
    );
}
