//! Today's binary takes over the release's graph: it opens it, refreshes it and rolls it back.

use ontograph_indexer::{Indexer, Silent};

use super::fixture::{self, LAKE_STEPS};
use crate::rig::{Fault, Stops, World, options, sweep};
use crate::support::assert_mentions;

/// The release's last run had this epoch, which is the upper half of a stamp.
const LAST_EPOCH: u32 = 5;

/// A run that names its types goes on in the release's tables. A whole one rebuilds them.
const IN_PLACE: [&str; 3] = ["index", "--only", "Ticket,Person,Device,Slot,ASSIGNED_TO,FOLLOWS"];
const TYPES: &str =
    "SELECT DISTINCT toTypeName(title), toTypeName(total) FROM gl_ticket, gl_tickets_monthly";
const NEW_TYPES: &str = "Nullable(String) Nullable(Int128)";

const TICKETS: &str = "SELECT id, traversal_path, title, state, points, labels FROM gl_ticket";
const ROLLUP: &str = "
    SELECT traversal_path, toMonth(bucket), state, tickets, total, titles FROM gl_tickets_monthly";
const FOLLOWS: &str = "SELECT target_id, muted FROM gl_edge_follows";
/// An end is shown by its key, and as `?` if no node has its id.
const EDGES: &str = "
    WITH (
        SELECT mapFromArrays(groupArray(id), groupArray(label)) FROM (
            SELECT id, toString(id) AS label FROM gl_ticket
            UNION ALL SELECT id, handle FROM gl_person
            UNION ALL SELECT id, model FROM gl_device
            UNION ALL SELECT id, concat(toString(desk), '@', toString(day)) FROM gl_slot
        )
    ) AS labels
    SELECT
        if(mapContains(labels, source_id), labels[source_id], '?') AS source, relationship_kind,
        if(mapContains(labels, target_id), labels[target_id], '?') AS target, traversal_path
    FROM gl_edge";

const TICKETS_AS_STORED: [&str; 4] = [
    r#"10 1/3/ Jam open 3 ["paper","urgent"]"#,
    "11 1/2/ Ink closed 5 []",
    r#"13 1/3/4/ Chair closed null ["wood"]"#,
    "14 5/ Lamp open null []",
];

#[tokio::test]
async fn in_place() {
    let (_engine, world) = fixture::with_the_original_names().await;
    for step in LAKE_STEPS {
        world.sql(&fixture::read(step)).await;
    }
    fixture::load_graph(&world, &world.sandbox.graph).await;
    take_over(&world).await;
    rebuild_and_roll_back(&world).await;
}

/// No part of the lake is known, so every row is compared with the release's hash of it.
#[tokio::test]
async fn over_a_restored_lake() {
    let world = fixture::restored().await;
    take_over(&world).await;
    // From here on the lake's parts are known, as they are in place.
    if sweep::is_long() {
        rebuild_and_roll_back(&world).await;
    }
}

/// Only what the release's state accounts for becomes ours, however often the upgrade is cut short.
#[tokio::test]
async fn the_upgrade_marks_the_releases_tables_and_no_others() {
    let world = fixture::restored().await;
    fixture::use_version(&world, 2);
    world.sql("CREATE TABLE graph.ontograph_2_ledger_Mine AS graph.ontograph_2_ledger_Person; CREATE TABLE graph.v2_backup AS graph.v2_gl_person; \
               CREATE TABLE graph.ontograph_7_stage_Person AS graph.v2_gl_person; \
               DROP VIEW graph.gl_device; CREATE VIEW graph.gl_device AS SELECT 7 AS id").await;
    let mut stops = Stops::new(Fault::Cut)
        .except(|sql| sql.starts_with("SELECT") || sql.contains("_ledger_"))
        .one_in(sweep::stride(41, 1));
    let upgrade =
        async |it: Indexer| it.pausing_runs(&options(|_| ()), &Silent, async |_| ()).await;
    while stops.next(&world, upgrade).await.is_some() {}
    assert!(stops.met("RENAME") == 2 && stops.met("ontograph format") > 0);

    let unmarked =
        "SELECT name FROM system.tables WHERE database = currentDatabase() AND comment = ''";
    let own = ["gl_device", "ontograph_2_ledger_Mine", "ontograph_7_stage_Person", "v2_backup"];
    assert_eq!(world.rows(unmarked).await, own);
    assert_mentions(world.run(&["index"]).failure(1), &["the name `gl_device`"]);
    world.sql("DROP VIEW graph.gl_device").await;
    finish_the_batch(&world).await;
    world.run(&["index", "--full"]).success();
    assert_eq!(world.rows(unmarked).await, own[1..]);
}

async fn take_over(world: &World) {
    fixture::use_version(world, 2);
    let tables = tables(world).await;
    open(world).await;
    finish_the_batch(world).await;
    refresh(world).await;
    assert_eq!(self::tables(world).await, tables, "a table was rebuilt");
}

async fn rebuild_and_roll_back(world: &World) {
    let of_version_1 = "SELECT uuid FROM system.tables WHERE database = currentDatabase() AND match(name, '^(v|ontograph_)1_.*ticket')";
    let before = world.rows(of_version_1).await;
    world.run(&["index"]).success();
    assert_eq!(world.value(TYPES).await, NEW_TYPES);
    assert_changes_show(world, &EDGES_AFTER_CHANGES).await;
    let notes = format!("SELECT id, traversal_path FROM {}.placed_notes FINAL", world.sandbox.lake);
    assert_eq!(world.rows(&notes).await, ["1 5/2/"]);
    roll_back(world).await;
    assert_eq!(world.rows(of_version_1).await, before, "a rollback has rebuilt its version");
}

/// The rebuild that the first whole run makes, with a type that holds it up for a while.
#[tokio::test]
async fn readers_keep_the_old_rows_until_the_new_ones_are_whole() {
    let world = fixture::restored().await;
    fixture::use_version(&world, 2);
    world
        .sql("ALTER TABLE tickets MODIFY COLUMN title Nullable(String); ALTER TABLE tickets UPDATE title = NULL WHERE id = 14; \
              ALTER TABLE devices RENAME COLUMN model TO make; INSERT INTO people VALUES ('cy', 4, 0)")
        .await;
    let (title, old_types) =
        ("SELECT title FROM gl_ticket WHERE id = 14", "String Nullable(Int64)");
    assert_mentions(world.run(&["index"]).failure(1), &["`model`", "readers keep the old graph"]);
    assert_eq!([world.value(title).await, world.value(TYPES).await], ["", old_types]);
    assert_eq!(world.rows("SELECT handle FROM gl_person").await, ["ann", "bob", "cy", "zoë"]);
    let edges = world.rows(EDGES).await;

    world.sql("ALTER TABLE devices RENAME COLUMN make TO model").await;
    let index = async |it: Indexer| it.index(&options(|_| ()), &Silent).await.unwrap();
    let look = async || {
        assert_eq!([world.value(title).await, world.value(TYPES).await], ["", old_types]);
        assert_eq!(world.rows(EDGES).await, edges);
    };
    let report = world.race(|it| it.sql().contains("EXCHANGE TABLES"), index, look).await;
    assert_eq!(report.failures().count(), 0);
    assert_eq!([world.value(title).await, world.value(TYPES).await], ["null", NEW_TYPES]);
    assert_eq!(world.rows(EDGES).await, edges);
    assert_eq!(world.value("SELECT count() FROM v2_gl_ticket FINAL WHERE NOT _deleted").await, "4");
    world.run(&["verify"]).success();
    let tables = tables(&world).await;
    assert_eq!(world.index().await.written, []);
    assert_eq!(self::tables(&world).await, tables, "it was rebuilt twice");
}

/// Saying `nullable: false`, to keep what the release stored, takes no new version. Nor does saving a
/// file again that the release took as UTF-16 without a mark.
#[tokio::test]
async fn files_that_say_what_the_release_did_take_no_migration() {
    let world = fixture::restored().await;
    fixture::use_version(&world, 2);
    let person = fixture::read("v1/nodes/person.yaml");
    let hex = |bytes: Vec<u8>| bytes.iter().map(|it| format!("{it:02x}")).collect::<String>();
    let [narrow, wide] =
        [person.clone().into_bytes(), person.encode_utf16().flat_map(u16::to_le_bytes).collect()]
            .map(hex);
    world.sql(&format!("ALTER TABLE graph.ontograph_state UPDATE value = replace(value, '{narrow}', '{wide}') WHERE true")).await;
    assert_ne!(
        world
            .value(&format!("SELECT countIf(position(value, '{wide}') > 0) FROM ontograph_state"))
            .await,
        "0"
    );
    world.write(
        "nodes/person.yaml",
        &person.replace("handle: { type: string", "handle: { nullable: false, type: string"),
    );
    world.run(&["index"]).success();
    assert_eq!(world.value("SELECT DISTINCT toTypeName(handle) FROM gl_person").await, "String");
    assert_eq!(world.value(TYPES).await, NEW_TYPES);
    world.run(&["verify"]).success();
}

async fn open(world: &World) {
    let status = world.run(&["status"]);
    assert_mentions(format!("{}{}", status.stdout, status.stderr), &["Constraint `closed`"]);
    assert_eq!(world.rows(TICKETS).await, TICKETS_AS_STORED);
    // The edges and the rollup are still those from before the batch.
    assert_eq!(
        world.rows(EDGES).await,
        [
            "10 ABOUT printer 1/3/",
            "10 ASSIGNED_TO ann 1/3/",
            "10 BOOKED 7@2024-01-10 1/3/",
            "11 ASSIGNED_TO bob 1/2/",
            "11 CHILD_OF 10 1/2/",
            "13 ASSIGNED_TO ann 1/3/4/",
            "? ASSIGNED_TO zoë 1/2/",
            "? CHILD_OF 10 1/2/",
            "bob FOLLOWS 10 1/3/",
            "zoë FOLLOWS 13 1/3/4/",
        ]
    );
    assert_eq!(
        world.rows(ROLLUP).await,
        ["1/2/ 1 open 2 13 2", "1/3/ 1 open 1 3 1", "1/3/4/ 2 closed 1 null 1"]
    );
}

/// The ledger already agrees with the lake, so only the batch can tell which edges must go.
async fn finish_the_batch(world: &World) {
    world.run(&IN_PLACE).success();
    assert_eq!(world.rows(TICKETS).await, TICKETS_AS_STORED);
    assert_eq!(
        world.rows(EDGES).await,
        [
            "10 ABOUT printer 1/3/",
            "10 ASSIGNED_TO ann 1/3/",
            "10 BOOKED 7@2024-01-10 1/3/",
            "11 ASSIGNED_TO ann 1/2/",
            // The join table still yields it.
            "11 ASSIGNED_TO bob 1/2/",
            "11 CHILD_OF 13 1/2/",
            "13 ASSIGNED_TO ann 1/3/4/",
            "14 ASSIGNED_TO bob 5/",
            "14 CHILD_OF 11 5/",
            "bob FOLLOWS 10 1/3/",
            "zoë FOLLOWS 13 1/3/4/",
        ]
    );
    assert_eq!(
        world.rows(ROLLUP).await,
        [
            "1/2/ 1 closed 1 5 1",
            "1/3/ 1 open 1 3 1",
            "1/3/4/ 2 closed 1 null 1",
            "5/ 2 open 1 null 1"
        ]
    );
    assert_eq!(world.value("SELECT count() FROM ontograph_2_stage_Ticket").await, "0");

    let is_new = format!("bitShiftRight(_version, 32) > {LAST_EPOCH} AND NOT _deleted");
    let written = format!(
        "SELECT DISTINCT _table FROM merge('^(v\\\\d|ontograph_\\\\d_(fold|claims))_') WHERE {is_new}"
    );
    assert_eq!(
        world.rows(&written).await,
        ["ontograph_2_claims_gl_edge", "v2_gl_edge", "v2_gl_ticket", "v2_gl_tickets_monthly"]
    );
    // Each ledger has learnt where its rows are, and holds no row under a second hash.
    let ledgers = "SELECT countIf(_og_block = 0 AND _table != 'ontograph_2_ledger_Slot'), count() = uniqExact(_table, toString(_og_key), _og_copy) \
                   FROM merge('^ontograph_2_ledger_') FINAL WHERE NOT _deleted";
    assert_eq!(world.value(ledgers).await, "0 1");
    assert_eq!(world.value("SELECT uniqExact(edge_id) FROM gl_edge_follows").await, "2");
    let tickets = format!(
        "SELECT id FROM v2_gl_ticket WHERE {is_new} \
         UNION DISTINCT SELECT source_id FROM v2_gl_edge WHERE {is_new}"
    );
    assert_eq!(world.rows(&tickets).await, ["11", "14"]);
    assert_eq!(world.value("SELECT count() FROM traversal_path_changes").await, "6");
    world.run(&["verify"]).success();
}

/// Each change must find, by its hash, a row that the release wrote.
const CHANGES: &str = "
    INSERT INTO spaces VALUES (2, '5/2/', 4, 0);
    INSERT INTO people VALUES ('zoë', 4, 1), ('cy', 4, 0);
    INSERT INTO devices VALUES ('11111111-2222-4333-8444-555555555555', 'plotter', 4, 0);
    INSERT INTO slots VALUES (7, '2024-02-05', 4, 1);
    INSERT INTO estimates VALUES (1, 13, 2, 4, 0);
    INSERT INTO labels VALUES (10, 'urgent', 4, 1);
    INSERT INTO assignments VALUES (1, '1/2/', 11, 'cy', 4, 0);
    INSERT INTO follows VALUES ('1/3/', 10, 'bob', false, 4, 0), ('1/2/4/', 13, 'zoë', false, 4, 1)";

const EDGES_AFTER_CHANGES: [&str; 10] = [
    "10 ABOUT plotter 1/3/",
    "10 ASSIGNED_TO ann 1/3/",
    "10 BOOKED 7@2024-01-10 1/3/",
    "11 ASSIGNED_TO ann 5/2/",
    "11 ASSIGNED_TO cy 5/2/",
    "11 CHILD_OF 13 5/2/",
    "13 ASSIGNED_TO ann 1/3/4/",
    "14 ASSIGNED_TO bob 5/",
    "14 CHILD_OF 11 5/",
    "bob FOLLOWS 10 1/3/",
];

async fn refresh(world: &World) {
    world.sql(CHANGES).await;
    world.run(&IN_PLACE).success();
    assert_changes_show(world, &EDGES_AFTER_CHANGES).await;
}

/// Version 1 has missed a move, the batch and the changes. Its ontology comes from the graph.
async fn roll_back(world: &World) {
    world.run(&["rollback"]).success();
    fixture::use_version(world, 1);
    let edges = EDGES_AFTER_CHANGES.into_iter().filter(|edge| !edge.contains("CHILD_OF"));
    assert_changes_show(world, &edges.collect::<Vec<_>>()).await;
    assert_eq!(world.value("EXISTS gl_edge_child_of").await, "0");
}

async fn assert_changes_show(world: &World, edges: &[&str]) {
    assert_eq!(
        world.rows(TICKETS).await,
        [
            r#"10 1/3/ Jam open null ["paper"]"#,
            "11 5/2/ Ink closed 5 []",
            r#"13 1/3/4/ Chair closed 2 ["wood"]"#,
            "14 5/ Lamp open null []",
        ]
    );
    assert_eq!(world.rows("SELECT handle FROM gl_person").await, ["ann", "bob", "cy"]);
    assert_eq!(world.rows("SELECT model FROM gl_device").await, ["plotter"]);
    assert_eq!(world.rows("SELECT day FROM gl_slot").await, ["2024-01-10"]);
    assert_eq!(world.rows(EDGES).await, edges);
    assert_eq!(world.rows(FOLLOWS).await, ["10 false"]);
    assert_eq!(
        world.rows(ROLLUP).await,
        [
            "1/3/ 1 open 1 null 1",
            "1/3/4/ 2 closed 1 2 1",
            "5/ 2 open 1 null 1",
            "5/2/ 1 closed 1 5 1"
        ]
    );
    world.run(&["verify"]).success();
}

/// A table that is built again gets another UUID.
async fn tables(world: &World) -> Vec<String> {
    let query = "SELECT uuid FROM system.tables \
                 WHERE database = currentDatabase() AND engine LIKE '%MergeTree'";
    world.rows(query).await
}
