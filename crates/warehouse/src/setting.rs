//! A ClickHouse setting, and how much a statement depends on it.

/// Default values for the queries that we send before we know the user's profile, which could
/// otherwise change their results.
pub(crate) const SAFE_DEFAULTS: [(&str, &str); 9] = [
    ("additional_result_filter", ""),
    ("aggregate_functions_null_for_empty", "0"),
    ("dialect", "clickhouse"),
    ("implicit_transaction", "0"),
    ("offset", "0"),
    ("read_overflow_mode", "throw"),
    ("read_overflow_mode_leaf", "throw"),
    ("result_overflow_mode", "throw"),
    ("use_query_cache", "0"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    pub(crate) name: String,
    pub(crate) value: String,
    pub(crate) need: Need,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    Tuning,
    WhereKnown,
    Required,
}

impl Setting {
    /// For an insert that may repeat an earlier one on purpose. These override
    /// `insert_deduplicate`.
    pub fn without_deduplication() -> [Self; 2] {
        ["deduplicate_insert", "deduplicate_insert_select"]
            .map(|it| Self::where_known(it, "disable"))
    }

    /// The result depends on it. If the server lacks or forbids it, the statement fails.
    pub fn required(name: impl Into<String>, value: impl ToString) -> Self {
        Self { name: name.into(), value: value.to_string(), need: Need::Required }
    }

    /// Required where the server knows it. An older one behaves as this value says.
    pub fn where_known(name: impl Into<String>, value: impl ToString) -> Self {
        Self { need: Need::WhereKnown, ..Self::required(name, value) }
    }

    /// No result depends on it. It is left out where the server lacks or forbids it, and where the
    /// operator has set that limit.
    pub fn tuning(name: impl Into<String>, value: impl ToString) -> Self {
        Self { need: Need::Tuning, ..Self::required(name, value) }
    }
}
