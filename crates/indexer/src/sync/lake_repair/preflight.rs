//! Plans all lake repairs, and finds every reason to refuse one. It writes nothing.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::emit::catalog;
use ontograph_planner::emit::lake_repair::{copies, keys};
use ontograph_planner::names::PATH_CHANGES;
use ontograph_planner::{
    Blocks, ChangeTable, Columns, Plan, ReinsertNames, ReinsertProblem, TableRepair, ViewCatalog,
};
use sql::Command;

use crate::client::Client;
use crate::error::Error;
use crate::lake::{Described, read_view_catalog, without_our_sql};
use crate::options::{LakeRepair, RepairedTable};

#[derive(Default)]
pub(crate) struct Preflight {
    pub tables: BTreeMap<String, TableRepair>,
    /// Those that have entries to mark.
    pub change_tables: BTreeMap<String, ChangeTable>,
    /// While there is one, nothing may be written to the lake.
    pub refusals: Vec<Refusal>,
}

pub(crate) struct Refusal {
    pub table: String,
    pub error: Error,
}

impl Preflight {
    /// `work` says whether a table is due, and if only some of its blocks are, which.
    pub async fn run(
        client: &Client,
        plan: &Plan,
        has_history: bool,
        repairs: &[LakeRepair],
        work: impl Fn(&str) -> Option<Option<Blocks>>,
    ) -> Result<Self, Error> {
        let mut checked = Self::default();
        if repairs.is_empty() {
            return Ok(checked);
        }
        let mut listed = Vec::new();
        for repair in repairs {
            listed.extend(repair.materialized_views_to_refresh.iter().map(|it| (repair, it)));
        }
        let names = listed.iter().flat_map(|(_, table)| [table.name.clone(), table.base()]);
        let names: Vec<_> = names.chain(repairs.iter().map(|it| it.table.clone())).collect();
        let mut known = read_view_catalog(client, &names).await?;
        let views: BTreeSet<_> =
            listed.iter().flat_map(|(_, table)| known.upstream(&table.name)).collect();
        for (_, view) in known.views.iter_mut().filter(|(name, _)| views.contains(name)) {
            view.yields = describe(client, catalog::lake::describe_view(&view.query)).await?;
        }

        for (at, &(repair, table)) in listed.iter().enumerate() {
            let name = &table.name;
            let mut earlier = listed[..at].iter().filter(|(_, other)| other.name == *name);
            let planned = match earlier.next() {
                Some((first, other))
                    if first.column != repair.column || other.target_keys != table.target_keys =>
                {
                    Err(ReinsertProblem::ListedTwice { table: name.clone() }.into())
                }
                // Each entry is checked, and any of them plans the repair from all views.
                first => {
                    let work = work(name).filter(|_| first.is_none());
                    check_table(client, &known, plan, has_history, repair, table, work).await
                }
            };
            let planned = checked.note(name, planned)?;
            checked.tables.extend(planned.map(|it| (name.clone(), it)));
        }
        for LakeRepair { table, group_by: [namespace], column, .. } in repairs {
            let is_in_lake = known.tables.contains_key(&(known.lake.clone(), table.clone()));
            if is_in_lake || table != PATH_CHANGES {
                let planned = ChangeTable::new(&known, plan, table, [namespace, column]);
                let planned = checked.note(table, planned.map_err(Error::from))?.flatten();
                checked.change_tables.extend(planned.map(|it| (table.clone(), it)));
            }
        }
        Ok(checked)
    }

    fn note<T>(&mut self, table: &str, planned: Result<T, Error>) -> Result<Option<T>, Error> {
        match planned {
            Ok(planned) => return Ok(Some(planned)),
            Err(error) if error.ends_the_run() => return Err(error),
            Err(error) => self.refusals.push(Refusal { table: table.to_owned(), error }),
        }
        Ok(None)
    }
}

async fn check_table(
    client: &Client,
    known: &ViewCatalog,
    plan: &Plan,
    has_history: bool,
    repair: &LakeRepair,
    table: &RepairedTable,
    work: Option<Option<Blocks>>,
) -> Result<TableRepair, Error> {
    let (base, keys) = (&table.base(), &table.target_keys);
    let names = ReinsertNames { table: &table.name, base, keys, path: &repair.column };
    let table_repair = TableRepair::new(known, plan, names)?;
    let Some(blocks) = work else { return Ok(table_repair) };
    for (view, trial) in copies::trials(&table_repair) {
        if let Err(reason) = describe(client, trial).await? {
            return Err(ReinsertProblem::CannotRun { view, reason }.into());
        }
    }
    for check in keys::key_checks(&table_repair, plan, has_history, blocks.as_ref()) {
        if let Some(key) = client.fetch_column(client.over_lake(&check.query)).await?.pop() {
            return Err(check.refusal(&table.name, key).into());
        }
    }
    Ok(table_repair)
}

/// The inner error is the server's objection to the query.
async fn describe(client: &Client, statement: Command) -> Result<Result<Columns, String>, Error> {
    match client.fetch::<Described>(client.over_lake(statement)).await {
        Ok(rows) => Ok(Ok(rows.into_iter().map(Described::parse).collect())),
        Err(error) if error.ends_the_run() || error.is_transient() => Err(error),
        Err(error) => Ok(Err(without_our_sql(&error.to_string()))),
    }
}
