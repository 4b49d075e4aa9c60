//! `check`: its diagnostics, its formats, and the schemas for editors.

mod modelling;
mod queries;
mod sources;

use std::fs;

use insta::assert_snapshot;
use ontograph_ontology::{Code, json_schemas};
use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, bare_command, repository, run};

const USER: (&str, &str) = (
    "nodes/user.yaml",
    "node_type: User\nproperties: { id: { type: int64 } }\netl: { source: users }",
);

fn project(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ontograph.yaml", "ontology: model\n");
    for (path, text) in files {
        sandbox.write(&format!("model/{path}"), text);
    }
    sandbox
}

fn check(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    run(bare_command(sandbox.folder.path()).arg("check").args(arguments))
}

#[test]
fn every_code_is_in_a_snapshot() {
    let folders =
        ["crates/ontology/tests/loader/snapshots", "crates/cli/tests/suite/check/snapshots"];
    let files = folders.iter().flat_map(|it| fs::read_dir(repository(it)).unwrap());
    let files = files
        .map(|it| it.unwrap().path())
        .filter(|it| it.extension().is_some_and(|it| it == "snap"));
    let snapshots: String = files.map(|it| fs::read_to_string(it).unwrap()).collect();
    let is_shown = |code: &Code| {
        ["error", "warning"].iter().any(|level| snapshots.contains(&format!("\n{level}[{code}]: ")))
    };
    let missing: Vec<_> = Code::ALL.iter().filter(|code| !is_shown(code)).collect();
    assert!(missing.is_empty(), "no snapshot shows {missing:?}");
}

#[test]
fn the_schemas_for_editors_are_current() {
    for (name, text) in json_schemas() {
        let path = repository("config/schemas").join(name);
        if std::env::var("INSTA_UPDATE").is_ok_and(|it| it == "always") {
            fs::write(&path, &text).unwrap();
        }
        let is_current = fs::read_to_string(path).unwrap() == text;
        assert!(is_current, "{name} is stale; run this test with INSTA_UPDATE=always");
    }
}

#[test]
fn files_that_cannot_be_used() {
    let sandbox = project(&[
        ("SCHEMA_VERSION", "v2"),
        ("nodes/user.yaml", &format!("{}\nlabel: a\nlabel: b", USER.1)),
        (
            "queries/some.yaml",
            "params: { ids: { type: 'int64[]' } }\nsql: SELECT {ids:Array(Int64)}",
        ),
    ]);
    sandbox.write("model/edges/knows.yaml", b"description: Zo\xEB\n");
    assert_snapshot!(check(&sandbox, &[]).failure(1));
}

#[test]
fn an_empty_ontology() {
    assert_snapshot!(check(&project(&[("schema.yaml", "")]), &[]).failure(1));
}

#[test]
fn edges_that_nothing_fills() {
    let knows = "variants:
  - { from_node: { type: User }, to_node: { type: User } }
  - { from_node: { type: User }, to_node: { type: Team } }
  - { from_node: { type: User }, to_node: { type: External } }
etl: { source: friends, from: { id: a, type: User }, to: { id: b, type: User } }";
    let sandbox = project(&[
        USER,
        ("nodes/team.yaml", &USER.1.replace("User", "Team")),
        ("nodes/external.yaml", "node_type: External\nproperties: { id: { type: int64 } }"),
        ("edges/knows.yaml", knows),
        ("edges/likes.yaml", "description: Not used yet"),
    ]);
    assert_snapshot!(check(&sandbox, &[]).failure(0));
}

#[test]
fn storage_that_disagrees_with_a_property() {
    let album = "node_type: Album
properties:
  id: { type: string }
  title: { type: string }
  tags: { type: 'string[]' }
  year: { type: int64, nullable: true }
  genre: { type: enum, nullable: true }
  at: { type: timestamp }
storage:
  columns:
    - { name: id, type: Int64 }
    - { name: title, type: Int32 }
    - { name: tags, type: String }
    - { name: year, type: UInt16 }
    - { name: genre, type: LowCardinality(Nullable(String)) }
    - { name: at, type: DateTime64(3) }";
    assert_snapshot!(check(&project(&[("nodes/album.yaml", album)]), &[]).failure(1));
}

#[test]
fn formats_keep_an_authors_text_as_text() {
    let key = "50%\n::error::\"x\"";
    let line = format!("{}: 1", json!(key));
    let node = format!("{}\n{line}", USER.1);
    let sandbox = project(&[("nodes/a,b.yaml", &node), ("SCHEMA_VERSION", "x")]);
    let printed = |format| {
        let outcome = check(&sandbox, &["--ontology", "./model", "--format", format]);
        assert_eq!(outcome.code, Some(1), "{outcome:?}");
        outcome.stdout
    };

    let github = printed("github");
    assert_eq!(github.lines().count(), 2, "{github}");
    assert!(github.contains("::error file=model/nodes/a%2Cb.yaml,line=4,col=1,"), "{github}");
    assert!(github.contains("50%25"), "{github}");

    let plain: Value = serde_json::from_str(&printed("json")).unwrap();
    assert_eq!((&plain[0]["file"], &plain[1]["line"]), (&Value::Null, &json!(4)));
    assert!(plain[1]["message"].as_str().unwrap().contains("::error::\"x\""), "{plain}");

    let report = printed("gitlab");
    assert_snapshot!(format!("{github}\n{plain:#}\n\n{report}"));
    sandbox.write("model/nodes/a,b.yaml", format!("# One line lower.\n{node}"));
    let [before, after] =
        [report, printed("gitlab")].map(|it| serde_json::from_str::<Value>(&it).unwrap());
    assert_eq!(
        after[1]["location"],
        json!({ "path": "model/nodes/a,b.yaml", "lines": { "begin": 5 } })
    );
    assert_eq!(before[1]["fingerprint"], after[1]["fingerprint"]);
    assert_ne!(after[0]["fingerprint"], after[1]["fingerprint"]);
}

#[test]
fn a_clean_ontology_gives_empty_reports() {
    let sandbox = project(&[USER]);
    for (format, report) in [("json", "[]\n"), ("gitlab", "[]\n"), ("github", "")] {
        assert_eq!(check(&sandbox, &["--format", format]).success(), report);
    }
}
