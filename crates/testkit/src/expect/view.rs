//! A view of the graph, read whole.

use std::collections::HashMap;

use ontograph_ontology::{TableName, yaml::Value};
use ontograph_warehouse::Statement;
use serde::Deserialize;

use super::{cell, graph::Graph};
use crate::{Cause, failure::unknown};

pub(super) struct View {
    columns: Vec<Column>,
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
        let columns = Statement::new(
            "SELECT name, type FROM system.columns \
             WHERE database = {database:String} AND table = {view:String} ORDER BY position",
        );
        let columns = columns.param("database", graph.database).param("view", name);
        let columns: Vec<Column> = graph.warehouse.fetch(columns).await?;
        if columns.is_empty() {
            let problem =
                format!("the graph has no view `{name}`; put an `index` step before this");
            return Err(Cause::Invalid(problem));
        }
        let items = sql::list(columns.iter().map(|it| cell::read(&it.name, &it.data_type)));
        let select =
            Statement::new(format!("SELECT {items} FROM {}", sql::table(graph.database, name)))
                .setting("output_format_json_quote_decimals", 1)
                .setting("output_format_json_quote_64bit_floats", 1)
                .setting("output_format_json_quote_denormals", 1);
        let rows: Vec<serde_json::Value> = graph.warehouse.fetch(select).await?;
        let spell = |row: &serde_json::Value| {
            let cell = |it: &Column| (it.name.clone(), cell::stored(&row[&it.name], &it.data_type));
            columns.iter().map(cell).collect()
        };
        Ok(Self { rows: rows.iter().map(spell).collect(), columns })
    }

    /// `value` as it would be spelled in `column`.
    pub fn expected(&self, column: &str, value: &Value) -> Result<String, Cause> {
        match self.columns.iter().find(|known| known.name == column) {
            Some(known) => Ok(cell::expected(value, &known.data_type)),
            None => Err(unknown("column", column, self.columns.iter().map(|it| &*it.name))),
        }
    }
}
