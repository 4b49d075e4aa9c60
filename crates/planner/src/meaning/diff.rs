//! What an edit of the ontology does to the stored graph and its readers. It compares meaning, so
//! a comment, a description, a moved file or a reordered key is no change.

use std::collections::BTreeSet;
use std::fmt;

use ontograph_ontology::{
    ColumnName, Located, Ontology, Property, Rollup, Variant, with_new_names,
};

use super::ontology::{Aspect, Item, ItemFacts, OntologyFacts, REQUIRED};

/// A longer value is not shown in a change.
const LONGEST_QUOTED: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Impact {
    /// Every stored row stays as it is.
    Additive,
    /// Stored rows are written again. Every query still runs.
    NeedsRebuild,
    /// A view, a column, a label or a kind of edge that a query may name goes or changes its type.
    BreaksReaders,
}

impl fmt::Display for Impact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Additive => "additive",
            Self::NeedsRebuild => "needs a rebuild",
            Self::BreaksReaders => "breaks readers",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub impact: Impact,
    /// Such as `property Job.status`.
    pub subject: String,
    /// Such as `was removed`.
    pub detail: String,
    /// By the names of their views.
    pub tables: BTreeSet<String>,
    /// The named queries that may read what changed.
    pub queries: BTreeSet<String>,
    /// Whether it takes a new schema version. A change to a named query does not.
    pub is_stored: bool,
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let colon = if self.detail.starts_with("its ") { ":" } else { "" };
        let sentence = format!("{}{colon} {}", self.subject, self.detail);
        formatter.write_str(&sentence.replace(char::is_control, " "))
    }
}

/// The worst changes come first. Without `old`, everything is new.
pub fn diff(old: Option<&Ontology>, new: &Ontology) -> Vec<Change> {
    let renamed = old.and_then(|old| with_new_names(old, new));
    let before = renamed.as_ref().or(old).map(OntologyFacts::of).unwrap_or_default();
    let after = OntologyFacts::of(new);
    let ontologies: Vec<_> = old.into_iter().chain([new]).collect();
    let renames = old.zip(renamed.as_ref()).map(|(old, it)| renames([old, it, new], &after));
    let mut changes = renames.unwrap_or_default();
    for item in before.0.keys().chain(after.0.keys()).collect::<BTreeSet<_>>() {
        // A type that comes or goes is one change, not one for each of its properties.
        if item
            .parent()
            .is_some_and(|parent| !before.0.contains_key(&parent) || !after.0.contains_key(&parent))
        {
            continue;
        }
        let (was, is) = (before.0.get(item), after.0.get(item));
        let sides = || was.into_iter().chain(is);
        for (impact, mut detail, reaches_edges) in differences(item, was, is) {
            if let Some(name) = former_name(item, new).filter(|_| old.is_some() && was.is_none()) {
                detail += &format!(", not renamed from a stored `{}`", name.value);
            }
            let mut tables: BTreeSet<_> = sides().flat_map(|side| side.tables.clone()).collect();
            let mut views: BTreeSet<_> = sides().flat_map(|side| side.views.clone()).collect();
            for edges in sides().filter(|_| reaches_edges).flat_map(|side| &side.edges) {
                tables.insert(edges.0.clone());
                views.insert(edges.1.clone());
            }
            for rollup in ontologies.iter().flat_map(|it| &it.rollups).filter(|it| feeds(item, it))
            {
                tables.insert(rollup.table.to_string());
            }
            let is_stored = !matches!(item, Item::Query(_));
            let queries = readers(&ontologies, item, &tables, &views);
            let subject = item.to_string();
            changes.push(Change { impact, subject, detail, tables, queries, is_stored });
        }
    }
    changes.sort_by_key(|change| std::cmp::Reverse(change.impact));
    changes
}

/// One change for each name that differs between the `old` ontology and its `renamed` form.
fn renames([old, renamed, new]: [&Ontology; 3], after: &OntologyFacts) -> Vec<Change> {
    let before = OntologyFacts::of(old);
    let pairs = named_items(old).into_iter().zip(named_items(renamed));
    let changes =
        pairs.filter(|(was, is)| was.1 != is.1).filter_map(|((former, name), (item, _))| {
            let sides = [before.0.get(&former)?, after.0.get(&item)?];
            let mut tables: BTreeSet<_> = sides.iter().flat_map(|it| it.tables.clone()).collect();
            let mut views: BTreeSet<_> = sides.iter().flat_map(|it| it.views.clone()).collect();
            // Edges hold the names of their ends' types.
            let is_end = |it: &Variant| {
                matches!(former, Item::Node(_))
                    && [&it.from, &it.to].iter().any(|it| it.as_str() == name)
            };
            for edges in old.relationships.iter().filter(|it| it.variants.iter().any(is_end)) {
                tables.insert(edges.table.to_string());
                views.insert(edges.view.to_string());
            }
            let rollups = old.rollups.iter().filter(|it| feeds(&former, it));
            tables.extend(rollups.map(|it| it.table.to_string()));
            Some(Change {
                impact: Impact::BreaksReaders,
                subject: item.to_string(),
                detail: format!("was renamed from `{name}`"),
                queries: [&former, &item]
                    .into_iter()
                    .flat_map(|it| readers(&[old, new], it, &tables, &views))
                    .collect(),
                tables,
                is_stored: true,
            })
        });
    changes.collect()
}

/// All that can be renamed, in the ontology's order, each with its own name.
fn named_items(ontology: &Ontology) -> Vec<(Item, String)> {
    let mut items = Vec::new();
    let mut add = |owner: Item, name: &str, all: &[Property], item: fn(String, String) -> Item| {
        items.push((owner, name.to_owned()));
        let names = all.iter().map(|it| it.name.to_string());
        items.extend(names.map(|it| (item(name.to_owned(), it.clone()), it)));
    };
    for it in &ontology.nodes {
        add(Item::Node(it.name.to_string()), it.name.as_str(), &it.properties, Item::Property);
    }
    for it in &ontology.relationships {
        let name = it.name.as_str();
        add(Item::Relationship(name.into()), name, &it.properties, Item::EdgeProperty);
    }
    items
}

/// The latest name in an item's `renamed_from`.
fn former_name<'a>(item: &Item, ontology: &'a Ontology) -> Option<&'a Located<String>> {
    let of_property = |all: &'a [Property], name: &str| {
        all.iter().find(|it| it.name.as_str() == name)?.renamed_from.first()
    };
    match item {
        Item::Node(name) => ontology.node(name)?.renamed_from.first(),
        Item::Relationship(name) => ontology.relationship(name)?.renamed_from.first(),
        Item::Property(node, name) => of_property(&ontology.node(node)?.properties, name),
        Item::EdgeProperty(owner, name) => {
            of_property(&ontology.relationship(owner)?.properties, name)
        }
        _ => None,
    }
}

/// Whether a change to `item` can change the numbers of `rollup`.
fn feeds(item: &Item, rollup: &Rollup) -> bool {
    match item {
        Item::Node(node) => node == rollup.node.as_str(),
        Item::Property(node, name) => {
            node == rollup.node.as_str() && rollup.reads(&ColumnName::new(name))
        }
        _ => false,
    }
}

/// Each difference's impact and wording, and whether it also changes the edges that a node yields.
fn differences(
    item: &Item,
    was: Option<&ItemFacts>,
    is: Option<&ItemFacts>,
) -> Vec<(Impact, String, bool)> {
    let (was, is) = match (was, is, item) {
        (Some(was), Some(is), _) => (was, is),
        (
            None,
            _,
            Item::Property(..)
            | Item::EdgeProperty(..)
            | Item::Measure(..)
            | Item::Hierarchy
            | Item::Enrolment,
        ) => {
            return vec![(Impact::NeedsRebuild, "is new".into(), false)];
        }
        (None, ..) => return vec![(Impact::Additive, "is new".into(), false)],
        (_, None, Item::Hierarchy | Item::Enrolment) => {
            return vec![(Impact::NeedsRebuild, "was removed".into(), false)];
        }
        (_, None, _) => return vec![(Impact::BreaksReaders, "was removed".into(), false)],
    };
    let aspects: BTreeSet<_> = was.aspects.keys().chain(is.aspects.keys()).collect();
    let changed = aspects.into_iter().filter_map(|aspect| {
        let (old, new) = (was.aspects.get(aspect), is.aspects.get(aspect));
        let reaches_edges = matches!(aspect, Aspect::Rows(_)) || item.is_id();
        (old != new)
            .then(|| (impact(item, aspect, old, new), describe(aspect, old, new), reaches_edges))
    });
    changed.collect()
}

fn impact(item: &Item, aspect: &Aspect, old: Option<&String>, new: Option<&String>) -> Impact {
    match (aspect, old, new) {
        (Aspect::Parameter(_), None, Some(new)) if new.ends_with(REQUIRED) => Impact::BreaksReaders,
        (Aspect::Parameter(_), Some(_), _) => Impact::BreaksReaders,
        _ if matches!(item, Item::Query(_)) => Impact::Additive,
        (Aspect::View | Aspect::Type, ..) => Impact::BreaksReaders,
        (Aspect::Nullable, None, _)
        | (
            Aspect::Label(_) | Aspect::Group(_) | Aspect::PathColumn | Aspect::Parallel,
            Some(_),
            _,
        ) => Impact::BreaksReaders,
        _ => Impact::NeedsRebuild,
    }
}

/// The named queries that may read `item`. It goes by the words in their SQL, so it may list too many.
fn readers(
    ontologies: &[&Ontology],
    item: &Item,
    tables: &BTreeSet<String>,
    views: &BTreeSet<String>,
) -> BTreeSet<String> {
    let reads = |sql: &str| {
        let names_any = |names: &BTreeSet<String>| names.iter().any(|name| has_word(sql, name));
        match item {
            Item::Property(_, column)
            | Item::EdgeProperty(_, column)
            | Item::Measure(_, column) => {
                (names_any(views) || item.is_id() && names_any(tables))
                    && (has_word(sql, column) || sql.replace("(*)", "").contains('*'))
            }
            Item::Edge { relationship, .. } => {
                let is_of_one_kind =
                    has_word(sql, "relationship_kind") && !has_word(sql, relationship);
                names_any(views) || (names_any(tables) && !is_of_one_kind)
            }
            _ => names_any(views) || names_any(tables),
        }
    };
    let queries = ontologies.iter().flat_map(|ontology| &ontology.queries);
    queries.filter(|query| reads(&query.sql)).map(|query| query.name.clone()).collect()
}

fn has_word(text: &str, word: &str) -> bool {
    let is_part = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_part) && !text[at + word.len()..].starts_with(is_part)
    })
}

impl fmt::Display for Item {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hierarchy => write!(formatter, "the hierarchy"),
            Self::Enrolment => write!(formatter, "the enrolment"),
            Self::Node(name) => write!(formatter, "node {name}"),
            Self::Relationship(name) => write!(formatter, "relationship {name}"),
            Self::Property(owner, name) | Self::EdgeProperty(owner, name) => {
                write!(formatter, "property {owner}.{name}")
            }
            Self::Edge { relationship, from, to } => {
                write!(formatter, "edge {relationship} from {from} to {to}")
            }
            Self::EdgeTable(name) => write!(formatter, "edge table {name}"),
            Self::Rollup(name) => write!(formatter, "rollup {name}"),
            Self::Measure(rollup, name) => write!(formatter, "measure {rollup}.{name}"),
            Self::Query(name) => write!(formatter, "query {name}"),
        }
    }
}

fn describe(aspect: &Aspect, old: Option<&String>, new: Option<&String>) -> String {
    let name = match (aspect, new) {
        (Aspect::Nullable, Some(_)) => return "can now be NULL".into(),
        (Aspect::Nullable, None) => return "can no longer be NULL".into(),
        (Aspect::PathColumn, Some(_)) => return "now has a `traversal_path`".into(),
        (Aspect::PathColumn, None) => return "no longer has a `traversal_path`".into(),
        (Aspect::Parallel, Some(_)) => return "now has an edge for each row".into(),
        (Aspect::Parallel, None) => {
            return "now has one edge for each pair, and no `edge_id`".into();
        }
        (Aspect::Group(name), Some(_)) => return format!("now has the column `{name}`"),
        (Aspect::Group(name), None) => return format!("no longer has the column `{name}`"),
        (Aspect::View, _) => "view".to_owned(),
        (Aspect::Type, _) => "type".to_owned(),
        (Aspect::Label(number), _) => format!("label for {number}"),
        (Aspect::Parameter(name), _) => format!("parameter `{name}`"),
        (Aspect::Rows(name) | Aspect::Other(name), _) => name.clone(),
    };
    let is_short = old.into_iter().chain(new).all(|value| value.len() <= LONGEST_QUOTED);
    match (old, new) {
        (Some(old), Some(new)) if is_short => format!("its {name} changed from `{old}` to `{new}`"),
        (Some(_), Some(_)) => format!("its {name} changed"),
        (None, Some(new)) if is_short => format!("its {name} is now `{new}`"),
        (None, _) => format!("its {name} is new"),
        (Some(_), None) => format!("its {name} was removed"),
    }
}
