//! What can happen to a source between two runs, and what it costs to follow.

use crate::rig::items::{self, COLUMNS, ENGINE, ITEM, PUT, SCHEMA};
use crate::rig::{Rights, World, sweep};
use crate::support::assert_mentions;

/// With and without `system.parts`.
const BOTH: [Rights; 2] = [Rights::Least, Rights::All];

async fn follows(world: &World, change: &str, expected: &str) {
    world.sql(change).await;
    world.index().await;
    assert_eq!(items::graph(world).await, expected, "after {change}");
}

#[tokio::test]
async fn a_row_is_found_however_it_is_stamped() {
    let world = items::world(Rights::Least).await;
    world.index().await;
    assert_eq!(items::graph(&world).await, "");
    let steps = [
        ("(1, 'late', 9, now() - INTERVAL 1 YEAR)", "1:late 1>9"),
        ("(2, 'early', NULL, '2099-01-01')", "1:late 2:early 1>9"),
        ("(3, 'now', NULL, now())", "1:late 2:early 3:now 1>9"),
        (
            "(4, 'later', NULL, '1999-01-01'), (1, 'outdated', 5, '1999-01-01')",
            "1:late 2:early 3:now 4:later 1>9",
        ),
    ];
    for (rows, expected) in steps {
        items::put_at(&world, rows).await;
        world.index().await;
        assert_eq!(items::graph(&world).await, expected);
    }
}

#[tokio::test]
async fn a_run_with_nothing_to_do_is_short_and_writes_no_row() {
    for rights in sweep::sample(BOTH, 2) {
        let world = items::world(rights).await;
        items::put(&world, "(1, 'a', 7)").await;
        items::put(&world, "(2, 'b', 1)").await;
        world.index().await;
        let stamps = items::stamps(&world).await;
        for change in ["", "OPTIMIZE TABLE items FINAL"] {
            world.sql(change).await;
            let report = world.index().await;
            assert!(report.cost.statements <= 20, "{:?}", report.cost);
            assert_eq!((report.written, items::stamps(&world).await), (vec![], stamps.clone()));
        }
    }
}

#[tokio::test]
async fn a_million_rows_with_one_watermark_and_version_take_bounded_memory() {
    let world = items::world(Rights::Least).await;
    let fill = |range: &str| {
        format!(
            "INSERT INTO items (id, name, parent_id, _siphon_replicated_at, _siphon_watermark) \
             SELECT number, 'a', if(number % 10 = 0, 1, NULL), 0, '2024-01-01' FROM numbers({range})"
        )
    };
    let totals = "SELECT count(), sum(id), (SELECT count() FROM gl_edge) FROM gl_item";
    world.sql(&fill("1")).await;
    world.index().await;
    world.sql(&fill("1, 999999")).await;
    for full in [false, true] {
        let cost = world.index_with(|it| it.full = full).await.cost;
        assert_eq!(world.value(totals).await, "1000000 499999500000 100000");
        assert!(cost.peak_memory < 600_000_000, "{cost:?}");
    }

    // What follows costs as much as the change, and not as the table.
    items::put(&world, "(5, 'b', 2)").await;
    let cost = world.index().await.cost;
    assert_eq!(world.value("SELECT name FROM gl_item WHERE id = 5").await, "b");
    assert!(cost.read_rows < 100_000, "{cost:?}");
    world.drop_graph().await;
}

#[tokio::test]
async fn rows_that_vanish_from_a_source_leave_the_graph() {
    for rights in sweep::sample(BOTH, 2) {
        let world = items::world(rights).await;
        let merge = "OPTIMIZE TABLE items FINAL";
        let steps = [
            (
                format!("{PUT} VALUES (1, 'a', 2), (2, 'b', 3), (3, 'c', NULL)"),
                "1:a 2:b 3:c 1>2 2>3",
            ),
            ("DELETE FROM items WHERE id = 1".into(), "2:b 3:c 2>3"),
            (
                format!(
                    "DELETE FROM items WHERE id = 2; {PUT} VALUES (4, 'd', 3), (5, 'e', NULL); {merge}"
                ),
                "3:c 4:d 5:e 4>3",
            ),
            ("ALTER TABLE items DELETE WHERE id = 5".into(), "3:c 4:d 4>3"),
            ("ALTER TABLE items UPDATE parent_id = 9 WHERE id = 4".into(), "3:c 4:d 4>9"),
            (
                format!(
                    "TRUNCATE items; {PUT} VALUES (6, 'f', 6), (7, 'g', NULL), (8, 'h', NULL); {merge}"
                ),
                "6:f 7:g 8:h 6>6",
            ),
            (
                format!(
                    "{} INSERT INTO other (id, name, parent_id) VALUES (7, 'i', 1); EXCHANGE TABLES items AND other",
                    items::table("other")
                ),
                "7:i 7>1",
            ),
            ("EXCHANGE TABLES items AND other".into(), "6:f 7:g 8:h 6>6"),
            ("TRUNCATE items".into(), ""),
        ];
        for (change, expected) in steps {
            follows(&world, &change, expected).await;
        }
    }
}

#[tokio::test]
async fn a_partition_is_dropped_detached_or_attached() {
    let lake = format!("CREATE TABLE items ({COLUMNS}) {ENGINE} PARTITION BY id % 2");
    let world = World::new(Rights::Least, &[SCHEMA, ITEM], &lake).await;
    follows(&world, &format!("{PUT} VALUES (1, 'a', 2), (2, 'b', 3)"), "1:a 2:b 1>2 2>3").await;
    let refill = format!(
        "ALTER TABLE items DROP PARTITION 1; {PUT} VALUES (3, 'c', NULL); OPTIMIZE TABLE items FINAL"
    );
    follows(&world, &refill, "2:b 3:c 2>3").await;
    follows(&world, "ALTER TABLE items DETACH PARTITION 0", "3:c").await;
    follows(&world, "ALTER TABLE items ATTACH PARTITION 0", "2:b 3:c 2>3").await;
}

#[tokio::test]
async fn a_ttl_removes_rows_in_a_merge_that_also_adds_some() {
    let lake = format!(
        "CREATE TABLE items ({COLUMNS}) {ENGINE} TTL toDateTime(_siphon_replicated_at) + INTERVAL 1 YEAR;
         SYSTEM STOP MERGES items"
    );
    let world = World::new(Rights::Least, &[SCHEMA, ITEM], &lake).await;
    items::put_at(&world, "(1, 'old', 2, '2001-01-01'), (2, 'b', NULL, now())").await;
    follows(&world, "", "1:old 2:b 1>2").await;
    items::put(&world, "(3, 'c', NULL), (4, 'd', NULL)").await;
    follows(&world, "SYSTEM START MERGES items; OPTIMIZE TABLE items FINAL", "2:b 3:c 4:d").await;
}

#[tokio::test]
async fn a_cleanup_removes_a_row_and_a_tombstone_that_no_run_saw() {
    let setting = "allow_experimental_replacing_merge_with_cleanup = 1";
    let lake = format!("CREATE TABLE items ({COLUMNS}) {ENGINE} SETTINGS {setting}");
    let world = World::new(Rights::Least, &[SCHEMA, ITEM], &lake).await;
    follows(&world, &format!("{PUT} VALUES (1, 'a', 2), (2, 'b', NULL)"), "1:a 2:b 1>2").await;
    items::delete(&world, 1).await;
    items::put(&world, "(3, 'c', NULL), (4, 'd', NULL)").await;
    follows(&world, "OPTIMIZE TABLE items FINAL CLEANUP", "2:b 3:c 4:d").await;
}

#[tokio::test]
async fn a_lightweight_update_is_followed() {
    for rights in sweep::sample(BOTH, 2) {
        let settings = "enable_block_number_column = 1, enable_block_offset_column = 1";
        let lake = format!("CREATE TABLE items ({COLUMNS}) {ENGINE} SETTINGS {settings}");
        let world = World::new(rights, &[SCHEMA, ITEM], &lake).await;
        follows(&world, &format!("{PUT} VALUES (1, 'a', 2), (2, 'b', NULL)"), "1:a 2:b 1>2").await;
        follows(&world, "UPDATE items SET parent_id = 3 WHERE id = 1", "1:a 2:b 1>3").await;
        follows(&world, "UPDATE items SET name = 'c' WHERE id = 2", "1:a 2:c 1>3").await;
    }
}

#[tokio::test]
async fn with_a_lookback_a_view_is_read_back_so_far_and_now_and_then_as_a_whole() {
    const HOUR: [&str; 2] = ["--lookback", "1h"];
    let item = ITEM.1.replace("source: items", "source: shown");
    let lake = format!("{} CREATE VIEW shown AS SELECT * FROM items", items::table("items"));
    let world = World::new(Rights::Least, &[SCHEMA, (ITEM.0, &item)], &lake).await;
    let names = async |arguments: &[&str]| {
        // A source of up to four batches counts as small.
        world.run(&[&["index", "--batch-rows", "10"], arguments].concat()).success();
        world.rows("SELECT name FROM gl_item WHERE name != ''").await.join(" ")
    };
    items::put(&world, "(1, 'a', NULL)").await;
    assert_eq!(names(&HOUR).await, "a");
    items::put_at(&world, "(2, 'b', NULL, '2001-01-01')").await;
    assert_eq!(names(&HOUR).await, "a b", "a small one is compared whole");

    world.sql(&format!("{PUT} SELECT number, '', NULL FROM numbers(100, 40)")).await;
    items::put_at(&world, "(3, 'c', NULL, '2099-01-01')").await;
    assert_eq!(names(&HOUR).await, "a b c");
    items::put_at(
        &world,
        "(4, 'd', NULL, now() - INTERVAL 10 MINUTE), (5, 'e', NULL, now() - INTERVAL 5 HOUR)",
    )
    .await;
    world.sql("DELETE FROM items WHERE id = 2").await;
    assert_eq!(names(&HOUR).await, "a b c d");
    items::put(&world, "(6, '', NULL)").await;
    assert_eq!(names(&["--lookback", "6h"]).await, "a b c d e");
    assert_eq!(names(&["--lookback", "6h", "--compare-every", "0"]).await, "a c d e");

    world.sql("DELETE FROM items WHERE id = 1").await;
    assert_eq!(names(&HOUR).await, "a c d e");
    assert_eq!(names(&[]).await, "c d e", "without it, a run takes in what the others left");
}

const NOTE: &str = "node_type: Note
properties:
  id: { type: int64 }
  text: { type: string, source: name }
etl:
  source: notes
  edges:
    parent_id: { to: Item, as: ABOUT }
";

#[tokio::test]
async fn a_source_that_is_missing_or_lacks_a_column_fails_alone() {
    let world = items::world(Rights::Least).await;
    world.write("nodes/note.yaml", NOTE);
    items::put(&world, "(1, 'a', NULL)").await;
    assert_mentions(world.run(&["index"]).failure(1), &["`notes`", "note.yaml:6"]);
    assert_eq!(items::graph(&world).await, "1:a");

    world
        .sql(&format!(
            "{} INSERT INTO notes (id, name, parent_id) VALUES (5, 'x', 1)",
            items::table("notes")
        ))
        .await;
    follows(&world, "", "1:a 5>1").await;
    world.sql("ALTER TABLE notes RENAME COLUMN name TO title").await;
    world.sql("INSERT INTO notes (id, title, parent_id) VALUES (5, 'y', 2)").await;
    items::put(&world, "(2, 'b', NULL)").await;
    assert_mentions(world.run(&["index"]).failure(1), &["`notes`", "`name`", "note.yaml:4"]);
    assert_eq!(items::graph(&world).await, "1:a 2:b 5>1", "what it had written stays");
    assert_mentions(world.run(&["status"]).success(), &["note.yaml:4"]);

    follows(&world, "ALTER TABLE notes RENAME COLUMN title TO name", "1:a 2:b 5>2").await;
    assert_eq!(world.value("SELECT text FROM gl_note").await, "y");
}

#[tokio::test]
async fn an_optional_source_comes_and_goes() {
    let world = items::world(Rights::Least).await;
    world.write(
        "nodes/note.yaml",
        &NOTE.replace("source: notes", "source: notes\n  optional: true"),
    );
    items::put(&world, "(1, 'a', NULL)").await;
    assert_mentions(world.index().await.warnings.concat(), &["`notes`"]);
    let notes = "SELECT id FROM gl_note";
    for id in ["5", "6"] {
        assert_eq!(world.value(notes).await, "");
        let comes =
            format!("{} INSERT INTO notes (id, parent_id) VALUES ({id}, 1)", items::table("notes"));
        follows(&world, &comes, &format!("1:a {id}>1")).await;
        assert_eq!(world.value(notes).await, id);
        follows(&world, "DROP TABLE notes", "1:a").await;
    }
}
