//! Lends a build that readers do not see to a *builder*, so that filling it holds up no other run.
//!
//! ```text
//! writer's lease:   plan, observe, lend |     other runs refresh what readers see     | take back, switch
//! builder's lease:                      | fill the build, save its consumers' records |
//! ```
//!
//! A loan begins and ends only under the writer's lease.

use std::time::Instant;

use ontograph_planner::emit::store;
use ontograph_planner::names::LeaseKind;

use super::catalog::GraphCatalog;
use super::lease::{POLL, Terms};
use super::state::{Loan, State, TrackedState};
use super::writer::Writer;
use crate::client::Client;
use crate::error::Error;
use crate::report::{Event, Observer};

/// A table with replicas in Keeper takes one insert at a time, and both would write the state.
pub(crate) fn is_possible(writer: &Writer, state: &State) -> bool {
    let is_free = state.lent().is_none() && state.head.erasing.is_none();
    is_free && state.shown().is_some() && !writer.client.topology.has_keeper_tables()
}

/// Returns the builder. `writer` must write no more.
pub(crate) async fn lend(
    writer: &Writer,
    state: &mut TrackedState,
    graph: &GraphCatalog,
    generation: u32,
) -> Result<Writer, Error> {
    // At full speed, a builder leaves a scheduler's refreshes only a fraction of the cores.
    let threads = match Terms::current_holder(LeaseKind::Scheduler, graph) {
        Some(_) => writer.fetch_column(store::half_the_threads()).await?.pop(),
        None => None,
    };
    // The table comes first. A holder that has lost its lease can make that, but not save the loan.
    let lease = writer.lease.lend(threads).await?;
    let new = Loan { sources: state.sources.clone(), ..Loan::default() };
    state.loans.entry(generation).or_insert(new).epoch = Some(lease.epoch);
    writer.save_state(state).await?;
    Ok(writer.succeeded_by(lease))
}

/// Ends the lease of a builder that is done, is dead or is this holder. Afterwards a build is
/// [lent](State::lent) only if another builder is at work on it.
pub(crate) async fn settle(
    writer: &Writer,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
) -> Result<(), Error> {
    let (kind, lent) = (LeaseKind::Builder, state.lent());
    let terms = lent.and_then(|(_, epoch)| Terms::of(kind, epoch, graph));
    let live = lent.filter(|_| terms.as_ref().is_some_and(|it| writer.lease.is_barred_by(it)));
    let is_over = |name: &&String| {
        kind.epoch_of(name).is_some_and(|it| live.is_none_or(|(_, live)| it != live))
    };
    let over: Vec<_> = graph.tables.keys().filter(is_over).cloned().collect();
    if let Some(drop) = store::drop_tables(writer.graph(), &over, false) {
        writer.execute(drop).await?;
        graph.tables.retain(|name, _| !over.contains(name));
    }
    let Some((generation, epoch)) = lent.filter(|_| live.is_none()) else { return Ok(()) };
    if !terms.is_some_and(|it| it.is_tidy()) {
        writer.lease.stop_builder(epoch).await?;
        // Until just now it could write.
        *graph = writer.read_catalog().await?;
        *state = State::load(&writer.client, graph).await?.into();
        // That makes their next refresh clear up after it.
        let own = state
            .consumers
            .iter_mut()
            .filter(|((it, _), record)| *it == generation && !record.sources.is_empty());
        own.for_each(|(_, record)| record.last_error = Some("its build was stopped".into()));
    }
    state.loans.entry(generation).or_default().epoch = None;
    Ok(())
}

/// Returns once no builder is at work. Call it without the writer's lease, which the builder needs to end.
pub(crate) async fn await_builder(
    client: &Client,
    deadline: Option<Instant>,
    observer: &dyn Observer,
) -> Result<(), Error> {
    let mut is_announced = false;
    while let Some(holder) =
        Terms::current_holder(LeaseKind::Builder, &GraphCatalog::read(client).await?)
    {
        let holder = holder.to_string();
        if deadline.is_some_and(|it| Instant::now() >= it) {
            return Err(Error::Busy { holder });
        }
        if !std::mem::replace(&mut is_announced, true) {
            observer.observe(Event::Waiting { holder: &holder });
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}
