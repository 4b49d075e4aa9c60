//! The soak: a writer changes a synthetic lake while `ontograph run` and ClickHouse are killed.

mod lag;
mod memory;
mod migration;
mod site;
mod writer;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant, SystemTime};

use clap::Parser;
use ontograph_testkit::Random;
use serde::Deserialize;

use lag::Probes;
use migration::Migration;
use site::Site;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

const TICK: Duration = Duration::from_millis(250);
/// No scheduler is killed after this share of the time, so that the last live long enough to leak.
const KILLING_SHARE: f64 = 0.6;
/// For the last refresh, once the writer has stopped.
const PATIENCE: Duration = Duration::from_mins(3);
/// The lag's p99 must be below this, without faults and with a refresh in every second.
const LAG_LIMIT: Duration = Duration::from_secs(5);

#[derive(Parser)]
#[command(name = "ontograph-soak")]
struct Arguments {
    /// The `ontograph` to try [default: the one beside this program]
    #[arg(long, value_name = "PATH")]
    binary: Option<PathBuf>,
    /// For how long the writer writes
    #[arg(long, default_value = "15m", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// Decides the changes and the faults
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The scheduler's --every
    #[arg(long, default_value = "1s", value_parser = humantime::parse_duration)]
    every: Duration,
    /// Kill nothing, and schedule only the refresh
    #[arg(long)]
    no_faults: bool,
    /// After half of the time, deploy a schema version that rebuilds Job
    #[arg(long, requires = "no_faults")]
    migrate: bool,
    /// The size of the lake at the start
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u64).range(1000..))]
    jobs: u64,
}

#[derive(Default)]
struct Faults {
    schedulers: u32,
    engines: u32,
}

fn main() -> ExitCode {
    let Err(error) = run(&Arguments::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

fn run(arguments: &Arguments) -> Result<()> {
    let mut site = Site::new(arguments)?;
    let outcome = soak(arguments, &mut site);
    if outcome.is_err() {
        eprintln!("The data and the schedulers' log stay in {}", site.keep().display());
    }
    outcome
}

fn soak(arguments: &Arguments, site: &mut Site) -> Result<()> {
    let (runtime, warehouse) = (tokio::runtime::Runtime::new()?, site.warehouse()?);
    eprintln!("Generating and indexing {} synthetic jobs", arguments.jobs);
    runtime.block_on(writer::generate(&warehouse, arguments.jobs))?;
    site.ontograph(&["index"])?;
    site.start_schedulers(if arguments.no_faults { 1 } else { 2 })?;

    let (mut random, probes) = (Random::new(arguments.seed), Probes::default());
    let end = Instant::now() + arguments.duration;
    // The writer's pace must not change what this thread draws.
    let writers_random = Random::new(random.number());
    let writing =
        writer::write(warehouse.clone(), probes.clone(), writers_random, arguments.jobs, end);
    let writing = runtime.spawn(writing);
    runtime.spawn(probes.clone().watch(warehouse));
    let migration = arguments.migrate.then(|| {
        disturb(arguments, site, &mut random, end - arguments.duration / 2)?;
        let migration = Migration::deploy(site)?;
        match Instant::now() < end {
            true => Ok(migration),
            false => Result::Err("the writer ended before the migration; raise --duration".into()),
        }
    });
    let migration = migration.transpose()?;
    let faults = disturb(arguments, site, &mut random, end)?;
    let changes = runtime.block_on(writing)??;
    await_last_refresh(site, &probes)?;
    let memory = site.stop_schedulers()?;

    let lags = probes.lags(|_, _| true);
    let (p50, p99) = (lags.percentile(50), lags.percentile(99));
    println!(
        "{}, seed {}, --every {}, a synthetic lake of {} jobs",
        humantime::format_duration(arguments.duration),
        arguments.seed,
        humantime::format_duration(arguments.every),
        arguments.jobs,
    );
    println!("changes: {} inserts of jobs, {} moves of projects", changes.inserts, changes.moves);
    println!("faults:  {} of a scheduler, {} of ClickHouse", faults.schedulers, faults.engines);
    println!("lag:     {lags}");
    memory.iter().for_each(|trend| println!("memory:  {trend}"));
    verify(site)?;
    println!("verify:  clean, and nothing is left to index");
    if let Some(migration) = migration {
        return migration.judge(&probes);
    }
    if !memory.iter().all(memory::Trend::is_level) {
        return Err("a scheduler's memory is not level".into());
    }
    if arguments.no_faults && arguments.every <= Duration::from_secs(1) && p99 >= LAG_LIMIT {
        return Err(
            format!("the lag's p99 is not under {LAG_LIMIT:?}; its p50 is {p50:.2?}").into()
        );
    }
    Ok(())
}

/// Watches the schedulers until `end`, and brings about a fault now and then.
fn disturb(
    arguments: &Arguments,
    site: &mut Site,
    random: &mut Random,
    end: Instant,
) -> Result<Faults> {
    let shortest_calm = (arguments.duration / 60).max(Duration::from_secs(3));
    let calm = |random: &mut Random| shortest_calm + up_to(random, shortest_calm * 2);
    // Counted without the time that faults take, so that a seed always gives the same ones.
    let (start, mut next, mut faults) = (Instant::now(), calm(random), Faults::default());
    while Instant::now() < end {
        std::thread::sleep(TICK);
        site.look_at_schedulers()?;
        if arguments.no_faults || start.elapsed() < next {
            continue;
        }
        let is_gentle = random.below(4) == 0;
        let how = if is_gentle { "stopping" } else { "killing" };
        if next < arguments.duration.mul_f64(KILLING_SHARE) && random.below(3) > 0 {
            eprintln!("{:>5} s: {how} the oldest scheduler", next.as_secs());
            site.end_oldest_scheduler(is_gentle)?;
            site.start_schedulers(1)?;
            faults.schedulers += 1;
        } else {
            let outage = up_to(random, shortest_calm / 3);
            eprintln!("{:>5} s: {how} ClickHouse for {outage:.1?}", next.as_secs());
            site.restart_engine(is_gentle, outage)?;
            faults.engines += 1;
        }
        next += calm(random);
    }
    Ok(faults)
}

/// The schedulers must catch up by themselves: no `index` helps them.
fn await_last_refresh(site: &mut Site, probes: &Probes) -> Result<()> {
    #[derive(Deserialize)]
    struct Run {
        started: String,
        task: String,
        outcome: String,
    }
    let (still_since, deadline) = (SystemTime::now(), Instant::now() + PATIENCE);
    let has_caught_up = |run: &Run| {
        (&*run.task, &*run.outcome) == ("refresh", "succeeded")
            && humantime::parse_rfc3339(&run.started).is_ok_and(|at| at > still_since)
    };
    while Instant::now() < deadline {
        std::thread::sleep(Duration::from_secs(1));
        site.look_at_schedulers()?;
        let history = site.ontograph(&["status", "--history", "--format", "json"])?;
        let runs: Vec<Run> = serde_json::from_str(&history)?;
        if runs.iter().any(has_caught_up) && probes.unseen() == 0 {
            return Ok(());
        }
    }
    Err(format!("no refresh caught up; {} new rows never showed", probes.unseen()).into())
}

fn verify(site: &Site) -> Result<()> {
    #[derive(Deserialize)]
    struct Row {
        not_indexed: u64,
    }
    let rows: Vec<Row> = serde_json::from_str(&site.ontograph(&["verify", "--format", "json"])?)?;
    match rows.iter().map(|row| row.not_indexed).sum::<u64>() {
        0 => Ok(()),
        behind => Err(format!("{behind} rows are not indexed").into()),
    }
}

fn up_to(random: &mut Random, longest: Duration) -> Duration {
    longest.mul_f64(random.below(1000) as f64 / 1000.0)
}
