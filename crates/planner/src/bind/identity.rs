//! Which of a source's lake rows are the same row. It is decided here alone, from the engine and
//! the ontology.
//!
//! | Term | Is |
//! |---|---|
//! | key | what a batch, the queue and the ledger go by. All lake rows of a key are judged together. |
//! | row | one of a key's rows, which is current or not. Mostly a key has one. |
//! | copy | a place in the table's sorting key at which a row is stored |

use ontograph_ontology::{Origin, Source};

use super::ids::{Id, IdShape};
use super::input::Input;
use super::markers::Marker;
use crate::convert::{self, Value};
use crate::lake::{Ambiguity, Class, DataType, Merging, Replicator};
use crate::problem::{Cause, Problem};
use crate::schema::PATH;

#[derive(Debug, Clone)]
pub(crate) struct Identity {
    pub key: Key,
    pub rows: Rows,
    /// Merges provably remove only what the rules discard: they go by our version, and never put one
    /// key's row in the place of another's.
    pub trusts_merges: bool,
}

/// What tells the rows of one key apart. Each current one gives its edges, and the newest its node.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Rows {
    One,
    By(Vec<String>),
    /// Nothing replaces a row of a plain table, so any two that differ are two rows.
    Each,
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

fn sql_of(values: &[Value]) -> Vec<String> {
    values.iter().map(|value| value.sql.clone()).collect()
}

/// Hashes an array or a tuple, since two local times in one can have the same text.
fn unambiguous(value: Value) -> Value {
    match value.data_type.class {
        Class::Array(_) | Class::Tuple(_) => {
            let sql = format!("cityHash64(tuple({}))", value.sql);
            Value { sql, data_type: DataType::parse("UInt64"), ..value }
        }
        _ => value,
    }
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

    fn from_values(values: &[Value]) -> Self {
        if let [only] = values
            && only.data_type.class == Class::Integer
            && !only.data_type.nullable
        {
            let id = Id { sql: format!("toInt64({})", only.sql), nullable: false, lost: None };
            return Self::from_id(&id, values);
        }
        let texts = sql::list(values.iter().map(convert::text));
        let sql = format!("reinterpretAsInt128(sipHash128(tuple({texts})))");
        Self { sql, data_type: "Int128", present: None, column: None, parts: parts(values) }
    }
}

/// The source's sorting key, as columns where its items are columns.
pub(crate) struct SortingKey {
    /// SQL, and the column that it is.
    pub items: Vec<(String, Option<String>)>,
    /// Whether it identifies a row, because of the engine or of the author's `order_by`.
    is_unique: bool,
}

impl SortingKey {
    pub fn of(source: &Source, input: &Input<'_>) -> Result<Self, Problem> {
        let table = input.table.storing_table();
        let mut items: Vec<_> = sql::split_list(&table.sorting_key)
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
        let is_unique =
            !items.is_empty() && (source.order_by.is_some() || table.merging() != Merging::Keeps);
        Ok(Self { items, is_unique })
    }

    pub fn has(&self, column: &str) -> bool {
        self.items.iter().any(|(_, name)| name.as_deref() == Some(column))
    }
}

/// What the rows of a join table or a join become.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum LinkKind {
    Edge {
        is_parallel: bool,
    },
    /// The first `on` of its ends are the join's key. The others are its values.
    Join {
        on: usize,
        many: bool,
    },
}

impl LinkKind {
    /// Whether rows with an equal `key` yield the same link.
    fn is_told_apart(self, ends: &[Value], key: &[Value]) -> bool {
        let covers = |all: &[Value], some: &[Value]| {
            some.iter().all(|it| all.iter().any(|other| other.sql == it.sql))
        };
        match self {
            Self::Edge { .. } => covers(key, ends),
            Self::Join { on, many } => covers(key, if many { ends } else { &ends[..on] }),
        }
    }

    /// Whether several rows are expected to share their `id`.
    fn repeats_id(self, ends: &[Value]) -> bool {
        let is_id = |it: &Value| it.written.value == "id";
        matches!(self, Self::Join { on, many: true } if ends[..on].iter().any(is_id))
    }
}

/// What a source's identity is derived from.
pub(super) struct Evidence<'a> {
    pub source: &'a Source,
    pub input: &'a Input<'a>,
    pub sorting: &'a SortingKey,
    /// The column or expression that holds a row's path.
    pub path: Option<&'a Value>,
}

impl Evidence<'_> {
    /// The identity of a node's rows, and whether their key is the node's id. `values` make up that id.
    pub fn of_node(&self, origin: &Origin, values: &[Value]) -> Result<(Identity, bool), Problem> {
        let shape = IdShape::of(values);
        let columns = match origin {
            Origin::Expression(expression) => self.input.columns_of(expression),
            _ => values.iter().map(|value| value.written.value.clone()).collect(),
        };
        let is_sorted_by_id = columns.iter().all(|column| self.sorting.has(column));
        let other = match self.given()? {
            Some(given) => given,
            None if is_sorted_by_id || !self.sorting.is_unique => Vec::new(),
            None => self.unique_columns()?,
        };
        if !other.is_empty() && sql_of(&other) != sql_of(values) {
            return Ok((self.by_values(&other, Rows::One), false));
        }
        // An expression can give one id for several values of its columns, and so can a hash.
        let mut shared_by = Vec::from_iter(shape.hashed_text(values));
        if matches!(origin, Origin::Expression(_)) && is_sorted_by_id && self.sorting.is_unique {
            shared_by.extend(columns.iter().map(sql::name));
        }
        let rows = self.rows_of(&columns, shared_by);
        let key = Key::from_id(&shape.id(values, false)?, values);
        let trusts_merges = is_sorted_by_id && self.merges_by_our_version();
        Ok((Identity { key, rows, trusts_merges }, true))
    }

    /// The identity of the rows of a join table or a join. `ends` are the values that they link by.
    pub fn of_link(&self, ends: Vec<Value>, link: LinkKind) -> Result<Identity, Problem> {
        if let Some(given) = self.given()? {
            return Ok(self.by_values(&given, Rows::One));
        }
        let (input, markers, at) = (self.input, &self.input.markers, &self.source.table.location);
        let whole_row = || -> Result<Vec<_>, Problem> {
            let stored =
                input.table.columns.keys().filter(|it| !input.table.aliases.contains_key(*it));
            let wanted =
                stored.filter(|_| link == LinkKind::Edge { is_parallel: true } && self.is_plain());
            wanted.map(|column| input.column_at(column, at).map(unambiguous)).collect()
        };
        let by_id = || {
            whole_row()?;
            let rows = self.rows_of(&["id".to_owned()], Vec::new());
            Ok(self.by_values(&[input.column_at("id", at)?], rows))
        };
        let has_id = input.has("id") && (self.sorting.is_unique || !link.repeats_id(&ends));
        if has_id && self.sorting.has("id") {
            return by_id();
        }
        let mut values = self.unique_columns()?;
        // A later copy of a row may have other ends, so those cannot be its key.
        let is_marked = markers.is_replicated || !markers.deletions.is_empty();
        let is_told_apart = link.is_told_apart(&ends, &values);
        if has_id && is_marked && (values.is_empty() || !self.sorting.is_unique) {
            // In a log of events, `id` numbers the versions and not the rows.
            if is_told_apart && markers.is_replicated && Replicator::of(&input.table).is_none() {
                let sorted_by = sql::list(values.iter().map(|it| &it.written.value));
                return Err(Cause::TwoKeys { table: input.name.clone(), sorted_by }.at(at));
            }
            return by_id();
        }
        let is_recognized = !markers.recognized.is_empty();
        let is_too_coarse = !self.sorting.is_unique && !values.is_empty() && !is_told_apart;
        if (is_recognized && values.is_empty()) || (markers.is_replicated && is_too_coarse) {
            return Err(Cause::NoKey { table: input.name.clone() }.at(at));
        }
        // Nothing keeps the sorting key of a plain `MergeTree` unique.
        if values.is_empty() || (!self.sorting.is_unique && !markers.is_replicated) {
            values.extend(ends);
        }
        let rows = if self.is_plain() { Rows::Each } else { Rows::One };
        Ok(match whole_row()?.as_slice() {
            [] => self.by_values(&values, rows),
            // Keyed by the whole row, an edge keeps its id whatever other rows come. `parts` leaves
            // those columns out, so that a new one needs no rebuild.
            columns => {
                let key = Key { parts: parts(&values), ..Key::from_values(columns) };
                Identity { key, rows: Rows::One, trusts_merges: false }
            }
        })
    }

    /// Of a table that an author's query reads. `None` if nothing says which rows are versions of one.
    pub fn of_queried(&self) -> Result<Option<Identity>, Problem> {
        let values = match (self.sorting.is_unique, self.input.has("id")) {
            (true, _) => self.unique_columns()?,
            (false, true) => vec![self.input.column_at("id", &self.source.table.location)?],
            (false, false) => Vec::new(),
        };
        Ok((!values.is_empty()).then(|| self.by_values(&values, Rows::One)))
    }

    /// The author's `key`.
    fn given(&self) -> Result<Option<Vec<Value>>, Problem> {
        let Source { key, order_by, table, .. } = self.source;
        let markers = &self.input.markers;
        let (has_key, has_version) =
            (key.is_some() || order_by.is_some(), markers.version.is_some());
        let has_markers = |deletes: bool| has_version && !(deletes && markers.deletions.is_empty());
        let is_settled = |ambiguity: &Ambiguity| match *ambiguity {
            Ambiguity::Unlike { deletes } => has_key && has_markers(deletes),
            Ambiguity::Hidden { deletes } => has_markers(deletes),
            Ambiguity::Relayed => has_key || has_version,
            Ambiguity::Scattered => has_key,
            Ambiguity::Uncombined => false,
        };
        if let Some(ambiguity) = self.input.table.ambiguity.filter(|it| !is_settled(it)) {
            let table_name = self.input.name.clone();
            return Err(Cause::AmbiguousFront { table: table_name, ambiguity }.at(&table.location));
        }
        key.as_ref().map(|key| key.iter().map(|it| self.input.column(it)).collect()).transpose()
    }

    fn by_values(&self, values: &[Value], rows: Rows) -> Identity {
        let is_sorted_by = |value: &Value| self.sorting.items.iter().any(|it| it.0 == value.sql);
        let trusts_merges = values.iter().all(is_sorted_by) && self.merges_by_our_version();
        Identity { key: Key::from_values(values), rows, trusts_merges }
    }

    fn is_plain(&self) -> bool {
        let markers = &self.input.markers;
        let is_marked = markers.version.is_some() || !markers.deletions.is_empty();
        let is_merged = self.input.table.storing_table().merging() == Merging::Replaces;
        !is_marked && !is_merged && !self.sorting.is_unique && self.source.key.is_none()
    }

    /// For a key that is made of the columns `id`.
    fn rows_of(&self, id: &[String], mut columns_of_row: Vec<String>) -> Rows {
        if self.is_plain() {
            return Rows::Each;
        }
        let is_id =
            |item: &(String, Option<String>)| item.1.as_ref().is_some_and(|it| id.contains(it));
        let items = &self.sorting.items;
        // Columns ahead of the id in the sorting key may change, as a path does, and the version then
        // picks the current copy. A column after the id can only be there because the id is not unique.
        let start = match self.input.markers.version {
            Some(_) => items.iter().position(is_id).unwrap_or(items.len()),
            None => 0,
        };
        let others = items[start..].iter().filter(|it| !is_id(it) && !self.varies(it, true));
        let is_derived = self.sorting.is_unique && self.source.key.is_none();
        columns_of_row.extend(others.filter(|_| is_derived).map(|(item, _)| item.clone()));
        if columns_of_row.is_empty() { Rows::One } else { Rows::By(columns_of_row) }
    }

    /// The sorting key, without what differs among the copies of one row.
    fn unique_columns(&self) -> Result<Vec<Value>, Problem> {
        let (input, at) = (self.input, &self.source.table.location);
        let has_versions =
            input.markers.is_replicated || input.table.collapsing_columns().len() > 1;
        let items = self.sorting.items.iter().filter(|it| !self.varies(it, has_versions));
        let value = |(item, name): &(String, Option<String>)| match name {
            Some(name) => input.column_at(name, at),
            None => Ok(input.computed(item, at)),
        };
        items.map(value).collect()
    }

    /// Whether an item of the sorting key is the path, a replicator's column or, `with_markers`, one
    /// that says how new a row is or whether it is deleted.
    fn varies(&self, (item, name): &(String, Option<String>), with_markers: bool) -> bool {
        let markers = &self.input.markers;
        let is_path = name.as_deref() == Some(PATH) || self.path.is_some_and(|it| it.sql == *item);
        is_path
            || name.as_deref().is_some_and(|name| {
                markers.recognized.contains(&name) || (with_markers && markers.reads(name))
            })
    }

    fn merges_by_our_version(&self) -> bool {
        let (table, markers) = (&self.input.table, &self.input.markers);
        let engine = table.replacing_columns().into_iter().next();
        let is_wide =
            |name| table.columns.get(name).is_some_and(|it| it.class == Class::WideInteger);
        table.merging() == Merging::Replaces
            && !table.sorting_key.is_empty()
            && markers.version.as_ref().map(Marker::column) == engine.clone().map(Some)
            && !engine.as_ref().is_some_and(is_wide)
    }
}
