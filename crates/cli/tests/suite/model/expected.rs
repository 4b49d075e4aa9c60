//! The graph that `ontology/` makes of a lake's current rows.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::lake::{Lake, Row, Table};
use super::rules::{Current, History, NOWHERE, Ties, current_rows};

/// The views that are compared.
pub const VIEWS: [&str; 6] =
    ["gl_task", "gl_note", "gl_space", "gl_user", "gl_edge", "gl_edge_member_of"];

/// A row of a view as one line, whatever the order of its columns.
pub fn line(view: &str, row: &Value) -> String {
    let columns: BTreeMap<_, _> = row.as_object().unwrap().iter().collect();
    format!("{view} {}", json!(columns))
}

/// Every graph that the rules allow. Only a tie makes it more than one.
pub fn graphs(lake: &Lake, history: &History) -> Vec<BTreeSet<String>> {
    let mut first = Ties { way: 0, ways: 1 };
    let mut graphs = vec![graph(lake, history, &mut first)];
    graphs.extend((1..first.ways).map(|way| graph(lake, history, &mut Ties { way, ways: 1 })));
    graphs
}

fn graph(lake: &Lake, history: &History, ties: &mut Ties) -> BTreeSet<String> {
    // Oldest first, so that the newest row is the last to write what several yield.
    let mut current = |table| {
        let mut rows = current_rows(lake, history, table, ties);
        rows.retain(|it| it.row.cells.get("state").is_none_or(|state| state != "draft"));
        rows.sort_by_key(|it| it.row.version);
        rows
    };
    let mut graph = Graph::default();

    let (metrics, mentions) = (current(Table::Metrics), current(Table::Mentions));
    for Current { row, path } in current(Table::Tasks) {
        let is_joined = |it: &&Current| it.row.number("task_id") == Some(row.id);
        let score = metrics.iter().rfind(is_joined).and_then(|it| it.row.number("score"));
        let mentioned: BTreeSet<_> =
            mentions.iter().filter(is_joined).filter_map(|it| it.row.number("user_id")).collect();
        let node = graph.node("gl_task", row.id, row, Some(&path));
        (node["score"], node["mentioned"]) = (json!(score), json!(mentioned));

        let task = Some(("Task", row.id));
        graph.edge(&path, user(row, "author_id"), "AUTHORED", task);
        graph.edge(&path, task, "ASSIGNED_TO", user(row, "assignee_id"));
        graph.edge(&path, task, "ABOUT", about(row));
        for watcher in row.cells["watcher_ids"].as_array().unwrap() {
            graph.edge(&path, task, "WATCHED_BY", watcher.as_i64().map(|id| ("User", id)));
        }
        for id in mentioned {
            graph.edge(&path, task, "MENTIONS", Some(("User", id)));
        }
    }
    for Current { row, path } in current(Table::Notes) {
        let id = row.number("number").unwrap();
        graph.node("gl_note", id, row, Some(&path));
        graph.edge(&path, user(row, "author_id"), "AUTHORED", Some(("Note", id)));
    }
    for Current { row, path } in current(Table::Spaces) {
        graph.node("gl_space", row.id, row, Some(&path));
        graph.edge(&path, user(row, "author_id"), "AUTHORED", Some(("Space", row.id)));
    }
    for row in lake.rows(Table::Users) {
        graph.node("gl_user", row.id, row, None);
        graph.edge(NOWHERE, Some(("User", row.id)), "REPORTS_TO", user(row, "user_id"));
    }
    for (table, column) in [(Table::Assignments, "work_id"), (Table::Handovers, "task_id")] {
        for Current { row, path } in current(table) {
            let task = row.number(column).map(|id| ("Task", id));
            graph.edge(&path, task, "ASSIGNED_TO", user(row, "user_id"));
        }
    }
    for Current { row, path } in current(Table::Members) {
        if let Some(mut edge) = graph.edge(&path, user(row, "user_id"), "MEMBER_OF", about(row)) {
            let identity = edge.to_string();
            edge["score"] = row.cells["score"].clone();
            graph.0.insert(("gl_edge_member_of", identity), edge);
        }
    }
    graph.0.iter().map(|((view, _), row)| line(view, row)).collect()
}

/// A node's type and id, unless the reference is NULL or names no type that fits.
type End = Option<(&'static str, i64)>;

fn user(row: &Row, column: &str) -> End {
    Some(("User", row.number(column)?))
}

fn about(row: &Row) -> End {
    let kind = match row.cells["about_type"].as_str()? {
        "Namespace" => "Space",
        "Note" => "Note",
        _ => return None,
    };
    Some((kind, row.number("about_id")?))
}

/// Rows by their view and their identity.
#[derive(Default)]
struct Graph(BTreeMap<(&'static str, String), Value>);

impl Graph {
    fn node(&mut self, view: &'static str, id: i64, row: &Row, path: Option<&str>) -> &mut Value {
        let node = self.0.entry((view, id.to_string())).or_default();
        *node = json!({ "id": id, "title": row.cells["title"] });
        if ["gl_task", "gl_note"].contains(&view) {
            let day = row.number("author_id").map(|id| 1 + id % 100 * 2);
            node["due"] = json!(day.map(|day| format!("1970-01-{day:02} 00:00:00.000000")));
        }
        if let Some(path) = path {
            node["traversal_path"] = json!(path);
        }
        node
    }

    fn edge(&mut self, path: &str, source: End, kind: &str, target: End) -> Option<Value> {
        let ((source_kind, source_id), (target_kind, target_id)) = (source?, target?);
        let edge = json!({
            "traversal_path": path,
            "relationship_kind": kind,
            "source_kind": source_kind,
            "source_id": source_id,
            "target_kind": target_kind,
            "target_id": target_id,
        });
        self.0.insert(("gl_edge", edge.to_string()), edge.clone());
        Some(edge)
    }
}
