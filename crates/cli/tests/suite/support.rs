//! The shared ClickHouse, and the real binary pointed at it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use ontograph_indexer::Databases;
use ontograph_testkit::Server;
use ontograph_warehouse::{Connection, Engine, EngineOptions, Warehouse};

pub const BINARY: &str = env!("CARGO_BIN_EXE_ontograph");

/// On tables of a few rows, threads and compiled expressions cost more than they save. No test reads
/// a query's profile or cuts the power. A run leaves settings of these kinds as it finds them.
const SMALL_TABLES: [(&str, &str); 13] = [
    ("max_threads", "1"),
    ("max_parsing_threads", "1"),
    ("min_count_to_compile_expression", "1000000"),
    ("min_count_to_compile_aggregate_expression", "1000000"),
    ("min_count_to_compile_sort_description", "1000000"),
    ("local_filesystem_read_method", "pread"),
    ("log_queries_min_type", "QUERY_FINISH"),
    ("log_processors_profiles", "0"),
    ("log_query_views", "0"),
    ("query_profiler_real_time_period_ns", "0"),
    ("query_profiler_cpu_time_period_ns", "0"),
    ("memory_profiler_step", "0"),
    ("fsync_metadata", "0"),
];

static SHARED: OnceLock<Connection> = OnceLock::new();

/// A throwaway engine that is tuned for small tables.
pub fn tuned_engine() -> EngineOptions {
    let is_stock = std::env::var_os("ONTOGRAPH_TEST_STOCK_ENGINE").is_some();
    let settings = SMALL_TABLES.iter().filter(|_| !is_stock);
    let settings = settings.map(|&(name, value)| (name.into(), value.into())).collect();
    EngineOptions { settings, ..EngineOptions::new(BINARY) }
}

/// A [tuned](tuned_engine) engine, unless `ONTOGRAPH_TEST_URL` or `ONTOGRAPH_TEST_CONTAINER` names a
/// server.
pub fn connection() -> Connection {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| Engine::start(tuned_engine()).unwrap());
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let choose = || match is_set("ONTOGRAPH_TEST_URL") || is_set("ONTOGRAPH_TEST_CONTAINER") {
        true => stock_connection(),
        false => ENGINE.connection(),
    };
    SHARED.get_or_init(choose).clone()
}

/// The same with the settings that users get, for tests that threads or compiled code could upset.
pub fn stock_connection() -> Connection {
    static SERVER: LazyLock<Server> = LazyLock::new(|| {
        Server::from_environment(BINARY).unwrap_or_else(|error| panic!("{error}"))
    });
    SERVER.connection()
}

/// A new pool each time, since each test has a runtime of its own.
pub fn warehouse() -> Warehouse {
    Warehouse::connect(&connection()).unwrap()
}

/// A database name that no other test or run uses. The database is not created.
pub fn unique_database(prefix: &str) -> String {
    static RUN: LazyLock<u128> =
        LazyLock::new(|| SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros());
    static NEXT: AtomicU32 = AtomicU32::new(0);
    format!("{prefix}_{:x}_{}", *RUN, NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A number from the environment.
pub fn variable(name: &str, default: u64) -> u64 {
    let parse = |text: String| text.parse().unwrap_or_else(|_| panic!("{name} must be a number"));
    std::env::var(name).map_or(default, parse)
}

/// A path from the repository's root.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// The binary in `folder`, with none of the developer's own options.
pub fn bare_command(folder: &Path) -> Command {
    bare_command_of(Path::new(BINARY), folder)
}

pub fn bare_command_of(binary: &Path, folder: &Path) -> Command {
    let mut command = Command::new(binary);
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("ONTOGRAPH_") && name != "ONTOGRAPH_LIBCHDB" {
            command.env_remove(name);
        }
    }
    command.current_dir(folder).stdin(Stdio::null());
    command
}

/// A user's working folder, with a lake and a graph of its own on the shared ClickHouse.
pub struct Sandbox {
    pub folder: tempfile::TempDir,
    pub lake: String,
    pub graph: String,
    /// Where they are instead, if that server outlives the test.
    pub server: Option<Connection>,
    /// The names as they were made. A test may put others in their place, which are not its to drop.
    own: [String; 2],
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (lake, graph) = (unique_database("lake"), unique_database("graph"));
        Self { folder, own: [graph.clone(), lake.clone()], lake, graph, server: None }
    }

    pub fn databases(&self) -> Databases {
        Databases { lake: self.lake.clone(), graph: self.graph.clone() }
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let connection = connection();
        let mut command = bare_command(self.folder.path());
        command
            .args(arguments)
            .env("ONTOGRAPH_URL", &connection.url)
            .env("ONTOGRAPH_USER", &connection.user)
            .env("ONTOGRAPH_PASSWORD", connection.password.expose())
            .env("ONTOGRAPH_SOURCE_DATABASE", &self.lake)
            .env("ONTOGRAPH_GRAPH_DATABASE", &self.graph);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        run(&mut self.command(arguments))
    }
}

/// Even an idle table costs the server time, and the suite makes thousands.
impl Drop for Sandbox {
    fn drop(&mut self) {
        let server = self.server.take().or_else(|| SHARED.get().cloned());
        let Some(server) = server.filter(|_| !std::thread::panicking()) else { return };
        let drop_both = || async {
            let warehouse = Warehouse::connect(&server).unwrap();
            for database in &self.own {
                warehouse.execute(format!("DROP DATABASE IF EXISTS {database}")).await.unwrap();
            }
        };
        // The test's own runtime cannot wait here.
        std::thread::scope(|scope| {
            scope.spawn(|| tokio::runtime::Runtime::new().unwrap().block_on(drop_both()));
        });
    }
}

pub fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    Outcome {
        code: output.status.code(),
        stdout: String::from_utf8_lossy(&output.stdout).into(),
        stderr: String::from_utf8_lossy(&output.stderr).into(),
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts success, and returns standard output.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts the exit code, and returns standard error.
    #[track_caller]
    pub fn failure(self, code: i32) -> String {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self.stderr
    }
}

#[track_caller]
pub fn assert_mentions(text: impl ToString, expected: &[&str]) {
    let text = text.to_string();
    for words in expected {
        assert!(text.contains(words), "expected `{words}` in: {text}");
    }
}
