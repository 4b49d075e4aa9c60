//! What a move costs, records and reports. Where it puts rows is in `fixtures/scenarios/moves`.

use ontograph_indexer::{Databases, IndexOptions, Indexer, RunReport, Silent};
use ontograph_ontology::{Ontology, SchemaVersion};
use ontograph_testkit::Merges;
use ontograph_warehouse::{Statement, Warehouse};
use serde::Deserialize;

use crate::rig::sweep;
use crate::support::{Sandbox, assert_mentions, warehouse};

const SCHEMA: &str = "
settings:
  etl: { preset: debezium }
  hierarchy: { table: paths, change_table: changes }
";

const JOB: &str = "
node_type: Job
properties: { id: { type: int64 } }
etl: { source: jobs, edges: { parent_id: { to: Job, as: CHILD_OF } } }
";

const LAKE: &str = "
CREATE TABLE paths (id Int64, traversal_path String, version DateTime DEFAULT 1, deleted Bool)
ENGINE = ReplacingMergeTree(version, deleted) ORDER BY id;

CREATE TABLE changes (namespace_id Int64, traversal_path String, timestamp DateTime)
ENGINE = MergeTree ORDER BY namespace_id;

CREATE TABLE jobs (id Int64, traversal_path String, parent_id Int64, version Int64, deleted Bool)
ENGINE = ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id)";

const BOTH: [Merges; 2] = [Merges::Stopped, Merges::BetweenSteps];

struct Site {
    warehouse: Warehouse,
    databases: Databases,
    indexer: Indexer,
    merges: Merges,
    _sandbox: Sandbox,
}

impl Site {
    /// Indexed, with one job for each namespace from 1 on. Job 7 is at `1/7/`.
    async fn new(merges: Merges, namespaces: u64) -> Self {
        let sandbox = Sandbox::new();
        let databases = sandbox.databases();
        let files = [("schema.yaml", SCHEMA), ("nodes/job.yaml", JOB)];
        let files = files.map(|(path, text)| (path.to_owned(), text.as_bytes().to_vec()));
        let ontology = Ontology::from_files(files, SchemaVersion(1)).unwrap().ontology;
        let indexer = Indexer::new(warehouse(), ontology, databases.clone());
        let site = Self { warehouse: warehouse(), databases, indexer, merges, _sandbox: sandbox };
        let create = format!("CREATE DATABASE {}", sql::name(&site.databases.lake));
        site.warehouse.execute(create).await.unwrap();
        for statement in sql::lexer::statements(LAKE) {
            site.execute(statement).await;
        }
        let rows =
            format!("SELECT number, concat('1/', number, '/') FROM numbers(1, {namespaces})");
        for table in ["paths", "jobs"] {
            site.insert(table, &format!("(id, traversal_path) {rows}")).await;
        }
        site.index().await;
        site
    }

    async fn execute(&self, sql: impl Into<String>) {
        let statement = Statement::new(sql).database(&self.databases.lake);
        self.warehouse.execute(statement.setting("async_insert", 0)).await.unwrap();
    }

    async fn insert(&self, table: &str, rows: &str) {
        if self.merges == Merges::Stopped {
            self.execute(format!("SYSTEM STOP MERGES {}", sql::table(&self.databases.lake, table)))
                .await;
        }
        self.execute(format!("INSERT INTO {table} {rows}")).await;
        if self.merges == Merges::BetweenSteps {
            self.execute(format!("OPTIMIZE TABLE {table} FINAL")).await;
        }
    }

    async fn index(&self) -> RunReport {
        sound(self.indexer.index(&IndexOptions::default(), &Silent).await.unwrap())
    }

    async fn repair(&self) -> RunReport {
        sound(self.indexer.repair(&IndexOptions::default(), &Silent).await.unwrap())
    }

    /// The values of an expression over a table of the graph, as sorted text.
    async fn read(&self, expression: &str, from: &str) -> Vec<String> {
        #[derive(Deserialize)]
        struct Row {
            text: String,
        }
        let query = format!("SELECT toString({expression}) AS text FROM {from} ORDER BY text");
        let rows =
            self.warehouse.fetch::<Row>(Statement::new(query).database(&self.databases.graph));
        rows.await.unwrap().into_iter().map(|row| row.text).collect()
    }

    /// Checks that each job's edge is where the job is.
    async fn paths(&self) -> Vec<String> {
        let paths = self.read("traversal_path", "gl_job").await;
        assert_eq!(self.read("traversal_path", "gl_edge").await, paths);
        paths
    }
}

fn sound(report: RunReport) -> RunReport {
    assert_eq!(report.failures().count(), 0, "{report:?}");
    report
}

#[tokio::test]
async fn a_thousand_moves_take_no_more_statements_than_one() {
    for merges in sweep::sample(BOTH, 2) {
        let site = Site::new(merges, 1001).await;
        let mut statements = Vec::new();
        for (first, count, in_all) in [(1, 1, 1), (2, 1000, 1001)] {
            let moves =
                format!("SELECT number, concat('2/', number), 2, 0 FROM numbers({first}, {count})");
            site.insert("paths", &moves).await;
            statements.push(site.index().await.cost.statements);
            let paths = site.paths().await;
            assert_eq!(paths.len(), 1001);
            assert_eq!(paths.iter().filter(|path| path.starts_with("2/")).count(), in_all);
        }
        assert!(statements[1] <= statements[0], "{statements:?}");
    }
}

#[tokio::test]
async fn a_malformed_path_is_skipped_and_reported_and_blocks_no_other_namespace() {
    for merges in sweep::sample(BOTH, 2) {
        let site = Site::new(merges, 5).await;
        let moves =
            "VALUES (1, '2/x/1/', 2, 0), (2, '2//2/', 2, 0), (3, '2/30/', 2, 0), (4, '2/4/', 2, 0)";
        site.insert("paths", moves).await;
        site.insert("changes", "VALUES (5, 'two/5/', 2)").await;
        assert_mentions(
            site.index().await.warnings.join("\n"),
            &["3 entries of `paths`", "2/x/1/", "2//2/", "2/30/", "1 entry of `changes`", "two/5/"],
        );
        assert_eq!(site.paths().await, ["1/1/", "1/2/", "1/3/", "1/5/", "2/4/"]);

        site.insert("paths", "VALUES (1, '2/1/', 3, 0)").await;
        site.index().await;
        assert_eq!(site.paths().await, ["1/2/", "1/3/", "1/5/", "2/1/", "2/4/"]);
    }
}

#[tokio::test]
async fn a_change_with_no_current_path_is_skipped_and_reported_and_blocks_no_other_namespace() {
    for merges in sweep::sample(BOTH, 2) {
        let site = Site::new(merges, 1).await;
        site.insert("jobs", "(id, traversal_path) VALUES (9, '1/9/')").await;
        site.insert("changes", "VALUES (9, '2/9/', 2), (1, '2/1/', 2)").await;
        let warnings = site.index().await.warnings.join("\n");
        assert_mentions(warnings, &["1 entry of `changes`", "9 at \"2/9/\"", "no current path"]);
        assert_eq!(site.paths().await, ["1/9/", "2/1/"]);

        site.insert("paths", "VALUES (9, '2/9/', 3, 0)").await;
        assert_eq!(site.index().await.warnings, [""; 0]);
        assert_eq!(site.paths().await, ["2/1/", "2/9/"]);
    }
}

#[tokio::test]
async fn a_hierarchy_row_outranks_an_older_change_that_arrives_after_it() {
    let site = Site::new(Merges::Stopped, 1).await;
    site.insert("paths", "VALUES (1, '1/1/', 5, 0)").await;
    site.index().await;
    site.insert("changes", "VALUES (1, '2/1/', 3)").await;
    site.index().await;
    assert_eq!(site.paths().await, ["1/1/"]);
}

#[tokio::test]
async fn the_hierarchys_own_winner_is_current_at_an_equal_or_an_older_version() {
    let site = Site::new(Merges::BetweenSteps, 2).await;
    site.insert("paths", "VALUES (1, '2/1/', 1, 0), (2, '2/2/', 5, 0)").await;
    site.index().await;
    assert_eq!(site.paths().await, ["2/1/", "2/2/"]);

    site.execute("TRUNCATE TABLE paths").await;
    site.insert("paths", "VALUES (2, '3/2/', 3, 0)").await;
    site.index().await;
    assert_eq!(site.paths().await, ["2/1/", "3/2/"]);
}

#[tokio::test]
async fn the_history_is_append_only_and_a_second_repair_writes_nothing() {
    for merges in sweep::sample(BOTH, 2) {
        let site = Site::new(merges, 2).await;
        let history = async || site.read("tuple(*)", "traversal_path_changes").await;
        for (path, version) in [("2/1/", 2), ("1/1/", 3)] {
            let before = history().await;
            site.insert("paths", &format!("VALUES (1, '{path}', {version}, 0)")).await;
            let written = site.repair().await.written;
            let written: Vec<_> =
                written.iter().map(|it| (&*it.name, it.live, it.removed)).collect();
            assert_eq!(written, [("Job", 1, 1), ("CHILD_OF", 1, 1)]);
            let after = history().await;
            assert!(before.iter().all(|entry| after.contains(entry)), "{before:?} {after:?}");
        }
        let entries = "(namespace_id, toUnixTimestamp(timestamp), traversal_path)";
        assert_eq!(
            site.read(entries, "traversal_path_changes").await,
            ["(1,1,'1/1/')", "(1,2,'2/1/')", "(1,3,'1/1/')", "(2,1,'1/2/')"]
        );

        // Any write to these tables would raise their newest stamp.
        let stamps = "merge('^v1_|_ledger_') GROUP BY _table";
        let state = async || (history().await, site.read("(_table, max(_version))", stamps).await);
        let before = state().await;
        assert_eq!(before.1.len(), 3);
        assert_eq!(site.repair().await.written, []);
        assert_eq!(state().await, before);

        let mut rebuild = IndexOptions::default();
        rebuild.full = true;
        sound(site.indexer.index(&rebuild, &Silent).await.unwrap());
        assert_eq!(history().await, before.0);
    }
}
