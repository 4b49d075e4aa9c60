//! A table of the lake, and how a file's column names map to its columns.

use std::collections::HashMap;

use ontograph_warehouse::{Error, Warehouse};
use serde::Deserialize;

use super::error::excerpt;
use super::{Options, Problem};

const NAMES_SHOWN: usize = 100;

#[derive(Debug, Clone, Deserialize)]
pub struct Table {
    pub name: String,
    pub engine: String,
    #[serde(skip)]
    pub columns: Vec<Column>,
    /// Positions in `columns`.
    #[serde(skip)]
    by_name: HashMap<String, usize>,
    /// `None` where several columns have the same normalized name.
    #[serde(skip)]
    by_normalized_name: HashMap<String, Option<usize>>,
}

#[derive(Debug, Clone, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    #[serde(default)]
    default_kind: String,
}

impl Column {
    pub fn new(name: &str, type_name: String) -> Self {
        Self { name: name.into(), type_name, default_kind: String::new() }
    }

    pub fn is_stored_as_given(&self) -> bool {
        matches!(self.default_kind.as_str(), "" | "DEFAULT")
    }

    pub fn is_enum_without_default(&self) -> bool {
        self.type_name.starts_with("Enum") && self.default_kind.is_empty()
    }

    pub fn is_ephemeral(&self) -> bool {
        self.default_kind == "EPHEMERAL"
    }
}

impl Table {
    pub async fn find(
        warehouse: &Warehouse,
        database: &str,
        name: &str,
    ) -> Result<Option<Self>, Error> {
        let (database, name) = (sql::text(database), sql::text(name));
        let tables = format!(
            "SELECT name, engine FROM system.tables WHERE database = {database} AND name = {name}"
        );
        let Some(mut table) = warehouse.fetch::<Self>(tables).await?.pop() else { return Ok(None) };
        let columns = format!(
            "SELECT name, type, default_kind FROM system.columns
             WHERE database = {database} AND table = {name} ORDER BY position"
        );
        table.columns = warehouse.fetch(columns).await?;
        for (position, Column { name, .. }) in table.columns.iter().enumerate() {
            table.by_name.insert(name.clone(), position);
            let alike = table.by_normalized_name.entry(normalize(name));
            alike.and_modify(|only| *only = None).or_insert(Some(position));
        }
        table.by_normalized_name.remove("");
        Ok(Some(table))
    }

    /// The column of that name, or else the only one that differs in case, spaces and punctuation.
    pub fn column(&self, name: &str) -> Option<&Column> {
        let exact = self.by_name.get(name).copied();
        self.columns.get(exact.or_else(|| *self.by_normalized_name.get(&normalize(name))?)?)
    }

    /// The column that a file's `name` fills, or `None` if it is to be left out.
    pub fn resolve(&self, name: &str, options: &Options) -> Result<Option<Column>, String> {
        let (shown, table) = (excerpt(name), &self.name);
        let mistake = match self.column(name) {
            Some(column) if column.is_stored_as_given() || column.is_ephemeral() => {
                return Ok(Some(column.clone()));
            }
            _ if options.ignore_unknown_columns => return Ok(None),
            Some(_) => format!("the table `{table}` computes its column {shown} itself"),
            None => {
                let names = self.columns.iter().take(NAMES_SHOWN).map(|column| &*column.name);
                let more = (self.columns.len() > NAMES_SHOWN).then_some("…");
                let names = names.chain(more).collect::<Vec<_>>().join(", ");
                format!("the table `{table}` has no column {shown} (it has {names})")
            }
        };
        Err(format!("{mistake}; mend the name, or leave it out with --ignore-unknown-columns"))
    }
}

/// Refuses a file that fills no column, or one of them twice.
pub fn check_distinct<'a>(columns: impl Iterator<Item = &'a Column>) -> Result<(), Problem> {
    let mut seen = std::collections::HashSet::new();
    for Column { name, .. } in columns {
        if !seen.insert(name) {
            let reason = format!("two of its columns mean {}; rename one", excerpt(name));
            return Err(Problem::Content(reason));
        }
    }
    match seen.is_empty() {
        true => Err(Problem::Content("it has no column to load; check its column names".into())),
        false => Ok(()),
    }
}

/// The quoted names, with commas between them.
pub fn names<'a>(columns: impl IntoIterator<Item = &'a Column>) -> String {
    columns.into_iter().map(|column| sql::name(&column.name)).collect::<Vec<_>>().join(", ")
}

fn normalize(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
