//! The embedded engine's life, as commands start and stop it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use ontograph_warehouse::{Connection, Engine, EngineOptions, EngineUser, Warehouse};
use serde_json::{Value, json};

use crate::support::{BINARY, Outcome, assert_mentions, bare_command, run};

fn ontograph(folder: &Path, arguments: &[&str]) -> Outcome {
    run(bare_command(folder).args(arguments))
}

/// `engine serve`, once it has printed its login.
struct Server {
    process: Child,
    url: String,
    user: String,
    password_file: String,
}

impl Server {
    fn start(folder: &Path) -> Self {
        let mut command = bare_command(folder);
        command.args(["engine", "serve"]).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().unwrap();
        let mut lines = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        let mut value = || lines.next().unwrap().unwrap().split_once(':').unwrap().1.trim().into();
        let (url, user, password_file) = (value(), value(), value());
        Self { process, url, user, password_file }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The engine holds this lock for as long as its process lives.
fn is_running(folder: &Path) -> bool {
    File::open(folder.join(".ontograph/engine/host.lock")).unwrap().try_lock().is_err()
}

#[test]
fn data_outlives_the_engine_which_ends_with_its_command() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("t.csv"), "id\n7\n").unwrap();
    ontograph(folder, &["load", "t.csv"]).success();
    assert!(!is_running(folder));
    assert_eq!(
        ontograph(folder, &["sql", "SELECT id FROM lake.t", "--format", "csv"]).success(),
        "id\n7\n"
    );

    let mode = |path| fs::metadata(folder.join(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(".ontograph/engine"), mode(".ontograph/engine/password")), (0o700, 0o600));
}

/// Its prompt makes its history file private, which as root would break a shared `/dev/null`.
#[test]
fn the_engine_keeps_its_history_in_its_own_folder() {
    let changed_at = || fs::metadata("/dev/null").map(|it| (it.ctime(), it.ctime_nsec())).unwrap();
    let (folder, before) = (tempfile::tempdir().unwrap(), changed_at());
    ontograph(folder.path(), &["sql", "SELECT 1"]).success();
    assert!(folder.path().join(".ontograph/engine/history").is_file());
    assert_eq!(changed_at(), before);
}

#[test]
fn serve_is_shared_needs_its_password_and_stops_on_a_signal() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut server = Server::start(folder);
    let port = ["sql", "SELECT getServerPort('http_port') AS port", "--format", "csv"];
    let expected = format!("port\n{}\n", server.url.rsplit(':').next().unwrap());
    assert_eq!(ontograph(folder, &port).success(), expected);

    let remote =
        |login: &[&str]| ontograph(folder, &[&port[..], &["--url", &server.url], login].concat());
    assert_eq!(
        remote(&["--user", &server.user, "--password-file", &server.password_file]).success(),
        expected
    );
    assert_mentions(remote(&["--user", &server.user]).failure(1), &["wrong password"]);
    remote(&[]).failure(1);

    run(Command::new("sh").args(["-c", &format!("kill -TERM {}", server.process.id())])).success();
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
    assert!(!is_running(folder));
}

#[test]
fn serve_goes_on_when_a_command_is_killed_in_the_middle_of_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let mut server = Server::start(folder);
    let login =
        ["--url", &server.url, "--user", &server.user, "--password-file", &server.password_file];
    let sql = |text| ontograph(folder, &[&["sql", text, "--format", "csv"][..], &login].concat());
    // Only a restart empties it.
    sql("CREATE TABLE default.t ENGINE = Memory AS SELECT 1 AS id").success();
    let count = "SELECT count() AS n FROM default.t";
    assert_eq!(sql(count).success(), "n\n1\n");

    // The command has asked the host to end, and will not start the next.
    fs::write(folder.join(".ontograph/engine/restart"), "").unwrap();
    let is_back = (0..2400).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        assert_eq!(server.process.try_wait().unwrap(), None);
        sql(count).stdout == "n\n0\n"
    });
    assert!(is_back);
}

#[test]
fn the_engine_stops_when_its_parent_is_killed() {
    let folder = tempfile::tempdir().unwrap();
    let server = Server::start(folder.path());
    assert!(is_running(folder.path()));
    drop(server);
    let has_stopped = (0..2400).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        !is_running(folder.path())
    });
    assert!(has_stopped);
    ontograph(folder.path(), &["sql", "SELECT 1"]).success();
}

#[test]
fn an_engine_whose_port_is_taken_ends_although_another_command_waits_for_one() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::create_dir_all(folder.join(".ontograph/engine")).unwrap();
    // Every command that needs the engine holds this lock.
    let waiting = File::create(folder.join(".ontograph/engine/presence.lock")).unwrap();
    waiting.lock_shared().unwrap();

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    assert_mentions(
        ontograph(folder, &["engine", "serve", "--port", &port]).failure(1),
        &[&port, "is taken"],
    );
    assert!(!is_running(folder));
    ontograph(folder, &["sql", "SELECT 1"]).success();
}

#[test]
fn an_engine_that_runs_out_of_files_ends() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    ontograph(folder, &["sql", "SELECT 1"]).success();
    for limit in [17, 21] {
        let script = format!("ulimit -n {limit}; exec \"$0\" sql 'SELECT 1'");
        let mut command = Command::new("sh");
        command.args(["-c", &script, BINARY]).current_dir(folder);
        for (name, _) in bare_command(folder).get_envs().filter(|(_, value)| value.is_none()) {
            command.env_remove(name);
        }
        assert_mentions(run(&mut command).failure(1), &["Too many open files"]);
        assert!(!is_running(folder));
    }
}

#[test]
fn an_engine_that_cannot_start_says_why() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("text.so"), "no library").unwrap();
    for (library, cause) in [("none.so", "not a file"), ("text.so", "did not start")] {
        let outcome =
            run(bare_command(folder).args(["sql", "SELECT 1"]).env("ONTOGRAPH_LIBCHDB", library));
        assert_mentions(outcome.failure(1), &[library, cause]);
    }
    let in_a_file = ontograph(folder, &["sql", "SELECT 1", "--data-dir", "text.so"]);
    assert_mentions(in_a_file.failure(1), &["cannot use", "text.so"]);
}

#[test]
fn a_throwaway_engine_takes_its_folder_along_although_a_connection_is_open() {
    let engine = Engine::throwaway(BINARY).unwrap();
    let mut client = TcpStream::connect(&engine.connection().url["http://".len()..]).unwrap();
    client.write_all(b"GET /ping HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    client.read_exact(&mut [0]).unwrap();
    let folder = engine.folder().to_owned();
    assert!(folder.exists());
    drop(engine);
    assert!(!folder.exists());
}

#[tokio::test]
async fn options_configure_the_server_and_each_users_profile() {
    let user = EngineUser {
        name: "ann".into(),
        grants: vec!["GRANT staff".into(), "GRANT SELECT ON system.macros".into()],
        settings: vec![("max_threads".into(), "7".into())],
        fixed_settings: vec![("max_block_size".into(), "9".into())],
        ..Default::default()
    };
    let engine = Engine::start(EngineOptions {
        users: vec![user],
        roles: vec!["staff".into()],
        server_xml: "<macros><shard>east</shard></macros>".into(),
        ..EngineOptions::new(BINARY)
    });
    let engine = engine.unwrap();
    let login = Connection { user: "ann".into(), ..Connection::new(engine.connection().url) };
    let ann = Warehouse::connect(&login).unwrap();

    let seen = "SELECT getMacro('shard') AS shard, currentRoles() AS roles, \
                toString((getSetting('max_threads'), getSetting('max_block_size'))) AS settings";
    assert_eq!(
        ann.fetch::<Value>(seen).await.unwrap(),
        [json!({ "shard": "east", "roles": ["staff"], "settings": "(7,9)" })]
    );
    ann.fetch::<Value>("SELECT 1 SETTINGS max_threads = 1").await.unwrap();
    let refused = ann.fetch::<Value>("SELECT 1 SETTINGS max_block_size = 1").await.unwrap_err();
    assert_mentions(refused, &["max_block_size should not be changed"]);
}
