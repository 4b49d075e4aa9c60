//! Keeps a server's row policies, grants and tenant roles in step with a run. Where access was
//! never applied, this costs no statement.

use super::Run;
use crate::{Error, access};

impl Run<'_> {
    /// Comes before a new table is filled, and before a view is pointed at it.
    pub(super) async fn cover_tables(&self) -> Result<(), Error> {
        if self.graph.has(access::RECORD_TABLE) {
            access::keep_rules(self.writer, &self.state, &self.indexer.ontology).await?;
        }
        Ok(())
    }

    pub(super) async fn cover_tables_and_tenants(&self) -> Result<(), Error> {
        if self.graph.has(access::RECORD_TABLE) {
            let rules =
                access::keep_rules(self.writer, &self.state, &self.indexer.ontology).await?;
            access::keep_tenants(self.writer, &rules, self.report.failures.is_empty()).await?;
        }
        Ok(())
    }
}
