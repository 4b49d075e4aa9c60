//! `replication: keeper`. The engine can create replicated tables, but has no `Replicated` database
//! and no `ON CLUSTER`. So no whole run is possible, and the statements are sent one by one.

use ontograph_indexer::{Cluster, Replication};
use ontograph_ontology::Ontology;
use ontograph_planner::{Ddl, History, Layout, Schema, Table, queue_table};
use ontograph_warehouse::{EngineOptions, Warehouse};

use super::access::with_roles;
use super::manual;
use super::server::{ACCESS_DENIED, Server, user, users_who_lack_a_line};
use crate::access::site::{FILES, LAKE};
use crate::support::assert_mentions;

const SETTINGS: &str = "cluster: { name: main, replication: keeper, sharded: false }";

fn with_keeper(options: &mut EngineOptions) {
    // Nothing listens on the port. It only makes the server find itself in the cluster.
    options.server_xml += "
        <zookeeper><implementation>testkeeper</implementation></zookeeper>
        <macros><shard>one</shard><replica>first</replica></macros>
        <tcp_port>1</tcp_port>
        <remote_servers><main>
            <shard><replica><host>127.0.0.1</host><port>1</port></replica></shard>
        </main></remote_servers>";
}

#[tokio::test]
async fn the_listed_grants_create_replicated_tables() {
    let (base, grants) = (manual::indexing(), manual::replicas());
    let mut users = users_who_lack_a_line(&base, &grants);
    users.push(user("indexer", &[base, grants.clone()]));
    let change = |options: &mut EngineOptions| {
        with_keeper(options);
        options.users = users;
    };
    let server = Server::start(change, &FILES, LAKE).await;
    let world = &server.world;
    world.sql("CREATE DATABASE graph").await;

    let mut cluster = Cluster::named("main");
    (cluster.replication, cluster.is_sharded) = (Replication::Keeper, false);
    let topology = cluster.topology();
    let ontology = Ontology::load(&world.sandbox.folder.path().join("ontology")).unwrap().ontology;
    let layout = Layout {
        database: "graph".into(),
        version: ontology.version,
        generation: 1,
        is_beside: false,
    };
    let tables = Schema::new(&ontology, &layout).tables.into_iter().map(|(_, table)| table);
    let trial = Table::small("graph", "trial", "MergeTree");
    let tables: Vec<_> = tables
        .chain(History::of(&ontology, "graph").tables())
        .chain([queue_table("graph"), trial])
        .collect();
    // Outside a `Replicated` database, a Keeper path may name the UUID only if the statement gives one.
    let with_uuid = |(number, ddl): (usize, Ddl)| {
        let uuid = format!("00000000-0000-4000-8000-{number:012}");
        ddl.command.to_string().replacen(" (", &format!(" UUID '{uuid}' ("), 1)
    };
    let creates = tables.iter().flat_map(|table| topology.create(table));
    let creates: Vec<_> = creates.enumerate().map(with_uuid).collect();
    let others = [
        topology.create_database("graph").command.to_string(),
        topology.kill(["none".to_owned()]).command.to_string(),
        "SYSTEM SYNC DATABASE REPLICA graph".into(),
    ];
    let is_denied = async |user: &str, statements: &[String]| {
        let warehouse = Warehouse::connect(&server.login(user)).unwrap();
        let mut is_denied = false;
        for sql in statements {
            let outcome = warehouse.execute(sql).await;
            is_denied |= outcome.is_err_and(|error| error.code() == Some(ACCESS_DENIED));
        }
        is_denied
    };

    for (line, _) in grants.iter().enumerate().filter(|(_, it)| it.contains("TABLE ENGINE")) {
        assert!(is_denied(&format!("without_{line}"), &creates).await);
    }
    world.sql("DROP DATABASE graph SYNC; CREATE DATABASE graph").await;
    let indexer = Warehouse::connect(&server.login("indexer")).unwrap();
    for sql in &creates {
        indexer.execute(sql).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
    }
    let engines = "SELECT DISTINCT engine FROM system.tables WHERE database = 'graph'";
    assert_eq!(world.rows(engines).await, ["ReplicatedMergeTree", "ReplicatedReplacingMergeTree"]);
    assert!(!is_denied("indexer", &others).await);

    // `doctor` asks for the same grants as the manual.
    world.drop_graph().await;
    world.sandbox.write("ontograph.yaml", SETTINGS);
    let doctor = |user: &str| {
        let outcome = server.run(&server.login(user), "doctor --format csv");
        outcome.stdout + &outcome.stderr
    };
    let diagnosis = doctor("indexer");
    assert!(diagnosis.contains("no-graph") && !diagnosis.contains("a run needs"), "{diagnosis}");
    for (line, grant) in grants.iter().enumerate() {
        let privilege = grant.rsplit([',']).next().unwrap().trim_start_matches("GRANT");
        let privilege = privilege.trim().replace("graph.*", "`graph`.*");
        assert_mentions(doctor(&format!("without_{line}")), &[&privilege]);
    }
}

/// The engine keeps its access in `users.xml`, so it stands for a replica that shares none.
#[tokio::test]
async fn access_that_would_stay_on_one_replica_is_refused_and_reported() {
    let base = [manual::indexing(), manual::replicas(), manual::access()].concat();
    let grants = manual::access_on_replicas();
    let mut users = users_who_lack_a_line(&base, &grants);
    users.push(user("indexer", &[base, grants.clone()]));
    users.push(user("auditor", &[manual::access_check(), grants.clone()]));
    let change = |options: &mut EngineOptions| {
        with_keeper(options);
        with_roles(options, users);
    };
    let server = Server::start(change, &FILES, LAKE).await;
    let check = || server.run(&server.login("auditor"), "access check --format csv").stdout;
    let alone = check();
    assert!(alone.contains("has no row policy") && !alone.contains("replica"), "{alone}");

    server.world.sandbox.write("ontograph.yaml", SETTINGS);
    let apply =
        |user: &str| server.run(&server.login(user), "access apply --reader app").failure(1);
    assert_mentions(apply("indexer"), &["would not reach every replica", "no `replicated` user"]);
    let graph = "SELECT name FROM system.databases WHERE name = 'graph'";
    let administrator = Warehouse::connect(server.world.connection()).unwrap();
    assert!(administrator.fetch::<serde_json::Value>(graph).await.unwrap().is_empty());
    for line in 0..grants.len() {
        assert_mentions(apply(&format!("without_{line}")), &["Not enough privileges"]);
    }
    assert_mentions(
        check(),
        &[
            "has no `replicated` user directory",
            "role,ontograph_graph_tenant_10,\"is kept in `users_xml`",
            "user,app,\"is kept in `users_xml`",
        ],
    );

    // The service shares them by itself.
    server.world.sandbox.write("ontograph.yaml", "cluster: { name: main, replication: cloud }");
    assert_eq!(check(), alone);
}
