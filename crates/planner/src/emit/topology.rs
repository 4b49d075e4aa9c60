//! Where the graph's tables are kept: on one server, on shards, or on replicas. Only DDL differs.
//! Every other statement names the same tables, which are then `Distributed` or replicated.

use crate::schema::{Address, PATH, Table, View, mark_clause};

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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ddl {
    pub sql: String,
    /// The caller must send it to every shard.
    pub is_for_each_shard: bool,
    /// A merge or a mutation, which can take hours.
    pub rewrites_rows: bool,
    /// It is no error if a server lacks the table, unless that is a fence.
    pub may_lack_table: bool,
}

impl From<String> for Ddl {
    fn from(sql: String) -> Self {
        Self { sql, is_for_each_shard: false, rewrites_rows: false, may_lack_table: false }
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
        let head = format!("CREATE DATABASE IF NOT EXISTS {}", sql::name(database));
        let path = sql::text(format!("/clickhouse/databases/{database}"));
        let engine = format!(" ENGINE = Replicated({path}, '{{shard}}', '{{replica}}')");
        self.on_each_server(&head, if self.has_keeper_tables() { &engine } else { "" })
    }

    /// In order. Once the table has its name, every shard has its part.
    pub fn create(&self, table: &Table) -> Vec<Ddl> {
        let mut stored = Table { engine: self.engine(&table.engine), ..table.clone() };
        if stored.engine != table.engine {
            // We may write equal rows twice, and mean it.
            stored = stored.setting("replicated_deduplication_window", 0);
        }
        self.create_as(table, &stored.definition())
    }

    /// Shares the files of `old`. A replicated database cannot do that. It is not `CLONE AS`, for
    /// which ClickHouse 25.8 takes the rows from the table of that name in the current database.
    pub fn create_clone(&self, table: &Table, old: &Table) -> Option<Vec<Ddl>> {
        let old = self.shard_of(old).unwrap_or_else(|| old.qualified().to_string());
        let attach = self.alter(&table.address(), &format!("ATTACH PARTITION ALL FROM {old}"));
        let create = || self.create_as(table, &format!(" AS {old}"));
        (!self.is_replicated()).then(|| [create(), vec![attach]].concat())
    }

    /// Gives every shard the table that the views read, under `name`. Readers can then use any
    /// server, and so can the subqueries that ClickHouse sends on from theirs.
    pub fn mirror(&self, table: &Table, name: &str) -> Option<Ddl> {
        let head = format!("CREATE TABLE IF NOT EXISTS {}", sql::table(&table.database, name));
        let rest = self.distributed(table).filter(|_| !self.has_keeper_tables())?;
        Some(self.on_shards(&head, &rest))
    }

    /// Under `name`, which need not be its own.
    pub fn create_view(&self, view: &View, name: &str) -> Ddl {
        let head = format!("CREATE VIEW IF NOT EXISTS {}", sql::table(&view.database, name));
        self.on_shards(&head, &view.definition())
    }

    /// A table without rows, on every shard.
    pub fn create_fence(&self, database: &str, name: &str) -> Ddl {
        let table = Table::small(database, name, "Null");
        let head = format!("CREATE TABLE {}", table.qualified());
        self.on_shards(&head, &(table.definition() + &table.mark()))
    }

    /// On every shard.
    pub fn exchange(&self, database: &str, [first, second]: [&str; 2]) -> Ddl {
        let [first, second] = [first, second].map(|name| sql::table(database, name));
        self.on_shards(&format!("EXCHANGE TABLES {first} AND {second}"), "")
    }

    /// On every shard that has it.
    pub fn mark(&self, database: &str, table: &str, comment: &str) -> Ddl {
        let head = format!("ALTER TABLE {}", sql::table(database, table));
        let ddl = self.on_shards(&head, &format!(" MODIFY COMMENT {}", sql::text(comment)));
        Ddl { may_lack_table: true, ..ddl }
    }

    /// What stands after `ENGINE =` for a table with this engine on one server.
    pub fn engine(&self, engine: &str) -> String {
        let (name, arguments) = engine.split_once('(').unwrap_or((engine, ")"));
        if !self.has_keeper_tables() || !name.ends_with("MergeTree") {
            return engine.to_owned();
        }
        // A `Replicated` database refuses a path without a macro such as `{shard}`. So a table that
        // is not sharded exists once in each shard, and only the first shard's is used.
        let place = "'/clickhouse/tables/{uuid}/{shard}', '{replica}'";
        format!("Replicated{name}({place}{}{arguments}", if arguments == ")" { "" } else { ", " })
    }

    pub fn alter(&self, table: &Address, action: &str) -> Ddl {
        let ddl = match table.shard.as_ref().filter(|_| self.shards().is_some()) {
            Some(shard) => self.on_shards(&format!("ALTER TABLE {shard}"), &format!(" {action}")),
            None => format!("ALTER TABLE {} {action}", table.table).into(),
        };
        Ddl { rewrites_rows: true, ..ddl }
    }

    pub fn merge(&self, table: &Address) -> Ddl {
        let ddl = match table.shard.as_ref().filter(|_| self.shards().is_some()) {
            Some(shard) => self.on_each_server(&format!("OPTIMIZE TABLE {shard}"), " FINAL"),
            None => format!("OPTIMIZE TABLE {} FINAL", table.table).into(),
        };
        Ddl { rewrites_rows: true, ..ddl }
    }

    /// From every shard that has them. A `Distributed` table leaves its parts.
    pub fn drop(&self, database: &str, tables: &[String]) -> Ddl {
        let tables = sql::list(tables.iter().map(|name| sql::table(database, name)));
        self.on_shards(&format!("DROP TABLE IF EXISTS {tables}"), " SYNC")
    }

    /// The same, but it fails before it drops anything unless `fence` exists, which goes too. It
    /// stops at a table that is missing, and only the last may be.
    pub fn drop_behind(&self, fence: &str, database: &str, tables: &[String]) -> Ddl {
        let names = [fence].into_iter().chain(tables.iter().map(String::as_str));
        let head = format!("DROP TABLE {}", sql::list(names.map(|it| sql::table(database, it))));
        Ddl { may_lack_table: true, ..self.on_shards(&head, " SYNC") }
    }

    /// Stops the statements with these ids, and what they have started on other servers.
    pub fn kill(&self, ids: impl IntoIterator<Item = String>) -> Ddl {
        let ids = sql::list(ids.into_iter().map(sql::text));
        let column = if *self == Self::Single { "query_id" } else { "initial_query_id" };
        let tail = format!(" WHERE {column} IN ({ids}) SYNC");
        match self {
            Self::Cloud { name } => {
                format!("KILL QUERY ON CLUSTER {}{tail}", sql::name(name)).into()
            }
            _ => self.on_each_server("KILL QUERY", &tail),
        }
    }

    fn create_as(&self, table: &Table, definition: &str) -> Vec<Ddl> {
        let create = |name: &str| format!("CREATE TABLE IF NOT EXISTS {name}");
        let whole = create(&table.qualified());
        match table.shard.as_ref().zip(self.distributed(table)) {
            Some((shard, rest)) => {
                let part = create(&sql::table(&table.database, shard));
                let definition = format!("{definition}{}", mark_clause(shard));
                vec![self.on_shards(&part, &definition), (whole + &rest).into()]
            }
            None => vec![(whole + definition + &table.mark()).into()],
        }
    }

    /// What follows the name of the `Distributed` table over a table's parts.
    fn distributed(&self, table: &Table) -> Option<String> {
        let (database, shard) = (table.database.as_str(), table.shard.as_deref()?);
        let place = sql::list([self.shards()?, database, shard].map(sql::text));
        let (part, key) = (sql::table(database, shard), sharding_key(table));
        Some(format!(" AS {part}\nENGINE = Distributed({place}, {key}){}", table.mark()))
    }

    fn shard_of(&self, table: &Table) -> Option<String> {
        self.shards().and(table.address().shard)
    }

    /// For what a `Replicated` database passes on by itself.
    fn on_shards(&self, head: &str, tail: &str) -> Ddl {
        match self.has_keeper_tables() || self.shards().is_none() {
            true => format!("{head}{tail}").into(),
            false => self.on_each_server(head, tail),
        }
    }

    fn on_each_server(&self, head: &str, tail: &str) -> Ddl {
        match self {
            Self::Cluster { delivery: Delivery::Direct, .. } => {
                Ddl { is_for_each_shard: true, ..format!("{head}{tail}").into() }
            }
            Self::Cluster { name, .. } => {
                format!("{head} ON CLUSTER {}{tail}", sql::name(name)).into()
            }
            Self::Single | Self::Cloud { .. } => format!("{head}{tail}").into(),
        }
    }
}

/// It reads only the sorting key, so that a row and its tombstone meet on one shard. Rows with a
/// path go by its root namespace, and others by their id.
fn sharding_key(table: &Table) -> String {
    let is_sorted_by = |name: &&str| table.order_by.iter().any(|column| column == name);
    let id = ["id", "source_id"].into_iter().find(is_sorted_by);
    let first = table.order_by.iter().map(String::as_str).find(|column| *column != PATH);
    let id = format!("cityHash64(tuple({}))", sql::name(id.or(first).unwrap_or(PATH)));
    match is_sorted_by(&PATH) {
        true => format!(
            "if({PATH} = '0/', {id}, cityHash64(substringIndex(CAST({PATH}, 'String'), '/', 2)))"
        ),
        false => id,
    }
}
