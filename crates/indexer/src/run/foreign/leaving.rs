//! Waits for the last inserts into a table that is about to be dropped.

use crate::Error;
use crate::run::Run;

/// ClickHouse has two errors for that.
const NO_SUCH_TABLE: [u32; 2] = [60, 390];

impl Run<'_> {
    /// Returns once every insert into these tables has ended. No new one can name them.
    pub(in crate::run) async fn await_writers(
        &mut self,
        version: u32,
        tables: Vec<String>,
    ) -> Result<(), Error> {
        self.state.versions.entry(version).or_default().leaving.extend(tables.clone());
        self.save().await?;
        for table in tables.iter().map(|name| self.writer.graph_table(name)) {
            self.writer.execute_unfenced(format!("DETACH TABLE {table} PERMANENTLY SYNC")).await?;
            self.writer.execute(format!("ATTACH TABLE {table}")).await?;
        }
        Ok(())
    }

    /// A run may have been stopped between the two statements of [`Self::await_writers`].
    pub(in crate::run) async fn attach_leaving_tables(&mut self) -> Result<(), Error> {
        let leaving = self.state.versions.values().flat_map(|it| &it.leaving);
        let missing: Vec<_> = leaving.filter(|name| !self.graph.has(name)).cloned().collect();
        for table in missing.iter().map(|name| self.writer.graph_table(name)) {
            match self.writer.execute(format!("ATTACH TABLE IF NOT EXISTS {table}")).await {
                Err(Error::Warehouse(it))
                    if it.code().is_some_and(|code| NO_SUCH_TABLE.contains(&code)) => {}
                attached => drop(attached?),
            }
        }
        if missing.is_empty() { Ok(()) } else { self.reread_graph().await }
    }
}
