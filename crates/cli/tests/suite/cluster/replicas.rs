//! The engine cannot replicate, and has no `ON CLUSTER`. So this SQL is only read, and parsed.

use insta::assert_snapshot;
use ontograph_ontology::{Ontology, SchemaVersion};
use ontograph_planner::{Delivery, Layout, Schema, Topology, queue_table};
use ontograph_warehouse::Statement;

use crate::support::warehouse;

/// One of each kind of statement that depends on the topology.
fn statements(topology: &Topology) -> Vec<String> {
    let files = super::FILES.map(|(path, text)| (path.to_owned(), text.as_bytes().to_vec()));
    let ontology = Ontology::from_files(files, SchemaVersion(1)).unwrap().ontology;
    let [old, new] = [1, 2].map(|number| {
        let version = SchemaVersion(number);
        let layout =
            Layout { database: "graph".into(), version, generation: number, is_beside: false };
        Schema::new(&ontology, &layout).tables.swap_remove(0).1
    });
    let queue = queue_table("graph");
    let ddl = [
        vec![topology.create_database("graph")],
        topology.create(&old),
        topology.mirror(&old, &old.name).into_iter().collect(),
        topology.create(&queue),
        topology.create_clone(&new, &old).unwrap_or_default(),
        vec![
            topology.merge(&old.address()),
            topology.alter(&old.address(), vec![sql::Alteration::Delete("_deleted".into())]),
            topology.create_fence("graph", "ontograph_fence_2"),
            topology.drop_behind("ontograph_fence_2", "graph", old.shard.as_slice()),
            topology.exchange("graph", ["ontograph_fence_4_job", "job"]),
            topology.mark("graph", &old.name, "a mark"),
            topology.drop("graph", &["ontograph_fence_4_job".into()]),
            topology.kill(["ontograph:graph:1:0".to_owned()]),
        ],
    ];
    ddl.concat().into_iter().map(|it| it.command.to_string()).collect()
}

#[tokio::test]
async fn the_sql_for_replicas_is_as_reviewed_and_parses() {
    let cluster =
        |is_sharded, delivery| Topology::Cluster { name: "main".into(), is_sharded, delivery };
    let topologies = [
        ("shards_on_cluster", cluster(true, Delivery::OnCluster)),
        ("replicated_shards", cluster(true, Delivery::Replicated)),
        ("replicas", cluster(false, Delivery::Replicated)),
        ("cloud", Topology::Cloud { name: "default".into() }),
    ];
    for (name, topology) in topologies {
        let statements = statements(&topology);
        for statement in &statements {
            let parse = Statement::new("SELECT formatQuery({sql:String})").param("sql", statement);
            warehouse().execute(parse).await.unwrap_or_else(|error| panic!("{statement}: {error}"));
        }
        assert_snapshot!(name, statements.join(";\n\n"));
    }
}
