//! A world's tables, and the ontology over them.

use serde_json::{Value, json};

use super::table::{Engine, Front, Role, Table};
use super::types::{Conversion, KeyType};
use crate::rig::Random;
use crate::values::rules;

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

    /// See [`Table::is_decided`]. A query's `FINAL` goes by the engine's version.
    pub fn is_decided(&self) -> bool {
        let items = &self.items;
        let suits_query = self.has_preset
            && matches!(items.engine, Engine::Plain | Engine::Replacing(1..))
            && items.sorting.last() == Some(&"id")
            && (items.sorting[0] != "shelf" || items.engine == Engine::Plain)
            && !items.is_partitioned
            && items.front == Front::None;
        (suits_query || !self.has_query) && self.tables().all(|it| it.is_decided(self.has_paths))
    }

    pub fn tables(&self) -> impl Iterator<Item = &Table> {
        [&self.items].into_iter().chain(&self.links).chain(&self.notes)
    }

    pub fn table(&self, role: Role) -> Option<&Table> {
        self.tables().find(|table| table.role == role)
    }

    pub fn has_bans(&self) -> bool {
        matches!(self.filter, Filter::Subquery | Filter::Lookup)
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

    /// Its files, as JSON.
    pub fn ontology(&self) -> Vec<(&'static str, Value)> {
        let mut settings = json!({});
        if self.has_preset {
            settings["etl"] = json!({ "preset": "debezium" });
        }
        if self.has_paths {
            settings["hierarchy"] = json!({ "table": "spaces" });
        }
        let mut files = vec![
            ("schema.yaml", json!({ "settings": settings })),
            ("nodes/item.yaml", self.item()),
        ];
        if let Some(links) = &self.links {
            let mut link = json!({ "etl": self.source(links) });
            link["etl"]["from"] = json!({ "id": "a", "type": "Item" });
            link["etl"]["to"] = json!({ "id": "b", "type": "Item" });
            if self.filter != Filter::None {
                link["etl"]["where"] = format!("n != {HIDDEN}").into();
            }
            if self.links_have_weights {
                link["properties"] = json!({ "n": { "type": "int64" } });
            }
            self.parallel.inspect(|it| link["parallel"] = (*it).into());
            files.push(("edges/link.yaml", link));
        }
        if self.has_query {
            let child = json!({
                "node_type": "Child",
                "properties": { "id": { "type": "int64" }, "label": { "type": "string" } },
                "etl": {
                    "type": "query", "scope": "global",
                    "select": "child.id AS id, parent.label AS label",
                    "from": "items child INNER JOIN items parent ON child.a = parent.id",
                    "version": "child.version", "deleted": "child.deleted",
                },
            });
            files.push(("nodes/child.yaml", child));
        }
        files
    }

    fn item(&self) -> Value {
        let mut properties = json!({ "id": { "type": "int64" }, "label": { "type": "string" } });
        let mut etl = self.source(&self.items);
        etl["edges"] = json!({ "a": { "to": "Item", "as": "PARENT" } });
        let computed = [
            (self.divides, "share", "int64", "intDiv(100, n)".to_owned()),
            (self.adds_days, "due", "date", "DATE_ADD(born, INTERVAL 10 DAY)".to_owned()),
            (self.has_heredoc, "text", "string", format!("$${TEXT}$$")),
        ];
        for (_, name, kind, expression) in computed.into_iter().filter(|it| it.0) {
            properties[name] = json!({ "type": kind, "expr": expression });
        }
        if let Some(Conversion { kind, .. }) = self.value {
            properties["value"] = rules::property(kind);
        }
        match self.filter {
            Filter::None => {}
            Filter::Plain => etl["where"] = format!("n != {HIDDEN}").into(),
            Filter::Subquery => etl["where"] = "n NOT IN (SELECT banned FROM bans)".into(),
            Filter::Lookup => etl["where"] = "joinGet('bans', 'yes', n) = 0".into(),
        }
        if let Some(notes) = &self.notes {
            let mut join = self.source(notes);
            (join["on"], join["many"]) = (json!({ "a": "id" }), self.joins_many.into());
            etl["joins"] = json!({ "note": join });
            if self.joins_many {
                etl["edges"]["note.b"] = json!({ "to": "Item", "as": "CITES", "array": true });
            }
            properties["noted"] = match self.joins_many {
                true => json!({ "type": "int64[]", "source": "note.n" }),
                false => json!({ "type": "int64", "source": "note.n", "nullable": true }),
            };
        }
        json!({ "node_type": "Item", "properties": properties, "etl": etl })
    }

    fn source(&self, table: &Table) -> Value {
        let mut source = json!({ "source": table.name() });
        for (is_named, mark) in [(table.names_version, "version"), (table.names_deleted, "deleted")]
        {
            if is_named && !self.has_preset {
                source[mark] = mark.into();
            }
        }
        table.key().inspect(|key| source["key"] = json!(key));
        if table.gives_order() {
            source["order_by"] = json!(table.sorting);
        }
        source
    }

    /// Each has one feature less.
    pub fn simpler(&self) -> Vec<Self> {
        let this = || self.clone();
        let mut designs = vec![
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
        ];
        designs.extend(self.items.simpler().into_iter().map(|items| Self { items, ..this() }));
        designs.extend(
            self.links.iter().flat_map(Table::simpler).map(|it| Self { links: Some(it), ..this() }),
        );
        designs.extend(
            self.notes.iter().flat_map(Table::simpler).map(|it| Self { notes: Some(it), ..this() }),
        );
        designs.retain(|design| design != self && design.is_decided());
        designs
    }
}
