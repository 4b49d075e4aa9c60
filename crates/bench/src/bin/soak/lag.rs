//! Lag, measured from outside: from sending a new job's insert to reading it in its view.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ontograph_warehouse::Warehouse;
use serde::Deserialize;

/// The lag is overstated by up to this. Looking more often would slow down what is measured.
const LOOK_EVERY: Duration = Duration::from_millis(200);

#[derive(Clone, Default)]
pub struct Probes(Arc<Mutex<Record>>);

#[derive(Default)]
struct Record {
    unseen: BTreeMap<u64, Instant>,
    /// When each row that has shown was sent, and how long it took.
    lags: Vec<(Instant, Duration)>,
}

/// In order.
pub struct Lags(Vec<Duration>);

impl Probes {
    /// An insert that is sent again counts from then, since the lake did not have the row.
    pub fn sending(&self, id: u64) {
        self.record().unseen.insert(id, Instant::now());
    }

    pub fn unseen(&self) -> usize {
        self.record().unseen.len()
    }

    /// Of the rows whose wait `is_counted`, which is given its start and its end.
    pub fn lags(&self, is_counted: impl Fn(Instant, Instant) -> bool) -> Lags {
        let record = self.record();
        let counted = record.lags.iter().filter(|(sent, lag)| is_counted(*sent, *sent + *lag));
        let mut lags: Vec<_> = counted.map(|(_, lag)| *lag).collect();
        lags.sort();
        Lags(lags)
    }

    pub async fn watch(self, warehouse: Warehouse) {
        #[derive(Deserialize)]
        struct Row {
            id: u64,
        }
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let Some(oldest) = self.record().unseen.keys().next().copied() else { continue };
            let query = format!("SELECT id FROM graph.gl_job WHERE id >= {oldest}");
            // While ClickHouse is down a reader sees nothing, and that is lag too.
            let rows: Vec<Row> = warehouse.fetch(query).await.unwrap_or_default();
            let Record { unseen, lags } = &mut *self.record();
            lags.extend(
                rows.iter()
                    .filter_map(|row| unseen.remove(&row.id))
                    .map(|sent| (sent, sent.elapsed())),
            );
        }
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Lags {
    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> Duration {
        let rank = (self.0.len() * percent).div_ceil(100);
        self.0.get(rank.saturating_sub(1)).copied().unwrap_or(Duration::MAX)
    }
}

impl fmt::Display for Lags {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [p50, p99, most] = [50, 99, 100].map(|it| self.percentile(it).as_secs_f64());
        let rows = self.0.len();
        write!(formatter, "p50 {p50:.2} s, p99 {p99:.2} s, longest {most:.2} s, of {rows} new rows")
    }
}
