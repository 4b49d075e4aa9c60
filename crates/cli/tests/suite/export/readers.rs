//! Readers that we did not write open the exports.

use std::process::Command;

use serde_json::{Value, json};

use super::watch_id;
use super::world::{self, NAME, path};
use crate::rig::{Rights, World};
use crate::support::{self, assert_mentions};

fn open(world: &World, name: &str) -> Value {
    let python = std::env::var_os("ONTOGRAPH_TEST_PYTHON").expect(
        "run .ci/readers, or name a Python with pyarrow and networkx in ONTOGRAPH_TEST_PYTHON",
    );
    let mut command = Command::new(python);
    command.args(["-c", include_str!("readers.py")]).arg(path(world, name));
    serde_json::from_str(&support::run(&mut command).success()).unwrap()
}

fn rows(file: &Value) -> &Vec<Value> {
    file["rows"].as_array().unwrap()
}

fn lengths(files: &Value) -> [usize; 5] {
    ["Job", "Runner", "CHILD_OF", "RUNS_ON", "WATCHES"].map(|name| rows(&files[name]).len())
}

#[tokio::test]
#[ignore = "needs pyarrow; .ci/readers installs it and runs this"]
async fn pyarrow_opens_parquet() {
    let world = world::indexed(Rights::All).await;
    world.run(&["export", "parquet", "whole"]).success();
    let files = open(&world, "whole");
    assert_eq!(lengths(&files), [4, 5, 2, 4, 2]);

    let job = |id: i64| rows(&files["Job"]).iter().find(|row| row["id"] == id).unwrap();
    let full = json!({
        "id": 1, "name": NAME, "tags": ["a;b,c|d", "\"", "x\u{1f}y", "\u{fffd}"],
        "sizes": [9_007_199_254_740_993_i64, -1], "ratio": 0.1, "ok": true, "due": "1960-02-29",
        "at": "2024-01-02 03:04:05.000006+00:00", "price": "12345678901234567890.0123456789",
        "uid": "00112233-4455-6677-8899-aabbccddeeff", "state": "done", "traversal_path": "1/2/3/",
    });
    assert_eq!(job(1), &full);
    assert_eq!(
        [2, 6, i64::MIN].map(|id| &job(id)["name"]),
        [&json!(""), &json!(null), &json!("007")]
    );
    assert_eq!(
        ["due", "at", "price"].map(|name| &files["Job"]["types"][name]),
        ["date32[day]", "timestamp[us, tz=UTC]", "decimal128(38, 10)"]
    );
    let watch = json!({
        "traversal_path": "1/2/3/", "relationship_kind": "WATCHES", "source_id": 4,
        "source_kind": "Runner", "target_id": 1, "target_kind": "Job", "key": 8, "reason": "hush",
        "edge_id": watch_id(&world, "1/2/3/").await,
    });
    assert!(rows(&files["WATCHES"]).contains(&watch), "{}", files["WATCHES"]);

    world.run(&["export", "parquet", "part", "--prefix", "5"]).success();
    let files = open(&world, "part");
    assert_eq!(lengths(&files), [1, 1, 0, 1, 0]);
    assert_eq!(files["WATCHES"]["types"]["key"], "int64");
}

#[tokio::test]
#[ignore = "needs networkx; .ci/readers installs it and runs this"]
async fn networkx_opens_graphml() {
    let world = world::indexed(Rights::All).await;
    let outcome = world.run(&["export", "graphml", "whole.graphml"]);
    assert_mentions(&outcome.stderr, &["Left out 1 dangling edge.", "in 1 text,"]);
    outcome.success();
    let graph = open(&world, "whole.graphml");
    // networkx would add a node for the far end of a dangling edge.
    let (nodes, edges) = (graph["nodes"].as_object().unwrap(), graph["edges"].as_array().unwrap());
    assert_eq!((nodes.len(), edges.len(), &graph["directed"]), (9, 7, &json!(true)));

    let full = json!({
        "node_kind": "Job", "id": 1,
        "name": "a \"b\", <c>&]]>\\\r\n\t\\u{0}\\u{1b}\\u{1f};é🙂\u{fffd}\\u{ffff} ",
        "tags": json!(["a;b,c|d", "\"", "x\u{1f}y", "\u{fffd}"]).to_string(),
        "sizes": "[9007199254740993,-1]", "ratio": 0.1, "ok": true, "due": "1960-02-29",
        "at": "2024-01-02T03:04:05.000006Z", "price": "12345678901234567890.0123456789",
        "uid": "00112233-4455-6677-8899-aabbccddeeff", "state": "done", "traversal_path": "1/2/3/",
    });
    assert_eq!(nodes["Job:1"], full);
    assert_eq!(nodes["Job:2"]["ratio"], "-inf");
    assert_eq!(nodes["Job:-9223372036854775808"]["id"], i64::MIN);
    assert_eq!(
        ["Job:2", "Job:6", "Job:-9223372036854775808"].map(|id| nodes[id].get("name")),
        [Some(&json!("")), None, Some(&json!("007"))]
    );
    let data = json!({
        "relationship_kind": "WATCHES", "key": 8, "reason": "hush", "traversal_path": "1/2/3/4/",
        "edge_id": watch_id(&world, "1/2/3/4/").await,
    });
    assert!(edges.contains(&json!(["Runner:4", "Job:1", data])), "{edges:?}");
}
