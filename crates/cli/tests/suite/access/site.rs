//! A graph of tenants 1 and 10, and the ways to read it.

use ontograph_indexer::{Databases, Reader, Tenant};
use ontograph_warehouse::{Connection, Engine, EngineOptions, Secret, Statement, Warehouse};
use serde::Deserialize;

use crate::rig::{Proxy, Request, World};
use crate::support;

pub const ACCESS_DENIED: u32 = 497;

pub const FILES: [(&str, &str); 8] = [
    ("schema.yaml", "settings: { etl: { preset: siphon }, hierarchy: { table: paths } }"),
    (
        "nodes/job.yaml",
        "node_type: Job
properties: { id: { type: int64 }, at: { type: timestamp, source: _siphon_replicated_at } }
etl: { source: jobs, edges: { user_id: { to: User, as: BY } } }",
    ),
    (
        "nodes/user.yaml",
        "node_type: User
tenant_column: org
shared: true
properties:
  id: { type: int64 }
  org: { type: int64, nullable: true }
  email: { type: string, admin_only: true }
  at: { type: timestamp, source: _siphon_replicated_at }
etl: { source: users, scope: global }",
    ),
    // Every tenant may read it, and its engine leaves tombstones in.
    (
        "nodes/license.yaml",
        "node_type: License
shared: true
properties: { id: { type: int64 } }
storage: { version_only_engine: true }
etl: { source: users, scope: global }",
    ),
    // No tenant may, although it has a path.
    (
        "nodes/token.yaml",
        "node_type: Token
properties: { id: { type: int64 }, traversal_path: { type: string } }
etl: { source: users, scope: global }",
    ),
    (
        "edges/reviews.yaml",
        "properties: { remark: { type: string, admin_only: true } }
etl: { source: jobs, from: { id: id, type: Job }, to: { id: user_id, type: User } }",
    ),
    ("queries/jobs.yaml", "description: Jobs\nsql: SELECT id FROM gl_job ORDER BY id"),
    ("SCHEMA_VERSION", "1"),
];

/// A second version adds it.
pub const NOTE: &str =
    "node_type: Note\nproperties: { id: { type: int64 } }\netl: { source: jobs }";

/// Job 4 has no owner, and user 23 no tenant.
pub const LAKE: &str = "
    CREATE TABLE paths (id Int64, traversal_path String, version DateTime64(6) DEFAULT now64(6)) ORDER BY id;
    CREATE TABLE jobs (id Int64, traversal_path String, user_id Int64, remark String,
        _siphon_replicated_at DateTime64(6) DEFAULT now64(6), _siphon_deleted Bool)
    ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted) ORDER BY (traversal_path, id);
    CREATE TABLE users (id Int64, org Nullable(Int64), email String,
        _siphon_replicated_at DateTime64(6) DEFAULT now64(6), _siphon_deleted Bool)
    ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted) ORDER BY id;
    INSERT INTO paths (id, traversal_path) VALUES (5, '1/5/'), (6, '10/6/'), (7, '1/7/');
    INSERT INTO jobs (id, traversal_path) VALUES (1, '1/5/'), (2, '10/6/'), (3, '1/7/'), (4, '0/'), (5, '1/5/');
    INSERT INTO users (id, org) VALUES (21, 1), (22, 10), (23, NULL), (24, 1), (25, 1)";

/// Of the server that the tests share.
pub async fn is_too_old_for_tenants() -> bool {
    let query =
        "SELECT 1 WHERE arrayMap(x -> toUInt32OrZero(x), splitByChar('.', version())) < [25, 12]";
    !support::warehouse().fetch::<serde::de::IgnoredAny>(query).await.unwrap().is_empty()
}

pub struct Site {
    pub world: World,
    /// Ours alone, since it is restarted.
    pub engine: Option<Engine>,
    _proxy: Option<Proxy>,
    _data: tempfile::TempDir,
}

impl Site {
    /// On the server that the tests are given, with access applied before the first build. Without
    /// one that can keep tenants apart, on an engine.
    pub async fn anywhere() -> Self {
        let is_given = |name| std::env::var(name).is_ok_and(|value| !value.is_empty());
        let has_server = is_given("ONTOGRAPH_TEST_URL") || is_given("ONTOGRAPH_TEST_CONTAINER");
        if !has_server || is_too_old_for_tenants().await {
            return Self::embedded().await;
        }
        let site =
            Self::on(support::connection(), None, tempfile::tempdir().unwrap(), (&FILES, LAKE))
                .await;
        let Connection { user, password, .. } = site.login();
        site.world.sql(&format!("CREATE USER {user} IDENTIFIED BY '{}'", password.expose())).await;
        for _ in 0..2 {
            site.world.run(&["access", "apply", "--reader", &user]).success();
        }
        site
    }

    pub async fn embedded() -> Self {
        Self::embedded_with(&FILES, LAKE).await
    }

    pub async fn embedded_with(files: &[(&str, &str)], lake: &str) -> Self {
        let data = tempfile::tempdir().unwrap();
        let data_dir = Some(data.path().into());
        let engine = Engine::start(EngineOptions { data_dir, ..support::tuned_engine() }).unwrap();
        Self::on(engine.connection(), Some(engine), data, (files, lake)).await
    }

    async fn on(
        connection: Connection,
        engine: Option<Engine>,
        data: tempfile::TempDir,
        (files, lake): (&[(&str, &str)], &str),
    ) -> Self {
        // It closes each connection. A restart of the engine would wait for an idle one.
        let proxy = engine.as_ref().map(|_| Proxy::new(&connection, Request::forward));
        let connection = proxy.as_ref().map_or(connection, |proxy| proxy.connection().clone());
        let world = World::on(&connection, connection.clone(), files, lake).await;
        Self { world, engine, _proxy: proxy, _data: data }
    }

    pub fn databases(&self) -> Databases {
        self.world.sandbox.databases()
    }

    pub fn role(&self, suffix: &str) -> String {
        format!("ontograph_{}_{suffix}", self.world.sandbox.graph)
    }

    /// A user who holds every tenant's role.
    pub fn login(&self) -> Connection {
        match &self.engine {
            Some(engine) => engine.reader_connection(&self.role("reader")),
            None => {
                // The server's URL may hold the administrator's login.
                let mut url = url::Url::parse(&self.world.connection().url).unwrap();
                url.set_query(None);
                url.set_password(None).and(url.set_username("")).unwrap();
                let (user, password) = (self.role("app"), Secret::new("Reader-1-password"));
                Connection { url: url.into(), user, password, ..self.world.connection().clone() }
            }
        }
    }

    pub async fn reader(&self, tenant: u64) -> Warehouse {
        let (databases, tenant) = (self.databases(), Tenant::try_from(tenant).unwrap());
        let login = Warehouse::connect(&self.login()).unwrap();
        let reader = match &self.engine {
            Some(engine) => Reader::on_engine(engine, &databases, tenant).await,
            None => Reader::on_server(&login, &databases, tenant).await,
        };
        reader.unwrap_or_else(|error| panic!("{error}")).warehouse().clone()
    }

    /// The query's `id`s, sorted, or `None` if it is denied.
    pub async fn ids(&self, reader: &Warehouse, query: &str) -> Option<Vec<i64>> {
        #[derive(Deserialize)]
        struct Row {
            id: i64,
        }
        match reader.fetch::<Row>(Statement::new(query).database(&self.world.sandbox.graph)).await {
            Ok(rows) => {
                let mut ids: Vec<_> = rows.iter().map(|row| row.id).collect();
                ids.sort();
                Some(ids)
            }
            Err(error) if error.code() == Some(ACCESS_DENIED) => None,
            Err(error) => panic!("{query}: {error}"),
        }
    }

    /// Every table and view in the graph's database.
    pub async fn tables(&self) -> Vec<String> {
        self.world.rows("SELECT name FROM system.tables WHERE database = currentDatabase()").await
    }
}
