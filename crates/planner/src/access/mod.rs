//! Who may read what: roles, row filters and grants. A server takes them as SQL, and the embedded
//! engine as configuration.

mod filter;
mod roles;
mod statements;
mod tables;

use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::Ontology;

pub use filter::READER_SETTINGS;
pub use roles::{InvalidTenant, Roles, Tenant};
use tables::{Covered, Visibility, covered_tables};

use crate::Layout;

/// The rules of one graph, over all of its versions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Access {
    pub database: String,
    pub roles: Roles,
    /// Each gets a filter. By name.
    tables: BTreeMap<String, Covered>,
    /// Those that the views read. Any other is half built or out of date, and is not granted.
    shown: BTreeSet<String>,
}

/// `SELECT` on a table or a view of the graph.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant<'a> {
    pub table: &'a str,
    /// `None` for all.
    pub columns: Option<&'a [String]>,
}

impl Access {
    /// Covers nothing, and so grants nothing.
    pub fn new(database: &str) -> Self {
        let (tables, shown) = Default::default();
        Self { database: database.into(), roles: Roles::of_graph(database), tables, shown }
    }

    /// Adds one build's tables. `is_shown` says that the views read them.
    pub fn cover(&mut self, ontology: &Ontology, is_shown: bool) {
        let (database, version) = (self.database.clone(), ontology.version);
        let layout = Layout { database, version, generation: 0, is_beside: false };
        for (name, table) in covered_tables(ontology, &layout) {
            self.shown.extend(is_shown.then(|| name.clone()));
            let known = self.tables.entry(name).or_insert_with(|| table.clone());
            // A rebuild is about to put other rows under this name, and no filter suits both.
            if known.visibility != table.visibility {
                known.visibility = Visibility::Closed;
            }
        }
    }

    /// Each table's name, and the condition on the rows that a reader sees.
    pub fn filters(&self) -> impl Iterator<Item = (&str, String)> {
        self.tables.iter().map(|(name, table)| (name.as_str(), filter::of(table, &self.roles)))
    }

    /// A view reads with its caller's rights, so its table is granted too.
    pub fn grants(&self) -> Vec<Grant<'_>> {
        let views: BTreeSet<_> = self.shown_tables().flat_map(|(_, it)| &it.views).collect();
        let tables = self.shown_tables().map(|(table, it)| (table, Some(it.columns.as_slice())));
        let all = tables.chain(views.into_iter().map(|view| (view, None)));
        all.map(|(table, columns)| Grant { table, columns }).collect()
    }

    fn shown_tables(&self) -> impl Iterator<Item = (&String, &Covered)> {
        self.tables.iter().filter(|(name, _)| self.shown.contains(*name))
    }
}
