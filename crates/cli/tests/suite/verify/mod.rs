//! `verify` against a graph that was damaged by hand, and a lake that has moved on.

mod world;

use ontograph_indexer::{Error, Event, IndexOptions, Observer, Silent, Verification};

use crate::support::assert_mentions;
use world::{ONTOLOGY, World};

/// Asserts the missing, extra, differing and not indexed rows of each type that has any.
#[track_caller]
fn assert_found(verification: &Verification, expected: &[(&str, [u64; 4])]) {
    let types = verification.types.iter();
    let counts =
        types.map(|it| (it.name.as_str(), [it.missing, it.extra, it.differing, it.not_indexed]));
    let mut found: Vec<_> = counts.filter(|(_, counts)| *counts != [0; 4]).collect();
    found.sort();
    assert_eq!(found, expected, "{verification:#?}");
    assert!(verification.failures.is_empty(), "{:?}", verification.failures);
    assert_eq!(verification.is_clean(), expected.iter().all(|(_, it)| it[..3] == [0; 3]));
}

fn examples(verification: &Verification) -> String {
    verification.types.iter().flat_map(|it| it.examples.clone()).collect::<Vec<_>>().join("\n")
}

#[tokio::test]
async fn rows_that_were_removed_added_and_altered_by_hand_are_found() {
    let world = World::indexed().await;
    // What has no source is someone else's.
    world
        .sql(&[
            "INSERT INTO {graph}.v1_gl_note (id) VALUES (1)",
            "{edges} VALUES ('0/', 'ABOUT', 'Note', 1, 'Task', 1, 0, 1)",
        ])
        .await;
    let clean = world.verify().await;
    assert_found(&clean, &[]);
    let mut sizes: Vec<_> =
        clean.types.iter().map(|it| (&*it.name, it.rows, it.dangling)).collect();
    sizes.sort();
    assert_eq!(sizes, [("OWNED_BY", 3, 1), ("Person", 2, 0), ("Task", 3, 0), ("WATCHES", 2, 0)]);

    world
        .sql(&[
            "ALTER TABLE {graph}.v1_gl_person DELETE WHERE id = 1",
            "INSERT INTO {graph}.v1_gl_person (id, name) VALUES (7, 'Eve')",
            "ALTER TABLE {graph}.v1_gl_person UPDATE name = 'Rob' WHERE id = 2",
            "ALTER TABLE {graph}.v1_gl_task UPDATE cost = 101 WHERE id = 1",
            "ALTER TABLE {graph}.v1_gl_task UPDATE title = '' WHERE id = 2",
            "INSERT INTO {graph}.v1_gl_task (id, title, traversal_path) VALUES (3, 'ship', '8/')",
            "ALTER TABLE {graph}.v1_gl_edge DELETE WHERE relationship_kind = 'OWNED_BY' AND source_id = 2",
            "ALTER TABLE {graph}.v1_gl_edge DELETE WHERE relationship_kind = 'WATCHES' AND source_id = 2",
            "{edges} VALUES ('1/2/', 'OWNED_BY', 'Task', 2, 'Person', 7, 0, 1), \
             ('1/2/', 'WATCHES', 'Person', 2, 'Task', 2, 1, 1), \
             ('1/2/', 'WATCHES', 'Person', 1, 'Task', 1, 5, {late}), \
             ('1/2/', 'LIKES', 'Person', 2, 'Task', 1, 0, 1)",
        ])
        .await;
    let damaged = world.verify().await;
    assert_found(
        &damaged,
        &[
            ("OWNED_BY", [1, 1, 0, 0]),
            ("Person", [1, 1, 1, 0]),
            ("Task", [0, 1, 2, 0]),
            ("WATCHES", [1, 1, 1, 0]),
            ("gl_edge", [0, 1, 0, 0]),
        ],
    );
    assert_mentions(
        examples(&damaged),
        &[
            "missing: id 1",
            "extra: id 7",
            "differing: id 2: name is 'Rob', not 'Bob'",
            "differing: id 1: cost is 101, not 100",
            "differing: id 2: title is '', not NULL",
            "missing: Task 2 -OWNED_BY-> Person 2 at 1/2/",
            "differing: Person 1 -WATCHES-> Task 1 at 1/2/: level is 5, not 7",
        ],
    );
}

#[tokio::test]
async fn damaged_bookkeeping_hides_no_difference() {
    let world = World::indexed().await;
    // Graph and bookkeeping agree with each other, so no run would notice.
    world
        .sql(&[
            "ALTER TABLE {graph}.v1_gl_person DELETE WHERE id = 1",
            "TRUNCATE TABLE {graph}.ontograph_1_ledger_Person",
            "ALTER TABLE {graph}.v1_gl_task UPDATE cost = NULL WHERE id = 1",
            "TRUNCATE TABLE {graph}.`ontograph_1_fold_Task.budget`",
            "ALTER TABLE {graph}.v1_gl_edge DELETE WHERE relationship_kind = 'WATCHES' AND source_id = 2",
            "TRUNCATE TABLE {graph}.ontograph_1_claims_gl_edge",
            "DROP TABLE {graph}.ontograph_1_ledger_WATCHES",
            "INSERT INTO {lake}.people VALUES (3, 'Cat', 2, 0)",
        ])
        .await;
    let expected = [("Person", [1, 0, 0, 1]), ("Task", [0, 0, 1, 0]), ("WATCHES", [1, 0, 0, 0])];
    assert_found(&world.verify().await, &expected);
}

#[tokio::test]
async fn what_is_not_indexed_yet_is_no_difference() {
    let world = World::indexed().await;
    world
        .sql(&[
            "INSERT INTO {lake}.people VALUES (3, 'Cat', 0, 0), (2, '', 2, 1)",
            "INSERT INTO {lake}.budgets VALUES (2, 2, 250, 2, 0)",
            "INSERT INTO {lake}.tasks VALUES (1, '1/2/', 'plan', 3, 2, 0)",
            "INSERT INTO {lake}.watchers VALUES (1, '1/2/', 0, 0, 0, 3, 1)",
            "INSERT INTO {lake}.paths VALUES (3, '5/3/', 2, 0)",
        ])
        .await;
    // A moved or redirected edge counts twice: it is missing here and extra there.
    let behind = [
        ("OWNED_BY", [0, 0, 0, 4]),
        ("Person", [0, 0, 0, 2]),
        ("Task", [0, 0, 0, 2]),
        ("WATCHES", [0, 0, 0, 3]),
    ];
    // It notes its result in the state's head, and nowhere else.
    let contents = "SELECT concat(_table, ' ', toString(max(_version))) AS text \
        FROM merge('{graph}', '^v1_|ledger|claims|fold') GROUP BY _table \
        UNION ALL SELECT toString(max(_version)) FROM {graph}.ontograph_state WHERE name != 'head' \
        UNION ALL SELECT toString(count()) FROM {graph}.traversal_path_changes";
    let contents = format!("SELECT text FROM ({contents}) ORDER BY text");
    let before = (world.tables().await, world.texts(&contents).await);
    assert_found(&world.verify().await, &behind);
    assert_eq!((world.tables().await, world.texts(&contents).await), before);

    // Now the changes are logged and the move is recorded, and only `Person` has taken them in.
    let mut options = IndexOptions::default();
    options.only = vec!["Person".into()];
    world.indexer().index(&options, &Silent).await.unwrap();
    assert_found(&world.verify().await, &[behind[0], behind[2], behind[3]]);

    world.index().await;
    assert_found(&world.verify().await, &[]);
}

#[tokio::test]
async fn a_pending_change_excuses_only_what_it_will_rewrite() {
    let world = World::indexed().await;
    world
        .sql(&[
            "INSERT INTO {lake}.tasks VALUES (1, '1/2/', 'plan again', 1, 2, 0)",
            "ALTER TABLE {graph}.v1_gl_edge DELETE WHERE relationship_kind = 'OWNED_BY' AND source_id = 1",
            "ALTER TABLE {lake}.people DELETE WHERE id = 2",
            "ALTER TABLE {graph}.v1_gl_person DELETE WHERE id = 1",
        ])
        .await;
    let expected = [("OWNED_BY", [1, 0, 0, 0]), ("Person", [1, 0, 0, 1]), ("Task", [0, 0, 0, 1])];
    assert_found(&world.verify().await, &expected);

    world.indexer().invalidate("people", None, None).await.unwrap();
    assert_found(&world.verify().await, &[expected[0], ("Person", [0, 0, 0, 2]), expected[2]]);
}

#[tokio::test]
async fn a_batch_that_is_half_applied_is_not_indexed_yet() {
    let world = World::indexed().await;
    world
        .sql(&[
            "ALTER TABLE {graph}.v1_gl_edge ADD CONSTRAINT refusal CHECK target_id != 5",
            "INSERT INTO {lake}.tasks VALUES (1, '1/2/', 'plan', 5, 2, 0)",
        ])
        .await;
    let report = world.indexer().index(&IndexOptions::default(), &Silent).await.unwrap();
    assert_eq!(report.failures().count(), 1);
    assert_found(&world.verify().await, &[("OWNED_BY", [0, 0, 0, 2])]);
}

#[tokio::test]
async fn a_lake_that_is_written_meanwhile_causes_no_difference() {
    let world = World::indexed().await;
    let rows =
        "INSERT INTO {lake}.tasks SELECT 10 + number, '1/2/', 'more', 1, 1, 0 FROM numbers(20)";
    world.sql(&[rows]).await;
    world.index().await;
    // Small batches, so that the tasks are judged in slices.
    let (indexer, mut options) = (world.indexer(), IndexOptions::default());
    options.batch_rows = 1;
    let write = async {
        for version in 2.. {
            let changes = [
                format!(
                    "tasks VALUES ({}, '1/2/', 'v{version}', {version}, {version}, 0)",
                    version % 30
                ),
                format!("paths VALUES (3, '{version}/3/', {version}, 0)"),
                format!("budgets VALUES (1, {}, {version}, {version}, 0)", version % 4),
                format!("watchers VALUES (2, '1/2/', 1, {}, {version}, {version}, 0)", version % 2),
            ];
            for change in changes {
                world.sql(&[&format!("INSERT INTO {{lake}}.{change}")]).await;
            }
            tokio::time::sleep(std::time::Duration::from_millis(100)).await;
        }
    };
    let verification = tokio::select! {
        verification = indexer.verify(&options, &Silent) => verification.unwrap(),
        () = write => unreachable!(),
    };
    assert!(verification.is_clean() && verification.not_indexed() > 0, "{verification:#?}");
}

#[tokio::test]
async fn no_scratch_table_outlives_an_interruption_or_a_crash() {
    struct Stopper(IndexOptions);
    impl Observer for Stopper {
        fn observe(&self, event: Event<'_>) {
            if matches!(event, Event::Verifying { step: "Comparing", .. }) {
                self.0.cancel.cancel();
            }
        }
    }
    let world = World::indexed().await;
    let (tables, stopper) = (world.tables().await, Stopper(IndexOptions::default()));
    let stopped = world.indexer().verify(&stopper.0, &stopper).await;
    assert!(matches!(stopped, Err(Error::Interrupted)), "{stopped:?}");
    assert_eq!(world.tables().await, tables);

    for next in ["verify", "index"] {
        let arguments = ["--ontology", "ontology", "verify"];
        let mut child = world.sandbox.command(&arguments).spawn().unwrap();
        while world.tables().await == tables {
            assert!(child.try_wait().unwrap().is_none(), "it ended before it could be killed");
        }
        child.kill().unwrap();
        child.wait().unwrap();
        assert_ne!(world.tables().await, tables);
        world.command(&[next]).success();
        assert_eq!(world.tables().await, tables, "after {next}");
        // Only a run that writes can finish what a dead one left.
        let lease = "SELECT JSONExtractRaw(comment, 'is_tidy') AS text FROM system.tables \
            WHERE database = '{graph}' AND name LIKE 'ontograph_lease%'";
        assert_eq!(world.texts(lease).await, [(next == "index").to_string()]);
    }
}

#[tokio::test]
async fn the_command_exits_1_on_a_difference_and_mends_it() {
    let world = World::indexed().await;
    world.sql(&["INSERT INTO {lake}.people VALUES (3, 'Cat', 2, 0)"]).await;
    let behind = world.command(&["verify"]);
    assert_mentions(&behind.stderr, &["Not indexed yet: 1 row."]);
    behind.success();

    world.sql(&["ALTER TABLE {graph}.v1_gl_person UPDATE name = 'Rob' WHERE id = 2"]).await;
    let damaged = world.command(&["verify", "--format", "json"]);
    let report: Vec<serde_json::Value> = serde_json::from_str(&damaged.stdout).unwrap();
    let person = report.iter().find(|it| it["type"] == "Person").unwrap();
    assert_eq!((&person["differing"], &person["not_indexed"]), (&1.into(), &1.into()));
    assert_eq!(person["examples"][0], "differing: id 2: name is 'Rob', not 'Bob'");
    assert_mentions(damaged.failure(1), &["differs from the lake in 1 row", "--fix"]);

    let fixed = world.command(&["verify", "--fix"]);
    assert_mentions(&fixed.stderr, &["name is 'Rob'", "The graph matches the lake."]);
    fixed.success();
    let names = world.texts("SELECT name AS text FROM {graph}.gl_person ORDER BY id").await;
    assert_eq!(names, ["Ann", "Bob", "Cat"]);
}

#[tokio::test]
async fn what_cannot_be_checked_is_a_failure_and_holds_up_nothing_else() {
    let unbuilt = World::empty(&ONTOLOGY);
    assert_mentions(unbuilt.command(&["verify"]).failure(1), &["there is no graph"]);
    assert_eq!(unbuilt.tables().await, [""; 0]);

    let world = World::indexed().await;
    world.sql(&["DROP TABLE {lake}.budgets"]).await;
    let outcome = world.command(&["verify", "--format", "csv"]);
    let mut types: Vec<_> = outcome.stdout.lines().filter_map(|it| it.split(',').next()).collect();
    types.sort_unstable();
    assert_eq!(types, ["Person", "WATCHES", "type"]);
    assert_mentions(outcome.failure(1), &["error: Task:", "budgets"]);

    world
        .sandbox
        .write("ontology/nodes/tag.yaml", "{ node_type: Tag, properties: { id: { type: int } } }");
    assert_mentions(world.command(&["verify"]).failure(1), &["another ontology"]);
}

#[tokio::test]
async fn a_shared_node_is_its_newest_row_and_keys_that_hash_alike_are_reported() {
    let tag = "
node_type: Tag
properties:
  id: { type: string, source: code }
  color: { type: string }
etl: { source: tags, key: [row], version: version }";
    let world = World::empty(&[("nodes/tag.yaml", tag)]);
    world
        .sql(&[
            "CREATE DATABASE {lake}",
            "CREATE TABLE {lake}.tags (row Int64, code String, color String, version UInt64) ORDER BY row",
            "INSERT INTO {lake}.tags VALUES (1, 'bug', 'red', 2), (2, 'bug', 'blue', 1), (3, 'kleepjfpejfgnjmd', '', 1)",
        ])
        .await;
    world.index().await;
    assert_found(&world.verify().await, &[]);

    // A true collision of the 64-bit SipHash.
    world.sql(&["INSERT INTO {lake}.tags VALUES (4, 'kpnegdkopjgjfmml', '', 1)"]).await;
    let collided = world.verify().await;
    assert_eq!((collided.is_clean(), collided.collisions(), collided.differences()), (false, 1, 0));
    assert_mentions(examples(&collided), &["kleepjfpejfgnjmd", "kpnegdkopjgjfmml"]);

    world.sql(&["ALTER TABLE {graph}.v1_gl_tag UPDATE color = 'blue' WHERE color = 'red'"]).await;
    assert_mentions(examples(&world.verify().await), &["color is 'blue', not 'red'"]);
}
