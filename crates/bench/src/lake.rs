//! The synthetic lake, and the changes that are made to it.

use ontograph_warehouse::Statement;

use crate::measure::{number, settle};
use crate::{Bench, Result, repository};

pub const CHANGED_JOBS: u64 = 10_000;
const JOBS_PER_PIPELINE: u64 = 10;

pub struct Lake<'a> {
    bench: &'a Bench,
    pub database: String,
    pub jobs: u64,
}

impl<'a> Lake<'a> {
    /// Its merges stay stopped until [`Self::start_merges`], so that each first build meets the same
    /// unmerged versions.
    pub async fn generate(bench: &'a Bench, jobs: u64) -> Result<Self> {
        eprintln!("Generating {jobs} synthetic jobs");
        let lake = Self { bench, database: format!("lake_{jobs}"), jobs };
        bench.warehouse.execute(format!("CREATE DATABASE {}", lake.database)).await?;
        lake.run(&std::fs::read_to_string(repository().join("fixtures/siphon.sql"))?).await?;
        lake.run("SYSTEM STOP MERGES siphon_p_ci_builds").await?;
        let pipelines = (jobs / JOBS_PER_PIPELINE).to_string();
        lake.run(&include_str!("../sql/lake.sql").replace("{pipelines}", &pipelines)).await?;
        Ok(lake)
    }

    /// Gives rows to the tables of planning, code review, delivery, security and packages.
    pub async fn add_lifecycle(&self) -> Result<()> {
        self.run(include_str!("../sql/lifecycle.sql")).await
    }

    pub async fn start_merges(&self) -> Result<()> {
        self.run("SYSTEM START MERGES siphon_p_ci_builds").await?;
        settle(self.bench).await.map(drop)
    }

    async fn run(&self, script: &str) -> Result<()> {
        for statement in sql::lexer::statements(script) {
            self.bench
                .warehouse
                .execute(Statement::new(statement).database(&self.database))
                .await?;
        }
        Ok(())
    }

    /// Gives the jobs that meet `condition` another status and another runner.
    async fn change_jobs(&self, condition: &str, days_later: u32) -> Result<()> {
        self.run(&format!(
            "INSERT INTO siphon_p_ci_builds (id, project_id, commit_id, stage_id, user_id, runner_id, name, ref, \
                 status, created_at, started_at, finished_at, traversal_path) \
             SELECT id, project_id, commit_id, stage_id, user_id, 1 + cityHash64(id, now64(6)) % 500, name, ref, \
                 'canceled', created_at, started_at, addDays(finished_at, {days_later}), traversal_path \
             FROM planned_jobs WHERE {condition}"
        ))
        .await
    }

    pub async fn change_recent_jobs(&self, count: u64) -> Result<()> {
        self.change_jobs(&format!("commit_id > {}", (self.jobs - count) / JOBS_PER_PIPELINE), 0)
            .await
    }

    pub async fn change_scattered_jobs(&self, count: u64, round: u64) -> Result<()> {
        self.change_jobs(&format!("(id + {round}) % {} = 0", self.jobs / count), 0).await
    }

    pub async fn delay_job(&self, id: u64) -> Result<()> {
        self.change_jobs(&format!("id = {id}"), 10).await
    }

    pub async fn delete_job(&self, id: u64) -> Result<()> {
        self.run(&format!("DELETE FROM siphon_p_ci_builds WHERE id = {id}")).await
    }

    pub async fn change_label(&self, round: u64) -> Result<()> {
        self.run(&format!(
            "INSERT INTO siphon_label_links (id, label_id, target_id, target_type, namespace_id, traversal_path) \
             SELECT id, label_id + 1, target_id, target_type, namespace_id, traversal_path \
             FROM siphon_label_links FINAL WHERE id = {}",
            20 * (round + 1),
        ))
        .await
    }

    /// Moves the project whose share of the jobs is nearest to 1%.
    pub async fn move_project(&self, round: u64) -> Result<()> {
        let query = format!(
            "SELECT project_id FROM {}.planned_pipelines GROUP BY project_id ORDER BY abs(count() - {}) LIMIT 1",
            self.database,
            self.jobs / JOBS_PER_PIPELINE / 100,
        );
        let (namespace, group) = (10_000 + number(self.bench, &query).await?, 100 + round % 100);
        self.run(&format!(
            "INSERT INTO siphon_namespaces (id, type, parent_id, traversal_ids, organization_id) \
             VALUES ({namespace}, 'Project', {group}, [{group}, {namespace}], {})",
            1 + group % 10,
        ))
        .await
    }
}
