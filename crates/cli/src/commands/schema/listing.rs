//! A list of changes, for a terminal, a program or a merge request.

use std::collections::BTreeSet;

use ontograph_ontology::{SchemaVersion, counted};
use ontograph_planner::Change;
use serde_json::json;

#[derive(Debug, Clone, Copy, Default, clap::ValueEnum)]
pub enum Style {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
    Markdown,
}

pub struct Listing {
    pub base: String,
    /// `None` if the base has no ontology.
    pub old_version: Option<SchemaVersion>,
    pub new_version: SchemaVersion,
    /// `None` if the base's ontology does not load.
    pub changes: Option<Vec<Change>>,
    /// The other branches that give the new version another meaning.
    pub rivals: Vec<String>,
}

impl Listing {
    pub fn render(&self, style: Style) -> String {
        let changes = self.changes.as_deref().unwrap_or_default();
        match style {
            Style::Text => {
                changes.iter().map(text).chain([self.summary()]).collect::<Vec<_>>().join("\n")
            }
            Style::Json => format!("{:#}", self.json()),
            Style::Markdown if changes.is_empty() => escape(&self.summary()),
            Style::Markdown => {
                let rows: String = changes.iter().map(markdown).collect();
                let header = "| Impact | Change | Tables | Named queries |\n|---|---|---|---|";
                format!("{}\n\n{header}\n{}", escape(&self.summary()), rows.trim_end())
            }
        }
    }

    /// Why this edit must not be merged.
    pub fn objection(&self) -> Option<String> {
        let (new, old) = (&self.new_version, self.old_version?);
        let next = SchemaVersion(old.0.saturating_add(1));
        let is_stored = |changes: &Vec<Change>| changes.iter().any(|change| change.is_stored);
        if *new < old {
            Some(format!(
                "SCHEMA_VERSION fell from {old} to {new}; a number is never used twice, so merge what you lack, and write \
                 {next} in it, also to revert a change"
            ))
        } else if *new == old && self.changes.as_ref().is_none_or(is_stored) {
            let may = if self.changes.is_some() { "would" } else { "may" };
            Some(format!(
                "stored data {may} change, but SCHEMA_VERSION is still {old}; write {next} in it, commit that with the \
                 edit, and run `ontograph migrate` when you deploy"
            ))
        } else if !self.rivals.is_empty() {
            Some(format!(
                "schema version {new} stores something else on `{}`; take a higher number, unless that is an \
                 abandoned branch which you can delete",
                self.rivals.join("`, `")
            ))
        } else {
            None
        }
    }

    fn summary(&self) -> String {
        let Self { base, new_version: new, .. } = self;
        let Some(old) = self.old_version else {
            return format!(
                "There is no ontology at {base}, so all of schema version {new} is new."
            );
        };
        let count = match self.changes.as_ref().map(Vec::len) {
            None => {
                format!("The ontology at {base} does not load, so its changes cannot be listed.")
            }
            Some(0) => format!("No change since {base}."),
            Some(count) => format!("{} since {base}.", counted(count, "change")),
        };
        match old == *new {
            true => format!("{count} The schema version stays {old}."),
            false => format!("{count} The schema version goes from {old} to {new}."),
        }
    }

    fn json(&self) -> serde_json::Value {
        let change = |change: &Change| {
            let Change { impact, subject, detail, tables, queries, is_stored } = change;
            let impact = impact.to_string();
            json!({ "impact": impact, "subject": subject, "detail": detail, "tables": tables, "queries": queries, "stored": is_stored })
        };
        json!({
            "base": self.base,
            "base_version": self.old_version.map(|version| version.0),
            "version": self.new_version.0,
            "rivals": self.rivals,
            "changes": self.changes.as_ref().map(|changes| changes.iter().map(change).collect::<Vec<_>>()),
        })
    }
}

fn listed(names: &BTreeSet<String>) -> String {
    names.iter().map(String::as_str).collect::<Vec<_>>().join(", ")
}

fn text(change: &Change) -> String {
    let affected = [("tables", &change.tables), ("queries", &change.queries)].into_iter();
    let affected = affected.filter(|(_, names)| !names.is_empty());
    let affected: String =
        affected.map(|(title, names)| format!("\n{:17}  {title}: {}", "", listed(names))).collect();
    format!("{:15}  {}{affected}", change.impact, change)
}

fn markdown(change: &Change) -> String {
    let [sentence, tables, queries] =
        [change.to_string(), listed(&change.tables), listed(&change.queries)].map(|it| escape(&it));
    format!("| {} | {sentence} | {tables} | {queries} |\n", change.impact)
}

/// An author's text must not become markup, a mention or a table's border.
fn escape(text: &str) -> String {
    let escaped = text.chars().map(|character| match character {
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '@' | '!' | '$' => {
            format!("\\{character}")
        }
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        _ => character.to_string(),
    });
    escaped.collect()
}
