//! Queries as trees, printed with named steps.

use std::fmt::{self, Display};

use super::{indent, list, name, nested};

/// Items and conditions stay on one line up to this many characters.
const LINE: usize = 90;

#[derive(Debug, Clone, Default)]
#[must_use]
pub(crate) struct Select {
    steps: Vec<String>,
    items: Vec<String>,
    from: String,
    joins: Vec<String>,
    filters: Vec<String>,
    endings: Vec<String>,
}

impl Select {
    pub fn from(relation: impl ToString) -> Self {
        Self { from: relation.to_string(), ..Self::default() }
    }

    /// A named step, which later steps and this query can read.
    pub fn with(mut self, step: &str, query: impl ToString) -> Self {
        self.steps.push(format!("{step} AS {}", nested(query)));
        self
    }

    pub fn item(self, item: impl ToString) -> Self {
        self.items([item])
    }

    pub fn items(mut self, items: impl IntoIterator<Item = impl ToString>) -> Self {
        self.items.extend(items.into_iter().map(|item| item.to_string()));
        self
    }

    /// `alias` is already quoted, or one of our own names.
    pub fn named(self, expression: impl Display, alias: impl Display) -> Self {
        self.item(format!("{expression} AS {alias}"))
    }

    pub fn join(mut self, clause: impl ToString) -> Self {
        self.joins.push(clause.to_string());
        self
    }

    /// Conditions are joined by `AND`, so one that holds an `OR` brings its own parentheses.
    pub fn filter(self, condition: impl ToString) -> Self {
        self.filters([condition])
    }

    pub fn filters(mut self, conditions: impl IntoIterator<Item = impl ToString>) -> Self {
        self.filters.extend(conditions.into_iter().map(|condition| condition.to_string()));
        self
    }

    /// Ends a query of a sharded table of ours, inside a statement that reads the lake. That
    /// statement is not sequential, and this table's replicas are chosen by the server.
    pub fn sequential(self) -> Self {
        self.then("SETTINGS select_sequential_consistency = 1")
    }

    /// Ends a query of the lake, inside a [sequential](Self::sequential) one.
    pub fn not_sequential(self) -> Self {
        self.then("SETTINGS select_sequential_consistency = 0")
    }

    /// A clause that follows `WHERE`.
    pub fn then(mut self, clause: impl ToString) -> Self {
        self.endings.push(clause.to_string());
        self
    }
}

impl Display for Select {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.steps.is_empty() {
            writeln!(formatter, "WITH\n{}", indent(&self.steps.join(",\n")))?;
        }
        write!(formatter, "SELECT{}\nFROM {}", wrapped(&self.items), self.from)?;
        for join in &self.joins {
            write!(formatter, "\n{join}")?;
        }
        for (index, filter) in self.filters.iter().enumerate() {
            write!(formatter, "\n{} {filter}", if index == 0 { "WHERE" } else { "  AND" })?;
        }
        self.endings.iter().try_for_each(|ending| write!(formatter, "\n{ending}"))
    }
}

/// Plain names share lines. Anything computed gets its own.
fn wrapped(items: &[String]) -> String {
    let line = list(items);
    if line.len() <= LINE && !line.contains('\n') {
        return format!(" {line}");
    }
    let mut lines: Vec<String> = Vec::new();
    let mut is_open = false;
    for item in items {
        let is_plain = !item.contains(' ');
        match lines.last_mut().filter(|last| is_open && is_plain && last.len() + item.len() < LINE)
        {
            Some(last) => *last += &format!(", {item}"),
            None => lines.push(item.clone()),
        }
        is_open = is_plain;
    }
    format!("\n{}", indent(&lines.join(",\n")))
}

pub(crate) fn union(queries: impl IntoIterator<Item = Select>) -> String {
    queries.into_iter().map(|query| query.to_string()).collect::<Vec<_>>().join("\nUNION ALL\n")
}

/// Whether any of the queries yields `value`. `prefer_global_in_and_join` overlooks a union, which
/// would then be sent to the shards of a `Distributed` table.
pub(crate) fn in_any(value: impl Display, queries: impl IntoIterator<Item = Select>) -> String {
    format!("{value} GLOBAL IN {}", nested(union(queries)))
}

/// An `INSERT … SELECT`.
#[derive(Debug, Clone)]
pub struct Insert {
    head: String,
    query: String,
    lake_use: LakeUse,
}

/// What a statement does with the lake's tables.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LakeUse {
    None,
    Reads,
    Writes,
}

impl Insert {
    /// `columns` are plain names, in the order of the query's items.
    pub(crate) fn new(
        table: &str,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
        query: impl ToString,
    ) -> Self {
        let columns: Vec<_> = columns.into_iter().map(name).collect();
        let columns = wrapped(&columns);
        let head = match columns.strip_prefix(' ') {
            Some(line) => format!("INSERT INTO {table} ({line})"),
            None => format!("INSERT INTO {table} ({columns}\n)"),
        };
        Self { head, query: query.to_string(), lake_use: LakeUse::None }
    }

    pub(crate) fn reading_lake(self) -> Self {
        Self { lake_use: LakeUse::Reads, ..self }
    }

    pub(crate) fn writing_lake(self) -> Self {
        Self { lake_use: LakeUse::Writes, ..self }
    }

    pub fn lake_use(&self) -> LakeUse {
        self.lake_use
    }

    /// The same statement, on another table wherever it names `table`. Both are qualified.
    pub(crate) fn redirected(&self, table: &str, other: &str) -> Self {
        let (head, query) = (self.head.replace(table, other), self.query.replace(table, other));
        Self { head, query, ..*self }
    }

    /// The same statement, but it fails once the empty table `lease` has been dropped. One that
    /// reads the lake also fails under a filter on tables: what that hides would count as read.
    pub fn fenced(&self, lease: &str) -> String {
        let Self { head, query, lake_use } = self;
        let filtered = match lake_use {
            LakeUse::None => "",
            LakeUse::Reads | LakeUse::Writes => {
                " + throwIf(toString(getSetting('additional_table_filters')) != '{}', \
                 '`additional_table_filters` hides rows of the lake from this statement')"
            }
        };
        format!(
            "{head}\nSELECT * FROM (\n{query}\n) WHERE (SELECT count(){filtered} FROM {lease}) = 0"
        )
    }
}

impl Display for Insert {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\n{}", self.head, self.query)
    }
}
