//! One `SELECT`, taken apart into its clauses. It relies on the way in which the server prints SQL.

use crate::emit::lake_repair::Qualified;
use sql::Token;

pub(super) type Tokens<'a> = &'a [Token<'a>];

const CLAUSES: [&str; 14] = [
    "WITH", "SELECT", "FROM", "PREWHERE", "WHERE", "GROUP", "HAVING", "WINDOW", "QUALIFY", "ORDER",
    "LIMIT", "OFFSET", "SETTINGS", "UNION",
];
const JOIN_WORDS: [&str; 14] = [
    "GLOBAL", "ANY", "ALL", "ASOF", "SEMI", "ANTI", "LEFT", "RIGHT", "FULL", "INNER", "CROSS",
    "OUTER", "PASTE", "ARRAY",
];

#[derive(Clone)]
pub(super) struct Query<'a> {
    /// Each with its first keyword, in order.
    pub clauses: Vec<(&'a str, Tokens<'a>)>,
    /// The named queries that it can read, its own last.
    pub steps: Vec<(&'a str, Tokens<'a>)>,
}

/// What `FROM` or a `JOIN` reads.
#[derive(Clone, Copy)]
pub(super) struct Part<'a> {
    /// The words before `JOIN`.
    pub kind: Tokens<'a>,
    pub relation: Tokens<'a>,
    pub alias: Option<&'a str>,
    /// From `ON` or `USING` on.
    pub condition: Tokens<'a>,
}

pub(super) enum Relation<'a> {
    Table(Qualified),
    Query(Query<'a>),
    Other,
}

impl<'a> Query<'a> {
    pub fn new(tokens: Tokens<'a>, outer: &[(&'a str, Tokens<'a>)]) -> Self {
        let (mut clauses, mut start) = (Vec::<(&str, Tokens<'_>)>::new(), 0);
        let tokens = unwrapped(tokens);
        for (at, token) in tokens.iter().enumerate() {
            // Among the items, `EXCEPT` follows a `*`.
            let combines = (token.is("INTERSECT") || token.is("EXCEPT"))
                && clauses.last().is_none_or(|(keyword, _)| *keyword != "SELECT");
            if CLAUSES.contains(&token.text) || combines {
                start = at + 1;
                clauses.push((token.text, &[]));
            } else if let Some((_, body)) = clauses.last_mut() {
                *body = &tokens[start..=at];
            }
        }
        let mut query = Self { clauses, steps: outer.to_vec() };
        query.steps.extend(list(query.clause("WITH")).filter_map(step));
        query
    }

    pub fn clause(&self, keyword: &str) -> Tokens<'a> {
        self.clauses.iter().find(|(it, _)| *it == keyword).map_or(&[], |(_, body)| body)
    }

    /// The first is what `FROM` names.
    pub fn parts(&self) -> Vec<Part<'a>> {
        let (mut parts, mut kind) = (Vec::new(), &[][..]);
        for piece in self.clause("FROM").split(|it| it.is("JOIN") || it.is(",")) {
            let words = piece.iter().rev().take_while(|it| JOIN_WORDS.contains(&it.text)).count();
            let (piece, next_kind) = piece.split_at(piece.len() - words);
            let end = piece.iter().position(|it| it.is("ON") || it.is("USING"));
            let (named, condition) = piece.split_at(end.unwrap_or(piece.len()));
            let (relation, alias) = aliased(match named {
                [named @ .., last] if last.is("FINAL") => named,
                _ => named,
            });
            let alias = alias.or_else(|| relation.last()?.name.as_deref());
            parts.push(Part { kind, relation, alias, condition });
            kind = next_kind;
        }
        parts
    }

    pub fn read(&self, relation: Tokens<'a>) -> Relation<'a> {
        match relation {
            [only] if only.is_parenthesized() => Relation::Query(Self::new(relation, &self.steps)),
            [only] => match self.steps.iter().rposition(|(name, _)| only.names(name)) {
                Some(at) => Relation::Query(Self::new(self.steps[at].1, &self.steps[..at])),
                None => Relation::Other,
            },
            [Token { name: Some(database), .. }, dot, Token { name: Some(table), .. }]
                if dot.is(".") =>
            {
                Relation::Table((database.clone(), table.clone()))
            }
            _ => Relation::Other,
        }
    }

    pub fn left(&self) -> Relation<'a> {
        self.parts().first().map_or(Relation::Other, |part| self.read(part.relation))
    }

    /// The column of the left relation that is yielded unchanged under this name.
    pub fn output(&self, name: &'a str) -> Option<&'a str> {
        let items = match self.clause("SELECT") {
            [first, items @ ..] if first.is("DISTINCT") => items,
            items => items,
        };
        let is_named = |(value, alias): &(Tokens<'_>, Option<&str>)| match alias {
            Some(alias) => *alias == name,
            None => self.column_of_left(value) == Some(name),
        };
        if let Some((value, _)) = list(items).map(aliased).find(is_named) {
            return self.column(value);
        }
        let left = self.parts().first()?.alias;
        let is_plain = |rest: Tokens<'_>| match rest {
            [] => true,
            [how, what] => !how.is("APPLY") && !what.text.contains(name),
            _ => false,
        };
        let covers = |item: Tokens<'_>| match item {
            [star, rest @ ..] if star.is("*") => is_plain(rest),
            [table, _, star, rest @ ..] if star.is("*") => {
                table.name.as_deref() == left && is_plain(rest)
            }
            _ => false,
        };
        (list(items).any(covers) && self.definitions(name).is_empty()).then_some(name)
    }

    /// The column of the left relation that an expression is, once aliases are followed.
    pub fn column(&self, value: Tokens<'a>) -> Option<&'a str> {
        let value = match value {
            [cast, argument] if is_integer_cast(cast) && argument.is_parenthesized() => {
                &argument.inner[..]
            }
            _ => value,
        };
        let column = self.column_of_left(value)?;
        match self.definitions(column)[..] {
            [] => Some(column),
            // An `ARRAY JOIN` has no definition, and hides a column however that is named.
            [[]] => None,
            _ if value.len() > 1 => Some(column),
            [[cast, argument]] if is_integer_cast(cast) => self.column_of_left(&argument.inner),
            [definition] => self.column_of_left(definition),
            _ => None,
        }
    }

    fn column_of_left(&self, value: Tokens<'a>) -> Option<&'a str> {
        match value {
            [column] => column.name.as_deref(),
            [table, dot, column] | [_, _, table, dot, column]
                if dot.is(".")
                    && (value.len() == 3 || value[1].is("."))
                    && table.name.is_some()
                    && table.name.as_deref() == self.parts().first()?.alias =>
            {
                column.name.as_deref()
            }
            _ => None,
        }
    }

    /// The expressions that have this alias. One that cannot be told is empty.
    fn definitions(&self, name: &str) -> Vec<Tokens<'a>> {
        let mut found = Vec::new();
        for (_, body) in self.clauses.iter().filter(|(keyword, _)| *keyword != "FROM") {
            let items = list(body).map(aliased).filter(|(_, alias)| *alias == Some(name));
            found.extend(items.map(|(value, _)| match value {
                [first, rest @ ..] if first.is("DISTINCT") => rest,
                _ => value,
            }));
            if body.iter().any(|it| defines(&it.inner, name)) {
                found.push(&[]);
            }
        }
        let from = self.clause("FROM");
        let after_array = from.iter().skip_while(|it| !it.is("ARRAY")).skip(2);
        let unfolded: Vec<_> = after_array.take_while(|it| !it.is("JOIN")).collect();
        if unfolded.iter().any(|it| it.names(name)) { vec![&[]] } else { found }
    }
}

fn is_integer_cast(function: &Token<'_>) -> bool {
    ["toInt64", "toUInt64"].contains(&function.text)
}

/// Whether an alias is given inside an expression. A subquery's aliases are its own.
fn defines(tokens: Tokens<'_>, name: &str) -> bool {
    !tokens.iter().any(|it| it.is("SELECT"))
        && (tokens.windows(2).any(|pair| pair[0].is("AS") && pair[1].names(name))
            || tokens.iter().any(|it| defines(&it.inner, name)))
}

pub(super) fn list<'a>(tokens: Tokens<'a>) -> impl Iterator<Item = Tokens<'a>> {
    tokens.split(|it| it.is(",")).filter(|it| !it.is_empty())
}

/// An item of `WITH` that names a query.
pub(super) fn step<'a>(item: Tokens<'a>) -> Option<(&'a str, Tokens<'a>)> {
    match item {
        [name, is, query] if is.is("AS") && query.is_parenthesized() => {
            Some((name.name.as_deref()?, &query.inner))
        }
        _ => None,
    }
}

/// The conditions that must all hold.
pub(super) fn conjuncts<'a>(condition: Tokens<'a>) -> Vec<Tokens<'a>> {
    let condition = unwrapped(condition);
    match condition.iter().any(|it| it.is("AND")) && !condition.iter().any(|it| it.is("OR")) {
        true => condition.split(|it| it.is("AND")).flat_map(conjuncts).collect(),
        false => vec![condition],
    }
}

pub(super) fn unwrapped<'a>(tokens: Tokens<'a>) -> Tokens<'a> {
    match tokens {
        [only] if only.is_parenthesized() => unwrapped(&only.inner),
        _ => tokens,
    }
}

pub(super) fn aliased<'a>(item: Tokens<'a>) -> (Tokens<'a>, Option<&'a str>) {
    match item {
        [value @ .., is, alias] if is.is("AS") => (value, alias.name.as_deref()),
        _ => (item, None),
    }
}
