//! Whole synthetic worlds from a seed: tables, an ontology and a history. After each run the graph must
//! equal a fresh build, and what the manual's rules make of the lake. `docs/project-tests.md` has the options.

mod changes;
mod coverage;
mod design;
mod expected;
mod graph;
mod history;
mod lake;
mod marks;
mod modelling;
mod ontology;
mod play;
mod schema;
mod shrink;
mod site;
mod table;
mod types;

use futures_util::future::join_all;

use crate::rig::{Random, sweep};
use crate::support::variable;
use design::Design;
use history::Event;

const WORLDS_IN_CI: u64 = 30;
/// Chosen so that those worlds pass the tests in [`coverage`].
const MODELLING_SALT: u64 = 24394;

fn world(seed: u64) -> (Design, Vec<Event>) {
    let mut random = Random::new(seed);
    let design = Design::draw(&mut random).with_odd_types(&mut Random::new(!seed));
    let design = modelling::draw(design, &mut Random::new(seed ^ (MODELLING_SALT << 32)));
    let history = history::draw(&design, &mut random);
    (design, history)
}

#[tokio::test(flavor = "multi_thread")]
async fn every_run_leaves_what_a_fresh_build_and_the_rules_give() {
    let seeds = sweep::seeds(["ONTOGRAPH_WORLDS_SEED", "ONTOGRAPH_WORLDS"], WORLDS_IN_CI, 15);
    let work = async || {
        let mut failures = Vec::new();
        while let Some(seed) = seeds.next() {
            let (design, history) = world(seed);
            match play::play(&design, &history).await {
                Ok(()) => println!("world {seed} holds"),
                Err(failure) => {
                    let report = shrink::report(seed, design, history, failure).await;
                    println!("{report}");
                    failures.push(report);
                }
            }
        }
        failures
    };
    let workers = (0..variable("ONTOGRAPH_WORLDS_AT_ONCE", 2)).map(|_| work());
    let failures = join_all(workers).await.concat();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_played_world_can_be_played_again_as_a_scenario() {
    let is_portable = |(design, _): &(Design, Vec<Event>)| {
        design.links.is_some()
            && design.schema.renames.item
            && design.tables().all(|it| it.front != table::Front::Distributed)
    };
    let (design, mut history) = (0..).map(world).find(is_portable).unwrap();
    history.retain(|event| !matches!(event, Event::Kill(..)));
    let mut stage = play::Stage::new(&design).await;
    for event in &history {
        stage.take(event).await.unwrap();
    }
    let path = shrink::write_scenario("passing", &design, &stage.record);
    let scenario = ontograph_testkit::Scenario::load(&path).unwrap();
    let ontology =
        ontograph_ontology::Ontology::load(&crate::support::repository("config/ontology")).unwrap();
    let harness = ontograph_testkit::Harness::new(crate::support::warehouse(), ontology.ontology);
    harness.run(&scenario).await.unwrap_or_else(|failure| panic!("{failure}"));
}
