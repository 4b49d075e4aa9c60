//! The counts of what does not fit follow the lake, and are shown wherever an operator looks.

use ontograph_indexer::{Indexer, Silent};

use super::{node, unfit_after_a_run, world};
use crate::rig::{Fault, Stops, World, options};
use crate::support::assert_mentions;

async fn prices(rows: u64) -> World {
    let etl = "source: a, where: id != 0, edges: { parent: { to: A, as: UNDER } }, joins: { b: { source: b, on: { id: id } } }";
    let lake = format!(
        "CREATE TABLE a (id Int64, price String, parent String, version UInt8, deleted UInt8) ENGINE = ReplacingMergeTree(version, deleted) ORDER BY id;
        CREATE TABLE b (id Int64, size String) ENGINE = MergeTree ORDER BY id;
        INSERT INTO a SELECT number, if(number % 2, '5', 'ask'), if(number = 1, 'root', '1'), 1, 0 FROM numbers({rows})"
    );
    world(&[node("A", "price: { type: int64 }, size: { type: int64, source: b.size }", etl)], &lake)
        .await
}

#[tokio::test]
async fn they_follow_each_kind_of_change() {
    let world = prices(10).await;
    // So small a batch makes the first build stream.
    let report = world.index_with(|it| it.batch_rows = 3).await;
    assert_eq!(report.unfit.iter().map(|it| it.rows).collect::<Vec<_>>(), [1, 4]);
    let changes = [
        ("", "A.parent as UNDER 1, A.price 4"),
        (
            "INSERT INTO a VALUES (1, 'free', '', 2, 0), (2, '7', '', 2, 0), (4, 'ask', '', 2, 0)",
            "A.price 4",
        ),
        ("INSERT INTO a VALUES (4, 'ask', '', 3, 1), (6, '1', '', 0, 0)", "A.price 3"),
        ("INSERT INTO b VALUES (3, 'big'), (99, 'big')", "A.price 3, A.size 1"),
        ("ALTER TABLE a DELETE WHERE id = 8; TRUNCATE TABLE b", "A.price 2"),
        (
            "ALTER TABLE a UPDATE price = '1' WHERE id > 1; ALTER TABLE a UPDATE price = '1.5' WHERE id = 1",
            "A.price 1",
        ),
        ("ALTER TABLE a DROP COLUMN price; ALTER TABLE a ADD COLUMN price Int32", ""),
    ];
    for (change, expected) in changes {
        world.sql(change).await;
        assert_eq!(unfit_after_a_run(&world).await.join(", "), expected, "after {change}");
    }
}

#[tokio::test]
async fn a_batch_counts_once_wherever_its_run_is_stopped() {
    let world = prices(4).await;
    world.index().await;
    world.sql("INSERT INTO a VALUES (1, 'free', '', 2, 0), (7, 'ask', '', 1, 0)").await;
    let mut stops = Stops::new(Fault::Cut)
        .except(|sql| !sql.starts_with("INSERT") && !sql.starts_with("ALTER"));
    let index = async |it: Indexer| it.index(&options(|_| ()), &Silent).await;
    while stops.next(&world, index).await.is_some() {}
    assert!(stops.made("ledger_A") > 0);
    assert_eq!(unfit_after_a_run(&world).await, ["A.price 3"]);
}

#[tokio::test]
async fn the_commands_show_them() {
    let world = prices(4).await;
    world.sql("INSERT INTO b VALUES (3, 'big')").await;
    let indexed = world.run(&["index"]);
    assert_eq!(indexed.code, Some(0));
    assert_mentions(
        indexed.stderr,
        &["A: 1 row has a value that does not fit `price`", "check --sources"],
    );
    assert_mentions(world.run(&["status"]).success(), &["parent as UNDER: 1; price: 1; size: 1"]);
    let json = world.run(&["status", "--format", "json"]).success().replace([' ', '\n'], "");
    assert_mentions(json, &[r#""unfit":{"parentasUNDER":1,"price":1,"size":1}"#]);
    let checked = world.run(&["check", "--sources"]);
    let examples =
        [r#"`price` does not fit Int64 in 1 of 3 rows of `a`: "ask""#, r#"of `b`: "big""#];
    assert_mentions(checked.stdout + &checked.stderr, &examples);
}
