//! A tenant's export, which the embedded engine filters.

use super::world::{FILES, LAKE, counts};
use crate::support::{self, Sandbox, assert_mentions};

/// Tenant 5's job refers to a runner and a job of tenant 1.
const TRESPASS: &str =
    "INSERT INTO jobs (id, traversal_path, runner_id, parent_id) VALUES (8, '5/6/7/', 1, 1)";

#[test]
fn a_tenant_gets_its_own_rows_without_admin_only_properties() {
    let sandbox = Sandbox::new();
    FILES.iter().for_each(|(name, content)| sandbox.write(&format!("ontology/{name}"), content));
    sandbox.write("lake.sql", format!("{LAKE}; {TRESPASS}"));
    let run = |line: &str| {
        let mut command = support::bare_command(sandbox.folder.path());
        support::run(command.args(["--ontology", "ontology"]).args(line.split(' ')))
    };
    let read = |name: &str| std::fs::read_to_string(sandbox.folder.path().join(name)).unwrap();
    run("load lake.sql").success();
    run("index").success();

    assert_eq!(
        counts(run("export graphml one --tenant 1 --format json")),
        "CHILD_OF 2-0, Job 3, RUNS_ON 2-1, Runner 4, WATCHES 2-0"
    );
    let graph = read("one");
    assert_mentions(&graph, &[r#"id="Runner:5""#, r#""organization_id""#, r#""key""#]);
    for hidden in ["hush", "token", "reason", "5/6/7/", "Runner:3"] {
        assert!(!graph.contains(hidden), "{hidden} is in {graph}");
    }

    assert_eq!(
        counts(run("export neo4j five --tenant 5 --format json")),
        "CHILD_OF 0-1, Job 2, RUNS_ON 1-1, Runner 1, WATCHES 0-0"
    );
    assert_eq!(
        read("five/nodes/Runner.csv"),
        ":ID,:LABEL,\"id:long\",\"organization_id:long\"\n\"Runner:3\",\"Runner\",\"3\",\"5\"\n"
    );
    // A prefix would bring runner 1 along, were it not another tenant's.
    assert_eq!(
        counts(run("export parquet both --tenant 5 --prefix 5/6 --format json")),
        "CHILD_OF 1, Job 2, RUNS_ON 2, Runner 1, WATCHES 0"
    );
}
