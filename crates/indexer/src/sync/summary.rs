//! What a run reports at its end: the rows written, the lag, and the values that do not fit.

use ontograph_planner::Plan;
use ontograph_planner::emit::summary;
use serde::Deserialize;

use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::report::{ConsumerLag, Kind, Unfit, Written};
use crate::store::{Consumer, State};

#[derive(Deserialize)]
struct Row {
    kind: u8,
    name: String,
    live: u64,
    removed: u64,
}

pub(crate) async fn count_written(
    cx: &Context<'_>,
    retry: &RetryState,
    plan: Option<&Plan>,
    has_failures: bool,
) -> Result<Vec<Written>, Error> {
    let ontology = &cx.spec.ontology;
    let has_retried =
        retry.first_stamp.is_some_and(|first| first >> 32 != u64::from(cx.writer.lease.epoch));
    let Some(plan) = plan.filter(|_| !retry.wrote.is_empty() || has_retried) else {
        return Ok(Vec::new());
    };
    let nodes = ontology.nodes.iter().filter(|node| node.etl.is_some());
    let nodes = nodes.filter(|node| has_retried || retry.wrote.contains(node.name.as_str()));
    let nodes = nodes.map(|node| (Kind::Node as u8, Some(node.name.as_str()), &node.table));
    let rollups = ontology.rollups.iter();
    let rollups = rollups.filter(|it| has_retried || retry.wrote.contains(&it.name));
    let rollups = rollups.map(|it| (Kind::Rollup as u8, Some(it.name.as_str()), &it.table));
    let edges = ontology.edge_tables.iter().map(|it| (Kind::Edge as u8, None, &it.name));
    let stamps = (retry.first_stamp.unwrap_or_default(), cx.writer.stamp());
    let query = summary::written_rows(&plan.layout, nodes.chain(edges).chain(rollups), stamps);
    let rows: Vec<Row> = match cx.writer.fetch(query).await {
        // The failure that a missing table caused is the one to report.
        Err(error) if !error.ends_the_run() && has_failures => {
            return Ok(Vec::new());
        }
        rows => rows?,
    };
    let nodes = ontology.nodes.iter().map(|node| (Kind::Node, node.name.as_str()));
    let names = nodes.chain(ontology.relationships.iter().map(|it| (Kind::Edge, it.name.as_str())));
    let names = names.chain(ontology.rollups.iter().map(|it| (Kind::Rollup, it.name.as_str())));
    Ok(names
        .filter_map(|(kind, name)| {
            let row = rows.iter().find(|row| row.kind == kind as u8 && row.name == name)?;
            Some(Written { name: name.to_owned(), kind, live: row.live, removed: row.removed })
        })
        .collect())
}

/// How far behind each consumer is, from the records alone.
pub(crate) fn consumer_lags(plan: &Plan, state: &State) -> Vec<ConsumerLag> {
    let record = |name: &str| state.consumer(plan.layout.generation, name);
    let has_work =
        |it: &Consumer| !it.log.is_empty() || it.build.is_some() || it.last_error.is_some();
    let definitions = plan.definitions.iter().map(|it| &it.name);
    let sourced = definitions.chain(plan.unplanned.iter().map(|it| &it.name));
    let rollups = plan.rollups.iter().map(|it| (&it.declared.name, record(it.node())));
    let lags = sourced.map(|name| (name, None)).chain(rollups).filter_map(|(name, node)| {
        let own = record(name)?;
        Some(ConsumerLag {
            consumer: name.clone(),
            ranges: own.log.ranges().as_slice().len(),
            is_behind: has_work(own)
                || node.is_some_and(|node| has_work(node) || node.changed > own.nodes_done),
            has_failed: own.last_error.is_some(),
            pending_since: own.pending_since,
            last_run: own.last_run,
        })
    });
    lags.collect()
}

/// The values that do not fit, in the whole graph.
pub(crate) fn unfit_values(plan: &Plan, state: &State) -> Vec<Unfit> {
    let names = plan.definitions.iter().map(|it| &it.name);
    let record = |name| state.consumer(plan.layout.generation, name);
    names.filter_map(|name| Some(record(name)?.unfit_values(name))).flatten().collect()
}
