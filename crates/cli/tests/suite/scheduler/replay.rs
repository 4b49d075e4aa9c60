//! Plays what a real scheduler reports to `promtool`, as if it had gone on like that for hours.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::instance::Instance;
use crate::support::{repository, run};

/// Two hours and a half make a source a busy one.
pub const CALM_MINUTES: usize = 150;

pub struct Scrape {
    samples: BTreeMap<String, f64>,
    /// It was taken between these two times.
    between: (f64, f64),
}

/// How the series went on from one scrape to a later one.
pub struct Course(pub Vec<(Scrape, Scrape)>);

fn now() -> f64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs_f64()
}

impl Scrape {
    pub fn of(instance: &Instance) -> Self {
        let (start, page) = (now(), instance.get("/metrics"));
        let lines = page.lines().filter(|it| it.starts_with("ontograph_"));
        let samples = lines.map(|line| line.rsplit_once(' ').unwrap());
        let samples = samples.map(|(series, value)| (series.into(), value.parse().unwrap()));
        Self { samples: samples.collect(), between: (start, now()) }
    }
}

impl Course {
    /// Each series with its values for these minutes, which start at minute `first`.
    fn values(&self, first: usize, minutes: usize) -> BTreeMap<String, String> {
        let mut all = BTreeMap::new();
        for (instance, (earlier, later)) in self.0.iter().enumerate() {
            for (series, &value) in &later.samples {
                let gain = value - earlier.samples.get(series).unwrap_or(&value);
                let (name, labels) =
                    series.trim_end_matches('}').split_once('{').unwrap_or((series, ""));
                let (start, step) = if name.ends_with("_timestamp_seconds") {
                    (value - later.between.1 + 60.0 * first as f64, 60 * u8::from(gain > 0.0))
                } else if name == "ontograph_lag_seconds" {
                    (value, 60 * u8::from(gain >= later.between.0 - earlier.between.1))
                } else {
                    (
                        value,
                        u8::from(
                            gain > 0.0 && (name.ends_with("_total") || name.contains("duration")),
                        ),
                    )
                };
                let series = format!("{name}{{job=\"g\",instance=\"{instance}\",{labels}}}");
                all.insert(series, format!("{start:.0}+{step}x{}", minutes - 1));
            }
        }
        all
    }
}

/// Asserts that each of the `expressions` gives a result, or none, at its minute.
pub fn replay(calm: &Course, then: &Course, minutes: usize, expressions: &[(usize, String, bool)]) {
    let (before, after) = (calm.values(0, CALM_MINUTES), then.values(CALM_MINUTES, minutes + 1));
    let mut series: BTreeMap<_, _> =
        before.keys().chain(after.keys()).map(|it| (it, String::new())).collect();
    for (name, values) in &mut series {
        let gap = format!("_x{CALM_MINUTES}");
        *values = format!(
            "{} {}",
            before.get(*name).unwrap_or(&gap),
            after.get(*name).map_or("stale", |it| it)
        );
    }
    let series = series.iter().map(|(name, values)| json!({ "series": name, "values": values }));
    let tests = expressions.iter().map(|(minute, expression, has_result)| {
        let samples: Vec<Value> = has_result.then(|| json!({ "labels": "{}", "value": 1 })).into_iter().collect();
        json!({ "expr": format!("group({expression})"), "eval_time": format!("{minute}m"), "exp_samples": samples })
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    let test = json!({
        "rule_files": [repository("deploy/prometheus/alerts.yaml")],
        "tests": [{ "interval": "1m", "input_series": Vec::from_iter(series), "promql_expr_test": Vec::from_iter(tests) }],
    });
    std::fs::write(&file, test.to_string()).unwrap();
    run(Command::new("promtool").args(["test", "rules"]).arg(file.path())).success();
}
