//! Plays a world against a binary, and judges each run.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use ontograph_warehouse::Statement;
use serde_json::Value;

use super::changes;
use super::design::Design;
use super::expected::Model;
use super::graph::{self, Graph, Views};
use super::history::Event;
use super::schema::Allow;
use super::site::{Site, connection};
use crate::rig::{Answer, Proxy};
use crate::support::{self, Outcome};

/// What has been done, as the steps of a scenario.
#[derive(Debug, Clone)]
pub enum Done {
    Sql(String),
    Index(Option<u64>),
    Migrate(Option<u64>),
    /// What no scenario can do.
    Remark(String),
    Expected(Graph),
}

#[derive(Debug)]
pub struct Failure {
    pub reason: String,
    /// How many of the history were played.
    pub events: usize,
    pub record: Vec<Done>,
}

pub async fn play(design: &Design, history: &[Event]) -> Result<(), Failure> {
    let mut stage = Stage::new(design).await;
    let (mut outcome, mut events) = (Ok(()), 0);
    for event in history {
        events += 1;
        outcome = stage.take(event).await;
        if outcome.is_err() {
            break;
        }
    }
    if let (Ok(()), Some((views, counted))) = (&outcome, &stage.uncompared) {
        outcome = stage.compare_with_a_fresh_build(views, *counted).await;
    }
    if outcome.is_ok() && stage.is_whole {
        let verified =
            run(stage.site.command(&stage.site.sandbox.graph, &connection(), &["verify"], None))
                .await;
        outcome = succeeded("verify", &verified);
    }
    outcome.map_err(|reason| Failure { reason, events, record: std::mem::take(&mut stage.record) })
}

pub struct Stage<'a> {
    site: Site<'a>,
    inserted_rows: u64,
    /// No run has come yet, so the next is a fresh build itself.
    is_new: bool,
    /// Nothing has happened since a run succeeded.
    is_whole: bool,
    /// That run's graph and count. With costly keys, only the last run is held against a fresh build.
    uncompared: Option<(Views, Option<usize>)>,
    pub record: Vec<Done>,
}

impl<'a> Stage<'a> {
    pub async fn new(design: &'a Design) -> Self {
        let mut stage = Self {
            site: Site::new(design).await,
            inserted_rows: 0,
            is_new: true,
            is_whole: false,
            uncompared: None,
            record: Vec::new(),
        };
        for sql in design.lake() {
            stage.execute(sql).await;
        }
        stage.record.clear();
        stage
    }

    pub async fn take(&mut self, event: &Event) -> Result<(), String> {
        (self.is_whole, self.uncompared) = (false, None);
        match event {
            Event::Index(batch_rows) => return self.index(*batch_rows, false).await,
            Event::Migrate(batch_rows) => return self.index(*batch_rows, true).await,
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

    async fn index(&mut self, batch_rows: Option<u64>, migrates: bool) -> Result<(), String> {
        let (design, lake) = (self.site.design, self.site.lake().await);
        let model = Model { design, lake: &lake };
        // A migration that fails would leave the later runs with the wrong ontology.
        let migrates = migrates && !model.must_fail();
        if migrates {
            self.site.rename();
        }
        let command = if migrates { "migrate" } else { "index" };
        let database = &self.site.sandbox.graph;
        let outcome = run(self.site.command(database, &connection(), &[command], batch_rows)).await;
        let was_new = std::mem::take(&mut self.is_new);
        if model.must_fail() {
            self.record
                .push(Done::Remark("a run failed here, on a current row whose `n` is 0".into()));
            let has_failed = outcome.code == Some(1) && outcome.stderr.contains("Division by zero");
            return has_failed.then_some(()).ok_or(format!("a run must fail, but: {outcome:?}"));
        }
        let names: Vec<_> = model.graph(&Views::new()).into_keys().collect();
        let views = self.site.graph(database, &names).await;
        let expected = model.graph(views.as_ref().unwrap_or(&Views::new()));
        let done = if migrates { Done::Migrate } else { Done::Index };
        self.record.extend([done(batch_rows), Done::Expected(expected.clone())]);
        succeeded(command, &outcome)?;
        let views = views?;
        for (name, found) in &views {
            let rows: Vec<_> = found.iter().cloned().map(without_edge_id).collect();
            graph::compare(&expected[name], &rows)
                .map_err(|difference| format!("{name} {difference}"))?;
            let ids: BTreeSet<_> = found.iter().map(|it| it["edge_id"].to_string()).collect();
            if *name == "LINK" && design.is_parallel() && ids.len() != found.len() {
                return Err(format!("an `edge_id` is repeated in {found:?}"));
            }
        }
        // Only `index` is said to warn.
        let counted = (!migrates).then(|| unfit(&outcome));
        if let Some((counted, rows)) = counted.zip(model.unfit()).filter(|it| it.0 != it.1) {
            return Err(format!("{counted} rows are counted as unfit, and not {rows}"));
        }
        if !migrates
            && must_warn(design).is_some_and(|it| it != outcome.stderr.contains("whole-query"))
        {
            return Err(format!(
                "`allow` is {:?}, but a run says: {}",
                design.schema.allow, outcome.stderr
            ));
        }
        self.is_whole = true;
        if design.schema.is_costly() {
            self.uncompared = Some((views, counted));
        } else if !was_new {
            self.compare_with_a_fresh_build(&views, counted).await?;
        }
        Ok(())
    }

    async fn compare_with_a_fresh_build(
        &self,
        views: &Views,
        counted: Option<usize>,
    ) -> Result<(), String> {
        let fresh = support::unique_database("fresh");
        let outcome = run(self.site.command(&fresh, &connection(), &["index"], None)).await;
        let built = self.site.graph(&fresh, &Vec::from_iter(views.keys().copied())).await;
        self.site.warehouse.execute(format!("DROP DATABASE IF EXISTS {fresh} SYNC")).await.unwrap();
        succeeded("a fresh build", &outcome)?;
        if let Some(counted) = counted.filter(|it| *it != unfit(&outcome)) {
            return Err(format!(
                "a fresh build counts {} unfit rows, and not {counted}",
                unfit(&outcome)
            ));
        }
        match built?.into_values().zip(views.values()).find(|(built, own)| built != *own) {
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

/// Whether a run warns of a whole query. `None` if only a join table has one that is not allowed.
fn must_warn(design: &Design) -> Option<bool> {
    match design.schema.allow {
        Some(Allow::Settings) => Some(false),
        None | Some(Allow::Item) if design.has_query => Some(true),
        _ => (!design.schema.link.is_query).then_some(false),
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
