//! Errors that pass are tried again, and others are not.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use ontograph_indexer::{Error, Event, Observer, RunReport};
use ontograph_warehouse::{Engine, EngineOptions};

use crate::rig::{Answer, Gate, Proxy, Request, Rights, World, items, options};
use crate::support::{BINARY, assert_mentions};

const TOO_MANY_PARTS: u32 = 252;
const NOT_ENOUGH_SPACE: u32 = 243;

#[derive(Default)]
struct Backoffs(Mutex<Vec<Duration>>);

impl Observer for Backoffs {
    fn observe(&self, event: Event<'_>) {
        if let Event::Retrying { after, .. } = event {
            self.0.lock().unwrap().push(after);
        }
    }
}

/// A run that may retry twice, in which `fault` answers the first `times` statements that hold
/// `words`. Also returns the milliseconds that it backed off.
async fn run(
    world: &World,
    (words, times): (&'static str, u32),
    fault: fn(Request) -> Answer,
) -> (Result<RunReport, Error>, Vec<u128>) {
    let seen = AtomicU32::new(0);
    let proxy = Proxy::new(world.connection(), move |request| {
        let is_hit = request.sql().starts_with("INSERT") && request.sql().contains(words);
        match is_hit && seen.fetch_add(1, Ordering::SeqCst) < times {
            true => fault(request),
            false => request.forward(),
        }
    });
    let (indexer, backoffs) = (world.indexer_through(proxy.connection()), Backoffs::default());
    let outcome = indexer.index(&options(|it| it.retries = 2), &backoffs).await;
    (outcome, backoffs.0.into_inner().unwrap().iter().map(Duration::as_millis).collect())
}

#[tokio::test]
async fn an_error_that_passes_is_retried_with_backoff() {
    let world = items::world(Rights::Least).await;
    let faults: [fn(Request) -> Answer; 4] = [
        |_| Answer::error(TOO_MANY_PARTS),
        |_| Answer::late_error(TOO_MANY_PARTS),
        |_| Answer::LOST,
        |request| (request.forward(), Answer::LOST).1,
    ];
    for (fault, step) in faults.into_iter().zip(1..) {
        // Nodes are written by a query, and the state by an upload.
        for (words, name) in [("v1_gl_item", "a"), ("ontograph_state", "b")] {
            items::put(&world, &format!("(1, '{name}', {step})")).await;
            let (report, backoffs) = run(&world, (words, 1), fault).await;
            let report = report.unwrap_or_else(|error| panic!("{step} {words}: {error}"));
            assert_eq!((report.failures().count(), backoffs), (0, vec![250]), "{step} {words}");
            assert_eq!(items::graph(&world).await, format!("1:{name} 1>{step}"));
        }
    }
}

#[tokio::test]
async fn retries_end_and_record_no_progress_that_was_not_made() {
    let world = items::world(Rights::Least).await;
    items::put(&world, "(1, 'a', 7)").await;
    let (outcome, backoffs) = run(&world, ("v1_gl_item", u32::MAX), |_| Answer::LOST).await;
    assert_mentions(outcome.unwrap_err(), &["connection", "broke"]);
    assert_eq!(backoffs, [250, 500]);
    world.index().await;
    assert_eq!(items::graph(&world).await, "1:a 1>7");
}

#[tokio::test]
async fn an_error_that_does_not_pass_is_not_retried() {
    let world = items::world(Rights::Least).await;
    items::put(&world, "(1, 'a', 7)").await;
    let (report, backoffs) =
        run(&world, ("v1_gl_item", 1), |_| Answer::late_error(NOT_ENOUGH_SPACE)).await;
    assert_mentions(report.unwrap().failures().next().unwrap(), &["Item", "error 243"]);
    assert!(backoffs.is_empty());
    let status = world.indexer().status().await.unwrap().consumers.remove(0);
    assert_mentions(status.last_error.unwrap(), &["error 243"]);
    assert!(!status.pending.is_empty());

    world.index().await;
    assert_eq!(items::graph(&world).await, "1:a 1>7");
    assert_eq!(world.indexer().status().await.unwrap().consumers[0].last_error, None);
}

#[tokio::test]
async fn a_run_outlives_a_restart_of_the_server() {
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        let data_dir = Some(folder.path().into());
        Engine::start(EngineOptions { data_dir, ..EngineOptions::new(BINARY) }).unwrap()
    };
    let engine = start();
    // The engine comes back on another port, which this proxy hides.
    let server = Arc::new(Mutex::new(engine.connection()));
    let current = server.clone();
    let front = Proxy::new(&engine.connection(), move |request| {
        let request = request.to(&current.lock().unwrap());
        request.forward()
    });
    let (files, front) = ([items::SCHEMA, items::ITEM], front.connection());
    let world = World::on(front, front.clone(), &files, &items::table("items")).await;
    items::put(&world, "(1, 'a', 7)").await;
    world.index().await;
    items::put(&world, "(1, 'b', 8)").await;

    let (gate, proxy) = Gate::before(front, |request| request.fills("gl_"));
    let mut command = world.command_through(proxy.connection(), &["index", "--retries", "20"]);
    let mut run = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    gate.wait_until_reached();
    drop(engine);
    gate.open();
    let mut notes = BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
    let has_retried = notes.any(|note| note.contains("trying again"));
    let engine = start();
    *server.lock().unwrap() = engine.connection();
    let notes: Vec<_> = notes.collect();
    assert!(run.wait().unwrap().success() && has_retried, "{notes:?}");
    assert_eq!(items::graph(&world).await, "1:b 1>8");
}
