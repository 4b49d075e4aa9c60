//! Who may read what: roles, row filters and grants. A server takes them as SQL, and the embedded
//! engine as configuration.
//!
//! Readers are granted the views alone. A view is *open* to them once it reads with its owner's
//! rights, which it is given only after it has its policy.

mod filter;
mod roles;
mod rules;
pub mod statements;
mod tenant;
mod views;

use std::collections::BTreeMap;

use ontograph_ontology::Ontology;

pub use filter::READER_SETTINGS;
pub use roles::Roles;
pub use rules::Rules;
pub use tenant::{InvalidTenant, Tenant};
use views::{ViewRule, view_rules};

use crate::names::layout::Layout;

/// The rules of one graph, as they apply to the views that it shows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Access {
    pub database: String,
    pub roles: Roles,
    views: BTreeMap<String, ViewRule>,
}

/// `SELECT` on a view of the graph.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Grant<'a> {
    pub view: &'a str,
    /// `None` for all.
    pub columns: Option<&'a [String]>,
}

impl Grant<'_> {
    /// As `system.grants` spells it.
    pub const ACTION: &'static str = "SELECT";
}

impl Access {
    pub fn new(database: &str, ontology: &Ontology, rules: &Rules) -> Self {
        let (database, version) = (database.to_owned(), ontology.version);
        let layout = Layout { database, version, generation: 0, is_beside: false };
        let views = view_rules(ontology, rules, &layout).into_iter().collect();
        Self { roles: Roles::of_graph(&layout.database), database: layout.database, views }
    }

    pub fn views(&self) -> impl Iterator<Item = &str> {
        self.views.keys().map(String::as_str)
    }

    /// Each view's name, and the condition on the rows that a reader sees.
    pub fn filters(&self) -> impl Iterator<Item = (&str, String)> {
        let filter = |name, view| filter::filter(&self.database, name, view, &self.roles);
        self.views.iter().map(move |(name, view)| (name.as_str(), filter(name, view)))
    }

    /// What a view's comment must hold for its policy to let any row pass.
    pub fn seal(&self, view: &str) -> Option<String> {
        Some(filter::seal(self.views.get(view)?, &self.roles))
    }

    pub fn grants(&self) -> Vec<Grant<'_>> {
        let granted = self.views.iter().filter(|(_, it)| !it.open.is_empty());
        granted
            .map(|(view, it)| Grant { view, columns: (!it.hidden.is_empty()).then_some(&it.open) })
            .collect()
    }
}
