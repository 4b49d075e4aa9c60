//! A view of the graph or a query's answer, read whole.

use std::collections::HashMap;

use ontograph_ontology::{TableName, yaml::Value};
use ontograph_warehouse::{Error, Rows, Statement, Warehouse};
use serde::Deserialize;

use super::{cell, graph::Graph};
use crate::{Cause, failure::unknown};

const UNKNOWN_DATABASE: u32 = 81;
const NO_ROWS: &str = "the answer cannot be read as rows; write the query as a `SELECT`";

pub(super) struct View {
    columns: Vec<Column>,
    /// Those of the view that the reader may not read.
    hidden: Vec<Column>,
    /// Each value in its one spelling, by column.
    pub rows: Vec<HashMap<String, String>>,
}

#[derive(Deserialize)]
struct Column {
    name: String,
    #[serde(rename = "type")]
    data_type: String,
}

impl View {
    pub async fn read(graph: &Graph<'_>, name: &TableName) -> Result<Self, Cause> {
        let (mut columns, mut hidden) = (columns_of(graph.owner, graph, name).await?, Vec::new());
        if graph.tenant.is_some() {
            // ClickHouse lists to a reader only the columns that are granted.
            let granted = columns_of(graph.reader, graph, name).await?;
            (columns, hidden) =
                columns.into_iter().partition(|it| granted.iter().any(|open| open.name == it.name));
        }
        let items = sql::list(columns.iter().map(|it| cell::read(&it.name, &it.data_type)));
        let select = format!("SELECT {items} FROM {}", sql::table(graph.database, name));
        let rows: Vec<serde_json::Value> =
            graph.reader.fetch(with_all_digits(select.into())).await?;
        let spell = |row: &serde_json::Value| {
            let cell = |it: &Column| (it.name.clone(), cell::stored(&row[&it.name], &it.data_type));
            columns.iter().map(cell).collect()
        };
        Ok(Self { rows: rows.iter().map(spell).collect(), columns, hidden })
    }

    /// The number of its rows, which are not fetched.
    pub async fn count(graph: &Graph<'_>, name: &TableName) -> Result<u64, Cause> {
        #[derive(Deserialize)]
        struct Count {
            rows: u64,
        }
        let count = format!("SELECT count() AS rows FROM {}", sql::table(graph.database, name));
        match graph.reader.fetch::<Count>(count).await {
            Ok(counts) => Ok(counts.iter().map(|it| it.rows).sum()),
            Err(error) => {
                Err(columns_of(graph.owner, graph, name).await.err().unwrap_or(error.into()))
            }
        }
    }

    /// Runs a query as it is written, and keeps the order of its rows.
    pub async fn answer(reader: &Warehouse, query: Statement) -> Result<Self, Cause> {
        let query = with_all_digits(query)
            .setting("output_format_json_quote_64bit_integers", 1)
            .setting("output_format_json_named_tuples_as_objects", 0);
        let started = reader.stream(query, "JSONCompactEachRowWithNamesAndTypes").await;
        let mut download = Rows::new(started.map_err(explain)?);
        let mut lines = Vec::<Vec<serde_json::Value>>::new();
        while let Some(more) = download.next().await.map_err(explain)? {
            lines.extend(more);
        }
        let [names, types, rows @ ..] = lines.as_slice() else {
            return Err(Cause::Invalid(NO_ROWS.into()));
        };
        let text = |value: &serde_json::Value| value.as_str().unwrap_or_default().to_owned();
        let columns = names.iter().zip(types);
        let columns: Vec<_> =
            columns.map(|(name, it)| Column { name: text(name), data_type: text(it) }).collect();
        let spell = |row: &Vec<serde_json::Value>| {
            let cells = columns.iter().zip(row);
            cells.map(|(it, value)| (it.name.clone(), cell::stored(value, &it.data_type))).collect()
        };
        Ok(Self { rows: rows.iter().map(spell).collect(), columns, hidden: Vec::new() })
    }

    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|it| it.name.as_str())
    }

    pub fn holds_floats(&self, column: &str) -> bool {
        self.columns.iter().any(|it| it.name == column && it.data_type.contains("Float"))
    }

    /// `value` as it would be spelled in `column`.
    pub fn expected(&self, column: &str, value: &Value) -> Result<String, Cause> {
        match self.columns.iter().find(|known| known.name == column) {
            Some(known) if matches!(value, Value::Map(_)) && cell::is_text(&known.data_type) => {
                Err(Cause::Invalid(format!(
                    "`{column}` is stored as text; write its document as that text, in single quotes"
                )))
            }
            Some(known) => Ok(cell::expected(value, &known.data_type)),
            None if self.hidden.iter().any(|it| it.name == column) => Err(Cause::Invalid(format!(
                "a tenant may not read `{column}`; leave it out, or list it under `hidden`"
            ))),
            None => Err(unknown("column", column, self.column_names())),
        }
    }
}

async fn columns_of(
    reader: &Warehouse,
    graph: &Graph<'_>,
    view: &TableName,
) -> Result<Vec<Column>, Cause> {
    let columns = Statement::new(
        "SELECT name, type FROM system.columns \
         WHERE database = {database:String} AND table = {view:String} ORDER BY position",
    );
    let columns = columns.param("database", graph.database).param("view", view);
    let columns: Vec<Column> = reader.fetch(columns).await?;
    if columns.is_empty() {
        let problem = format!("the graph has no view `{view}`; put an `index` step before this");
        return Err(Cause::Invalid(problem));
    }
    Ok(columns)
}

fn with_all_digits(query: Statement) -> Statement {
    query
        .setting("output_format_json_quote_decimals", 1)
        .setting("output_format_json_quote_64bit_floats", 1)
        .setting("output_format_json_quote_denormals", 1)
}

fn explain(error: Error) -> Cause {
    match error {
        Error::UnexpectedRows { .. } => Cause::Invalid(NO_ROWS.into()),
        _ if error.code() == Some(UNKNOWN_DATABASE) => {
            Cause::Invalid(format!("{error}; a query needs an `index` step before it"))
        }
        _ => error.into(),
    }
}
