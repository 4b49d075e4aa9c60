//! Standard error: notes, logs and progress. Bars are drawn only on a terminal.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use indicatif::{HumanBytes, HumanCount, MultiProgress, ProgressBar, ProgressStyle};
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::layer::{self, Layer, SubscriberExt};

use super::log::{Line, LogFormat};

/// How often progress is printed where standard error is not a terminal.
const PLAIN_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Console {
    bars: MultiProgress,
    log_format: Arc<OnceLock<LogFormat>>,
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
        let console = Self { bars: MultiProgress::new(), log_format: Arc::default() };
        let logs = tracing_subscriber::registry().with(console.clone());
        let _ = tracing::subscriber::set_global_default(logs);
        console
    }

    /// From here on, each line has a time, and no bar is drawn.
    pub fn log_as(&self, format: LogFormat) {
        let _ = self.log_format.set(format);
    }

    /// One line, above any bars.
    pub fn note(&self, text: impl Display) {
        self.write(Line::from_note(&crate::passwords::hide_in(text.to_string())));
    }

    fn write(&self, line: Line) {
        let text = line.spell(self.log_format.get().copied());
        let _ = self.bars.suspend(|| writeln!(io::stderr(), "{text}"));
    }

    /// Shows a piece of work until the result is dropped.
    pub fn progress(&self, label: impl Into<String>, unit: Unit) -> Progress {
        let label = label.into();
        let display = if self.bars.is_hidden() || self.log_format.get().is_some() {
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
        self.write(Line::from_event(event));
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
