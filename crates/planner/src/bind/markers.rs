//! Which columns say that a lake row is newer, or deleted. The ontology decides first, then the
//! table's engine, then the replicator that wrote it. A row is a tombstone if any of them says so.

use ontograph_ontology::{ColumnName, Expression, Located, Location, Recognition, Source};

use super::Note;
use super::input::{Input, bare_column};
use super::query::{QUERY_DELETED, QUERY_VERSION};
use crate::convert::{self, Value};
use crate::lake::{Class, LakeTable, Merging, Replicator};
use crate::problem::Problem;

#[derive(Debug, Clone, Default)]
pub(crate) struct Markers {
    pub version: Option<Marker>,
    pub watermark: Option<Marker>,
    /// A row is a tombstone if any of these says so.
    pub deletions: Vec<Deletion>,
    /// A replicator writes the table, so one row may stand in it several times, whatever its engine.
    pub is_replicated: bool,
    /// The columns of a replicator that was recognized, and not named.
    pub recognized: Vec<&'static str>,
    /// The default for references that do not set `zero_is_null`.
    pub zero_is_null: bool,
}

#[derive(Debug, Clone)]
pub(crate) enum Marker {
    Column(Located<ColumnName>),
    Expression(Located<Expression>),
}

#[derive(Debug, Clone)]
pub(crate) struct Deletion {
    pub marker: Marker,
    /// 1 is a live row and -1 a tombstone. As a flag, both would be tombstones.
    is_sign: bool,
}

impl Markers {
    pub fn of(source: &Source, table: &LakeTable) -> Self {
        let at = &source.table.location;
        let mut markers = Self::given(source, table);
        let recognized = Replicator::of(table).filter(|_| source.query.is_none());
        let mut engine = table.replacing_columns().into_iter();
        let (engine_version, engine_deletion) = (engine.next(), engine.next());
        let engine_version = engine_version.or(table.collapsing_columns().into_iter().nth(1));
        let is_engines =
            table.storing_table().merging() == Merging::Replaces || engine_version.is_some();
        if source.replication.is_none() {
            markers.version = engine_version.map(|name| column(&name, at));
        }
        match (source.recognition, &recognized) {
            (Recognition::Any, Some(replicator)) => {
                if source.replication.is_none() {
                    // Merges act on the engine's version, and without one on the order of inserts.
                    if !is_engines {
                        markers.version = replicator.version.map(|name| column(name, at));
                    }
                    markers.watermark = replicator.watermark.map(|name| column(name, at));
                }
                replicator.deletions.iter().for_each(|name| markers.add_deletion(name, table, at));
                markers.recognized.clone_from(&replicator.columns);
                markers.is_replicated = true;
                markers.zero_is_null = replicator.writes_zero_for_null();
            }
            (Recognition::PresetsDeletion, Some(replicator))
                if !replicator.deletions.is_empty()
                    && replicator.version == markers.version_column().as_deref() =>
            {
                markers.deletions.clear();
                replicator.deletions.iter().for_each(|name| markers.add_deletion(name, table, at));
            }
            _ => {}
        }
        let is_plain = source.replication.is_none() && source.deleted.is_none();
        if let Some(name) =
            engine_deletion.filter(|_| is_plain || source.recognition == Recognition::Any)
        {
            markers.add_deletion(&name, table, at);
        }
        markers
    }

    /// Does nothing if a deletion already reads that column.
    fn add_deletion(&mut self, name: &str, table: &LakeTable, at: &Location) {
        if !self.deletions.iter().any(|it| it.marker.reads(name)) {
            self.deletions.push(Deletion::column(name, table, at));
        }
    }

    fn given(source: &Source, table: &LakeTable) -> Self {
        let read = |expression: &Located<Expression>, in_query| match source.query {
            Some(_) => column(in_query, &expression.location),
            None => Marker::Expression(expression.clone()),
        };
        let replication = source.replication.as_ref();
        let watermark = replication.filter(|_| source.query.is_none()).map(|it| {
            match it
                .preferred_watermark
                .as_ref()
                .filter(|it| table.columns.contains_key(it.as_str()))
            {
                Some(preferred) => column(preferred.as_str(), &it.watermark.location),
                None => Marker::Expression(it.watermark.clone()),
            }
        });
        let deletions = source.deleted.iter().map(|deleted| Deletion {
            marker: read(deleted, QUERY_DELETED),
            is_sign: bare_column(deleted).is_some_and(|name| is_sign(&name, table)),
        });
        Self {
            version: replication.map(|it| read(&it.version, QUERY_VERSION)),
            watermark,
            deletions: deletions.collect(),
            is_replicated: replication.is_some(),
            ..Self::default()
        }
    }

    /// The version, if it is nothing but a column.
    pub fn version_column(&self) -> Option<String> {
        self.version.as_ref().and_then(Marker::column)
    }

    /// Whether its version or one of its deletions may read this column.
    pub fn reads(&self, column: &str) -> bool {
        let deletions = self.deletions.iter().map(|it| &it.marker);
        self.version.iter().chain(deletions).any(|marker| marker.reads(column))
    }

    /// A test that is never NULL. It fails on text that means neither live nor deleted.
    pub fn tombstone(&self, input: &Input<'_>) -> Result<String, Problem> {
        self.any_deletion(input, Deletion::test)
    }

    /// The same, but such text counts as live: the row may be an old version, which must not fail the run.
    pub fn clear_tombstone(&self, input: &Input<'_>) -> Result<String, Problem> {
        self.any_deletion(input, Deletion::clear_test)
    }

    /// A condition that every live row meets, and that fails on such text.
    pub fn is_clearly_live(&self, input: &Input<'_>) -> Result<Option<String>, Problem> {
        let test = self.tombstone(input)?;
        Ok((test != self.clear_tombstone(input)?).then(|| format!("NOT {test}")))
    }

    fn any_deletion(
        &self,
        input: &Input<'_>,
        test: fn(&Deletion, &Value) -> Result<String, Problem>,
    ) -> Result<String, Problem> {
        let tests = self.deletions.iter().map(|it| test(it, &input.marker(&it.marker)?));
        Ok(match tests.collect::<Result<Vec<_>, _>>()?.as_slice() {
            [] => "false".into(),
            [only] => only.clone(),
            several => format!("toBool({})", several.join(" OR ")),
        })
    }

    /// How its deletions are read, where that is more than a flag.
    pub fn notes(&self, input: &Input<'_>) -> Result<Vec<Note>, Problem> {
        let mut notes = Vec::new();
        for deletion in &self.deletions {
            let is_text = matches!(
                input.marker(&deletion.marker)?.data_type.class,
                Class::Text | Class::Printable
            );
            notes.extend(deletion.is_sign.then_some(Note::DeletedBySign));
            notes.extend(is_text.then_some(Note::DeletedByText));
        }
        Ok(notes)
    }
}

impl Marker {
    /// Its name, if it is nothing but a column.
    pub fn column(&self) -> Option<String> {
        match self {
            Self::Column(column) => Some(column.to_string()),
            Self::Expression(expression) => bare_column(expression),
        }
    }

    fn reads(&self, name: &str) -> bool {
        match self {
            Self::Column(column) => column.as_str() == name,
            Self::Expression(expression) => expression.reads().mentions(name),
        }
    }
}

impl Deletion {
    pub fn column(name: &str, table: &LakeTable, at: &Location) -> Self {
        Self { marker: column(name, at), is_sign: is_sign(name, table) }
    }

    /// Whether `value`, which is this marker's, says that the row is deleted. It is never NULL.
    pub fn test(&self, value: &Value) -> Result<String, Problem> {
        let x = &value.sql;
        Ok(match value.data_type.class {
            Class::Integer | Class::WideInteger if self.is_sign => {
                // An unsigned column holds -1 as its highest value.
                format!("toBool(ifNull(toInt8({x}) < 0, false))")
            }
            // A column that cannot hold NULL holds 1970 in its place.
            Class::Time { .. } | Class::Date => format!("toBool({} > 0)", convert::ticks(value)?.0),
            Class::Text | Class::Printable => self.test_text(value),
            _ => convert::condition(value)?,
        })
    }

    fn clear_test(&self, value: &Value) -> Result<String, Problem> {
        if !matches!(value.data_type.class, Class::Text | Class::Printable) {
            return self.test(value);
        }
        let [live, deleted] = self.says(value);
        Ok(format!("toBool({deleted} AND NOT {live})"))
    }

    /// Text that says neither fails the source, since either guess could be wrong for every row.
    fn test_text(&self, value: &Value) -> String {
        let [live, deleted] = self.says(value);
        let complaint = sql::text(format!(
            "`{}` of `{}` holds text that is no flag, sign or time; let `deleted` compare it with the text that marks a deleted row",
            value.written.value.replace(QUERY_DELETED, "deleted"),
            value.table,
        ));
        format!("toBool(throwIf(NOT {live} AND NOT {deleted}, {complaint}) = 0 AND NOT {live})")
    }

    /// Whether text marks a live row, and whether a deleted one.
    fn says(&self, value: &Value) -> [String; 2] {
        let word =
            format!("lower(trimBoth(toStringCutToZero(ifNull(toString({}), ''))))", value.sql);
        let (live, deleted) = match self.is_sign {
            true => ("[+]?1|", "-1"),
            false => (
                "false|f|no|n|off|0|null|none|0000-00-00.*|1970-01-01([ t]00:00:00[.0]*(z|[+]00:?0*)?)?|",
                "true|t|yes|y|on|[1-9][0-9]*([.][0-9]+)?|[0-9]{4}-[0-9]{2}-[0-9]{2}.*",
            ),
        };
        [live, deleted].map(|it| format!("match({word}, {})", sql::text(format!("^({it})$"))))
    }
}

fn column(name: &str, at: &Location) -> Marker {
    Marker::Column(at.with(ColumnName::new(name)))
}

/// By its name, as in `_sign` and `row_sign`, or since the engine collapses by it. A `deleted_sign`
/// is a flag, and so is an unsigned column with any longer name than `sign`.
fn is_sign(column: &str, table: &LakeTable) -> bool {
    let name = column.to_lowercase();
    let is_named_so = name.rsplit('_').next() == Some("sign") && !name.contains("del");
    let is_unsigned = table
        .columns
        .get(column)
        .is_some_and(|it| it.class == Class::Bool || it.bare().to_string().starts_with("UInt"));
    name.trim_start_matches('_') == "sign"
        || (is_named_so && !is_unsigned)
        || table.collapsing_columns().first().is_some_and(|sign| sign == column)
}
