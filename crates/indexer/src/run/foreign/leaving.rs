//! Sees that a table which is about to be dropped takes none of others' rows with it.

use ontograph_ontology::Ontology;
use ontograph_planner::Foreign;
use serde::Deserialize;

use super::Tables;
use crate::Error;
use crate::run::Run;

/// ClickHouse has two errors for that.
const NO_SUCH_TABLE: [u32; 2] = [60, 390];

impl Run<'_> {
    /// Fails if `tables` hold rows or values for which none of the `heirs` has a place.
    pub(in crate::run) async fn require_places(
        &self,
        tables: &Tables<'_>,
        heirs: &[&Ontology],
    ) -> Result<(), Error> {
        for foreign in Foreign::all(tables.ontology) {
            let Some(table) = tables.names.get(foreign.view) else { continue };
            let (quoted, name) = (self.writer.graph_table(table), foreign.name.into());
            let rows = self.count_rows(foreign.count_without_place(&quoted, heirs)).await?;
            if rows > 0 {
                return Err(Error::ForeignRows { table: table.clone(), name, rows });
            }
            let stored = self.columns_of(table).await?;
            for (column, query) in foreign.count_stranded(&quoted, &stored, &tables.layout, heirs) {
                let rows = self.count_rows(query).await?;
                if rows > 0 {
                    let (table, column) = (table.clone(), column.into());
                    return Err(Error::ForeignColumn { table, column, rows });
                }
            }
        }
        Ok(())
    }

    async fn count_rows(&self, query: String) -> Result<u64, Error> {
        #[derive(Deserialize)]
        struct Row {
            rows: u64,
        }
        Ok(self.writer.fetch::<Row>(query).await?.iter().map(|it| it.rows).sum())
    }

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
