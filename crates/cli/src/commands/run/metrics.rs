//! The metrics. They come from the runs' reports, so a scrape sends ClickHouse no statement.

use std::sync::atomic::AtomicU64;
use std::time::SystemTime;

use ontograph_indexer::Unfit;
use ontograph_indexer::schedule::{
    Newest, Outcome, PastRun, Progress, Task, TaskReport, Trouble, Vitals,
};
use ontograph_ontology::SchemaVersion;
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
    vitals: Option<Vitals>,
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
    unfit: Gauges,
    interval: Gauges,
    failing: Gauges,
    held: Gauges,
    source_time: Gauges,
    source_number: Gauges,
    // These are families so that they are absent while unknown. A plain gauge would show 0.
    schema_version: Gauges,
    pending_moves: Gauges,
    verified: Gauges,
    differences: Gauges,
}

impl Metrics {
    pub fn new(version: SchemaVersion) -> Self {
        let mut registry = Registry::with_prefix("ontograph");
        let durations: Family<_, _, fn() -> Histogram> =
            Family::new_with_constructor(|| Histogram::new(DURATION_BUCKETS));
        registry.register("run_duration_seconds", "How long runs took", durations.clone());
        let all = &mut registry;
        add::<Gauge>(all, "ontology_version", "The schema version of this instance's ontology")
            .set(version.0.into());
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
            interval: add(all, "interval_seconds", "Time between a consumer's scheduled refreshes"),
            failing: add(all, "consumer_failing", "Whether a consumer's last refresh failed"),
            held: add(all, "consumer_held", "Whether max_removed holds a consumer"),
            source_time: add(
                all,
                "source_watermark_timestamp_seconds",
                "A source's newest watermark, if it is a time",
            ),
            source_number: add(
                all,
                "source_watermark",
                "A source's newest watermark, if it is a number",
            ),
            schema_version: add(all, "schema_version", "The schema version that readers see"),
            pending_moves: add(
                all,
                "pending_moves",
                "Namespaces whose move is not applied to all rows",
            ),
            verified: add(
                all,
                "last_verification_timestamp_seconds",
                "When the graph was last verified",
            ),
            progress: Vec::new(),
            vitals: None,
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
            self.note_success(run);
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
        if !report.progress.is_empty() {
            self.progress.clone_from(&report.progress);
            self.unfit.clear();
            for Unfit { consumer, name, rows, .. } in &report.unfit {
                let labels = labels([("consumer", consumer), ("name", name)]);
                self.unfit.get_or_create(&labels).set(*rows as f64);
            }
        }
    }

    /// Takes over what earlier leaders have recorded.
    pub fn resume(&mut self, successes: &[PastRun], progress: &[Progress]) {
        successes.iter().for_each(|run| self.note_success(run));
        self.progress = progress.to_vec();
    }

    pub fn set_vitals(&mut self, vitals: &Vitals) {
        self.vitals = Some(vitals.clone());
    }

    /// Only the leader knows how the graph is doing.
    pub fn step_down(&mut self) {
        (self.progress, self.vitals) = (Vec::new(), None);
        self.unfit.clear();
        self.last_success.clear();
    }

    fn note_success(&self, run: &PastRun) {
        let ended = (run.started + run.duration).duration_since(SystemTime::UNIX_EPOCH);
        set(&self.last_success, [("task", &run.task)], ended.unwrap_or_default().as_secs_f64());
    }

    /// The lag is counted up to now, so it also grows while no run ends.
    fn show_progress(&self) {
        [&self.lag, &self.pending, &self.interval].into_iter().for_each(Gauges::clear);
        for progress in &self.progress {
            let consumer = [("consumer", progress.consumer.as_str())];
            let lag = progress.current_as_of.elapsed().unwrap_or_default();
            set(&self.lag, consumer, lag.as_secs_f64());
            set(&self.pending, consumer, progress.pending_ranges as f64);
            set(&self.interval, consumer, progress.interval.as_secs_f64());
        }
    }

    fn show_vitals(&self) {
        [&self.failing, &self.held, &self.source_time, &self.source_number]
            .into_iter()
            .for_each(Gauges::clear);
        [&self.schema_version, &self.pending_moves, &self.verified, &self.differences]
            .into_iter()
            .for_each(Gauges::clear);
        let Some(vitals) = &self.vitals else { return };
        let consumers = self.progress.iter().map(|it| &it.consumer);
        for consumer in consumers.chain(vitals.troubles.keys()) {
            for (gauges, trouble) in
                [(&self.failing, Trouble::Failing), (&self.held, Trouble::Held)]
            {
                let has_it = vitals.troubles.get(consumer) == Some(&trouble);
                set(gauges, [("consumer", consumer)], has_it.into());
            }
        }
        for (source, newest) in &vitals.watermarks {
            match *newest {
                Newest::Time(at) => set(&self.source_time, [("source", source)], at),
                Newest::Number(number) => set(&self.source_number, [("source", source)], number),
            }
        }
        if let Some(version) = vitals.version {
            set(&self.schema_version, [], version.0.into());
        }
        set(&self.pending_moves, [], vitals.pending_moves as f64);
        if let Some(last) = vitals.verification {
            set(&self.verified, [], last.at as f64 / 1000.0);
            set(&self.differences, [("task", &Task::Verify.to_string())], last.differences as f64);
        }
    }

    pub fn encode(&self, is_leader: bool, is_ready: bool) -> String {
        self.leader.set(is_leader.into());
        self.ready.set(is_ready.into());
        self.show_progress();
        self.show_vitals();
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

fn set<const N: usize>(gauges: &Gauges, pairs: [(&'static str, &str); N], value: f64) {
    gauges.get_or_create(&labels(pairs)).set(value);
}

fn labels<const N: usize>(pairs: [(&'static str, &str); N]) -> Labels {
    pairs.map(|(name, value)| (name, value.to_owned())).into()
}
