//! What the shipped rollups add. Every other figure is of the graph without them.

use crate::lake::Lake;
use crate::measure::{measure, median, number};
use crate::report::Report;
use crate::sides::ours;
use crate::{Bench, Result, write_ontology};

pub async fn all(bench: &Bench, lake: &Lake<'_>, jobs: u64, report: &mut Report) -> Result<()> {
    let version = bench.ontology.version.0 + 1;
    let folder = write_ontology(&bench.shipped, version)?;
    let run = async |command| {
        let arguments = [command, "--ontology", &folder.path().to_string_lossy()];
        measure(bench, async { ours::run(bench, lake, &arguments) }).await
    };
    report.work("Adding the three rollups, once", run("migrate").await?);

    let (mut one, mut many, mut most) = (Vec::new(), Vec::new(), 0);
    let tables = bench.shipped.rollups.iter();
    let tables: Vec<_> =
        tables.map(|it| format!("{}.v{version}_{}", ours::database(lake), it.table)).collect();
    let newest = format!("SELECT max(_version) FROM {}.ontograph_state", ours::database(lake));
    for round in 0..bench.arguments.refreshes {
        let stamp = number(bench, &newest).await?;
        lake.delay_job(lake.jobs / 2 + round).await?;
        one.push(run("index").await?);
        for table in &tables {
            let query = format!(
                "SELECT uniqExact(traversal_path, bucket) FROM {table} WHERE _version > {stamp}"
            );
            most = most.max(number(bench, &query).await?);
        }
        lake.change_recent_jobs(jobs).await?;
        many.push(run("index").await?);
    }
    report.work("One job ends 10 days later, with rollups", median(one));
    report.figure("One job ends 10 days later, most buckets written in a rollup", most.to_string());
    report.work("10,000 recent jobs, with rollups", median(many));
    Ok(())
}
