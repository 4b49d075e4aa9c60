//! The settings that our statements are written for. The warehouse undoes the user's profile; these
//! differ from ClickHouse's defaults, or have changed between its releases.

use ontograph_planner::Topology;
use ontograph_warehouse::Setting;

const SPILL_BYTES: u64 = 400_000_000;
/// ClickHouse's default is 3 minutes.
const LONG_DDL_SECONDS: u32 = 24 * 3600;

const REQUIRED: &[(&str, &str)] = &[
    ("allow_suspicious_low_cardinality_types", "1"),
    // ClickHouse Cloud's default lets an `ALTER` return before it is done.
    ("alter_sync", "1"),
    ("async_insert", "0"),
    ("do_not_merge_across_partitions_select_final", "0"),
    ("final", "0"),
    ("insert_deduplicate", "0"),
    // We write each row once, so looking for repeats in an insert only costs time.
    ("optimize_on_insert", "0"),
    // Older servers read 1.7091 as 1.7090999999999998.
    ("precise_float_parsing", "1"),
    // Another replica may lack the parts that this one has listed.
    ("allow_experimental_parallel_reading_from_replicas", "0"),
    ("distributed_foreground_insert", "1"),
    ("parallel_distributed_insert_select", "0"),
    // Subqueries read tables that only the server which took the statement has, so none is sent on.
    ("prefer_global_in_and_join", "1"),
    ("allow_push_predicate_ast_for_distributed_subqueries", "0"),
];

/// Compiling an expression takes the server longer than running it on a batch.
const NOT_COMPILING: [&str; 3] =
    ["compile_expressions", "compile_aggregate_expressions", "compile_sort_description"];

/// So that each statement reads what the last one wrote, on whichever replica.
const FOR_REPLICAS: &[(&str, &str)] = &[
    (SEQUENTIAL, "1"),
    // A replica that is down catches up later.
    ("distributed_ddl_output_mode", "none_only_active"),
];

const FOR_KEEPER_TABLES: &[(&str, &str)] = &[
    (QUORUM, "auto"),
    ("insert_quorum_parallel", "0"),
    ("parallel_view_processing", "0"),
    ("max_insert_threads", "1"),
    ("fallback_to_stale_replicas_for_distributed_queries", "0"),
    ("database_replicated_allow_replicated_engine_arguments", "1"),
    ("database_replicated_allow_heavy_create", "1"),
];

/// After an insert with a quorum, a sequential read of that table misses every later insert without
/// one. A replicator's inserts have none, so neither of these may touch a lake table.
pub const SEQUENTIAL: &str = "select_sequential_consistency";
pub const QUORUM: &str = "insert_quorum";

pub fn for_each_statement(topology: &Topology, is_replicated: bool) -> Vec<Setting> {
    let required = [
        REQUIRED,
        if is_replicated { FOR_REPLICAS } else { &[("distributed_ddl_output_mode", "throw")] },
        if topology.has_keeper_tables() { FOR_KEEPER_TABLES } else { &[] },
    ];
    let required = required.concat().into_iter().map(|(name, it)| Setting::required(name, it));
    (required.chain(Setting::without_deduplication()).chain(spilling()))
        .chain([Setting::tuning("max_partitions_per_insert_block", 0)])
        // Our answers are short, and starting threads to print one takes longer than printing it.
        .chain([Setting::tuning("output_format_parallel_formatting", 0)])
        .chain(NOT_COMPILING.map(|name| Setting::tuning(name, 0)))
        .collect()
}

/// A merge or a mutation must be done everywhere when it returns, however long that takes.
pub fn for_rewriting(topology: &Topology) -> Vec<Setting> {
    let on_other_shards = (topology.has_keeper_tables() && topology.shards().is_some())
        .then(|| Setting::required("database_replicated_enforce_synchronous_settings", 1));
    let waiting = [
        Setting::required("alter_sync", 2),
        Setting::tuning("distributed_ddl_task_timeout", LONG_DDL_SECONDS),
    ];
    waiting.into_iter().chain(on_other_shards).collect()
}

/// They bound a statement's memory.
pub fn spilling() -> [Setting; 5] {
    [
        Setting::tuning("max_bytes_before_external_join", SPILL_BYTES),
        Setting::tuning("max_bytes_before_external_group_by", SPILL_BYTES),
        Setting::tuning("max_bytes_before_external_sort", SPILL_BYTES),
        Setting::tuning("max_bytes_ratio_before_external_group_by", 0),
        Setting::tuning("max_bytes_ratio_before_external_sort", 0),
    ]
}
