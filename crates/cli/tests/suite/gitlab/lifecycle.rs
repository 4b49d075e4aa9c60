//! Every domain at once: through each kind of change, as a tenant, and on a lake that lacks one.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_testkit::unasserted;
use serde_json::Value;

use super::ontology;
use crate::rig::sweep;
use crate::support::{Sandbox, assert_mentions, repository};

const LIFECYCLE: &str = "fixtures/scenarios/gitlab/lifecycle.yaml";

/// A step's rows, by node type and by kind of edge.
fn by_kind(expected: &Value) -> BTreeMap<String, Vec<Value>> {
    let kind = |end: &Value| match end {
        Value::String(text) => text.split(' ').next().unwrap().to_owned(),
        _ => end.as_object().unwrap().keys().next().unwrap().clone(),
    };
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (name, rows) in expected["nodes"].as_object().unwrap() {
        all.insert(name.clone(), rows.as_array().unwrap().clone());
    }
    for (name, rows) in expected["edges"].as_object().unwrap() {
        for row in rows.as_array().unwrap() {
            let name = format!("{} {name} {}", kind(&row["from"]), kind(&row["to"]));
            all.entry(name).or_default().push(row.clone());
        }
    }
    all
}

#[test]
fn its_scenario_updates_moves_and_deletes_rows_of_every_kind() {
    let text = std::fs::read(repository(LIFECYCLE)).unwrap();
    let scenario: Value = ontograph_ontology::yaml::read(LIFECYCLE, text).unwrap();
    let steps = scenario["steps"].as_array().unwrap().iter();
    let expected: Vec<_> = steps.filter_map(|step| step.get("expect")).map(by_kind).collect();
    let [inserted, updated, moved, deleted] = &expected[..] else { panic!("{}", expected.len()) };

    let paths = |rows: &[Value]| -> BTreeSet<String> {
        rows.iter().filter_map(|row| Some(row["traversal_path"].as_str()?.to_owned())).collect()
    };
    let without_paths = |rows: &[Value]| {
        let mut rows = rows.to_vec();
        rows.iter_mut().for_each(|row| row["traversal_path"] = Value::Null);
        rows
    };
    let ontology = ontology();
    let is_rollup = |name: &String| ontology.rollups.iter().any(|it| it.name.as_str() == name);
    let mut pathless = Vec::new();
    for kind in unasserted(&ontology, &[]).into_iter().filter(|it| !is_rollup(it)) {
        assert_ne!(without_paths(&inserted[&kind]), without_paths(&updated[&kind]), "{kind}");
        assert!(deleted.get(&kind).map_or(0, Vec::len) < moved[&kind].len(), "{kind}");
        if paths(&moved[&kind]).iter().all(|path| path == "0/") {
            pathless.push(kind);
        } else {
            assert!(paths(&moved[&kind]).is_disjoint(&paths(&updated[&kind])), "{kind}");
        }
    }
    pathless.sort();
    assert_eq!(pathless, ["Runner", "User"]);
}

#[test]
fn a_tenant_gets_the_same_answers_and_no_confidential_property() {
    let hidden = "  - expect:
      tenant: 1
      hidden:
        User: [email, is_admin]
        Note: [note]
        Vulnerability: [description, solution]
        VulnerabilityOccurrence: [description, solution, location]
        Finding: [description, solution, location]
";
    let path = repository("fixtures/scenarios/gitlab/lifecycle-questions.yaml");
    let text = std::fs::read_to_string(path).unwrap();
    assert_mentions(&text, &["  - expect:\n"]);
    let lake = repository("fixtures/siphon.sql").display().to_string();
    let sandbox = Sandbox::new();
    sandbox.write(
        "case.yaml",
        text.replace("../../siphon.sql", &lake).replace("  - expect:\n", hidden),
    );
    sandbox.run(&["test", "case.yaml"]).success();
}

#[test]
fn a_lake_without_a_domain_indexes_the_rest() {
    let ontology = ontology();
    let optional: Vec<_> = ontology.domains.iter().filter(|it| it.optional).collect();
    assert_eq!(optional.len(), 6);
    for domain in sweep::sample(optional, 6) {
        let sandbox = Sandbox::new();
        let nodes = ontology.nodes.iter().filter(|it| it.domain.as_ref() == Some(&domain.name));
        let tables = nodes.flat_map(|it| &it.etl).flat_map(|etl| etl.source.tables());
        let drops: String =
            tables.map(|it| format!("DROP TABLE IF EXISTS {};", it.value)).collect();
        sandbox.write("edit.sql", drops + "INSERT INTO siphon_users (id) VALUES (7)");
        let lake = repository("fixtures/siphon.sql").display().to_string();
        sandbox.run(&["load", &lake, "edit.sql"]).success();

        let outcome = sandbox.run(&["index"]);
        assert_mentions(&outcome.stderr, &[&format!("no table of the domain `{}`", domain.name)]);
        outcome.success();
        let users = sandbox.run(&["sql", "SELECT id FROM gl_user", "--format", "csv"]).success();
        assert_eq!(users, "id\n7\n");
        sandbox.run(&["verify"]).success();
    }
}
