//! Rows that others write, when their table's key or types change, or their namespace moves.

use ontograph_indexer::{Indexer, Silent};

use super::{move_ten_to, move_to_version, task_paths, world};
use crate::access::site::Site;
use crate::rig::{Request, Rights, World, options, sweep};
use crate::support::assert_mentions;

const FILE: &str = "nodes/note.yaml";

fn note(properties: &str, rest: &str) -> String {
    format!("node_type: Note\nproperties: {{ id: {{ type: int64 }}, {properties} }}\n{rest}")
}

async fn put_notes(world: &World, version: u32, rows: &str) {
    let columns = "id, traversal_path, text, _version, _deleted";
    world.sql(&format!("INSERT INTO graph.v{version}_gl_note ({columns}) VALUES {rows}")).await;
}

async fn shown_notes(world: &World) -> String {
    world.rows("SELECT id, traversal_path, text FROM gl_note").await.join(", ")
}

#[tokio::test]
async fn each_keeps_its_newest_version_under_a_shorter_or_a_longer_sort_key() {
    let sorted_by = |key| note("text: { type: string }", &format!("sort_key: [{key}]"));
    let world = world(&[(FILE, &sorted_by("traversal_path, text, id"))]).await;
    put_notes(
        &world,
        1,
        "(1, '1/10/', 'a', 1, 0), (2, '1/10/', 'z', 1, 0), (3, '1/10/', 'a', 1, 0)",
    )
    .await;
    put_notes(&world, 1, "(1, '1/10/', 'a', 2, 1), (2, '1/10/', 'z', 2, 1)").await;
    put_notes(&world, 1, "(1, '1/10/', 'b', 2, 0), (2, '1/10/', 'b', 2, 0)").await;
    put_notes(&world, 1, "(3, '1/10/', 'twin', 2, 0)").await;
    world.write(FILE, &sorted_by("traversal_path, id"));
    world.write("SCHEMA_VERSION", "2");
    assert_mentions(world.run(&["migrate"]).failure(1), &["several rows with the key (3,'1/10/')"]);
    put_notes(&world, 1, "(3, '1/10/', 'twin', 2, 1)").await;
    move_to_version(&world, 2);
    assert_eq!(shown_notes(&world).await, "1 1/10/ b, 2 1/10/ b, 3 1/10/ a");

    put_notes(&world, 2, "(1, '1/10/', 'c', 2, 0), (3, '1/10/', '', 2, 1)").await;
    world.run(&["rollback"]).success();
    assert_eq!(shown_notes(&world).await, "1 1/10/ c, 2 1/10/ b");
}

#[tokio::test]
async fn a_value_that_would_change_with_its_type_fails_the_migration() {
    let cases = [
        ("string", "int64, nullable: true", "'abc'", "'7'", "7"),
        ("string", "int64", "'007'", "'true'", "1"),
        ("string", "date", "'2020-02-31'", "'2020-02-29T00:00:00Z'", "2020-02-29"),
        ("float", "int64", "1.5", "20", "20"),
        ("float", "decimal", "1e-30", "19.99", "19.99"),
        ("int64", "bool", "2", "1", "true"),
        ("timestamp", "date", "'2020-01-01 10:00:00'", "'2020-01-10 00:00:00'", "2020-01-10"),
        ("'string[]'", "'int64[]'", "['1','a']", "['1','2']", "[1,2]"),
        ("string", "string, nullable: false", "NULL", "'a'", "a"),
    ];
    for (old, new, unfit, fit, converted) in sweep::sample(cases, 3) {
        let of_type = |name| note(&format!("text: {{ type: {name} }}"), "");
        let world = World::new(Rights::All, &[(FILE, &of_type(old))], "").await;
        world.index().await;
        let put = async |rows: String| {
            world
                .sql(&format!("INSERT INTO graph.v1_gl_note (id, text, _deleted) VALUES {rows}"))
                .await;
        };
        // What a tombstone holds does not count.
        put(format!("(1, {unfit}, false), (2, {unfit}, true)")).await;
        world.write(FILE, &of_type(new));
        world.write("SCHEMA_VERSION", "2");
        assert_mentions(world.run(&["migrate"]).failure(1), &["`v1_gl_note`", "`text`"]);
        put(format!("(1, {fit}, false)")).await;
        // With no source, there need be no lake.
        world.sql(&format!("DROP DATABASE {}", world.sandbox.lake)).await;
        world.run(&["migrate"]).success();
        assert_eq!(world.value("SELECT text FROM gl_note").await, converted);
    }
}

#[tokio::test]
async fn other_edges_in_its_table_do_not_hold_up_a_propertys_new_type() {
    let worked = |kind: &str| {
        format!(
            "properties: {{ hours: {{ type: {kind} }} }}
variants: [{{ from_node: {{ type: Note }}, to_node: {{ type: Task }} }}]"
        )
    };
    let files =
        [(FILE, &*note("text: { type: string }", "")), ("edges/worked.yaml", &worked("string"))];
    let world = world(&files).await;
    world.sql("INSERT INTO graph.v1_gl_edge (relationship_kind, source_kind, target_kind, hours) VALUES ('WORKED', 'Note', 'Task', '5')").await;
    world.write("edges/worked.yaml", &worked("int64"));
    move_to_version(&world, 2);
    assert_eq!(world.value("SELECT hours + 1 FROM gl_edge_worked").await, "6");
    assert_eq!(task_paths(&world).await, "1 1/10/, 2 1/10/, 3 1/11/");
}

#[tokio::test]
async fn a_value_that_has_no_other_place_is_not_dropped() {
    let plain = note("text: { type: string }", "");
    let with = |name: &str| plain.replace("text:", &format!("{name}: {{ type: int64 }}, text:"));
    let world = world(&[(FILE, &plain)]).await;
    world.write(FILE, &with("rank"));
    move_to_version(&world, 2);
    world.sql("INSERT INTO graph.v2_gl_note (id, text, rank) VALUES (1, 'a', 9)").await;
    world.run(&["rollback"]).success();
    world.write("SCHEMA_VERSION", "3");
    assert_mentions(world.run(&["migrate", "--prune"]).failure(1), &["`v2_gl_note` holds 1 row"]);
    world.sql("INSERT INTO graph.v3_gl_note SELECT * FROM graph.v2_gl_note; TRUNCATE TABLE graph.v2_gl_note").await;
    world.run(&["migrate", "--prune"]).success();
    assert_eq!(world.value("SELECT text, rank FROM gl_note").await, "a 9");

    world.sql("ALTER TABLE graph.v3_gl_note ADD COLUMN mine String DEFAULT 'own'").await;
    assert_mentions(world.run(&["index", "--full"]).failure(1), &["a value in `mine`"]);
    world.sql("ALTER TABLE graph.v3_gl_note DROP COLUMN mine").await;

    world.write(FILE, &with("grade"));
    let refusal = ["`v3_gl_note` holds 1 row(s) with a value in `rank`"];
    assert_mentions(world.run(&["migrate", "--dev"]).failure(1), &refusal);
    move_to_version(&world, 4);
    world.write("SCHEMA_VERSION", "5");
    assert_mentions(world.run(&["migrate", "--prune"]).failure(1), &refusal);
    assert_eq!(world.value("SELECT rank FROM v3_gl_note FINAL").await, "9");
    world.sql("ALTER TABLE graph.v3_gl_note DROP COLUMN rank").await;
    world.run(&["migrate", "--prune"]).success();
    assert_eq!(world.value("SELECT text, grade FROM gl_note").await, "a null");
}

#[tokio::test]
async fn a_write_to_an_older_version_spares_what_only_the_shown_one_has() {
    for key in ["traversal_path, id", "traversal_path, rank, id"] {
        let world = world(&[(FILE, &note("text: { type: string }", ""))]).await;
        put_notes(
            &world,
            1,
            "(1, '1/10/', 'a', 1, 0), (2, '1/10/', 'a', 1, 0), (3, '1/10/', 'a', 1, 0)",
        )
        .await;
        let properties = "text: { type: string }, rank: { type: int64 }";
        world.write(FILE, &note(properties, &format!("sort_key: [{key}]")));
        move_to_version(&world, 2);
        world
            .sql(
                "DELETE FROM graph.v2_gl_note WHERE id < 3;
                 INSERT INTO graph.v2_gl_note (id, traversal_path, text, rank, _version)
                 VALUES (1, '1/10/', 'a', 9, 1), (2, '1/10/', 'shown', 8, 1)",
            )
            .await;
        let late = |id| format!("({id}, '1/10/', 'late', 1, 0)");
        put_notes(&world, 1, &[1, 2, 3, 4].map(late).join(", ")).await;
        world.index().await;
        let rows = world.rows("SELECT id, text, rank FROM gl_note").await;
        assert_eq!(rows, ["1 late 9", "2 shown 8", "3 late null", "4 late null"], "{key}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_later_rule_shares_a_row_whose_tenant_they_never_left_out() {
    let owned_by = |name: &str, rest: &str| {
        let properties =
            [name, "team"].map(|it| format!("{it}: {{ type: int64, nullable: true }}"));
        note(&properties.join(", "), rest)
    };
    let site = Site::embedded_with(&[(FILE, &owned_by("org", "tenant_column: org"))], "").await;
    let world = &site.world;
    let seen = async || site.ids(&site.reader(1).await, "SELECT id FROM gl_note").await.unwrap();
    world.index().await;
    world.sql("INSERT INTO graph.v1_gl_note (id, org) VALUES (1, 2)").await;
    world.write(FILE, &owned_by("owner", "tenant_column: owner"));
    move_to_version(world, 2);
    world.sql("INSERT INTO graph.v2_gl_note (id, team) VALUES (2, 1)").await;

    world.write(FILE, &owned_by("owner", "tenant_column: owner\nshared: true"));
    assert_mentions(world.run(&["index"]).stderr, &["--loosen-rules"]);
    assert!(seen().await.is_empty());
    world.run(&["index", "--loosen-rules"]).success();
    assert_eq!(seen().await, [2]);

    // Row 1 has no team, which meant nothing when it was written.
    world.write(FILE, &owned_by("owner", "tenant_column: team\nshared: true"));
    move_to_version(world, 3);
    world.index().await;
    assert_eq!(seen().await, [2]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_tenant_column_gives_them_to_nobody() {
    let owned_by = |name| {
        let property = format!("{name}: {{ type: int64, nullable: true }}");
        note(&property, &format!("tenant_column: {name}\nshared: true"))
    };
    let site = Site::embedded_with(&[(FILE, &owned_by("org"))], "").await;
    site.world.index().await;
    site.world.sql("INSERT INTO graph.v1_gl_note (id, org) VALUES (1, 2)").await;
    site.world.write(FILE, &owned_by("owner"));
    move_to_version(&site.world, 2);
    site.world.sql("INSERT INTO graph.v2_gl_note (id) VALUES (2)").await;
    assert_eq!(site.ids(&site.reader(1).await, "SELECT id FROM gl_note").await.unwrap(), [2]);
    assert_eq!(site.world.rows("SELECT id FROM gl_note").await, ["1", "2"]);
}

#[tokio::test]
async fn what_is_written_at_the_path_that_a_view_shows_holds_through_further_moves() {
    let world = world(&[(FILE, &note("text: { type: string }", ""))]).await;
    let at_first = |id| format!("({id}, '1/10/', 'old', 1, 0)");
    put_notes(&world, 1, &[1, 2, 3, 4].map(at_first).join(", ")).await;
    // Its writer has taken note 4 there and back, at one version.
    put_notes(&world, 1, "(4, '2/10/', 'away', 1, 0)").await;
    put_notes(&world, 1, "(4, '2/10/', 'away', 1, 1)").await;
    move_ten_to(&world, "2/10/", 2).await;
    world.index().await;

    put_notes(&world, 1, "(1, '2/10/', 'new', 2, 0), (2, '2/10/', 'new', 2, 0)").await;
    put_notes(&world, 1, "(2, '2/10/', '', 3, 1), (3, '2/10/', '', 3, 1)").await;
    for (path, version) in [("3/10/", 3), ("1/10/", 4)] {
        move_ten_to(&world, path, version).await;
        world.index().await;
        assert_eq!(shown_notes(&world).await, format!("1 {path} new, 4 {path} old"));
    }
    // Note 1 is stored at `2/10/`, and gets a newer version there after an older one at its path.
    put_notes(&world, 1, "(1, '1/10/', 'older', 4, 0), (1, '2/10/', 'newest', 5, 0)").await;
    world.index().await;
    assert_eq!(shown_notes(&world).await, "1 1/10/ newest, 4 1/10/ old");
}

#[tokio::test]
async fn their_copy_is_on_disk_before_the_old_table_is_dropped() {
    let world = world(&[(FILE, &note("text: { type: string }", ""))]).await;
    put_notes(&world, 1, "(1, '1/10/', 'a', 1, 0)").await;
    let syncing = "SELECT count() FROM system.tables \
                   WHERE database = currentDatabase() AND engine_full LIKE '%fsync_after_insert = 1%'";
    let full = options(|it| it.full = true);
    let rebuild = async |it: Indexer| it.index(&full, &Silent).await.unwrap();
    let is_copy = |it: &Request| {
        it.sql().starts_with("INSERT") && it.sql().contains("step = 'copy' AND hash != 0")
    };
    world.race(is_copy, rebuild, async || assert_eq!(world.value(syncing).await, "1")).await;
    assert_eq!(world.value(syncing).await, "0");
}
