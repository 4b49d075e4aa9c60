//! What an edit of the ontology does to the stored graph and its readers. It compares meaning, so
//! a comment, a description, a moved file or a reordered key is no change.

mod facts;
mod wording;

use std::collections::BTreeSet;
use std::fmt;

use ontograph_ontology::{ColumnName, Ontology, Rollup};

pub(crate) use facts::endpoint;
use facts::{Aspect, Element, Facts, Subject};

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

/// The worst changes come first. Without `old`, everything is new.
pub fn diff(old: Option<&Ontology>, new: &Ontology) -> Vec<Change> {
    let (before, after) = (old.map(Facts::of).unwrap_or_default(), Facts::of(new));
    let ontologies: Vec<_> = old.into_iter().chain([new]).collect();
    let mut changes = Vec::new();
    for subject in before.0.keys().chain(after.0.keys()).collect::<BTreeSet<_>>() {
        // A type that comes or goes is one change, not one for each of its properties.
        if subject
            .parent()
            .is_some_and(|parent| !before.0.contains_key(&parent) || !after.0.contains_key(&parent))
        {
            continue;
        }
        let (was, is) = (before.0.get(subject), after.0.get(subject));
        let things = || was.into_iter().chain(is);
        for (impact, detail, reaches_edges) in differences(subject, was, is) {
            let mut tables: BTreeSet<_> = things().flat_map(|thing| thing.tables.clone()).collect();
            let mut views: BTreeSet<_> = things().flat_map(|thing| thing.views.clone()).collect();
            for edges in things().filter(|_| reaches_edges).flat_map(|thing| &thing.edges) {
                tables.insert(edges.0.clone());
                views.insert(edges.1.clone());
            }
            for rollup in
                ontologies.iter().flat_map(|it| &it.rollups).filter(|it| feeds(subject, it))
            {
                tables.insert(rollup.table.to_string());
            }
            let is_stored = !matches!(subject, Subject::Query(_));
            let queries = readers(&ontologies, subject, &tables, &views);
            changes.push(Change {
                impact,
                subject: subject.to_string(),
                detail,
                tables,
                queries,
                is_stored,
            });
        }
    }
    changes.sort_by_key(|change| std::cmp::Reverse(change.impact));
    changes
}

/// Whether a change to `subject` can change the numbers of `rollup`.
fn feeds(subject: &Subject, rollup: &Rollup) -> bool {
    match subject {
        Subject::Node(node) => node == rollup.node.as_str(),
        Subject::Property(node, name) => {
            node == rollup.node.as_str() && rollup.reads(&ColumnName::new(name))
        }
        _ => false,
    }
}

/// Each difference's impact and wording, and whether it also changes the edges that a node yields.
fn differences(
    subject: &Subject,
    was: Option<&Element>,
    is: Option<&Element>,
) -> Vec<(Impact, String, bool)> {
    let (was, is) = match (was, is, subject) {
        (Some(was), Some(is), _) => (was, is),
        (
            None,
            _,
            Subject::Property(..)
            | Subject::EdgeProperty(..)
            | Subject::Measure(..)
            | Subject::Hierarchy,
        ) => {
            return vec![(Impact::NeedsRebuild, "is new".into(), false)];
        }
        (None, ..) => return vec![(Impact::Additive, "is new".into(), false)],
        (_, None, Subject::Hierarchy) => {
            return vec![(Impact::NeedsRebuild, "was removed".into(), false)];
        }
        (_, None, _) => return vec![(Impact::BreaksReaders, "was removed".into(), false)],
    };
    let aspects: BTreeSet<_> = was.aspects.keys().chain(is.aspects.keys()).collect();
    let changed = aspects.into_iter().filter_map(|aspect| {
        let (old, new) = (was.aspects.get(aspect), is.aspects.get(aspect));
        let reaches_edges = matches!(aspect, Aspect::Rows(_)) || subject.is_id();
        (old != new).then(|| {
            (impact(subject, aspect, old, new), wording::change(aspect, old, new), reaches_edges)
        })
    });
    changed.collect()
}

fn impact(
    subject: &Subject,
    aspect: &Aspect,
    old: Option<&String>,
    new: Option<&String>,
) -> Impact {
    match (aspect, old, new) {
        (Aspect::Parameter(_), None, Some(new)) if new.ends_with(facts::REQUIRED) => {
            Impact::BreaksReaders
        }
        (Aspect::Parameter(_), Some(_), _) => Impact::BreaksReaders,
        _ if matches!(subject, Subject::Query(_)) => Impact::Additive,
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

/// By the words in their SQL, which can name too many but not too few.
fn readers(
    ontologies: &[&Ontology],
    subject: &Subject,
    tables: &BTreeSet<String>,
    views: &BTreeSet<String>,
) -> BTreeSet<String> {
    let reads = |sql: &str| {
        let names_any = |names: &BTreeSet<String>| names.iter().any(|name| has_word(sql, name));
        match subject {
            Subject::Property(_, column)
            | Subject::EdgeProperty(_, column)
            | Subject::Measure(_, column) => {
                (names_any(views) || subject.is_id() && names_any(tables))
                    && (has_word(sql, column) || sql.replace("(*)", "").contains('*'))
            }
            Subject::Edge { relationship, .. } => {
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
