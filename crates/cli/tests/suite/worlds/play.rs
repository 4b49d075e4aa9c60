//! Plays a world against a binary, and judges each run.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex};

use ontograph_warehouse::{Connection, Engine, EngineOptions, Statement, Warehouse};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::design::{Design, Filter};
use super::expected::{Graph, Lake, SHOWN, Stored};
use super::history::{Event, Row, Target};
use super::table::{CLUSTER, Front, Role, Table};
use crate::rig::{Answer, Proxy};
use crate::support::{self, BINARY, Outcome, Sandbox};
use crate::values::rules;

/// The engine takes the port 1 for its own, so nothing connects to it.
fn connection() -> Connection {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let shard = "<shard><replica><host>127.0.0.1</host><port>1</port></replica></shard>";
        let server_xml = format!(
            "<tcp_port>1</tcp_port><remote_servers><{CLUSTER}>{shard}</{CLUSTER}></remote_servers>"
        );
        Engine::start(EngineOptions { server_xml, ..EngineOptions::new(BINARY) }).unwrap()
    });
    ENGINE.connection()
}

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
            run(stage.command(&stage.sandbox.graph, &connection(), &["verify"], None)).await;
        outcome = succeeded("verify", &verified);
    }
    outcome.map_err(|reason| Failure { reason, record: std::mem::take(&mut stage.record) })
}

pub struct Stage<'a> {
    design: &'a Design,
    sandbox: Sandbox,
    warehouse: Warehouse,
    rows: u64,
    /// No run has come yet, so the next is a fresh build itself.
    is_new: bool,
    /// Nothing has happened since a run succeeded.
    is_whole: bool,
    pub record: Vec<Done>,
}

impl<'a> Stage<'a> {
    pub async fn new(design: &'a Design) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.server = Some(connection());
        for (name, content) in design.ontology() {
            sandbox.write(&format!("ontology/{name}"), content.to_string());
        }
        let warehouse = Warehouse::connect(&connection()).unwrap();
        warehouse.execute(format!("CREATE DATABASE {}", sandbox.lake)).await.unwrap();
        let mut stage = Self {
            design,
            sandbox,
            warehouse,
            rows: 0,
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
                run(self.command(&self.sandbox.graph, &connection(), &["repair"], None)).await;
                self.record.push(Done::Remark("`ontograph repair` ran here".into()));
            }
            change => {
                for sql in self.statements(change).await.unwrap_or_default() {
                    self.execute(sql).await;
                }
            }
        }
        Ok(())
    }

    /// `None` where the design has no place for it.
    async fn statements(&mut self, change: &Event) -> Option<Vec<String>> {
        let design = self.design;
        let keeper = |(role, half): &Target| {
            let table = design.table(*role)?;
            let keepers = table.keepers();
            Some((table, keepers[half % keepers.len()].clone()))
        };
        let id = |table: &Table, id: &i64| {
            if table.role == Role::Items { design.key.literal(*id) } else { id.to_string() }
        };
        Some(match change {
            Event::Insert(target, rows) => {
                let (table, keeper) = keeper(target)?;
                let into = if table.front == Front::Buffer { table.name() } else { keeper };
                let values: Vec<_> = rows.iter().map(|row| self.values(table, row)).collect();
                vec![format!("INSERT INTO {into} VALUES {}", values.join(", "))]
            }
            Event::Merge(target, part, cleans_up) => {
                let (table, keeper) = keeper(target)?;
                let part =
                    part.filter(|_| table.is_partitioned).map(|it| format!(" PARTITION {it}"));
                let cleanup = if *cleans_up && table.can_clean_up() { " CLEANUP" } else { "" };
                vec![format!("OPTIMIZE TABLE {keeper}{} FINAL{cleanup}", part.unwrap_or_default())]
            }
            Event::DropPart(target, number) => {
                let (_, keeper) = keeper(target)?;
                let parts: Vec<Value> = self
                    .fetch(format!("SELECT DISTINCT _part AS name FROM {keeper} ORDER BY name"))
                    .await;
                let name = parts.get(number.checked_rem(parts.len())?)?["name"].as_str()?;
                vec![format!("ALTER TABLE {keeper} DROP PART '{name}'")]
            }
            Event::DropPartition(target, part) => match keeper(target)? {
                (table, keeper) if table.is_partitioned => {
                    vec![format!("ALTER TABLE {keeper} DROP PARTITION {part}")]
                }
                (_, keeper) => vec![format!("TRUNCATE TABLE {keeper}")],
            },
            Event::Delete(target, number, is_lightweight) => {
                let (table, keeper) = keeper(target)?;
                let head = if *is_lightweight {
                    format!("DELETE FROM {keeper}")
                } else {
                    format!("ALTER TABLE {keeper} DELETE")
                };
                vec![format!("{head} WHERE id = {}", id(table, number))]
            }
            Event::Update(target, number) => {
                let (table, keeper) = keeper(target)?;
                vec![format!(
                    "ALTER TABLE {keeper} UPDATE n = n % 4 + 1, label = 'updated' WHERE id = {}",
                    id(table, number)
                )]
            }
            Event::Swap(target, number) => {
                let (table, keeper) =
                    keeper(target).filter(|it| it.0.front != Front::MaterializedView)?;
                vec![
                    format!("CREATE TABLE other AS {keeper}"),
                    format!(
                        "INSERT INTO other SELECT * FROM {keeper} WHERE id != {} ORDER BY seq",
                        id(table, number)
                    ),
                    format!("EXCHANGE TABLES other AND {keeper}"),
                    "DROP TABLE other".into(),
                ]
            }
            Event::Flush(role) => {
                vec![format!(
                    "OPTIMIZE TABLE {}",
                    design.table(*role).filter(|it| it.front == Front::Buffer)?.name()
                )]
            }
            Event::Move(namespace, path, version) if design.has_paths => {
                vec![format!("INSERT INTO spaces VALUES ({namespace}, '{path}', {version})")]
            }
            Event::Ban(n) if self.has_bans() => {
                vec!["TRUNCATE TABLE bans".into(), format!("INSERT INTO bans VALUES ({n}, 1)")]
            }
            _ => return None,
        })
    }

    fn has_bans(&self) -> bool {
        matches!(self.design.filter, Filter::Subquery | Filter::Lookup)
    }

    fn values(&mut self, table: &Table, row: &Row) -> String {
        let (key, Row { shelf, since, part, n, label, day, path, version, .. }) =
            (self.design.key, row);
        let (id, a) = match table.role {
            Role::Items if row.a == 0 => (key.literal(row.id), "NULL".into()),
            Role::Items => (key.literal(row.id), key.literal(row.a)),
            _ => (row.id.to_string(), key.literal(row.a)),
        };
        self.rows += 1;
        format!(
            "({id}, {shelf}, {since}, {part}, {a}, {}, {n}, 'l{label}', '2024-01-0{day}', '{path}', {version}, {}, {}, '{}-01-01 00:00:00', {}, {})",
            key.literal(row.b),
            u8::from(row.is_deleted),
            if row.cancels { -1 } else { 1 },
            if row.has_expired { 2001 } else { 2099 },
            self.rows,
            self.design
                .value
                .filter(|_| table.role == Role::Items)
                .map_or("0".into(), |it| it.literal(self.rows)),
        )
    }

    async fn index(&mut self, batch_rows: Option<u64>) -> Result<(), String> {
        let lake = self.lake().await;
        let expected = lake.graph(self.design);
        self.record.push(Done::Index(batch_rows));
        let outcome =
            run(self.command(&self.sandbox.graph, &connection(), &["index"], batch_rows)).await;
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
        let graph = self.graph(&self.sandbox.graph, &expected).await?;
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
            if *name == "LINK" && self.design.is_parallel() && ids.len() != found.len() {
                return Err(format!("an `edge_id` is repeated in {found:?}"));
            }
        }
        let counted = unfit(&outcome);
        if let Some(rows) = lake.unfit(self.design).filter(|it| *it != counted) {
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
        let outcome = run(self.command(&fresh, &connection(), &["index"], None)).await;
        let built = self.graph(&fresh, expected).await;
        self.warehouse.execute(format!("DROP DATABASE IF EXISTS {fresh} SYNC")).await.unwrap();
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
            self.command(&self.sandbox.graph, proxy.connection(), &["index"], batch_rows);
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

    fn command(
        &self,
        graph: &str,
        server: &Connection,
        arguments: &[&str],
        batch_rows: Option<u64>,
    ) -> Command {
        let binary =
            std::env::var_os("ONTOGRAPH_WORLDS_BINARY").map_or(BINARY.into(), PathBuf::from);
        let mut command = support::bare_command_of(&binary, self.sandbox.folder.path());
        command
            .args(arguments)
            .args([
                "--retries",
                "0",
                "--ontology",
                "ontology",
                "--url",
                &server.url,
                "--user",
                &server.user,
            ])
            .args(["--source-database", &self.sandbox.lake, "--graph-database", graph])
            .args(batch_rows.map(|rows| format!("--batch-rows={rows}")))
            .env("ONTOGRAPH_PASSWORD", server.password.expose());
        command
    }

    /// The rows of each view that `expected` names, sorted.
    async fn graph(&self, database: &str, expected: &Graph) -> Result<Vec<Vec<Value>>, String> {
        let mut views = Vec::new();
        let kinds = "* EXCEPT (relationship_kind, source_kind, target_kind)";
        for name in expected.keys() {
            let query = match *name {
                "Item" => match self.design.value {
                    Some(it) => format!(
                        "* EXCEPT value, {} AS {SHOWN} FROM gl_item",
                        rules::shown(it.kind, "value")
                    ),
                    None => "* FROM gl_item".to_owned(),
                },
                "Child" => "id, label FROM gl_child".to_owned(),
                "pairs" => format!("{kinds} FROM gl_edge WHERE relationship_kind = 'LINK'"),
                relationship => format!("{kinds} FROM gl_edge_{}", relationship.to_lowercase()),
            };
            let rows = self
                .warehouse
                .fetch(Statement::new(format!("SELECT {query}")).database(database))
                .await;
            let mut rows: Vec<Value> = rows.map_err(|error| error.to_string())?;
            rows.sort_by_key(Value::to_string);
            views.push(rows);
        }
        Ok(views)
    }

    async fn lake(&self) -> Lake {
        let numbers =
            |rows: Vec<Value>| rows.iter().map(|it| it["banned"].as_i64().unwrap()).collect();
        let mut lake = Lake {
            items: self.stored(Role::Items).await,
            links: self.stored(Role::Links).await,
            notes: self.stored(Role::Notes).await,
            ..Lake::default()
        };
        if self.has_bans() {
            lake.bans = numbers(self.fetch("SELECT banned FROM bans".into()).await);
        }
        if self.design.has_paths {
            let paths: Vec<Value> =
                self.fetch("SELECT * FROM spaces ORDER BY version".into()).await;
            let entry = |it: &Value| {
                (it["version"].as_u64().unwrap(), it["traversal_path"].as_str().unwrap().into())
            };
            lake.paths = paths.iter().map(entry).collect();
        }
        lake
    }

    /// Where an engine combines rows, the server says what comes of them.
    async fn stored(&self, role: Role) -> Vec<Stored> {
        let (Some(table), key) = (self.design.table(role), self.design.key) else {
            return Vec::new();
        };
        let id = if role == Role::Items { key.id("kept.id") } else { "kept.id".into() };
        let path = if self.design.has_paths { "traversal_path" } else { "''" };
        let select = |place: &str, from: String| {
            format!(
                "SELECT {id} AS id, shelf, since, {} AS a, {} AS b, n, label, toDayOfMonth(kept.born) AS day, {path} AS path, \
                 version, deleted, toString({place}) AS place, seq FROM {from}",
                key.id("kept.a"),
                key.id("kept.b"),
            )
        };
        let rest = if table.combines() { " FINAL WHERE sign = 1" } else { "" };
        let keepers = table.keepers();
        let kept = keepers
            .iter()
            .map(|it| select(&format!("'{it} ' || _partition_id"), format!("{it} AS kept{rest}")));
        let waiting =
            format!("{} AS kept WHERE seq NOT IN (SELECT seq FROM {})", table.name(), keepers[0]);
        let waiting = (table.front == Front::Buffer).then(|| select("'memory'", waiting));
        self.fetch(kept.chain(waiting).collect::<Vec<_>>().join(" UNION ALL ")).await
    }

    async fn fetch<T: DeserializeOwned>(&self, query: String) -> Vec<T> {
        let rows = self.warehouse.fetch(Statement::new(&query).database(&self.sandbox.lake)).await;
        rows.unwrap_or_else(|error| panic!("{query}: {error}"))
    }

    async fn execute(&mut self, sql: String) {
        let statement =
            Statement::new(&sql).database(&self.sandbox.lake).setting("mutations_sync", 2);
        let done = self
            .warehouse
            .execute(statement.setting("async_insert", 0).setting("optimize_on_insert", 0))
            .await;
        done.unwrap_or_else(|error| panic!("{sql}: {error}\n{:?}", self.design));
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
