//! The metrics. They come from the runs' reports, so a scrape sends ClickHouse no statement.

use std::sync::atomic::AtomicU64;
use std::time::SystemTime;

use ontograph_indexer::Unfit;
use ontograph_indexer::schedule::{Outcome, Progress, TaskReport};
use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::{Metric, Registry};

const DURATION_BUCKETS: [f64; 12] =
    [0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 900.0, 3600.0];

type Labels = Vec<(&'static str, String)>;
type Gauges = Family<Labels, Gauge<f64, AtomicU64>>;
type Counters = Family<Labels, Counter>;

pub struct Metrics {
    registry: Registry,
    progress: Vec<Progress>,
    leader: Gauge,
    ready: Gauge,
    lag: Gauges,
    pending: Gauges,
    runs: Counters,
    durations: Family<Labels, Histogram, fn() -> Histogram>,
    last_success: Gauges,
    errors: Counters,
    written: Counters,
    removed: Counters,
    moved: Counter,
    differences: Gauges,
    unfit: Gauges,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("ontograph");
        let durations: Family<_, _, fn() -> Histogram> =
            Family::new_with_constructor(|| Histogram::new(DURATION_BUCKETS));
        registry.register("run_duration_seconds", "How long runs took", durations.clone());
        let all = &mut registry;
        Self {
            leader: add(all, "leader", "Whether this instance runs the tasks"),
            ready: add(all, "ready", "Whether /readyz answers 200"),
            lag: add(all, "lag_seconds", "Time since a consumer was last known to be up to date"),
            pending: add(all, "pending_ranges", "Ranges that are logged and not refreshed"),
            runs: add(all, "runs", "Runs that have ended"),
            last_success: add(all, "last_success_timestamp_seconds", "When a task last succeeded"),
            errors: add(all, "consumer_errors", "Tries in which a consumer failed"),
            written: add(all, "rows_written", "New and changed rows"),
            removed: add(all, "rows_removed", "Rows that were removed, or left a path"),
            moved: add(all, "rows_moved", "Source rows that were put under another path"),
            differences: add(all, "verify_differences", "Rows that the last verify found wrong"),
            unfit: add(all, "unfit_rows", "Rows whose value does not fit a property or a mapping"),
            progress: Vec::new(),
            durations,
            registry,
        }
    }

    pub fn count(&mut self, report: &TaskReport) {
        let run = &report.run;
        let task = labels([("task", &run.task)]);
        // Each outcome starts at 0, since Prometheus sees no increase in a counter that appears at
        // 1.
        for outcome in [Outcome::Succeeded, Outcome::Failed, Outcome::Aborted] {
            let labels = labels([("task", &run.task), ("outcome", outcome.as_str())]);
            self.runs.get_or_create(&labels).inc_by((outcome == run.outcome).into());
        }
        self.durations.get_or_create(&task).observe(run.duration.as_secs_f64());
        if run.outcome == Outcome::Succeeded {
            let ended = (run.started + run.duration).duration_since(SystemTime::UNIX_EPOCH);
            self.last_success.get_or_create(&task).set(ended.unwrap_or_default().as_secs_f64());
        }
        for progress in &report.progress {
            self.errors.get_or_create(&labels([("consumer", &progress.consumer)])).inc_by(0);
        }
        for failure in &report.failures {
            self.errors.get_or_create(&labels([("consumer", &failure.consumer)])).inc();
        }
        for written in &report.written {
            let labels = labels([("type", &written.name), ("kind", written.kind.as_str())]);
            self.written.get_or_create(&labels).inc_by(written.live);
            self.removed.get_or_create(&labels).inc_by(written.removed);
        }
        self.moved.inc_by(report.moved);
        // It is a family so that it is absent before the first verify. A plain gauge would show 0.
        if let Some(differences) = report.differences {
            self.differences.get_or_create(&task).set(differences as f64);
        }
        if !report.progress.is_empty() {
            self.progress.clone_from(&report.progress);
            self.unfit.clear();
            for Unfit { consumer, name, rows, .. } in &report.unfit {
                let labels = labels([("consumer", consumer), ("name", name)]);
                self.unfit.get_or_create(&labels).set(*rows as f64);
            }
        }
    }

    /// Only the leader knows how far the consumers are.
    pub fn forget_progress(&mut self) {
        self.progress.clear();
        self.unfit.clear();
    }

    /// The lag is counted up to now, so it also grows while no run ends.
    pub fn encode(&self, is_leader: bool, is_ready: bool) -> String {
        self.leader.set(is_leader.into());
        self.ready.set(is_ready.into());
        self.lag.clear();
        self.pending.clear();
        for progress in &self.progress {
            let consumer = labels([("consumer", &progress.consumer)]);
            let lag = progress.current_as_of.elapsed().unwrap_or_default();
            self.lag.get_or_create(&consumer).set(lag.as_secs_f64());
            self.pending.get_or_create(&consumer).set(progress.pending_ranges as f64);
        }
        let mut page = String::new();
        // Writing to a string cannot fail.
        let _ = text::encode(&mut page, &self.registry);
        page
    }
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}
