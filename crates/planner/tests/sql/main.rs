//! The SQL that a small ontology with every feature becomes. The suite of `ontograph` runs such SQL.

// The lints' exemption for tests does not reach their helpers.
#![allow(clippy::unwrap_used, clippy::panic)]

use std::path::Path;

use insta::assert_snapshot;
use ontograph_ontology::Ontology;
use ontograph_planner::emit::batch::stage;
use ontograph_planner::emit::script;
use ontograph_planner::{Columns, DataType, Lake, LakeTable, Layout, Plan, Selection};

const REPLICATED: &str = "_siphon_replicated_at DateTime64(6); _siphon_deleted Bool";
const PATHS: &str = "id Int64; traversal_path String; version DateTime64(6); deleted Bool";

/// Each table's name, sorting key and columns.
const TABLES: [(&str, &str, &str); 5] = [
    ("people", "handle", "handle String"),
    ("summaries", "id", "id Int64; ticket Int32; text String"),
    ("slots", "desk, day", "desk Int64; day Date"),
    (
        "follows",
        "traversal_path, ticket, handle",
        "traversal_path String; ticket Int64; handle String; muted UInt8",
    ),
    (
        "tickets",
        "traversal_path, id",
        "traversal_path String; id Int64; state Nullable(Int8); due Nullable(Date); spam Bool; \
         desk Int64; author Nullable(String); subject String; subject_type String; \
         children Array(Int32); votes Array(Tuple(weight Int8, voter String)); blockers String",
    ),
];

/// What ClickHouse says about the ontology's expressions and its query, by a piece of the question.
const ANSWERS: [(&str, &str); 4] = [
    ("system.functions", "now UInt8"),
    ("NOT spam", "_og_value Bool"),
    ("ifNull(summary.text", "_og_value String"),
    (
        "FROM slots",
        "desk Int64; day Date; traversal_path String; _og_query_version DateTime64(6); \
         _og_query_deleted Bool",
    ),
];

fn columns(list: &str) -> Columns {
    let pairs = list.split("; ").map(|column| column.split_once(' ').unwrap());
    pairs.map(|(name, data_type)| (name.to_owned(), DataType::parse(data_type))).collect()
}

fn lake() -> Lake {
    let table = |sorting_key: &str, list: &str| LakeTable {
        columns: columns(list),
        engine_full: "ReplacingMergeTree".into(),
        sorting_key: sorting_key.into(),
        ..LakeTable::default()
    };
    let sources =
        TABLES.map(|(name, key, list)| (name.into(), table(key, &format!("{list}; {REPLICATED}"))));
    let paths = ["spaces", "desks"].map(|name| (name.into(), table("id", PATHS)));
    let tables = sources.into_iter().chain(paths).collect();
    Lake { database: "lake".into(), tables, ..Lake::default() }
}

fn plan(mut lake: Lake) -> Plan {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/sql/ontology");
    let ontology = Ontology::load(&folder).unwrap().ontology;
    let version = ontograph_ontology::SchemaVersion(1);
    let layout = Layout { database: "graph".into(), version, generation: 1, is_beside: false };
    loop {
        let plan = Plan::new(&ontology, &lake, &layout);
        if plan.questions.is_empty() {
            return plan;
        }
        for question in plan.questions {
            let (_, answer) = ANSWERS.iter().find(|(piece, _)| question.contains(piece)).unwrap();
            lake.answers.insert(question, Ok(columns(answer)));
        }
    }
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
