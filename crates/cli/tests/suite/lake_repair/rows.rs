//! Which rows a repair writes, and which it leaves.

use super::site::{NOTES, PLACED, Site, placing, view};
use crate::support::assert_mentions;

#[tokio::test]
async fn every_view_that_fills_the_table_counts_and_no_base_is_written() {
    let site = Site::new(&[
        NOTES,
        PLACED,
        &view("of_notes", &placing("notes")),
        "CREATE TABLE totals (space Int64, notes Int64) ENGINE SummingMergeTree ORDER BY space;
         CREATE MATERIALIZED VIEW summing TO totals AS SELECT space, 1 AS notes FROM notes;
         CREATE TABLE drafts AS notes;
         CREATE TABLE passing (id Int64, space Int64, text String DEFAULT concat('draft', id),
             version UInt64, deleted Bool) ENGINE Null;
         CREATE MATERIALIZED VIEW to_passing TO passing AS SELECT * EXCEPT text FROM drafts;
         CREATE TABLE arriving AS notes ENGINE Null; CREATE TABLE kept AS notes;
         CREATE MATERIALIZED VIEW keeping TO kept AS SELECT * FROM arriving;
         CREATE TABLE mirror AS placed;
         CREATE MATERIALIZED VIEW mirroring TO mirror AS SELECT * FROM placed",
        &view("of_passing", &placing("passing")),
        &view("of_arriving", &placing("arriving")),
    ])
    .await;
    let (lake, other) = (&site.world.sandbox.lake, format!("{}_other", site.world.sandbox.lake));
    let elsewhere = placing(&format!("{other}.memos")).replace("paths", &format!("{lake}.paths"));
    let rows = format!(
        "CREATE DATABASE {other}; CREATE TABLE {other}.memos AS notes;
         CREATE MATERIALIZED VIEW {other}.of_memos TO {lake}.placed AS {elsewhere};
         INSERT INTO notes VALUES (1, 3, 'note', 1, false); INSERT INTO drafts VALUES (2, 3, '', 1, false);
         INSERT INTO arriving VALUES (3, 3, 'kept', 1, false);
         INSERT INTO {other}.memos VALUES (4, 3, 'memo', 1, false);
         ALTER TABLE placed UPDATE text = 'stale' WHERE true"
    );
    site.world.sql(&rows).await;
    site.move_to("2/3/").await;
    assert_eq!(site.repair().await, "");
    let moved = ["1 note 2/3/", "2 draft2 2/3/", "3 kept 2/3/", "4 memo 2/3/"];
    assert_eq!(site.placed().await, moved);
    assert_eq!(site.select("id, text, traversal_path", "mirror FINAL").await, moved);
    assert_eq!(site.select("sum(notes)", "totals").await, ["1"]);
    site.world.sql(&format!("DROP DATABASE {other}")).await;
}

#[tokio::test]
async fn a_row_that_no_view_yields_is_carried_unless_it_is_proved_deleted() {
    let query = format!("{} JOIN users ON users.id = n.id WHERE NOT n.deleted", placing("notes"));
    let site = Site::new(&[
        NOTES,
        PLACED,
        "CREATE TABLE users (id Int64, version UInt64, deleted Bool)
         ENGINE ReplacingMergeTree(version, deleted) ORDER BY id",
        &view("placing", &query),
        "INSERT INTO users (id) VALUES (1), (2), (3), (4), (5);
         INSERT INTO notes VALUES (1, 3, 'joined', 1, false), (2, 3, 'partnerless', 1, false),
             (3, 3, 'deleted', 1, false), (4, 3, 'expired', 1, false), (5, 3, 'purged', 1, false);
         INSERT INTO placed VALUES ('1/3/', 6, 'by hand', 1, false), ('2/3/', 5, '', 2, true);
         ALTER TABLE users DELETE WHERE id = 2;
         INSERT INTO notes VALUES (3, 3, '', 2, true);
         ALTER TABLE notes DELETE WHERE id IN (4, 5)",
    ])
    .await;
    for path in ["2/3/", "1/3/"] {
        site.move_to(path).await;
        assert_eq!(site.repair().await, "");
        let rows = ["1 joined", "2 partnerless", "4 expired", "6 by hand"];
        assert_eq!(site.placed().await, rows.map(|row| format!("{row} {path}")));
    }
}

#[tokio::test]
async fn in_a_base_sorted_by_path_a_tombstone_is_a_deletion_only_where_that_can_be_told() {
    let site = Site::new(&[
        "CREATE TABLE notes (traversal_path String, id Int64, space Int64, text String,
             version UInt64, deleted Bool)
         ENGINE ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id)",
        PLACED,
        &view("placing", &format!("{} WHERE NOT n.deleted", placing("notes"))),
        "INSERT INTO notes VALUES ('1/3/', 1, 3, 'deleted', 1, false), ('1/3/', 4, 3, 'unclear', 1, false),
             ('1/3/', 3, 3, 'changed owner', 2, false), ('1/4/', 3, 4, '', 3, true)",
    ])
    .await;
    site.move_to("2/3/").await;
    site.world.index().await;
    let rows = "INSERT INTO notes VALUES ('2/3/', 1, 3, '', 2, true),
        ('2/3/', 2, 3, 'left', 2, false), ('1/3/', 2, 3, '', 3, true), ('9/3/', 4, 3, '', 2, true)";
    site.world.sql(rows).await;
    site.move_to("5/3/").await;
    assert_mentions(site.repair().await, &["1 row(s) of `placed`", "deleted or only moved"]);
    assert_eq!(site.placed().await, ["2 left 5/3/", "3 changed owner 5/3/", "4 unclear 1/3/"]);
}

#[tokio::test]
async fn stored_values_are_kept_and_a_tombstone_lands_in_its_partition() {
    let query = "WITH arrived AS (SELECT * FROM notes), owners AS (
            SELECT id, argMax(traversal_path, version) AS path FROM paths
            WHERE id IN (SELECT DISTINCT space FROM arrived) GROUP BY id)
        SELECT owners.path AS traversal_path, arrived.id AS id, text, now64(6) AS version
        FROM arrived LEFT JOIN owners ON owners.id = arrived.space";
    let site = Site::new(&[
        NOTES,
        "CREATE TABLE placed (traversal_path LowCardinality(String), id UInt64, text Nullable(String),
             version DateTime64(6), deleted UInt8, seen DateTime64(6) DEFAULT now64(6),
             lot UInt32 MATERIALIZED rand(), salted UInt64 DEFAULT length(text) + rand64(),
             top String ALIAS splitByChar('/', traversal_path)[1], tenant String MATERIALIZED top,
             note String DEFAULT 'mine', tags Map(String, String))
         ENGINE ReplacingMergeTree(version, deleted) PARTITION BY lot ORDER BY (tenant, traversal_path, id)",
        &view("placing", query),
        "INSERT INTO notes VALUES (1, 3, 'a', 1, false);
         ALTER TABLE placed MODIFY COLUMN note DEFAULT 'another';
         ALTER TABLE notes ADD COLUMN arrived DateTime64(6) DEFAULT now64(6)",
    ])
    .await;
    let stored = "DISTINCT text, version, seen, lot, salted, note";
    let before = site.select(stored, "placed").await;
    site.move_to("2/3/").await;
    assert_eq!(site.repair().await, "");
    assert_eq!(site.select(stored, "placed").await, before);
    let by_partition = "placed FINAL SETTINGS do_not_merge_across_partitions_select_final = 1";
    assert_eq!(site.select("traversal_path, tenant", by_partition).await, ["2/3/ 2"]);
}

#[tokio::test]
async fn a_copy_stays_while_its_successor_cannot_be_written() {
    let site = Site::new(&[
        NOTES,
        PLACED,
        "CREATE TABLE lagging ENGINE MergeTree ORDER BY id AS SELECT * FROM paths",
        &view("placing", &placing("notes").replace("paths FINAL", "lagging")),
        "INSERT INTO notes VALUES (1, 3, 'a', 1, false), (2, 3, 'b', 1, false);
         INSERT INTO placed VALUES ('2/3/', 2, '', 2, true)",
    ])
    .await;
    site.move_to("2/3/").await;
    assert_mentions(site.repair().await, &["2 row(s) of `placed`", "still writes"]);
    assert_eq!(site.placed().await, ["1 a 1/3/", "2 b 1/3/"]);

    // The view now yields each row under both paths.
    site.world.sql("INSERT INTO lagging (id, traversal_path) VALUES (3, '2/3/')").await;
    assert_mentions(site.repair().await, &["1 row(s) of `placed`", "newer tombstone"]);
    assert_eq!(site.placed().await, ["1 a 2/3/", "2 b 1/3/"]);
}

#[tokio::test]
async fn a_row_that_the_bases_have_lost_is_neither_revived_nor_deleted() {
    let of = |base| format!("{} WHERE NOT n.deleted", placing(base));
    let site = Site::new(&[
        NOTES,
        PLACED,
        "CREATE TABLE epics AS notes ENGINE ReplacingMergeTree(version, deleted) ORDER BY id
         TTL toDateTime(version + 4000000000)",
        &view("of_notes", &of("notes")),
        &view("of_epics", &of("epics")),
        "INSERT INTO notes VALUES (1, 3, 'became an epic', 1, true);
         INSERT INTO placed VALUES ('1/3/', 1, 'expired epic', 2, false),
             ('1/3/', 2, 'deleted between two moves', 1, false), ('2/3/', 2, '', 2, true)",
    ])
    .await;
    site.move_to("5/3/").await;
    assert_mentions(site.repair().await, &["1 row(s) of `placed`", "deleted or only moved"]);
    assert_eq!(site.placed().await, ["1 expired epic 5/3/", "2 deleted between two moves 1/3/"]);
}

#[tokio::test]
async fn each_of_the_copies_that_one_row_yields_follows_its_own_owner() {
    let query =
        "SELECT p.traversal_path AS traversal_path, kind, n.id AS id, label, n.version AS version
        FROM (SELECT *, space, label FROM notes ARRAY JOIN spaces AS space, labels AS label) AS n
        JOIN (SELECT id, traversal_path FROM paths FINAL) AS p ON p.id = n.space";
    let mut site = Site::new(&[
        "CREATE TABLE notes (kind LowCardinality(String), id UUID, spaces Array(Int64),
             labels Array(String), version DateTime) ENGINE ReplacingMergeTree(version) ORDER BY (kind, id);
         CREATE TABLE placed (traversal_path String, kind String, id UUID, label String,
             version DateTime, deleted Bool)
         ENGINE ReplacingMergeTree(version) ORDER BY (traversal_path, kind, id, lower(label))",
        &view("placing", query),
        "INSERT INTO notes (kind, spaces, labels) VALUES
             ('it''s', [3, 3, 4], ['A', 'B', 'C']), ('single', [3], ['D'])",
    ])
    .await;
    site.repair["materialized_views_to_refresh"][0]["target_keys"] = ["kind", "id"].into();
    site.move_to("2/3/").await;
    assert_eq!(site.repair().await, "");
    let live = site.select("label, traversal_path", "placed FINAL WHERE NOT deleted").await;
    assert_eq!(live, ["A 2/3/", "B 2/3/", "C 1/4/", "D 2/3/"]);
}

#[tokio::test]
async fn a_row_in_another_project_is_taken_neither_for_a_successor_nor_for_a_deletion() {
    let site = Site::new(&[
        &NOTES.replace("ORDER BY id", "ORDER BY (space, id)"),
        PLACED,
        &view("placing", &placing("notes")),
        "INSERT INTO notes VALUES (1, 3, 'here', 1, false), (1, 4, 'there', 2, false),
                                  (2, 3, 'here', 1, false), (2, 4, 'there', 2, true)",
    ])
    .await;
    site.move_to("2/3/").await;
    assert_mentions(site.repair().await, &["1 row(s) of `placed` stay", "deleted or only moved"]);
    assert_eq!(site.placed().await, ["1 here 2/3/", "1 there 1/4/", "2 here 1/3/"]);
}
