//! The optional domains that a lake lacks, and the tables that it may therefore lack too.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::{Domain, NodeName, NodeType, Ontology, Source};

use crate::lake::Lake;
use crate::schema::edge_kinds::join_table_pairs;

pub(crate) struct Absent<'a> {
    pub domains: Vec<&'a Domain>,
    lake: &'a Lake,
    /// The tables that only those domains need.
    tables: BTreeSet<&'a str>,
    /// By the table of each of their node types.
    owners: BTreeMap<&'a str, &'a Domain>,
}

/// A consumer that is left out, since the lake lacks its table and may.
#[derive(Debug, Clone)]
pub struct Skipped {
    pub name: String,
    pub table: String,
    /// The missing domain, if the table is that of one of its node types.
    pub domain: Option<String>,
}

impl<'a> Absent<'a> {
    /// One table of a domain proves that it is replicated, so another that is missing is a fault.
    pub fn of(ontology: &'a Ontology, lake: &'a Lake) -> Self {
        let is_in = |node: &NodeType, domain: &Domain| node.domain.as_ref() == Some(&domain.name);
        let is_absent = |domain: &&Domain| {
            let nodes = ontology.nodes.iter().filter(|node| is_in(node, domain));
            let mut tables =
                nodes.flat_map(|it| &it.etl).flat_map(|etl| etl.source.tables()).peekable();
            domain.optional
                && tables.peek().is_some()
                && tables.all(|name| !lake.tables.contains_key(name.as_str()))
        };
        let domains: Vec<_> = ontology.domains.iter().filter(is_absent).collect();
        let mut owners = BTreeMap::new();
        for node in &ontology.nodes {
            let Some(domain) = domains.iter().find(|domain| is_in(node, domain)) else { continue };
            for etl in &node.etl {
                owners.entry(lake.table_of(&etl.source).as_str()).or_insert(*domain);
            }
        }
        if domains.is_empty() {
            return Self { domains, lake, tables: BTreeSet::new(), owners };
        }
        let is_gone = |name: &NodeName| {
            let node = ontology.node(name.as_str());
            node.is_some_and(|node| domains.iter().any(|domain| is_in(node, domain)))
        };

        let nodes = ontology
            .nodes
            .iter()
            .flat_map(|node| node.etl.iter().map(|etl| (&etl.source, is_gone(&node.name.value))));
        let links = ontology.relationships.iter().flat_map(|relationship| {
            relationship.join_tables.iter().map(|table| {
                let pairs = join_table_pairs(relationship, table);
                let is_gone = |(from, to): &(_, _)| is_gone(from) || is_gone(to);
                (&table.source, !pairs.is_empty() && pairs.iter().all(is_gone))
            })
        });
        let (mut gone, mut needed) = (BTreeSet::new(), BTreeSet::new());
        for (source, is_gone) in nodes.chain(links) {
            let tables = if is_gone { &mut gone } else { &mut needed };
            tables.insert(lake.table_of(source).as_str());
        }
        Self { domains, lake, tables: &gone - &needed, owners }
    }

    /// Whether the lake lacks the source's table, and may.
    pub fn skips(&self, source: &Source) -> bool {
        (source.optional || self.is_of_a_domain(source))
            && !self.lake.tables.contains_key(self.lake.table_of(source).as_str())
    }

    /// What to tell of a consumer whose source it [skips](Self::skips).
    pub fn skipped(&self, consumer: &str, source: &Source) -> Skipped {
        let table = self.lake.table_of(source).as_str();
        let domain = self.owners.get(table).map(|it| it.name.clone());
        Skipped { name: consumer.to_owned(), table: table.to_owned(), domain }
    }

    pub fn is_of_a_domain(&self, source: &Source) -> bool {
        self.tables.contains(self.lake.table_of(source).as_str())
    }
}
