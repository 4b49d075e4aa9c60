//! Checks the ontology against the lake's columns and a sample of its rows, and its named
//! queries against its views. It needs no graph.

use std::collections::BTreeSet;

use ontograph_ontology::{Code, Diagnostics, Location, TableName};
use ontograph_planner::{Audit, Probe, Sample};
use serde::de::DeserializeOwned;
use sql::Select;

use super::named_queries::check_queries;
use crate::client::Client;
use crate::error::Error;
use crate::lake::{Answers, Described, LakeCatalog, without_our_sql};
use crate::spec::GraphSpec;

/// What one query may cost.
const MAX_ROWS: u64 = 50_000_000;
const MAX_SECONDS: u64 = 30;
/// ClickHouse's codes for too many rows, too much time and too much memory.
const OVER_LIMIT: [u32; 4] = [158, 159, 160, 241];

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct SourceReport {
    pub found: Diagnostics,
    /// The tables of which only [`Self::SAMPLE_ROWS`] rows were read.
    pub sampled: BTreeSet<String>,
}

impl SourceReport {
    pub const SAMPLE_ROWS: u64 = Probe::ROWS;
}

pub(crate) async fn check_sources(
    spec: &GraphSpec,
    progress: impl Fn(u64, u64),
) -> Result<SourceReport, Error> {
    let client = spec.client();
    let Audit { mut found, probes, .. } = audit_columns(spec, &client).await?;
    let (mut sampled, total) = (BTreeSet::new(), probes.len() as u64);
    for (probe, done) in probes.into_iter().zip(0..) {
        progress(done, total);
        let table = &probe.table;
        let rows: Option<Vec<Sample>> =
            read(&client, &probe.query, table, &table.location, &mut found).await?;
        let Some(sample) = rows.into_iter().flatten().next() else { continue };
        sampled.extend((sample.0 >= Probe::ROWS).then(|| table.to_string()));
        for lookup in probe.judge(sample, &mut found) {
            let rows: Option<Vec<i64>> =
                read(&client, &lookup.query, &lookup.table, &lookup.location, &mut found).await?;
            if let Some(rows) = rows {
                lookup.judge(&rows.into_iter().collect(), &mut found);
            }
        }
    }
    check_queries(spec, &client, &mut found).await?;
    spec.ontology.quote(&mut found);
    Ok(SourceReport { found, sampled })
}

async fn audit_columns(spec: &GraphSpec, client: &Client) -> Result<Audit, Error> {
    let mut catalog = LakeCatalog::read(client).await?;
    let plan =
        catalog.plan(client, &spec.ontology, &spec.layout(1), &mut Answers::default()).await?;
    let mut lake = catalog.lake;
    loop {
        let audit = Audit::new(&spec.ontology, &lake, &plan);
        if audit.questions.is_empty() {
            return Ok(audit);
        }
        for question in audit.questions {
            let answer = match client.fetch(client.over_lake(&question)).await {
                Ok(rows) => Ok(rows.into_iter().map(Described::parse).collect()),
                Err(error) => Err(refusal(error)?),
            };
            lake.answers.insert(question, answer);
        }
    }
}

/// The one column of a query. `None` if that failed in a way that is a finding.
async fn read<T: DeserializeOwned>(
    client: &Client,
    query: &Select,
    table: &TableName,
    at: &Location,
    found: &mut Diagnostics,
) -> Result<Option<Vec<T>>, Error> {
    let statement = client
        .over_lake(query)
        .tuning("max_rows_to_read", MAX_ROWS)
        .tuning("max_execution_time", MAX_SECONDS);
    match client.fetch_column(statement).await {
        Ok(rows) => return Ok(Some(rows)),
        Err(Error::Warehouse(error)) if error.code().is_some_and(|it| OVER_LIMIT.contains(&it)) => {
            let message = format!("this is not checked, since `{table}` is too large to search");
            let help = format!(
                "a query may read {MAX_ROWS} rows in {MAX_SECONDS} s; check against a smaller copy of the lake"
            );
            found.warning(Code::NotChecked, at, message, help);
        }
        Err(error) => Probe::refused(at, table, &refusal(error)?, found),
    }
    Ok(None)
}

/// The server's reason, if the author's SQL is at fault.
fn refusal(error: Error) -> Result<String, Error> {
    if error.ends_the_run() || error.is_transient() || error.is_denied() {
        return Err(error);
    }
    let reason = without_our_sql(&error.to_string());
    Ok(reason.split(": while executing").next().unwrap_or_default().to_owned())
}
