//! The shipped queries read a project's own key range.

use ontograph_ontology::Ontology;
use ontograph_warehouse::{Statement, Warehouse};

use crate::rig::World;
use crate::support::repository;

const JOBS: u64 = 1_000_000;

#[tokio::test]
async fn a_question_about_one_project_reads_little_of_the_others() {
    let ontology = Ontology::load(&repository("config/ontology")).unwrap().ontology;
    let world = World::stock(&[], "").await;
    let graph = &world.sandbox.graph;
    world.recreate(graph).await;
    let schema = std::fs::read_to_string(repository("config/schema.sql")).unwrap();
    world.sql(&schema.replace("`graph`", graph)).await;

    // A project has 100 pipelines of 10 jobs. Each pipeline was canceled by the next.
    let table = |view: &str| format!("INSERT INTO graph.v{}_gl_{view}", ontology.version);
    let rows = |each: u64| {
        format!("concat('1/', intDiv(number * {each}, 1000), '/') FROM numbers({})", JOBS / each)
    };
    let mut lake = vec![
        format!(
            "{} (id, type, started_at, finished_at, traversal_path) SELECT number, 'Ci::Build', 0, number, {}",
            table("job"),
            rows(1)
        ),
        format!(
            "{} (id, duration, traversal_path) SELECT number, number, {}",
            table("pipeline"),
            rows(10)
        ),
    ];
    for (edge, each) in [
        ("'Job', 'IN_PROJECT', 'Project', intDiv(number, 1000)", 1),
        ("'Job', 'IN_PIPELINE', 'Pipeline', intDiv(number, 10)", 1),
        ("'Pipeline', 'IN_PROJECT', 'Project', intDiv(number, 100)", 10),
        ("'Pipeline', 'AUTO_CANCELED_BY', 'Pipeline', number + 1", 10),
    ] {
        let columns =
            "source_id, source_kind, relationship_kind, target_kind, target_id, traversal_path";
        lake.push(format!("{} ({columns}) SELECT number, {edge}, {}", table("edge"), rows(each)));
    }
    world.sql(&lake.join(";")).await;

    let warehouse = Warehouse::connect(world.connection()).unwrap();
    for name in ["slowest-jobs", "longest-pipelines", "auto-canceled"] {
        let query = Statement::new(ontology.query(name).unwrap().sql.to_string()).database(graph);
        let query = query.param("project", 500).param("limit", 10);
        let (answer, cost) =
            warehouse.fetch_with_summary::<serde_json::Value>(query).await.unwrap();
        assert!(answer.len() == 10 && cost.read_rows < JOBS / 3, "{name}: {cost:?}");
    }
}
