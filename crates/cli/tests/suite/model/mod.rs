//! A model of the indexer in plain Rust, and random changes to hold the real one against it.

mod compare;
mod expected;
mod lake;
mod rollups;
mod rules;
mod sequence;
mod steps;
mod world;

use crate::rig::{Shards, shared_shards, sweep};
use crate::support::variable;
use compare::{Tally, compare, compare_with_a_rebuild};
use steps::{Step, steps};
use world::World;

const SEQUENCES_PER_DATABASE: u64 = 50;
const ROUNDS: u64 = 8;
const ROUNDS_ON_SHARDS: u64 = 2;
/// The first of a database that takes every kind of step.
const FIRST_SEED: u64 = 500;

async fn play_database(
    mut world: World,
    steps: Vec<Step>,
    tally: &mut Tally,
) -> Result<(), String> {
    for step in steps {
        match world.play(&step).await {
            Ok(true) => compare(&world, tally).await?,
            Ok(false) => {}
            Err(error) => return Err(format!("{}\n{error}", world.sequences[0].steps.join("\n"))),
        }
    }
    compare_with_a_rebuild(&mut world).await?;
    // `verify` must excuse all that the next run would mend.
    world.play(&Step::Change(8)).await?;
    let found = world.indexer().verify(&Default::default(), &ontograph_indexer::Silent).await;
    let found = found.map_err(|error| error.to_string())?;
    if !found.is_clean() {
        return Err(format!("{found:#?}"));
    }
    world.remove().await;
    Ok(())
}

/// The sequences are not wholly independent. A run costs about the same whatever its size, so one
/// database carries 50 of them at once. Each has its own seed, ids, namespaces and row changes, but
/// they share the runs with their options, the merges, and the moments of `DELETE` and `TRUNCATE`.
/// 1,000 sequences thus try 1,000 histories of rows under 20 schedules.
///
/// The schedule comes from the seed divided by 50, so a sequence takes the same steps alone.
#[tokio::test]
async fn the_graph_equals_the_model_after_random_changes() {
    play_databases(None, sweep::size(1, ROUNDS)).await;
}

/// Every statement takes longer there, so by default it has fewer rounds.
#[tokio::test]
async fn so_does_a_graph_on_two_shards() {
    play_databases(Some(shared_shards()), sweep::size(1, ROUNDS_ON_SHARDS)).await;
}

async fn play_databases(shards: Option<&Shards>, rounds: u64) {
    let rounds = variable("ONTOGRAPH_MODEL_ROUNDS", rounds) as usize;
    let first = variable("ONTOGRAPH_MODEL_SEED", FIRST_SEED);
    let end = first + variable("ONTOGRAPH_MODEL_SEQUENCES", SEQUENCES_PER_DATABASE);
    let width = variable("ONTOGRAPH_MODEL_WIDTH", SEQUENCES_PER_DATABASE).max(1);
    let (mut start, mut tally) = (first, Tally::default());
    while start < end {
        let number = start / width;
        let seeds = start..end.min((number + 1) * width);
        let world = World::new(seeds.clone(), shards).await;
        if let Err(failure) = play_database(world, steps(number, rounds), &mut tally).await {
            let count = seeds.end - start;
            panic!(
                "{failure}\nReplay: ONTOGRAPH_MODEL_WIDTH={width} ONTOGRAPH_MODEL_SEED={start} ONTOGRAPH_MODEL_SEQUENCES={count}"
            );
        }
        println!("seeds {seeds:?} agree; so far {tally:?}");
        start = seeds.end;
    }
    assert!(tally.rows > 0, "nothing was compared");
}

#[test]
fn the_rounds_of_ci_take_every_kind_of_step() {
    let kinds = [
        "Move(",
        "Merge(",
        "Truncate(",
        "is_lightweight: true",
        "is_lightweight: false",
        "table: Users",
        "repair: true",
        "full: true",
        "purge: true",
        "only: Some",
        "from: Some",
        "to: Some",
        "batch_rows: Some",
        "workers: Some",
    ];
    let steps = steps(FIRST_SEED / SEQUENCES_PER_DATABASE, ROUNDS as usize);
    crate::support::assert_mentions(format!("{steps:?}"), &kinds);
}
