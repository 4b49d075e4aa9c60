//! Holds each rollup against a direct aggregation, in Rust, of the nodes that readers see.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::expected::line;
use super::world::World;

/// A rollup's view, its node type's, and the property that it measures.
const ROLLUPS: [(&str, &str, &str); 2] =
    [("gl_tasks_weekly", "gl_task", "score"), ("gl_notes_weekly", "gl_note", "id")];

/// It holds after any run, also one that leaves the nodes behind the lake.
pub async fn compare(world: &World) -> Result<(), String> {
    for (view, nodes, measured) in ROLLUPS {
        let expected = aggregate(&world.read(nodes).await, measured);
        let lines = |rows: &[Value]| rows.iter().map(|it| line(view, it)).collect::<BTreeSet<_>>();
        let found = world.read(view).await;
        if found.len() != expected.len() || lines(&found) != lines(&expected) {
            let (found, expected) = (lines(&found), lines(&expected));
            let (missing, surplus) = (&expected - &found, &found - &expected);
            return Err(format!("missing: {missing:#?}\nsurplus: {surplus:#?}"));
        }
    }
    Ok(())
}

fn aggregate(nodes: &[Value], measured: &str) -> Vec<Value> {
    let mut groups: BTreeMap<_, Vec<&Value>> = BTreeMap::new();
    for node in nodes.iter().filter(|it| it["mentioned"].as_array().is_none_or(|it| it.len() < 2)) {
        // Nodes are due on a Saturday, or on the Monday after it.
        let monday = match node["due"].as_str() {
            None => continue,
            Some("1970-01-03 00:00:00.000000") => "1969-12-29 00:00:00",
            Some("1970-01-05 00:00:00.000000") => "1970-01-05 00:00:00",
            Some(other) => panic!("no node is due at {other}"),
        };
        let key = (node["traversal_path"].as_str(), monday, node["title"].as_str());
        groups.entry(key).or_default().push(node);
    }
    let rows = groups.into_iter().map(|((path, monday, title), nodes)| {
        let mut values: Vec<_> = nodes.iter().filter_map(|it| it[measured].as_i64()).collect();
        values.sort_unstable();
        let last = values.len().checked_sub(1);
        json!({
            "traversal_path": path,
            "bucket": monday,
            "title": title,
            "rows": nodes.len(),
            "total": last.map(|_| values.iter().sum::<i64>()),
            "twice_the_median": last.map(|last| values[last / 2] + values[last.div_ceil(2)]),
        })
    });
    rows.collect()
}
