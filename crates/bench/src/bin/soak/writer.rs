//! Makes the benchmark's synthetic lake, and changes it as a replicator would.

use std::time::{Duration, Instant};

use ontograph_testkit::Random;
use ontograph_warehouse::{Statement, Warehouse};
use tokio::time::{MissedTickBehavior, interval, sleep};

use crate::Result;
use crate::lag::Probes;

const STEP: Duration = Duration::from_millis(250);
/// On average. Another step in as many deletes jobs.
const STEPS_PER_MOVE: u64 = 40;
const LONGEST_OUTAGE: Duration = Duration::from_mins(2);

// As in the lake's script.
const JOBS_PER_PIPELINE: u64 = 10;
const PROJECTS: u64 = 2000;
const GROUPS: u64 = 200;
const RUNNERS: u64 = 500;

/// The jobs under the paths that they had at the start. It is far cheaper to read than the view.
const FIRST_PLACES: &str =
    "CREATE TABLE first_places ENGINE = MergeTree ORDER BY commit_id AS SELECT * FROM planned_jobs";

#[derive(Default)]
pub struct Changes {
    pub inserts: u64,
    pub moves: u64,
}

pub async fn generate(warehouse: &Warehouse, jobs: u64) -> Result<()> {
    warehouse.execute("CREATE DATABASE lake").await?;
    let tables = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/siphon.sql");
    let pipelines = (jobs / JOBS_PER_PIPELINE).to_string();
    let rows = include_str!("../../../sql/lake.sql").replace("{pipelines}", &pipelines);
    for script in [std::fs::read_to_string(tables)?, rows, FIRST_PLACES.into()] {
        for statement in sql::lexer::statements(&script) {
            warehouse.execute(Statement::new(statement).database("lake")).await?;
        }
    }
    Ok(())
}

/// Each step changes the jobs of one pipeline, and adds a job whose lag is measured.
pub async fn write(
    warehouse: Warehouse,
    probes: Probes,
    mut random: Random,
    jobs: u64,
    end: Instant,
) -> Result<Changes> {
    let (mut changes, mut steps) = (Changes::default(), interval(STEP));
    steps.set_missed_tick_behavior(MissedTickBehavior::Skip);
    while Instant::now() < end {
        steps.tick().await;
        let (pipeline, new) =
            (1 + random.number() % (jobs / JOBS_PER_PIPELINE), jobs + changes.inserts + 1);
        let change = change_jobs(pipeline, new, &mut random);
        insist(&warehouse, &change, || probes.sending(new)).await?;
        changes.inserts += 1;
        match random.number() % STEPS_PER_MOVE {
            0 => {
                insist(&warehouse, &move_project(&mut random), || ()).await?;
                changes.moves += 1;
            }
            1 => insist(&warehouse, &delete_jobs(pipeline), || ()).await?,
            _ => {}
        }
    }
    Ok(changes)
}

/// Sends it until the server has taken it.
async fn insist(warehouse: &Warehouse, sql: &str, on_sending: impl Fn()) -> Result<()> {
    let deadline = Instant::now() + LONGEST_OUTAGE;
    loop {
        on_sending();
        let statement = Statement::new(sql).database("lake").setting("async_insert", 0);
        match warehouse.execute(statement).await {
            Err(_) if Instant::now() < deadline => sleep(STEP).await,
            outcome => return Ok(outcome.map(drop)?),
        }
    }
}

/// Another runner changes an edge, and another day a rollup's bucket.
fn change_jobs(pipeline: u64, new: u64, random: &mut Random) -> String {
    let (runner, days) = (1 + random.number() % RUNNERS, random.below(10));
    let status = if random.below(2) == 0 { "failed" } else { "success" };
    // After a move, rows arrive under the old path and under the new.
    let jobs = if random.below(8) == 0 { "planned_jobs" } else { "first_places" };
    format!(
        "INSERT INTO siphon_p_ci_builds (id, project_id, commit_id, stage_id, user_id, runner_id, name, ref, \
             status, created_at, started_at, finished_at, traversal_path) \
         SELECT arrayJoin(if(id % {JOBS_PER_PIPELINE} = 0, [id, {new}], [id])), project_id, commit_id, stage_id, \
             user_id, {runner}, name, ref, '{status}', created_at, started_at, addDays(finished_at, {days}), \
             traversal_path \
         FROM {jobs} WHERE commit_id = {pipeline}"
    )
}

/// With tombstones that hold only the sorting key.
fn delete_jobs(pipeline: u64) -> String {
    format!(
        "INSERT INTO siphon_p_ci_builds (id, traversal_path, _siphon_deleted) \
         SELECT id, traversal_path, true FROM planned_jobs WHERE commit_id = {pipeline} AND id % 2 = 0"
    )
}

fn move_project(random: &mut Random) -> String {
    // The low numbers are the large projects, which an even draw would hardly ever hit.
    let among = 1 + random.number() % PROJECTS;
    let (namespace, group) = (10_001 + random.number() % among, 1 + random.number() % GROUPS);
    format!(
        "INSERT INTO siphon_namespaces (id, type, parent_id, traversal_ids, organization_id) \
         VALUES ({namespace}, 'Project', {group}, [{group}, {namespace}], {})",
        1 + group % 10,
    )
}
