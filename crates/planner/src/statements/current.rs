//! The rules as a filter, for a table that an author's query reads.

use super::rules::Reach;
use crate::definition::Definition;
use crate::sql::{self, Select};

impl Definition {
    /// A condition on a row of its table.
    pub(crate) fn is_current_copy(&self) -> String {
        let steps = Select::from("_og_judged").with("_og_rows", self.rows(&[]));
        let current = self
            .judge(self.place(steps, Reach::All))
            .item("_og_copy")
            .filter("_og_applied")
            // The rules need the tombstones that the query around them does not see.
            .then("SETTINGS final = 0, additional_table_filters = {}");
        format!("{} IN {}", self.reading.copy, sql::nested(current))
    }
}
