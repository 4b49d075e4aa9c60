//! Queries, and the relations that they read.

use std::fmt::{self, Display};

use crate::print::{clause, in_parentheses, indent, wrapped};
use crate::quote::TableRef;

/// Whatever yields rows.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub enum Query {
    Select(Box<Select>),
    UnionAll(Vec<Query>),
    /// A query that an author wrote or a server printed. It is never looked into here.
    Authored(String),
}

pub fn union(queries: impl IntoIterator<Item = impl Into<Query>>) -> Query {
    Query::UnionAll(queries.into_iter().map(Into::into).collect())
}

/// The [`union`], unless there are no queries.
pub fn try_union(queries: impl IntoIterator<Item = Select>) -> Option<Query> {
    let mut queries = queries.into_iter().peekable();
    queries.peek().is_some().then(|| union(queries))
}

impl Query {
    /// As a subquery. `alias` is already quoted, or one of our own names.
    pub fn aliased(self, alias: impl ToString) -> Relation {
        Relation::from(self).aliased(alias)
    }
}

impl From<Select> for Query {
    fn from(select: Select) -> Self {
        Self::Select(Box::new(select))
    }
}

impl Display for Query {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Select(select) => select.fmt(formatter),
            Self::UnionAll(queries) => queries.iter().enumerate().try_for_each(|(at, query)| {
                write!(formatter, "{}{query}", if at == 0 { "" } else { "\nUNION ALL\n" })
            }),
            Self::Authored(text) => formatter.write_str(text),
        }
    }
}

/// What stands after `FROM` or `JOIN`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub struct Relation {
    source: Source,
    alias: Option<String>,
    is_final: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Table(TableRef),
    Step(String),
    Authored(String),
    Subquery(Query),
    Function { name: &'static str, arguments: Vec<String> },
}

/// A [step](Select::with) of this query or of one around it. Its name is one of our own.
pub fn step(name: impl Into<String>) -> Relation {
    Relation::of(Source::Step(name.into()))
}

/// What an author wrote after `FROM`, with its aliases and joins. It is never looked into.
pub fn authored(from: impl Into<String>) -> Relation {
    Relation::of(Source::Authored(from.into()))
}

/// A table function. Its arguments are expressions.
pub fn function(
    name: &'static str,
    arguments: impl IntoIterator<Item = impl ToString>,
) -> Relation {
    Relation::of(Source::Function { name, arguments: printed(arguments).collect() })
}

impl Relation {
    fn of(source: Source) -> Self {
        Self { source, alias: None, is_final: false }
    }

    /// A table, read with `FINAL`.
    pub fn merged(table: TableRef) -> Self {
        Self { is_final: true, ..table.into() }
    }

    /// `alias` is already quoted, or one of our own names.
    pub fn aliased(self, alias: impl ToString) -> Self {
        Self { alias: Some(alias.to_string()), ..self }
    }
}

impl From<TableRef> for Relation {
    fn from(table: TableRef) -> Self {
        Self::of(Source::Table(table))
    }
}

impl From<&TableRef> for Relation {
    fn from(table: &TableRef) -> Self {
        table.clone().into()
    }
}

impl From<Query> for Relation {
    fn from(query: Query) -> Self {
        Self::of(Source::Subquery(query))
    }
}

impl From<Select> for Relation {
    fn from(select: Select) -> Self {
        Query::from(select).into()
    }
}

impl Display for Relation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Source::Table(table) => table.fmt(formatter),
            Source::Step(text) | Source::Authored(text) => formatter.write_str(text),
            Source::Subquery(query) => formatter.write_str(&in_parentheses(&query.to_string())),
            Source::Function { name, arguments } => {
                write!(formatter, "{name}({})", arguments.join(", "))
            }
        }?;
        self.alias.iter().try_for_each(|alias| write!(formatter, " AS {alias}"))?;
        formatter.write_str(if self.is_final { " FINAL" } else { "" })
    }
}

/// The rows of another relation, set beside a query's own.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub struct Join {
    target: JoinTarget,
    is_global: bool,
    on: Vec<String>,
    using: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum JoinTarget {
    Relation(JoinKind, Relation),
    Arrays(Vec<String>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum JoinKind {
    Inner,

    Left,
    LeftAny,
    LeftSemi,

    Cross,
}

impl Join {
    /// `alias` is already quoted, or one of our own names.
    pub fn new(kind: JoinKind, relation: impl Into<Relation>, alias: impl ToString) -> Self {
        Self::to(JoinTarget::Relation(kind, relation.into().aliased(alias)))
    }

    pub fn inner(relation: impl Into<Relation>, alias: impl ToString) -> Self {
        Self::new(JoinKind::Inner, relation, alias)
    }

    pub fn left(relation: impl Into<Relation>, alias: impl ToString) -> Self {
        Self::new(JoinKind::Left, relation, alias)
    }

    /// An `ARRAY JOIN` of arrays of one length, each with the alias of its elements.
    pub fn arrays(arrays: impl IntoIterator<Item = (impl Display, impl Display)>) -> Self {
        let arrays = arrays.into_iter().map(|(array, alias)| format!("{array} AS {alias}"));
        Self::to(JoinTarget::Arrays(arrays.collect()))
    }

    fn to(target: JoinTarget) -> Self {
        Self { target, is_global: false, on: Vec::new(), using: Vec::new() }
    }

    /// Computes the relation once, on the server that took the statement.
    pub fn global(self) -> Self {
        Self { is_global: true, ..self }
    }

    /// Conditions are joined by `AND`.
    pub fn on(mut self, condition: impl ToString) -> Self {
        self.on.push(condition.to_string());
        self
    }

    pub fn using(mut self, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        self.using.extend(printed(columns));
        self
    }
}

impl Display for Join {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, relation) = match &self.target {
            JoinTarget::Relation(kind, relation) => (kind, relation),
            JoinTarget::Arrays(arrays) => {
                return write!(formatter, "ARRAY JOIN{}", wrapped(arrays));
            }
        };
        let kind = match kind {
            JoinKind::Inner => "INNER",

            JoinKind::Left => "LEFT",
            JoinKind::LeftAny => "ANY LEFT",
            JoinKind::LeftSemi => "LEFT SEMI",

            JoinKind::Cross => "CROSS",
        };
        write!(formatter, "{}{kind} JOIN {relation}", if self.is_global { "GLOBAL " } else { "" })?;
        if !self.using.is_empty() {
            write!(formatter, " USING ({})", self.using.join(", "))?;
        }
        clause(formatter, " ON", &self.on, " AND ")
    }
}

/// Each method adds to its clause, and the clauses are printed in SQL's order.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
#[must_use]
pub struct Select {
    aliases: Vec<String>,
    steps: Vec<(String, Query)>,
    is_distinct: bool,
    items: Vec<String>,
    from: Option<Relation>,
    joins: Vec<Join>,
    early_filters: Vec<String>,
    filters: Vec<String>,
    group_by: Vec<String>,
    having: Vec<String>,
    windows: Vec<String>,
    qualify: Vec<String>,
    order_by: Vec<String>,
    limit_by: Option<(u64, Vec<String>)>,
    limit: Option<String>,

    settings: Vec<String>,
    format: Option<&'static str>,
}

impl Select {
    pub fn from(relation: impl Into<Relation>) -> Self {
        Self { from: Some(relation.into()), ..Self::default() }
    }

    /// Reads a table with `FINAL`.
    pub fn from_final(table: TableRef) -> Self {
        Self::from(Relation::merged(table))
    }

    /// As a subquery. `alias` is already quoted, or one of our own names.
    pub fn aliased(self, alias: impl ToString) -> Relation {
        Relation::from(self).aliased(alias)
    }

    /// One row, from no table.
    pub fn constant() -> Self {
        Self::default()
    }

    /// A named step, which later steps and this query can read.
    pub fn with(mut self, step: &str, query: impl Into<Query>) -> Self {
        self.steps.push((step.to_owned(), query.into()));
        self
    }

    /// Names a value in `WITH`, without selecting it.
    pub fn defining(mut self, expression: impl Display, alias: &str) -> Self {
        self.aliases.push(format!("{expression} AS {alias}"));
        self
    }

    pub fn distinct(self) -> Self {
        Self { is_distinct: true, ..self }
    }

    pub fn item(self, item: impl ToString) -> Self {
        self.items([item])
    }

    pub fn items(mut self, items: impl IntoIterator<Item = impl ToString>) -> Self {
        self.items.extend(printed(items));
        self
    }

    /// `alias` is already quoted, or one of our own names.
    pub fn named(self, expression: impl Display, alias: impl Display) -> Self {
        self.item(format!("{expression} AS {alias}"))
    }

    pub fn join(mut self, join: Join) -> Self {
        self.joins.push(join);
        self
    }

    pub fn joins(mut self, joins: impl IntoIterator<Item = Join>) -> Self {
        self.joins.extend(joins);
        self
    }

    /// Conditions are joined by `AND`, so one that holds an `OR` brings its own parentheses.
    pub fn filter(self, condition: impl ToString) -> Self {
        self.filters([condition])
    }

    pub fn filters(mut self, conditions: impl IntoIterator<Item = impl ToString>) -> Self {
        self.filters.extend(printed(conditions));
        self
    }

    /// A `PREWHERE`. It comes before `FINAL`, so there it may read only the sorting key.
    pub fn filter_early(mut self, condition: impl ToString) -> Self {
        self.early_filters.push(condition.to_string());
        self
    }

    pub fn group_by(mut self, keys: impl IntoIterator<Item = impl ToString>) -> Self {
        self.group_by.extend(printed(keys));
        self
    }

    pub fn having(mut self, condition: impl ToString) -> Self {
        self.having.push(condition.to_string());
        self
    }

    /// Names a window. `definition` is what an `OVER` would hold between its parentheses.
    pub fn window(mut self, name: &str, definition: impl Display) -> Self {
        self.windows.push(format!("{name} AS ({definition})"));
        self
    }

    pub fn qualify(mut self, condition: impl ToString) -> Self {
        self.qualify.push(condition.to_string());
        self
    }

    pub fn order_by(mut self, keys: impl IntoIterator<Item = impl ToString>) -> Self {
        self.order_by.extend(printed(keys));
        self
    }

    /// Keeps the first `rows` of each value of the keys.
    pub fn limit_by(self, rows: u64, keys: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { limit_by: Some((rows, printed(keys).collect())), ..self }
    }

    pub fn limit(self, rows: impl ToString) -> Self {
        Self { limit: Some(rows.to_string()), ..self }
    }

    /// `value` is a literal.
    pub fn setting(mut self, name: &str, value: impl Display) -> Self {
        self.settings.push(format!("{name} = {value}"));
        self
    }

    /// The format of its rows. Inside an `INSERT`, that of the data which `input` reads.
    pub fn format(self, format: &'static str) -> Self {
        Self { format: Some(format), ..self }
    }

    /// For a query of a sharded table of ours, inside a statement that reads the lake. That
    /// statement is not sequential, and this table's replicas are chosen by the server.
    pub fn sequential(self) -> Self {
        self.setting("select_sequential_consistency", 1)
    }

    /// For a query of the lake, inside a [sequential](Self::sequential) one.
    pub fn not_sequential(self) -> Self {
        self.setting("select_sequential_consistency", 0)
    }
}

impl Display for Select {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.aliases.is_empty() || !self.steps.is_empty() {
            let step = |(name, query): &(String, Query)| {
                format!("{name} AS {}", in_parentheses(&query.to_string()))
            };
            let steps: Vec<_> =
                self.aliases.iter().cloned().chain(self.steps.iter().map(step)).collect();
            writeln!(formatter, "WITH\n{}", indent(&steps.join(",\n")))?;
        }
        let distinct = if self.is_distinct { " DISTINCT" } else { "" };
        write!(formatter, "SELECT{distinct}{}", wrapped(&self.items))?;
        self.from.iter().try_for_each(|from| write!(formatter, "\nFROM {from}"))?;
        self.joins.iter().try_for_each(|join| write!(formatter, "\n{join}"))?;
        clause(formatter, "\nPREWHERE", &self.early_filters, "\n  AND ")?;
        clause(formatter, "\nWHERE", &self.filters, "\n  AND ")?;
        clause(formatter, "\nGROUP BY", &self.group_by, ", ")?;
        clause(formatter, "\nHAVING", &self.having, "\n  AND ")?;
        clause(formatter, "\nWINDOW", &self.windows, ", ")?;
        clause(formatter, "\nQUALIFY", &self.qualify, "\n  AND ")?;
        clause(formatter, "\nORDER BY", &self.order_by, ", ")?;
        if let Some((rows, keys)) = &self.limit_by {
            write!(formatter, "\nLIMIT {rows} BY {}", keys.join(", "))?;
        }
        self.limit.iter().try_for_each(|rows| write!(formatter, "\nLIMIT {rows}"))?;

        clause(formatter, "\nSETTINGS", &self.settings, ", ")?;
        self.format.iter().try_for_each(|format| write!(formatter, "\nFORMAT {format}"))
    }
}

fn printed(items: impl IntoIterator<Item = impl ToString>) -> impl Iterator<Item = String> {
    items.into_iter().map(|item| item.to_string())
}
