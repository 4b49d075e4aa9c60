//! A *detour* lets the views show rows at their owner's current path although the run could not
//! move them there. This lists the detours, once the run has moved all that it can.

use ontograph_ontology::Ontology;
use ontograph_planner::{Detours, LaggingConsumer};
use serde::Deserialize;

use crate::context::Context;
use crate::error::Error;
use crate::lake::LakeCatalog;
use crate::report::Problems;
use crate::store::{Consumer, Generation, GraphCatalog, State};
use crate::sync::{history_changed, record_paths};

#[derive(Deserialize)]
struct Row {
    view: String,
    withholds: bool,
}

/// [`list_detours`] for the version that a migration or a rollback has yet to replace. Its hierarchy
/// may be another table, or gone, and that must not stop the switch.
pub(super) async fn list_detours_of_other(
    cx: &Context<'_>,
    state: &mut State,
    graph: &GraphCatalog,
    lake: &mut LakeCatalog,
    version: u32,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    let Some((build, ontology)) = cx.build_of(state, version).await? else { return Ok(problems) };
    let layout = cx.layout_of(version, build.number);
    if build.history != Generation::history(&cx.spec.ontology) {
        let (client, answers) = (&cx.writer.client, &mut state.answers.clone());
        let plan = lake.plan(client, &ontology, &layout, answers).await?;
        problems.warnings = record_paths(cx, state, &plan).await?.warnings;
    }
    problems.add(list_detours(cx, state, graph, version).await?);
    Ok(problems)
}

/// Updates a version's detours. The views use them once they are next written.
pub(super) async fn list_detours(
    cx: &Context<'_>,
    state: &mut State,
    graph: &GraphCatalog,
    version: u32,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    let Some((build, ontology)) = cx.build_of(state, version).await? else { return Ok(problems) };
    let layout = cx.layout_of(version, build.number);
    let detours = Detours::new(&ontology, &layout);
    let has_history = build.history.iter().all(|table| graph.has(table));
    let update =
        detours.update(&lagging_consumers(state, &build, &ontology), |table| graph.has(table));
    let listing = async {
        let Some(update) = update.filter(|_| has_history) else { return Ok(Vec::new()) };
        let (writer, table) = (cx.writer, &detours.table);
        if !graph.has(&table.name) || writer.lease.follows_unclean_exit {
            writer.create([table]).await?;
            writer
                .define(writer.client.topology.mirror(table, &table.name).map(|it| vec![it]))
                .await?;
        }
        writer.insert(&update, &[("stamp", writer.stamp())]).await?;
        writer.fetch::<Row>(detours.views()).await
    };
    match listing.await {
        Ok(rows) => {
            problems.warnings.extend(rows.iter().filter(|it| it.withholds).map(|it| {
                format!("`{}` withholds rows until a run can write what has moved", it.view)
            }));
            let builds = state.versions.get_mut(&version).into_iter();
            for build in builds.flat_map(|it| &mut it.current) {
                build.detoured = rows.iter().map(|row| row.view.clone()).collect();
                build.withholds = rows.iter().any(|row| row.withholds);
            }
        }
        Err(error) if error.ends_the_run() => return Err(error),
        Err(error) => problems.fail("the rows that could not be moved", error),
    }
    Ok(problems)
}

fn lagging_consumers(
    state: &State,
    build: &Generation,
    ontology: &Ontology,
) -> Vec<LaggingConsumer> {
    let changed = history_changed(state, &build.history);
    let record = |name: &str| state.consumer(build.number, name);
    let lags = |name: &str, it: &Consumer| match ontology.rollups.iter().find(|it| it.name == name)
    {
        Some(rollup) => {
            let mut writers =
                ontology.node(rollup.node.as_str()).into_iter().flat_map(|it| it.consumers());
            let has_new_nodes =
                writers.any(|name| record(&name).is_some_and(|node| node.changed > it.nodes_done));
            let is_behind = !it.log.is_empty() || has_new_nodes;
            // A cell whose nodes are gone is not moved with them.
            it.last_error.is_some() || (is_behind && it.paths_done < changed)
        }
        None => it.has_written && (it.paths_done < changed || !it.batches.is_empty()),
    };
    let own = state.consumers.iter().filter(|((generation, _), _)| *generation == build.number);
    own.filter(|((_, name), it)| lags(name, it))
        .map(|((_, name), it)| LaggingConsumer {
            name: name.clone(),
            paths_done: it.paths_done,
            has_batches: !it.batches.is_empty(),
        })
        .collect()
}
