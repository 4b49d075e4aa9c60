//! An erasure that is cut at any statement is finished by the next run, or was never begun.

use super::*;
use crate::rig::{Fault, Stops, sweep};

#[tokio::test]
async fn the_next_run_finishes_it() {
    let world = world().await;
    let mut stops = Stops::new(Fault::Cut).at_writes().one_in(sweep::size(47, 17));
    while let Some(statement) = stops.next(&world, async |it| erase(it, "7/").await).await {
        world.index().await;
        if world.indexer().erasures().await.unwrap().is_empty() {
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
async fn what_a_stopped_run_had_staged_goes_too() {
    let world = world().await;
    let mut stops = Stops::new(Fault::Cut).at_writes().one_in(sweep::size(13, 5));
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
