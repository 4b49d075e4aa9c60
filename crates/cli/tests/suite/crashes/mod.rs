//! A run is stopped at one statement after another, the lake changes, and the next run is exact.

mod lake;
mod migration;
mod tracker;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ontograph_indexer::{IndexOptions, Silent};

use crate::rig::{Answer, Fault, Proxy, Rights, Stops, options, sweep};
use tracker::{Tags, Tracker};

async fn stop(
    tracker: &Tracker,
    stops: &mut Stops,
    change: fn(&mut IndexOptions),
) -> Option<String> {
    stops.next(&tracker.world, async |it| it.index(&options(change), &Silent).await).await
}

async fn refresh(fault: Fault, rights: Rights) {
    let mut tracker = Tracker::new(rights, Tags::Changing).await;
    let mut stops = Stops::new(fault).at_writes().one_in(sweep::stride(19, 1));
    tracker.world.index().await;
    tracker.change().await;
    while let Some(statement) = stop(&tracker, &mut stops, |_| ()).await {
        tracker.change().await;
        tracker.world.index().await;
        tracker.assert_exact(&statement).await;
        tracker.change().await;
    }
    tracker.assert_verified("a whole run").await;
    for table in ["_ledger_", "_fold_", "_claims_", "v_gl_task", "v_gl_edge", "_queue"] {
        assert!(stops.met(table) > 0, "{table}");
    }
}

#[tokio::test]
async fn a_refresh_is_cut_after_a_write() {
    refresh(Fault::Cut, Rights::All).await;
}

#[tokio::test]
async fn a_refresh_fails_inside_an_insert() {
    refresh(Fault::Tear, Rights::Least).await;
}

async fn repair(fault: Fault, rights: Rights, stride: usize) {
    let (mut tracker, mut stops) =
        (Tracker::new(rights, Tags::None).await, Stops::new(fault).at_writes().one_in(stride));
    tracker.world.index().await;
    tracker.move_on().await;
    let options = options(|_| ());
    while let Some(statement) =
        stops.next(&tracker.world, async |it| it.repair(&options, &Silent).await).await
    {
        // What was half done must be finished even if the namespace stays.
        if stops.met("") % 4 != 0 {
            tracker.move_on().await;
        }
        tracker.world.index().await;
        tracker.assert_exact(&statement).await;
        tracker.move_on().await;
    }
    tracker.assert_verified("a whole repair").await;
    for table in ["ontograph_paths_", "_claims_", "v_gl_task", "v_gl_edge"] {
        assert!(stops.met(table) > 0, "{table}");
    }
}

#[tokio::test]
async fn a_repair_is_cut_after_a_write() {
    repair(Fault::Cut, Rights::All, sweep::stride(13, 1)).await;
}

#[tokio::test]
async fn a_repair_fails_inside_an_insert() {
    repair(Fault::Tear, Rights::Least, sweep::stride(11, 3)).await;
}

/// Each run goes on from where the last was stopped, so the recovery is stopped too. Once a build
/// is whole it is compared, and built anew for the statements that resuming has skipped.
async fn first_build(fault: Fault, rights: Rights, tags: Tags) {
    let mut tracker = Tracker::new(rights, tags).await;
    let stride = if fault == Fault::Cut { 59 } else { 7 };
    let mut stops = Stops::new(fault).one_in(sweep::stride(stride, 5));
    tracker.add_tasks(3_000).await;
    loop {
        let mut stopped = Vec::new();
        while let Some(statement) = stop(&tracker, &mut stops, |it| it.batch_rows = 100).await {
            if statement.contains("INSERT") && statement.contains("_feed_") {
                tracker.change().await;
                tracker.move_on().await;
            }
            stopped.push(statement);
        }
        tracker.assert_verified(&stopped.join("\n")).await;
        if stopped.is_empty() {
            break;
        }
        tracker.world.drop_graph().await;
    }
    assert!(stops.met("_feed_") >= 3);
}

#[tokio::test]
async fn a_streamed_first_build_is_cut_after_a_statement() {
    first_build(Fault::Cut, Rights::All, Tags::None).await;
}

#[tokio::test]
async fn a_streamed_first_build_fails_inside_an_insert() {
    first_build(Fault::Tear, Rights::Least, Tags::Changing).await;
}

#[tokio::test]
async fn a_first_build_resumes_at_the_range_where_it_stopped() {
    let mut tracker = Tracker::new(Rights::Least, Tags::None).await;
    tracker.add_tasks(3_000).await;
    let options = options(|it| it.batch_rows = 100);
    let ranges_streamed = async |limit| {
        let streamed = Arc::new(AtomicUsize::new(0));
        let counted = streamed.clone();
        let proxy = Proxy::new(tracker.world.connection(), move |request| {
            match counted.fetch_add(request.fills("_feed_").into(), Ordering::SeqCst) < limit {
                true => request.forward(),
                false => Answer::LOST,
            }
        });
        let run = tracker.world.indexer_through(proxy.connection()).index(&options, &Silent).await;
        tracker.world.edit_lease(|terms| terms["expires"] = 0.into()).await;
        (streamed.load(Ordering::SeqCst), run.is_ok())
    };
    let (ranges, _) = ranges_streamed(usize::MAX).await;
    assert!(ranges >= 3);
    tracker.world.drop_graph().await;
    assert_eq!(ranges_streamed(ranges - 1).await, (ranges - 1, false));
    // The end of the last but one was not on record yet.
    assert_eq!(ranges_streamed(usize::MAX).await, (2, true));
    tracker.assert_verified("resuming").await;
}

/// As for a first build. Meanwhile each table that readers see is as some whole build left it.
async fn rebuild(fault: Fault, rights: Rights) {
    let mut tracker = Tracker::new(rights, Tags::None).await;
    let stride = if fault == Fault::Cut { 41 } else { 5 };
    let mut stops = Stops::new(fault).one_in(sweep::stride(stride, 5));
    tracker.world.index().await;
    let tables = |rows: Vec<String>| -> (Vec<_>, Vec<_>) {
        rows.into_iter().partition(|it| it.contains('['))
    };
    loop {
        let (mut stopped, mut whole) = (Vec::new(), vec![tables(tracker.expected())]);
        while let Some(statement) = stop(&tracker, &mut stops, |it| it.full = true).await {
            let (nodes, edges) = tables(tracker.actual().await);
            assert!(whole.iter().any(|it| it.0 == nodes), "half built after {statement}");
            assert!(whole.iter().any(|it| it.1 == edges), "half built after {statement}");
            let is_switching = statement.contains("EXCHANGE");
            if is_switching || statement.contains("_next_") {
                tracker.change().await;
                whole.push(tables(tracker.expected()));
            }
            if is_switching {
                tracker.world.index().await;
                tracker.assert_exact(&statement).await;
            }
            stopped.push(statement);
        }
        tracker.assert_verified(&stopped.join("\n")).await;
        if stopped.is_empty() {
            break;
        }
    }
    assert!(stops.met(if fault == Fault::Cut { "EXCHANGE" } else { "_next_" }) >= 2);
    let generations =
        "SELECT uniqExact(extract(name, '^ontograph_([0-9]+)_')), countIf(name LIKE '%_next_%')
        FROM system.tables WHERE database = currentDatabase() AND match(name, '^ontograph_[0-9]')";
    assert_eq!(tracker.world.value(generations).await, "1 0");
}

#[tokio::test]
async fn a_rebuild_is_cut_after_a_statement() {
    rebuild(Fault::Cut, Rights::All).await;
}

#[tokio::test]
async fn a_rebuild_fails_inside_an_insert() {
    rebuild(Fault::Tear, Rights::Least).await;
}
