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
            for new in newer.nodes.iter().filter(|new| is_heir(new, old, newer, older)) {
                let Some(mut rule) = self.nodes.get(new.name.as_str()).cloned() else { continue };
                rule.hidden.extend(former_names(&rule.hidden, &new.properties, &old.properties));
                if let Audience::ByColumn { name, .. } = &rule.audience
                    && origin(&new.properties, name) != origin(&old.properties, name)
                {
                    rule.audience = Audience::Nobody;
                }
                let known = rules.nodes.entry(old.name.to_string());
                known.and_modify(|it| it.narrow(&rule)).or_insert(rule);
            }
        }
        for old in &older.relationships {
            let (name, new) = (old.name.as_str(), newer.relationship(old.name.as_str()));
            let Some((new, hidden)) = new.zip(self.relationships.get(name)) else { continue };
            let former = former_names(hidden, &new.properties, &old.properties);
            rules.relationships.insert(name.into(), hidden.iter().cloned().chain(former).collect());
        }
        rules
    }
}

/// It has the name of `old`, or else its view or its source under a name that is new.
fn is_heir(new: &NodeType, old: &NodeType, newer: &Ontology, older: &Ontology) -> bool {
    let source = |it: &NodeType| it.etl.as_ref().map(|etl| etl.source.table.to_string());
    let has_source = source(old).is_some() && source(old) == source(new);
    match newer.node(old.name.as_str()) {
        Some(_) => new.name.as_str() == old.name.as_str(),
        None => new.table == old.table || (has_source && older.node(new.name.as_str()).is_none()),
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
