//! A scheduler in the test's own process.

use std::time::Duration;

use ontograph_indexer::schedule::{Cadence, Schedule, Scheduler};
use ontograph_indexer::{CancellationToken, IndexOptions, Indexer, Observer};
use ontograph_ontology::Ontology;

use super::World;

/// Refreshes the graph until `work` is done.
pub async fn beside_a_scheduler(
    world: &World,
    indexer: &Indexer,
    observer: &dyn Observer,
    work: impl Future<Output = ()>,
) {
    let mut schedule = Schedule::default();
    schedule.refresh = Some(Cadence::every(Duration::from_millis(200)).unwrap());
    let ontology = Ontology::load(&world.sandbox.folder.path().join("ontology")).unwrap().ontology;
    let mut scheduler = Scheduler::new(schedule, &ontology, &IndexOptions::default()).unwrap();
    let stop = CancellationToken::new();
    let working = async {
        work.await;
        stop.cancel();
    };
    tokio::join!(Box::pin(scheduler.run(indexer, &stop, observer)), Box::pin(working)).0.unwrap();
}
