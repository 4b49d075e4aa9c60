//! Queries over a sample of a source's rows, and what their answers mean.

use std::collections::BTreeSet;

use ontograph_ontology::{Code, Diagnostics, Located, Location, NodeName, Property, TableName};

use crate::convert::{self, Value, map_present};
use crate::lake::DataType;
use crate::problem::Cause;
use sql::{Relation, Select};

pub(super) const MEND_SQL: &str = "mend the SQL, which is in ClickHouse's dialect";
const LOOKED_UP: usize = 1000;
const LISTED: usize = 10;
/// How many values are shown, and how many bytes of each.
const EXAMPLES: usize = 3;
const EXAMPLE_BYTES: usize = 60;

/// One query for all the tests of one source.
#[derive(Debug)]
pub struct Probe {
    pub table: Located<TableName>,
    /// Yields one [`Sample`].
    pub query: Select,

    tests: Vec<Test>,
}

/// The rows read, those of them that count, and for each test how many items it found and some
/// of them.
pub type Sample = (u64, u64, Vec<(u64, Vec<String>)>);

/// Sampled references, to be looked for among the nodes that they name.
#[derive(Debug)]
pub struct ReferenceCheck {
    pub location: Location,
    pub table: TableName,
    /// Yields each `id` that exists.
    pub query: Select,

    ids: Vec<i64>,
    column: String,
    node: NodeName,
    is_sampled: bool,
}

#[derive(Debug)]
pub(super) struct SourceRows {
    pub table: Located<TableName>,
    pub relation: Relation,
    /// Whether a row is neither deleted nor filtered out.
    pub counts: String,
}

#[derive(Debug)]
pub(super) struct ReferredNodes {
    pub node: NodeName,
    pub id: String,
    pub rows: SourceRows,
}

#[derive(Debug)]
pub(super) struct Test {
    /// An array for each row: empty where there is nothing to say.
    pub items: String,
    pub written: Located<String>,
    kind: Kind,
}

#[derive(Debug)]
enum Kind {
    NullKey,
    Nulls { property: String },
    Conversion { needed: String },
    Ambiguous,
    Reference { node: NodeName },
    TypeNames,
    Joined { other: String },
    Labels { property: String, has_any: bool },
    References(ReferredNodes),
}

impl Test {
    pub fn null_key(value: &Value) -> Self {
        Self::rows_where(value, &format!("isNull({})", value.sql), Kind::NullKey)
    }

    pub fn nulls(value: &Value, property: &Property) -> Self {
        Self { kind: Kind::Nulls { property: property.name.to_string() }, ..Self::null_key(value) }
    }

    pub fn conversion(value: &Value, lost: &str, needed: String) -> Self {
        Self::rows_where(value, lost, Kind::Conversion { needed })
    }

    pub fn ambiguous(value: &Value, is_ambiguous: &str) -> Self {
        Self::rows_where(value, is_ambiguous, Kind::Ambiguous)
    }

    pub fn reference(values: &[Value], lost: &str, node: &NodeName) -> Option<Self> {
        let mut shown = values.first()?.clone();
        if values.len() > 1 {
            shown.written.value = sql::list(values.iter().map(|it| &it.written.value));
            let texts = values.iter().map(|it| format!("ifNull({}, 'NULL')", convert::text(it)));
            shown = shown.derive(
                format!("concatWithSeparator(', ', {})", sql::list(texts)),
                DataType::parse("String"),
            );
        }
        Some(Self::rows_where(&shown, lost, Kind::Reference { node: node.clone() }))
    }

    pub fn joined(value: &Value, lost: &str, other: &Value) -> Self {
        let other = format!("`{}` of `{}`", other.written.value, other.table);
        Self::rows_where(value, lost, Kind::Joined { other })
    }

    pub fn type_names(value: &Value, leads_nowhere: &str) -> Self {
        Self::rows_where(value, leads_nowhere, Kind::TypeNames)
    }

    pub fn labels(value: &Value, property: &Property) -> Self {
        let all = if property.list { value.sql.clone() } else { format!("[{}]", value.sql) };
        let numbers = map_present("toInt64(_og_item)", true, &all);
        let known = sql::list(property.labels.keys());
        let items = format!("arrayFilter(_og_number -> NOT has([{known}], _og_number), {numbers})");
        let has_any = !property.labels.is_empty();
        let kind = Kind::Labels { property: property.name.to_string(), has_any };
        Self { items, written: value.written.clone(), kind }
    }

    pub fn references(value: &Value, ids: &str, condition: &str, target: ReferredNodes) -> Self {
        let items = format!("if({condition}, {}, [])", map_present("_og_item", true, ids));
        Self { items, written: value.written.clone(), kind: Kind::References(target) }
    }

    fn rows_where(value: &Value, condition: &str, kind: Kind) -> Self {
        let text =
            format!("toValidUTF8(left(ifNull({}, ''), {EXAMPLE_BYTES}))", convert::text(value));
        let items = format!("if({condition}, [{text}], [])");
        Self { items, written: value.written.clone(), kind }
    }
}

impl Probe {
    /// How many of a source's rows are read.
    pub const ROWS: u64 = 100_000;

    /// `identity` is a row's key and its version, by which older copies are left out.
    pub(super) fn new(
        rows: SourceRows,
        identity: Option<(String, String)>,
        tests: Vec<Test>,
    ) -> Self {
        let (key, version) = identity.unwrap_or(("rowNumberInAllBlocks()".into(), "0".into()));
        let items = tests.iter().enumerate().map(|(index, Test { items, .. })| {
            format!("CAST(if(_og_counts, {items}, []), 'Array(String)') AS _og_items_{index}")
        });
        let first = Select::from(rows.relation)
            .named(key, "_og_key")
            .named(version, "_og_version")
            .named(rows.counts, "_og_counts")
            .items(items)
            .limit(Self::ROWS);
        let newest = Select::from(first)
            .item("*")
            .named("count() OVER ()", "_og_read")
            .order_by(["_og_version DESC", "_og_counts DESC"])
            .limit_by(1, ["_og_key"]);
        let results = tests.iter().enumerate().map(|(index, test)| {
            let some = match test.kind {
                Kind::References(_) => format!("groupArraySampleArray({LOOKED_UP}, 1)"),
                _ => format!("groupUniqArrayArray({})", Self::ROWS),
            };
            let mut some = format!("{some}(_og_items_{index})");
            if !matches!(test.kind, Kind::References(_)) {
                some = format!("arraySlice(arraySort(_og_text -> (toInt64OrZero(_og_text), _og_text), {some}), 1, {})", LISTED + 1);
            }
            format!("(sum(length(_og_items_{index})), {some})")
        });
        let sample = format!("(max(_og_read), countIf(_og_counts), [{}])", sql::list(results));
        let query = Select::from(newest).named(sample, "sample");
        Self { table: rows.table, query, tests }
    }

    /// Reports what the sample shows, and returns what must still be looked up.
    pub fn judge(
        self,
        (read, rows, results): Sample,
        found: &mut Diagnostics,
    ) -> Vec<ReferenceCheck> {
        let (table, is_sampled) = (self.table.as_str(), read >= Self::ROWS);
        let sampled = if is_sampled { "sampled " } else { "" };
        let mut lookups = Vec::new();
        for (test, (count, items)) in self.tests.into_iter().zip(results) {
            let Located { value: column, location } = test.written;
            let share = format!("{count} of {rows} {sampled}rows of `{table}`");
            let [few, many] = [EXAMPLES, LISTED].map(|most| {
                let more = if items.len() > most { " and more" } else { "" };
                sql::list(items.iter().take(most).map(|it| format!("{it:?}"))) + more
            });
            let unconverted = |message, help| (Code::UnconvertedValues, message, help);
            let (code, message, help) = match test.kind {
                _ if count == 0 => continue,
                Kind::NullKey => (
                    Code::NullValues,
                    format!("`{column}` is NULL in {share}, which yield no node"),
                    "choose a key that every row has, or leave them out with `where`",
                ),
                Kind::Nulls { property } => (
                    Code::NullValues,
                    format!(
                        "`{column}` is NULL in {share}, where `{property}` gets its type's default"
                    ),
                    "let its `storage` take NULL, or ask for the default with `nullable: false`",
                ),
                Kind::Conversion { needed } => unconverted(
                    format!("`{column}` does not fit {needed} in {share}: {few}"),
                    match needed.starts_with("Date") {
                        true => "give the property a `format`, or clean the value with `expr`",
                        false => "change the property's `type`, or clean the value with `expr`",
                    },
                ),
                Kind::Reference { node } => unconverted(
                    format!(
                        "`{column}` can be no key of `{node}` in {share}, which yield no edge for it: {few}"
                    ),
                    "check that the column holds that type's key",
                ),
                Kind::Joined { other } => unconverted(
                    format!(
                        "`{column}` can equal no {other} in {share}, which join nothing: {few}"
                    ),
                    "check the join's `on`",
                ),
                Kind::TypeNames => unconverted(
                    format!(
                        "`{column}` names no type that this can refer to in {share}, which yield no edge: {many}"
                    ),
                    "rename them under `type_mapping`, or check the relationship's `variants` and the type's key",
                ),
                Kind::Labels { property, has_any } => {
                    let more = if items.len() > LISTED { " and more" } else { "" };
                    let numbers = sql::list(items.iter().take(LISTED));
                    let reads = if has_any { "`unknown`" } else { "the bare number" };
                    let message = format!(
                        "`{property}` has no label for {numbers}{more}, so it reads {reads} in {share}"
                    );
                    (Code::UnlabelledNumbers, message, "add the labels under `values`")
                }
                Kind::Ambiguous => {
                    let cause =
                        Cause::AmbiguousDate { table: table.into(), value: column }.to_string();
                    let (what, help) = cause.rsplit_once("; ").unwrap_or((&cause, ""));
                    found.error(Code::UnconvertedValues, &location, format!("{what}: {few}"), help);
                    continue;
                }
                Kind::References(target) => {
                    let is_sampled = is_sampled || count > items.len() as u64;
                    let ids: Vec<_> = items.iter().filter_map(|it| it.parse().ok()).collect();
                    let (query, table, node) =
                        (target.lookup(&ids), target.rows.table.value, target.node);

                    lookups.push(ReferenceCheck {
                        location,
                        table,
                        query,
                        ids,
                        column,
                        node,
                        is_sampled,
                    });
                    continue;
                }
            };
            found.warning(code, &location, message, help);
        }
        lookups
    }

    /// Reports that ClickHouse failed on the rows.
    pub fn refused(at: &Location, table: &TableName, reason: &str, found: &mut Diagnostics) {
        let message = format!("ClickHouse cannot run this on the rows of `{table}`: {reason}");
        found.error(Code::RefusedSql, at, message, MEND_SQL);
    }
}

impl ReferredNodes {
    fn lookup(&self, ids: &[i64]) -> Select {
        let ids = sql::list(ids.iter().collect::<BTreeSet<_>>());
        let found = Select::from(self.rows.relation.clone())
            .named(&self.id, "_og_id")
            .filter(format!("_og_id IN ({ids})"))
            .filter(&self.rows.counts)
            .limit_by(1, ["_og_id"]);
        Select::from(found).named("_og_id", "id")
    }
}

impl ReferenceCheck {
    pub fn judge(&self, existing: &BTreeSet<i64>, found: &mut Diagnostics) {
        let Self { column, node, table, ids, .. } = self;
        let dangling: Vec<_> = ids.iter().filter(|id| !existing.contains(id)).collect();
        if dangling.len() * 2 <= ids.len() {
            return;
        }
        let sampled = if self.is_sampled { "sampled " } else { "" };
        let message = format!(
            "{} of {} {sampled}references in `{column}` point at no `{node}`",
            dangling.len(),
            ids.len()
        );
        let help = match dangling.iter().filter(|id| ***id == 0).count() * 2 > dangling.len() {
            true => "most of them are 0; if that means \"none\", set `zero_is_null: true`".into(),
            false => format!("the column may hold another type's ids, or `{table}` may lack rows"),
        };
        found.warning(Code::DanglingReferences, &self.location, message, help);
    }
}
