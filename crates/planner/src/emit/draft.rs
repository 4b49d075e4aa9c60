//! What the draft of an ontology asks of the lake's rows, in bounded memory.

use sql::{Command, Join, JoinKind, Select, TableDefinition, step, table};

use super::postgres::STAND_IN;
use crate::lake::{Class, DataType, LakeTable, Merging, Replicator};

const SAMPLED_ROWS: u64 = 1_000_000;
const SAMPLED_VALUES: u64 = 10_000;
const COMMONEST_VALUES: u64 = 100;
/// What a replicator writes for a NULL when the column cannot hold one.
const ZEROS: &str = "('0', '', '00000000-0000-0000-0000-000000000000')";

/// A table's name, and the name and the type of one of its columns.
pub type TableColumn<'a> = (&'a str, &'a str, &'a DataType);

pub fn any_row(lake: &str, name: &str) -> Select {
    Select::from(table(lake, name)).item("*").limit(1)
}

/// The `_og_rows` of a sample, and their different `_og_keys`. If the table `has_copies`, rows that
/// agree in the key and in the columns that it is `sorted_by` count once.
pub fn uniqueness(
    lake: &str,
    name: &str,
    key: &[String],
    sorted_by: &[String],
    has_copies: bool,
) -> Select {
    let read = key.iter().chain(sorted_by.iter().filter(|it| !key.contains(it))).map(sql::name);
    let rows = format!("uniqExact(tuple({}))", sql::list(read.clone()));
    let present: Vec<_> = key.iter().map(|it| format!("isNotNull({})", sql::name(it))).collect();
    let key = sql::list(key.iter().map(sql::name));
    Select::from(Select::from(table(lake, name)).items(read).limit(SAMPLED_ROWS))
        .named(if has_copies { &rows } else { "count()" }, "_og_rows")
        .named(format!("uniqExactIf(tuple({key}), {})", present.join(" AND ")), "_og_keys")
}

/// The commonest texts in a sample of a column.
pub fn commonest(lake: &str, name: &str, column: &str) -> Select {
    let texts = Select::from(table(lake, name));
    let texts = texts.named(format!("toString({})", sql::name(column)), "_og_text");
    (Select::from(texts.limit(SAMPLED_ROWS)).item("_og_text").filter("isNotNull(_og_text)"))
        .group_by(["_og_text"])
        .order_by(["count() DESC", "_og_text"])
        .limit(COMMONEST_VALUES)
}

/// A condition, for an ontology too.
pub fn equals(column: &str, value: &str) -> String {
    format!("{} = {}", sql::name(column), sql::text(value))
}

/// What a database overlooks when it compares the values of a column.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Overlooked {
    #[default]
    Nothing,
    Case,
    ClosingSpaces,
}

/// An expression for an ontology: one value that differs when any of the columns does, or NULL.
pub fn combined<'a>(columns: impl IntoIterator<Item = (&'a String, Overlooked)>) -> String {
    let value = |(column, overlooked): (&String, _)| match overlooked {
        Overlooked::Nothing => sql::name(column),
        Overlooked::Case => format!("lowerUTF8({})", sql::name(column)),
        Overlooked::ClosingSpaces => format!("trimRight({})", sql::name(column)),
    };
    let values: Vec<_> = columns.into_iter().map(value).collect();
    if let [only] = values.as_slice() {
        return only.clone();
    }
    let pieces = values.iter().map(|it| format!("encodeURLComponent(toString({it}))"));
    format!("concat({})", pieces.collect::<Vec<_>>().join(", '/', "))
}

/// The different `_og_values` and `_og_zeros` in a sample of a column, and as `_og_found` and
/// `_og_zeros_found` how many of them are keys of the target. Only rows that meet `condition` count.
pub fn overlap(
    lake: &str,
    (source, column, data_type): TableColumn<'_>,
    (target, key, key_type): TableColumn<'_>,
    condition: Option<String>,
) -> Select {
    let (name, key) = (sql::name(column), sql::name(key));
    let is_list = matches!(data_type.class, Class::Array(_));
    let item = if is_list { format!("arrayJoin({name})") } else { name };
    // As the indexer does, which brings a reference to its key's type.
    let text = "toString(assumeNotNull(_og_item))";
    let value = match key_type.class {
        Class::Integer => format!("ifNull(toString(toInt256OrNull(trimBoth({text}))), {text})"),
        Class::Uuid => format!("lower({text})"),
        _ => text.into(),
    };
    let items = Select::from(table(lake, source)).named(item, "_og_item");
    let items = items.filters(condition).limit(SAMPLED_ROWS);
    let sample = (Select::from(items).distinct().named(value, "_og_value"))
        .filter("isNotNull(_og_item)")
        .order_by([&format!("_og_value IN {ZEROS} DESC"), "cityHash64(_og_value)"])
        .limit(SAMPLED_VALUES);
    let near = Select::from(step("_og_sample"))
        .named(format!("countIf(_og_value NOT IN {ZEROS})"), "_og_values")
        .named(format!("countIf(_og_value IN {ZEROS})"), "_og_zeros");
    let keys = Select::from(table(lake, target))
        .named(format!("toString(assumeNotNull({key}))"), "_og_key")
        .filter(format!("isNotNull({key})"));
    let far = Select::from(keys)
        .named(format!("uniqExactIf(_og_key, _og_key NOT IN {ZEROS})"), "_og_found")
        .named(format!("uniqExactIf(_og_key, _og_key IN {ZEROS})"), "_og_zeros_found")
        .filter(sql::is_in("_og_key", Select::from(step("_og_sample")).item("_og_value")));
    (Select::from(near.aliased("_og_near")).with("_og_sample", sample))
        .items(["_og_values", "_og_zeros", "_og_found", "_og_zeros_found"])
        .join(Join::new(JoinKind::Cross, far, "_og_far"))
}

/// Creates a table like `stored` in the current database, for scenarios.
pub fn empty_table(name: &str, stored: &LakeTable) -> Command {
    let columns = stored.columns.iter().map(|(name, it)| format!("{} {it}", sql::name(name)));
    let versions = sql::tuple(stored.replacing_columns().iter().map(sql::name));
    let replaces = stored.merging() == Merging::Replaces;
    let key = Some(&stored.sorting_key).filter(|key| !key.is_empty());
    let definition = Box::new(TableDefinition {
        elements: columns.collect(),
        engine: Some(if replaces {
            format!("ReplacingMergeTree{versions}")
        } else {
            "MergeTree".into()
        }),
        order_by: Some(key.map_or("tuple()".into(), |key| format!("({key})"))),
        settings: key.iter().map(|_| ("allow_nullable_key", "1".into())).collect(),
        ..TableDefinition::default()
    });
    let is_mistakable = stored.is_postgres && Replicator::by_columns(stored).is_some();
    let comment = if is_mistakable { STAND_IN.into() } else { String::new() };
    let table = sql::unqualified(name);
    Command::CreateTable { table, definition, comment, must_be_new: false }
}
