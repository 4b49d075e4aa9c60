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
    /// Fails if `tables` hold rows for which none of the `heirs` has a place.
    pub(in crate::run) async fn require_places(
        &self,
        tables: &Tables<'_>,
        heirs: &[&Ontology],
    ) -> Result<(), Error> {
        self.require_none(tables, |rows, table| Some(rows.count_without_place(table, heirs))).await
    }

    /// Fails if `tables` hold values that are due in `shown`, but cannot get there by way of `heir`.
    pub(in crate::run) async fn require_way(
        &self,
        tables: &Tables<'_>,
        heir_and_shown: [&Ontology; 2],
    ) -> Result<(), Error> {
        self.require_none(tables, |rows, table| {
            rows.count_stranded(table, &tables.layout, heir_and_shown)
        })
        .await
    }

    async fn require_none(
        &self,
        tables: &Tables<'_>,
        count: impl Fn(&Foreign<'_>, &str) -> Option<String>,
    ) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Row {
            rows: u64,
        }
        for foreign in Foreign::all(tables.ontology) {
            let Some(table) = tables.names.get(foreign.view) else { continue };
            let Some(query) = count(&foreign, &self.writer.graph_table(table)) else { continue };
            let rows = self.writer.fetch::<Row>(query).await?.iter().map(|it| it.rows).sum();
            if rows > 0 {
                let (table, name) = (table.clone(), foreign.name.into());
                return Err(Error::ForeignRows { table, name, rows });
            }
        }
        Ok(())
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
