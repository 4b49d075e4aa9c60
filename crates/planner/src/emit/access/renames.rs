//! A rollback brings back older names. What a rule covers under a newer one must stay covered.

use std::collections::BTreeSet;

use ontograph_ontology::{NodeType, Ontology, Origin, Property};

use super::rules::{Audience, Rules};

impl Rules {
    /// These rules, which are for the types of `newer`, for those of `older`.
    #[must_use]
    pub fn taken_back(&self, newer: &Ontology, older: &Ontology) -> Self {
        let mut rules = Self::default();
        for old in &older.nodes {
            for new in heirs(old, newer, older) {
                let Some(mut rule) = self.nodes.get(new.name.as_str()).cloned() else { continue };
                rule.hidden.extend(former_names(&rule.hidden, &new.properties, &old.properties));
                if let Audience::ByColumn { name, shares_null } = rule.audience {
                    let mut names = old.metadata.tenant_column.iter().chain([&name]);
                    let read = origin(&new.properties, &name);
                    let former = names.find(|it| origin(&old.properties, it) == read);
                    let by_column =
                        |name: &String| Audience::ByColumn { name: name.clone(), shares_null };
                    rule.audience = former.map_or(Audience::Nobody, by_column);
                }
                let known = rules.nodes.entry(old.name.to_string());
                known.and_modify(|it| it.narrow(&rule)).or_insert(rule);
            }
        }
        for old in &older.relationships {
            let is_gone = newer.relationship(old.name.as_str()).is_none();
            let heirs = newer.relationships.iter().filter(|new| match is_gone {
                true => older.relationship(new.name.as_str()).is_none(),
                false => new.name.as_str() == old.name.as_str(),
            });
            for new in heirs {
                let Some(hidden) = self.relationships.get(new.name.as_str()) else { continue };
                let known = rules.relationships.entry(old.name.to_string()).or_default();
                known.extend(former_names(hidden, &new.properties, &old.properties));
                known.extend(hidden.iter().cloned());
            }
        }
        rules
    }
}

/// The type with the name or the view of `old`. Failing that, it may have become any that is new.
fn heirs<'a>(old: &NodeType, newer: &'a Ontology, older: &Ontology) -> Vec<&'a NodeType> {
    let with_view = || newer.nodes.iter().find(|it| it.table == old.table);
    match newer.node(old.name.as_str()).or_else(with_view) {
        Some(heir) => vec![heir],
        None => newer.nodes.iter().filter(|it| older.node(it.name.as_str()).is_none()).collect(),
    }
}

/// The `old` properties that a `hidden` one may have been: those that read the same, and if its name
/// is new, all that are gone.
fn former_names(hidden: &BTreeSet<String>, new: &[Property], old: &[Property]) -> Vec<String> {
    let may_be = |name: &str, it: &String| match (origin(new, it), origin(old, it)) {
        (None, _) => false,
        (_, None) if origin(new, name).is_none() => true,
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
