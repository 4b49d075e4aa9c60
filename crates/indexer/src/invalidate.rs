//! Marks a range of a watermark by hand. It needs no lease, so it never waits for a run.

use ontograph_planner::{Clock, Definition};

use crate::inspection::Inspection;
use crate::log::{Ranges, Window};
use crate::options::{UNSOUND_WINDOW, select};
use crate::run::window_type;
use crate::state::{self, Entry, Invalidation};
use crate::{Error, Indexer, Watermark};

const UNTIMELY_WINDOW: &str = "a rollup has buckets of time, so --from and --to must be times";

impl Indexer {
    /// The next run writes the rows in this range again, both ends included. `name` is a node type,
    /// a relationship, a rollup or a lake table. Returns the consumers that it stands for.
    pub async fn invalidate(
        &self,
        name: &str,
        from: Option<Watermark>,
        to: Option<Watermark>,
    ) -> Result<Vec<String>, Error> {
        let window = Window { from, to };
        if !window.is_sound() {
            return Err(Error::InvalidOptions(UNSOUND_WINDOW));
        }
        let client = self.client();
        let Inspection { graph, plan, .. } = self.inspect_shown(&client).await?;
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
            let invalidation =
                Invalidation { consumers: vec![consumer.clone()], range, at: graph.now };
            entries.push(Entry::invalidation(&id, &invalidation));
        }
        // Any run's stamp outranks this one, so a run can remove the entry.
        client.upload(state::insert(&client, None), state::lines(entries, 1)).await?;
        Ok(consumers)
    }
}
