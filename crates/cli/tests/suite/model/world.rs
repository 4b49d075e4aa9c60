//! A real lake and graph, kept in step with the sequences that model them.

use std::collections::BTreeMap;
use std::ops::Range;

use ontograph_indexer::{Cluster, Databases, Indexer, Silent};
use ontograph_ontology::Ontology;
use ontograph_warehouse::{Statement, Warehouse};
use serde_json::Value;

use super::lake::Table::{self, *};
use super::rollups;
use super::sequence::Sequence;
use super::steps::{Run, Step};
use crate::rig::Shards;
use crate::support::{repository, stock_connection, unique_database};

/// A table is changed as often as it is listed.
const CHANGED: [Table; 17] = [
    Paths,
    Paths,
    Paths,
    ProjectPaths,
    Tasks,
    Tasks,
    Tasks,
    Tasks,
    Metrics,
    Mentions,
    Assignments,
    Handovers,
    Members,
    Members,
    Notes,
    Spaces,
    Users,
];

pub struct World {
    pub warehouse: Warehouse,
    cluster: Option<Cluster>,
    pub databases: Databases,
    pub ontology: Ontology,
    pub sequences: Vec<Sequence>,
    moment: i64,
    /// Whether a source has changed since the last whole run.
    is_behind: bool,
}

impl World {
    pub async fn new(seeds: Range<u64>, shards: Option<&Shards>) -> Self {
        let folder = repository("crates/cli/tests/suite/model/ontology");
        let stock = || Warehouse::connect(&stock_connection()).unwrap();
        let world = Self {
            warehouse: shards.map_or_else(stock, |it| it.warehouse(0)),
            cluster: shards.map(Shards::cluster),
            databases: Databases { lake: unique_database("lake"), graph: unique_database("graph") },
            ontology: Ontology::load(&folder).unwrap_or_else(|error| panic!("{error}")).ontology,
            sequences: seeds.map(Sequence::new).collect(),
            moment: 0,
            is_behind: true,
        };
        let create = format!("CREATE DATABASE {}", sql::name(&world.databases.lake));
        world.warehouse.execute(create).await.unwrap();
        for statement in sql::lexer::statements(include_str!("lake.sql")) {
            world.execute(statement).await;
        }
        world
    }

    pub fn indexer(&self) -> Indexer {
        let indexer =
            Indexer::new(self.warehouse.clone(), self.ontology.clone(), self.databases.clone());
        self.cluster.clone().into_iter().fold(indexer, Indexer::on_cluster)
    }

    /// Returns whether the graph must now equal the model.
    pub async fn play(&mut self, step: &Step) -> Result<bool, String> {
        self.moment += 1;
        for sequence in &mut self.sequences {
            sequence.steps.push(format!("{}. {step:?}", self.moment));
        }
        match step {
            Step::Change(count) => self.change(&CHANGED, *count).await,
            Step::Move(count) => self.change(&[Paths, Paths, Paths, ProjectPaths], *count).await,
            Step::Merge(tables) => {
                for table in tables {
                    self.sequences.iter_mut().for_each(|it| it.lake.merge(*table));
                    self.execute(format!("OPTIMIZE TABLE {} FINAL", table.name())).await;
                }
            }
            Step::Delete { table, is_lightweight } => self.delete(*table, *is_lightweight).await,
            Step::Truncate(table) => {
                self.sequences.iter_mut().for_each(|it| it.lake.rows_mut(*table).clear());
                self.execute(format!("TRUNCATE TABLE {}", table.name())).await;
                self.is_behind = true;
            }
            Step::Run(run) => return self.run(run).await,
        }
        Ok(false)
    }

    /// Tells the model that a run has read the hierarchy. Call it after a run of your own.
    pub fn note_run(&mut self) {
        self.sequences.iter_mut().for_each(|it| it.history.look_at(&it.lake));
    }

    pub async fn read(&self, view: &str) -> Vec<Value> {
        let query = format!("SELECT * FROM {}", sql::table(&self.databases.graph, view));
        self.warehouse.fetch(query).await.unwrap()
    }

    pub async fn remove(self) {
        for database in [&self.databases.graph, &self.databases.lake] {
            let drop = format!("DROP DATABASE IF EXISTS {} SYNC", sql::name(database));
            for server in
                [&self.warehouse].into_iter().chain(self.cluster.iter().flat_map(|it| &it.servers))
            {
                server.execute(&drop).await.unwrap();
            }
        }
    }

    async fn run(&mut self, run: &Run) -> Result<bool, String> {
        let (indexer, options) = (self.indexer(), run.options(self.sequences.len()));
        let report = match run.repair {
            true => indexer.repair(&options, &Silent).await,
            false => indexer.index(&options, &Silent).await,
        };
        if let Some(failure) = report.map_err(|error| error.to_string())?.failures().next() {
            return Err(failure.to_string());
        }
        self.note_run();
        rollups::compare(self).await?;
        self.is_behind &= !run.is_whole();
        Ok(!self.is_behind && (run.is_whole() || run.repair))
    }

    async fn change(&mut self, tables: &[Table], count: usize) {
        let mut inserts: BTreeMap<Table, String> = BTreeMap::new();
        for sequence in &mut self.sequences {
            for (table, row) in sequence.change(self.moment, tables, count) {
                *inserts.entry(table).or_default() += &format!("{}\n", row.json(table));
            }
        }
        for (table, lines) in inserts {
            let insert = format!("INSERT INTO {} FORMAT JSONEachRow", table.name());
            self.warehouse.insert(self.statement(insert), lines.as_bytes()).await.unwrap();
            self.is_behind |= !table.gives_paths();
        }
    }

    async fn delete(&mut self, table: Table, is_lightweight: bool) {
        let gone = self.sequences.iter_mut().flat_map(|sequence| sequence.vanish(table));
        let gone = sql::list(gone.map(|row| format!("({}, {})", row.id, row.version)));
        if gone.is_empty() {
            return;
        }
        let (name, version) = (table.name(), if table == Users { "0" } else { "version" });
        let verb = match is_lightweight {
            true => format!("DELETE FROM {name}"),
            false => format!("ALTER TABLE {name} DELETE"),
        };
        self.execute(format!("{verb} WHERE (id, {version}) IN ({gone})")).await;
        self.is_behind = true;
    }

    async fn execute(&self, sql: impl Into<String>) {
        self.warehouse.execute(self.statement(sql)).await.unwrap();
    }

    /// Rows land at once and as written, also when they repeat or replace each other.
    fn statement(&self, sql: impl Into<String>) -> Statement {
        Statement::new(sql)
            .database(&self.databases.lake)
            .setting("async_insert", 0)
            .setting("insert_deduplicate", 0)
            .setting("optimize_on_insert", 0)
            .setting("input_format_skip_unknown_fields", 0)
            .setting("mutations_sync", 2)
    }
}
