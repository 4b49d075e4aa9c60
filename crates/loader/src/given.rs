//! Inserts a few rows that a program holds, with the checks that the rows of a JSON file get.
//!
//! It needs no staging table, and reads the columns of all tables at once. So most inserts cost one
//! statement.

use std::collections::BTreeMap;

use ontograph_warehouse::{Error, Statement, Warehouse};
use serde::Deserialize;

use super::Options;
use super::cell::Cell;
use super::error::excerpt;
use super::rows::{SETTINGS, checked, json_member, misreads_early_fractions};
use super::schema::{Field, choose_spellings};
use super::table::Column;
use super::values::{Kind, Profile, bare_type};

/// Each value as JSON text, with the exact name of its column.
pub type GivenRow<'a> = Vec<(&'a str, String)>;

/// `row` and `cell` are positions in what was given, from 0.
#[derive(Debug, thiserror::Error)]
pub enum RowProblem {
    #[error("there is no such table")]
    UnknownTable { known: Vec<String> },
    #[error("there is no such column")]
    UnknownColumn { row: usize, cell: usize, known: Vec<String> },
    #[error("{reason}")]
    Value { row: usize, cell: usize, reason: String },
    /// For no single value, as when it breaks a constraint.
    #[error("{error}")]
    Refused { row: usize, error: Error },
    #[error(transparent)]
    Warehouse(#[from] Error),
}

/// Remembers the columns of one database.
#[derive(Debug)]
pub struct Inserter {
    database: String,
    tables: Option<BTreeMap<String, Vec<Column>>>,
}

/// Each cell with the position of its column in the table.
type Cells = Vec<(usize, Cell)>;

impl Inserter {
    pub fn new(database: &str) -> Self {
        Self { database: database.into(), tables: None }
    }

    /// Call it after anything that may have created or changed a table.
    pub fn forget_tables(&mut self) {
        self.tables = None;
    }

    /// Sends nothing unless all values fit. The rows land as they are, also when they repeat or
    /// replace each other. Unlike in a file, a NULL never stands for its column's default.
    pub async fn insert(
        &mut self,
        warehouse: &Warehouse,
        table: &str,
        rows: &[GivenRow<'_>],
    ) -> Result<(), RowProblem> {
        let tables = match &mut self.tables {
            Some(tables) => tables,
            unread => unread.insert(read_tables(warehouse, &self.database).await?),
        };
        let Some(columns) = tables.get(table) else {
            return Err(RowProblem::UnknownTable { known: tables.keys().cloned().collect() });
        };
        if rows.is_empty() {
            return Ok(());
        }
        let rows = rows.iter().enumerate().map(|(at, row)| cells(at, row, columns));
        let rows = rows.collect::<Result<Vec<_>, _>>()?;

        // The server is asked how it reads early times only if there is one.
        let lines = match spell(&rows, &fields(&rows, columns, true)) {
            Ok(lines) => lines,
            Err(problem) => match spell(&rows, &fields(&rows, columns, false))? {
                _ if misreads_early_fractions(warehouse).await? => return Err(problem),
                lines => lines,
            },
        };
        let insert = format!("INSERT INTO {} FORMAT JSONEachRow", sql::name(table));
        let insert = reading_rows(insert)
            .database(&self.database)
            .setting("async_insert", 0)
            .setting("insert_deduplicate", 0)
            .setting("optimize_on_insert", 0);
        let Err(error) = warehouse.insert(insert, lines.as_bytes()).await else { return Ok(()) };
        let Some(row) = blamed_row(&error) else { return Err(error.into()) };
        let cells = rows.get(row).map_or(&[][..], Vec::as_slice);
        Err(match misfit(warehouse, cells, &fields(&rows, columns, false)).await {
            Some((cell, reason)) => RowProblem::Value { row, cell, reason },
            None => RowProblem::Refused { row, error },
        })
    }
}

fn reading_rows(sql: String) -> Statement {
    (SETTINGS.into_iter())
        .fold(Statement::new(sql), |statement, (name, value)| statement.setting(name, value))
        .setting("input_format_null_as_default", 0)
}

/// Only the server judges some values, such as an enum's label or a UUID, and it does not say which
/// it refused. So it is asked about each.
async fn misfit(
    warehouse: &Warehouse,
    cells: &[(usize, Cell)],
    fields: &[Option<Field>],
) -> Option<(usize, String)> {
    for (at, (position, cell)) in cells.iter().enumerate() {
        let Some(Field { column, .. }) = &fields[*position] else { continue };
        let line = spell(&[vec![(*position, cell.clone())]], fields).ok()?;
        let structure = sql::text(format!("{} {}", sql::name(&column.name), column.type_name));
        let read = format!("SELECT * FROM format(JSONEachRow, {structure}, {})", sql::text(line));
        if let Err(error) = warehouse.execute(reading_rows(read)).await {
            let (value, name) = (excerpt(cell.text()), excerpt(&column.name));
            let kind = bare_type(&column.type_name);
            let reason = format!("{value} in column {name} is not a valid {kind}; mend it");
            return blamed_row(&error).map(|_| (at, reason));
        }
    }
    None
}

fn blamed_row(error: &Error) -> Option<usize> {
    let message = error.to_string();
    let number = message.rsplit_once("at row ")?.1.split(|it: char| !it.is_ascii_digit()).next()?;
    number.parse::<usize>().ok()?.checked_sub(1)
}

async fn read_tables(
    warehouse: &Warehouse,
    database: &str,
) -> Result<BTreeMap<String, Vec<Column>>, Error> {
    #[derive(Deserialize)]
    struct Listed {
        table: String,
        #[serde(flatten)]
        column: Column,
    }
    let list = format!(
        "SELECT table, name, type, default_kind FROM system.columns WHERE database = {}",
        sql::text(database)
    );
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for Listed { table, column } in warehouse.fetch(list).await? {
        tables.entry(table).or_default().push(column);
    }
    Ok(tables)
}

fn cells(row: usize, given: &GivenRow<'_>, columns: &[Column]) -> Result<Cells, RowProblem> {
    let mut cells = Cells::new();
    for (cell, (name, json)) in given.iter().enumerate() {
        let refuse = |reason| RowProblem::Value { row, cell, reason };
        let Some(position) = columns.iter().position(|it| it.name == *name) else {
            let known = columns.iter().map(|it| it.name.clone()).collect();
            return Err(RowProblem::UnknownColumn { row, cell, known });
        };
        let column = &columns[position];
        if !column.is_stored_as_given() && !column.is_ephemeral() {
            let name = excerpt(name);
            return Err(refuse(format!(
                "the table computes its column {name} itself; leave it out"
            )));
        }
        cells.push((position, Cell::from_json(json).map_err(|it| refuse(it.to_string()))?));
    }
    Ok(cells)
}

/// One for each column, with the spelling that the given values suggest.
fn fields(rows: &[Cells], columns: &[Column], refuses_early_fractions: bool) -> Vec<Option<Field>> {
    let mut profiles: Vec<_> = columns.iter().map(|_| Profile::default()).collect();
    for (line, row) in (1..).zip(rows) {
        for (position, cell) in row {
            if !columns[*position].type_name.contains("String") {
                profiles[*position].add(cell, line, None);
            }
        }
    }
    let targets = columns.iter().cloned().map(Some).collect();
    let mut fields = choose_spellings(targets, &profiles, None, &Options::default());
    for field in fields.iter_mut().flatten() {
        field.spelling.refuses_early_fractions = refuses_early_fractions;
    }
    fields
}

fn spell(rows: &[Cells], fields: &[Option<Field>]) -> Result<String, RowProblem> {
    let mut lines = String::new();
    for (row, cells) in rows.iter().enumerate() {
        let mut members = Vec::new();
        for (at, (position, cell)) in cells.iter().enumerate() {
            let Some(field) = &fields[*position] else { continue };
            let refuse = |reason| RowProblem::Value { row, cell: at, reason };
            let value = checked(cell, field).map_err(refuse)?;
            if value.is_none() && !takes_null(field) {
                let (name, type_name) = (excerpt(&field.column.name), &field.column.type_name);
                return Err(refuse(format!(
                    "the column {name} is a {type_name}, which cannot be NULL; \
                     give it a value, or leave it out for its default"
                )));
            }
            members.push(json_member(cell, field, value).concat());
        }
        lines += &format!("{{{}}}\n", members.join(","));
    }
    Ok(lines)
}

/// Of the types that are not checked here, the server decides.
fn takes_null(field: &Field) -> bool {
    field.column.type_name.contains("Nullable(")
        || matches!(field.kind, Kind::Loose(_) | Kind::Other)
}
