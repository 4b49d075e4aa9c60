//! Checks each named query against the views that the ontology defines, whether or not they exist.

use std::ops::Range;

use ontograph_ontology::{Code, Diagnostics, Location, NamedQuery, Ontology, nearest};
use ontograph_planner::emit::named_query::{
    EmptyViews, NEUTRAL_DATABASE, Nulls, Trial, can_be_tried, find_name, mentions,
};
use ontograph_warehouse::Error as Refusal;

use crate::client::{Client, Request};
use crate::error::Error;
use crate::spec::GraphSpec;
use crate::store::GraphCatalog;

/// A subquery of another table may really be run.
const MAX_SECONDS: u64 = 30;

const UNKNOWN_IDENTIFIER: u32 = 47;
const UNKNOWN_TABLE: u32 = 60;
const SYNTAX_ERROR: u32 = 62;
const UNKNOWN_DATABASE: u32 = 81;
/// What a sound query can meet because the views are stand-ins without rows, or at a limit.
const INCONCLUSIVE: [u32; 10] = [
    125, // INCORRECT_RESULT_OF_SCALAR_SUBQUERY
    153, // ILLEGAL_DIVISION
    158, // TOO_MANY_ROWS
    159, // TIMEOUT_EXCEEDED
    160, // TOO_SLOW
    241, // MEMORY_LIMIT_EXCEEDED
    349, // CANNOT_INSERT_NULL_IN_ORDINARY_COLUMN
    395, // FUNCTION_THROW_IF_VALUE_IS_NON_ZERO
    497, // ACCESS_DENIED
    636, // CANNOT_EXTRACT_TABLE_STRUCTURE
];
/// What is wrong with a query whatever values its parameters have.
const REGARDLESS_OF_VALUES: [u32; 13] = [
    42, // NUMBER_OF_ARGUMENTS_DOESNT_MATCH
    43, // ILLEGAL_TYPE_OF_ARGUMENT
    46, // UNKNOWN_FUNCTION
    UNKNOWN_IDENTIFIER,
    50, // UNKNOWN_TYPE
    UNKNOWN_TABLE,
    SYNTAX_ERROR,
    UNKNOWN_DATABASE,
    179, // MULTIPLE_EXPRESSIONS_FOR_ALIAS
    184, // ILLEGAL_AGGREGATION
    207, // AMBIGUOUS_IDENTIFIER
    215, // NOT_AN_AGGREGATE
    386, // NO_COMMON_TYPE
];

pub(super) async fn check_queries(
    spec: &GraphSpec,
    client: &Client,
    found: &mut Diagnostics,
) -> Result<(), Error> {
    if spec.ontology.queries.is_empty() {
        return Ok(());
    }
    let graph = GraphCatalog::read(client).await?;
    let existing = graph.tables.values().filter(|it| it.is_view).map(|it| it.name.as_str());
    let [views, strict_views] = [Nulls::Allowed, Nulls::Removed]
        .map(|nulls| EmptyViews::new(&spec.ontology, &spec.layout(1), existing.clone(), nulls));
    for query in &spec.ontology.queries {
        if !can_be_tried(query) {
            let message =
                format!("the query `{}` is not checked, since it is no `SELECT`", query.name);
            let help = "expect its answer in a scenario";
            found.warning(Code::NotChecked, &query.written.location, message, help);
            continue;
        }
        // Users may keep tables of their own beside the views.
        let database = match graph.taken.iter().any(|table| mentions(query, table)) {
            true => &spec.databases.graph,
            false => NEUTRAL_DATABASE,
        };
        let mut trial = views.trial(query);
        let mut refused = refusal(client, &trial, database).await?;
        if refused.is_none() && query.sql.contains('\'') {
            trial = strict_views.trial(query);
            let strict = refusal(client, &trial, database).await?;
            refused = strict.filter(|(_, reason)| blames_constant(query, reason));
        }
        if let Some((code, reason)) = refused {
            let refused = Refused { ontology: &spec.ontology, query, trial: &trial };
            refused.report(code, &reason, &views, found);
        }
    }
    Ok(())
}

/// The server's code and its reason.
async fn refusal(
    client: &Client,
    trial: &Trial,
    database: &str,
) -> Result<Option<(u32, String)>, Error> {
    let request = Request::from(&trial.query).database(database);
    let request = trial.arguments.iter().fold(request, |it, (name, value)| it.param(name, value));
    let Err(error) = client.execute(request.tuning("max_execution_time", MAX_SECONDS)).await else {
        return Ok(None);
    };
    match &error {
        Error::Warehouse(refusal @ Refusal::Server { code, message })
            if INCONCLUSIVE.contains(code) || !refusal.is_transient() =>
        {
            Ok(Some((*code, message.clone())))
        }
        _ => Err(error),
    }
}

/// Whether a text in the query does not fit the type that it is compared with, as `'acme'` is no UUID.
fn blames_constant(query: &NamedQuery, reason: &str) -> bool {
    let marks = ["while converting '", "Cannot convert string '"];
    let constant = marks.iter().find_map(|mark| reason.split_once(mark)?.1.split_once("' to "));
    constant.is_some_and(|(text, _)| !text.is_empty() && mentions(query, text))
}

struct Refused<'a> {
    ontology: &'a Ontology,
    query: &'a NamedQuery,
    trial: &'a Trial,
}

impl Refused<'_> {
    fn report(&self, code: u32, reason: &str, views: &EmptyViews, found: &mut Diagnostics) {
        let (name, written) = (&self.query.name, self.query.written.as_str());
        let culprit = quoted(reason).map(|name| {
            name.strip_prefix(NEUTRAL_DATABASE).and_then(|it| it.strip_prefix('.')).unwrap_or(name)
        });
        let range = match code {
            SYNTAX_ERROR => position(reason).and_then(|at| self.trial.written_at(at)),
            _ => culprit.and_then(|culprit| find_name(written, culprit)),
        };
        let at = range.clone().and_then(|range| self.locate(range));
        let at = at.as_ref().unwrap_or(&self.query.written.location);

        if let Some(help) = self.doubt(code, culprit) {
            let message = format!("the query `{name}` could not be checked: {}", plain(reason));
            return found.warning(Code::NotChecked, at, message, help);
        }
        match (code, culprit) {
            (UNKNOWN_TABLE, Some(table)) => {
                let message =
                    format!("the query `{name}` reads `{table}`, which is no view of the graph");
                let help = match nearest(table.rsplit('.').next().unwrap_or(table), views.names()) {
                    Some(similar) => format!("did you mean `{similar}`?"),
                    None => "name a view, or a table of the lake with its database".into(),
                };
                found.error(Code::MissingTable, at, message, help);
            }
            (UNKNOWN_IDENTIFIER, Some(column)) => {
                let message =
                    format!("the query `{name}` reads `{column}`, which is no column there");
                let help = match reason.split_once("Maybe you meant").and_then(|it| quoted(it.1)) {
                    Some(similar) => format!("did you mean `{similar}`?"),
                    None => "name a column of a view that it reads, or add the property".into(),
                };
                found.error(Code::MissingColumn, at, message, help);
            }
            (SYNTAX_ERROR, _) if let Some(range) = range => {
                let message =
                    format!("the query `{name}` has a syntax error at `{}`", &written[range]);
                found.error(Code::RefusedSql, at, message, "mend it; `sql` must be one query");
            }
            _ => {
                let message = format!("ClickHouse refuses the query `{name}`: {}", plain(reason));
                found.error(Code::RefusedSql, at, message, "mend the query");
            }
        }
    }

    /// What to do, if the refusal does not prove the query wrong.
    fn doubt(&self, code: u32, culprit: Option<&str>) -> Option<&'static str> {
        let parameters = self.query.parameters.iter().zip(&self.trial.arguments);
        let made_up: Vec<_> =
            parameters.filter(|it| it.0.default.is_none()).map(|it| &it.1.1).collect();
        let blames_value = made_up.iter().any(|value| culprit == Some(value.as_str()));
        if INCONCLUSIVE.contains(&code) {
            Some("it was tried on views without rows; expect its answer in a scenario")
        } else if blames_value || !made_up.is_empty() && !REGARDLESS_OF_VALUES.contains(&code) {
            Some("it was tried with made-up values; give its parameters a `default`")
        } else {
            None
        }
    }

    /// The place in the file of a part of the query. YAML's indentation and quotes shift it, but
    /// keep the order, so the same text is counted in both.
    fn locate(&self, range: Range<usize>) -> Option<Location> {
        let (written, start) = (self.query.written.as_str(), &self.query.written.location);
        let files = self.ontology.files().iter().filter(|(path, _)| start.file.ends_with(*path));
        let file = std::str::from_utf8(files.max_by_key(|(path, _)| path.len())?.1).ok()?;
        let part = written.get(range.clone())?;
        let earlier = written.get(..range.start)?.matches(part).count();
        let lines = (1..).zip(file.trim_start_matches('\u{feff}').lines());
        let places = lines.skip(start.line.saturating_sub(1)).flat_map(|(line, text)| {
            text.match_indices(part).map(move |(at, _)| (line, text[..at].chars().count() + 1))
        });
        let (line, column) = places.filter(|it| *it >= (start.line, start.column)).nth(earlier)?;
        Some(Location { file: start.file.clone(), line, column, length: part.chars().count() })
    }
}

/// The first name that the server's message has in quotes.
fn quoted(message: &str) -> Option<&str> {
    let (_, rest) = message.split_at(message.find(['`', '\''])?);
    let (mark, rest) = rest.split_at(1);
    Some(rest.split_once(mark)?.0)
}

fn position(message: &str) -> Option<usize> {
    message.split_once("at position ")?.1.split([' ', ':']).next()?.parse().ok()
}

/// Without the parts that quote the trial.
fn plain(reason: &str) -> &str {
    let ends = [". In query ", ": while executing", ". Left key "].map(|it| reason.find(it));
    &reason[..ends.into_iter().flatten().min().unwrap_or(reason.len())]
}
