//! A ClickHouse setting, and how much a statement depends on it.

/// Keeps a profile from spoiling the questions that we ask before we know it. These are the defaults.
pub(crate) const SHIELD: [(&str, &str); 9] = [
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
    /// We may write equal rows twice, and mean it. These outrank `insert_deduplicate`.
    pub fn without_deduplication() -> [Self; 2] {
        ["deduplicate_insert", "deduplicate_insert_select"]
            .map(|it| Self::where_known(it, "disable"))
    }

    /// The result depends on it. A server that lacks or forbids it refuses the statement by its name.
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
