//! Today's binary takes the release's steps, and must store what the release did, once that
//! is upgraded: the marks, the names of tables and columns, ids, row hashes, digests, the state's JSON and the ontology's files.

use std::collections::BTreeSet;

use ontograph_indexer::{Databases, IndexOptions, Indexer, Silent};
use ontograph_ontology::Ontology;
use ontograph_warehouse::Warehouse;
use serde_json::Value;

use super::fixture::{self, LAKE_STEPS};
use crate::rig::World;
use crate::support::assert_mentions;

/// Those that the release did not have, and that only a run makes.
const NEW_TABLES: &str = "^ontograph_(writes|[0-9]+_detours_paths)$";
/// Columns that hold a stamp or a time, and those that the upgrade adds and only a run fills.
const VARYING_COLUMNS: &str = "'_version', '_og_batch', 'recorded', 'timestamp', \
    '_og_partition', '_og_block', '_og_row', '_og_witness', '_og_locator', '_og_unfit_0', 'edge_id'";
/// Columns that some rows leave unfilled. They then held their default, and now hold NULL.
const NEWLY_NULLABLE: &str = "'muted', '_og_p_title', '_og_p_state', '_og_p_opened'";
/// Fields of which only the name and the type are compared.
const VARYING_FIELDS: [&str; 19] = [
    // Stamps.
    "changed",
    "paths_done",
    "joins_done",
    "nodes_done",
    "id",
    // Times.
    "last_run",
    "pending_since",
    "purge_checked_at",
    "purged_at",
    "server_start",
    // It covers the columns' types. `upgrade` shows that the release's tables still have their own.
    "structure",
    // The server's own.
    "checksum",
    "level",
    "last_error",
    // The lease's holder.
    "token",
    "host",
    "pid_space",
    "pid",
    "started",
];

#[tokio::test]
async fn the_same_steps_store_the_same_values() {
    let (_engine, world) = fixture::with_the_original_names().await;
    let [lake, moved, changes] = LAKE_STEPS.map(fixture::read);
    world.sql(&lake).await;
    // The state lists the lake's parts.
    world.sql("SYSTEM STOP MERGES spaces; SYSTEM STOP MERGES tickets").await;
    fixture::use_version(&world, 1);
    world.run(&["index"]).success();
    world.sql(&moved).await;
    fixture::use_version(&world, 2);
    world.run(&["migrate"]).success();
    world.sql(&changes).await;
    world.sql("ALTER TABLE graph.v2_gl_edge ADD CONSTRAINT closed CHECK source_id = 0").await;
    assert_mentions(world.run(&["index"]).failure(1), &["Constraint `closed`"]);

    fixture::load_graph(&world, "stored").await;
    let today = &world.sandbox.graph;
    // Taking the lease upgrades it.
    let databases = Databases { graph: "stored".into(), ..world.sandbox.databases() };
    let ontology = Ontology::load(&world.sandbox.folder.path().join("ontology")).unwrap().ontology;
    let stored = Indexer::new(Warehouse::connect(world.connection()).unwrap(), ontology, databases);
    stored.pausing_runs(&IndexOptions::default(), &Silent, async |_| ()).await.unwrap();
    for (stored, today) in [
        (layout(&world, "stored").await, layout(&world, today).await),
        (rows(&world, "stored").await, rows(&world, today).await),
    ] {
        assert!(stored.len() > 100);
        let (lost, new) = (&stored - &today, &today - &stored);
        assert!(stored == today, "only the release's: {lost:#?}\nonly today's: {new:#?}");
    }
    // A record may gain a field. `upgrade` shows that it can be read without.
    let (stored, today) = (records(&world, "stored").await, records(&world, today).await);
    assert!(stored.len() > 100);
    let (mut lost, new) = (&stored - &today, &today - &stored);
    // The release noted neither the rules that its runs came with, nor detours.
    lost.remove("head.tenants.known = a list of 0");
    lost.remove("version/1.current.detoured = a list of 0");
    assert!(lost.is_empty(), "only the release's: {lost:#?}\nonly today's: {new:#?}");
}

/// Each table's engine, keys and columns, but for the NULLs and the wider sums that a rebuild brings. Servers differ in whether they print a key in brackets.
async fn layout(world: &World, database: &str) -> BTreeSet<String> {
    let query = format!(
        r"SELECT replaceRegexpOne(t.name, 'lease_\\d+$', 'lease') AS of_table, c.name,
            replaceRegexpOne(if(c.name = 'total', replaceOne(c.type, 'Int128', 'Int64'), c.type), 'Nullable\\((.*?)\\)', '\\1') AS type,
            extract(engine_full, '^\\w+(?:\\([^)]*\\))?') AS kind,
            replaceRegexpAll(partition_key || ' / ' || sorting_key, '[()]', '') AS keys,
            if(of_table = 'ontograph_lease', '', splitByString('; ', t.comment)[1]) AS mark
        FROM system.tables AS t INNER JOIN system.columns AS c ON c.table = t.name
        WHERE t.database = '{database}' AND c.database = '{database}' AND NOT match(t.name, '{NEW_TABLES}')
            AND c.name NOT IN ('edge_id', '_og_unfit_0')"
    );
    world.rows(&query).await.into_iter().collect()
}

/// The live rows of every table but the state.
async fn rows(world: &World, database: &str) -> BTreeSet<String> {
    let queries = format!(
        "SELECT format('SELECT ''{{0}}'' AS of_table, toString(tuple({{1}})) AS row FROM {database}.`{{0}}` {{2}}',
            table,
            arrayStringConcat(arraySort(groupArrayIf(
                multiIf(type LIKE 'AggregateFunction%', 'finalizeAggregation(' || name || ')',
                    name IN ({NEWLY_NULLABLE}), format('ifNull({{0}}, defaultValueOfArgumentType(assumeNotNull({{0}})))', name), name),
                name NOT IN ({VARYING_COLUMNS}))), ', '),
            if(countIf(name = '_deleted') > 0, 'FINAL WHERE NOT _deleted', ''))
        FROM system.columns
        WHERE database = '{database}' AND table != 'ontograph_state' AND table NOT LIKE '%lease%'
            AND NOT match(table, '{NEW_TABLES}')
        GROUP BY table"
    );
    let mut rows = BTreeSet::new();
    for query in world.rows(&queries).await {
        rows.extend(world.rows(&query).await);
    }
    rows
}

/// One line for each value in the JSON of the state and of the lease.
async fn records(world: &World, database: &str) -> BTreeSet<String> {
    let query = format!(
        "SELECT name, value FROM {database}.ontograph_state FINAL WHERE NOT _deleted
        UNION ALL
        SELECT 'lease', comment FROM system.tables
        WHERE database = '{database}' AND name LIKE 'ontograph_lease_%'"
    );
    let mut lines = BTreeSet::new();
    for record in world.rows(&query).await {
        let (name, json) = record.split_once(' ').unwrap();
        flatten(name, &serde_json::from_str(json).unwrap(), &mut lines);
    }
    lines
}

fn flatten(path: &str, value: &Value, lines: &mut BTreeSet<String>) {
    let varies = path.rsplit('.').next().is_some_and(|field| VARYING_FIELDS.contains(&field));
    let shown = match value {
        Value::Object(fields) => {
            fields.iter().for_each(|(name, it)| flatten(&format!("{path}.{name}"), it, lines));
            "an object".into()
        }
        Value::Array(items) => {
            let items = items.iter().enumerate();
            let length = items.map(|(at, it)| flatten(&format!("{path}.{at}"), it, lines)).count();
            format!("a list of {length}")
        }
        Value::Number(_) if varies => "a number".into(),
        Value::String(_) if varies => "a text".into(),
        _ => value.to_string(),
    };
    lines.insert(format!("{path} = {shown}"));
}
