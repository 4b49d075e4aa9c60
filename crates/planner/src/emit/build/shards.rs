//! The feed of a source that is spread over the graph's own shards. Each shard computes its rows, and
//! sends them to the shards that are to store them.
//!
//! ```text
//! on each shard: its lake table --view--> feed --materialized views--> relays --> the graph's parts
//! ```
//!
//! A *relay* is a `Distributed` table that every shard has. What only the coordinator holds is copied
//! to a table behind a relay, so that the shards can read it.

use std::collections::BTreeMap;

use sql::{Command, Insert, Relation, Select, TableRef};

use super::{duplicates, feed};
use crate::bind::{Definition, Plan, RowOrder, Volatility};
use crate::emit::selection::KeyRange;
use crate::emit::source::Tables;
use crate::emit::topology::{Ddl, Topology};
use crate::names::mark;
use crate::schema::{Column, Table};

pub struct ShardFeed<'a> {
    topology: &'a Topology,
    cluster: &'a str,
    /// As one shard reads it.
    definition: Definition,
    tables: Tables,
    /// The relays of the duplicate keys, and of the feed.
    duplicates: TableRef,
    entrance: TableRef,
    /// In two rounds: the tables and relays, and then the views. Each list is sent in order.
    pub creation: [Vec<Vec<Ddl>>; 2],
    /// To be run next. They take the duplicate keys' `{job}`.
    pub copies: Vec<Insert>,
}

/// Makes the tables that a feed needs on each shard.
struct Helpers<'a> {
    topology: &'a Topology,
    definition: &'a Definition,
    /// How many numbers are taken.
    count: usize,
    creation: Vec<Vec<Ddl>>,
    copies: Vec<Insert>,
}

impl Helpers<'_> {
    fn next_name(&mut self) -> String {
        self.count += 1;
        feed::helper(self.definition, self.count)
    }

    /// A relay of a table whose parts exist.
    fn relay(&mut self, table: &Table) -> Option<TableRef> {
        let name = self.next_name();
        self.creation.push(vec![self.topology.relay(table, &name)?]);
        Some(self.definition.layout.qualify(name))
    }

    /// Creates `table` on each shard, and a relay of it.
    fn create(&mut self, table: Table) -> Option<TableRef> {
        let table = Table { shard: Some(table.name.clone()), ..table };
        let relay = self.relay(&table)?;
        self.creation.last_mut()?.insert(0, self.topology.create_everywhere(&table));
        Some(relay)
    }

    /// A relay that shows these rows of the coordinator.
    fn copy(&mut self, columns: Vec<Column>, rows: Select) -> Option<TableRef> {
        let first = columns.first().map(|it| it.name.clone());
        let table = Table::plain(&self.definition.layout.database, self.next_name(), columns);
        // That refuses a filter on the lake's tables, which the shards' own statement cannot.
        self.copies.push(Insert::by_position(&table.qualified(), rows).reading_lake());
        self.create(table.sorted_by(first).short_lived())
    }
}

impl<'a> ShardFeed<'a> {
    /// `None` unless each shard has all that the definition reads. A table with replicas takes one
    /// insert at a time, so there the coordinator must feed it.
    pub fn new(plan: &Plan, definition: &Definition, topology: &'a Topology) -> Option<Self> {
        let cluster = topology.shards().filter(|_| !topology.is_replicated())?;
        let spread = definition.spread.as_ref().filter(|it| it.cluster == cluster)?;
        let reads_more = !definition.consulted.is_empty() || definition.exclusion.is_in_force();
        if reads_more
            || !definition.searches.is_empty()
            || definition.volatility != Volatility::Settled
        {
            return None;
        }
        let (targets, stored) = (feed::feed_targets(definition), plan.tables());
        let (count, creation, copies) = (targets.len(), Vec::new(), Vec::new());
        let mut helpers = Helpers { topology, definition, count, creation, copies };

        let (mut relays, mut relayed) = (BTreeMap::new(), Vec::new());
        for (target, rows) in targets {
            if !relays.contains_key(&target) {
                let table = stored.iter().find(|it| it.qualified() == target)?;
                relays.insert(target.clone(), helpers.relay(table)?);
            }
            relayed.push((relays.get(&target)?.clone(), rows));
        }
        let mut tables = Tables::of(definition);
        for (name, cache) in &mut tables.join_caches {
            let target = plan.definition(name)?.target.as_ref()?;
            *cache = Relation::merged(helpers.relay(&target.table)?);
        }
        let [paths, lookups] = definition.history.tables();
        let histories = [
            (paths, &mut tables.history.paths, definition.path_rule.follows_hierarchy),
            (lookups, &mut tables.history.lookups, definition.lookup_table().is_some()),
        ];
        for (table, reader, _) in histories.into_iter().filter(|(.., is_read)| *is_read) {
            let rows =
                Select::from(table.qualified()).items(table.columns.iter().map(|it| &it.name));
            *reader = helpers.copy(table.columns, rows)?.into();
        }
        let columns = ["_og_key", "_og_version"].map(|it| Column::new(it, "Int128")).into();
        let duplicates =
            helpers.copy(columns, duplicates::noted(definition, &KeyRange::default()))?;
        let entrance = helpers.create(feed::feed_table(definition))?;

        let views = feed::feed_views(definition, relayed);
        let views = views.into_iter().map(|it| vec![topology.on_shards(it)]).collect();
        let (creation, copies) = ([helpers.creation, views], helpers.copies);
        let mut definition = definition.clone();
        definition.reading.order = RowOrder::within_shard(spread.part.clone());
        Some(Self { topology, cluster, definition, tables, duplicates, entrance, creation, copies })
    }

    /// Creates on each shard a view of what it is to feed. A shard cannot read the lease, so the view
    /// must have the name of a `fence`.
    pub fn create_source(&self, fence: &str, stamp: u64) -> Ddl {
        let noted = Select::from(&self.duplicates).items(["_og_key", "_og_version"]);
        let stamp = format!("toUInt64({stamp})");
        let rows = feed::fed_rows(&self.definition, &self.tables, Vec::new(), noted, &stamp);
        self.topology.on_shards(Command::CreateView {
            view: self.definition.layout.qualify(fence),
            query: rows.into(),
            comment: mark::comment(fence, ""),
            reads_as_definer: false,
        })
    }

    /// With `parallel_distributed_insert_select`, each shard runs this on its own tables.
    pub fn feed(&self, fence: &str) -> Insert {
        let place = [self.cluster, &self.definition.layout.database, fence].map(sql::text);
        let rows = Select::from(sql::function("cluster", place)).item("*");
        Insert::by_position(&self.entrance, rows).reading_lake()
    }
}
