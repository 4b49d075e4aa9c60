//! An export never mixes two states of the graph in silence.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};

use ontograph_indexer::{Error, Silent};

use super::failures::{entries, reads_names};
use super::world::{self, leading_fields};
use crate::rig::{Gate, Proxy, Rights, World, items, options};
use crate::support::{self, assert_mentions};

async fn indexed() -> World {
    let world = items::world(Rights::All).await;
    items::put(&world, "(1, 'a', 1), (2, 'b', 1)").await;
    world.index().await;
    world
}

/// Returns once it has read the edges, and waits to read the nodes.
fn start(world: &World, options: &[&str]) -> (Gate, Proxy, Child) {
    let (gate, proxy) = Gate::before(world.connection(), reads_names);
    let arguments = [&["export", "neo4j", "out"], options].concat();
    let mut export = world.command_through(proxy.connection(), &arguments);
    let export = export.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    gate.wait_until_reached();
    (gate, proxy, export)
}

/// What it said.
fn finish(gate: &Gate, export: Child) -> String {
    gate.open();
    let output = export.wait_with_output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{said}");
    said
}

#[tokio::test]
async fn it_starts_again_after_a_change_unless_a_mix_is_allowed() {
    for (options, parent) in [(&[][..], 2), (&["--allow-mixed"], 1)] {
        let world = indexed().await;
        let (gate, _proxy, export) = start(&world, options);
        items::put(&world, "(2, 'c', 2)").await;
        world.index().await;
        let said = finish(&gate, export);
        assert_eq!(said.contains("mixes two states"), !options.is_empty(), "{said}");
        let edges = leading_fields(&world, "out/edges/CHILD_OF.csv", 2);
        assert_eq!(edges, ["Item:1 Item:1".to_owned(), format!("Item:2 Item:{parent}")]);
        assert_eq!(leading_fields(&world, "out/nodes/Item.csv", 4)[1], "Item:2 Item 2 c");
    }
}

#[tokio::test]
async fn a_change_outside_the_export_does_not_count() {
    let world = world::indexed(Rights::All).await;
    let (gate, _proxy, export) = start(&world, &["--prefix", "1/2/3", "--allow-mixed"]);
    let elsewhere = "INSERT INTO jobs (id, traversal_path) VALUES (9, '5/6/7/');
        INSERT INTO runners (id, token, version) VALUES (5, 'new', 1)";
    world.sql(elsewhere).await;
    world.index().await;
    let said = finish(&gate, export);
    assert!(!said.contains("mixes"), "{said}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_graph_that_keeps_changing_fails_it_and_leaves_nothing() {
    static TRIES: AtomicU32 = AtomicU32::new(0);
    let world = std::sync::Arc::new(indexed().await);
    let (changing, runtime) = (world.clone(), tokio::runtime::Handle::current());
    let proxy = Proxy::new(world.connection(), move |request| {
        if reads_names(&request) {
            let rows = format!("(1, '{}', 1)", TRIES.fetch_add(1, Ordering::SeqCst));
            runtime.block_on(items::put(&changing, &rows));
            changing.run(&["index"]).success();
        }
        request.forward()
    });
    let mut export = world.command_through(proxy.connection(), &["export", "parquet", "out"]);
    let errors = support::run(&mut export).failure(1);
    assert_mentions(errors, &["the graph changed", "--pause-runs", "--allow-mixed"]);
    assert_eq!(TRIES.load(Ordering::SeqCst), 3);
    assert_eq!(entries(&world), ["ontology"]);
}

#[tokio::test]
async fn a_pause_holds_off_runs_and_leaves_no_trace() {
    let world = indexed().await;
    let (gate, _proxy, export) = start(&world, &["--pause-runs"]);
    let run = world.indexer().index(&options(|_| ()), &Silent).await;
    assert!(matches!(run, Err(Error::Busy { .. })), "{run:?}");
    let said = finish(&gate, export) + &world.run(&["export", "parquet", "next"]).stderr;
    assert!(!said.contains("warning"), "{said}");
    world.index().await;
}

#[tokio::test]
async fn a_run_that_is_unfinished_throughout_is_warned_of() {
    let world = indexed().await;
    world.edit_lease(|terms| terms["is_tidy"] = false.into()).await;
    for arguments in [&["a"][..], &["b", "--pause-runs"], &["c"]] {
        let outcome = world.run(&[&["export", "parquet"], arguments].concat());
        assert_mentions(&outcome.stderr, &["half updated"]);
        outcome.success();
    }
    // This run finishes, and finds nothing to change.
    let (gate, _proxy, export) = start(&world, &[]);
    world.index().await;
    let said = finish(&gate, export);
    assert!(!said.contains("warning"), "{said}");
}

#[tokio::test]
async fn so_is_one_that_failed_between_the_nodes_and_their_edges() {
    let world = indexed().await;
    world.sql("ALTER TABLE graph.v1_gl_edge ADD CONSTRAINT closed CHECK source_id = 0").await;
    items::put(&world, "(3, 'c', 1)").await;
    world.run(&["index"]).failure(1);
    for arguments in [&["a"][..], &["b", "--pause-runs"], &["c"]] {
        let outcome = world.run(&[&["export", "parquet"], arguments].concat());
        assert_mentions(&outcome.stderr, &["half updated"]);
    }
    world.sql("ALTER TABLE graph.v1_gl_edge DROP CONSTRAINT closed").await;
    world.index().await;
    assert!(!world.run(&["export", "parquet", "d"]).stderr.contains("warning"));
}

#[tokio::test]
async fn so_is_one_whose_source_failed_before_it_wrote_anything() {
    let world = indexed().await;
    world.sql("RENAME TABLE items TO away").await;
    world.run(&["index"]).failure(1);
    assert_mentions(world.run(&["export", "parquet", "a"]).stderr, &["half updated"]);
    world.sql("RENAME TABLE away TO items").await;
    world.index().await;
    assert!(!world.run(&["export", "parquet", "b"]).stderr.contains("warning"));
}
