//! A lake table, as the draft sees it.

use ontograph_ontology::Scale;
use ontograph_planner::emit::draft::Overlooked;
use ontograph_planner::{Class, DataType, LakeTable, Merging, Replicator};

use super::names;
use super::secrets::{self, Secrecy};
use crate::lake::postgres::{Content, Declared, DeclaredColumn, ForeignKey, Relation};

pub(super) const PATH: &str = "traversal_path";
/// A version and a deletion, as hand-made pipelines name them. An application may have such columns
/// too, so only a draft, whose author reads it, takes them for a replicator's.
pub(super) const PLAIN_MARKS: [&str; 2] = ["version", "deleted"];

/// Where frameworks note which migrations have run.
const MIGRATIONS: [&str; 10] = [
    "schema_migrations",
    "ar_internal_metadata",
    "django_migrations",
    "alembic_version",
    "flyway_schema_history",
    "databasechangelog",
    "databasechangeloglock",
    "_prisma_migrations",
    "_sqlx_migrations",
    "__EFMigrationsHistory",
];

pub(super) struct Table {
    pub name: String,
    pub stored: LakeTable,
    /// The words for one of its rows.
    pub row_noun: Vec<String>,
    pub replicator: Option<Replicator>,
    /// It has the columns [`PLAIN_MARKS`].
    pub has_plain_marks: bool,
    /// Without those that the replicator or the engine keeps.
    pub columns: Vec<Column>,
    /// What PostgreSQL says of it, if it is a table there.
    pub declared: Option<Declared>,
    /// Its schema there, if its name starts with that.
    pub schema: Option<String>,
}

pub(super) struct Column {
    pub name: String,
    pub data_type: DataType,
    pub secrecy: Secrecy,
    pub declared: DeclaredColumn,
}

impl Table {
    pub fn new(name: String, stored: LakeTable, origin: Option<(&Relation, Declared)>) -> Self {
        let own_name = origin.as_ref().map_or(&name, |(it, _)| &it.own_name);
        let (row_noun, has_schema) = (names::row_noun(own_name), *own_name != name);
        let schema = origin.as_ref().filter(|_| has_schema).map(|(it, _)| it.schema.clone());
        let declared = origin.filter(|(it, _)| it.is_table).map(|(_, declared)| declared);
        let replicator = Replicator::of(&stored);
        let has_plain_marks = replicator.is_none()
            && declared.is_none()
            && matches!(
                PLAIN_MARKS.map(|name| stored.columns.get(name).map(|it| &it.class)),
                [
                    Some(Class::Integer | Class::WideInteger | Class::Time { .. }),
                    Some(Class::Bool | Class::Integer)
                ]
            );
        let mut added = replicator.as_ref().map(|it| it.columns.clone()).unwrap_or_default();
        added.extend(PLAIN_MARKS.into_iter().filter(|_| has_plain_marks));
        let tombstone = stored.replacing_columns().into_iter().nth(1);
        let columns = stored
            .columns
            .iter()
            .filter(|(name, _)| !added.contains(&name.as_str()))
            .filter(|(name, _)| tombstone.as_ref() != Some(*name))
            .map(|(name, data_type)| {
                let declared = declared.as_ref().and_then(|it| it.columns.get(name));
                Column::new(name, data_type, declared.cloned().unwrap_or_default(), &row_noun)
            })
            .collect();
        Self { name, stored, row_noun, replicator, has_plain_marks, columns, declared, schema }
    }

    /// Why it is not to be read at all. Reading a queue's table would take its messages away.
    pub fn obstacle(&self) -> Option<String> {
        let engine = self.stored.engine();
        let holds_rows = self.stored.merging() != Merging::Unknown
            || ["Distributed", "MaterializedPostgreSQL", "Memory", "Log", "TinyLog", "StripeLog"]
                .contains(&engine.as_str());
        let columns = self.stored.columns.keys().map(String::as_str);
        if !can_be_named(&self.name) {
            Some("an ontology cannot hold its name; rename it".into())
        } else if MIGRATIONS.contains(&self.name.as_str()) {
            Some("it only lists the schema's migrations".into())
        } else if self.declared.is_some() {
            None
        } else if engine.is_empty() {
            Some("it is a view; to index it, write its node type yourself".into())
        } else if !holds_rows {
            Some(format!("its engine is {engine}, which the draft does not read"))
        } else if columns.eq(["id", PATH, "version", "deleted"]) {
            Some("it holds paths; name it in `settings.hierarchy` or a `path_from`".into())
        } else {
            None
        }
    }

    /// Whether one row may be stored several times.
    pub fn has_copies(&self) -> bool {
        self.replicator.is_some()
            || self.has_plain_marks
            || self.stored.merging() == Merging::Replaces
    }

    /// The columns of the sorting key that could identify a row.
    pub fn sorted_by(&self) -> Vec<String> {
        let version = self.stored.replacing_columns().into_iter().next();
        let mut items = self.stored.sorted_by();
        items.retain(|item| item != PATH && version.as_ref() != Some(item));
        items.retain(|item| self.column(item).is_some_and(|it| it.property_type().is_some()));
        items
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// The column that says whose row it is.
    pub fn tenant(&self) -> Option<&Column> {
        let is_named = |it: &&Column| names::words(&it.name).concat() == "tenantid";
        self.columns.iter().filter(|it| it.can_be_key()).find(is_named)
    }

    pub fn is_tenant(&self, column: &str) -> bool {
        self.tenant().is_some_and(|it| it.name == column)
    }

    /// What PostgreSQL overlooks when it looks for `value` in this column.
    pub fn overlooks(&self, column: &str, value: Option<&Column>) -> Overlooked {
        let is_trimmed = value.is_none_or(|it| it.declared.content == Content::Padded);
        match self.column(column).map(|it| it.declared.content) {
            Some(Content::Caseless) => Overlooked::Case,
            Some(Content::Padded) if !is_trimmed => Overlooked::ClosingSpaces,
            _ => Overlooked::Nothing,
        }
    }

    pub fn foreign_keys(&self) -> &[ForeignKey] {
        self.declared.as_ref().map_or(&[], |it| &it.foreign_keys)
    }

    /// The tenant is part of many foreign keys without being what they refer to.
    pub fn declares_reference(&self, column: &str) -> bool {
        let keys = self.foreign_keys().iter();
        let mut keys = keys.filter(|it| it.columns.len() == 1 || !self.is_tenant(column));
        keys.any(|key| key.columns.iter().any(|it| it == column))
    }
}

impl Column {
    fn new(name: &str, data_type: &DataType, declared: DeclaredColumn, row: &[String]) -> Self {
        let (name, data_type) = (name.to_owned(), data_type.clone());
        let column = Self { name, data_type, secrecy: Secrecy::Open, declared };
        let secrecy = match column.element() {
            Class::Integer => secrets::of_number(&column.name),
            _ if !column.declared.labels.is_empty() => Secrecy::Open,
            Class::Text | Class::Printable | Class::Uuid | Class::Structure => {
                secrets::of_text(row, &column.name)
            }
            _ => Secrecy::Open,
        };
        Self { secrecy, ..column }
    }

    pub fn is_secret(&self) -> bool {
        self.secrecy == Secrecy::Secret
    }

    pub fn is_text(&self) -> bool {
        matches!(self.data_type.class, Class::Text | Class::Printable)
    }

    fn is_json(&self) -> bool {
        !self.is_list()
            && (self.declared.content == Content::Json || self.data_type.base_name() == "JSON")
    }

    /// Whether a `by` can read its property.
    pub fn is_comparable(&self) -> bool {
        !self.is_list() && !self.is_json() && self.property_type().is_some()
    }

    pub fn can_be_key(&self) -> bool {
        can_be_named(&self.name) && is_id(&self.data_type.class) && !self.is_json()
    }

    pub fn is_list(&self) -> bool {
        matches!(self.data_type.class, Class::Array(_))
    }

    /// Its class, or for a list that of its elements.
    pub fn element(&self) -> &Class {
        match &self.data_type.class {
            Class::Array(element) => &element.class,
            class => class,
        }
    }

    /// The `scale` that keeps its digits, where the default would not.
    pub fn scale(&self) -> Option<u8> {
        let digits = match &self.data_type.class {
            Class::Array(element) => element.digits(),
            _ => self.data_type.digits(),
        };
        let (all, after) = digits?;
        let room = Scale::DEFAULT.precision() - Scale::DEFAULT.0;
        (after > Scale::DEFAULT.0 || (all - after > room && after < Scale::DEFAULT.0))
            .then_some(after)
    }

    /// Ids with gaps come out of some exports as `7.0`.
    pub fn can_refer(&self) -> bool {
        can_be_named(&self.name)
            && (is_id(self.element()) || matches!(self.element(), Class::Float | Class::Decimal))
    }

    pub fn property_type(&self) -> Option<String> {
        let element = match self.element() {
            _ if self.is_json() => "json",
            Class::Text if !self.is_list() && !self.declared.labels.is_empty() => "enum",
            Class::Integer => "int64",
            Class::Float => "float64",
            Class::Decimal if self.scale() > Some(Scale::GREATEST.0) => "string",
            Class::Decimal => "decimal",
            Class::Bool => "boolean",
            Class::Text | Class::Printable | Class::WideInteger => "string",
            Class::Date => "date",
            Class::Time { .. } => "timestamp",
            Class::Uuid => "uuid",
            Class::Array(_) | Class::Tuple(_) | Class::Structure | Class::Dynamic => return None,
            Class::Nothing | Class::Other => return None,
        };
        let brackets = if self.is_list() { "[]" } else { "" };
        can_be_named(&self.name).then(|| format!("{element}{brackets}"))
    }
}

fn is_id(class: &Class) -> bool {
    matches!(
        class,
        Class::Integer | Class::WideInteger | Class::Text | Class::Printable | Class::Uuid
    )
}

fn can_be_named(name: &str) -> bool {
    !name.trim().is_empty() && !name.contains(char::is_control)
}
