//! Plays a world against a binary, and judges each run.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ontograph_warehouse::Statement;
use serde_json::Value;

use super::changes;
use super::design::Design;
use super::expected::Graph;
use super::history::Event;
use super::site::{Site, connection};
use crate::rig::{Answer, Proxy};
use crate::support::{self, Outcome};

/// What has been done, as the steps of a scenario.
#[derive(Debug, Clone)]
pub enum Done {
    Sql(String),
    Index(Option<u64>),
    /// What no scenario can do.
    Remark(String),
    Expected(Graph),
}

#[derive(Debug)]
pub struct Failure {
    pub reason: String,
    pub record: Vec<Done>,
}

pub async fn play(design: &Design, history: &[Event]) -> Result<(), Failure> {
    let mut stage = Stage::new(design).await;
    let mut outcome = Ok(());
    for event in history {
        outcome = stage.take(event).await;
        if outcome.is_err() {
            break;
        }
    }
    if outcome.is_ok() && stage.is_whole {
        let verified =
            run(stage.site.command(&stage.site.sandbox.graph, &connection(), &["verify"], None))
                .await;
        outcome = succeeded("verify", &verified);
    }
    outcome.map_err(|reason| Failure { reason, record: std::mem::take(&mut stage.record) })
}

pub struct Stage<'a> {
    site: Site<'a>,
    inserted_rows: u64,
    /// No run has come yet, so the next is a fresh build itself.
    is_new: bool,
    /// Nothing has happened since a run succeeded.
    is_whole: bool,
    pub record: Vec<Done>,
}

impl<'a> Stage<'a> {
    pub async fn new(design: &'a Design) -> Self {
        let mut stage = Self {
            site: Site::new(design).await,
            inserted_rows: 0,
            is_new: true,
            is_whole: false,
            record: Vec::new(),
        };
        for sql in design.lake() {
            stage.execute(sql).await;
        }
        stage.record.clear();
        stage
    }

    pub async fn take(&mut self, event: &Event) -> Result<(), String> {
        self.is_whole = false;
        match event {
            Event::Index(batch_rows) => return self.index(*batch_rows).await,
            Event::Kill(batch_rows, after) => self.kill(*batch_rows, *after).await,
            // It can fail for the same rows as a run.
            Event::Repair => {
                run(self.site.command(&self.site.sandbox.graph, &connection(), &["repair"], None))
                    .await;
                self.record.push(Done::Remark("`ontograph repair` ran here".into()));
            }
            change => {
                for sql in changes::statements(&self.site, change, &mut self.inserted_rows)
                    .await
                    .unwrap_or_default()
                {
                    self.execute(sql).await;
                }
            }
        }
        Ok(())
    }

    async fn index(&mut self, batch_rows: Option<u64>) -> Result<(), String> {
        let lake = self.site.lake().await;
        let expected = lake.graph(self.site.design);
        self.record.push(Done::Index(batch_rows));
        let outcome =
            run(self.site.command(&self.site.sandbox.graph, &connection(), &["index"], batch_rows))
                .await;
        let was_new = std::mem::take(&mut self.is_new);
        let Some(expected) = expected else {
            self.record.pop();
            self.record
                .push(Done::Remark("a run failed here, on a current row whose `n` is 0".into()));
            let has_failed = outcome.code == Some(1) && outcome.stderr.contains("Division by zero");
            return has_failed.then_some(()).ok_or(format!("a run must fail, but: {outcome:?}"));
        };
        self.record.push(Done::Expected(expected.clone()));
        succeeded("index", &outcome)?;
        let graph = self.site.graph(&self.site.sandbox.graph, &expected).await?;
        for ((name, wanted), found) in expected.iter().zip(&graph) {
            let mut left: Vec<_> = found.iter().cloned().map(without_edge_id).collect();
            let mut take = |forms: &&Vec<Value>| {
                left.iter().position(|it| forms.contains(it)).map(|at| left.remove(at))
            };
            let missing: Vec<_> = wanted.iter().filter(|forms| take(forms).is_none()).collect();
            if !missing.is_empty() || !left.is_empty() {
                return Err(format!(
                    "{name} lacks {}, and has {}",
                    serde_json::json!(missing),
                    Value::from(left)
                ));
            }
            let ids: BTreeSet<_> = found.iter().map(|it| it["edge_id"].to_string()).collect();
            if *name == "LINK" && self.site.design.is_parallel() && ids.len() != found.len() {
                return Err(format!("an `edge_id` is repeated in {found:?}"));
            }
        }
        let counted = unfit(&outcome);
        if let Some(rows) = lake.unfit(self.site.design).filter(|it| *it != counted) {
            return Err(format!("{counted} rows are counted as unfit, and not {rows}"));
        }
        self.is_whole = true;
        if was_new {
            Ok(())
        } else {
            self.compare_with_a_fresh_build(&graph, &expected, counted).await
        }
    }

    async fn compare_with_a_fresh_build(
        &self,
        graph: &[Vec<Value>],
        expected: &Graph,
        counted: usize,
    ) -> Result<(), String> {
        let fresh = support::unique_database("fresh");
        let outcome = run(self.site.command(&fresh, &connection(), &["index"], None)).await;
        let built = self.site.graph(&fresh, expected).await;
        self.site.warehouse.execute(format!("DROP DATABASE IF EXISTS {fresh} SYNC")).await.unwrap();
        succeeded("a fresh build", &outcome)?;
        if unfit(&outcome) != counted {
            return Err(format!(
                "a fresh build counts {} unfit rows, and not {counted}",
                unfit(&outcome)
            ));
        }
        match built?.into_iter().zip(graph).find(|(built, own)| built != *own) {
            Some((built, own)) => Err(format!(
                "a fresh build has {}, and not {}",
                Value::from(built),
                Value::from(own.clone())
            )),
            None => Ok(()),
        }
    }

    async fn kill(&mut self, batch_rows: Option<u64>, after: usize) {
        let (child, count) =
            (Arc::new(Mutex::new(None::<std::process::Child>)), AtomicUsize::new(0));
        let victim = child.clone();
        let proxy = Proxy::new(&connection(), move |request| {
            let number = count.fetch_add(1, Ordering::SeqCst);
            let answer = if number <= after { request.forward() } else { Answer::LOST };
            if number == after {
                victim.lock().unwrap().as_mut().unwrap().kill().unwrap();
            }
            answer
        });
        let mut command =
            self.site.command(&self.site.sandbox.graph, proxy.connection(), &["index"], batch_rows);
        *child.lock().unwrap() =
            Some(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        crate::rig::until(async || {
            child.lock().unwrap().as_mut().unwrap().try_wait().unwrap().is_some()
        })
        .await;
        tokio::task::spawn_blocking(move || drop(proxy)).await.unwrap();
        self.is_new = false;
        self.record.push(Done::Remark(format!("a run was killed here, after {after} statements")));
    }

    async fn execute(&mut self, sql: String) {
        let statement =
            Statement::new(&sql).database(&self.site.sandbox.lake).setting("mutations_sync", 2);
        let done = self
            .site
            .warehouse
            .execute(statement.setting("async_insert", 0).setting("optimize_on_insert", 0))
            .await;
        done.unwrap_or_else(|error| panic!("{sql}: {error}\n{:?}", self.site.design));
        self.record.push(Done::Sql(sql));
    }
}

fn without_edge_id(mut row: Value) -> Value {
    row.as_object_mut().unwrap().remove("edge_id");
    row
}

async fn run(mut command: Command) -> Outcome {
    tokio::task::spawn_blocking(move || support::run(&mut command)).await.unwrap()
}

/// The sum of the counts in a run's warnings.
fn unfit(outcome: &Outcome) -> usize {
    let warnings = outcome.stderr.lines().filter(|it| it.contains("does not fit"));
    warnings.map(|it| it.split(' ').nth(2).unwrap().parse::<usize>().unwrap()).sum()
}

fn succeeded(what: &str, outcome: &Outcome) -> Result<(), String> {
    let Outcome { code, stdout, stderr } = outcome;
    (*code == Some(0)).then_some(()).ok_or(format!("{what} failed: {stdout}{stderr}"))
}
