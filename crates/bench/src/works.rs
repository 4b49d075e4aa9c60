//! What is measured, in the order in which it runs.

use std::time::Instant;

use crate::lake::{CHANGED_JOBS, Lake};
use crate::measure::{Measurement, bytes_on_disk, measure, measure_with_merges, median, number};
use crate::models::{EDGE_COLUMNS, Model, models};
use crate::report::{Report, megabytes};
use crate::sides::dbt::{self, Dbt};
use crate::sides::{bare, ours};
use crate::{Bench, Result, agreement, reading, rollups, shards, write_ontology};

const SMALL_CHANGE: u64 = 100;

/// What bare SQL and dbt make of a lake.
struct Rivals {
    models: Vec<Model>,
    dbt: Option<Dbt>,
}

impl Rivals {
    async fn on(bench: &Bench, lake: &Lake<'_>) -> Result<Self> {
        let models = models(bench, &lake.database).await?;
        let dbt = (!bench.arguments.without_dbt).then(|| Dbt::new(bench, &models)).transpose()?;
        Ok(Self { models, dbt })
    }
}

pub async fn all(bench: &Bench, report: &mut Report) -> Result<()> {
    let lake = Lake::generate(bench, bench.arguments.jobs).await?;
    let rivals = Rivals::on(bench, &lake).await?;
    let [build, bare] = first_builds(bench, &lake, &rivals, report).await?;
    let edges = format!("{}.gl_edge", ours::database(&lake));
    let edges = agreement::checksum(bench, &edges, &EDGE_COLUMNS).await?;
    reading::neighbours(bench, &lake, report).await?;
    recent_changes(bench, &lake, &rivals, report).await?;
    if bench.arguments.large {
        large(bench, &lake, [build, bare], report).await?;
    }
    rollups::all(bench, &lake, report).await?;
    other_changes(bench, &lake, bare, report).await?;
    small_runs(bench, &lake, report).await?;
    eprintln!("Verifying");
    ours::run(bench, &lake, &["verify"])?;
    migrations(bench, &lake, report).await?;
    if bench.arguments.large {
        shards::first_build(bench, edges, report).await?;
    }
    // It comes last, since the engine has no query log once it has restarted.
    reading::tenant(bench, &lake, report).await
}

/// What each source with rows adds: the same lake, with rows of nearly every type.
pub async fn whole_lifecycle(bench: &Bench, report: &mut Report) -> Result<()> {
    let lake = Lake::generate(bench, bench.arguments.jobs).await?;
    lake.add_lifecycle().await?;
    let rivals = Rivals::on(bench, &lake).await?;
    let [_, bare] = first_builds(bench, &lake, &rivals, report).await?;
    reading::small_project(bench, &lake, report).await?;
    recent_changes(bench, &lake, &rivals, report).await?;
    other_changes(bench, &lake, bare, report).await?;
    bench.drop_database(&ours::database(&lake)).await?;
    bench.drop_database(&lake.database).await
}

async fn build(bench: &Bench, lake: &Lake<'_>) -> Result<Measurement> {
    measure_with_merges(bench, async { ours::run(bench, lake, &["index"]) }).await
}

async fn index(bench: &Bench, lake: &Lake<'_>) -> Result<Measurement> {
    measure(bench, async { ours::run(bench, lake, &["index"]) }).await
}

fn dbt_table(model: &Model) -> String {
    format!("{}.{}", dbt::DATABASE, model.name)
}

/// The sides take turns, so that a slow spell of the machine hits them all. Returns our time,
/// and that of bare SQL.
async fn first_builds(
    bench: &Bench,
    lake: &Lake<'_>,
    Rivals { models, dbt }: &Rivals,
    report: &mut Report,
) -> Result<[Measurement; 2]> {
    let graph = ours::database(lake);
    let (mut own, mut plain, mut modelled) = (Vec::new(), Vec::new(), Vec::new());
    for round in 1..=bench.arguments.builds {
        eprintln!("First builds, round {round}");
        bare::create_tables(bench, &bench.ontology).await?;
        plain.push(measure_with_merges(bench, bare::build(bench, models)).await?);
        if let Some(dbt) = dbt {
            bench.drop_database(dbt::DATABASE).await?;
            modelled.push(measure_with_merges(bench, async { dbt.run(bench) }).await?);
        }
        bench.drop_database(&graph).await?;
        own.push(build(bench, lake).await?);
    }
    let own = report.work("First build", median(own));
    let plain = report.work("First build, bare SQL", median(plain));
    report.times("First build, against bare SQL", own, plain);
    agreement::check(bench, models, &graph, |model| format!("{}.{}", bare::DATABASE, model.view))
        .await?;
    let mut sides =
        vec![("lake", lake.database.as_str()), ("ontograph", &graph), ("bare SQL", bare::DATABASE)];
    if dbt.is_some() {
        let modelled = report.work("First build, dbt", median(modelled));
        report.times("First build, against dbt", own, modelled);
        agreement::check(bench, models, &graph, dbt_table).await?;
        sides.push(("dbt", dbt::DATABASE));
    }
    for (side, database) in sides {
        report.figure(format!("On disk, {side}"), megabytes(bytes_on_disk(bench, database).await?));
    }
    bench.drop_database(bare::DATABASE).await?;
    Ok([own, plain])
}

async fn recent_changes(
    bench: &Bench,
    lake: &Lake<'_>,
    Rivals { models, dbt }: &Rivals,
    report: &mut Report,
) -> Result<()> {
    lake.start_merges().await?;
    index(bench, lake).await?;
    let (mut own, mut modelled) = (Vec::new(), Vec::new());
    for _ in 0..bench.arguments.refreshes {
        lake.change_recent_jobs(CHANGED_JOBS).await?;
        own.push(index(bench, lake).await?);
        if let Some(dbt) = dbt {
            modelled.push(measure(bench, async { dbt.run(bench) }).await?);
        }
    }
    let own = report.work(format!("10,000 recent jobs of {}", lake.jobs), median(own));
    if dbt.is_some() {
        let modelled = report.work("10,000 recent jobs, dbt", median(modelled));
        report.times("10,000 recent jobs, dbt against ours", modelled, own);
        agreement::check(bench, models, &ours::database(lake), dbt_table).await?;
        bench.drop_database(dbt::DATABASE).await?;
    }
    Ok(())
}

async fn other_changes(
    bench: &Bench,
    lake: &Lake<'_>,
    bare: Measurement,
    report: &mut Report,
) -> Result<()> {
    let names = [
        "10,000 scattered jobs",
        "Nothing changed",
        "One label changes",
        "A project with 1% of the rows moves",
        "One job is removed by `DELETE`",
    ];
    let nodes = format!("{}.v{}_gl_merge_request", ours::database(lake), bench.ontology.version);
    for (work, name) in names.into_iter().enumerate() {
        let (mut runs, mut rewritten) = (Vec::new(), 0);
        for round in 0..bench.arguments.refreshes {
            let stamp = number(bench, &format!("SELECT max(_version) FROM {nodes}")).await?;
            match work {
                0 => lake.change_scattered_jobs(CHANGED_JOBS, round).await?,
                1 => {}
                2 => lake.change_label(round).await?,
                3 => lake.move_project(round).await?,
                _ => lake.delete_job(lake.jobs / 3 + round).await?,
            }
            runs.push(index(bench, lake).await?);
            rewritten = rewritten.max(
                number(bench, &format!("SELECT count() FROM {nodes} WHERE _version > {stamp}"))
                    .await?,
            );
        }
        let run = report.work(name, median(runs));
        match work {
            2 => report.figure("One label changes, nodes written", rewritten.to_string()),
            _ => report.share(&format!("{name}, of bare SQL's build"), run, bare),
        }
    }
    Ok(())
}

/// Nothing waits for merges here: a scheduler would not.
async fn small_runs(bench: &Bench, lake: &Lake<'_>, report: &mut Report) -> Result<()> {
    let (graph, runs) = (ours::database(lake), bench.arguments.small_runs);
    let fifth = runs.div_ceil(5).max(1);
    let mut times = Vec::new();
    for run in 1..=runs {
        lake.change_recent_jobs(SMALL_CHANGE).await?;
        let started = Instant::now();
        ours::run(bench, lake, &["index"])?;
        times.push(Measurement {
            seconds: started.elapsed().as_secs_f64(),
            ..Measurement::default()
        });
        if run % fifth == 0 {
            let parts = number(
                bench,
                &format!("SELECT count() FROM system.parts WHERE active AND database = '{graph}'"),
            )
            .await?;
            let state = number(
                bench,
                &format!("SELECT sum(length(value)) FROM {graph}.ontograph_state FINAL"),
            )
            .await?;
            let seconds = median(std::mem::take(&mut times)).seconds;
            eprintln!("{run} small runs");
            let name = format!("Small runs {} to {run}", run - fifth + 1);
            report.figure(
                name,
                format!("{seconds:.2} s, {parts} parts, {} kB of log and state", state / 1000),
            );
        }
    }
    Ok(())
}

/// Each gives Runner one more property.
async fn migrations(bench: &Bench, lake: &Lake<'_>, report: &mut Report) -> Result<()> {
    let folder = write_ontology(&bench.ontology, bench.ontology.version.0)?;
    let (runner, mut runs) = (folder.path().join("nodes/runner.yaml"), Vec::new());
    for version in (bench.ontology.version.0 + 2..).take(3) {
        let property = format!(
            "\nproperties:\n  added_in_{version}: {{ type: string, source: description }}\n"
        );
        std::fs::write(
            &runner,
            std::fs::read_to_string(&runner)?.replace("\nproperties:\n", &property),
        )?;
        std::fs::write(folder.path().join("SCHEMA_VERSION"), version.to_string())?;
        let arguments = ["migrate", "--ontology", &folder.path().to_string_lossy()];
        runs.push(measure(bench, async { ours::run(bench, lake, &arguments) }).await?);
    }
    report.work("Migrating one small node type", median(runs));
    Ok(())
}

/// The two lakes are refreshed in turns.
async fn large(
    bench: &Bench,
    small: &Lake<'_>,
    [small_build, small_bare]: [Measurement; 2],
    report: &mut Report,
) -> Result<()> {
    let lake = Lake::generate(bench, small.jobs * 10).await?;
    let models = models(bench, &lake.database).await?;
    bare::create_tables(bench, &bench.ontology).await?;
    let plain = measure_with_merges(bench, bare::build(bench, &models)).await?;
    report.work(format!("First build of {} jobs, bare SQL, once", lake.jobs), plain);
    report.times("Bare SQL, in a lake 10 times the size", plain, small_bare);
    bench.drop_database(bare::DATABASE).await?;
    let own =
        report.work(format!("First build of {} jobs, once", lake.jobs), build(bench, &lake).await?);
    report.times("First build, in a lake 10 times the size", own, small_build);
    report.times("First build in that lake, against bare SQL", own, plain);
    lake.start_merges().await?;
    index(bench, &lake).await?;
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..bench.arguments.refreshes {
        for (lake, runs) in [small, &lake].into_iter().zip(&mut runs) {
            lake.change_recent_jobs(CHANGED_JOBS).await?;
            runs.push(index(bench, lake).await?);
        }
    }
    let [in_small, in_large] = runs.map(median);
    report.work(format!("10,000 recent jobs of {}", lake.jobs), in_large);
    report.times("10,000 recent jobs, in a lake 10 times the size", in_large, in_small);
    bench.drop_database(&ours::database(&lake)).await?;
    bench.drop_database(&lake.database).await
}
