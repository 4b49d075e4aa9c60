//! Two engine processes that form the cluster `two`.

use std::fs;
use std::net::TcpListener;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

use ontograph_indexer::Cluster;
use ontograph_warehouse::{Connection, Engine, EngineOptions, Warehouse};
use tempfile::TempDir;

use crate::support::{BINARY, run};

const PASSWORD: &str = "shared-by-the-shards";

pub struct Shards {
    engines: [Mutex<Option<Engine>>; 2],
    pub connections: [Connection; 2],
    http_ports: [u16; 2],
    native_ports: [u16; 2],
    folder: TempDir,
}

/// For the tests that stop no shard.
pub fn shared_shards() -> &'static Shards {
    static SHARDS: LazyLock<Shards> = LazyLock::new(|| Shards::start(2));
    &SHARDS
}

impl Shards {
    /// Only the first `members` of the two are in the cluster.
    pub fn start(members: usize) -> Self {
        // Each must know the other's port before either starts.
        let listeners = [(); 4].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [a, b, native @ ..] = listeners.map(|it| it.local_addr().unwrap().port());
        // A static is never dropped, so its folder must be one that `cargo clean` removes.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let connections = [a, b].map(|port| Connection {
            user: "admin".into(),
            password: ontograph_warehouse::Secret::new(PASSWORD),
            ..Connection::new(format!("http://127.0.0.1:{port}"))
        });
        let shards = Self {
            engines: Default::default(),
            connections,
            http_ports: [a, b],
            native_ports: native,
            folder,
        };
        shards.configure(members);
        (0..2).for_each(|shard| shards.resume(shard));
        shards
    }

    /// Takes effect as each engine next starts.
    pub fn configure(&self, members: usize) {
        self.arrange(&[0, 1][..members]);
    }

    /// The same, with the engines in this order.
    pub fn arrange(&self, order: &[usize]) {
        let shards = self.native_ports.map(|port| {
            format!(
                "<shard><replica><host>127.0.0.1</host><port>{port}</port>\
                 <user>admin</user><password>{PASSWORD}</password></replica></shard>"
            )
        });
        let servers = format!(
            "<remote_servers><two>{}</two></remote_servers>",
            order.iter().map(|at| shards[*at].as_str()).collect::<String>()
        );
        for (shard, port) in self.native_ports.iter().enumerate() {
            let engine = self.folder.path().join(format!("{shard}/engine"));
            fs::create_dir_all(engine.join("config.d")).unwrap();
            fs::write(engine.join("password"), PASSWORD).unwrap();
            let config = format!("<clickhouse><tcp_port>{port}</tcp_port>{servers}</clickhouse>");
            fs::write(engine.join("config.d/cluster.xml"), config).unwrap();
        }
    }

    pub fn with_engine<T>(&self, shard: usize, work: impl FnOnce(&Engine) -> T) -> T {
        work(self.engines[shard].lock().unwrap().as_ref().unwrap())
    }

    pub fn warehouse(&self, shard: usize) -> Warehouse {
        Warehouse::connect(&self.connections[shard]).unwrap()
    }

    pub fn cluster(&self) -> Cluster {
        let mut cluster = Cluster::named("two");
        cluster.servers = vec![self.warehouse(0), self.warehouse(1)];
        cluster
    }

    /// The same, as `ontograph.yaml` says it.
    pub fn settings(&self) -> String {
        let [first, second] = self.connections.each_ref().map(|it| &it.url);
        format!("cluster: {{ name: two, servers: ['{second}', '{first}'] }}")
    }

    pub fn kill(&self, shard: usize) {
        kill(&self.engines[shard].lock().unwrap().take().unwrap());
    }

    pub fn resume(&self, shard: usize) {
        let engine = Engine::start(EngineOptions {
            data_dir: Some(self.folder.path().join(shard.to_string())),
            port: Some(self.http_ports[shard]),
            ..EngineOptions::new(BINARY)
        });
        *self.engines[shard].lock().unwrap() = Some(engine.unwrap());
        self.listen(shard);
    }

    /// For the other shard. An engine forgets it when it restarts.
    pub fn listen(&self, shard: usize) {
        let Connection { url, user, .. } = &self.connections[shard];
        let mut listen = crate::support::bare_command(self.folder.path());
        listen.args(["sql", "SYSTEM START LISTEN TCP", "--graph-database=default"]);
        run(listen.args(["--url", url, "--user", user]).env("ONTOGRAPH_PASSWORD", PASSWORD))
            .success();
    }
}

/// It gets no time to write anything.
pub fn kill(engine: &Engine) {
    let status = fs::read_to_string(engine.folder().join("data/status")).unwrap();
    let pid = status.lines().find_map(|line| line.strip_prefix("PID: ")).unwrap();
    run(Command::new("sh").args(["-c", &format!("kill -KILL {pid}")])).success();
    while engine.is_running() {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}
