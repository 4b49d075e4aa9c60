//! `schema diff`, `schema check` and `schema ddl`, in real git repositories and with no database.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::support::{Outcome, assert_mentions, bare_command, repository, run};

const JOB: &str = "node_type: Job
properties:
  id: { type: int64 }
  name: { type: string, expr: \"lower(name) || ' x'\" }
  status: { type: enum, values: { 1: running, 2: done } }
etl:
  source: jobs
  edges:
    pipeline_id: { to: Pipeline, as: IN_PIPELINE }
    parent_id: { to: Job, as: RETRIES }
";
const PIPELINE: &str =
    "node_type: Pipeline\nproperties:\n  id: { type: int64 }\netl: { source: pipelines }\n";
const RUNNER: &str =
    "node_type: Runner\nproperties:\n  id: { type: int64 }\netl: { source: runners }\n";

struct Project(tempfile::TempDir);

impl Project {
    fn uncommitted() -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        project.git(&["init", "--initial-branch", "main"]);
        project.write("SCHEMA_VERSION", "2\n");
        project.write("ontology/nodes/job.yaml", JOB);
        project.write("ontology/nodes/pipeline.yaml", PIPELINE);
        project.write(
            "ontology/queries/running.yaml",
            "sql: SELECT id FROM gl_job WHERE status = 'running'",
        );
        project
            .write("ontology/queries/links.yaml", "sql: SELECT source_id FROM gl_edge_in_pipeline");
        project
    }

    fn new() -> Self {
        let project = Self::uncommitted();
        project.commit();
        project
    }

    fn write(&self, name: &str, content: impl AsRef<str>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content.as_ref()).unwrap();
    }

    fn git(&self, arguments: &[&str]) {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "commit.gpgsign=false",
        ]);
        run(git.args(arguments).current_dir(self.0.path())).success();
    }

    fn commit(&self) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message", "Edit", "--allow-empty"]);
    }

    fn schema(&self, arguments: &str) -> Outcome {
        schema_in(self.0.path(), arguments)
    }

    /// Each as `impact | subject | tables | queries`.
    fn changes(&self) -> Vec<String> {
        let report: Value =
            serde_json::from_str(&self.schema("diff --base HEAD --format json").success()).unwrap();
        let line = |change: &Value| {
            let fields =
                ["impact", "subject", "tables", "queries"].map(|name| change[name].to_string());
            fields.join(" | ").replace('"', "")
        };
        report["changes"].as_array().unwrap().iter().map(line).collect()
    }
}

fn schema_in(folder: &Path, arguments: &str) -> Outcome {
    // Nothing listens there, which shows that no database is needed.
    run(bare_command(folder)
        .arg("schema")
        .args(arguments.split(' '))
        .env("ONTOGRAPH_URL", "not a URL"))
}

#[test]
fn comments_descriptions_moves_and_order_are_no_change() {
    let project = Project::new();
    project.git(&["rm", "ontology/nodes/job.yaml"]);
    project.write(
        "ontology/nodes/ci/build.yml",
        "# Moved here.
etl:
  edges:
    parent_id: { as: RETRIES, to: Job, direction: outgoing }
    pipeline_id: [{ to: Pipeline, as: IN_PIPELINE }]
  source: jobs
description: One job
properties:
  status: { values: { 2: done, 1: running }, type: enum, description: Its state }
  name: { type: string, expr: \"lower( name )||' x'\" }
  id: { type: integer, source: id, nullable: false }
node_type: Job
",
    );
    assert_eq!(project.changes(), [""; 0]);
    assert_mentions(project.schema("check --base HEAD").success(), &["No change since HEAD"]);
}

#[test]
fn each_edit_has_its_impact_and_names_what_it_affects() {
    let project = Project::new();
    project.write("ontology/nodes/runner.yaml", RUNNER);
    project.commit();
    let edits: &[(&str, &str, &[&str])] = &[
        (
            "  edges:",
            "  edges:\n    runner_id: { to: Runner, as: RUNS_ON }",
            &["additive | relationship RUNS_ON | [gl_edge] | []"],
        ),
        (
            "  status:",
            "  stage: { type: string }\n  status:",
            &["needs a rebuild | property Job.stage | [gl_job] | []"],
        ),
        ("' x'", "'  x'", &["needs a rebuild | property Job.name | [gl_job] | []"]),
        (
            "2: done",
            "2: done, 3: lost",
            &["needs a rebuild | property Job.status | [gl_job] | [running]"],
        ),
        ("1: running", "1: busy", &["breaks readers | property Job.status | [gl_job] | [running]"]),
        ("type: string", "type: int64", &["breaks readers | property Job.name | [gl_job] | []"]),
        (
            "source: jobs",
            "source: jobs\n  where: id > 0",
            &["needs a rebuild | node Job | [gl_edge,gl_job] | [links,running]"],
        ),
        (
            "pipeline_id:",
            "commit_id:",
            &["needs a rebuild | edge IN_PIPELINE from Job to Pipeline | [gl_edge] | [links]"],
        ),
        (
            "to: Pipeline",
            "to: Runner",
            &[
                "breaks readers | edge IN_PIPELINE from Job to Pipeline | [gl_edge] | [links]",
                "additive | edge IN_PIPELINE from Job to Runner | [gl_edge] | [links]",
            ],
        ),
    ];
    for (old, new, expected) in edits {
        project.write("ontology/nodes/job.yaml", JOB.replace(old, new));
        assert_eq!(project.changes(), *expected, "{old} to {new}");
    }
    project.write("ontology/nodes/job.yaml", JOB);
    project.git(&["rm", "ontology/nodes/runner.yaml"]);
    assert_eq!(project.changes(), ["breaks readers | node Runner | [gl_runner] | []"]);
}

#[test]
fn an_authors_text_stays_text_in_markdown() {
    let project = Project::new();
    project.write("ontology/nodes/job.yaml", JOB.replace("1: running", "1: \"<b>|@all\""));
    let page = project.schema("diff --base HEAD --format markdown").success();
    assert_mentions(
        page,
        &["| breaks readers | property Job.status", r"&lt;b&gt;\|\@all", r"| gl\_job | running |"],
    );
}

#[test]
fn a_stored_change_needs_a_higher_version_and_none_may_lower_it() {
    let project = Project::new();
    project.write("ontology/queries/links.yaml", "sql: SELECT target_id FROM gl_edge_in_pipeline");
    project.schema("check --base main").success();
    project.write("ontology/nodes/runner.yaml", RUNNER);
    assert_mentions(
        project.schema("check --base main").failure(1),
        &["still 2", "write 3", "ontograph migrate"],
    );
    project.write("SCHEMA_VERSION", "1");
    assert_mentions(project.schema("check --base main").failure(1), &["fell from 2 to 1"]);
    project.write("SCHEMA_VERSION", "3");
    assert_mentions(
        project.schema("check --base main").success(),
        &["additive", "node Runner is new", "from 2 to 3"],
    );

    project.schema("check --staged").success();
    project.git(&["add", "ontology"]);
    assert_mentions(project.schema("check --staged").failure(1), &["still 2"]);
    project.git(&["add", "SCHEMA_VERSION"]);
    project.write("ontology/nodes/job.yaml", "unstaged: [and broken");
    schema_in(&project.0.path().join("ontology"), "check --staged --ontology .").success();
}

#[test]
fn a_missing_base_is_coped_with_or_explained() {
    let project = Project::uncommitted();
    project.git(&["add", "--all"]);
    assert_mentions(project.schema("check --staged").success(), &["no ontology at HEAD"]);
    project.commit();
    project.schema("check --base HEAD~1").success();
    project.git(&["mv", "ontology", "model"]);
    project.schema("check --base HEAD --ontology model").success();
    project.git(&["mv", "model", "ontology"]);
    assert_mentions(project.schema("check --base mian").failure(2), &["no commit `mian`"]);

    project.write("ontology/nodes/job.yaml", "broken: [");
    project.commit();
    project.write("ontology/nodes/job.yaml", JOB);
    let outcome = project.schema("check --base HEAD");
    assert_mentions(&outcome.stdout, &["does not load"]);
    assert_mentions(outcome.failure(1), &["may change"]);

    project.commit();
    project.git(&["clone", "--depth", "1", "--no-local", ".", "shallow"]);
    let errors = schema_in(&project.0.path().join("shallow"), "check --base HEAD~1").failure(1);
    assert_mentions(errors, &["shallow", "git fetch --unshallow"]);
}

#[test]
fn comparing_a_commit_with_itself_is_a_warning() {
    let project = Project::new();
    project.commit();
    let warns = |arguments: &str| {
        let outcome = project.schema(arguments);
        assert_eq!(outcome.code, Some(0));
        outcome.stderr.contains("only uncommitted edits")
    };
    assert!(warns("check --base main"));
    assert!(!warns("check --base HEAD~1") && !warns("check --staged"));
    project.write("SCHEMA_VERSION", "3");
    assert!(!warns("check --base main"));
}

#[test]
fn the_base_of_our_own_ci_is_never_head() {
    let project = Project::new();
    for tag in ["first", "second", "third"] {
        project.commit();
        project.git(&["tag", tag]);
    }
    project.git(&["clone", ".", "full"]);
    project.git(&["clone", "--depth", "1", "--no-local", ".", "shallow"]);
    let within = |clone: &str, program: &Path, arguments: &[&str], given: &str| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(project.0.path().join(clone));
        run(command.env("SCHEMA_BASE", given))
    };
    let base = |clone, given: &str| within(clone, &repository(".ci/schema-base"), &[], given);
    let tag_of_base = |given: &str| {
        let base = base("full", given).success();
        within("full", Path::new("git"), &["describe", "--tags", base.trim()], "").success()
    };

    assert_eq!(tag_of_base(""), "second\n");
    assert_eq!(tag_of_base(&"0".repeat(40)), "second\n");
    // A push of several commits.
    assert_eq!(tag_of_base("first"), "first\n");
    project.git(&["-C", "full", "switch", "--create", "topic", "first"]);
    for _ in 0..2 {
        project.git(&["-C", "full", "commit", "--allow-empty", "--message", "On a branch"]);
    }
    assert_eq!(tag_of_base(""), "first\n");

    assert_mentions(base("full", "HEAD").failure(1), &["HEAD itself"]);
    assert_mentions(base("shallow", "").failure(1), &["shallow"]);
    assert_mentions(base("shallow", "HEAD^1").failure(1), &["lacks HEAD^1"]);
}

#[test]
fn the_committed_ddl_is_current() {
    let committed = std::fs::read_to_string(repository("config/schema.sql")).unwrap();
    let current = schema_in(&repository("config"), "ddl").success();
    assert!(committed == current, "run `cargo run -- schema ddl > config/schema.sql`");
}

#[test]
fn a_rollup_is_stored_and_follows_the_properties_that_it_reads() {
    let project = Project::new();
    let visit = "node_type: Visit
properties: { id: { type: int64 }, at: { type: timestamp }, page: { type: string }, agent: { type: string } }";
    let daily = "{ node: Visit, time: at, bucket: day, group_by: [page], measures: { visits: { count: id } } }";
    project.write("ontology/nodes/visit.yaml", visit);
    project.commit();
    project.write("ontology/rollups/daily.yaml", daily);
    assert_eq!(project.changes(), ["additive | rollup daily | [gl_daily] | []"]);
    assert_mentions(project.schema("check --base HEAD").failure(1), &["SCHEMA_VERSION"]);
    project.commit();

    let edits = [
        ("node: Visit", "description: Visits, node: Visit", None),
        ("day", "week", Some("needs a rebuild | rollup daily")),
        ("count: id", "uniq: agent", Some("needs a rebuild | measure daily.visits")),
        ("count: id", "avg: id", Some("breaks readers | measure daily.visits")),
        ("[page]", "[]", Some("breaks readers | rollup daily")),
    ];
    for (old, new, worst) in edits {
        project.write("ontology/rollups/daily.yaml", daily.replace(old, new));
        let expected = worst.map(|it| format!("{it} | [gl_daily] | []"));
        assert_eq!(project.changes().into_iter().next(), expected, "{new}");
    }
    project.write("ontology/rollups/daily.yaml", daily);
    project.write("ontology/nodes/visit.yaml", visit.replace("string", "string, source: other"));
    let changes = [
        "needs a rebuild | property Visit.agent | [gl_visit] | []",
        "needs a rebuild | property Visit.page | [gl_daily,gl_visit] | []",
    ];
    assert_eq!(project.changes(), changes);
}

impl Project {
    /// Starts a branch from `main`, with a new node type under this version.
    fn branch(&self, name: &str, node: &str, version: u32) {
        self.git(&["switch", "--create", name, "main"]);
        self.write(&format!("ontology/nodes/{name}.yaml"), RUNNER.replace("Runner", node));
        self.write("SCHEMA_VERSION", version.to_string());
        self.commit();
    }
}

#[test]
fn two_branches_cannot_both_take_one_number() {
    let project = Project::new();
    project.git(&["tag", "fork"]);
    project.branch("one", "One", 3);
    project.schema("check --base fork").success();
    project.git(&["switch", "--create", "stacked"]);
    project.write("ontology/nodes/more.yaml", RUNNER);
    project.commit();
    project.git(&["switch", "one"]);
    project.schema("check --base fork").success();

    project.branch("two", "Two", 3);
    assert_mentions(project.schema("check --base fork").failure(1), &["`one`", "a higher number"]);

    // The trunk keeps the number that it has merged, and the loser is told even with a stale base.
    project.git(&["switch", "main"]);
    project.git(&["merge", "stacked"]);
    project.git(&["branch", "--delete", "one", "stacked"]);
    project.schema("check --base fork").success();
    project.git(&["switch", "--detach", "two"]);
    assert_mentions(project.schema("check --base fork").failure(1), &["`main`"]);
    assert_mentions(project.schema("check --base main").failure(1), &["write 4"]);
    project.write("SCHEMA_VERSION", "4");
    project.schema("check --base fork").success();
}

#[test]
fn a_change_is_reverted_under_a_new_number() {
    let project = Project::new();
    project.branch("one", "One", 3);
    project.git(&["revert", "--no-commit", "HEAD"]);
    assert_mentions(project.schema("check --base HEAD").failure(1), &["write 4", "revert"]);
    project.write("SCHEMA_VERSION", "4");
    project.schema("check --base HEAD").success();
}

#[test]
fn a_rename_is_one_change() {
    let project = Project::new();
    let job = JOB.replace(
        "status: { type: enum,",
        "state: { type: enum, source: status, renamed_from: status,",
    );
    project.write("ontology/nodes/job.yaml", job.replace("to: Pipeline", "to: Run"));
    project.write(
        "ontology/nodes/pipeline.yaml",
        PIPELINE.replace("Pipeline", "Run\nrenamed_from: Pipeline"),
    );
    assert_eq!(
        project.changes(),
        [
            "breaks readers | property Job.state | [gl_job] | [running]",
            "breaks readers | node Run | [gl_edge,gl_pipeline,gl_run] | [links]",
        ]
    );
    assert_mentions(project.schema("check --base HEAD").failure(1), &["SCHEMA_VERSION is still 2"]);

    // Once it is done, the key changes nothing, whether it stays or goes.
    project.commit();
    project.write("ontology/nodes/pipeline.yaml", PIPELINE.replace("Pipeline", "Run"));
    assert_eq!(project.changes(), [""; 0]);
    project.write("ontology/nodes/runner.yaml", format!("{RUNNER}renamed_from: Agnet"));
    assert_mentions(
        project.schema("diff --base HEAD").success(),
        &["is new, not renamed from a stored `Agnet`"],
    );
}
