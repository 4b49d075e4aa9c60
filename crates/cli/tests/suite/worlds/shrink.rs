//! Cuts a world that fails down to what it needs for that, and writes it as a scenario.

use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::design::Design;
use super::graph::{Forms, Graph, PAIRS, READ, SHOWN};
use super::history::Event;
use super::ontology;
use super::play::{Done, Failure, play};
use super::schema::Renames;
use crate::support::variable;

pub async fn report(seed: u64, design: Design, history: Vec<Event>, failure: Failure) -> String {
    let mut smallest =
        Smallest { design, history, failure, plays: variable("ONTOGRAPH_WORLDS_SHRINKS", 150) };
    smallest.shrink().await;
    let Smallest { design, failure, .. } = &smallest;
    let path = write_scenario(&seed.to_string(), design, &failure.record);
    format!("world {seed} fails: {}\n  as a scenario: {}", failure.reason, path.display())
}

struct Smallest {
    design: Design,
    history: Vec<Event>,
    failure: Failure,
    /// How many more may be tried.
    plays: u64,
}

impl Smallest {
    async fn shrink(&mut self) {
        // Nothing after the run that failed is needed.
        self.history.truncate(self.failure.events);

        let mut tried = 0;
        while let Some(design) = self.design.simpler().into_iter().nth(tried) {
            tried += usize::from(!self.adopt(design, self.history.clone()).await);
        }
        for at in (0..self.history.len().saturating_sub(1)).rev() {
            let mut history = self.history.clone();
            history.remove(at);
            self.adopt(self.design.clone(), history).await;
        }
        for at in 0..self.history.len() {
            let mut tried = 0;
            while let Some(event) = smaller(&self.history[at]).into_iter().nth(tried) {
                let mut history = self.history.clone();
                history[at] = event;
                tried += usize::from(!self.adopt(self.design.clone(), history).await);
            }
        }
    }

    /// Takes this world in place of its own if it fails too.
    async fn adopt(&mut self, design: Design, history: Vec<Event>) -> bool {
        let Some(left) = self.plays.checked_sub(1) else { return false };
        self.plays = left;
        let Err(failure) = play(&design, &history).await else { return false };
        (self.design, self.history, self.failure) = (design, history, failure);
        true
    }
}

fn smaller(event: &Event) -> Vec<Event> {
    match event {
        Event::Insert(target, rows) if rows.len() > 1 => {
            let without = |at| [&rows[..at], &rows[at + 1..]].concat();
            (0..rows.len()).map(|at| Event::Insert(*target, without(at))).collect()
        }
        Event::Migrate(batch_rows) => vec![Event::Index(*batch_rows)],
        Event::Index(Some(_)) => vec![Event::Index(None)],
        _ => Vec::new(),
    }
}

/// Under the build's folder. Each value is JSON, which YAML reads too.
pub fn write_scenario(name: &str, design: &Design, record: &[Done]) -> PathBuf {
    let files = ontology::files(design, Renames::default())
        .into_iter()
        .map(|(path, file)| format!("  {path}: {file}\n"));
    let lake = design.lake().into_iter().map(|sql| format!("  - {}\n", json!(sql)));
    let mut renames = Renames::default();
    let steps = record.iter().map(|done| match done {
        Done::Sql(sql) => format!("  - sql: {}\n", json!(sql)),
        Done::Index(batch_rows) => format!("  - index: {}\n", json!({ "batch_rows": batch_rows })),
        Done::Migrate(batch_rows) => {
            renames = design.schema.renames;
            let ontology = Value::from_iter(ontology::files(design, renames));
            format!("  - migrate: {}\n", json!({ "ontology": ontology, "batch_rows": batch_rows }))
        }
        Done::Remark(remark) => format!("  # Not played: {remark}.\n"),
        Done::Expected(graph) => format!("  - expect: {}\n", expectation(graph, renames)),
    });
    let [files, lake, steps]: [String; 3] = [files.collect(), lake.collect(), steps.collect()];
    let folder = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("worlds");
    std::fs::create_dir_all(&folder).unwrap();
    let path = folder.join(format!("{name}.yaml"));
    std::fs::write(&path, format!("ontology:\n{files}lake:\n{lake}steps:\n{steps}")).unwrap();
    path
}

fn expectation(graph: &Graph, renames: Renames) -> Value {
    let mut expectation = json!({ "nodes": {}, "edges": {} });
    // A scenario cannot say that a row may be missing.
    let is_certain = |rows: &[Forms]| !rows.iter().flatten().any(Value::is_null);
    for (name, rows) in graph.iter().filter(|(name, rows)| **name != PAIRS && is_certain(rows)) {
        let rows = rows.iter().map(|forms| {
            // A scenario names only what all allowed forms agree on.
            let unnamed = [SHOWN, READ, "source_kind", "target_kind"];
            let cells = forms[0]
                .as_object()
                .unwrap()
                .iter()
                .filter(|(column, _)| !unnamed.contains(&column.as_str()));
            let end = |kind: &str, id: &Value| {
                json!(format!("{} {id}", renames.name(forms[0][kind].as_str().unwrap())))
            };
            let agreed =
                cells.filter(|(column, value)| forms.iter().all(|it| it[*column] == **value));
            let cell = |(column, value): (&String, &Value)| match column.as_str() {
                "source_id" => ("from".to_owned(), end("source_kind", value)),
                "target_id" => ("to".to_owned(), end("target_kind", value)),
                _ => (renames.name(column).to_owned(), value.clone()),
            };
            Value::Object(agreed.map(cell).collect::<Map<_, _>>())
        });
        let kind = if *name == name.to_uppercase() { "edges" } else { "nodes" };
        expectation[kind][renames.name(name)] = rows.collect();
    }
    expectation
}
