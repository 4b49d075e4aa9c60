//! The results, as Markdown tables.

use std::fmt;

use crate::measure::Measurement;

#[derive(Default)]
pub struct Report {
    works: Vec<(String, Measurement)>,
    figures: Vec<(String, String)>,
}

pub fn megabytes(bytes: u64) -> String {
    format!("{:.0} MB", bytes as f64 / 1e6)
}

impl Report {
    pub fn work(&mut self, name: impl Into<String>, measurement: Measurement) -> Measurement {
        let name = name.into();
        eprintln!("{name}: {:.2} s", measurement.seconds);
        self.works.push((name, measurement));
        measurement
    }

    pub fn figure(&mut self, name: impl Into<String>, value: impl Into<String>) {
        self.figures.push((name.into(), value.into()));
    }

    pub fn times(&mut self, name: &str, part: Measurement, whole: Measurement) {
        self.figure(name, format!("{:.2} times", part.seconds / whole.seconds));
    }

    pub fn share(&mut self, name: &str, part: Measurement, whole: Measurement) {
        self.figure(name, format!("{:.1}%", 100.0 * part.seconds / whole.seconds));
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            formatter,
            "| Work | Median | Of it, merges left behind | Statements | Rows read | Rows written | Largest query | Own process |"
        )?;
        writeln!(formatter, "|---|--:|--:|--:|--:|--:|--:|--:|")?;
        for (name, it) in &self.works {
            let own = if it.own_memory > 0 { megabytes(it.own_memory) } else { String::new() };
            let times = format!("{:.2} s | {:.2} s", it.seconds, it.merging_seconds);
            let query = megabytes(it.query_memory);
            let counts = format!("{} | {} | {}", it.statements, it.read_rows, it.written_rows);
            writeln!(formatter, "| {name} | {times} | {counts} | {query} | {own} |")?;
        }
        writeln!(formatter, "\n| Figure | Measured |\n|---|---|")?;
        self.figures
            .iter()
            .try_for_each(|(name, value)| writeln!(formatter, "| {name} | {value} |"))
    }
}
