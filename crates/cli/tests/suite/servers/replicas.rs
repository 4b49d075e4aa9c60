//! A lake with replicas. The engine cannot replicate, so each replica's rows are put there by hand.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use ontograph_indexer::{Cluster, Indexer, Replication, Silent};
use ontograph_warehouse::{Connection, Engine, Statement, Warehouse};
use serde_json::Value;

use super::{engine, login, user};
use crate::rig::{Proxy, World, items, options};
use crate::support::assert_mentions;

const KEEPER: &str = "<zookeeper><implementation>testkeeper</implementation></zookeeper>";

fn replica(name: &str, more_xml: &str) -> Engine {
    let macros = format!("<macros><shard>one</shard><replica>{name}</replica></macros>");
    let xml = format!("{KEEPER}{macros}<display_name>{name}</display_name>{more_xml}");
    engine(vec![user("indexer")], &xml)
}

async fn world(engine: &Engine, lake: &str) -> World {
    let user = login(engine, "indexer");
    World::on(&user, user.clone(), &[items::SCHEMA, items::ITEM], lake).await
}

fn on(indexer: Indexer, replication: Replication, is_sharded: bool) -> Indexer {
    let mut cluster = Cluster::named("main");
    (cluster.replication, cluster.is_sharded) = (replication, is_sharded);
    indexer.on_cluster(cluster)
}

/// It lacks every row of the lake.
async fn lagging_replica(world: &World) -> (Engine, Connection) {
    let engine = replica("lagging", "");
    let (connection, lake) = (login(&engine, "indexer"), &world.sandbox.lake);
    let warehouse = Warehouse::connect(&connection).unwrap();
    warehouse.execute(format!("CREATE DATABASE {lake}")).await.unwrap();
    warehouse.execute(Statement::new(items::table("items")).database(lake)).await.unwrap();
    (engine, connection)
}

#[tokio::test]
async fn a_run_reads_on_the_replica_that_listed_the_parts() {
    let engine = replica("fresh", "");
    let world = world(&engine, &items::table("items")).await;
    let (_lagging, other) = lagging_replica(&world).await;
    items::put(&world, "(1, 'a', 7)").await;
    on(world.indexer(), Replication::Cloud, false).index(&options(|_| ()), &Silent).await.unwrap();
    items::put(&world, "(2, 'b', 8)").await;

    // Only the graph's own tables are missing on the other, which real replicas would share.
    let (turn, lagging) = (AtomicU32::new(0), other.clone());
    let balancer = Proxy::new(world.connection(), move |request| {
        let takes_turns = request.parameter("session_id").is_some();
        match takes_turns && turn.fetch_add(1, Ordering::SeqCst) % 2 == 0 {
            true => request.to(&lagging).forward(),
            false => request.forward(),
        }
    });
    let indexer = on(world.indexer_through(balancer.connection()), Replication::Cloud, false);
    let report = indexer.index(&options(|_| ()), &Silent).await.unwrap();
    assert_eq!(
        (report.failures().count(), items::graph(&world).await.as_str()),
        (0, "1:a 2:b 1>7 2>8")
    );

    let other = Warehouse::connect(&other).unwrap();
    other.execute("SYSTEM FLUSH LOGS").await.unwrap();
    let ran = "SELECT countIf(query LIKE '%displayName()%') > 0 AS asked, countIf(query_id LIKE 'ontograph:%') AS ran \
               FROM system.query_log";
    assert_eq!(
        other.fetch::<Value>(ran).await.unwrap(),
        [serde_json::json!({ "asked": 1, "ran": 0 })]
    );
}

#[tokio::test]
async fn parts_are_not_recorded_as_read_when_the_balancer_turns_to_another_replica() {
    let engine = replica("fresh", "");
    let world = world(&engine, &items::table("items")).await;
    let (_lagging, other) = lagging_replica(&world).await;
    let index = async |connection: &Connection| {
        let indexer = on(world.indexer_through(connection), Replication::Cloud, false);
        indexer.index(&options(|it| it.lease = std::time::Duration::from_secs(600)), &Silent).await
    };
    items::put(&world, "(1, 'a', 7)").await;
    index(world.connection()).await.unwrap();
    items::put(&world, "(2, 'b', 8)").await;

    let (reads, has_turned) = (format!("`{}`.`items`", world.sandbox.lake), AtomicBool::new(false));
    let balancer = Proxy::new(world.connection(), move |request| {
        has_turned
            .fetch_or(request.fills("stage") && request.sql().contains(&reads), Ordering::SeqCst);
        // The engine cannot stop statements `ON CLUSTER`, so the lease must be given back.
        let is_parting = request.sql().contains("ontograph_lease_") && !request.fills("");
        match has_turned.load(Ordering::SeqCst) && !is_parting {
            true => request.to(&other).forward(),
            false => request.forward(),
        }
    });
    let error = index(balancer.connection()).await.unwrap_err();
    assert!(error.is_transient());
    assert_mentions(error, &["no longer leads to the server"]);

    world.edit_lease(|terms| (terms["expires"], terms["is_tidy"]) = (0.into(), true.into())).await;
    index(world.connection()).await.unwrap();
    assert_eq!(items::graph(&world).await, "1:a 2:b 1>7 2>8");
}

/// A read-only `ReplicatedReplacingMergeTree` with no parts, and the folder in which they wait.
/// Item n is in partition n / 10, as the part `<partition>_<at>_<at>_0` of its insert.
async fn replicated_lake(engine: &Engine, ids: &[u32]) -> (World, PathBuf) {
    let table = items::table("items").replace("ORDER BY", "PARTITION BY intDiv(id, 10) ORDER BY");
    let world = world(engine, &table).await;
    for id in ids {
        items::put(&world, &format!("({id}, 'a', NULL)")).await;
    }
    let paths = "SELECT path FROM system.parts WHERE table = 'items' ORDER BY min_block_number";
    let paths: Vec<Value> =
        Warehouse::connect(world.connection()).unwrap().fetch(paths).await.unwrap();
    world.sql("DETACH TABLE items SYNC").await;
    let mut folder = PathBuf::new();
    for (part, id) in paths.iter().zip(ids) {
        let part = engine.folder().join(part["path"].as_str().unwrap());
        fs::rename(&part, engine.folder().join(id.to_string())).unwrap();
        folder = part.parent().unwrap().into();
    }
    world.sql("ATTACH TABLE items AS REPLICATED").await;
    (world, folder)
}

/// Replicas count blocks in each partition from 0, and fetch them in any order.
#[tokio::test]
async fn parts_that_a_replica_fetches_late_are_found() {
    let engine = replica("only", "");
    let (world, folder) = replicated_lake(&engine, &[10, 11, 12, 20, 21, 30]).await;
    let mut expected = Vec::new();
    for ids in [&[10, 12][..], &[21], &[11], &[20, 30]] {
        world.sql("DETACH TABLE items SYNC").await;
        for id in ids {
            let part = format!("{0}_{1}_{1}_0", id / 10, id % 10);
            fs::rename(engine.folder().join(id.to_string()), folder.join(part)).unwrap();
            expected.push(format!("{id}:a"));
        }
        world.sql("ATTACH TABLE items").await;
        world.index().await;
        expected.sort();
        assert_eq!(items::graph(&world).await, expected.join(" "));
    }
    let engines = "SELECT engine FROM system.tables WHERE name = 'items'";
    assert_eq!(world.value(engines).await, "ReplicatedReplacingMergeTree");
}

#[tokio::test]
async fn a_graph_without_replicas_is_not_built_behind_a_balancer() {
    let engine = replica("fresh", "");
    let (world, _) = replicated_lake(&engine, &[10]).await;
    let (_lagging, other) = lagging_replica(&world).await;
    let turn = AtomicU32::new(0);
    let balancer = Proxy::new(world.connection(), move |request| {
        match request.parameter("session_id").is_some() && turn.fetch_add(1, Ordering::SeqCst) == 3
        {
            true => request.to(&other).forward(),
            false => request.forward(),
        }
    });
    let run = world.indexer_through(balancer.connection()).index(&options(|_| ()), &Silent).await;
    assert_mentions(run.unwrap_err(), &["several servers", "`replication`"]);
}

#[tokio::test]
async fn a_cluster_that_cannot_keep_one_copy_of_the_bookkeeping_is_refused() {
    let shard = |port| {
        format!("<shard><replica><host>127.0.0.1</host><port>{port}</port></replica></shard>")
    };
    // The engine takes the port 1 for its own. No one connects to either.
    for (ports, is_sharded, words) in [
        (&[1, 2][..], false, "cannot each hold the whole graph"),
        (&[2, 1], true, "first shard"),
        (&[1], false, "needs a Replicated database"),
    ] {
        let shards: String = ports.iter().map(shard).collect();
        let xml =
            format!("<tcp_port>1</tcp_port><remote_servers><main>{shards}</main></remote_servers>");
        let engine = replica("only", &xml);
        let world = world(&engine, &items::table("items")).await;
        world.sql(&format!("CREATE DATABASE {}", world.sandbox.graph)).await;
        let indexer = on(world.indexer(), Replication::Keeper, is_sharded);
        assert_mentions(indexer.index(&options(|_| ()), &Silent).await.unwrap_err(), &[words]);
        assert_eq!(
            world.value("SELECT count() FROM system.tables WHERE database = database()").await,
            "0"
        );
    }
}

#[tokio::test]
async fn servers_that_share_nothing_are_refused_and_not_tried_for_ever() {
    let engine = replica("fresh", "");
    let world = world(&engine, &items::table("items")).await;
    let (_lagging, other) = lagging_replica(&world).await;
    let database = format!("CREATE DATABASE {}", world.sandbox.graph);
    for has_databases in [false, true] {
        if has_databases {
            world.sql(&database).await;
        }
        let other = other.clone();
        let balancer = Proxy::new(world.connection(), move |request| {
            match request.sql().starts_with("CREATE") {
                true => request.to(&other).forward(),
                false => request.forward(),
            }
        });
        let run =
            world.indexer_through(balancer.connection()).index(&options(|_| ()), &Silent).await;
        assert_mentions(run.unwrap_err(), &["several servers"]);
    }
}
