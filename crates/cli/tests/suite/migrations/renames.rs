//! `renamed_from`. Each file is written once, with `<old|new>` wherever the two versions differ.

use ontograph_indexer::{Action, MigrateOptions, Silent};

use super::{SCHEMA, edges, migrate_to};
use crate::rig::{Rights, World, options};
use crate::support::assert_mentions;

const FILES: [(&str, &str); 11] = [
    ("schema.yaml", SCHEMA),
    (
        "nodes/job.yaml",
        "node_type: <Job|Task\nrenamed_from: Job>
properties:
  id: { type: int64 }
  <name|title>: { type: string, admin_only: true, source: name<|, renamed_from: name> }
  cost: { type: int64 }
  <size|area>: { type: int64, source: size<|, renamed_from: size> }
  at: { type: timestamp, source: _siphon_replicated_at }
  labels: { type: 'int64[]', source: labels.label }
sort_key: [traversal_path, <name|title>]
etl:
  source: jobs
  joins: { labels: { source: labels, on: { job_id: id }, many: true } }
  edges:
    pipeline_id: { to: Pipeline, as: PART_OF }
    runner_id: { to: Runner, as: <RUNS_ON|EXECUTES_ON> }",
    ),
    (
        "nodes/pipeline.yaml",
        "node_type: Pipeline\nproperties: { id: { type: int64 } }
etl: { source: pipelines, edges: { parent_id: { to: Pipeline, as: PART_OF } } }",
    ),
    (
        "nodes/runner.yaml",
        "node_type: Runner
properties: { id: { type: int64, source: runner_id }, <os|system>: { type: string, source: os<|, renamed_from: os> } }
etl: { source: hosts, scope: global, key: id }",
    ),
    (
        "nodes/note.yaml",
        "node_type: <Note|Memo\nrenamed_from: [Remark, Note]>
properties: { id: { type: int64 }, <body|text>: { type: string<|, admin_only: true, renamed_from: body> } }",
    ),
    ("edges/<runs_on|executes_on>.yaml", "<description: Where|renamed_from: RUNS_ON>"),
    (
        "edges/<needs|requires>.yaml",
        "<|renamed_from: NEEDS>
properties: { <weight|strength>: { type: int64, admin_only: true, source: weight<|, renamed_from: weight> } }
etl: { source: needs, key: [job_id, needed_id], from: { id: job_id, type: <Job|Task> }, to: { id: needed_id, type: <Job|Task> } }",
    ),
    (
        "edges/follows.yaml",
        "properties: { weight: { type: int64, source: id } }\nparallel: false
etl: { source: pipelines, from: { id: id, type: Pipeline }, to: { id: parent_id, type: Pipeline } }",
    ),
    (
        "edges/<about|concerns>.yaml",
        "<|renamed_from: ABOUT>
properties: { <why|reason>: { type: string<|, renamed_from: why> } }
variants: [{ from_node: { type: <Note|Memo> }, to_node: { type: <Job|Task> } }]",
    ),
    (
        "rollups/sizes.yaml",
        "node: <Job|Task>\ntime: at\nbucket: month\nmeasures: { total: { sum: <size|area> * 2 } }",
    ),
    ("SCHEMA_VERSION", "<1|2>"),
];

const TASKS: &str = "SELECT id, title, cost, area, labels, traversal_path FROM gl_task";
const REQUIRED: &str = "SELECT source_id, strength FROM gl_edge_requires";

fn lake() -> String {
    let table = |name: &str, columns: &str| {
        format!(
            "CREATE TABLE {name} (id Int64, {columns}, traversal_path String DEFAULT '1/3/', \
                 _siphon_replicated_at DateTime64(6) DEFAULT now64(6), _siphon_deleted Bool) \
             ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted) ORDER BY (traversal_path, id);"
        )
    };
    let tables = [
        table("pipelines", "parent_id Nullable(Int64)"),
        table("jobs", "name String, cost String, size String, pipeline_id Int64, runner_id Int64"),
        table("labels", "job_id Int64, label Int64"),
        table("hosts", "runner_id Int64, os String"),
        table("needs", "job_id Int64, needed_id Int64, weight Int64"),
    ];
    tables.concat()
        + "CREATE TABLE paths (id Int64, traversal_path String, version DateTime64(6) DEFAULT now64(6)) ORDER BY id;
        INSERT INTO paths (id, traversal_path) VALUES (3, '1/3/');
        INSERT INTO pipelines (id, parent_id) VALUES (10, NULL), (11, 10);
        INSERT INTO jobs (id, name, cost, size, pipeline_id, runner_id) VALUES
            (1, 'lint', '5', 'big', 10, 7), (2, 'test', 'dear', 'big', 11, 7), (3, 'ship', '1', '4', 11, 8);
        INSERT INTO labels (id, job_id, label) VALUES (1, 1, 40), (2, 1, 41);
        INSERT INTO hosts (id, runner_id, os) VALUES (1, 7, 'bsd'), (2, 7, 'linux');
        INSERT INTO needs (id, job_id, needed_id, weight) VALUES (1, 2, 1, 5), (2, 3, 2, 6);"
}

/// The old text for side 0, and the new one for 1.
fn side(text: &str, side: usize) -> String {
    let pieces = text.split(['<', '>']).enumerate();
    pieces.map(|(at, it)| if at % 2 == 0 { it } else { it.split('|').nth(side).unwrap() }).collect()
}

fn write(world: &World, files: &[(&str, &str)], version: usize) {
    let _ = std::fs::remove_dir_all(world.sandbox.folder.path().join("ontology"));
    files.iter().for_each(|(name, text)| world.write(&side(name, version), &side(text, version)));
}

/// Built from the old files, and with the new ones in their place.
async fn world(files: &[(&str, &str)], lake: &str) -> World {
    let world = World::new(Rights::All, &[], lake).await;
    write(&world, files, 0);
    world.index().await;
    write(&world, files, 1);
    world
}

async fn steps(world: &World) -> Vec<(String, Action)> {
    let steps = world.indexer().migration_steps(MigrateOptions::default()).await.unwrap();
    steps.into_iter().map(|it| (it.consumer, it.action)).collect()
}

/// By all statements so far that named a table of the lake.
async fn lake_rows_read(world: &World) -> u64 {
    world.sql("SYSTEM FLUSH LOGS query_log").await;
    let lake = &world.sandbox.lake;
    let query = format!(
        "SELECT sum(read_rows) FROM system.query_log WHERE arrayExists(it -> startsWith(it, '{lake}.'), tables)"
    );
    world.value(&query).await.parse().unwrap()
}

async fn unfit_after_a_run(world: &World) -> Vec<String> {
    let report = world.index().await;
    report.unfit.iter().map(|it| format!("{}.{} {}", it.consumer, it.name, it.rows)).collect()
}

#[tokio::test]
async fn a_rename_keeps_the_rows_and_reads_none_from_the_lake() {
    let world = world(&FILES, &lake()).await;
    world
        .sql(
            "INSERT INTO graph.v1_gl_note (id, body, traversal_path, _version) VALUES (5, 'look', '1/4/', 1);
             INSERT INTO graph.v1_gl_edge (traversal_path, relationship_kind, source_kind, source_id, target_kind, target_id, why, _version)
             VALUES ('1/4/', 'ABOUT', 'Note', 5, 'Job', 1, 'slow', 1)",
        )
        .await;
    // In one function, the futures of so many runs would overflow the stack.
    Box::pin(each_is_one_change(&world)).await;
    Box::pin(the_rows_are_kept(&world)).await;
    Box::pin(later_changes_are_exact(&world)).await;
    Box::pin(it_rolls_back_and_goes_on(&world)).await;
}

async fn each_is_one_change(world: &World) {
    let changes = ontograph_planner::diff(
        Some(&world.indexer().deployed_ontology().await.unwrap()),
        &ontograph_ontology::Ontology::load(&world.sandbox.folder.path().join("ontology"))
            .unwrap()
            .ontology,
    );
    assert_eq!(
        changes.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            "node Task was renamed from `Job`",
            "property Task.title was renamed from `name`",
            "property Task.area was renamed from `size`",
            "node Memo was renamed from `Note`",
            "property Memo.text was renamed from `body`",
            "property Runner.system was renamed from `os`",
            "relationship CONCERNS was renamed from `ABOUT`",
            "property CONCERNS.reason was renamed from `why`",
            "relationship REQUIRES was renamed from `NEEDS`",
            "property REQUIRES.strength was renamed from `weight`",
            "relationship EXECUTES_ON was renamed from `RUNS_ON`",
        ]
    );
    let mut planned = steps(world).await;
    assert_eq!(planned.pop(), Some(("sizes".into(), Action::Rebuild)));
    assert!(planned.len() == 6 && planned.iter().all(|it| it.1 == Action::Clone), "{planned:?}");
}

async fn the_rows_are_kept(world: &World) {
    let (indexer, options, before) =
        (world.indexer(), options(|_| ()), lake_rows_read(world).await);
    let migration = indexer.migrate(MigrateOptions::default(), &options, &Silent).await.unwrap();
    assert_eq!(migration.to.map(|it| it.0), Some(2), "{migration:?}");
    assert_eq!(unfit_after_a_run(world).await, ["Task.area 2", "Task.cost 1"]);
    assert!(before > 0);
    assert_eq!(lake_rows_read(world).await, before);

    assert_eq!(
        world.rows(TASKS).await,
        ["1 lint 5 null [40,41] 1/3/", "2 test null null [] 1/3/", "3 ship 1 4 [] 1/3/"]
    );
    assert_eq!(
        edges(world).await,
        [
            "Memo 5 CONCERNS Task 1",
            "Pipeline 11 FOLLOWS Pipeline 10",
            "Pipeline 11 PART_OF Pipeline 10",
            "Task 1 EXECUTES_ON Runner 7",
            "Task 1 PART_OF Pipeline 10",
            "Task 2 EXECUTES_ON Runner 7",
            "Task 2 PART_OF Pipeline 11",
            "Task 2 REQUIRES Task 1",
            "Task 3 EXECUTES_ON Runner 8",
            "Task 3 PART_OF Pipeline 11",
            "Task 3 REQUIRES Task 2",
        ]
    );
    assert_eq!(world.rows(REQUIRED).await, ["2 5", "3 6"]);
    assert_eq!(world.rows("SELECT weight FROM gl_edge_follows").await, ["11"]);
    assert_eq!(world.rows("SELECT id, system FROM gl_runner").await, ["7 linux"]);
    assert_eq!(world.rows("SELECT id, text FROM gl_memo").await, ["5 look"]);
    assert_eq!(world.rows("SELECT reason FROM gl_edge_concerns").await, ["slow"]);
    assert_eq!(world.value("SELECT sum(total) FROM gl_sizes").await, "8");
    world.run(&["verify"]).success();
    assert_mentions(
        world.run(&["docs", "-", "--format", "markdown"]).success(),
        &["Task", "`area`"],
    );
    world.run(&["export", "neo4j", "out"]).success();
    let exported = std::fs::read_to_string(world.sandbox.folder.path().join("out/nodes/Task.csv"));
    assert_mentions(exported.unwrap(), &["area:long"]);
}

/// What the ledgers remember must take the copied rows back.
async fn later_changes_are_exact(world: &World) {
    world
        .sql(
            "INSERT INTO jobs (id, name, cost, size, pipeline_id, runner_id) VALUES (1, 'vet', '5', '3', 11, 8);
             INSERT INTO jobs (id, _siphon_deleted) VALUES (3, true);
             INSERT INTO labels (id, job_id, label) VALUES (2, 2, 41);
             INSERT INTO hosts (id, _siphon_deleted) VALUES (2, true);
             INSERT INTO needs (id, job_id, needed_id, weight, _siphon_deleted) VALUES (1, 2, 1, 9, false), (2, 3, 2, 6, true);
             INSERT INTO paths (id, traversal_path) VALUES (3, '2/3/');
             INSERT INTO graph.v2_gl_memo (id, text, traversal_path, _version) VALUES (6, 'later', '1/4/', 1);
             INSERT INTO graph.v2_gl_edge (traversal_path, relationship_kind, source_kind, source_id, target_kind, target_id, reason, _version)
             VALUES ('1/4/', 'CONCERNS', 'Memo', 6, 'Task', 2, 'dear', 1)",
        )
        .await;
    assert_eq!(unfit_after_a_run(world).await, ["Task.area 1", "Task.cost 1"]);
    assert_eq!(world.rows(TASKS).await, ["1 vet 5 3 [40] 2/3/", "2 test null null [41] 2/3/"]);
    assert_eq!(world.rows(REQUIRED).await, ["2 9"]);
    assert_eq!(world.rows("SELECT id, system FROM gl_runner").await, ["7 bsd"]);
    assert_eq!(edges(world).await, later_edges(1));
    world.run(&["verify"]).success();
}

/// Under the old names or the new ones.
fn later_edges(version: usize) -> [String; 9] {
    let now = [
        "<Job|Task> 1 PART_OF Pipeline 11",
        "<Job|Task> 1 <RUNS_ON|EXECUTES_ON> Runner 8",
        "<Job|Task> 2 <NEEDS|REQUIRES> <Job|Task> 1",
        "<Job|Task> 2 PART_OF Pipeline 11",
        "<Job|Task> 2 <RUNS_ON|EXECUTES_ON> Runner 7",
        "<Note|Memo> 5 <ABOUT|CONCERNS> <Job|Task> 1",
        "<Note|Memo> 6 <ABOUT|CONCERNS> <Job|Task> 2",
        "Pipeline 11 FOLLOWS Pipeline 10",
        "Pipeline 11 PART_OF Pipeline 10",
    ];
    let mut edges = now.map(|it| side(it, version));
    edges.sort();
    edges
}

async fn it_rolls_back_and_goes_on(world: &World) {
    // Only `Note` hides more under its new names than under the old.
    let rolled_back = world.run(&["rollback"]);
    assert_mentions(&rolled_back.stderr, &["tenants see less of `Note` than"]);
    rolled_back.success();
    assert_eq!(edges(world).await, later_edges(0));
    assert_eq!(world.rows("SELECT id, name, size FROM gl_job").await, ["1 vet 3", "2 test null"]);
    assert_eq!(world.rows("SELECT id, body FROM gl_note").await, ["5 look", "6 later"]);
    assert_eq!(world.rows("SELECT why FROM gl_edge_about").await, ["dear", "slow"]);

    // The keys that are left in the files rename nothing more.
    migrate_to(world, 2).await;
    world.write("SCHEMA_VERSION", "3");
    assert!(steps(world).await.iter().all(|it| it.1 == Action::Clone));
    migrate_to(world, 3).await;
    world.run(&["migrate", "--finish"]).success();
    assert_eq!(edges(world).await, later_edges(1));
    assert_eq!(world.rows("SELECT id, text FROM gl_memo").await, ["5 look", "6 later"]);
}

#[tokio::test]
async fn only_a_rename_that_changes_more_reads_the_lake() {
    let node = |name: &str, rest: &str| {
        format!("node_type: {name}\nproperties:\n  id: {{ type: int64 }}\n{rest}")
    };
    let files = [
        ("nodes/a.yaml", node("<A|Z>", "<|renamed_from: A>\netl: { source: t }")),
        // Its default source is another column.
        (
            "nodes/b.yaml",
            node("B", "  <x|y>: { type: int64<|, renamed_from: x> }\netl: { source: t }"),
        ),
        // The lake's `Z` now names a type, and its `A` no longer does.
        (
            "nodes/c.yaml",
            node("C", "etl: { source: t, edges: { x: { to_column: kind, as: ON } } }"),
        ),
        // Of two claims at one version, that of the later name gives the edge its property.
        (
            "nodes/d.yaml",
            node(
                "<D|X>",
                "<|renamed_from: D>\netl: { source: t, edges: { x: { to: B, as: LIKES } } }",
            ),
        ),
        (
            "edges/likes.yaml",
            "properties: { y: { type: int64 } }\nparallel: false\n\
             etl: { source: u, from: { id: id, type: <D|X> }, to: { id: x, type: B } }"
                .into(),
        ),
        ("nodes/e.yaml", node("<E|F>", "<|renamed_from: E>\netl: { source: t<|, where: id = 1> }")),
        // This one is kept, with the claims of both rows of its one id.
        (
            "nodes/g.yaml",
            node(
                "<G|H>",
                "<|renamed_from: G>\netl: { source: twins, edges: { x: { to: B, as: KNOWS } } }",
            ),
        ),
        ("edges/knows.yaml", "parallel: true".into()),
        ("SCHEMA_VERSION", "<1|2>".into()),
    ];
    let files = files.each_ref().map(|(name, text)| (*name, text.as_str()));
    let lake = "CREATE TABLE t (id Int64, x Int64, y Int64, kind String) ORDER BY id;
        INSERT INTO t VALUES (1, 10, 20, 'A'), (2, 30, 40, 'Z');
        CREATE TABLE u (id Int64, x Int64, y Int64) ORDER BY id;
        INSERT INTO u VALUES (1, 10, 99);
        CREATE TABLE twins (id Int64, x Int64) ORDER BY id;
        INSERT INTO twins VALUES (1, 10), (1, 30)";
    let world = world(&files, lake).await;
    let liked = "SELECT source_kind, source_id, y FROM gl_edge_likes";
    assert_eq!(world.rows(liked).await, ["D 1 99", "D 2 40"]);
    let (kept, rebuilt): (Vec<_>, _) =
        steps(&world).await.into_iter().partition(|it| it.1 == Action::Clone);
    assert_eq!(kept, ["Z", "H"].map(|it| (it.into(), Action::Clone)));
    assert_eq!(rebuilt, ["B", "C", "X", "F", "LIKES"].map(|it| (it.into(), Action::Rebuild)));
    migrate_to(&world, 2).await;
    assert_eq!(world.rows("SELECT y FROM gl_b").await, ["20", "40"]);
    assert_eq!(world.rows("SELECT source_id, target_kind FROM gl_edge_on").await, ["2 Z"]);
    assert_eq!(world.rows(liked).await, ["X 1 20", "X 2 40"]);
    assert_eq!(world.rows("SELECT id FROM gl_f").await, ["1"]);
    let known = "SELECT source_kind, target_id FROM gl_edge_knows";
    assert_eq!(world.rows(known).await, ["H 10", "H 30"]);
    world.sql("TRUNCATE twins").await;
    world.index().await;
    assert_eq!(world.rows(known).await, [""; 0]);
}

#[tokio::test]
async fn what_is_marked_or_hidden_stays_so_under_a_new_name() {
    let files = [
        ("nodes/a.yaml", "node_type: <A|B\nrenamed_from: A>\nproperties: { id: { type: int64 } }\netl: { source: t }"),
        (
            "nodes/note.yaml",
            "node_type: Note\n<|shared: true>\ntenant_column: <org|tenant>
properties: { id: { type: int64 }, <org|tenant>: { type: int64, nullable: true<|, renamed_from: org> } }",
        ),
        ("SCHEMA_VERSION", "<1|2>"),
    ];
    let lake = "CREATE TABLE t ORDER BY id AS SELECT toInt64(number) AS id FROM numbers(2)";
    let world = world(&files, lake).await;
    world.sql("DELETE FROM graph.v1_gl_a WHERE id = 0; INSERT INTO graph.v1_gl_note (id, _version) VALUES (1, 1)").await;
    write(&world, &files, 0);
    world.run(&["invalidate", "A"]).success();

    write(&world, &files, 1);
    let migrated = world.run(&["migrate", "--format", "json"]);
    assert_mentions(&migrated.stderr, &["a NULL that others wrote may not mean every tenant"]);
    migrated.success();
    assert_eq!(world.rows("SELECT id FROM gl_b").await, ["0", "1"]);
}
