//! The materialized views of the whole server, and the tables that they link.

use std::collections::{BTreeMap, BTreeSet};

use super::view::ViewQuery;
use super::{Qualified, ReinsertProblem};
use crate::lake::{Columns, LakeTable};

/// The part of the server's catalog that a repair needs, and that a plan lacks.
#[derive(Debug, Clone, Default)]
pub struct ViewCatalog {
    /// The lake's database.
    pub lake: String,
    pub views: BTreeMap<Qualified, CatalogView>,
    /// The [related](Self::related) ones are enough.
    pub tables: BTreeMap<Qualified, CatalogTable>,
}

/// A materialized view with a `TO`.
#[derive(Debug, Clone)]
pub struct CatalogView {
    /// As the server prints it.
    pub query: String,
    pub target: Qualified,
    /// What `DESCRIBE` says to its query: the columns, or its error.
    pub yields: Result<Columns, String>,
}

#[derive(Debug, Clone, Default)]
pub struct CatalogTable {
    pub shape: LakeTable,
    pub partition_key: String,
    /// The expression of each `DEFAULT`, `MATERIALIZED` and `ALIAS` column.
    pub formulas: BTreeMap<String, Formula>,
    /// The views that an insert fires, also those that the user cannot see.
    pub readers: Vec<Qualified>,
}

#[derive(Debug, Clone)]
pub struct Formula {
    /// As in `system.columns`.
    pub kind: String,
    pub expression: String,
}

impl ViewCatalog {
    /// These tables of the lake, and all that a chain of views links them to.
    pub fn related<'a>(&self, tables: impl IntoIterator<Item = &'a str>) -> BTreeSet<Qualified> {
        let links = self.views.values().filter_map(|it| Some((it.source()?, it.target.clone())));
        let mut links: Vec<_> = links.collect();
        let mut related: BTreeSet<_> = tables.into_iter().map(|it| self.in_lake(it)).collect();
        while let Some(at) =
            links.iter().position(|(from, to)| related.contains(from) || related.contains(to))
        {
            related.extend(<[_; 2]>::from(links.swap_remove(at)));
        }
        related
    }

    /// The views whose rows reach a table of the lake, and so whose `yields` must be known.
    pub fn upstream(&self, table: &str) -> BTreeSet<Qualified> {
        let (mut waiting, mut found) = (vec![self.in_lake(table)], BTreeSet::new());
        while let Some(table) = waiting.pop() {
            for (name, view) in self.filling(&table) {
                let passes_on =
                    |it: &_| self.tables.get(it).is_some_and(|it| !it.shape.keeps_rows());
                if found.insert(name.clone()) {
                    waiting.extend(view.source().filter(passes_on));
                }
            }
        }
        found
    }

    /// For a message.
    pub fn label(&self, (database, name): &Qualified) -> String {
        if *database == self.lake { name.clone() } else { format!("{database}.{name}") }
    }

    pub(super) fn in_lake(&self, table: &str) -> Qualified {
        (self.lake.clone(), table.to_owned())
    }

    pub(super) fn filling(&self, table: &Qualified) -> Vec<(&Qualified, &CatalogView)> {
        self.views.iter().filter(|(_, view)| view.target == *table).collect()
    }

    pub(super) fn with_columns<'a>(
        &self,
        table: &str,
        columns: impl IntoIterator<Item = &'a str>,
    ) -> Result<&CatalogTable, ReinsertProblem> {
        let found = self.tables.get(&self.in_lake(table));
        let found = found.ok_or_else(|| ReinsertProblem::MissingTable(table.into()))?;
        match columns.into_iter().find(|column| !found.shape.columns.contains_key(*column)) {
            Some(column) => {
                Err(ReinsertProblem::MissingColumn { table: table.into(), column: column.into() })
            }
            None => Ok(found),
        }
    }

    /// Our inserts fire the views on a table. That is harmless only for one that keeps a mirror of
    /// it, in which a tombstone hits the same copy.
    pub(super) fn check_readers(
        &self,
        name: &Qualified,
        mut seen: Vec<Qualified>,
    ) -> Result<(), ReinsertProblem> {
        let Some(table) = self.tables.get(name) else { return Ok(()) };
        seen.push(name.clone());
        for reader in &table.readers {
            let is_mirror = |view: &&CatalogView| {
                let target = self.tables.get(&view.target);
                !seen.contains(&view.target) && target.is_some_and(|it| it.mirrors(table, view))
            };
            let mirror = self.views.get(reader).filter(is_mirror).ok_or_else(|| {
                ReinsertProblem::FiresView { view: self.label(reader), table: self.label(name) }
            })?;
            self.check_readers(&mirror.target, seen.clone())?;
        }
        Ok(())
    }
}

impl CatalogView {
    /// The table whose inserts fire it.
    pub(super) fn source(&self) -> Option<Qualified> {
        ViewQuery::new(&self.query).source()
    }
}

impl CatalogTable {
    pub(super) fn is_of_kind(&self, column: &str, kind: &str) -> bool {
        self.formulas.get(column).is_some_and(|it| it.kind == kind)
    }

    /// The columns that have values on disk.
    pub(super) fn stored(&self) -> impl Iterator<Item = &String> {
        self.shape.columns.keys().filter(|it| !self.is_of_kind(it, "ALIAS"))
    }

    /// The version and the deleted column, if it can hold tombstones.
    pub(super) fn marks(&self) -> Option<(String, String)> {
        let mut engine = self.shape.replacing_columns().into_iter();
        let is_stored = self.stored().any(|it| it == "deleted");
        engine.next().zip(engine.next().or_else(|| is_stored.then(|| "deleted".into())))
    }

    pub(super) fn is_keyed_by(&self, column: &str) -> bool {
        let keys = [&self.shape.sorting_key, &self.partition_key];
        keys.into_iter().flat_map(|key| sql::variables(key)).any(|(_, name)| name == column)
    }

    /// The sorting key's items as SQL, each column in them replaced by `value`.
    pub(super) fn place(&self, value: impl Fn(&str) -> Option<String>) -> String {
        let key = &self.shape.sorting_key;
        let edits = sql::variables(key).into_iter().filter_map(|(at, it)| Some((at, value(&it)?)));
        format!("toString(tuple({}))", sql::replaced(key, edits.collect()))
    }

    fn mirrors(&self, original: &Self, view: &CatalogView) -> bool {
        let Some((version, deleted)) = original.marks() else { return false };
        let sorted_by = |table: &Self| BTreeSet::from_iter(table.shape.sorted_by());
        let query = ViewQuery::new(&view.query);
        let is_copied = |column: &String| {
            query.copies(column)
                && self.shape.columns.get(column) == original.shape.columns.get(column)
        };
        self.marks() == original.marks()
            && sorted_by(self) == sorted_by(original)
            && self.partition_key.is_empty()
            && sorted_by(self).iter().chain([&version, &deleted]).all(is_copied)
    }
}
