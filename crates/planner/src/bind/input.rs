//! The relation that a definition reads, and the typed values that an author names in it.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use indexmap::IndexSet;
use ontograph_ontology::{
    ColumnName, Expression, Located, Location, Origin, Reads, Source, TableName, TablePath, nearest,
};

use super::catalog::{Catalog, Dependencies};
use super::markers::{Marker, Markers};
use super::order::RowOrder;
use super::query::{self, BoundQuery};
use crate::convert::Value;
use crate::lake::{Columns, DataType, LakeTable, is_known_unsettled};
use crate::problem::{Cause, Problem};

pub(crate) struct Input<'a> {
    catalog: &'a Catalog<'a>,
    pub name: String,
    pub order: RowOrder,
    /// Owned if it is a query's result.
    pub table: Cow<'a, LakeTable>,
    pub markers: Markers,
    /// The columns that joins add, named `join.column`.
    pub joined: Columns,
    /// For some of those, [`Value::present`].
    pub present: BTreeMap<String, String>,
    /// The optional columns that the table lacks.
    absent: Vec<Located<ColumnName>>,
    /// Its own columns that have been asked for. A row's hash covers these.
    read: RefCell<IndexSet<String>>,
    /// What the expressions that have been asked for read besides their row.
    pub dependencies: RefCell<Dependencies>,
    /// Whether some row may make one of them fail.
    pub can_fail: Cell<bool>,
    /// Whether one of those columns is computed from more than its row.
    pub has_unsettled_column: Cell<bool>,
}

impl<'a> Input<'a> {
    pub fn open(source: &Source, catalog: &'a Catalog<'a>) -> Result<Self, Problem> {
        let Some(query) = &source.query else {
            let input = Self::table(catalog.lake.table_of(source), catalog)?;
            let absent = source.optional_columns.iter().filter(|it| !input.has(it.as_str()));
            let (absent, markers) = (absent.cloned().collect(), Markers::of(source, &input.table));
            return Ok(Self { absent, markers, ..input });
        };
        for table in &query.tables {
            if catalog.lake.assumed.contains(table.as_str()) {
                return Err(Cause::Unguessable { table: table.to_string() }.at(&table.location));
            }
            catalog.table(table)?;
        }
        let (name, select) = (source.table.to_string(), query::rows(source, query));
        let columns = catalog.describe(select.clone(), &name, &query.select.location)?.clone();
        let order = RowOrder::unknown(BoundQuery::relation(select));
        let table = LakeTable { columns, ..LakeTable::default() };
        Ok(Self {
            markers: Markers::of(source, &table),
            ..Self::new(catalog, name, order, Cow::Owned(table))
        })
    }

    pub fn table(name: &Located<TableName>, catalog: &'a Catalog<'a>) -> Result<Self, Problem> {
        let (table, name) = (catalog.table(name)?, name.to_string());
        let order = RowOrder::of(&catalog.lake.database, &name, table);
        Ok(Self::new(catalog, name, order, Cow::Borrowed(table)))
    }

    fn new(
        catalog: &'a Catalog<'a>,
        name: String,
        order: RowOrder,
        table: Cow<'a, LakeTable>,
    ) -> Self {
        let (markers, joined, present, absent, read, dependencies, can_fail, has_unsettled_column) =
            Default::default();
        Self {
            catalog,
            name,
            order,
            table,
            markers,
            joined,
            present,
            absent,
            read,
            dependencies,
            can_fail,
            has_unsettled_column,
        }
    }

    pub fn has(&self, column: &str) -> bool {
        self.table.columns.contains_key(column)
    }

    /// The optional columns that read as NULL.
    pub fn absent(&self) -> impl Iterator<Item = &str> {
        self.absent.iter().map(|column| column.as_str())
    }

    /// Whether the server could read `qualifier.x` as one of the table's own columns or members.
    pub fn shadows(&self, qualifier: &str) -> bool {
        let mut columns = self.table.columns.keys();
        qualifier == self.name || columns.any(|it| it.split('.').next() == Some(qualifier))
    }

    /// What SQL calls a join's column: `join.column`, unless the table shadows that name.
    pub fn joined_name(&self, name: &str) -> String {
        match name.split_once('.') {
            Some((join, _)) if self.shadows(join) => format!("_og_of_{name}"),
            _ => name.to_owned(),
        }
    }

    pub fn column(&self, name: &Located<ColumnName>) -> Result<Value, Problem> {
        self.column_at(name.as_str(), &name.location)
    }

    pub fn column_at(&self, name: &str, location: &Location) -> Result<Value, Problem> {
        if let Some(data_type) = self.joined.get(name) {
            let value = self.value(sql::name(self.joined_name(name)), data_type, name, location);
            return Ok(Value { present: self.present.get(name).cloned(), ..value });
        }
        if self.absent().any(|it| it == name) {
            let nothing = DataType::parse("Nullable(Nothing)");
            return Ok(self.value("NULL".into(), &nothing, name, location));
        }
        let Some(data_type) = self.table.columns.get(name) else {
            let known = self.table.columns.keys().chain(self.joined.keys()).map(String::as_str);
            let nearest = nearest(name, known).map(str::to_owned);
            let (table, column) = (self.name.clone(), name.to_owned());
            let cause = match self.table {
                Cow::Borrowed(_) => Cause::MissingColumn { table, column, nearest },
                Cow::Owned(_) => Cause::Unselected { column, nearest },
            };
            return Err(cause.at(location));
        };
        let is_new = self.read.borrow_mut().insert(name.to_owned());
        if is_new {
            let is_unsettled =
                !self.catalog.behind_columns(&self.table, |it| it == name).is_empty();
            self.has_unsettled_column.update(|it| it || is_unsettled);
        }
        Ok(self.value(sql::name(name), data_type, name, location))
    }

    pub fn expression(&self, expression: &Located<Expression>) -> Result<Value, Problem> {
        let (text, location) = (expression.text(), &expression.location);
        if let Some(name) = bare_column(expression) {
            return self.column_at(&name, location);
        }
        if let Some(word) = expression.reads().spans_rows.clone() {
            return Err(Cause::SpansRows { word }.at(location));
        }
        for name in self.columns_of(expression) {
            self.column_at(&name, location)?;
        }
        let own = self.table.columns.iter().map(|(name, it)| (name.clone(), it));
        let joined = self.joined.iter().map(|(name, it)| (self.joined_name(name), it));
        let (bound, columns) = (self.bound(expression), own.chain(joined));
        let data_type = self.catalog.type_of(&bound, columns, &self.name, location)?;
        let dependencies = self.dependencies_of(expression.reads());
        self.dependencies.borrow_mut().add(dependencies);
        self.can_fail.update(|it| it || expression.reads().can_fail);
        Ok(self.value(self.bound(expression), data_type, text, location))
    }

    fn dependencies_of(&self, reads: &Reads) -> Dependencies {
        let is_column = |path: &TablePath| {
            let name = path.join(".");
            path.first().is_some_and(|it| self.has(it) || (path.len() > 1 && *it == self.name))
                || self.has(&name)
                || self.joined.contains_key(&name)
                || self.absent().any(|it| it == name)
        };
        self.catalog.dependencies(reads, is_column)
    }

    /// The author's text, with its joined and its absent columns under names that the server finds.
    fn bound(&self, expression: &Expression) -> String {
        let text = sql::rename_columns(expression.text(), |name| {
            let own = self.joined_name(name);
            (self.joined.contains_key(name) && own != name).then(|| sql::name(own))
        });
        // An alias leaves it to the server to tell the column from a function or a lambda's parameter.
        let absent = self.absent().filter(|name| text.contains(name));
        match sql::list(absent.map(|name| format!("NULL AS {}", sql::name(name)))).as_str() {
            "" => format!("({text})"),
            aliases => format!("tupleElement(tuple(({text}), {aliases}), 1)"),
        }
    }

    /// Like [`Self::expression`], but over guessed columns a refusal may be our fault, and the value
    /// is then taken to have the type that it should.
    pub fn expecting(
        &self,
        expression: &Located<Expression>,
        wanted: &str,
    ) -> Result<Value, Problem> {
        let is_guessed = self.catalog.lake.assumed.contains(&self.name);
        match self.expression(expression) {
            Err(Problem { cause: Cause::Refused { .. }, location }) if is_guessed => {
                let (sql, text) = (self.bound(expression), expression.text());
                Ok(self.value(sql, &DataType::parse(wanted), text, &location))
            }
            other => other,
        }
    }

    /// One of its [`Markers`].
    pub fn marker(&self, marker: &Marker) -> Result<Value, Problem> {
        match marker {
            Marker::Column(column) => self.column(column),
            Marker::Expression(expression) => self.expression(expression),
        }
    }

    /// An expression that the server printed, such as an item of the sorting key.
    pub fn computed(&self, sql: &str, location: &Location) -> Value {
        self.value(sql.to_owned(), &DataType::parse("Unknown"), sql, location)
    }

    /// Binds a value without noting its columns, so that a row's hash does not depend on them.
    pub fn unhashed(
        &self,
        read: impl FnOnce() -> Result<Value, Problem>,
    ) -> Result<Value, Problem> {
        let (before, dependencies) = (self.read.borrow().len(), self.dependencies.borrow().clone());
        let flags = [&self.can_fail, &self.has_unsettled_column].map(|it| (it, it.get()));
        let value = read();
        self.read.borrow_mut().truncate(before);
        self.dependencies.replace(dependencies);
        flags.into_iter().for_each(|(flag, before)| flag.set(before));
        value
    }

    /// A property's value. An expression is not computed for tombstones and filtered rows, whose
    /// columns it was not written for.
    pub fn origin(&self, origin: &Origin, wanted: &str) -> Result<Option<Value>, Problem> {
        match origin {
            Origin::CompositeKey(_) => Ok(None),
            _ => Ok(self.values(origin, wanted, Some("_og_passes"))?.pop()),
        }
    }

    /// The value of each column, or that of the expression in the rows that meet the `condition`.
    pub fn values(
        &self,
        origin: &Origin,
        wanted: &str,
        condition: Option<&str>,
    ) -> Result<Vec<Value>, Problem> {
        let Origin::Expression(expression) = origin else {
            return origin.columns().iter().map(|column| self.column(column)).collect();
        };
        let mut value = self.expecting(expression, wanted)?;
        if let Some(condition) = condition {
            value.sql =
                format!("if({condition}, {}, {})", value.sql, sql::default(&value.data_type));
        }
        Ok(vec![value])
    }

    /// The columns that an expression surely names, and then the others that it may read.
    pub fn columns_of(&self, expression: &Expression) -> Vec<String> {
        let references = expression.columns().unwrap_or_default();
        let names = references.iter().map(|reference| match &reference.qualifier {
            None => reference.name.to_string(),
            Some(qualifier) => {
                let dotted = format!("{qualifier}.{}", reference.name);
                match () {
                    () if self.has(&dotted) || self.joined.contains_key(&dotted) => dotted,
                    // A member of a tuple.
                    () if self.has(qualifier) => qualifier.clone(),
                    () if *qualifier == self.name => reference.name.to_string(),
                    () => dotted,
                }
            }
        });
        // A user-defined function can read columns that the call does not name.
        let is_users =
            |name: &String| !is_known_unsettled(name) && self.catalog.lake.is_unsettled(name);
        let calls_users = expression.reads().functions.iter().any(is_users);
        let others = self.table.columns.keys().filter(|it| calls_users || expression.may_read(it));
        names.chain(others.cloned()).collect::<IndexSet<_>>().into_iter().collect()
    }

    pub fn read_columns(&self) -> Vec<(String, DataType)> {
        let read = self.read.borrow();
        let columns = self.table.columns.iter().filter(|(name, _)| read.contains(*name));
        let mut columns: Vec<_> = columns.map(|(name, it)| (name.clone(), it.clone())).collect();
        columns.sort_by(|left, right| left.0.cmp(&right.0));
        columns
    }

    fn value(&self, sql: String, data_type: &DataType, text: &str, location: &Location) -> Value {
        Value::new(sql, data_type.clone(), &self.name, location.with(text.to_owned()))
    }
}

/// The column's name, if the expression is nothing more.
pub(crate) fn bare_column(expression: &Expression) -> Option<String> {
    let [column] = expression.columns()? else { return None };
    let name = column.name.as_str();
    let is_bare = [name.to_owned(), sql::name(name)].iter().any(|it| it == expression.text());
    is_bare.then(|| name.to_owned())
}
