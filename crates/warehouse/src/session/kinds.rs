//! Classifies the settings in a user's profile by name. A setting that is not known to be harmless
//! is taken to change results, since every release of ClickHouse adds some that do.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A limit, a permission, or how the server uses its machine. It stays.
    Operators,
    /// It goes back to its default where it can.
    Tuning,
    /// It goes back to its default, or no statement is sent.
    Meaning,
}

/// Each `*` stands for any text. These are tried first, since patterns below match them too.
const MEANING: &[&str] = &[
    "*_overflow_mode*",
    "*fault*probability",
    "allow_experimental_analyzer",
    "allow_experimental_parallel_reading_from_replicas",
    "allow_experimental_query_deduplication",
    "allow_nullable_tuple_in_extracted_subcolumns",
    "distributed_group_by_no_merge",
    "format_csv_*",
    "http_write_exception_in_output_format",
    "input_format_allow_errors_*",
    "optimize_move_to_prewhere_if_final",
    "optimize_skip_unused_shards",
    "output_format_csv_*",
    "output_format_json_*",
    "use_legacy_*",
    "use_query_cache",
    "use_skip_indexes_if_final_exact_mode",
    "use_variant_*",
];

const OPERATORS: &[&str] = &[
    "max_*",
    "min_*",
    "allow_*",
    "*_to_throw*",
    "*_to_delay*",
    "throw_on_max_*",
    "*timeout*",
    "*_retries*",
    "*_backoff_*",
    "readonly",
    "priority",
    "workload",
    "queue_max_wait_ms",
    "force_index_by_date",
    "force_primary_key",
    "function_sleep_max_*",
    "memory_*",
    "os_thread*",
    "log_q*",
    "log_pro*",
    "log_formatted_queries",
    "*_log",
    "query_profiler_*",
    "opentelemetry_*",
    "http_*",
    "network_*",
    "load_balancing*",
    "s3_*",
    "azure_*",
    "hdfs_*",
    "*filesystem*",
    "*page_cache*",
    "*distributed_cache*",
    "*_read_method",
    "*_read_priority",
    "cloud_mode*",
    "database_replicated_*",
    "shared_merge_tree_*",
    "default_*_sql_security",
    "default_view_definer",
    "fsync_metadata",
    // A tenant's reader must keep these. A run sets `final` itself where it matters.
    "final",
    "apply_*_after_final",
];

const TUNING: &[&str] = &[
    "optimize_*",
    "query_plan_*",
    "query_cache_*",
    "use_*",
    "compile_*",
    "merge_tree_*",
    "preferred_*",
    "async_insert*",
    "wait_for_async_insert",
    "distributed_*",
    "parallel_view_processing",
    "prefer_localhost_replica",
    "join_algorithm",
    "group_by_two_level_*",
    "input_format_*",
    "output_format_*",
    "format_*",
    "date_time_input_format",
    "default_table_engine",
    "enable_http_compression",
    "add_http_cors_header",
    "cancel_http_readonly_queries_on_client_close",
    "send_*",
    "log_comment",
    "implicit_select",
    "compatibility*",
];

impl Kind {
    pub fn of(name: &str, value: &str) -> Self {
        // This value is not a limit: it lets DDL return before it has run.
        if (name, value) == ("distributed_ddl_task_timeout", "0") {
            return Self::Meaning;
        }
        let lists =
            [(MEANING, Self::Meaning), (OPERATORS, Self::Operators), (TUNING, Self::Tuning)];
        let is_listed = |patterns: &[&str]| patterns.iter().any(|it| matches(it, name));
        lists.into_iter().find(|(patterns, _)| is_listed(patterns)).map_or(Self::Meaning, |it| it.1)
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    name.strip_prefix(start).is_some_and(|name| {
        (0..=name.len()).filter_map(|skipped| name.get(skipped..)).any(|tail| matches(rest, tail))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_known_to_be_harmless_stays() {
        for (kind, names) in [
            (Kind::Operators, "max_rows_to_read max_memory_usage allow_ddl lock_acquire_timeout"),
            (Kind::Tuning, "join_algorithm use_uncompressed_cache"),
            (Kind::Meaning, "limit timeout_overflow_mode allow_experimental_analyzer"),
            (Kind::Meaning, "use_query_cache session_timezone a_setting_of_next_year"),
        ] {
            names.split(' ').for_each(|name| assert_eq!(Kind::of(name, "1"), kind, "{name}"));
        }
    }
}
