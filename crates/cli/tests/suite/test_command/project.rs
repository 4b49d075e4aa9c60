//! `ontograph test` in a project that has data files, named queries, tenants and an older version.

use std::process::Command;

use crate::support::{BINARY, Sandbox, assert_mentions, run};

const JOB: &str = "
node_type: Job
properties:
  id: { type: int64 }
  day: { type: date }
  cost: { type: int64, admin_only: true }
  traversal_path: { type: string }
etl: { source: jobs, scope: namespaced, edges: { parent: { to: Job, as: NEEDS } } }";

/// Only the loader's way to cut a file reads the apostrophe as text. The mutation needs merges.
const TABLES: &str = "
CREATE TABLE jobs (id Int64, day Date, cost Int64, parent Nullable(Int64), traversal_path String, note String)
ENGINE = ReplacingMergeTree ORDER BY id;
INSERT INTO jobs (note, id) FORMAT CSV
it's gone,9
;
ALTER TABLE jobs DELETE WHERE id = 9;";

const JOBS: &str = "id;day;cost;parent;traversal_path
1;01/02/2026;10;;1/
2;03/02/2026;20;1;1/5/
3;05/02/2026;30;;10/
";

const LOAD: &str = "load: { files: ../data, date_order: dmy }";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    for (path, text) in [
        ("ontograph.yaml", "ontology: model"),
        ("model/nodes/job.yaml", JOB),
        (
            "model/rollups/daily.yaml",
            "node: Job\ntime: day\nbucket: day\nmeasures: { jobs: { count: id } }",
        ),
        ("model/queries/latest.yaml", "sql: SELECT id, day FROM gl_job ORDER BY day DESC LIMIT 1"),
        ("model/queries/spent.yaml", "sql: SELECT sum(cost) AS total FROM gl_job"),
        ("data/tables.sql", TABLES),
        ("data/jobs.csv", JOBS),
    ] {
        sandbox.write(path, text);
    }
    sandbox
}

fn write(sandbox: &Sandbox, name: &str, head: &str, steps: &[&str]) {
    let steps: String = steps.iter().map(|step| format!("\n  - {step}")).collect();
    sandbox.write(&format!("scenarios/{name}.yaml"), format!("{head}\nsteps:{steps}"));
}

/// Runs a command that `--keep` has printed, as a shell would.
fn follow(sandbox: &Sandbox, line: &str) -> String {
    let (own, mut shell) = (sandbox.command(&[]), Command::new("sh"));
    for (name, value) in own.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    let script = format!("ontograph() {{ \"$0\" \"$@\"; }}; {line}");
    run(shell.current_dir(sandbox.folder.path()).args(["-c", &script, BINARY])).success()
}

fn directions(printed: &str) -> Vec<&str> {
    printed.lines().filter(|it| it.starts_with("  ontograph") || it.starts_with("  rm ")).collect()
}

#[test]
fn a_scenario_loads_files_and_migrates_and_the_rest_is_listed() {
    let sandbox = project();
    sandbox.write("old/nodes/job.yaml", JOB.replace("  day: { type: date }\n", ""));
    let steps = [
        LOAD,
        "index:",
        // What is expected of the older ontology covers nothing.
        "expect: { nodes: { Job: 3 }, edges: { NEEDS: 1 } }",
        "insert: { jobs: [{ id: 4, day: 2026-02-04, traversal_path: 1/ }] }",
        "migrate:",
        "expect: { nodes: { Job: 4 }, queries: [{ ask: latest, rows: [{ id: 3, day: 2026-02-05 }] }] }",
        "load: { files: ../later/jobs.jsonl, replace: true }",
        "index:",
        "verify:",
        "expect: { nodes: { Job: [{ id: 7 }] }, edges: { NEEDS: 0 }, rollups: { daily: 1 } }",
    ];
    sandbox.write("later/jobs.jsonl", r#"{"id": 7, "day": "2026-03-01", "traversal_path": "1/"}"#);
    write(&sandbox, "upgrade", "ontology: ../old", &steps);
    let expected = "ok      scenarios/upgrade.yaml

node types: 1 of 1 expected
kinds of edge: 0 of 1 expected
  not expected: Job NEEDS Job
rollups: 1 of 1 expected
named queries: 1 of 2 expected
  not expected: spent

1 passed, 0 failed
";
    assert_eq!(sandbox.run(&["test", "--coverage"]).success(), expected);
}

#[test]
fn a_load_or_a_migration_that_fails_says_where() {
    let (sandbox, expect) = (project(), "expect: { nodes: { Job: 3 } }");
    sandbox.write("bad/jobs.csv", "id,day\n1,2023-02-28\n2,2023-02-31\n");
    sandbox.write("bad/typo.sql", "SELECT 1;\nSELEC 2;");
    write(&sandbox, "date", "", &[LOAD, "load: ../bad/jobs.csv", expect]);
    write(&sandbox, "typo", "", &["load: [../bad/typo.sql]", expect]);
    write(&sandbox, "early", "", &[LOAD, "migrate:", expect]);
    let outcome = sandbox.run(&["test"]);
    let expected = [
        "date.yaml:4:5: loading failed: ",
        "jobs.csv: line 3: `2023-02-31`",
        "typo.yaml:3:5: loading failed: ",
        "typo.sql: line 2: ",
        "early.yaml:4:5: migrating failed: there was no graph",
    ];
    assert_mentions(&outcome.stdout, &expected);
    assert_mentions(outcome.failure(1), &["0 passed, 3 failed"]);
}

#[test]
fn a_failed_scenario_is_kept_on_the_server_until_it_is_removed() {
    let sandbox = project();
    write(&sandbox, "fails", "", &[LOAD, "expect: { nodes: { Job: 3 } }"]);
    let outcome = sandbox.run(&["test", "--keep"]);
    let [_, lake, drop_graph, drop_lake] = directions(&outcome.stdout)[..] else {
        panic!("{outcome:?}")
    };
    assert_mentions(follow(&sandbox, lake), &["jobs"]);
    let name = drop_lake.trim_end_matches('"').rsplit(' ').next().unwrap();
    let exists = || sandbox.run(&["sql", &format!("SHOW CREATE DATABASE {name}")]).code == Some(0);
    assert!(exists());
    follow(&sandbox, &format!("{drop_graph} && {drop_lake}"));
    assert!(!exists());
}

/// One test, since each engine takes seconds to start.
#[test]
fn a_tenant_sees_its_own_rows_and_a_kept_engine_opens() {
    let sandbox = project();
    let steps = [
        LOAD,
        "index:",
        "expect: { tenant: 1, nodes: { Job: [{ id: 1 }, { id: 2 }] }, edges: { NEEDS: 1 }, \
         rollups: { daily: 2 }, hidden: { Job: [cost] }, queries: [{ ask: latest, rows: [id: 2] }] }",
        "expect: { queries: [{ ask: spent, rows: [total: 60] }] }",
        // The lake can still be changed after the restart, and keeps both copies of the row.
        "sql: ALTER TABLE jobs UPDATE cost = 0 WHERE id = 1",
        "insert: { jobs: [{ id: 2, day: 2026-02-03, traversal_path: 10/ }] }",
        "index:",
        "expect: { tenant: 1, nodes: { Job: 2 }, hidden: { Job: [day] } }",
    ];
    write(&sandbox, "tenant", "", &steps);
    let outcome = sandbox.run(&["test", "--keep"]);
    let expected =
        ["tenant.yaml:10:5", "Job: 2 expected, 1 in the graph for tenant 1", "`day` is not hidden"];
    assert_mentions(&outcome.stdout, &expected);

    let [graph, lake, remove] = directions(&outcome.stdout)[..] else { panic!("{outcome:?}") };
    let lake = lake.split(' ').find(|it| it.ends_with("_lake")).unwrap();
    let counts = format!("SELECT (SELECT count() FROM gl_job), (SELECT count() FROM {lake}.jobs)");
    let printed = follow(&sandbox, &(graph.replace("SHOW TABLES", &counts) + " --format csv"));
    assert_eq!(printed.lines().last(), Some("3,4"));
    follow(&sandbox, remove);
    let kept = std::fs::read_dir(sandbox.folder.path().join(".ontograph/kept")).unwrap();
    assert_eq!(kept.count(), 0);
}
