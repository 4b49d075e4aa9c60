//! dbt-clickhouse, with one incremental model for each source's nodes and one for its edges. A
//! changed row's old edges are deleted by that row's id. It does not follow deletes, late rows,
//! moves or joined tables, so it is measured only on updates.

use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use crate::models::Model;
use crate::{Bench, Result, repository, succeed};

pub const DATABASE: &str = "dbt";

pub struct Dbt {
    program: PathBuf,
    project: TempDir,
}

impl Dbt {
    pub fn new(bench: &Bench, models: &[Model]) -> Result<Self> {
        let program = bench.arguments.dbt.clone().map_or_else(install, Ok)?;
        let project = tempfile::tempdir()?;
        let write =
            |name: &str, content: String| std::fs::write(project.path().join(name), content);
        let port =
            bench.connection.url.trim_end_matches('/').rsplit(':').next().unwrap_or_default();
        write(
            "dbt_project.yml",
            "name: bench\nprofile: graph\nflags: { send_anonymous_usage_stats: false }\n".into(),
        )?;
        write(
            "profiles.yml",
            format!(
                "graph:\n  target: bench\n  outputs:\n    bench:\n      type: clickhouse\n      driver: http\n      \
                 host: 127.0.0.1\n      port: {port}\n      user: {}\n      \
                 password: \"{{{{ env_var('DBT_ENV_SECRET_PASSWORD') }}}}\"\n      schema: {DATABASE}\n      \
                 threads: 4\n      use_lw_deletes: true\n",
                bench.connection.user,
            ),
        )?;
        std::fs::create_dir(project.path().join("models"))?;
        for model in models {
            write(&format!("models/{}.sql", model.name), incremental(model))?;
        }
        let dbt = Self { program, project };
        // Later runs reuse what this one parsed, as they would in production.
        dbt.command(bench, "parse")?;
        Ok(dbt)
    }

    pub fn run(&self, bench: &Bench) -> Result<u64> {
        self.command(bench, "run").map(|()| 0)
    }

    fn command(&self, bench: &Bench, verb: &str) -> Result<()> {
        let mut command = Command::new(&self.program);
        command.args([verb, "--profiles-dir", "."]).current_dir(self.project.path());
        succeed(
            command
                .env("DBT_ENV_SECRET_PASSWORD", bench.connection.password.expose())
                .env("DO_NOT_TRACK", "1"),
        )
    }
}

fn install() -> Result<PathBuf> {
    let environment = repository().join("target/dbt");
    let program = environment.join("bin/dbt");
    if !program.exists() {
        eprintln!("Installing dbt in a virtual environment");
        succeed(Command::new("python3").args(["-m", "venv"]).arg(&environment))?;
        succeed(Command::new(environment.join("bin/pip")).args([
            "install",
            "dbt-clickhouse",
            "dbt-core<1.11",
        ]))?;
    }
    Ok(program)
}

fn incremental(model: &Model) -> String {
    let order = match model.columns.iter().any(|column| column == "traversal_path") {
        true if model.view == "gl_edge" => {
            "(relationship_kind, traversal_path, source_id, target_id)"
        }
        true => "(traversal_path, id)",
        false => "id",
    };
    let over = |rows: &str| {
        model
            .queries
            .iter()
            .map(|query| query.replace("{rows}", rows))
            .collect::<Vec<_>>()
            .join("\nUNION ALL\n")
    };
    let new_rows = model.new_rows.replace("{since}", "(SELECT max(_arrived) FROM {{ this }})");
    format!(
        "{{{{ config(materialized='incremental', incremental_strategy='delete+insert', unique_key='_row', \
         engine='MergeTree', order_by='{order}') }}}}\n\
         SELECT * FROM (\n{{% if is_incremental() %}}\n{}\n{{% else %}}\n{}\n{{% endif %}}\n)\n",
        over(&new_rows),
        over(&model.all_rows),
    )
}
