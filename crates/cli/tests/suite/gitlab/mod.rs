//! The built-in ontology: its scenarios leave nothing out, and its questions get the right answers.

mod lifecycle;
mod shapes;
mod upgrades;
mod version_2;

use ontograph_indexer::{Event, Observer};
use ontograph_ontology::Ontology;
use ontograph_testkit::{Harness, Scenario, unasserted};

use crate::support::{Sandbox, repository, warehouse};

struct Hook<F>(F);

impl<F: Fn(Event<'_>) + Sync> Observer for Hook<F> {
    fn observe(&self, event: Event<'_>) {
        self.0(event);
    }
}

fn ontology() -> Ontology {
    Ontology::load(&repository("config/ontology")).unwrap().ontology
}

#[test]
fn a_scenario_asserts_each_node_type_and_each_kind_of_edge() {
    let paths = Scenario::find(&repository("fixtures/scenarios/gitlab")).unwrap();
    let scenarios: Vec<_> = paths.iter().map(|path| Scenario::load(path).unwrap()).collect();
    assert_eq!(unasserted(&ontology(), &scenarios), [""; 0]);

    let one = Scenario::load(&repository("fixtures/questions.yaml")).unwrap();
    let missing = unasserted(&ontology(), &[one]);
    let is_missing = |name: &str| missing.iter().any(|other| other == name);
    assert!(is_missing("Job") && is_missing("WorkItem HAS_LABEL Label"));
    assert!(!is_missing("Job TRIGGERS_PIPELINE Pipeline"));
}

#[test]
fn the_data_model_page_names_each_node_type_and_relationship() {
    let page = std::fs::read_to_string(repository("docs/data-model.md")).unwrap();
    let ontology = ontology();
    let nodes = ontology.nodes.iter().map(|it| format!("| {} | `{}` |", it.name.value, it.table));
    let edges = ontology.relationships.iter().map(|it| format!("| `{}` |", it.name.value));
    let missing: Vec<_> = nodes.chain(edges).filter(|row| !page.contains(row)).collect();
    assert_eq!(missing, [""; 0]);
}

#[tokio::test]
async fn the_questions_get_the_answers_that_were_worked_out_from_the_rows() {
    let sandbox = Sandbox::new();
    let databases = sandbox.databases();
    let scenario = Scenario::load(&repository("fixtures/questions.yaml")).unwrap();
    Harness::new(warehouse(), ontology()).run_in(&scenario, &databases).await.unwrap();

    #[rustfmt::skip]
    let answers: [(&str, &[&str]); 11] = [
        ("longest-pipelines", &[
            "1,app,main,success,300,2,test,90.5",
            "3,infra,main,failed,200,5,apply,180",
            "2,app,main,success,100,6,docs,40",
            "4,infra,main,skipped,50,,,",
        ]),
        ("longest-pipelines -p project=2 -p limit=1", &["3,infra,main,failed,200,5,apply,180"]),
        ("slowest-jobs", &[
            "5,apply,failed,180,3,2,",
            "2,test,success,90.5,1,1,small",
            "6,docs,success,40,2,,",
            "1,lint,success,20,1,1,small",
        ]),
        ("slowest-jobs -p project=1 -p limit=1", &["2,test,success,90.5,1,1,small"]),
        ("downstream", &[
            r#"1,1,2,app,success,3,child,"[""docs"",""release""]""#,
            r#"2,2,3,infra,failed,4,release,"[""apply""]""#,
            "1,1,4,infra,skipped,,,[]",
        ]),
        ("downstream -p pipeline=8", &["1,8,9,infra,created,,,[]"]),
        ("downstream -p pipeline=3", &[]),
        ("auto-canceled", &["5,6,app,topic,90,2"]),
        ("auto-canceled -p project=2", &[]),
        ("job-durations -p depth=1", &["1/,2025-12-29,4,82.6,65.2,153.2"]),
        ("job-durations -p depth=3", &["1/10/11/,2025-12-29,3,50.2,40,80.4", "1/10/12/,2025-12-29,1,180,180,180"]),
    ];
    for (question, rows) in answers {
        let arguments: Vec<_> =
            ["ask", "--format=csv"].into_iter().chain(question.split(' ')).collect();
        let answer = sandbox.run(&arguments).success();
        assert_eq!(answer.lines().skip(1).collect::<Vec<_>>(), rows, "{question}");
    }
}
