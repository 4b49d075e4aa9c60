//! What the shipped rollups add. Every other figure is of the graph without them.

use ontograph_ontology::Aggregate;

use crate::agreement::checksum;
use crate::lake::{CHANGED_JOBS, Lake};
use crate::measure::{measure, measure_with_merges, median, number};
use crate::report::Report;
use crate::sides::{bare, ours};
use crate::{Bench, Result, write_ontology};

pub async fn all(bench: &Bench, lake: &Lake<'_>, report: &mut Report) -> Result<()> {
    // A graph of its own, so that the two can be refreshed in turns.
    let version = bench.ontology.version.0 + 1;
    let folder = write_ontology(&bench.shipped, version)?;
    let plain = ours::build(bench, lake);
    let mut rolled = ours::Build { database: "rolled".into(), ..ours::build(bench, lake) };

    let (mut added, mut aggregated) = (Vec::new(), Vec::new());
    for round in 1..=bench.arguments.builds {
        eprintln!("Adding the rollups, round {round}");
        bench.drop_database(&rolled.database).await?;
        rolled.ontology = plain.ontology;
        rolled.run(bench, lake, &["index"])?;
        bare::create_tables(bench, &bench.shipped).await?;
        let nodes = format!("{}.v{}_", rolled.database, bench.ontology.version);
        aggregated.push(measure_with_merges(bench, bare::aggregate(bench, &nodes)).await?);
        rolled.ontology = folder.path();
        added.push(
            measure_with_merges(bench, async { rolled.run(bench, lake, &["migrate"]) }).await?,
        );
    }
    let added = report.work("Adding the three rollups", median(added));
    let aggregated = report.work("The three rollups in bare SQL", median(aggregated));
    report.times("Adding the rollups, against bare SQL", added, aggregated);
    require_agreement(bench, &rolled.database).await?;
    bench.drop_database(bare::DATABASE).await?;

    let index = async |build: &ours::Build<'_>| {
        measure(bench, async { build.run(bench, lake, &["index"]) }).await
    };
    let (mut one, mut with, mut without, mut most) = (Vec::new(), Vec::new(), Vec::new(), 0);
    let newest = format!("SELECT max(_version) FROM {}.ontograph_state", rolled.database);
    for round in 0..bench.arguments.refreshes {
        let stamp = number(bench, &newest).await?;
        lake.delay_job(lake.jobs / 2 + round).await?;
        one.push(index(&rolled).await?);
        index(&plain).await?;
        for rollup in &bench.shipped.rollups {
            let query = format!(
                "SELECT uniqExact(traversal_path, bucket) FROM {}.v{version}_{} WHERE _version > {stamp}",
                rolled.database, rollup.table,
            );
            most = most.max(number(bench, &query).await?);
        }
        lake.change_recent_jobs(CHANGED_JOBS).await?;
        with.push(index(&rolled).await?);
        without.push(index(&plain).await?);
    }
    report.work("One job ends 10 days later, with rollups", median(one));
    report.figure("One job ends 10 days later, most buckets written in a rollup", most.to_string());
    let with = report.work("10,000 recent jobs, with rollups", median(with));
    report.times("10,000 recent jobs, with rollups against without", with, median(without));
    bench.drop_database(&rolled.database).await
}

/// On the groups and their counts. A sum of floats depends on their order.
async fn require_agreement(bench: &Bench, graph: &str) -> Result<()> {
    for rollup in &bench.shipped.rollups {
        let counts = rollup.measures.iter().filter(|it| it.aggregate == Aggregate::Count);
        let columns: Vec<_> = ["traversal_path", "bucket"]
            .into_iter()
            .chain(rollup.group_by.iter().map(|it| it.as_str()))
            .chain(counts.map(|it| it.name.as_str()))
            .collect();
        let [ours, theirs] = [graph, bare::DATABASE].map(|it| format!("{it}.{}", rollup.table));
        if checksum(bench, &ours, &columns).await? != checksum(bench, &theirs, &columns).await? {
            return Err(format!("{ours} differs from {theirs}").into());
        }
    }
    Ok(())
}
