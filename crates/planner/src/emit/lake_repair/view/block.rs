//! A view sees only the block that is inserted. This proves that what it yields for a row does not
//! depend on the rest of that block, so that it can be run over any rows.

use super::query::{Part, Query, Relation, Tokens, aliased, conjuncts, list, step, unwrapped};
use crate::emit::lake_repair::Qualified;
use sql::levels;

const BLOCK_FUNCTIONS: [&str; 11] = [
    "blockNumber",
    "blockSerializedSize",
    "blockSize",
    "lowCardinalityIndices",
    "neighbor",
    "rowNumberInAllBlocks",
    "rowNumberInBlock",
    "runningAccumulate",
    "runningConcurrency",
    "runningDifference",
    "runningDifferenceStartingWithFirstValue",
];

const SECOND_READ: &str = "a second read of its base table";

/// What makes a query depend on the block, if anything does. An aggregate without `GROUP BY` needs
/// no test here, since such a query cannot pass a key on.
pub(super) fn dependence(query: &Query<'_>, base: &Qualified, keys: &[String]) -> Option<String> {
    for (at, &(keyword, body)) in query.clauses.iter().enumerate() {
        let is_harmless = match keyword {
            "WITH" => at == 0,
            "SELECT" | "FROM" | "PREWHERE" | "WHERE" | "ORDER" | "SETTINGS" => true,
            "LIMIT" => keys.iter().all(|key| is_by(query, body, key)),
            _ => false,
        };
        if !is_harmless {
            return Some(format!("`{keyword}{}`", if keyword == "GROUP" { " BY" } else { "" }));
        }
        for expression in expressions(keyword, body) {
            if let Some(word) = across_rows(expression) {
                return Some(format!("`{word}`"));
            }
            if reads(query, expression, base) {
                return Some(SECOND_READ.into());
            }
        }
    }
    for part in query.parts().iter().skip(1) {
        let has = |word| part.kind.iter().any(|it| it.is(word));
        // An inner `ANY` keeps one left row for each partner.
        if has("RIGHT") || has("FULL") || has("PASTE") || (has("ANY") && !has("LEFT")) {
            let words: Vec<_> = part.kind.iter().map(|it| it.text).collect();
            return Some(format!("`{} JOIN`", words.join(" ")));
        }
        if let Some(word) = across_rows(part.condition) {
            return Some(format!("`{word}`"));
        }
        if reads(query, part.condition, base)
            || (reads(query, part.relation, base) && !only_narrows(query, part, base))
        {
            return Some(SECOND_READ.into());
        }
    }
    match query.left() {
        Relation::Query(inner) => dependence(&inner, base, keys),
        _ => None,
    }
}

/// A clause without the relations and the named queries, which are judged where they are read.
fn expressions<'a>(keyword: &str, body: Tokens<'a>) -> Vec<Tokens<'a>> {
    match keyword {
        "FROM" => Vec::new(),
        "WITH" => list(body).filter(|it| step(it).is_none()).collect(),
        _ => vec![body],
    }
}

/// A window or a function that looks at other rows, outside any subquery.
fn across_rows<'a>(tokens: Tokens<'a>) -> Option<&'a str> {
    if tokens.iter().any(|it| it.is("SELECT")) {
        return None;
    }
    tokens.iter().find_map(|it| match it.is("OVER") || BLOCK_FUNCTIONS.contains(&it.text) {
        true => Some(it.text),
        false => across_rows(&it.inner),
    })
}

/// Whether a `GROUP` or `LIMIT` clause keeps the values of a column apart.
fn is_by<'a>(query: &Query<'a>, body: Tokens<'a>, column: &str) -> bool {
    let items = body.splitn(2, |it| it.is("BY")).nth(1).unwrap_or_default();
    list(items).any(|item| query.column(item) == Some(column))
}

/// Whether any of this reads the base, itself or through a named query.
fn reads<'a>(query: &Query<'a>, tokens: Tokens<'a>, base: &Qualified) -> bool {
    levels(tokens).into_iter().any(|level| {
        (0..level.len()).any(|at| match &level[at..] {
            _ if level[..at].last().is_some_and(|it| it.is(".") || it.is("AS")) => false,
            [database, dot, table, rest @ ..] if dot.is(".") => {
                database.names(&base.0)
                    && table.names(&base.1)
                    && !rest.first().is_some_and(|it| it.is("."))
            }
            [word, ..] => {
                query.steps.iter().rposition(|(name, _)| word.names(name)).is_some_and(|at| {
                    let earlier = Query { clauses: Vec::new(), steps: query.steps[..at].to_vec() };
                    reads(&earlier, query.steps[at].1, base)
                })
            }
            [] => false,
        })
    })
}

/// Whether a joined query reads the base only to leave out rows that have no partner anyway, as in
/// `JOIN (… WHERE note IN (SELECT id FROM notes)) AS labels ON labels.note = notes.id`.
fn only_narrows<'a>(query: &Query<'a>, part: &Part<'a>, base: &Qualified) -> bool {
    let Relation::Query(joined) = query.read(part.relation) else { return false };
    let of_joined = |value: Tokens<'a>| match value {
        [table, _, column] if table.name.as_deref() == part.alias => column.name.as_deref(),
        _ => None,
    };
    let pair = |theirs, ours| Some((of_joined(theirs)?, query.column(ours)?));
    let pairs: Vec<_> = match part.condition {
        [how, condition @ ..] if how.is("ON") => (conjuncts(condition).into_iter())
            .filter_map(|it| match it.split(|it| it.is("=")).collect::<Vec<_>>()[..] {
                [left, right] => pair(left, right).or_else(|| pair(right, left)),
                _ => None,
            })
            .collect(),
        [_, columns @ ..] => list(unwrapped(columns))
            .filter_map(|it| Some((it.first()?.name.as_deref()?, query.column(it)?)))
            .collect(),
        [] => Vec::new(),
    };
    pairs.into_iter().any(|(theirs, ours)| {
        is_narrowed(&joined, theirs, base, &|values| holds_all(values, query, ours))
    })
}

/// Whether the base is read only as `column IN (…)`, for a set that `is_whole`, and each value of
/// that column is worked on apart.
fn is_narrowed<'a>(
    query: &Query<'a>,
    output: &'a str,
    base: &Qualified,
    is_whole: &dyn Fn(&Query<'a>) -> bool,
) -> bool {
    let Some(column) = query.output(output) else { return false };
    let is_harmless = |condition: Tokens<'a>| match condition {
        [value @ .., is, set] if is.is("IN") && query.column(value) == Some(column) => {
            !reads(query, condition, base) || is_whole(&Query::new(&set.inner, &query.steps))
        }
        _ => !reads(query, condition, base) && across_rows(condition).is_none(),
    };
    let are_clauses_harmless = query.clauses.iter().enumerate().all(|(at, &(keyword, body))| {
        let keeps_apart = match keyword {
            "WHERE" | "PREWHERE" => return conjuncts(body).into_iter().all(is_harmless),
            "WITH" => at == 0,
            "GROUP" | "LIMIT" => is_by(query, body, column),
            "SELECT" | "FROM" | "HAVING" | "ORDER" | "SETTINGS" => true,
            _ => false,
        };
        let is_plain = |it: &Tokens<'a>| !reads(query, it, base) && across_rows(it).is_none();
        keeps_apart && expressions(keyword, body).iter().all(is_plain)
    });
    let are_parts_harmless = query.parts().iter().enumerate().all(|(at, part)| {
        let is_read = reads(query, part.relation, base);
        let is_sided = part.kind.iter().any(|it| ["RIGHT", "FULL", "PASTE"].contains(&it.text));
        match query.read(part.relation) {
            Relation::Query(inner) if is_read && at == 0 => {
                is_narrowed(&inner, column, base, is_whole)
            }
            _ => !is_read && !is_sided && !reads(query, part.condition, base),
        }
    });
    are_clauses_harmless && are_parts_harmless
}

/// Whether `values` yields each value that `column` has in the left relation of `query`.
fn holds_all<'a>(values: &Query<'a>, query: &Query<'a>, column: &'a str) -> bool {
    let ([("SELECT", item), ("FROM", _)], [own]) = (&values.clauses[..], &values.parts()[..])
    else {
        return false;
    };
    let item = match item {
        [first, item @ ..] if first.is("DISTINCT") => item,
        item => item,
    };
    let Some(listed) = values.column(aliased(item).0) else { return false };
    let text = |relation: Tokens<'a>| relation.iter().map(|it| it.text).collect::<Vec<_>>();
    let left = query.parts().first().map(|it| text(it.relation));
    match query.left() {
        _ if left == Some(text(own.relation)) => listed == column,
        Relation::Query(inner) => {
            inner.output(column).is_some_and(|column| holds_all(values, &inner, column))
        }
        _ => false,
    }
}
