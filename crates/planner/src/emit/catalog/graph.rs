//! The graph database's tables and parts, and the servers that hold them.

use sql::{Join, Select, nested, system, text};

use super::system_tables;
use crate::emit::topology::Topology;
use crate::names::{QUEUE, short_lived};

const SERVER: [&str; 2] = [
    "toUnixTimestamp64Milli(now64(3)) - toInt64(uptime()) * 1000 AS started",
    "displayName() AS display_name",
];

/// One row for `{database}`: its `database_engine`, its `tables`, the time `now`, and the server's
/// `started` and `display_name`.
pub fn tables() -> Select {
    let engine =
        Select::from(system("databases")).item("max(engine)").filter("name = {database:String}");
    // The server shows a definer only under `SQL SECURITY DEFINER`.
    let table = "(name, toString(uuid), comment, toBool(engine = 'View'), \
                 toBool(engine = 'View' AND definer != ''))";
    (Select::from(system("tables")).filter("database = {database:String}"))
        .named(format!("ifNull({}, '')", nested(engine)), "database_engine")
        .named(format!("groupArray({table})"), "tables")
        .named("toUnixTimestamp64Milli(now64(3))", "now")
        .items(SERVER)
}

/// The `name` and `comment` of each table on each shard. `uuid`, `is_view` and `is_open` are blank.
pub fn tables_on_shards(cluster: &str, graph: &str) -> Select {
    Select::from(system_tables(Some(cluster)))
        .items(["name", "'' AS uuid", "comment", "false AS is_view", "false AS is_open"])
        .filter(format!("database = {}", text(graph)))
}

/// The name and the comment of each table that may be a lease, and the time in milliseconds as text.
pub fn leases(graph: &str) -> Select {
    Select::from(system("tables"))
        .items(["name", "comment", "toString(toUnixTimestamp64Milli(now64(3)))"])
        .filter(format!("database = {} AND engine = 'Null'", text(graph)))
}

/// The `name` of each view in `{database}` that reads as those of format 1 do.
pub fn first_format_views() -> Select {
    let views = Select::from(system("tables")).item("name").filter("database = {database:String}");
    views.filter("engine = 'View' AND position(as_select, ' AS _og_rows') > 0")
}

/// Each lasting part's `table` as a UUID, its `name`, whether it `is_active`, and when it was `made`.
pub fn parts(graph: &str) -> Select {
    let in_graph = format!("database = {}", text(graph));
    let owners = (Select::from(system("tables")).items(["name", "uuid"]).filter(&in_graph))
        .filter(format!("name != {} AND position(comment, 'ontograph') > 0", text(QUEUE)))
        .filter(format!("NOT match(name, {})", text(short_lived())));
    Select::from(sql::Relation::from(system("parts")).aliased("parts"))
        .items(["toString(owner.uuid) AS table", "parts.name AS name"])
        .items(["toBool(active) AS is_active", "toInt64(modification_time) * 1000 AS made"])
        .join(Join::inner(owners, "owner").on("parts.table = owner.name"))
        .filters([&in_graph, "rows > 0"])
}

/// Whether `{lake}` and `{graph}` have a replicated table, as `lake` and `graph`.
pub fn replicated_databases() -> Select {
    Select::from(system("tables"))
        .named("toBool(countIf(database = {lake:String}))", "lake")
        .named("toBool(countIf(database = {graph:String}))", "graph")
        .filter(
            "database IN ({lake:String}, {graph:String}) AND match(engine, '^(Replicated|Shared)')",
        )
}

/// For each server of the cluster `{name}`: its `shard`, that shard's `weight`, and whether it `is_here`.
pub fn cluster_members() -> Select {
    let columns = ["shard_num AS shard", "shard_weight AS weight", "toBool(is_local) AS is_here"];
    let members = Select::from(system("clusters")).items(columns);
    members.filter("cluster = {name:String}").order_by(["shard"])
}

/// The `identity`, `started` and `display_name` of each shard that has the database, in order.
pub fn shards(topology: &Topology, graph: &str) -> Option<Select> {
    // Any replica may answer, and all of a shard have its macro. `ON CLUSTER` gives a database
    // one UUID everywhere, and the embedded engine has none of its own.
    let identity = match topology.has_keeper_tables() {
        true => "getMacro('shard')",
        false => "concat(toString(serverUUID()), ' ', toString(uuid))",
    };
    let own = Select::from(system("databases")).named(identity, "identity").items(SERVER);
    let view = format!("view{}", nested(own.filter(format!("name = {}", text(graph)))));
    let shards = Select::from(sql::function("cluster", [text(topology.shards()?), view]));
    Some(shards.items(["identity", "started", "display_name"]).order_by(["_shard_num"]))
}
