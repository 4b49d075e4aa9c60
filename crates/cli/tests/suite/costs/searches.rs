//! A reference that goes `by` a property costs what has changed, on either side.

use super::written;
use crate::rig::World;

const ROWS: u64 = 1_000_000;
const FILES: [(&str, &str); 2] = [
    (
        "nodes/user.yaml",
        "node_type: User
properties: { id: { type: int64 }, email: { type: string }, visits: { type: int64 } }
etl: { source: users }",
    ),
    (
        "nodes/message.yaml",
        "node_type: Message
properties: { id: { type: int64 } }
etl: { source: messages, edges: { sender: { to: User, as: SENT_BY, by: email } } }",
    ),
];

#[tokio::test]
async fn one_changed_value_among_a_million_reads_little_of_either_table() {
    let lake = format!(
        "CREATE TABLE users (id Int64, email String, visits Int64) ENGINE ReplacingMergeTree ORDER BY id;
         INSERT INTO users SELECT number, concat('u', number), 0 FROM numbers({ROWS});
         CREATE TABLE messages (id Int64, sender String) ENGINE ReplacingMergeTree ORDER BY id;
         INSERT INTO messages SELECT number, concat('u', number * 7919 % {ROWS}) FROM numbers({ROWS})"
    );
    let world = World::stock(&FILES, &lake).await;
    world.index().await;

    // Message 1 is from u7919, and message 2 from u15838.
    let changes = [
        ("INSERT INTO users VALUES (7919, 'u7919', 1)", &["User +1 -0"][..], "1 7919, 2 15838"),
        (
            "INSERT INTO users VALUES (7919, 'new', 1)",
            &["Message +1 -0", "User +1 -0", "SENT_BY +0 -1"],
            "2 15838",
        ),
        ("INSERT INTO messages VALUES (2, 'new')", &["Message +1 -0", "SENT_BY +1 -1"], "2 7919"),
    ];
    for (change, expected, edges) in changes {
        world.sql(change).await;
        let report = world.index().await;
        assert_eq!(written(&report), expected, "{change}");
        // That counts every table, the graph's own among them.
        assert!(report.cost.read_rows < ROWS / 20, "{change}: {:?}", report.cost);
        let query = "SELECT source_id, target_id FROM gl_edge WHERE source_id IN (1, 2)";
        assert_eq!(world.rows(query).await.join(", "), edges);
    }
}

#[tokio::test]
async fn so_does_one_that_lists_seek() {
    let message = FILES[1].1.replace("by: email", "by: email, array: true");
    let lake = "CREATE TABLE users (id Int64, email String, visits Int64) ENGINE ReplacingMergeTree ORDER BY id;
        INSERT INTO users SELECT number, concat('u', number), 0 FROM numbers(1000);
        CREATE TABLE messages (id Int64, sender Array(String)) ENGINE ReplacingMergeTree ORDER BY id;
        INSERT INTO messages SELECT number, [concat('u', number), concat('v', number)] FROM numbers(200000)";
    let world = World::stock(&[FILES[0], (FILES[1].0, &message)], lake).await;
    world.index().await;
    world.sql("INSERT INTO users VALUES (5, 'v6', 0)").await;
    let cost = world.index().await.cost;
    assert!(cost.read_rows < 100_000, "{cost:?}");
    let query = "SELECT source_id, target_id FROM gl_edge WHERE source_id IN (5, 6)";
    assert_eq!(world.rows(query).await, ["6 5", "6 6"]);

    // Too many entries to list for the index.
    world
        .sql("INSERT INTO users SELECT number, concat('v', number + 1), 0 FROM numbers(1000)")
        .await;
    world.index().await;
    assert_eq!(
        world.value("SELECT countIf(source_id = target_id + 1), count() FROM gl_edge").await,
        "1000 1000"
    );
}
