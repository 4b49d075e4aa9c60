//! Marks a range of a watermark by hand. It needs no lease, so it never waits for a run.

use ontograph_planner::{Clock, Definition};

use crate::error::Error;
use crate::inspect::{Inspection, inspect_shown};
use crate::lake::{Ranges, Watermark, Window};
use crate::options::{UNSOUND_WINDOW, select, window_type};
use crate::spec::GraphSpec;
use crate::store::{Entry, Invalidation, state};

const UNTIMELY_WINDOW: &str = "a rollup has buckets of time, so --from and --to must be times";

pub(crate) async fn invalidate(
    spec: &GraphSpec,
    name: &str,
    from: Option<Watermark>,
    to: Option<Watermark>,
) -> Result<Vec<String>, Error> {
    let window = Window { from, to };
    if !window.is_sound() {
        return Err(Error::InvalidOptions(UNSOUND_WINDOW));
    }
    let client = spec.client();
    let Inspection { graph, plan, .. } = inspect_shown(spec, &client).await?;
    let consumers = select(&plan, &[name.to_owned()])?;
    let mut entries = Vec::new();
    for consumer in &consumers {
        let definition = plan.definition(consumer);
        let range = match definition.zip(definition.and_then(Definition::clock)) {
            Some((definition, clock)) => {
                window.closed(clock).ok_or_else(|| window_type(definition, clock))?
            }
            None if plan.rollup(consumer).is_some() => {
                window.closed(Clock::Time).ok_or(Error::InvalidOptions(UNTIMELY_WINDOW))?
            }
            None => Ranges::EVERYTHING,
        };
        let id = format!("{:012x}{:016x}", graph.now, getrandom::u64().unwrap_or_default());
        let invalidation = Invalidation { consumers: vec![consumer.clone()], range, at: graph.now };
        entries.push(Entry::invalidation(&id, &invalidation));
    }
    // Stamp 1 is below every run's, so any run can remove the entry.
    client.upload(state::insert(&client, None), state::lines(entries, 1)).await?;
    Ok(consumers)
}
