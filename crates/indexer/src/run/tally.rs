//! Counts what a run wrote, from the stamps in the graph.

use ontograph_planner::Plan;
use serde::Deserialize;

use super::Run;
use crate::{Error, Kind, Written};

#[derive(Deserialize)]
struct Row {
    kind: u8,
    name: String,
    live: u64,
    removed: u64,
}

impl Run<'_> {
    pub(super) async fn tally(&mut self, plan: &Plan) -> Result<(), Error> {
        let ontology = &self.indexer.ontology;
        let has_retried = self
            .effort
            .first_stamp
            .is_some_and(|first| first >> 32 != u64::from(self.writer.lease.epoch));
        if self.effort.busy.is_empty() && !has_retried {
            return Ok(());
        }
        let nodes = ontology.nodes.iter().filter(|node| node.etl.is_some());
        let nodes =
            nodes.filter(|node| has_retried || self.effort.busy.contains(node.name.as_str()));
        let nodes = nodes.map(|node| (Kind::Node, sql::text(&node.name.value), &node.table));
        let rollups = ontology.rollups.iter();
        let rollups = rollups.filter(|it| has_retried || self.effort.busy.contains(&it.name));
        let rollups = rollups.map(|it| (Kind::Rollup, sql::text(&it.name), &it.table));
        let edges = ontology
            .edge_tables
            .iter()
            .map(|it| (Kind::Edge, "relationship_kind".to_owned(), &it.name));
        let (first, last) = (self.effort.first_stamp.unwrap_or_default(), self.writer.stamp());
        let counts = nodes.chain(edges).chain(rollups).map(|(kind, name, view)| {
let kind = kind as u8;
            format!(
                "SELECT {kind} AS _og_kind, toString({name}) AS _og_name, count() AS _og_rows, \
                 countIf(_deleted) AS _og_removed FROM {} WHERE _version BETWEEN {first} AND {last} GROUP BY _og_name",
                plan.layout.qualify(plan.layout.published(view)),
            )
        });
        let query = format!(
            "SELECT _og_kind AS kind, _og_name AS name, _og_rows - _og_removed AS live, _og_removed AS removed FROM ({})",
            counts.collect::<Vec<_>>().join(" UNION ALL "),
        );
        let rows: Vec<Row> = match self.writer.fetch(query).await {
            // The failure that a missing table caused is the one to report.
            Err(error) if !error.ends_the_run() && !self.report.failures.is_empty() => {
                return Ok(());
            }
            rows => rows?,
        };
        let nodes = ontology.nodes.iter().map(|node| (Kind::Node, node.name.as_str()));
        let names =
            nodes.chain(ontology.relationships.iter().map(|it| (Kind::Edge, it.name.as_str())));
        let names = names.chain(ontology.rollups.iter().map(|it| (Kind::Rollup, it.name.as_str())));
        self.report.written = names
            .filter_map(|(kind, name)| {
                let row = rows.iter().find(|row| row.kind == kind as u8 && row.name == name)?;
                Some(Written { name: name.to_owned(), kind, live: row.live, removed: row.removed })
            })
            .collect();
        Ok(())
    }
}
