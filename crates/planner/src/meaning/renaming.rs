//! Carries a build's rows over to new names.
//!
//! The old ontology is planned twice: as it is stored, and with the new names. `inheritance` compares
//! the new plan with the second, so a rename is no change to it. This file proves that the first holds
//! the same values as the second, by the SQL that computed them, and says where each one is.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_ontology::{NodeName, Ontology, Relationship, TableName};
use sql::{Insert, Select};

use super::plan::Facts;
use crate::bind::unfit::{self, BITS};
use crate::bind::{Definition, Output, Plan};
use crate::schema::{Table, property_column, stored_properties};

/// An old build's ontology, and the same [with the new names](ontograph_ontology::with_new_names).
#[derive(Debug, Clone, Copy)]
pub struct Renaming<'a> {
    pub stored: &'a Ontology,
    pub renamed: &'a Ontology,
    /// Of `renamed`.
    pub plan: &'a Plan,
}

/// Where a definition's values are under its old names.
#[derive(Debug, Clone)]
pub(super) struct Translation<'a> {
    pub stored: &'a Definition,
    pub renamed: &'a Definition,
    /// For each output, the position of the stored one.
    outputs: Vec<usize>,
    /// The same for each bit that marks a value which does not fit.
    unfit: Vec<usize>,
}

/// What each stored word in a definition's record becomes.
#[derive(Debug, Clone)]
pub struct RecordTranslation {
    /// A digest that is not here was out of date already, and so must stay.
    pub digests: BTreeMap<String, String>,
    /// The names under which values that do not fit are counted.
    pub unfit: BTreeMap<String, String>,
}

/// A relationship, and the types at its two ends.
pub(super) type Kind<'a> = [&'a str; 3];

impl<'a> Translation<'a> {
    /// `None` unless the two compute the same values from the same rows. They do not where a name is
    /// itself a value, as that of a node type is in a type column.
    pub(super) fn new(stored: &'a Definition, renamed: &'a Definition) -> Option<Self> {
        let marks: Vec<_> =
            (0..renamed.unfit.names().len().div_ceil(BITS)).map(unfit::column).collect();
        let values = |definition: &'a Definition| {
            let value = |Output { column, sql, is_remembered }: &'a Output| {
                let sql = if marks.contains(&column.name) { &column.name } else { sql };
                (column.name.as_str(), (sql.clone(), &column.data_type, *is_remembered))
            };
            definition.outputs.iter().map(value).collect::<Vec<_>>()
        };
        let outputs = pair_up(&values(renamed), &values(stored))?;
        let conditions = |it: &'a Definition| it.unfit.conditions().collect::<Vec<_>>();
        let unfit = pair_up(&conditions(renamed), &conditions(stored))?;

        // One output's SQL may name another, so no name may come to mean something else.
        let is_reused = renamed.outputs.iter().zip(&outputs).any(|(output, from)| {
            let namesake =
                stored.outputs.iter().position(|it| it.column.name == output.column.name);
            namesake.is_some_and(|at| at != *from)
        });
        // The ledger's hash of all outputs could not be computed again without the lake.
        let keeps_outcome =
            is_in_order(&outputs) && (is_in_order(&unfit) || !stored.can_lose_values());
        // The SQL of what a search finds says nothing, so the searches must be in the same order.
        let places = |it: &'a Definition| it.searches.iter().map(|it| &it.property.location);
        let keeps_searches = places(stored).eq(places(renamed));
        let is_proven = !is_reused
            && keeps_searches
            && (keeps_outcome || !stored.has_outcome())
            && Facts::of_rows(stored) == Facts::of_rows(renamed);
        is_proven.then_some(Self { stored, renamed, outputs, unfit })
    }

    pub fn of_record(&self) -> RecordTranslation {
        let digests =
            |it: &Definition| [&it.structure, &it.interpretation, &it.formulas].map(String::clone);
        let stored: Vec<_> = self.stored.unfit.names().collect();
        let counts = self.renamed.unfit.names().zip(&self.unfit);
        let counts =
            counts.filter_map(|(new, from)| Some(((*stored.get(*from)?).clone(), new.clone())));
        RecordTranslation {
            digests: digests(self.stored).into_iter().zip(digests(self.renamed)).collect(),
            unfit: counts.collect(),
        }
    }

    /// Each output's new name, and its stored one.
    fn output_names(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let (stored, renamed) = (&self.stored.outputs, &self.renamed.outputs);
        let pairs = renamed.iter().zip(&self.outputs);
        pairs.filter_map(|(new, from)| Some((&*new.column.name, &*stored.get(*from)?.column.name)))
    }

    /// What fills those columns of the definition's own tables that are not copied by name.
    pub(super) fn own_values(&self) -> BTreeMap<String, String> {
        let moved = self.output_names().filter(|(new, old)| new != old);
        let marks = self.unfit.chunks(BITS).enumerate().map(|(number, bits)| {
            let bits = bits.iter().enumerate().map(|(bit, from)| {
                let is_set = format!("bitTest({}, {})", unfit::column(from / BITS), from % BITS);
                format!("bitShiftLeft(toUInt64({is_set}), {bit})")
            });
            (unfit::column(number), bits.collect::<Vec<_>>().join(" + "))
        });
        let marks = marks.filter(|_| !is_in_order(&self.unfit));
        moved.map(|(new, old)| (new.to_owned(), sql::name(old))).chain(marks).collect()
    }

    /// The same for its node table.
    pub(super) fn node_values(&self) -> BTreeMap<String, String> {
        let columns = |it: &'a Definition| it.target.iter().flat_map(|target| &target.columns);
        let moved = columns(self.stored).filter_map(|(old, staged)| {
            let (staged, _) = self.output_names().find(|(_, it)| it == staged)?;
            let (new, _) = columns(self.renamed).find(|(_, it)| it == staged)?;
            (new != old).then(|| (new.clone(), sql::name(old)))
        });
        moved.collect()
    }
}

fn is_in_order(positions: &[usize]) -> bool {
    positions.iter().copied().eq(0..positions.len())
}

/// For each of the `new` named values, the position of an equal `old` one: its namesake, or else the
/// first that is free.
fn pair_up<T: PartialEq>(new: &[(&str, T)], old: &[(&str, T)]) -> Option<Vec<usize>> {
    let namesakes: Vec<_> = new.iter().map(|it| old.iter().position(|other| other == it)).collect();
    let mut taken: BTreeSet<_> = namesakes.iter().flatten().copied().collect();
    let positions = new.iter().zip(namesakes).map(|((_, value), namesake)| {
        namesake.or_else(|| {
            old.iter().zip(0..).find(|(it, at)| it.1 == *value && taken.insert(*at)).map(|it| it.1)
        })
    });
    positions.collect::<Option<Vec<_>>>().filter(|_| new.len() == old.len())
}

/// Whether the claims of `own` still rank as they did among those on the same edges. Of two rows at one
/// version, the definition's name decides which gives the edge its properties.
pub(super) fn keeps_rank(
    own: (&Definition, &Definition),
    all: &[(&Definition, &Definition)],
) -> bool {
    let has_properties = |it: &Definition| it.routes.iter().any(|it| !it.properties.is_empty());
    all.iter().all(|other| {
        own.0.name.cmp(&other.0.name) == own.1.name.cmp(&other.1.name)
            || !(has_properties(own.0) || has_properties(other.0))
            || own.0.edge_kinds().all(|kind| other.0.edge_kinds().all(|it| it != kind))
    })
}

/// Copies rows of `old` to `table`. A column gets its entry in `values`, or else its namesake's value.
pub(super) fn copy(
    table: &Table,
    old: &Table,
    values: &BTreeMap<String, String>,
    filter: Option<&str>,
) -> Insert {
    let filled = table.columns.iter().map(|it| &it.name).filter_map(|name| {
        let namesake = || old.column(name).map(|_| sql::name(name));
        Some((name, values.get(name).cloned().or_else(namesake)?))
    });
    let (columns, values): (Vec<_>, Vec<_>) = filled.unzip();
    let items =
        values.iter().zip(0..).map(|(value, at): (_, u32)| format!("{value} AS _og_value_{at}"));
    let rows = Select::from(old.qualified()).items(items).filters(filter);
    Insert::new(&table.qualified(), columns, rows)
}

/// A condition that picks the edges of these kinds.
pub(super) fn is_of_kinds<'a>(kinds: impl IntoIterator<Item = Kind<'a>>) -> String {
    let kinds = sql::list(kinds.into_iter().map(|kind| sql::tuple(kind.map(sql::text))));
    format!("(relationship_kind, source_kind, target_kind) IN [{kinds}]")
}

impl<'a> Renaming<'a> {
    /// Whether edges of this kind are stored under the same names and in the same columns.
    pub(super) fn leaves(&self, kind: Kind<'a>) -> bool {
        self.stored_kind(kind) == kind && self.edge_columns(kind[0]).all(|(new, old)| new == old)
    }

    /// Copies the edges or the claims of these `kinds`, one relationship at a time.
    pub(super) fn copy_edges(
        &self,
        (view, table, old): (&TableName, &Table, &Table),
        kinds: &[Kind<'a>],
        translations: &[&Translation<'_>],
    ) -> Vec<Insert> {
        // What an edge has in another relationship's column is that column's default.
        let properties = [self.stored, self.renamed].into_iter().flat_map(|ontology| {
            let held = ontology.relationships.iter().filter(|it| it.table == *view);
            held.flat_map(move |it| property_columns(ontology, it))
        });
        let (properties, mut old): (BTreeSet<_>, _) = (properties.collect(), old.clone());
        old.columns.retain(|it| {
            let is_alike = table.column(&it.name).is_some_and(|new| new.data_type == it.data_type);
            let is_key = crate::schema::EDGE_KEY.contains(&it.name.as_str());
            is_key || (is_alike && !properties.contains(&it.name))
        });
        let nodes = || self.nodes().map(|(new, old)| (new.as_str(), old.as_str()));
        let definitions = translations.iter().map(|it| (&*it.renamed.name, &*it.stored.name));
        let consumer = translated(&crate::schema::claiming_consumer(), definitions);
        let claimant = format!("concat({}, {consumer})", crate::schema::CLAIMING_ROW);

        let relationships: BTreeSet<_> = kinds.iter().map(|kind| kind[0]).collect();
        let copies = relationships.into_iter().map(|relationship| {
            let names = [
                ("relationship_kind", sql::text(relationship)),
                ("source_kind", translated("CAST(source_kind, 'String')", nodes())),
                ("target_kind", translated("CAST(target_kind, 'String')", nodes())),
                ("_og_definition", claimant.clone()),
            ];
            let names = names.map(|(column, value)| (column.to_owned(), value));
            let own = self.edge_columns(relationship).map(|(new, old)| (new, sql::name(old)));
            let own_kinds = kinds.iter().filter(|kind| kind[0] == relationship);
            let filter = is_of_kinds(own_kinds.map(|kind| self.stored_kind(*kind)));
            copy(table, &old, &own.chain(names).collect(), Some(&filter))
        });
        copies.collect()
    }

    fn stored_kind(&self, [relationship, from, to]: Kind<'a>) -> Kind<'a> {
        let node = |name: &'a str| {
            self.nodes().find(|(new, _)| new.as_str() == name).map_or(name, |it| it.1.as_str())
        };
        let stored = self.relationship(relationship).map(|(_, stored)| stored.name.as_str());
        [stored.unwrap_or(relationship), node(from), node(to)]
    }

    /// Each node type's new name, and its stored one.
    fn nodes(&self) -> impl Iterator<Item = (&'a NodeName, &'a NodeName)> {
        let pairs = self.renamed.nodes.iter().zip(&self.stored.nodes);
        pairs.map(|(new, old)| (&new.name.value, &old.name.value))
    }

    fn relationship(&self, name: &str) -> Option<(&'a Relationship, &'a Relationship)> {
        let mut pairs = self.renamed.relationships.iter().zip(&self.stored.relationships);
        pairs.find(|(new, _)| new.name.as_str() == name)
    }

    /// For each property of a relationship: its new column, and its stored one.
    fn edge_columns(&self, relationship: &str) -> impl Iterator<Item = (String, String)> {
        self.relationship(relationship).into_iter().flat_map(|(new, old)| {
            property_columns(self.renamed, new).zip(property_columns(self.stored, old))
        })
    }
}

fn property_columns(ontology: &Ontology, of: &Relationship) -> impl Iterator<Item = String> {
    stored_properties(&of.properties).map(move |it| property_column(ontology, of, it))
}

/// The new name for the stored one in `value`.
fn translated<'a>(value: &str, names: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let (new, old): (Vec<_>, Vec<_>) = names.filter(|(new, old)| new != old).unzip();
    let [new, old] = [new, old].map(|names| sql::list(names.into_iter().map(sql::text)));
    match new.is_empty() {
        true => value.to_owned(),
        false => format!("transform({value}, [{old}], [{new}], {value})"),
    }
}
