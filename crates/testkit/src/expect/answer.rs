//! Asks a query of the graph.

use ontograph_ontology::ArgumentError;
use ontograph_planner::emit::named_query::without_format;
use ontograph_warehouse::Statement;
use sql::Token;

use super::{graph::Graph, hidden::ACCESS_DENIED, view::View};
use crate::failure::{At, unknown};
use crate::{Cause, Failure, expectation::Question};

/// The rows of a query of any language, to be compared with those that are expected.
pub(super) struct Answer {
    /// What was asked, for a message.
    pub title: String,
    pub rows: View,
    pub is_ordered: bool,
}

pub(super) async fn ask(graph: &Graph<'_>, question: &Question) -> Result<Answer, Failure> {
    let (name, at) = (question.ask.as_str(), &question.ask.location);
    let known = graph.ontology.queries.iter().map(|it| it.name.as_str());
    let query = graph.ontology.query(name).ok_or_else(|| unknown("query", name, known)).at(at)?;

    let given = question.params.iter().map(|(name, value)| (name.value.clone(), value.clone()));
    let given: Vec<_> = given.collect();
    let arguments = query.arguments(&given).map_err(|error| {
        let (name, advice) = match &error {
            ArgumentError::Unknown { name, .. } | ArgumentError::NotWhole { name, .. } => {
                (Some(name), "")
            }
            _ => (None, "; add it under `params`"),
        };
        let key = question.params.iter().find(|(key, _)| Some(&key.value) == name);
        let location = key.map_or(at, |(key, _)| &key.location).clone();
        Failure { location, cause: Cause::Invalid(format!("{error}{advice}")) }
    })?;
    let statement = Statement::new(without_format(query)).database(graph.database);
    let statement =
        arguments.into_iter().fold(statement, |it, (name, value)| it.param(name, value));

    let rows = View::answer(graph.reader, statement).await.map_err(|cause| match cause {
        Cause::Warehouse(error)
            if graph.tenant.is_some() && error.code() == Some(ACCESS_DENIED) =>
        {
            Cause::Invalid(format!(
                "a tenant may not run `{name}`, which reads an `admin_only` property or a table \
                 that is no view of the graph: {error}"
            ))
        }
        cause => cause,
    });
    let given = given.iter().map(|(name, value)| format!(" {name}={value}"));
    Ok(Answer {
        title: format!("{name}{}", given.collect::<String>()),
        rows: rows.at(at)?,
        is_ordered: question.ordered.unwrap_or_else(|| orders(&sql::tokens(&query.sql))),
    })
}

/// Whether the query itself has an `ORDER BY`. One in a subquery or a window does not order the
/// answer, and one after a `UNION` orders only the last part.
fn orders(tokens: &[Token<'_>]) -> bool {
    let is = |token: &Token<'_>, words: &[&str]| {
        words.iter().any(|it| token.text.eq_ignore_ascii_case(it))
    };
    let starts_query = |token: &Token<'_>| {
        is(token.inner.first().unwrap_or(token), &["SELECT", "WITH", "ALL", "DISTINCT"])
    };
    if let [whole] = tokens {
        return orders(&whole.inner);
    }
    let pairs = || tokens.iter().zip(tokens.iter().skip(1));
    pairs().any(|(first, second)| is(first, &["ORDER"]) && is(second, &["BY"]))
        && !pairs().any(|(first, second)| {
            is(first, &["UNION", "INTERSECT", "EXCEPT"]) && starts_query(second)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_outermost_order_counts() {
        for (query, is_ordered) in [
            ("SELECT a FROM t order /* so */ by a LIMIT 3", true),
            ("(SELECT a FROM t ORDER BY a)", true),
            ("SELECT * EXCEPT (b) FROM t ORDER BY a", true),
            ("SELECT * FROM (SELECT 1 AS a UNION ALL SELECT 2) ORDER BY a", true),
            ("SELECT 'ORDER BY', `order` FROM t", false),
            ("SELECT * FROM (SELECT a FROM t ORDER BY a)", false),
            ("SELECT rank() OVER (ORDER BY a) FROM t", false),
            ("SELECT a FROM t UNION ALL SELECT a FROM u ORDER BY a", false),
            ("SELECT a FROM t ORDER BY a EXCEPT (SELECT a FROM u)", false),
        ] {
            assert_eq!(orders(&sql::tokens(query)), is_ordered, "{query}");
        }
    }
}
