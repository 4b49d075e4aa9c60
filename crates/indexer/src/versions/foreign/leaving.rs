//! Makes sure that dropping a table loses no foreign rows.

use ontograph_ontology::Ontology;
use ontograph_planner::Foreign;
use ontograph_planner::emit::store;
use sql::Select;

use super::{Tables, columns_of};
use crate::client::RowCount;
use crate::context::Context;
use crate::error::Error;
use crate::store::{GraphCatalog, State, TrackedState};

/// ClickHouse has two codes for a missing table.
const NO_SUCH_TABLE: [u32; 2] = [60, 390];

/// Fails if `tables` hold foreign rows or values for which none of the `heirs` has a table or a column.
pub(crate) async fn require_room_for_rows(
    cx: &Context<'_>,
    tables: &Tables<'_>,
    heirs: &[&Ontology],
) -> Result<(), Error> {
    for foreign in Foreign::all(tables.ontology) {
        let Some(table) = tables.names.get(foreign.view) else { continue };
        let (quoted, name) = (tables.layout.qualify(table), foreign.name.into());
        let rows = count_rows(cx, foreign.count_without_place(&quoted, heirs)).await?;
        if rows > 0 {
            return Err(Error::ForeignRows { table: table.clone(), name, rows });
        }
        let stored = columns_of(cx, table).await?;
        for (column, query) in foreign.count_stranded(&quoted, &stored, &tables.layout, heirs) {
            let rows = count_rows(cx, query).await?;
            if rows > 0 {
                let (table, column) = (table.clone(), column.into());
                return Err(Error::ForeignColumn { table, column, rows });
            }
        }
    }
    Ok(())
}

async fn count_rows(cx: &Context<'_>, query: Select) -> Result<u64, Error> {
    Ok(cx.writer.fetch::<RowCount>(query).await?.iter().map(|it| it.rows).sum())
}

/// Returns once every insert into these tables has ended. No new one can name them.
pub(crate) async fn await_writers(
    cx: &Context<'_>,
    state: &mut TrackedState,
    version: u32,
    tables: Vec<String>,
) -> Result<(), Error> {
    state.version_mut(version).leaving.extend(tables.clone());
    cx.writer.save_state(state).await?;
    for table in &tables {
        cx.writer.execute_unfenced(store::detach(cx.writer.graph(), table)).await?;
        cx.writer.execute(store::attach(cx.writer.graph(), table, false)).await?;
    }
    Ok(())
}

/// A run may have been stopped between the two statements of [`await_writers`].
pub(crate) async fn attach_leaving_tables(
    cx: &Context<'_>,
    state: &State,
    graph: &mut GraphCatalog,
) -> Result<(), Error> {
    let leaving = state.versions.values().flat_map(|it| &it.leaving);
    let missing: Vec<_> = leaving.filter(|name| !graph.has(name)).cloned().collect();
    for table in &missing {
        match cx.writer.execute(store::attach(cx.writer.graph(), table, true)).await {
            Err(Error::Warehouse(it))
                if it.code().is_some_and(|code| NO_SUCH_TABLE.contains(&code)) => {}
            attached => drop(attached?),
        }
    }
    if !missing.is_empty() {
        *graph = cx.writer.read_catalog().await?;
    }
    Ok(())
}
