//! The lake's tables, their parts, and the materialized views among them.

use std::collections::BTreeSet;

use sql::{Command, Join, Query, Select, lexer, system, text, texts, union};

use super::system_tables;
use crate::emit::lake_repair::Qualified;
use crate::emit::postgres::STAND_IN;

const READERS: &str = "arrayZip(dependencies_database, dependencies_table)";
const CLEANS_UP: &str = "'merge_with_cleanup|clean_deleted_rows'";

/// What to bind `{to}` to: a pattern for a materialized view's `CREATE`. Groups 3 and 4 are the
/// table that it fills.
pub fn view_target() -> String {
    let name = r"(`(?:[^`\\]|\\.)*`|\w+)";
    format!(r"^CREATE MATERIALIZED VIEW {name}\.{name} TO {name}\.{name}")
}

/// A row for each table of `{database}`, with the columns named here. On a cluster, each table
/// comes once for each shard, and its `columns` are empty. It takes [`{to}`](view_target).
pub fn tables(cluster: Option<&str>) -> Select {
    // A default that looks something up is computed at each read of a part that lacks the column. No
    // part lacks a column of the primary key.
    let column = "(position, name, type, if(default_kind = 'ALIAS', default_expression, ''), \
                  toBool(match(default_expression, '(dict[A-Z]|joinGet)[A-Za-z0-9]*[(]') \
                  AND NOT is_in_primary_key))";
    let described = Select::from(system("columns"))
        .items(["table", &format!("arraySort(groupArray({column})) AS listed")])
        .filter("database = {database:String} AND default_kind != 'EPHEMERAL'")
        .group_by(["table"]);
    let described = Join::inner(described, "described").on("name = described.table");
    let view = "if(engine = 'MaterializedView', create_table_query, '')";
    let relay =
        "if(engine_full = '', create_table_query, ''), '[)] AS (merge|remote|cluster)[A-Za-z]*[(]'";
    Select::from(system_tables(cluster))
        .defining(format!("extractGroups({view}, {{to:String}})"), "filled")
        .items(["name", "uuid", "engine", "engine_full", "sorting_key", "as_select AS query"])
        .named(if cluster.is_some() { "[]" } else { "described.listed" }, "columns")
        .named(READERS, "views")
        .named("(filled[3], filled[4])", "target")
        .named("hex(sipHash64(create_table_query))", "definition")
        .named("toInt64(metadata_modification_time)", "altered_at")
        .named("toBool(match(create_table_query, ' TTL '))", "has_ttl")
        .named(format!("toBool(match(engine_full, {CLEANS_UP}))"), "may_clean_up")
        .named("toBool(match(engine_full, 'enable_block_offset_column'))", "may_have_patches")
        .named(format!("toBool(match({relay}))"), "is_relay")
        .named(format!("toBool(comment = {})", text(STAND_IN)), "is_stand_in")
        .items(["total_rows", "toInt64(now()) - uptime() AS server_start"])
        .joins(cluster.is_none().then_some(described))
        .filter("database = {database:String}")
}

/// The `database` and `name` of each member of a `Merge` table with these arguments, as the server
/// printed them.
pub fn merged_tables(cluster: Option<&str>, arguments: &[&str]) -> Select {
    let [database, name] = [0, 1].map(|at| {
        let content = arguments.get(at).and_then(|it| lexer::code(it).find_map(|it| it.content()));
        text(content.unwrap_or_default())
    });
    let in_database = match arguments.first().is_some_and(|it| it.starts_with('\'')) {
        true => format!("database = {database}"),
        false => format!("match(database, {database})"),
    };
    let tables = Select::from(system_tables(cluster)).distinct().items(["database", "name"]);
    tables.filter(in_database).filter(format!("match(name, {name})"))
}

/// Whether by the server's `<merge_tree>` settings any table `may_clean_up`, or `may_have_patches`.
pub fn merge_defaults() -> Select {
    let tables = ["merge_tree_settings", "replicated_merge_tree_settings"];
    Select::from(union(tables.map(|it| Select::from(system(it)).items(["name", "value"]))))
        .named(format!("toBool(countIf(match(name, {CLEANS_UP})))"), "may_clean_up")
        .named("toBool(countIf(name = 'enable_block_offset_column'))", "may_have_patches")
        .filter("value NOT IN ('0', 'false', 'Never')")
}

/// Each part's `table`, `name`, `rows`, `checksum`, and the second in which it was `made`. That is at
/// most the last second, so that a later file has a later time. On a cluster, the parts of every replica.
pub fn parts(cluster: Option<&str>, database: &str, tables: &[&str]) -> Select {
    let own = system("parts");
    let everywhere =
        cluster.map(|it| sql::function("clusterAllReplicas", [text(it), own.to_string()]));
    // The names are in the text, since a URL has no room for many.
    Select::from(everywhere.unwrap_or(own.into()))
        .items(["table", "name", "rows", "left(hash_of_all_files, 12) AS checksum"])
        .named("least(toInt64(modification_time), toInt64(now()) - 1)", "made")
        .filter(format!("database = {} AND table IN ({})", text(database), texts(tables)))
        .filter("active AND rows > 0")
}

/// Those of these parts that mask some rows: each `name`, and the last second in which one of its
/// columns was `written`.
pub fn masking_parts(database: &str, table: &str, parts: &[String]) -> Select {
    let is_data = "column NOT IN ('_row_exists', '_block_number', '_block_offset')";
    Select::from(system("parts_columns"))
        .item("name")
        .named(
            format!("toInt64(assumeNotNull(maxIf(column_modification_time, {is_data})))"),
            "written",
        )
        .filter(format!("database = {} AND table = {}", text(database), text(table)))
        .filter(format!("active AND name IN ({})", texts(parts)))
        .group_by(["name"])
        .having("max(column = '_row_exists') AND count(column_modification_time) = count()")
}

/// Each mutation of a table that the server remembers: its `block` in each `partition`, which is empty
/// for all of them, and whether it `only_masks` rows.
pub fn mutations(database: &str, table: &str) -> Select {
    let blocks = [("block_numbers.partition_id", "partition"), ("block_numbers.number", "block")];
    let is_delete = "match(command, '^[(]?UPDATE _row_exists = 0 (IN PARTITION|WHERE) ')";
    Select::from(system("mutations"))
        .items(["partition", "block", &format!("toBool({is_delete}) AS only_masks")])
        .join(Join::arrays(blocks))
        .filter(format!("database = {} AND table = {}", text(database), text(table)))
}

/// As [`parts`], from each table's index. The checksums are empty.
pub fn parts_by_index(database: &str, tables: &[&str]) -> Select {
    parts_of_each(tables, |table| {
        Select::from(sql::function("mergeTreeIndex", [database, table].map(text)))
            .named(text(table), "_og_table")
            .items(["part_name AS _og_part", "sum(rows_in_granule) AS _og_rows"])
            .having("_og_rows > 0")
    })
}

/// The same, from each table's rows.
pub fn parts_by_rows(database: &str, tables: &[&str]) -> Select {
    parts_of_each(tables, |table| {
        let rows = Select::from(sql::table(database, table)).named(text(table), "_og_table");
        rows.items(["toString(_part) AS _og_part", "count() AS _og_rows"])
    })
}

fn parts_of_each(tables: &[&str], parts: impl Fn(&str) -> Select) -> Select {
    let parts = Select::from(union(tables.iter().map(|table| parts(table).group_by(["_og_part"]))));
    parts.items(["_og_table AS table", "_og_part AS name", "_og_rows AS rows", "'' AS checksum"])
}

/// Each materialized `view` with a `TO`, its `query` and its `target`. It takes [`{to}`](view_target).
pub fn materialized_views() -> Select {
    // A database that mirrors another server holds no views, and listing it would call that server.
    let databases = (Select::from(system("databases")).item("name"))
        .filter("engine IN ('Atomic', 'Ordinary', 'Memory', 'Replicated', 'Shared')");
    Select::from(system("tables"))
        .defining("extractGroups(create_table_query, {to:String})", "filled")
        .items(["(database, name) AS view", "as_select AS query"])
        .named("(filled[3], filled[4])", "target")
        .filter("engine = 'MaterializedView' AND notEmpty(filled)")
        .filter(sql::is_in("database", databases))
}

/// The `name` and `type` of each column that a view's query yields.
pub fn describe_view(query: &str) -> Command {
    Command::Describe(Query::Authored(query.into()).into())
}

/// Each table's `qualified` name, `engine_full`, `sorting_key`, `partition_key`, `columns` and `readers`.
pub fn shapes(tables: &BTreeSet<Qualified>) -> Select {
    let in_databases = format!("database IN ({})", texts(tables.iter().map(|it| &it.0)));
    let names = texts(tables.iter().map(|it| &it.1));
    let column = "(position, name, type, default_kind, default_expression)";
    let described = Select::from(system("columns"))
        .items(["database AS home", "table"])
        .named(format!("arraySort(groupArray({column}))"), "columns")
        .filter(format!("{in_databases} AND table IN ({names})"))
        .group_by(["home", "table"]);
    Select::from(system("tables"))
        .named("(database, name)", "qualified")
        .items(["engine_full", "sorting_key", "partition_key", "columns"])
        .named(READERS, "readers")
        .join(Join::inner(described, "described").on("database = home AND name = described.table"))
        .filter(format!("{in_databases} AND name IN ({names})"))
}
