//! How one line of standard error is spelled.

use std::fmt;
use std::time::SystemTime;

use serde_json::{Map, Value, json};
use tracing::Level;
use tracing::field::{Field, Visit};

/// For a command that runs unattended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

const PREFIXES: [(Level, &str); 2] = [(Level::ERROR, "error: "), (Level::WARN, "warning: ")];

pub(super) struct Line {
    level: Level,
    message: String,
    fields: Map<String, Value>,
}

impl Line {
    /// A leading `error: ` or `warning: ` sets its level.
    pub fn from_note(note: &str) -> Self {
        let grave = PREFIXES.iter().find_map(|(level, it)| Some((*level, note.strip_prefix(it)?)));
        let (level, message) = grave.unwrap_or((Level::INFO, note));
        Self { level, message: message.into(), fields: Map::new() }
    }

    pub fn from_event(event: &tracing::Event) -> Self {
        let mut line = Self { level: *event.metadata().level(), ..Self::from_note("") };
        event.record(&mut line);
        line
    }

    /// Without a format it is for a person who is watching, and has no time.
    pub fn spell(self, format: Option<LogFormat>) -> String {
        let time = humantime::format_rfc3339_millis(SystemTime::now());
        match format {
            None => self.text(),
            Some(LogFormat::Text) => format!("{time} {}", self.text()),
            Some(LogFormat::Json) => {
                let level = self.level.as_str().to_lowercase();
                let own = [("time", time.to_string()), ("level", level), ("message", self.message)];
                let own = own.into_iter().map(|(name, value)| (name.to_owned(), value.into()));
                Value::Object(own.chain(self.fields).collect()).to_string()
            }
        }
    }

    fn text(&self) -> String {
        let prefix = PREFIXES.iter().find(|(level, _)| *level == self.level).map_or("", |it| it.1);
        let fields = self.fields.iter().map(|(name, value)| match value.as_str() {
            Some(word) if !word.contains(char::is_whitespace) => format!(" {name}={word}"),
            _ => format!(" {name}={value}"),
        });
        format!("{prefix}{}{}", self.message, fields.collect::<String>())
    }
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "message" => self.message = value.into(),
            name => drop(self.fields.insert(name.into(), json!(value))),
        }
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.fields.insert(field.name().into(), json!(value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.fields.insert(field.name().into(), json!(value));
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.fields.insert(field.name().into(), json!(value));
    }
}
