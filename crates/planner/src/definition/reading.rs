//! How a source's rows are told apart: their key, their copies, and which copy wins.

use ontograph_ontology::Source;

use super::convert::{self, Clock};
use super::ids::Id;
use super::input::{Input, Value};
use super::query::QUERY_FILTER;
use crate::lake::{Class, DataType, Merging};
use crate::problem::Problem;
use crate::schema::PATH;
use crate::sql;

/// Expressions over the source's own columns.
#[derive(Debug, Clone)]
pub(crate) struct Reading {
    pub relation: String,
    pub key: Key,
    /// Tells the copies of one row apart: a hash of the table's sorting key.
    pub copy: String,
    /// The path as the lake spells it.
    pub stored: Option<String>,
    pub version: String,
    pub watermark: Option<(String, Clock)>,
    pub tombstone: String,
    /// Orders rows of equal version as a merge would: the last insert wins.
    pub arrival: &'static str,
    /// Covers every column that the definition reads, so that equal hashes mean equal rows.
    pub hash: String,
    /// The column at which a first build is cut.
    pub cut: Option<(String, DataType)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Key {
    pub sql: String,
    pub data_type: &'static str,
    /// Leaves out the rows that have none.
    pub present: Option<String>,
    /// The column, where the key is just that. A filter on it can use the table's index.
    pub column: Option<(String, DataType)>,
    /// The columns that it is made of, and whether each is an integer.
    pub parts: Vec<String>,
}

fn parts(values: &[Value]) -> Vec<String> {
    let is_integer = |value: &Value| value.data_type.class == Class::Integer;
    values.iter().map(|it| format!("{} {}", it.written.value, is_integer(it))).collect()
}

impl Key {
    pub fn from_id(id: &Id, values: &[Value]) -> Self {
        let column = match values {
            [only] if only.data_type.class == Class::Integer => {
                Some((only.sql.clone(), only.data_type.bare()))
            }
            _ => None,
        };
        Self {
            sql: if id.nullable { format!("assumeNotNull({})", id.sql) } else { id.sql.clone() },
            data_type: "Int64",
            present: id.nullable.then(|| format!("isNotNull({})", id.sql)),
            column,
            parts: parts(values),
        }
    }

    pub fn from_values(values: &[Value]) -> Self {
        if let [only] = values
            && only.data_type.class == Class::Integer
            && !only.data_type.nullable
        {
            let id = Id { sql: format!("toInt64({})", only.sql), nullable: false };
            return Self::from_id(&id, values);
        }
        let texts = sql::list(values.iter().map(convert::text));
        let sql = format!("reinterpretAsInt128(sipHash128(tuple({texts})))");
        Self { sql, data_type: "Int128", present: None, column: None, parts: parts(values) }
    }
}

/// The source's sorting key, as columns where its items are columns.
pub(super) struct SortingKey {
    /// SQL, and the column that it is.
    items: Vec<(String, Option<String>)>,
    /// Whether one sorting key means one row: merges say so, or the author does.
    pub is_unique: bool,
}

impl SortingKey {
    pub fn of(source: &Source, input: &Input<'_>) -> Result<Self, Problem> {
        let real = sql::split_list(&input.table.sorting_key);
        let mut items: Vec<_> = real
            .into_iter()
            .map(|item| match Some(sql::unquote(item)).filter(|name| input.has(name)) {
                Some(name) => (sql::name(&name), Some(name)),
                None => (item.to_owned(), None),
            })
            .collect();
        // A default for all sources can name columns that this one lacks; the table knows better.
        if let Some(given) = source.order_by.as_ref().filter(|_| items.is_empty()) {
            for column in given.iter().filter(|it| it.as_str() != PATH || input.has(PATH)) {
                items.push((input.column(column)?.sql, Some(column.to_string())));
            }
        }
        let is_unique = !items.is_empty()
            && (source.order_by.is_some() || input.table.merging() != Merging::Keeps);
        Ok(Self { items, is_unique })
    }

    pub fn has(&self, column: &str) -> bool {
        self.items.iter().any(|(_, name)| name.as_deref() == Some(column))
    }

    /// Its items, without the path, the version and a replicator's columns, which differ among the
    /// copies of one row.
    pub fn identity(
        &self,
        source: &Source,
        path: Option<&Value>,
        input: &Input<'_>,
    ) -> Result<Vec<Value>, Problem> {
        let version = input.marks.version_column().filter(|_| input.marks.is_replicated);
        let mut values = Vec::new();
        for (item, name) in &self.items {
            let is_path = name.as_deref() == Some(PATH) || path.is_some_and(|it| it.sql == *item);
            match name {
                _ if is_path || (name.is_some() && *name == version) => {}
                Some(name) if input.marks.recognized.contains(&name.as_str()) => {}
                Some(name) => values.push(input.column_at(name, &source.table.location)?),
                None => values.push(input.computed(item, &source.table.location)),
            }
        }
        Ok(values)
    }
}

/// The `where` filter.
pub(crate) fn filter(source: &Source, input: &Input<'_>) -> Result<Option<String>, Problem> {
    let Some(filter) = &source.filter else { return Ok(None) };
    let value = match source.query {
        Some(_) => input.column_at(QUERY_FILTER, &filter.location)?,
        None => input.expecting(filter, "Bool")?,
    };
    convert::condition(&value).map(Some)
}

impl Reading {
    /// Call it last: the hash covers the columns that have been read by then.
    pub(super) fn new(
        input: &Input<'_>,
        sorting: &SortingKey,
        key: Key,
        path: Option<&Value>,
    ) -> Result<Self, Problem> {
        let marks = &input.marks;
        let version = marks.version.as_ref().map(|it| input.mark(it)).transpose()?;
        let tombstone = marks.tombstone(input)?;
        let stored = path.map(|path| match path.data_type.nullable {
            true => format!("ifNull({}, '')", convert::text(path)),
            false => convert::text(path),
        });
        let mut copy: Vec<_> = sorting.items.iter().map(|(item, _)| item.clone()).collect();
        if copy.is_empty() {
            copy.extend(stored.clone());
        }
        let has_parts = matches!(input.table.merging(), Merging::Keeps | Merging::Replaces);
        let cut = sorting.items.first().filter(|_| has_parts).and_then(|(item, name)| {
            let data_type = input.table.columns.get(name.as_ref()?)?;
            let is_ordered = matches!(data_type.class, Class::Integer | Class::Text | Class::Date);
            (is_ordered && !data_type.nullable).then(|| (item.clone(), data_type.bare()))
        });
        let watermark = marks.watermark.as_ref().map(|it| input.unread(|| input.mark(it)));
        let watermark = watermark.map(|value| convert::ticks(&value?)).transpose()?;
        let columns =
            input.read_columns().into_iter().map(|(name, data_type)| match data_type.class {
                Class::Other => format!("toString({})", sql::name(name)),
                _ => sql::name(name),
            });
        Ok(Self {
            relation: input.relation.clone(),
            key,
            copy: if copy.is_empty() { "toUInt64(0)".into() } else { hash(copy) },
            stored,
            version: version
                .map_or(Ok("toInt128(0)".into()), |it| convert::ticks(&it).map(|it| it.0))?,
            watermark,
            tombstone,
            arrival: arrival(has_parts),
            hash: hash(std::iter::once("_og_copy".into()).chain(columns)),
            cut,
        })
    }
}

/// The highest block number of the row's part.
pub(crate) const LAST_BLOCK: &str = "toUInt64(splitByChar('_', _part)[3])";
pub(crate) const FIRST_BLOCK: &str = "toUInt64(splitByChar('_', _part)[2])";

pub(crate) fn arrival(has_parts: bool) -> &'static str {
    match has_parts {
        true => "(toUInt64(splitByChar('_', _part)[3]), _part_offset)",
        false => "(toUInt64(0), toUInt64(0))",
    }
}

/// In a tuple, a NULL is hashed like any other value.
fn hash(values: impl IntoIterator<Item = String>) -> String {
    format!("cityHash64(tuple({}))", sql::list(values))
}
