//! What tenants may see of each type. A graph keeps the rules that are in force, since they can be
//! stricter than those of the ontology that a run comes with.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::{NodeType, Ontology, Origin, Property, renamed_from, renamed_to};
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

    /// What both allow, for the types that these rules name.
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

    /// A NULL tenant may mean "everyone" only if no unfit value was stored as NULL, and a consumer
    /// ensures that only if it knew the rule when it wrote. So NULL stays shared only where `known`
    /// shares it too, or where `is_written` says that the type was written under the rule.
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

    /// Translates rules for the types of `newer` to those of `older`. A rollback brings back older
    /// names, and what a rule hides under a newer name must stay hidden.
    #[must_use]
    pub fn for_older(&self, newer: &Ontology, older: &Ontology) -> Self {
        let mut rules = Self::default();
        for old in &older.nodes {
            for new in successors(old, newer, older) {
                let Some(mut rule) = self.nodes.get(new.name.as_str()).cloned() else { continue };
                rule.hidden = hidden_before(&rule.hidden, &new.properties, &old.properties);
                if let Audience::ByColumn { name, shares_null } = rule.audience {
                    let mut names = old.metadata.tenant_column.iter().chain([&name]);
                    let read = origin(&new.properties, &name);
                    let column = new.properties.iter().find(|it| it.name.as_str() == name);
                    let renamed = column.and_then(|it| renamed_from(it, &old.properties));
                    let former = names.find(|it| {
                        origin(&old.properties, it) == read
                            || (old.etl.is_empty()
                                && renamed.is_some_and(|old| old.name.as_str() == *it))
                    });
                    let by_column =
                        |name: &String| Audience::ByColumn { name: name.clone(), shares_null };
                    rule.audience = former.map_or(Audience::Nobody, by_column);
                }
                let known = rules.nodes.entry(old.name.to_string());
                known.and_modify(|it| it.narrow(&rule)).or_insert(rule);
            }
        }
        for old in &older.relationships {
            let name = old.name.as_str();
            let renamed = || renamed_to(name, &older.relationships, &newer.relationships);
            let same = newer.relationship(name).or_else(renamed);
            let successors = newer.relationships.iter().filter(|new| match same {
                Some(same) => new.name.value == same.name.value,
                None => older.relationship(new.name.as_str()).is_none(),
            });
            for new in successors {
                let Some(hidden) = self.relationships.get(new.name.as_str()) else { continue };
                let known = rules.relationships.entry(old.name.to_string()).or_default();
                known.extend(hidden_before(hidden, &new.properties, &old.properties));
            }
        }
        rules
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
        match (&node.metadata.tenant_column, node.metadata.shared) {
            _ if node.is_placed_by_path() => Self::ByPath,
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

/// The type with the name of `old`, renamed from it, or with its view. Failing that, it may have become
/// any that is new.
fn successors<'a>(old: &NodeType, newer: &'a Ontology, older: &Ontology) -> Vec<&'a NodeType> {
    let with_view = || newer.nodes.iter().find(|it| it.table == old.table);
    let renamed = || renamed_to(old.name.as_str(), &older.nodes, &newer.nodes);
    match newer.node(old.name.as_str()).or_else(renamed).or_else(with_view) {
        Some(found) => vec![found],
        None => newer.nodes.iter().filter(|it| older.node(it.name.as_str()).is_none()).collect(),
    }
}

/// What is `hidden` among the `new` properties, under every name that it may have among the `old`.
fn hidden_before(
    hidden: &BTreeSet<String>,
    new: &[Property],
    old: &[Property],
) -> BTreeSet<String> {
    let name_before = |name: &String| {
        let property = new.iter().find(|it| it.name.as_str() == name);
        let former = property.and_then(|it| renamed_from(it, old));
        former.map_or_else(|| name.clone(), |it| it.name.to_string())
    };
    hidden.iter().map(name_before).chain(former_names(hidden, new, old)).collect()
}

/// The `old` properties that a `hidden` one may have been called: those that read the same source
/// and, if its name is new, all that are gone and not renamed to another.
fn former_names(hidden: &BTreeSet<String>, new: &[Property], old: &[Property]) -> Vec<String> {
    let may_be = |name: &str, it: &String| match (origin(new, it), origin(old, it)) {
        (None, _) => false,
        (_, None) if origin(new, name).is_none() => renamed_to(name, old, new)
            .is_none_or(|to| origin(new, to.name.as_str()) == origin(new, it)),
        (read, _) => origin(new, name) != read && origin(old, name) == read,
    };
    let names = old.iter().map(|it| it.name.to_string());
    names.filter(|name| hidden.iter().any(|it| may_be(name, it))).collect()
}

/// What the property of this name reads, if there is one.
fn origin(properties: &[Property], name: &str) -> Option<Vec<String>> {
    Some(match &properties.iter().find(|it| it.name.as_str() == name)?.origin {
        Origin::Column(column) => vec![column.to_string()],
        Origin::CompositeKey(columns) => columns.iter().map(|it| it.to_string()).collect(),
        Origin::Expression(expression) => vec![expression.text().to_owned()],
        Origin::Virtual => Vec::new(),
    })
}
