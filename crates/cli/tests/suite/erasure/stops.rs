//! An erasure that is cut at any statement is finished by the next run, or was never begun.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;
use crate::rig::{Answer, Fault, Proxy, Stops, sweep};
use crate::support::run;

#[tokio::test]
async fn the_next_run_finishes_it() {
    let world = world().await;
    let mut stops = Stops::new(Fault::Cut).at_writes().one_in(sweep::stride(97, 37));
    while let Some(statement) = stops.next(&world, async |it| erase(it, "7/").await).await {
        let is_listed = !world.indexer().erasures().await.unwrap().is_empty();
        assert_eq!(
            world.indexer().status().await.unwrap().is_erasing | is_listed,
            is_listed,
            "{statement}"
        );
        world.index().await;
        if !is_listed {
            assert_eq!(world.value("SELECT count() FROM gl_task").await, "5", "{statement}");
            assert!(erase(world.indexer(), "7/").await, "{statement}");
        }
        assert_erased(&world, &statement).await;
        assert_verified(&world).await;

        world.drop_graph().await;
        world.recreate(&world.sandbox.lake).await;
        world.sql(LAKE).await;
        fill(&world, async || drop(world.index().await)).await;
    }
}

#[tokio::test]
async fn a_rollback_finishes_it_too() {
    let world = world().await;
    world.write("SCHEMA_VERSION", "2");
    world.run(&["migrate"]).success();
    // The erasure's refresh has staged the rows that it leaves out.
    let is_begun = Arc::new(AtomicBool::new(false));
    let proxy = Proxy::new(world.connection(), move |it| {
        is_begun.fetch_or(it.sql().contains("ontograph_erasures"), Ordering::SeqCst);
        let is_drop = it.sql().contains("stage_Task") && it.sql().contains("DROP PARTITION");
        if is_drop && is_begun.load(Ordering::SeqCst) { Answer::LOST } else { it.forward() }
    });
    let call = ["erase", "--tenant", "7", "--yes", "--retries", "0"];
    run(&mut world.command_through(proxy.connection(), &call)).failure(1);
    assert!(search(&world, "secret").await.iter().any(|it| it.contains("stage_Task")));
    world.run(&["rollback"]).success();
    assert_erased(&world, "rolled back").await;
}

#[tokio::test]
async fn what_a_stopped_run_had_staged_goes_too() {
    let world = world().await;
    let mut stops = Stops::new(Fault::Cut).at_writes().one_in(sweep::stride(13, 5));
    for version in 3.. {
        put_task(&world, &format!("(70001, '7/10/', 0, 'secret {version}', 1, {version})")).await;
        let index = async |it: Indexer| it.index(&options(|_| ()), &Silent).await;
        let Some(statement) = stops.next(&world, index).await else { break };
        assert!(erase(world.indexer(), "7/").await, "{statement}");
        assert_erased(&world, &statement).await;
        world.indexer().lift(&mark("7/"), &options(|_| ()), &Silent).await.unwrap();
        assert_verified(&world).await;
    }
}
