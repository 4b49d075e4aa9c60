//! What is measured, in the order in which it runs.

use std::time::Instant;

use ontograph_warehouse::Statement;

use crate::lake::Lake;
use crate::measure::{Measurement, bytes_on_disk, measure, median, number};
use crate::models::{Model, models};
use crate::report::{Report, megabytes};
use crate::sides::dbt::{self, Dbt};
use crate::sides::{bare, ours};
use crate::{Bench, Result, agreement, rollups, tenant, write_ontology};

pub const CHANGED_JOBS: u64 = 10_000;
const SMALL_CHANGE: u64 = 100;

pub async fn all(bench: &Bench, report: &mut Report) -> Result<()> {
    let lake = Lake::generate(bench, bench.arguments.jobs).await?;
    let models = models(bench, &lake.database).await?;
    let dbt = (!bench.arguments.without_dbt).then(|| Dbt::new(bench, &models)).transpose()?;
    let build = first_builds(bench, &lake, &models, dbt.as_ref(), report).await?;
    neighbours(bench, &lake, report).await?;
    lake.start_merges().await?;
    let recent = recent_changes(bench, &lake, &models, dbt.as_ref(), report).await?;
    report.share("10,000 recent jobs, of a first build", recent, build);
    other_changes(bench, &lake, build, report).await?;
    small_runs(bench, &lake, report).await?;
    eprintln!("Verifying");
    ours::run(bench, &lake, &["verify"])?;
    rollups::all(bench, &lake, CHANGED_JOBS, report).await?;
    migrations(bench, &lake, build, report).await?;
    if bench.arguments.large {
        large(bench, build, recent, report).await?;
    }
    // It comes last, since the engine has no query log once it has restarted.
    tenant::key_range(bench, &lake, report).await
}

async fn index(bench: &Bench, lake: &Lake<'_>) -> Result<Measurement> {
    measure(bench, async { ours::run(bench, lake, &["index"]) }).await
}

pub async fn drop_database(bench: &Bench, database: &str) -> Result<()> {
    bench.warehouse.execute(format!("DROP DATABASE IF EXISTS {database} SYNC")).await?;
    Ok(())
}

fn dbt_table(model: &Model) -> String {
    format!("{}.{}", dbt::DATABASE, model.name)
}

/// The sides take turns, so that a slow spell of the machine hits them all.
async fn first_builds(
    bench: &Bench,
    lake: &Lake<'_>,
    models: &[Model],
    dbt: Option<&Dbt>,
    report: &mut Report,
) -> Result<Measurement> {
    let graph = ours::database(lake);
    let (mut own, mut plain, mut modelled) = (Vec::new(), Vec::new(), Vec::new());
    for round in 1..=bench.arguments.builds {
        eprintln!("First builds, round {round}");
        bare::create_tables(bench).await?;
        plain.push(measure(bench, bare::build(bench, models)).await?);
        if let Some(dbt) = dbt {
            drop_database(bench, dbt::DATABASE).await?;
            modelled.push(measure(bench, async { dbt.run(bench) }).await?);
        }
        drop_database(bench, &graph).await?;
        own.push(index(bench, lake).await?);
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
    drop_database(bench, bare::DATABASE).await?;
    Ok(own)
}

/// The worst of a job, a stage and a pipeline, each in both directions.
async fn neighbours(bench: &Bench, lake: &Lake<'_>, report: &mut Report) -> Result<()> {
    let edges = format!("{}.gl_edge", ours::database(lake));
    let all = number(bench, &format!("SELECT count() FROM {edges}")).await?;
    let mut worst = 0;
    for id in [lake.jobs / 2 + 1, lake.jobs / 5 + 1, lake.jobs / 20 + 1] {
        for end in ["source_id", "target_id"] {
            let query = Statement::new(format!("SELECT * FROM {edges} WHERE {end} = {id}"));
            worst = worst.max(
                bench
                    .warehouse
                    .execute(query.setting("use_query_condition_cache", 0))
                    .await?
                    .read_rows,
            );
        }
    }
    let share = 100.0 * worst as f64 / all as f64;
    report
        .figure("Neighbours by id alone, edge rows read", format!("{worst} of {all}, {share:.2}%"));
    Ok(())
}

async fn recent_changes(
    bench: &Bench,
    lake: &Lake<'_>,
    models: &[Model],
    dbt: Option<&Dbt>,
    report: &mut Report,
) -> Result<Measurement> {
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
        drop_database(bench, dbt::DATABASE).await?;
    }
    Ok(own)
}

async fn other_changes(
    bench: &Bench,
    lake: &Lake<'_>,
    build: Measurement,
    report: &mut Report,
) -> Result<()> {
    let names = [
        "10,000 scattered jobs",
        "Nothing changed",
        "One label changes",
        "A project with 1% of the rows moves",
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
                _ => lake.move_project(round).await?,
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
            _ => report.share(&format!("{name}, of a first build"), run, build),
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
async fn migrations(
    bench: &Bench,
    lake: &Lake<'_>,
    build: Measurement,
    report: &mut Report,
) -> Result<()> {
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
    let run = report.work("Migrating one small node type", median(runs));
    report.share("Migrating one small node type, of a first build", run, build);
    Ok(())
}

async fn large(
    bench: &Bench,
    build: Measurement,
    recent: Measurement,
    report: &mut Report,
) -> Result<()> {
    let lake = Lake::generate(bench, bench.arguments.jobs * 10).await?;
    let own =
        report.work(format!("First build of {} jobs, once", lake.jobs), index(bench, &lake).await?);
    report.times("First build, in a lake 10 times the size", own, build);
    lake.start_merges().await?;
    let own = recent_changes(bench, &lake, &[], None, report).await?;
    report.times("10,000 recent jobs, in a lake 10 times the size", own, recent);
    Ok(())
}
