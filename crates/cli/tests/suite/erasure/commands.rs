//! What `ontograph erase` says.

use serde_json::Value;

use super::*;
use crate::support::assert_mentions;

#[tokio::test]
async fn it_counts_first_and_then_tells_what_remains() {
    let world = world().await;
    let before = graph(&world).await;
    // It goes by the ontology that the graph has stored.
    world.write(TASK.0, "not: [yaml");
    let json = |arguments: &[&str]| -> Vec<Value> {
        let arguments = [&["erase", "--format", "json"], arguments].concat();
        serde_json::from_str(&world.run(&arguments).success()).unwrap()
    };
    let counted = json(&["--prefix", "7"]);
    let notes = counted.iter().find(|it| it["table"] == "v1_gl_note").unwrap();
    assert_eq!((&notes["version"], &notes["rows"]), (&1.into(), &1.into()));
    assert_eq!((graph(&world).await, json(&["--list"])), (before, vec![]));

    let erased = world.run(&["erase", "--prefix", "7", "--yes"]);
    assert_mentions(&erased.stderr, &["What remains", &world.sandbox.lake, "--lift"]);
    assert_mentions(erased.success(), &["v1_gl_task", "remaining"]);
    assert_erased(&world, "without files").await;
    assert_eq!(json(&["--tenant", "7", "--yes"]), [Value::Null; 0]);
    assert_eq!(json(&["--list"]).iter().map(|it| &it["subject"]).collect::<Vec<_>>(), ["7/"]);

    for (call, code, cause) in [
        ("--prefix 77 --lift", 1, "77/"),
        ("--prefix 0/ --yes", 2, "no owner"),
        ("--prefix 7//10 --yes", 2, "one slash"),
        ("--prefix acme/web --yes", 2, "not made of ids"),
        ("--prefix 077 --yes", 2, "not made of ids"),
        ("--prefix 77/*", 2, "not made of ids"),
        ("--prefix / --yes", 2, "one slash"),
        ("--tenant 0 --yes", 2, "above 0"),
        ("--tenant 7 --prefix 7", 2, "cannot be used with"),
        ("--yes", 2, "--prefix"),
    ] {
        let call: Vec<_> = ["erase"].into_iter().chain(call.split(' ')).collect();
        assert_mentions(world.run(&call).failure(code), &[cause]);
    }
}
