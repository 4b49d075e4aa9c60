//! How a source's rows are read: as expressions over its own columns.

use ontograph_ontology::Source;

use super::identity::{Evidence, Identity, Rows};
use super::input::Input;
use super::order::RowOrder;
use super::query::QUERY_FILTER;
use crate::convert::{self, Clock, Value};
use crate::lake::{Class, DataType};
use crate::problem::Problem;

#[derive(Debug, Clone)]
pub(crate) struct Reading {
    pub order: RowOrder,
    pub identity: Identity,
    /// Leave out lake rows without a key, and those that only cancel another.
    pub conditions: Vec<String>,
    /// Tells the copies of one row apart: a hash of the table's sorting key.
    pub copy: String,
    /// The path as the lake spells it.
    pub stored: Option<String>,
    /// Whether all rows of a copy are stored under one path.
    pub copy_has_one_path: bool,
    pub version: String,
    pub watermark: Option<(String, Clock)>,
    pub tombstone: String,
    /// Every column that the definition reads, in a form that can be hashed.
    pub hashed: Vec<String>,
    /// The column by which a first build is split into key ranges.
    pub range_column: Option<(String, DataType)>,
    /// Where the key is a hash, no index finds its rows. So the ledger keeps this sorting column.
    pub locator: Option<(String, DataType)>,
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

pub(super) fn path_text(path: &Value) -> String {
    match path.data_type.nullable {
        true => format!("ifNull({}, '')", convert::text(path)),
        false => convert::text(path),
    }
}

impl Reading {
    /// Call it last: the hash covers the columns that have been read by then.
    pub(super) fn new(evidence: &Evidence<'_>, identity: Identity) -> Result<Self, Problem> {
        let Evidence { input, sorting, path, .. } = *evidence;
        let markers = &input.markers;
        let version = markers.version.as_ref().map(|it| input.marker(it)).transpose()?;
        let tombstone = markers.clear_tombstone(input)?;
        let stored = path.map(path_text);
        let mut copy: Vec<_> = sorting.items.iter().map(|(item, _)| item.clone()).collect();
        let copy_has_one_path = copy.is_empty() || path.is_some_and(|it| copy.contains(&it.sql));
        if copy.is_empty() {
            copy.extend(stored.clone());
        }
        // Their text can be read back without loss.
        let plain = |(item, name): &(String, Option<String>)| {
            let data_type = input.table.columns.get(name.as_ref()?)?;
            let is_plain =
                matches!(data_type.class, Class::Integer | Class::Text | Class::Date | Class::Uuid);
            (is_plain && !data_type.nullable && input.table.has_parts())
                .then(|| (item.clone(), data_type.bare()))
        };
        let range_column = sorting.items.first().and_then(plain);
        let is_path = |item: &String| path.is_some_and(|it| it.sql == *item);
        let locator = sorting.items.iter().find(|(item, _)| !is_path(item)).and_then(plain);
        let locator = locator.filter(|_| identity.key.column.is_none());
        let watermark = markers.watermark.as_ref().map(|it| input.unhashed(|| input.marker(it)));
        let watermark = watermark.map(|value| convert::ticks(&value?)).transpose()?;
        let columns =
            input.read_columns().into_iter().map(|(name, data_type)| match data_type.class {
                // The text of such a value does not say its type.
                Class::Dynamic => {
                    let base_name = data_type.base_name().to_lowercase();
                    format!("toString({0}), {base_name}Type({0})", sql::name(name))
                }
                Class::Structure | Class::Other => format!("toString({})", sql::name(name)),
                _ if data_type.holds_dynamic() || data_type.base_name().starts_with("Time") => {
                    format!("toString({})", sql::name(name))
                }
                _ => sql::name(name),
            });
        // `FINAL` can show a row that cancels a state which has not arrived.
        let sign = input.table.collapsing_columns().into_iter().next();
        let is_state = sign.map(|sign| format!("{} > 0", sql::name(sign)));
        Ok(Self {
            order: input.order.clone(),
            conditions: identity.key.present.iter().cloned().chain(is_state).collect(),
            identity,
            copy: if copy.is_empty() { "toUInt64(0)".into() } else { hash(copy) },
            stored,
            copy_has_one_path,
            version: version
                .map_or(Ok("toInt128(0)".into()), |it| convert::ticks(&it).map(|it| it.0))?,
            watermark,
            tombstone,
            hashed: columns.collect(),
            range_column,
            locator,
        })
    }

    /// Equal for equal rows. `copy` is [`Self::copy`], or an alias of it.
    pub fn hash(&self, copy: &str) -> String {
        hash(std::iter::once(copy.to_owned()).chain(self.hashed.clone()))
    }

    /// Tells the rows of a key apart, if it can have several.
    pub fn row(&self) -> Option<String> {
        match &self.identity.rows {
            Rows::One => None,
            Rows::By(values) => Some(hash(values.clone())),
            Rows::Each => Some("_og_hash".into()),
        }
    }
}

/// In a tuple, a NULL is hashed like any other value.
fn hash(values: impl IntoIterator<Item = String>) -> String {
    format!("cityHash64(tuple({}))", sql::list(values))
}
