//! The `expect` step: compares the graph's views with the rows that a scenario lists.

mod cell;
mod end;
mod graph;
mod matching;
mod view;

use ontograph_ontology::{Location, Rollup, yaml::Value};
use view::View;

use crate::{
    Cause, Failure,
    failure::{At, unknown},
    json::Row,
    scenario::Expectation,
};

pub(crate) use graph::Graph;

const MAX_SHOWN_ROWS: usize = 40;

/// Whose rows are being compared.
#[derive(Clone, Copy)]
enum Subject {
    Node,
    Edge,
    Rollup,
}

impl Subject {
    /// A rollup's floats are computed, so their last digits are noise.
    fn matches(self, expected: &str, stored: &str) -> bool {
        let floats = expected.parse::<f64>().ok().zip(stored.parse::<f64>().ok());
        let floats = floats.filter(|_| matches!(self, Self::Rollup) && stored.contains('.'));
        expected == stored || floats.is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-12)
    }
}

/// A row as a scenario names its parts: an edge has `from` and `to`, such as `Job 1`.
type Cells = Vec<(String, String)>;

pub(crate) async fn compare(
    graph: &Graph<'_>,
    expected: &Expectation,
    step: &Location,
) -> Result<(), Failure> {
    let mut diffs = Vec::new();
    for (name, rows) in expected.nodes.iter() {
        let node = graph.node(name).at(&name.location)?;
        let view = View::read(graph, &node.table).await.at(&name.location)?;
        diffs.extend(diff(graph, name, Subject::Node, rows, view).await?);
    }
    for (name, rows) in expected.edges.iter() {
        let known = graph.ontology.relationships.iter().map(|it| it.name.as_str());
        let relationship = graph.ontology.relationship(name);
        let relationship = relationship.ok_or_else(|| unknown("relationship", name, known));
        let view = View::read(graph, &relationship.at(&name.location)?.view).await;
        diffs.extend(diff(graph, name, Subject::Edge, rows, view.at(&name.location)?).await?);
    }
    for (name, rows) in expected.rollups.iter() {
        let known = graph.ontology.rollups.iter().map(|it| it.name.as_str());
        let rollup = graph.ontology.rollup(name).ok_or_else(|| unknown("rollup", name, known));
        let view = View::read(graph, &rollup.at(&name.location)?.table).await;
        diffs.extend(diff(graph, name, Subject::Rollup, rows, view.at(&name.location)?).await?);
    }
    if diffs.is_empty() { Ok(()) } else { Err(Cause::Difference(diffs.join("\n"))).at(step) }
}

async fn diff(
    graph: &Graph<'_>,
    name: &str,
    subject: Subject,
    rows: &[Row],
    mut view: View,
) -> Result<Option<String>, Failure> {
    let mut expected: Vec<Cells> = Vec::new();
    for row in rows {
        let mut cells = Cells::new();
        for (column, value) in row.iter() {
            let cell = cell(graph, subject, column, value, &view).await.at(&column.location)?;
            cells.push((column.value.clone(), cell));
        }
        expected.push(cells);
    }
    let mut shown = match subject {
        Subject::Node => vec!["id"],
        Subject::Rollup => vec!["traversal_path", Rollup::BUCKET],
        Subject::Edge => {
            view.rows.iter_mut().for_each(end::add_stored);
            vec!["from", "to"]
        }
    };
    let (missing, unexpected) =
        matching::leftovers(expected.len(), view.rows.len(), |at, other| {
            expected[at].iter().all(|(column, cell)| {
                view.rows[other].get(column).is_some_and(|stored| subject.matches(cell, stored))
            })
        });
    if missing.is_empty() && unexpected.is_empty() {
        return Ok(None);
    }

    for (column, _) in expected.iter().flatten() {
        shown.extend((!shown.contains(&column.as_str())).then_some(column.as_str()));
    }
    let missing = missing.into_iter().map(|at| {
        let cell = |column: &str| expected[at].iter().find(|(name, _)| name == column);
        line('-', shown.iter().filter_map(|column| Some((*column, &cell(column)?.1))))
    });
    let unexpected = unexpected.into_iter().map(|at| {
        line('+', shown.iter().filter_map(|column| Some((*column, view.rows[at].get(*column)?))))
    });
    let (expected, stored) = (expected.len(), view.rows.len());
    let heading = format!("  {name}: {expected} expected, {stored} in the graph");
    let lines = [vec![heading], abridged(missing.collect()), abridged(unexpected.collect())];
    Ok(Some(lines.concat().join("\n")))
}

async fn cell(
    graph: &Graph<'_>,
    subject: Subject,
    column: &str,
    value: &Value,
    view: &View,
) -> Result<String, Cause> {
    match (subject, column) {
        (Subject::Edge, "from" | "to") => end::expected(graph, value).await,
        _ => view.expected(column, value),
    }
}

fn line<'a>(sign: char, cells: impl Iterator<Item = (&'a str, &'a String)>) -> String {
    let cells: Vec<_> = cells.map(|(column, cell)| format!("{column}: {cell}")).collect();
    format!("  {sign} {{ {} }}", cells.join(", "))
}

fn abridged(mut lines: Vec<String>) -> Vec<String> {
    lines.sort();
    if lines.len() > MAX_SHOWN_ROWS {
        let hidden = lines.split_off(MAX_SHOWN_ROWS).len();
        lines.push(format!("    ... and {hidden} more"));
    }
    lines
}
