//! A world's tables, and the choices that make its ontology.

use super::modelling;
use super::schema::{Schema, Source};
use super::table::{Role, Table};
use super::types::{Conversion, KeyType};
use crate::rig::Random;

/// The one value of `n` that the plain filter leaves out.
pub const HIDDEN: i64 = 3;
pub const TEXT: &str = "a\n b";

/// Which items count.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Filter {
    None,
    Plain,
    /// Those whose `n` is not in the table `bans`.
    Subquery,
    /// The same through a `Join` table, which like a dictionary shows no change.
    Lookup,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Design {
    pub key: KeyType,
    pub has_paths: bool,
    /// A preset names every table's version and `deleted`.
    pub has_preset: bool,
    pub items: Table,
    pub filter: Filter,
    /// An item has a property that fails where `n` is 0.
    pub divides: bool,
    pub adds_days: bool,
    pub has_heredoc: bool,
    /// A second node type joins each item to its parent by a query.
    pub has_query: bool,
    pub links: Option<Table>,
    pub links_have_weights: bool,
    pub parallel: Option<bool>,
    pub notes: Option<Table>,
    pub joins_many: bool,
    pub value: Option<Conversion>,
    pub extras: Option<Table>,
    pub schema: Schema,
}

impl Design {
    pub fn draw(random: &mut Random) -> Self {
        use KeyType::*;
        let (has_paths, has_preset) = (random.percent(30), random.percent(20));
        let mut table = |role, chance| {
            random.percent(chance).then(|| Table::draw(role, has_preset, has_paths, random))
        };
        let (items, links, notes) =
            (table(Role::Items, 100), table(Role::Links, 40), table(Role::Notes, 25));
        let design = Self {
            key: random.pick(&[Int64, Int64, Int16, UInt64, Text, Uuid]),
            has_paths,
            has_preset,
            items: items.unwrap(),
            filter: random.pick(&[
                Filter::None,
                Filter::None,
                Filter::Plain,
                Filter::Plain,
                Filter::Subquery,
                Filter::Lookup,
            ]),
            divides: random.percent(25),
            adds_days: random.percent(15),
            has_heredoc: random.percent(5),
            has_query: true,
            links,
            links_have_weights: random.percent(60),
            parallel: random.pick(&[None, None, None, Some(true), Some(false)]),
            notes,
            joins_many: random.percent(50),
            value: None,
            extras: None,
            schema: Schema::default(),
        };
        Self { has_query: design.is_decided(), ..design }
    }

    /// With further types of keys and values. They have draws of their own.
    pub fn with_odd_types(self, random: &mut Random) -> Self {
        use KeyType::*;
        let value = random.percent(60).then(|| Conversion::draw(random));
        // A query compares a reference with its key as the server does.
        let is_odd = !self.has_query && random.percent(45);
        let key = if is_odd {
            random.pick(&[Padded, Address, Time, Day, Decimal, Wide])
        } else {
            self.key
        };
        Self { key, value, ..self }
    }

    /// See [`Table::is_decided`].
    pub fn is_decided(&self) -> bool {
        (!self.has_query || (self.has_preset && self.items.suits_query()))
            && self.tables().all(|it| it.is_decided(self.has_paths))
            && modelling::is_decided(self)
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        [&self.items].into_iter().chain(&self.links).chain(&self.notes).chain(&self.extras)
    }

    pub fn table(&self, role: Role) -> Option<&Table> {
        self.tables().find(|table| table.role == role)
    }

    pub fn has_bans(&self) -> bool {
        matches!(self.filter, Filter::Subquery | Filter::Lookup)
    }

    pub fn joins(&self, source: &Source) -> bool {
        source.joins && self.notes.is_some()
    }

    /// Whether the source has an edge to the `b` of each of its notes.
    pub fn cites(&self, source: &Source) -> bool {
        source.is_main && self.joins(source) && self.joins_many
    }

    pub fn is_parallel(&self) -> bool {
        self.parallel.unwrap_or(self.links_have_weights)
    }

    pub fn lake(&self) -> Vec<String> {
        let spaces = [
            "CREATE TABLE spaces (id Int64, traversal_path String, version UInt64) ENGINE = MergeTree ORDER BY id",
            "INSERT INTO spaces VALUES (10, '1/10/', 0), (11, '1/11/', 0)",
        ];
        let bans = match self.filter {
            Filter::Subquery => Some(
                "CREATE TABLE bans (banned Int64, yes UInt8) ENGINE = MergeTree ORDER BY banned",
            ),
            Filter::Lookup => {
                Some("CREATE TABLE bans (banned Int64, yes UInt8) ENGINE = Join(ANY, LEFT, banned)")
            }
            _ => None,
        };
        let others = spaces.into_iter().filter(|_| self.has_paths).chain(bans).map(String::from);
        others.chain(self.tables().flat_map(|it| it.create(self))).collect()
    }

    /// Each has one feature less.
    pub fn simpler(&self) -> Vec<Self> {
        let this = || self.clone();
        let with_schema = |schema: Schema| {
            let has_extras = schema.sources().any(|it| it.role == Role::Extras);
            Self { extras: this().extras.filter(|_| has_extras), schema, ..this() }
        };
        let mut designs: Vec<_> = self.schema.simpler().into_iter().map(with_schema).collect();
        designs.extend([
            Self { links: None, ..this() },
            Self { notes: None, ..this() },
            Self { has_query: false, ..this() },
            Self { has_heredoc: false, ..this() },
            Self { value: None, ..this() },
            Self { adds_days: false, ..this() },
            Self { divides: false, ..this() },
            Self { filter: Filter::None, ..this() },
            Self { parallel: None, ..this() },
            Self { key: KeyType::Int64, ..this() },
            Self { has_paths: false, ..this() },
        ]);
        designs.extend(self.items.simpler().into_iter().map(|items| Self { items, ..this() }));
        designs.extend(
            self.links.iter().flat_map(Table::simpler).map(|it| Self { links: Some(it), ..this() }),
        );
        designs.extend(
            self.notes.iter().flat_map(Table::simpler).map(|it| Self { notes: Some(it), ..this() }),
        );
        designs.extend(
            self.extras
                .iter()
                .flat_map(Table::simpler)
                .map(|it| Self { extras: Some(it), ..this() }),
        );
        designs.retain(|design| design != self && design.is_decided());
        designs
    }
}
