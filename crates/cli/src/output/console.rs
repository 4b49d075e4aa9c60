//! Standard error: notes, logs and progress. Bars are drawn only on a terminal.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanCount, MultiProgress, ProgressBar, ProgressStyle};
use tracing::field::Field;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};

/// How often a log that is no terminal hears that work goes on.
const PLAIN_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Console {
    bars: MultiProgress,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Bytes,
    /// A plural, such as `rows`.
    Count(&'static str),
}

impl Console {
    /// Also becomes the place where our libraries log.
    pub fn install() -> Self {
        let console = Self { bars: MultiProgress::new() };
        let logs = tracing_subscriber::registry().with(console.clone());
        let _ = tracing::subscriber::set_global_default(logs);
        console
    }

    /// One line, above any bars.
    pub fn note(&self, text: impl Display) {
        let _ = self.bars.suspend(|| writeln!(io::stderr(), "{text}"));
    }

    /// Shows a piece of work until the result is dropped.
    pub fn progress(&self, label: impl Into<String>, unit: Unit) -> Progress {
        let label = label.into();
        let display = if self.bars.is_hidden() {
            self.note(&label);
            Shown::Lines { console: self.clone(), label, last: Mutex::new(Instant::now()) }
        } else {
            let bar = self.bars.add(ProgressBar::no_length().with_prefix(label));
            bar.set_style(style("{spinner} {prefix}  {msg}  {elapsed}"));
            bar.enable_steady_tick(Duration::from_millis(100));
            Shown::Bar(bar)
        };
        Progress { display, unit }
    }
}

impl<S: Subscriber> Layer<S> for Console {
    fn enabled(&self, metadata: &Metadata, _: layer::Context<S>) -> bool {
        *metadata.level() <= Level::INFO && metadata.target().starts_with("ontograph")
    }

    fn on_event(&self, event: &Event, _: layer::Context<S>) {
        let mut line = String::from(match *event.metadata().level() {
            Level::ERROR => "error: ",
            Level::WARN => "warning: ",
            _ => "",
        });
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| match field.name() {
            "message" => line += &format!("{value:?}"),
            name => line += &format!(" {name}={value:?}"),
        });
        self.note(line);
    }
}

pub struct Progress {
    display: Shown,
    unit: Unit,
}

enum Shown {
    Bar(ProgressBar),
    Lines { console: Console, label: String, last: Mutex<Instant> },
}

impl Progress {
    pub fn set(&self, done: u64, total: Option<u64>) {
        self.show(self.amount(done, total), done, total);
    }

    /// For work that goes over the same amount in several steps.
    pub fn set_step(&self, step: &str, done: u64, total: u64) {
        self.show(format!("{step} {}", self.amount(done, Some(total))), done, Some(total));
    }

    /// For a last step that cannot be measured.
    pub fn say(&self, step: &str) {
        self.show(step.into(), 1, Some(1));
    }

    fn amount(&self, done: u64, total: Option<u64>) -> String {
        match (self.unit, total) {
            (Unit::Bytes, None) => HumanBytes(done).to_string(),
            (Unit::Bytes, Some(total)) => format!("{} of {}", HumanBytes(done), HumanBytes(total)),
            (Unit::Count(things), None) => format!("{} {things}", HumanCount(done)),
            (Unit::Count(things), Some(total)) => {
                format!("{} of {} {things}", HumanCount(done), HumanCount(total))
            }
        }
    }

    fn show(&self, amount: String, done: u64, total: Option<u64>) {
        match &self.display {
            Shown::Bar(bar) => {
                if let Some(total) = total {
                    if bar.length().is_none() {
                        bar.set_style(style("{spinner} {prefix}  {bar:24}  {msg}  {elapsed}"));
                    }
                    bar.set_length(total);
                }
                bar.set_position(done);
                bar.set_message(amount);
            }
            Shown::Lines { console, label, last } => {
                if let Ok(mut last) = last.lock()
                    && last.elapsed() >= PLAIN_INTERVAL
                {
                    *last = Instant::now();
                    console.note(format_args!("{label}: {amount}"));
                }
            }
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Shown::Bar(bar) = &self.display {
            bar.finish_and_clear();
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}
