//! Only entries that the run had read, and that are older than the current path, are marked.

use super::site::{NOTES, PLACED, Site, placing, view};
use crate::rig::Request;

const TABLE: &str = "traversal_path_changes";

async fn with_changes(hierarchy: &str, definition: &str) -> Site {
    let changes =
        format!("CREATE TABLE {TABLE} (namespace_id Int64, traversal_path String, {definition}");
    let rows = "INSERT INTO notes VALUES (1, 3, 'a', 1, false)";
    let lake = [NOTES, PLACED, &view("placing", &placing("notes")), rows, &changes];
    let site = Site::with_hierarchy(hierarchy, &lake).await;
    site.move_to("2/3/").await;
    site
}

fn marks(request: &Request) -> bool {
    let sql = request.sql();
    sql.contains("UPDATE deleted") || sql.contains("true AS _og_done")
}

#[tokio::test(flavor = "multi_thread")]
async fn an_entry_that_arrives_meanwhile_is_neither_marked_nor_replaced() {
    let engines = [
        "MergeTree ORDER BY namespace_id",
        "ReplacingMergeTree(timestamp, deleted) ORDER BY (namespace_id, traversal_path)",
        "ReplacingMergeTree(timestamp, deleted) ORDER BY (namespace_id, timestamp)",
    ];
    for engine in engines {
        let hierarchy = format!("{{ table: paths, change_table: {TABLE} }}");
        let columns = format!("timestamp DateTime, deleted Bool) ENGINE {engine}");
        let site = with_changes(&hierarchy, &columns).await;
        let read = "(3, '1/3/', '2020-01-01', false), (4, '8/4/', '2020-01-01', false)";
        site.world.sql(&format!("INSERT INTO {TABLE} VALUES {read}")).await;
        let late = "(3, '7/3/', '2100-01-01', false), (4, '9/4/', '2020-01-01', false)";
        site.race(marks, &format!("INSERT INTO {TABLE} VALUES {late}")).await;
        let merged = if engine.starts_with("Replacing") { "FINAL" } else { "" };
        let live =
            site.select("traversal_path", &format!("{TABLE} {merged} WHERE NOT deleted")).await;
        assert_eq!(live, ["7/3/", "9/4/"], "{engine}");
    }
}

#[tokio::test]
async fn an_entry_that_is_ahead_of_the_hierarchy_is_not_marked() {
    let columns = "timestamp DateTime, deleted Bool) ENGINE MergeTree ORDER BY namespace_id";
    let site = with_changes("{ table: paths }", columns).await;
    let entries = "(3, '1/3/', '2020-01-01', false), (3, '1/3/', '2100-01-01', false)";
    site.world.sql(&format!("INSERT INTO {TABLE} VALUES {entries}")).await;
    site.repair().await;
    assert_eq!(site.select("toYear(timestamp), deleted", TABLE).await, ["2020 true", "2100 false"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn without_a_time_an_entry_is_told_from_a_later_one_that_says_the_same() {
    let columns = "deleted Bool) ENGINE MergeTree ORDER BY namespace_id \
                   SETTINGS min_parts_to_merge_at_once = 10";
    let site = with_changes("{ table: paths }", columns).await;
    site.world
        .sql(&format!("INSERT INTO {TABLE} VALUES (3, '1/3/', false), (3, '7/3/', false)"))
        .await;
    site.race(marks, &format!("INSERT INTO {TABLE} VALUES (3, '1/3/', false)")).await;
    let entries = site.select("traversal_path, deleted", TABLE).await;
    assert_eq!(entries, ["1/3/ false", "1/3/ true", "7/3/ false"]);
}
