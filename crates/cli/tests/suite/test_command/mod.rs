//! `ontograph test`, and the `move` step.

mod project;

use crate::support::{Sandbox, assert_mentions};

const SCENARIO: &str = "
ontology:
  schema.yaml: { settings: { hierarchy: { table: paths } } }
  nodes/job.yaml:
    node_type: Job
    properties: { id: { type: int64 }, name: { type: string }, traversal_path: { type: string } }
    etl: { source: jobs }
lake: |
  CREATE TABLE paths (id Int64, traversal_path String, version Int64, deleted Bool)
  ENGINE = ReplacingMergeTree(version, deleted) ORDER BY id;
  CREATE TABLE jobs (id Int64, name String, traversal_path String) ENGINE = MergeTree ORDER BY id
steps:
  - insert:
      paths:
        - { id: 2, traversal_path: 1/2/ }
        - { id: 3, traversal_path: 1/2/3 }
        - { id: 20, traversal_path: 1/20/ }
      jobs: [{ id: 1, traversal_path: 1/2/3/ }, { id: 2, traversal_path: 1/20/ }]
";

#[test]
fn a_move_takes_along_what_is_below() {
    let sandbox = Sandbox::new();
    let steps = "  - index:
  - move: { namespace: 2, to: 8/2/ }
  - move: { namespace: 2, to: 9/5/2 }
  - merge: paths
  - index:
  - expect:
      nodes: { Job: [{ id: 1, traversal_path: 9/5/2/3/ }, { id: 2, traversal_path: 1/20/ }] }
";
    sandbox.write("move.yaml", format!("{SCENARIO}{steps}"));
    assert_mentions(sandbox.run(&["test", "move.yaml"]).success(), &["1 passed, 0 failed"]);
}

#[test]
fn every_failure_is_reported_and_stays_text_in_xml() {
    let sandbox = Sandbox::new();
    let write = |name: &str, step: &str| {
        let expect = "  - expect: { nodes: { Job: [{ id: 1, name: \"<b>&]]>\" }] } }\n";
        sandbox.write(&format!("scenarios/{name}.yaml"), format!("{SCENARIO}  - {step}\n{expect}"));
    };
    write("a&\u{1}\"b", "index:");
    write("malformed", "move: { namespace: 2, to: 2/5/ }");
    write("unknown", "move: { namespace: 4, to: 1/4/ }");

    let outcome = sandbox.run(&["test", "--junit", "out/report.xml"]);
    assert_mentions(&outcome.stdout, &["<b>&]]>", "only the last is 2", "no path for namespace 4"]);
    assert_mentions(outcome.failure(1), &["0 passed, 3 failed"]);
    let report = std::fs::read_to_string(sandbox.folder.path().join("out/report.xml")).unwrap();
    assert_mentions(
        &report,
        &[
            r#"tests="3" failures="2" errors="1""#,
            r#"name="scenarios/a&amp;\u{1}&quot;b.yaml""#,
            "&lt;b&gt;&amp;]]&gt;",
        ],
    );
    assert!(!report.contains("<b>") && !report.contains('\u{1}'), "{report}");
}

#[test]
fn a_wrong_call_is_refused() {
    let sandbox = Sandbox::new();
    assert_mentions(sandbox.run(&["test"]).failure(2), &["no scenario in scenarios"]);
    sandbox.write("scenarios/notes.txt", "");
    assert_mentions(sandbox.run(&["test"]).failure(2), &["no scenario in scenarios"]);
    sandbox.write("scenarios/a.yaml", SCENARIO);
    let errors = sandbox.run(&["test", "--junit", "scenarios/a.yaml"]).failure(2);
    assert_mentions(errors, &["would overwrite"]);
}
