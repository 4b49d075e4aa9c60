//! What a run reports at its end: the rows written, the lag, the values that do not fit, and the
//! graph's health.

use std::collections::BTreeMap;

use ontograph_ontology::SchemaVersion;
use ontograph_planner::emit::summary;
use ontograph_planner::{Clock, Layout, Plan, PlannedRollup};
use serde::Deserialize;

use crate::client::Client;
use crate::context::{Context, RetryState};
use crate::error::Error;
use crate::report::{ConsumerLag, Kind, Newest, Trouble, Unfit, Vitals, Written};
use crate::store::{Consumer, Generation, GraphCatalog, SHARED, State};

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
    let nodes = ontology.nodes.iter().filter(|node| !node.etl.is_empty());
    let nodes =
        nodes.filter(|node| has_retried || node.consumers().any(|it| retry.wrote.contains(&it)));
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
    let rollups = plan.rollups.iter().map(|it| (&it.declared.name, it.writers.as_slice()));
    let lags = sourced.map(|name| (name, &[][..])).chain(rollups).filter_map(|(name, writers)| {
        let (own, mut writers) = (record(name)?, writers.iter().filter_map(|it| record(it)));
        let is_node_behind = writers.any(|node| has_work(node) || node.changed > own.nodes_done);
        Some(lag_of(name, own, has_work(own) || is_node_behind))
    });
    lags.collect()
}

/// The same before any run has looked at the lake, so that each may be behind.
pub(crate) fn recorded_lags(state: &State) -> Vec<ConsumerLag> {
    let records = state.shown().into_iter().flat_map(|(_, build)| state.consumers_of(build.number));
    records.map(|(name, record)| lag_of(name, record, true)).collect()
}

fn lag_of(name: &str, record: &Consumer, is_behind: bool) -> ConsumerLag {
    ConsumerLag {
        consumer: name.to_owned(),
        ranges: record.log.ranges().as_slice().len(),
        is_behind,
        has_failed: record.last_error.is_some(),
        pending_since: record.pending_since,
        last_run: record.last_run,
    }
}

/// Of the build that readers see.
pub(crate) fn vitals(state: &State) -> Vitals {
    let head = &state.head;
    let (version, verification) = (head.published.map(SchemaVersion), head.verification);
    let mut vitals =
        Vitals { version, verification, pending_moves: head.pending_moves, ..Vitals::default() };
    vitals.errors_erased_at = head.errors_erased_at;
    let Some((_, build)) = state.shown() else { return vitals };
    for (name, record) in state.consumers_of(build.number).chain(followed_lists(state, build)) {
        if record.last_error.is_some() {
            vitals.troubles.insert(
                name.clone(),
                if record.is_held { Trouble::Held } else { Trouble::Failing },
            );
        }
        let newest =
            record.newest_past.or(record.threshold).zip(record.clock).map(|(ticks, clock)| {
                match clock {
                    Clock::Time => Newest::Time(ticks as f64 / 1e9),
                    Clock::Number => Newest::Number(ticks as f64),
                }
            });
        if let Some((source, newest)) = record.sources.first().zip(newest)
            && vitals.watermarks.get(source).is_none_or(|known| *known < newest)
        {
            vitals.watermarks.insert(source.clone(), newest);
        }
    }
    vitals
}

/// The path tables and the enrolment that a build follows, by their lake tables' names.
pub(crate) fn followed_lists<'a>(
    state: &'a State,
    build: &Generation,
) -> impl Iterator<Item = (&'a String, &'a Consumer)> {
    let is_followed =
        |name: &str| name.rsplit('/').next().is_some_and(|it| build.history.contains(it));
    let lists = state.consumers_of(SHARED).filter(move |(name, _)| is_followed(name));
    lists.filter_map(|(_, record)| Some((record.sources.first()?, record)))
}

/// The rows that these `consumers` and the rollups have in a build. One without tables is left out.
pub(crate) async fn count_applied_rows<'a>(
    client: &Client,
    graph: &GraphCatalog,
    (layout, rollups): (&Layout, &[PlannedRollup]),
    consumers: impl IntoIterator<Item = &'a str>,
) -> Result<BTreeMap<String, u64>, Error> {
    #[derive(Deserialize)]
    struct Count {
        name: String,
        rows: u64,
    }
    let Some(query) = summary::applied_rows(layout, rollups, consumers, |table| graph.has(table))
    else {
        return Ok(BTreeMap::new());
    };
    Ok(client.fetch::<Count>(query).await?.into_iter().map(|it| (it.name, it.rows)).collect())
}

/// The values that do not fit, in the whole graph.
pub(crate) fn unfit_values(plan: &Plan, state: &State) -> Vec<Unfit> {
    let names = plan.definitions.iter().map(|it| &it.name);
    let record = |name| state.consumer(plan.layout.generation, name);
    names.filter_map(|name| Some(record(name)?.unfit_values(name))).flatten().collect()
}
