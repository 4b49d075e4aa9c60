//! What tenants may see of each type. A graph keeps the rules that are in force, since they can be
//! stricter than those of the ontology that a run comes with.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::{NodeType, Ontology, Property, Scope};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rules {
    pub(super) nodes: BTreeMap<String, NodeRule>,
    /// The `admin_only` properties of each relationship.
    pub(super) relationships: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct NodeRule {
    /// Finds the type again once it is renamed.
    view: String,
    pub audience: Audience,
    pub hidden: BTreeSet<String>,
}

/// Whose a row is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Audience {
    Everyone,
    ByPath,
    ByColumn { name: String, shares_null: bool },
    Nobody,
}

impl Rules {
    pub fn of(ontology: &Ontology) -> Self {
        let hidden = |properties: &[Property]| {
            properties.iter().filter(|it| it.admin_only).map(|it| it.name.to_string()).collect()
        };
        let nodes = ontology.nodes.iter().map(|node| {
            let (view, hidden) = (node.table.to_string(), hidden(&node.properties));
            (node.name.to_string(), NodeRule { view, audience: Audience::of(node), hidden })
        });
        let relationships =
            ontology.relationships.iter().map(|it| (it.name.to_string(), hidden(&it.properties)));
        Self { nodes: nodes.collect(), relationships: relationships.collect() }
    }

    /// For the types of these rules, what both allow.
    #[must_use]
    pub fn within(mut self, other: &Self) -> Self {
        for (name, rule) in &mut self.nodes {
            let renamed = || other.nodes.values().find(|it| it.view == rule.view);
            if let Some(other) = other.nodes.get(name).or_else(renamed) {
                rule.narrow(other);
            }
        }
        for (name, hidden) in &mut self.relationships {
            hidden.extend(other.relationships.get(name).into_iter().flatten().cloned());
        }
        self
    }

    /// NULL can be everyone's only where no value that did not fit was stored as NULL, and only a
    /// consumer that knows the rule sees to that. So it stays shared where `known` shares it too,
    /// and for the node types that are `is_written` by that rule.
    #[must_use]
    pub fn sharing_null_only(mut self, known: &Self, is_written: impl Fn(&str) -> bool) -> Self {
        for (node, rule) in &mut self.nodes {
            let is_known = known.nodes.get(node).is_some_and(|it| it.audience == rule.audience);
            if let Audience::ByColumn { shares_null, .. } = &mut rule.audience {
                *shares_null &= is_known || is_written(node);
            }
        }
        self
    }

    /// The types of these rules of which `other` shows less.
    pub fn narrowed_by<'a>(&'a self, other: &Self) -> Vec<&'a str> {
        let both = self.clone().within(other);
        let nodes = self.nodes.iter().filter(|(name, it)| both.nodes.get(*name) != Some(it));
        let relationships = self.relationships.iter();
        let relationships =
            relationships.filter(|(name, it)| both.relationships.get(*name) != Some(it));
        nodes.map(|it| it.0.as_str()).chain(relationships.map(|it| it.0.as_str())).collect()
    }
}

impl NodeRule {
    pub fn narrow(&mut self, other: &Self) {
        self.audience = self.audience.within(&other.audience);
        self.hidden.extend(other.hidden.iter().cloned());
    }
}

impl Audience {
    fn of(node: &NodeType) -> Self {
        let is_namespaced =
            node.etl.as_ref().is_none_or(|etl| etl.source.scope == Scope::Namespaced);
        match (&node.metadata.tenant_column, node.metadata.shared) {
            _ if node.has_path && is_namespaced => Self::ByPath,
            (Some(name), _) => {
                Self::ByColumn { name: name.clone(), shares_null: node.shares_null_tenant() }
            }
            (None, true) => Self::Everyone,
            (None, false) => Self::Nobody,
        }
    }

    fn within(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Everyone, narrower) | (narrower, Self::Everyone) => narrower.clone(),
            (Self::ByPath, Self::ByPath) => Self::ByPath,
            (
                Self::ByColumn { name, shares_null },
                Self::ByColumn { name: same, shares_null: too },
            ) if name == same => {
                Self::ByColumn { name: name.clone(), shares_null: *shares_null && *too }
            }
            _ => Self::Nobody,
        }
    }
}
