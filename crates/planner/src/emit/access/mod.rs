//! Who may read what: roles, row filters and grants. A server takes them as SQL, and the embedded
//! engine as configuration.
//!
//! Readers are granted the views alone. A view is *open* to them once it reads with its owner's
//! rights, which it is given only after it has its policy.

pub mod filter;
pub mod renames;
pub mod roles;
pub mod rules;
pub mod statements;
pub mod views;

use std::collections::BTreeMap;

use ontograph_ontology::Ontology;

pub use filter::READER_SETTINGS;
pub use roles::{InvalidTenant, Roles, Tenant};
pub use rules::Rules;
use views::{Covered, covered_views};

use crate::names::layout::Layout;

/// The rules of one graph, as they apply to the views that it shows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Access {
    pub database: String,
    pub roles: Roles,
    views: BTreeMap<String, Covered>,
}

/// `SELECT` on a view of the graph.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant<'a> {
    pub view: &'a str,
    /// `None` for all.
    pub columns: Option<&'a [String]>,
}

impl Access {
    pub fn new(database: &str, ontology: &Ontology, rules: &Rules) -> Self {
        let (database, version) = (database.to_owned(), ontology.version);
        let layout = Layout { database, version, generation: 0, is_beside: false };
        let views = covered_views(ontology, rules, &layout).into_iter().collect();
        Self { roles: Roles::of_graph(&layout.database), database: layout.database, views }
    }

    pub fn views(&self) -> impl Iterator<Item = &str> {
        self.views.keys().map(String::as_str)
    }

    /// Each view's name, and the condition on the rows that a reader sees.
    pub fn filters(&self) -> impl Iterator<Item = (&str, String)> {
        self.views.iter().map(|(name, view)| (name.as_str(), view.filter(name, self)))
    }

    /// What a view's comment must hold for its policy to let any row pass.
    pub fn seal(&self, view: &str) -> Option<String> {
        Some(self.views.get(view)?.seal(&self.roles))
    }

    pub fn grants(&self) -> Vec<Grant<'_>> {
        let granted = self.views.iter().filter(|(_, it)| !it.open.is_empty());
        granted
            .map(|(view, it)| Grant { view, columns: (!it.hidden.is_empty()).then_some(&it.open) })
            .collect()
    }
}
