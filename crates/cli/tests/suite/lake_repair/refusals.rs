//! What cannot be proved safe is refused, by a dry run too, before any table is written.

use ontograph_indexer::Silent;
use serde_json::json;

use super::site::{NOTES, PLACED, Site, placing, view};
use crate::support::assert_mentions;

#[tokio::test]
async fn a_refusal_for_one_table_comes_before_the_first_write_to_any() {
    let mut site = Site::new(&[
        NOTES,
        PLACED,
        &view("placing", &placing("notes")),
        "CREATE TABLE sound AS placed; CREATE TABLE epics AS notes; CREATE TABLE lost AS notes ENGINE Null;
         CREATE TABLE log AS notes ENGINE MergeTree ORDER BY id;
         CREATE TABLE by_id AS placed ENGINE ReplacingMergeTree(version, deleted) ORDER BY id;
         CREATE TABLE totals (rows UInt64) ENGINE SummingMergeTree ORDER BY tuple()",
        &format!("CREATE MATERIALIZED VIEW of_sound TO sound AS {}", placing("notes")),
        "INSERT INTO notes VALUES (1, 3, 'a', 1, false); INSERT INTO epics VALUES (1, 3, 'b', 1, false)",
    ])
    .await;
    let sound = json!({ "name": "sound", "source": "notes", "target_keys": ["id"] });
    site.repair["materialized_views_to_refresh"].as_array_mut().unwrap().insert(0, sound);
    site.move_to("2/3/").await;

    let filling = |query: &str| format!("TO placed AS {query}");
    let of_epics = placing("epics");
    let cases = [
        ("TO totals AS SELECT count() AS rows FROM placed".into(), "`odd` reads `placed`"),
        ("TO by_id AS SELECT * FROM placed".into(), "`odd` reads `placed`"),
        (filling(&format!("{of_epics} LIMIT 10")), "because of `LIMIT`"),
        (filling("SELECT id, max(text) AS traversal_path FROM epics GROUP BY id"), "`GROUP BY`"),
        (filling(&of_epics.replace("LEFT", "RIGHT")), "`RIGHT JOIN`"),
        (filling(&of_epics.replace("LEFT", "INNER ANY")), "ANY"),
        (filling(&format!("{of_epics} WHERE n.id IN (SELECT max(id) FROM epics)")), "second read"),
        (filling(&of_epics.replace("n.id AS", "n.id + 1 AS")), "does not pass `id` on"),
        (filling("SELECT id FROM epics"), "yields no `traversal_path`"),
        (filling(&placing("lost")), "`lost`, which keeps no rows"),
        (filling(&placing("log")), "`log` is no ReplacingMergeTree"),
        (filling(&of_epics.replace("n.text", "n._part")), "cannot be run again"),
        (filling(&of_epics), "both yield the key (1)"),
    ];
    let (indexer, options) = (site.world.indexer(), site.options());
    for (definition, cause) in cases {
        site.world.sql(&format!("CREATE MATERIALIZED VIEW odd {definition}")).await;
        let foreseen = indexer.moves(&options).await.expect_err(&definition).to_string();
        assert_mentions(&foreseen, &[cause]);
        let report = indexer.repair(&options, &Silent).await.unwrap();
        let failures: Vec<_> = report.failures().map(|it| it.error.to_string()).collect();
        assert_eq!(failures, [foreseen]);
        site.world.sql("DROP VIEW odd").await;
    }
    for table in ["sound", "placed"] {
        assert_eq!(site.select("traversal_path, deleted", table).await, ["1/3/ false"]);
    }
    // No insert fires this one.
    let refreshable = "CREATE MATERIALIZED VIEW counting REFRESH EVERY 1 YEAR APPEND TO totals \
                       EMPTY AS SELECT count() AS rows FROM placed";
    site.world.sql(refreshable).await;
    assert_eq!(site.repair().await, "");
    assert_eq!(site.select("traversal_path", "sound FINAL").await, ["2/3/"]);
}

#[tokio::test]
async fn keys_that_several_rows_share_are_refused_and_null_is_a_key_like_any() {
    let nullable = |table: &str| table.replace("text String", "text Nullable(String)");
    let rows = "INSERT INTO notes VALUES (1, 3, NULL, 1, false), (2, 4, NULL, 2, false)";
    let filling = view("placing", &placing("notes"));
    let mut site = Site::new(&[&nullable(NOTES), &nullable(PLACED), &filling, rows]).await;
    site.move_to("2/3/").await;
    site.repair["materialized_views_to_refresh"][0]["target_keys"] = json!(["text"]);
    let report = site.world.indexer().repair(&site.options(), &Silent).await.unwrap();
    let failures: String = report.failures().map(|it| it.error.to_string()).collect();
    assert_mentions(failures, &["`notes` has several rows with the key (NULL)", "`id`"]);
    assert_eq!(site.select("traversal_path", "placed FINAL WHERE id = 1").await, ["1/3/"]);

    site.repair["materialized_views_to_refresh"][0]["target_keys"] = json!(["id", "text"]);
    assert_eq!(site.repair().await, "");
    assert_eq!(site.select("traversal_path", "placed FINAL WHERE id = 1").await, ["2/3/"]);
}

#[tokio::test]
async fn a_table_that_keeps_several_rows_of_a_key_is_refused_until_they_are_told_apart() {
    for column in ["text", "version"] {
        let history =
            PLACED.replace("(traversal_path, id)", &format!("(traversal_path, id, {column})"));
        let filling = view("placing", &placing("notes"));
        let mut site = Site::new(&[
            NOTES,
            &history,
            &filling,
            "INSERT INTO notes VALUES (1, 3, 'open', 1, false)",
        ])
        .await;
        site.move_to("2/3/").await;
        site.world.sql("INSERT INTO notes VALUES (1, 3, 'closed', 2, false)").await;
        let report = site.world.indexer().repair(&site.options(), &Silent).await.unwrap();
        let failures: String = report.failures().map(|it| it.error.to_string()).collect();
        assert_mentions(failures, &["`placed` has several rows with the key (1)", column]);
        assert_eq!(site.placed().await, ["1 closed 2/3/", "1 open 1/3/"]);

        site.repair["materialized_views_to_refresh"][0]["target_keys"] = json!(["id", column]);
        assert_eq!(site.repair().await, "");
        assert_eq!(site.placed().await, ["1 closed 2/3/", "1 open 2/3/"]);
    }
}
