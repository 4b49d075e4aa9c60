//! One writer at a time, and what becomes of the statements of a run that has ended.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};

use ontograph_warehouse::Connection;

use crate::rig::{Gate, Proxy, Rights, World, items, sweep, until};
use crate::support::assert_mentions;

/// The binary, in the background.
struct Run {
    process: Child,
    notes: BufReader<ChildStderr>,
}

impl Run {
    fn start(world: &World, connection: &Connection, lease: &str) -> Self {
        let mut command = world.command_through(connection, &["index", "--lease", lease]);
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        Self { notes: BufReader::new(process.stderr.take().unwrap()), process }
    }

    fn name(&self) -> String {
        format!("process {} on ", self.process.id())
    }

    fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.process.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    fn waits_for(&mut self) -> String {
        let mut lines = (&mut self.notes).lines().map(Result::unwrap);
        lines.find(|line| line.contains("Waiting for")).expect("it did not wait")
    }

    #[track_caller]
    fn ends_with(mut self, code: Option<i32>) -> String {
        let mut notes = String::new();
        self.notes.read_to_string(&mut notes).unwrap();
        assert_eq!(self.process.wait().unwrap().code(), code, "{notes}");
        notes
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A graph that is one change behind its lake.
async fn behind(rights: Rights) -> World {
    let world = items::world(rights).await;
    items::put(&world, "(1, 'a', 7)").await;
    world.index().await;
    items::put(&world, "(1, 'b', 8)").await;
    world
}

async fn endless_statements(world: &World) -> String {
    let query = "SELECT count() FROM system.processes WHERE query LIKE 'INSERT%sleepEachRow%' \
                 AND position(query, currentDatabase() || '.') > 0";
    world.value(query).await
}

/// A run that has written its edges, and whose insert of nodes runs on the server for ever.
async fn stuck(world: &World) -> (Run, Proxy) {
    let proxy = Proxy::new(world.connection(), |request| {
        let endless = "(SELECT count() FROM numbers(1e9) WHERE sleepEachRow(0.02) SETTINGS max_block_size = 1) = 0";
        if request.fills("gl_item") { request.only_where(endless) } else { request }.forward()
    });
    let run = Run::start(world, proxy.connection(), "1h");
    until(async || {
        endless_statements(world).await == "1" && items::graph(world).await == "1:a 1>8"
    })
    .await;
    (run, proxy)
}

#[tokio::test]
async fn a_killed_run_is_replaced_at_once_and_its_statement_stopped() {
    for rights in sweep::sample([Rights::Least, Rights::All], 2) {
        let world = behind(rights).await;
        let (run, _proxy) = stuck(&world).await;
        run.signal("KILL");
        run.ends_with(None);
        assert_eq!(endless_statements(&world).await, "1");

        // Nor is the statement forgotten if the successor dies before it has stopped it.
        let (gate, proxy) = Gate::before(world.connection(), |it| it.sql().starts_with("KILL"));
        let run = Run::start(&world, proxy.connection(), "1h");
        gate.wait_until_reached();
        run.signal("KILL");
        run.ends_with(None);

        items::put(&world, "(1, 'c', 9)").await;
        world.run(&["index", "--wait", "0"]).success();
        assert_eq!(endless_statements(&world).await, "0");
        assert_eq!(items::graph(&world).await, "1:c 1>9");
        gate.open();
    }
}

#[tokio::test]
async fn ctrl_c_stops_the_statement_on_the_server_and_frees_the_lease() {
    for (rights, signal) in [(Rights::Least, "INT"), (Rights::All, "TERM")] {
        let world = behind(rights).await;
        let (run, _proxy) = stuck(&world).await;
        run.signal(signal);
        assert_mentions(run.ends_with(Some(130)), &["interrupted"]);
        assert_eq!(endless_statements(&world).await, "0");
        world.edit_lease(|terms| assert_eq!(terms["expires"], 0)).await;
        world.index().await;
        assert_eq!(items::graph(&world).await, "1:b 1>8");
    }
}

#[tokio::test]
async fn a_second_run_names_the_holder_or_waits_and_covers_all_earlier_writes() {
    let world = behind(Rights::Least).await;
    let (gate, proxy) = Gate::before(world.connection(), |request| request.fills("gl_"));
    let first = Run::start(&world, proxy.connection(), "1h");
    gate.wait_until_reached();
    assert_mentions(world.run(&["index", "--wait", "0"]).failure(1), &[&first.name(), "--wait"]);
    assert_mentions(world.run(&["status"]).stderr, &["A run is writing", &first.name()]);

    items::put(&world, "(2, 'c', 1)").await;
    let mut second = Run::start(&world, world.connection(), "1h");
    assert_mentions(second.waits_for(), &[&first.name()]);
    assert_eq!(items::graph(&world).await, "1:a 1>7");
    gate.open();
    first.ends_with(Some(0));
    second.ends_with(Some(0));
    assert_eq!(items::graph(&world).await, "1:b 2:c 1>8 2>1");
}

#[tokio::test]
async fn of_two_runs_that_claim_one_epoch_only_one_writes() {
    let world = items::world(Rights::Least).await;
    items::put(&world, "(1, 'a', 7)").await;
    let runs = [(); 2].map(|()| {
        let (gate, proxy) = Gate::before(world.connection(), |it| it.sql().contains("lease_1"));
        (Run::start(&world, proxy.connection(), "1h"), gate, proxy)
    });
    runs.iter().for_each(|(_, gate, _)| gate.wait_until_reached());
    runs.iter().for_each(|(_, gate, _)| gate.open());
    for (run, _, _proxy) in runs {
        run.ends_with(Some(0));
    }
    assert_eq!(items::graph(&world).await, "1:a 1>7");
    // A stamp starts with its epoch.
    assert_eq!(world.rows("SELECT bitShiftRight(_version, 32) FROM v1_gl_item").await, ["1"]);
}

#[tokio::test]
async fn a_holder_on_another_host_is_replaced_only_when_its_lease_ends() {
    let world = behind(Rights::Least).await;
    let (run, _proxy) = stuck(&world).await;
    run.signal("KILL");
    run.ends_with(None);
    world.edit_lease(|terms| terms["holder"]["host"] = "elsewhere".into()).await;
    assert_mentions(world.run(&["index", "--wait", "0"]).failure(1), &["on elsewhere"]);

    let mut next = Run::start(&world, world.connection(), "1h");
    assert_mentions(next.waits_for(), &["on elsewhere"]);
    let end = world.value("SELECT (toUnixTimestamp(now()) + 2) * 1000").await;
    world.edit_lease(|terms| terms["expires"] = end.parse().unwrap()).await;
    next.ends_with(Some(0));
    assert_eq!(items::graph(&world).await, "1:b 1>8");
    let taken = "SELECT toUnixTimestamp(max(modification_time)) * 1000 FROM system.parts \
                 WHERE database = currentDatabase() AND table = 'v1_gl_item'";
    assert!(world.value(taken).await >= end);
}

#[tokio::test]
async fn a_holder_renews_its_lease_while_it_waits_for_a_statement() {
    let world = behind(Rights::Least).await;
    let proxy = Proxy::new(world.connection(), |request| {
        if request.fills("gl_item") {
            // The thread ends with the tests.
            loop {
                std::thread::park();
            }
        }
        request.forward()
    });
    let run = Run::start(&world, proxy.connection(), "1s");
    until(async || items::graph(&world).await == "1:a 1>8").await;
    let now = world.value("SELECT toUnixTimestamp64Milli(now64())").await;
    let renewed = format!(
        "SELECT count() FROM system.tables WHERE database = currentDatabase() \
         AND JSONExtractInt(comment, 'expires') > {now} + 1000"
    );
    until(async || world.value(&renewed).await == "1").await;

    // The next renewal is how it learns that it has been replaced.
    run.signal("STOP");
    until(async || world.run(&["index", "--wait", "0"]).code == Some(0)).await;
    run.signal("CONT");
    assert_mentions(run.ends_with(Some(1)), &["took over"]);
    assert_eq!(items::graph(&world).await, "1:b 1>8");
}

#[tokio::test]
async fn a_holder_that_lost_its_lease_writes_nothing_more() {
    let world = behind(Rights::Least).await;
    let everything = "SELECT table, max(max_block_number) FROM system.parts \
        WHERE database = currentDatabase() AND active AND rows > 0 GROUP BY table";
    let stalls = ["ontograph_state` SELECT", "_stage_", "v1_gl_", "DROP PARTITION"];
    for (stall, step) in stalls.into_iter().zip(10..) {
        items::put(&world, &format!("(1, 'stale', {step})")).await;
        let (gate, proxy) = Gate::before(world.connection(), move |it| it.sql().contains(stall));
        let stalled = Run::start(&world, proxy.connection(), "1h");
        gate.wait_until_reached();
        world.edit_lease(|terms| terms["expires"] = 1.into()).await;
        items::put(&world, "(1, 'new', 2)").await;
        world.index().await;
        let written = world.rows(everything).await;

        gate.open();
        assert_mentions(stalled.ends_with(Some(1)), &["another run took over"]);
        assert_eq!(world.rows(everything).await, written, "{stall}");
        assert_eq!(items::graph(&world).await, "1:new 1>2");
    }
}
