//! Where the graph's tables are kept: on one server, on shards, or on replicas. Only DDL differs.
//! Every other statement names the same tables, which are then `Distributed` or replicated.

use sql::{Alteration, Command, TableDefinition, TableRef};

use crate::names::mark;
use crate::schema::{Address, PATH, Table, View};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Topology {
    #[default]
    Single,
    Cluster {
        name: String,
        is_sharded: bool,
        delivery: Delivery,
    },
    /// Its databases replicate their DDL, and make every `MergeTree` a shared one.
    Cloud {
        name: String,
    },
}

/// How DDL reaches the other servers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// We send it to each.
    Direct,
    OnCluster,
    /// The graph's database is a `Replicated` one, and so are its tables.
    Replicated,
}

/// A command, and how to send it.
#[derive(Debug, Clone)]
pub struct Ddl {
    pub command: Command,

    /// The caller must send it to every shard.
    pub is_for_each_shard: bool,
    /// It goes to the caller's own server last, not first. A run learns of the other shards' tables
    /// from that server's, so there a name must appear first and vanish last.
    pub is_sent_in_reverse: bool,
    /// A merge or a mutation, which can take hours.
    pub rewrites_rows: bool,
    /// It is no error if a server lacks the table, unless that is a fence.
    pub may_lack_table: bool,
}

impl From<Command> for Ddl {
    fn from(command: Command) -> Self {
        Self {
            is_for_each_shard: false,
            is_sent_in_reverse: matches!(command, Command::Drop { .. } | Command::Exchange(..)),
            rewrites_rows: false,
            may_lack_table: false,
            command,
        }
    }
}

impl Topology {
    /// The cluster over which the rows are spread.
    pub fn shards(&self) -> Option<&str> {
        match self {
            Self::Cluster { name, is_sharded: true, .. } => Some(name),
            _ => None,
        }
    }

    pub fn is_replicated(&self) -> bool {
        matches!(self, Self::Cloud { .. }) || self.has_keeper_tables()
    }

    /// Its tables take only one insert at a time, since each must reach its quorum first.
    pub fn has_keeper_tables(&self) -> bool {
        matches!(self, Self::Cluster { delivery: Delivery::Replicated, .. })
    }

    pub fn create_database(&self, database: &str) -> Ddl {
        let path = sql::text(format!("/clickhouse/databases/{database}"));
        let engine = format!("Replicated({path}, '{{shard}}', '{{replica}}')");
        let engine = self.has_keeper_tables().then_some(engine);
        self.on_each_server(Command::CreateDatabase { name: database.into(), engine })
    }

    /// In order: by the time that the table has its name, every shard has its part.
    pub fn create(&self, table: &Table) -> Vec<Ddl> {
        let mut stored = Table { engine: self.engine(&table.engine), ..table.clone() };
        if stored.engine != table.engine {
            // We may write equal rows twice, and both must count.
            stored = stored.setting("replicated_deduplication_window", 0);
        }
        self.create_as(table, stored.definition())
    }

    /// Shares the files of `old`. A replicated database cannot do that. It is not `CLONE AS`, for
    /// which ClickHouse 25.8 takes the rows from the table of that name in the current database.
    pub fn create_clone(&self, table: &Table, old: &Table) -> Option<Vec<Ddl>> {
        let old = self.shard_of(&old.address()).unwrap_or_else(|| old.qualified());
        let like = TableDefinition { like: Some(old.clone()), ..TableDefinition::default() };
        let attach = self.alter(&table.address(), vec![Alteration::AttachAllFrom(old)]);
        (!self.is_replicated()).then(|| [self.create_as(table, like), vec![attach]].concat())
    }

    /// Gives every shard the table that the views read, under `name`. Readers can then use any
    /// server, and so can the subqueries that ClickHouse sends on from theirs.
    pub fn mirror(&self, table: &Table, name: &str) -> Option<Ddl> {
        let distributed = self.distributed(table).filter(|_| !self.has_keeper_tables())?;
        Some(self.on_shards(create_table(table, name, marked_name(table), distributed)))
    }

    /// Gives every shard a `Distributed` table over the table's parts, as a table of its own.
    pub(crate) fn relay(&self, table: &Table, name: &str) -> Option<Ddl> {
        Some(self.on_shards(create_table(table, name, name, self.distributed(table)?)))
    }

    /// Gives every shard the whole table.
    pub(crate) fn create_everywhere(&self, table: &Table) -> Ddl {
        self.on_shards(create_table(table, &table.name, &table.name, table.definition()))
    }

    /// Under `name`, which need not be its own.
    pub fn create_view(&self, view: &View, name: &str) -> Ddl {
        self.on_shards(view.create(name))
    }

    /// A table without rows, on every shard.
    pub fn create_fence(&self, database: &str, name: &str) -> Ddl {
        let (table, comment) = (sql::table(database, name), mark::comment(name, ""));
        let definition = Box::new(Table::small(database, name, "Null").definition());
        self.on_shards(Command::CreateTable { table, definition, comment, must_be_new: true })
    }

    /// On every shard.
    pub fn exchange(&self, database: &str, names: [&str; 2]) -> Ddl {
        let [first, second] = names.map(|name| sql::table(database, name));
        self.on_shards(Command::Exchange(first, second))
    }

    /// Sets the table's comment on every shard that has it.
    pub fn mark(&self, database: &str, table: &str, comment: &str) -> Ddl {
        let comment = Alteration::ModifyComment(comment.into());
        let ddl = self.on_shards(Command::alter(sql::table(database, table), comment));
        Ddl { may_lack_table: true, ..ddl }
    }

    /// The engine to use in place of one that suits a single server.
    pub(crate) fn engine(&self, engine: &str) -> String {
        let (name, arguments) = engine.split_once('(').unwrap_or((engine, ")"));
        if !self.has_keeper_tables() || !name.ends_with("MergeTree") {
            return engine.to_owned();
        }
        // A `Replicated` database refuses a path without a macro such as `{shard}`. So a table that
        // is not sharded exists once in each shard, and only the first shard's is used.
        let place = "'/clickhouse/tables/{uuid}/{shard}', '{replica}'";
        format!("Replicated{name}({place}{}{arguments}", if arguments == ")" { "" } else { ", " })
    }

    /// Alters the table that holds the rows: on shards, each shard's part.
    pub fn alter(&self, table: &Address, alterations: Vec<Alteration>) -> Ddl {
        let ddl = match self.shard_of(table) {
            Some(shard) => self.on_shards(Command::Alter(shard, alterations)),
            None => Command::Alter(table.table.clone(), alterations).into(),
        };
        Ddl { rewrites_rows: true, ..ddl }
    }

    pub fn merge(&self, table: &Address) -> Ddl {
        let ddl = match self.shard_of(table) {
            Some(shard) => self.on_each_server(Command::Optimize(shard)),
            None => Command::Optimize(table.table.clone()).into(),
        };
        Ddl { rewrites_rows: true, ..ddl }
    }

    /// From every shard that has them. A `Distributed` table leaves its parts.
    pub fn drop(&self, database: &str, tables: &[String]) -> Ddl {
        let tables = tables.iter().map(|name| sql::table(database, name)).collect();
        self.on_shards(Command::Drop { tables, if_exists: true, is_sync: true })
    }

    /// Drops `fence` and then the tables, so it drops nothing once the fence is gone. It stops at a
    /// table that is missing, so only the last may be.
    pub fn drop_behind(&self, fence: &str, database: &str, tables: &[String]) -> Ddl {
        let names = [fence].into_iter().chain(tables.iter().map(String::as_str));
        let tables = names.map(|name| sql::table(database, name)).collect();
        let ddl = self.on_shards(Command::Drop { tables, if_exists: false, is_sync: true });
        Ddl { may_lack_table: true, ..ddl }
    }

    /// Stops the statements with these ids, and what they have started on other servers.
    pub fn kill(&self, ids: impl IntoIterator<Item = String>) -> Ddl {
        let ids = sql::tuple(ids.into_iter().map(sql::text));
        let column = if *self == Self::Single { "query_id" } else { "initial_query_id" };
        let kill = Command::KillQuery(format!("{column} IN {ids}"));
        match self {
            Self::Cloud { name } => kill.on_cluster(name).into(),
            _ => self.on_each_server(kill),
        }
    }

    fn create_as(&self, table: &Table, stored: TableDefinition) -> Vec<Ddl> {
        let whole = |definition| create_table(table, &table.name, marked_name(table), definition);
        match table.shard.as_ref().zip(self.distributed(table)) {
            Some((shard, distributed)) => {
                let part = create_table(table, shard, shard, stored);
                vec![self.on_shards(part), whole(distributed).into()]
            }
            None => vec![whole(stored).into()],
        }
    }

    /// The `Distributed` table over a table's parts.
    fn distributed(&self, table: &Table) -> Option<TableDefinition> {
        let (database, shard) = (table.database.as_str(), table.shard.as_deref()?);
        let place = sql::list([self.shards()?, database, shard].map(sql::text));
        Some(TableDefinition {
            like: Some(sql::table(database, shard)),
            engine: Some(format!("Distributed({place}, {})", sharding_key(table))),
            ..TableDefinition::default()
        })
    }

    fn shard_of(&self, table: &Address) -> Option<TableRef> {
        self.shards().and(table.shard.clone())
    }

    /// For a command that a `Replicated` database passes on by itself.
    pub(crate) fn on_shards(&self, command: Command) -> Ddl {
        match self.has_keeper_tables() || self.shards().is_none() {
            true => command.into(),
            false => self.on_each_server(command),
        }
    }

    fn on_each_server(&self, command: Command) -> Ddl {
        match self {
            Self::Cluster { delivery: Delivery::Direct, .. } => {
                Ddl { is_for_each_shard: true, ..command.into() }
            }
            Self::Cluster { name, .. } => command.on_cluster(name).into(),
            Self::Single | Self::Cloud { .. } => command.into(),
        }
    }
}

/// Creates `name` in the table's database, and marks it as ours under the name `marked`.
fn create_table(table: &Table, name: &str, marked: &str, definition: TableDefinition) -> Command {
    let (table, definition) = (sql::table(&table.database, name), Box::new(definition));
    let comment = mark::comment(marked, "");
    Command::CreateTable { table, definition, comment, must_be_new: false }
}

fn marked_name(table: &Table) -> &str {
    table.final_name.as_ref().unwrap_or(&table.name)
}

/// It reads only the sorting key, so that a row and its tombstone meet on one shard. Rows with a
/// path go by its root namespace, and others by their id.
fn sharding_key(table: &Table) -> String {
    let is_sorted_by = |name: &&str| table.order_by.iter().any(|column| column == name);
    let id = ["id", "source_id"].into_iter().find(is_sorted_by);
    let first = table.order_by.iter().map(String::as_str).find(|column| *column != PATH);
    let Some(id) = id.or(first).or([PATH].into_iter().find(is_sorted_by)) else {
        return "rand()".into();
    };
    let id = format!("cityHash64(tuple({}))", sql::name(id));
    match is_sorted_by(&PATH) {
        true => format!(
            "if({PATH} = '0/', {id}, cityHash64(substringIndex(CAST({PATH}, 'String'), '/', 2)))"
        ),
        false => id,
    }
}
