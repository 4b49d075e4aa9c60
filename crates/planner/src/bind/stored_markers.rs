//! The version and the tombstones of a table that no ontology describes.

use ontograph_ontology::Location;

use super::markers::Deletion;
use crate::convert::{self, Clock, Value};
use crate::lake::{LakeTable, Replicator};
use crate::problem::Problem;

/// What a table's engine and its replicator say.
#[derive(Debug, Clone)]
pub(crate) struct StoredMarkers {
    /// The engine's, as an `Int128`.
    pub version: Option<(String, Clock)>,
    /// A test that is never NULL.
    pub tombstone: String,
}

impl StoredMarkers {
    pub fn of(name: &str, table: &LakeTable, at: &Location) -> Result<Self, Problem> {
        let mut engine = table.replacing_columns().into_iter();
        let version = engine.next().and_then(|column| value(name, table, &column, at));
        let replicated = Replicator::of(table).into_iter().flat_map(|it| it.deletions);
        let mut tests = Vec::new();
        for column in engine.chain(replicated.map(String::from)) {
            if let Some(value) = value(name, table, &column, at) {
                tests.push(Deletion::column(&column, table, at).test(&value)?);
            }
        }
        tests.dedup();
        let tombstone = if tests.is_empty() { "false".into() } else { tests.join(" OR ") };
        Ok(Self { version: version.as_ref().map(convert::ticks).transpose()?, tombstone })
    }
}

/// A column as an `Int128`, if it is an integer or a time.
pub(crate) fn column_ticks(
    name: &str,
    table: &LakeTable,
    column: &str,
    at: &Location,
) -> Option<(String, Clock)> {
    convert::ticks(&value(name, table, column, at)?).ok()
}

fn value(name: &str, table: &LakeTable, column: &str, at: &Location) -> Option<Value> {
    let (data_type, written) = (table.columns.get(column)?.clone(), at.with(column.to_owned()));
    Some(Value::new(sql::name(column), data_type, name, written))
}
