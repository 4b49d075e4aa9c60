//! Runs and their steps, which run on agents. Notes are of another domain.

use ontograph_indexer::doctor::Diagnosis;
use ontograph_warehouse::Connection;

use crate::rig::World;
use crate::support;

const NODE: &str = "domain: Work\nproperties: { id: { type: int64 } }";

fn ontology() -> Vec<(&'static str, String)> {
    let schema = "domains: { Work: { description: a }, Talk: { description: b } }
settings: { etl: { preset: siphon }, hierarchy: { table: paths } }";
    let node = |name: &str, etl: &str| format!("node_type: {name}\n{NODE}\netl: {{ {etl} }}");
    let steps = "source: steps, path_from: { column: space_id }, edges: { \
                 run_id: { to: Run, as: HAS_STEP, direction: incoming }, agent_id: { to: Agent, as: RUNS_ON } }";
    let notes = "source: notes, edges: { run_id: { to: Run, as: HAS_NOTE, direction: incoming } }";
    vec![
        ("schema.yaml", schema.into()),
        ("nodes/agent.yaml", node("Agent", "source: agents, scope: global")),
        ("nodes/note.yaml", node("Note", notes).replace("Work", "Talk")),
        ("nodes/run.yaml", node("Run", "source: runs")),
        ("nodes/step.yaml", node("Step", steps)),
    ]
}

/// The spaces 2 and 20 are known. Rows arrive at the time `OLD`, unless they say otherwise.
fn lake() -> String {
    let tables = ["agents", "notes", "runs", "steps"].map(|name| {
        format!(
            "CREATE TABLE {name} (
                id Int64, traversal_path String DEFAULT '1/2/',
                run_id Nullable(Int64), agent_id Nullable(Int64), space_id Nullable(Int64),
                _siphon_replicated_at DateTime64(6, 'UTC') DEFAULT '{OLD}', _siphon_deleted Bool
            ) ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted) ORDER BY (traversal_path, id);"
        )
    });
    format!(
        "CREATE TABLE paths (id Int64, traversal_path String, version DateTime64(6, 'UTC'), deleted Bool)
         ENGINE ReplacingMergeTree(version, deleted) ORDER BY id;
         INSERT INTO paths VALUES (2, '1/2/', '{OLD}', false), (20, '1/20/', '{OLD}', false); {}",
        tables.concat()
    )
}

const OLD: &str = "2024-01-01 00:00:00";
pub const NEXT_DAY: &str = "2024-01-02 00:00:00";

/// The runs 1 to 20 under `1/2/`, each with a step of the same id.
const ROWS: &str = "
    INSERT INTO runs (id) SELECT number FROM numbers(1, 20);
    INSERT INTO steps (id, run_id) SELECT number, number FROM numbers(1, 20);";

pub async fn world() -> World {
    world_on(&support::connection()).await
}

pub async fn world_on(server: &Connection) -> World {
    let files = ontology();
    let files: Vec<_> = files.iter().map(|(name, text)| (*name, text.as_str())).collect();
    World::on(server, server.clone(), &files, &(lake() + ROWS)).await
}

pub async fn diagnose(world: &World, path: Option<&str>) -> Diagnosis {
    let path = path.map(|path| path.parse().unwrap());
    world.indexer().diagnose(path.as_ref()).await.unwrap()
}

/// Each as its severity, its code and its table.
pub fn findings(diagnosis: &Diagnosis) -> Vec<String> {
    let findings = diagnosis.findings.iter().map(|it| {
        let table = it.table.as_deref().unwrap_or_default();
        format!("{} {} {table}", it.severity.as_str(), it.code).trim_end().to_owned()
    });
    findings.collect()
}

/// In the lake, in the graph, and not indexed.
pub fn counts(diagnosis: &Diagnosis, consumer: &str) -> (u64, u64, u64) {
    let source = diagnosis.sources.iter().find(|it| it.consumer == consumer).unwrap();
    (source.lake_rows, source.graph_rows, source.not_indexed)
}
