//! The shape of one lake table, and what stands in front of it.

use super::design::Design;
use super::schema::Document;
use crate::rig::Random;

/// The engine's cluster, whose one shard is the engine itself.
pub const CLUSTER: &str = "here";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Nodes. `a` is an item's parent.
    Items,
    /// Edges from the item `a` to the item `b`.
    Links,
    /// Joined to the item `a`.
    Notes,
    /// More nodes, whose ids overlap with the items'.
    Extras,
}

impl Role {
    pub fn holds_nodes(self) -> bool {
        matches!(self, Self::Items | Self::Extras)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Plain,
    /// With how many of `version` and `deleted` as its arguments.
    Replacing(usize),
    Collapsing,
    VersionedCollapsing,
    Summing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Front {
    None,
    View,
    Merge,
    MaterializedView,
    Buffer,
    Distributed,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ttl {
    None,
    Rows,
    Label,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Table {
    pub role: Role,
    pub engine: Engine,
    pub sorting: &'static [&'static str],
    pub is_partitioned: bool,
    pub ttl: Ttl,
    pub cleans_up: bool,
    pub front: Front,
    /// What the ontology says of it.
    pub names_version: bool,
    pub names_deleted: bool,
    pub names_order: bool,
}

impl Table {
    /// With `is_replicated` the ontology names a version and a `deleted`, whatever the engine.
    pub fn draw(role: Role, is_replicated: bool, has_paths: bool, random: &mut Random) -> Self {
        use Engine::*;
        let engines =
            [Plain, Plain, Replacing(0), Replacing(1), Replacing(1), Replacing(2), Replacing(2)];
        let sortings: [&'static [&'static str]; 9] = [
            &["id"],
            &["id"],
            &["shelf", "id"],
            &["id", "since"],
            &["id", "version"],
            &["traversal_path", "id"],
            &["traversal_path", "id", "since"],
            if role.holds_nodes() { &["shelf"] } else { &["a", "b"] },
            &[],
        ];
        let fronts =
            [Front::View, Front::Merge, Front::MaterializedView, Front::Buffer, Front::Distributed];
        let combines = !is_replicated && !has_paths && random.percent(25);
        loop {
            let table = Self {
                role,
                engine: random.pick(if combines {
                    &[Collapsing, VersionedCollapsing, Summing]
                } else {
                    &engines
                }),
                sorting: random.pick(&sortings),
                is_partitioned: random.percent(35),
                ttl: if random.percent(20) {
                    random.pick(&[Ttl::Rows, Ttl::Label])
                } else {
                    Ttl::None
                },
                cleans_up: random.percent(40),
                front: if random.percent(30) { random.pick(&fronts) } else { Front::None },
                names_version: is_replicated || (!combines && random.percent(50)),
                names_deleted: is_replicated || (!combines && random.percent(50)),
                names_order: random.percent(50),
            };
            if table.is_decided(has_paths) {
                return table;
            }
        }
    }

    /// Whether the manual says which rows are current. Where it lets a hash decide, no model can.
    pub fn is_decided(&self, has_paths: bool) -> bool {
        let is_plain = self.is_plain();
        let by_path = self.sorting.contains(&"traversal_path");
        let is_simple = self.sorting.contains(&"id") && !self.sorting.contains(&"version");
        let conditions = [
            !self.combines() || (is_simple && !self.names_version && !self.names_deleted),
            !self.combines() || !matches!(self.front, Front::View | Front::Buffer),
            !by_path || has_paths,
            !has_paths || self.is_versioned() || is_plain,
            self.is_versioned()
                || is_plain
                || (self.front != Front::View && self.is_unique())
                || self.sorting == ["id"],
            self.front != Front::View || self.is_versioned() || is_plain,
            self.role.holds_nodes() || !self.sorting.is_empty() || self.engine == Engine::Plain,
            self.role.holds_nodes()
                || self.names_version
                || is_plain
                || self.sorting.contains(&"id")
                || self.is_unique(),
        ];
        conditions.into_iter().all(|holds| holds)
    }

    /// Whether a query sees the same rows as a source under a preset. Its `FINAL` goes by the engine's version.
    pub fn suits_query(&self) -> bool {
        matches!(self.engine, Engine::Plain | Engine::Replacing(1..))
            && self.sorting.last() == Some(&"id")
            && (self.sorting[0] != "shelf" || self.engine == Engine::Plain)
            && !self.is_partitioned
            && self.front == Front::None
    }

    pub fn combines(&self) -> bool {
        !matches!(self.engine, Engine::Plain | Engine::Replacing(_))
    }

    /// A view hides its table's engine.
    fn shown_engine(&self) -> Engine {
        if self.front == Front::View { Engine::Plain } else { self.engine }
    }

    pub fn gives_order(&self) -> bool {
        // A join has no such key.
        let can_name = self.role != Role::Notes && self.names_version && !self.sorting.is_empty();
        self.front == Front::View && self.names_order && can_name
    }

    /// Where the manual asks for one: links with versions, sorted by their ends but not uniquely.
    pub fn key(&self) -> Option<&'static [&'static str]> {
        let is_open = self.shown_sorting() == ["a", "b"] && !self.is_unique() && !self.is_plain();
        is_open.then_some(if self.names_order { self.sorting } else { &["id"] })
    }

    /// As far as the ontology can know it.
    pub fn shown_sorting(&self) -> Vec<&'static str> {
        let version = (self.engine == Engine::VersionedCollapsing).then_some("version");
        let is_shown = self.front != Front::View || self.gives_order();
        self.sorting.iter().copied().chain(version).filter(|_| is_shown).collect()
    }

    pub fn is_unique(&self) -> bool {
        self.gives_order() || (self.shown_engine() != Engine::Plain && !self.sorting.is_empty())
    }

    pub fn is_versioned(&self) -> bool {
        self.names_version
            || matches!(self.shown_engine(), Engine::Replacing(1..) | Engine::VersionedCollapsing)
    }

    pub fn has_tombstones(&self) -> bool {
        self.names_deleted || self.shown_engine() == Engine::Replacing(2)
    }

    pub fn is_plain(&self) -> bool {
        self.shown_engine() == Engine::Plain && !self.is_versioned() && !self.has_tombstones()
    }

    /// Picks a row's `value`. Behind a view, a row that is sent again must repeat it: a hash would
    /// choose between two values of one version.
    pub fn value_number(&self, seq: u64, version: u64) -> u64 {
        if self.front == Front::View { version / 100 + version % 100 } else { seq }
    }

    /// What the ontology names.
    pub fn name(&self) -> String {
        format!("{:?}", self.role).to_lowercase()
    }

    /// The tables that keep its rows.
    pub fn keepers(&self) -> Vec<String> {
        match self.front {
            Front::None => vec![self.name()],
            Front::Merge if !self.combines() => {
                (0..2).map(|half| format!("kept_{}_{half}", self.name())).collect()
            }
            _ => vec![format!("kept_{}_0", self.name())],
        }
    }

    pub fn create(&self, design: &Design) -> Vec<String> {
        let (name, keepers, has_paths) = (self.name(), self.keepers(), design.has_paths);
        let key = design.key.reference_type();
        let value =
            design.value.filter(|_| self.role == Role::Items).map_or("UInt8", |it| it.data_type());
        let (id, a) = match self.role {
            Role::Items | Role::Extras => (design.key.data_type(), format!("Nullable({key})")),
            _ => ("Int64", key.to_owned()),
        };
        let marks = design.schema.marks.columns();
        let is_json = self.role == Role::Items && design.schema.document == Some(Document::Json);
        let doc = if is_json { "JSON" } else { "Nullable(String)" };
        let columns = |ttl: &str| {
            format!(
                "(id {id}, shelf Int64, since Int64, part Int64, a {a}, b {key}, n Int64, label String{ttl}, born Date, \
                 {} String, version UInt64, deleted UInt8, sign Int8, expires DateTime, seq UInt64, value {value}, \
                 {marks}, doc {doc})",
                if has_paths { "traversal_path" } else { "unused" },
            )
        };
        let engine = match self.engine {
            Engine::Plain => "MergeTree".to_owned(),
            Engine::Replacing(count) => {
                format!("ReplacingMergeTree({})", ["version", "deleted"][..count].join(", "))
            }
            Engine::Collapsing => "CollapsingMergeTree(sign)".into(),
            Engine::VersionedCollapsing => "VersionedCollapsingMergeTree(sign, version)".into(),
            Engine::Summing => "SummingMergeTree(n)".into(),
        };
        let only = |is_so: bool, text: &'static str| if is_so { text } else { "" };
        // Only the history merges.
        let definition = format!(
            "{} ENGINE = {engine}{} ORDER BY tuple({}){} \
             SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0, allow_suspicious_primary_key = 1{}",
            columns(only(self.ttl == Ttl::Label, " TTL expires")),
            only(self.is_partitioned, " PARTITION BY part"),
            self.sorting.join(", "),
            only(self.ttl == Ttl::Rows, " TTL expires"),
            only(self.can_clean_up(), ", allow_experimental_replacing_merge_with_cleanup = 1"),
        );
        let mut statements: Vec<_> =
            keepers.iter().map(|it| format!("CREATE TABLE {it} {definition}")).collect();
        let (keeper, head) = (&keepers[0], format!("CREATE TABLE {name} {} ENGINE =", columns("")));
        statements.extend(match self.front {
            Front::None => vec![],
            Front::View => vec![format!("CREATE VIEW {name} AS SELECT * FROM {keeper}")],
            Front::Merge => vec![format!("{head} Merge(currentDatabase(), '^kept_{name}_')")],
            Front::MaterializedView => vec![
                format!("CREATE TABLE into_{name} {} ENGINE = Null", columns("")),
                format!("CREATE MATERIALIZED VIEW {name} TO {keeper} AS SELECT * FROM into_{name}"),
            ],
            Front::Buffer => vec![format!("{head} Buffer(currentDatabase(), {keeper}, 1, 9999, 9999, 9999, 9999, 9999999, 9999999)")],
            Front::Distributed => vec![format!("{head} Distributed({CLUSTER}, currentDatabase(), {keeper})")],
        });
        statements
    }

    pub fn can_clean_up(&self) -> bool {
        self.cleans_up && self.engine == Engine::Replacing(2)
    }

    /// Each has one oddity less.
    pub fn simpler(&self) -> Vec<Self> {
        vec![
            Self { front: Front::None, ..self.clone() },
            Self { ttl: Ttl::None, ..self.clone() },
            Self { is_partitioned: false, ..self.clone() },
            Self { cleans_up: false, ..self.clone() },
        ]
    }
}
