//! The `expect` step: compares the graph's views, and the answers of queries, with the rows that a
//! scenario lists.

mod answer;
mod cell;
mod end;
mod graph;
mod hidden;
mod matching;
mod view;

use ontograph_ontology::{Located, Location, Rollup, TableName, yaml::Value};
use view::View;

use crate::{
    Cause, Failure,
    expectation::{Expectation, Rows},
    failure::{At, unknown},
    json::Row,
};

pub(crate) use graph::Graph;

const MAX_SHOWN_ROWS: usize = 40;

/// Whose rows are being compared.
#[derive(Clone, Copy)]
enum Subject {
    Node,
    Edge,
    Rollup,
    Answer { is_ordered: bool },
}

impl Subject {
    /// The floats of a rollup or a query are computed, so their last digits are noise.
    fn matches(self, view: &View, column: &str, expected: &str, stored: &str) -> bool {
        let is_computed = || match self {
            Self::Node | Self::Edge => false,
            Self::Rollup => stored.contains('.'),
            Self::Answer { .. } => view.holds_floats(column),
        };
        let floats = expected.parse::<f64>().ok().zip(stored.parse::<f64>().ok());
        let is_close = |(a, b): (f64, f64)| a.is_finite() && (a - b).abs() <= a.abs() * 1e-12;
        expected == stored || floats.is_some_and(is_close) && is_computed()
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
        let view = &graph.node(name).at(&name.location)?.table;
        diffs.extend(diff_view(graph, name, Subject::Node, rows, view).await?);
    }
    for (name, rows) in expected.edges.iter() {
        let known = graph.ontology.relationships.iter().map(|it| it.name.as_str());
        let relationship = graph.ontology.relationship(name);
        let relationship = relationship.ok_or_else(|| unknown("relationship", name, known));
        let view = &relationship.at(&name.location)?.view;
        diffs.extend(diff_view(graph, name, Subject::Edge, rows, view).await?);
    }
    for (name, rows) in expected.rollups.iter() {
        let known = graph.ontology.rollups.iter().map(|it| it.name.as_str());
        let rollup = graph.ontology.rollup(name).ok_or_else(|| unknown("rollup", name, known));
        let view = &rollup.at(&name.location)?.table;
        diffs.extend(diff_view(graph, name, Subject::Rollup, rows, view).await?);
    }
    for question in &expected.queries {
        let answer::Answer { title, rows, is_ordered } = answer::ask(graph, question).await?;
        let (subject, found) = (Subject::Answer { is_ordered }, rows.rows.len() as u64);
        diffs.extend(match &question.rows {
            Rows::Listed(listed) => diff(graph, &title, subject, listed, rows).await?,
            Rows::Counted(count) => {
                (*count != found).then(|| heading(graph, &title, subject, *count, found))
            }
        });
    }
    for (name, properties) in expected.hidden.iter() {
        diffs.extend(hidden::readable(graph, name, properties).await?);
    }
    if diffs.is_empty() { Ok(()) } else { Err(Cause::Difference(diffs.join("\n"))).at(step) }
}

async fn diff_view(
    graph: &Graph<'_>,
    name: &Located<String>,
    subject: Subject,
    rows: &Rows,
    view: &TableName,
) -> Result<Option<String>, Failure> {
    match rows {
        Rows::Listed(rows) => {
            let view = View::read(graph, view).await.at(&name.location)?;
            diff(graph, name, subject, rows, view).await
        }
        Rows::Counted(count) => {
            let found = View::count(graph, view).await.at(&name.location)?;
            Ok((*count != found).then(|| heading(graph, name, subject, *count, found)))
        }
    }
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
        Subject::Answer { .. } => view.column_names().collect(),
    };
    let fits = |at: usize, other: usize| {
        expected[at].iter().all(|(column, cell)| {
            let stored = view.rows[other].get(column);
            stored.is_some_and(|stored| subject.matches(&view, column, cell, stored))
        })
    };
    let (mut missing, mut unexpected) = matching::leftovers(expected.len(), view.rows.len(), fits);
    let mut heading = heading(graph, name, subject, expected.len() as u64, view.rows.len() as u64);
    if missing.is_empty() && unexpected.is_empty() {
        let misplaced = (0..expected.len()).find(|at| !fits(*at, *at));
        let Some(at) =
            misplaced.filter(|_| matches!(subject, Subject::Answer { is_ordered: true }))
        else {
            return Ok(None);
        };
        heading += &format!(", in another order from row {}", at + 1);
        (missing, unexpected) = (vec![at], vec![at]);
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
    let lines = [vec![heading], abridged(missing.collect()), abridged(unexpected.collect())];
    Ok(Some(lines.concat().join("\n")))
}

fn heading(graph: &Graph<'_>, name: &str, subject: Subject, expected: u64, found: u64) -> String {
    let place = if matches!(subject, Subject::Answer { .. }) { "answer" } else { "graph" };
    let reader = graph.tenant.map(|tenant| format!(" for tenant {tenant}")).unwrap_or_default();
    format!("  {name}: {expected} expected, {found} in the {place}{reader}")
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
