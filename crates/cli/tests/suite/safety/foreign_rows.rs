//! Rows that others write, in types and variants without a source.

use ontograph_indexer::{Indexer, MigrateOptions, Silent};

use super::{BREAK_TASKS, MEND_TASKS, move_to_version, world};
use crate::rig::{Fault, Stops, World, options, sweep, until};
use crate::support::assert_mentions;

const NOTE: (&str, &str) = (
    "nodes/note.yaml",
    "node_type: Note\nproperties: { id: { type: int64 }, text: { type: string } }",
);
const LINKS: (&str, &str) = (
    "edges/links.yaml",
    "variants:
  - { from_node: { type: Task }, to_node: { type: Task } }
  - { from_node: { type: Note }, to_node: { type: Task } }",
);

/// With an edge to task 1. All have one version, so the last insert wins.
async fn write_note(world: &World, version: u32, id: i64, text: &str) {
    world.sql(&format!(
        "INSERT INTO graph.v{version}_gl_note (id, traversal_path, text) VALUES ({id}, '1/11/', '{text}');
         INSERT INTO graph.v{version}_gl_edge (traversal_path, relationship_kind, source_kind, source_id, target_kind, target_id)
         VALUES ('1/11/', 'LINKS', 'Note', {id}, 'Task', 1)"
    ))
    .await;
}

async fn notes_and_links(world: &World) -> String {
    let links = world.rows("SELECT source_id FROM gl_edge WHERE source_kind = 'Note'").await;
    assert_eq!(links, world.rows("SELECT id FROM gl_note").await);
    world.rows("SELECT id, text FROM gl_note").await.join(", ")
}

#[tokio::test]
async fn inserts_updates_and_deletes_follow_the_views_through_every_version() {
    let world = world(&[NOTE, LINKS]).await;
    write_note(&world, 1, 1, "a").await;
    write_note(&world, 1, 2, "b").await;
    world.run(&["index", "--full"]).success();
    world.run(&["verify"]).success();

    // A migration fails, and is taken up again after more writes.
    world.write("SCHEMA_VERSION", "2");
    world.sql(BREAK_TASKS).await;
    world.run(&["migrate"]).failure(1);
    write_note(&world, 1, 1, "changed").await;
    write_note(&world, 1, 3, "c").await;
    world.sql("DELETE FROM graph.v1_gl_note WHERE id = 2; DELETE FROM graph.v1_gl_edge WHERE source_kind = 'Note' AND source_id = 2").await;
    world.sql(MEND_TASKS).await;
    move_to_version(&world, 2);
    assert_eq!(notes_and_links(&world).await, "1 changed, 3 c");

    // One writer has learnt of the new version, and one has not.
    write_note(&world, 2, 3, "newer").await;
    write_note(&world, 1, 4, "late").await;
    world.index().await;
    assert_eq!(notes_and_links(&world).await, "1 changed, 3 newer, 4 late");
    write_note(&world, 2, 5, "e").await;
    world.run(&["rollback"]).success();
    let all = "1 changed, 3 newer, 4 late, 5 e";
    assert_eq!(notes_and_links(&world).await, all);

    // The version that was rolled back is edited, and an old table is emptied by hand.
    world.write(NOTE.0, &NOTE.1.replace("{ id:", "{ rank: { type: int64 }, id:"));
    move_to_version(&world, 2);
    world.sql("TRUNCATE TABLE graph.v1_gl_note").await;
    world.index().await;
    assert_eq!(notes_and_links(&world).await, all);
    world.run(&["rollback"]).success();
    assert_eq!(notes_and_links(&world).await, all);
}

#[tokio::test]
async fn they_follow_a_renamed_view_or_type_and_are_never_pruned_without_a_place() {
    let world = world(&[NOTE, LINKS]).await;
    write_note(&world, 1, 1, "a").await;
    world.write(NOTE.0, &format!("{}\ndestination_table: notes", NOTE.1));
    world.run(&["migrate", "--dev"]).success();
    assert_eq!(world.value("SELECT text FROM notes").await, "a");
    world.write(NOTE.0, &format!("{}\ndestination_table: gl_memo", NOTE.1));
    move_to_version(&world, 2);
    world.write(NOTE.0, &NOTE.1.replace("Note", "Memo"));
    world.write(LINKS.0, &LINKS.1.replace("Note", "Memo"));
    world.sql("INSERT INTO graph.v1_notes (id, text) VALUES (2, 'b')").await;
    world.write("SCHEMA_VERSION", "3");
    world.run(&["migrate", "--prune"]).success();
    assert_eq!(world.rows("SELECT id, text FROM gl_memo").await, ["1 a", "2 b"]);
    let links = "SELECT source_kind, source_id FROM gl_edge WHERE source_kind != 'Task'";
    assert_eq!(world.value(links).await, "Memo 1");

    for file in [NOTE.0, LINKS.0] {
        std::fs::remove_file(world.sandbox.folder.path().join("ontology").join(file)).unwrap();
    }
    let refusal = ["`v3_gl_memo` holds 2 row(s) of `Memo`"];
    assert_mentions(world.run(&["migrate", "--dev"]).failure(1), &refusal);
    move_to_version(&world, 4);
    world.write("SCHEMA_VERSION", "5");
    assert_mentions(world.run(&["migrate", "--prune"]).failure(1), &refusal);
    assert_eq!(world.value("SELECT count() FROM v3_gl_memo FINAL").await, "2");
    world.sql("TRUNCATE TABLE graph.v3_gl_memo; TRUNCATE TABLE graph.v3_gl_edge").await;
    assert_mentions(world.run(&["migrate", "--prune"]).stderr, &["Dropped schema version 3"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_insert_that_is_under_way_at_the_exchange_is_waited_for() {
    let world = world(&[NOTE, LINKS]).await;
    let slow = "INSERT INTO graph.v1_gl_note (id, text) SELECT 1 + sleep(2), 'slow'";
    let is_running = "SELECT count() FROM system.processes WHERE query LIKE 'INSERT%sleep(2)%' AND position(query, currentDatabase()) > 0";
    let (start, started) = tokio::sync::oneshot::channel();
    let rebuild =
        async |it: Indexer| it.index(&options(|it| it.full = true), &Silent).await.unwrap();
    let rebuilding = world.race(
        |it| it.sql().starts_with("EXCHANGE"),
        rebuild,
        async || {
            start.send(()).unwrap();
            until(async || world.value(is_running).await == "1").await;
        },
    );
    let writing = async {
        started.await.unwrap();
        world.sql(slow).await;
    };
    tokio::join!(rebuilding, writing);
    assert_eq!(world.value("SELECT text FROM gl_note").await, "slow");
}

/// Those that neither pass rows on nor rename, detach or drop a table.
fn is_harmless(sql: &str) -> bool {
    let moves_tables =
        ["RENAME", "EXCHANGE", "DETACH", "ATTACH", "DROP"].iter().any(|it| sql.starts_with(it));
    !(moves_tables || sql.starts_with("INSERT") && sql.contains("ontograph_foreign_rows"))
        || sql.contains("gl_task")
        || sql.contains("ontograph_lease") && !sql.starts_with("INSERT")
}

#[tokio::test]
async fn none_is_lost_when_a_rebuild_or_a_prune_is_cut_short() {
    let world = world(&[NOTE]).await;
    let (mut stops, mut written) =
        (Stops::new(Fault::Cut).except(is_harmless).one_in(sweep::stride(7, 2)), 0);
    let mut write_and_check = async |version: u32, statement: &str| {
        written += 1;
        world.sql(&format!("INSERT INTO graph.v{version}_gl_note (id) VALUES ({written})")).await;
        world.index().await;
        assert_eq!(
            world.value("SELECT count() FROM gl_note").await,
            written.to_string(),
            "{statement}"
        );
    };
    write_and_check(1, "").await;
    let full = options(|it| it.full = true);
    while let Some(statement) = stops.next(&world, async |it| it.index(&full, &Silent).await).await
    {
        write_and_check(1, &statement).await;
    }
    assert!(stops.met("DETACH") > 0 && stops.met("EXCHANGE") > 0);

    let (mut how, mut stops) = (
        MigrateOptions::default(),
        Stops::new(Fault::Cut).except(is_harmless).one_in(sweep::stride(7, 2)),
    );
    how.prune = true;
    move_to_version(&world, 2);
    for version in 3.. {
        move_to_version(&world, version);
        let late = format!(
            "INSERT INTO graph.v{}_gl_note (id, text) VALUES (1, 'late {version}')",
            version - 2
        );
        world.sql(&late).await;
        let prune = async |it: Indexer| it.migrate(how, &options(|_| ()), &Silent).await;
        let statement = stops.next(&world, prune).await;
        world.run(&["migrate", "--prune"]).success();
        write_and_check(version, statement.as_deref().unwrap_or_default()).await;
        assert_eq!(
            world.value("SELECT text FROM gl_note WHERE id = 1").await,
            format!("late {version}"),
            "{statement:?}"
        );
        if statement.is_none() {
            break;
        }
    }
    assert!(stops.met("DETACH") > 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_purge_leaves_their_tombstones() {
    let world = world(&[NOTE, LINKS]).await;
    write_note(&world, 1, 1, "a").await;
    world.sql("INSERT INTO tasks VALUES (1, '1/10/', 8, 3, 0, 2)").await;
    let purge =
        async |it: Indexer| it.index(&options(|it| it.purge = true), &Silent).await.unwrap();
    let delete =
        "INSERT INTO graph.v1_gl_edge VALUES ('1/11/', 'LINKS', 1, 'Note', 1, 'Task', 1, true)";
    world
        .race(
            |it| it.sql().contains("`v1_gl_edge` DELETE"),
            purge,
            async || world.sql(delete).await,
        )
        .await;
    assert_eq!(world.rows("SELECT DISTINCT source_kind FROM gl_edge").await, ["Task"]);
}

#[tokio::test]
async fn they_are_shown_at_their_owners_path_and_left_as_they_were_written() {
    let world = world(&[NOTE, LINKS]).await;
    write_note(&world, 1, 1, "a").await;
    world.sql("INSERT INTO paths VALUES (11, '2/11/', 2)").await;
    world.index().await;
    let paths = "SELECT traversal_path FROM gl_note UNION ALL SELECT traversal_path FROM gl_edge WHERE source_kind = 'Note'";
    assert_eq!(world.rows(paths).await, ["2/11/"; 2]);
    assert_eq!(world.value("SELECT traversal_path FROM v1_gl_note").await, "1/11/");
    // Their writer has learnt of the move.
    world
        .sql("INSERT INTO graph.v1_gl_note (id, traversal_path, text) VALUES (1, '2/11/', 'moved')")
        .await;
    assert_eq!(world.value("SELECT text FROM gl_note").await, "moved");
}
