//! What a diagnosis found.

use std::time::SystemTime;

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Diagnosis {
    pub server_version: String,
    /// One for each node type, join table and join that could be read, in the ontology's order.
    pub sources: Vec<SourceCount>,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

impl Diagnosis {
    /// No finding is an error.
    pub fn is_healthy(&self) -> bool {
        self.findings.iter().all(|finding| finding.severity != Severity::Error)
    }
}

/// One consumer's rows: under the path if one was given, and if its rows have paths.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct SourceCount {
    pub consumer: String,
    /// For a query, the first of its tables.
    pub table: String,
    /// The current rows: no old copy, no tombstone, and none that `where` leaves out.
    pub lake_rows: u64,
    /// A node type's nodes, or the rows of a join table or a join that are applied.
    pub graph_rows: u64,
    /// Rows that differ only until the next run.
    pub not_indexed: u64,
    /// The highest watermark, if that is a time.
    pub last_arrival: Option<SystemTime>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    pub severity: Severity,
    /// Such as `empty-source`. Unlike the texts, it is kept from one release to the next.
    pub code: &'static str,
    pub consumer: Option<String>,
    /// The lake table that it is about.
    pub table: Option<String>,
    pub message: String,
    /// The next step.
    pub help: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// The graph lacks something, or will.
    Error,
    /// It may be so, or may be harmless.
    Warning,
    /// Nothing is known to be wrong.
    Note,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }

    pub(super) fn finding(
        self,
        code: &'static str,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> Finding {
        let (message, help) = (message.into(), help.into());
        Finding { severity: self, code, consumer: None, table: None, message, help }
    }
}

impl Finding {
    pub(super) fn of_consumer(self, consumer: impl ToString) -> Self {
        Self { consumer: Some(consumer.to_string()), ..self }
    }

    pub(super) fn of_table(self, table: impl ToString) -> Self {
        Self { table: Some(table.to_string()), ..self }
    }

    pub(super) fn of(self, definition: &ontograph_planner::Definition) -> Self {
        self.of_consumer(&definition.name).of_table(super::table_of(definition))
    }
}
