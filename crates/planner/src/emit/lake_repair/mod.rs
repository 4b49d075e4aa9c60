//! Repairs a lake table that materialized views fill, and writes to no other.
//!
//! ```text
//! the table --outdated paths--> copies --+--the views' queries--> verdicts --> successors
//! the bases --current rows of those keys-'                            '------> tombstones
//! ```
//!
//! A *base* is a table that such a view reads. A *copy* is a row under one value of the sorting
//! key, and its *successor* is the same row under the current path.
//!
//! Both writes carry the old copy's version, so any later write of the replicator replaces them.
//! The work is read from the table each time, so a repair that was cut short needs no record.

mod base;
mod changes;
pub mod copies;
mod feed;
pub mod keys;
mod problem;
mod successor;
pub mod verdicts;
mod view;
mod view_catalog;
pub mod writes;

use sql::{Select, TableRef};

pub use changes::{ChangeEntry, ChangeTable, MarkStatement};
pub use problem::ReinsertProblem;
pub use view_catalog::{CatalogTable, CatalogView, Formula, ViewCatalog};

use base::Base;
use feed::Feed;

use super::paths::owner_in;
use crate::bind::{PathRole, PathSource, Plan};
use crate::lake::DataType;
use crate::schema::history::History;
use crate::schema::{Column, Table};

/// A database, and a table or a view in it.
pub type Qualified = (String, String);

/// The repair of one table, which has passed every check that needs no rows.
#[derive(Debug, Clone)]
pub struct TableRepair {
    name: String,
    relation: TableRef,
    table: CatalogTable,
    keys: Vec<String>,
    path: String,
    version: String,
    deleted: String,
    bases: Vec<Base>,
    feeds: Vec<Feed>,
    history: History,
    starts_with_organization: bool,
    /// Holds the outdated copies, in chunks.
    pub copies: Table,
    /// Holds what is to become of each.
    verdicts: Table,
}

/// The names in a repair, unquoted.
#[derive(Debug, Clone, Copy)]
pub struct ReinsertNames<'a> {
    pub table: &'a str,
    pub base: &'a str,
    pub keys: &'a [String],
    pub path: &'a str,
}

impl TableRepair {
    pub fn new(
        catalog: &ViewCatalog,
        plan: &Plan,
        names: ReinsertNames<'_>,
    ) -> Result<Self, ReinsertProblem> {
        let hierarchy = hierarchy(plan)?;
        let (table, version, deleted) = check_table(catalog, names)?;
        let feeds = check_feeds(catalog, table, names)?;
        catalog.check_readers(&catalog.in_lake(names.table), Vec::new())?;

        let stage = |role: &str, columns, sorted_by: &str| {
            let name = crate::names::repair(role, names.table);
            Table::plain(&plan.layout.database, name, columns).sorted_by([sorted_by])
        };
        let mut bases: Vec<Base> = Vec::new();
        for feed in &feeds {
            if bases.iter().all(|base| base.name != feed.base) {
                let role = format!("base{}", bases.len());
                let stage = |columns| stage(&role, columns, "_og_batch");
                bases.push(Base::new(catalog, &feed.base, hierarchy, stage)?);
            }
        }
        let mut repair = Self {
            name: names.table.to_owned(),
            relation: sql::table(&catalog.lake, names.table),
            table: table.clone(),
            keys: names.keys.to_vec(),
            path: names.path.to_owned(),
            version,
            deleted,
            bases,
            feeds,
            history: plan.history.clone(),
            starts_with_organization: plan.starts_with_organization(),
            copies: Table::default(),
            verdicts: Table::default(),
        };
        repair.copies = stage("copies", copies::copy_columns(&repair), "_og_chunk");
        repair.verdicts = stage("verdicts", verdicts::verdict_columns(&repair), "_og_chunk");
        Ok(repair)
    }

    /// The tables that it needs once there are [copies](Self::copies).
    pub fn further_stages(&self) -> Vec<&Table> {
        self.bases.iter().map(|base| &base.stage).chain([&self.verdicts]).collect()
    }

    fn owner(&self, path: &str) -> String {
        owner_in(path, self.starts_with_organization)
    }

    fn type_of(&self, column: &str) -> DataType {
        let found = self.table.shape.columns.get(column);
        found.cloned().unwrap_or_else(|| DataType::parse("Nothing"))
    }

    fn column(&self, name: &str, like: &str) -> Column {
        Column::new(name, self.type_of(like).to_string())
    }

    fn live_rows(&self) -> Select {
        Select::from_final(self.relation.clone())
            .filter(format!("NOT {}", sql::name(&self.deleted)))
    }

    fn key_tuple(&self) -> String {
        format!("tuple({})", sql::list(self.keys.iter().map(sql::name)))
    }

    /// Keys are matched as text, in the table's own types. `value` gives a column in that type.
    fn key_text(&self, value: impl Fn(&str, &DataType) -> String) -> String {
        let values = self.keys.iter().map(|key| value(key, &self.type_of(key)));
        format!("toString(tuple({}))", sql::list(values))
    }

    /// Tests the key's columns against the tuples in `_og_keys`, in a form that an index can serve.
    fn has_key_in(&self, rows: Select) -> String {
        let pairs = self.keys.iter().zip(1..).map(|(key, at)| {
            let (column, member, data_type) =
                (sql::name(key), format!("_og_keys.{at}"), self.type_of(key));
            // NULL is in no set.
            let text = |value: String| format!("toString(tuple({value}))");
            match data_type.nullable {
                true => (text(sql::cast(column, &data_type)), text(member)),
                false => (column, member),
            }
        });
        let (keys, members): (Vec<_>, Vec<_>) = pairs.unzip();
        sql::is_in(sql::tuple(keys), rows.items(members))
    }

    /// The conditions for the table's rows of these keys, under the paths in their column `path`.
    fn among(&self, rows: &Select, path: &str) -> [String; 2] {
        let paths = rows.clone().item(path);
        [sql::is_in(sql::name(&self.path), paths), self.has_key_in(rows.clone())]
    }

    /// The value of the sorting key, as text. It tells a row's copies apart.
    fn place(&self) -> String {
        self.table.place(|_| None)
    }
}

fn hierarchy(plan: &Plan) -> Result<&PathSource, ReinsertProblem> {
    plan.paths.iter().find(|it| it.role == PathRole::Hierarchy).ok_or(ReinsertProblem::NoHierarchy)
}

/// Returns the table with its version and its deleted column.
fn check_table<'a>(
    catalog: &'a ViewCatalog,
    names: ReinsertNames<'_>,
) -> Result<(&'a CatalogTable, String, String), ReinsertProblem> {
    let columns = names.keys.iter().map(String::as_str).chain([names.path]);
    let (table, name) = (catalog.with_columns(names.table, columns)?, names.table.to_owned());
    let Some((version, deleted)) = table.marks() else {
        return Err(ReinsertProblem::NoTombstones(name));
    };
    if table.is_keyed_by(&deleted) {
        return Err(ReinsertProblem::KeyedByDeletion { table: name, column: deleted });
    }
    if table.shape.sorted_by().iter().all(|it| it != names.path) {
        return Err(ReinsertProblem::NotSortedByPath { table: name, column: names.path.into() });
    }
    Ok((table, version, deleted))
}

fn check_feeds(
    catalog: &ViewCatalog,
    table: &CatalogTable,
    names: ReinsertNames<'_>,
) -> Result<Vec<Feed>, ReinsertProblem> {
    let named = catalog.with_columns(names.base, names.keys.iter().map(String::as_str))?;
    let feeds = Feed::all(catalog, &catalog.in_lake(names.table), names.keys, &[])?;
    // A `Null` table stands for those that it passes its rows on to.
    let views = named.readers.iter().filter_map(|it| catalog.views.get(it));
    let meant = views.filter(|_| !named.shape.keeps_rows()).map(|it| it.target.clone());
    let meant: Vec<_> = meant.chain([catalog.in_lake(names.base)]).collect();
    let is_meant = |feed: &Feed| {
        feed.links.iter().map(|it| &it.source).chain([&feed.base]).any(|it| meant.contains(it))
    };
    if !feeds.iter().any(is_meant) {
        return Err(ReinsertProblem::NoView { base: names.base.into(), table: names.table.into() });
    }
    for feed in &feeds {
        let view = feed.label.clone();
        if !feed.yields.contains_key(names.path) {
            return Err(ReinsertProblem::YieldsNoPath { view, column: names.path.into() });
        }
        let is_converted = |key: &&String| {
            let [given, stored] = [&feed.yields, &table.shape.columns].map(|it| it.get(*key));
            given.map(|it| &it.class) != stored.map(|it| &it.class)
        };
        if let Some(key) = names.keys.iter().find(is_converted) {
            return Err(ReinsertProblem::KeyChanged { view, key: key.clone() });
        }
    }
    Ok(feeds)
}
