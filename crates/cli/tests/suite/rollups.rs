//! Rollups as consumers: windows, `status`, `verify`, migrations and crashes. What they hold after
//! each kind of change is in `fixtures/scenarios/rollups`.

use ontograph_indexer::{Kind, MigrateOptions, Silent, Verified};

use crate::rig::{Fault, Rights, Stops, World, options, sweep};
use crate::support::assert_mentions;

const JOB: &str = "
node_type: Job
properties:
  id: { type: int64 }
  seconds: { type: int64 }
  at: { type: timestamp }
etl: { source: jobs }";

fn rollup(bucket: &str, measure: &str) -> String {
    format!("{{ node: Job, time: at, bucket: {bucket}, measures: {{ total: {{ {measure} }} }} }}")
}

async fn world(rights: Rights) -> World {
    let daily = rollup("day", "sum: seconds");
    let files = [
        ("schema.yaml", "settings: { etl: { preset: siphon } }"),
        ("nodes/job.yaml", JOB),
        ("rollups/daily.yaml", &daily),
    ];
    let lake = "CREATE TABLE jobs (id Int64, seconds Int64, at DateTime64(6, 'UTC'),
        _siphon_replicated_at DateTime64(6, 'UTC') DEFAULT now64(6), _siphon_deleted Bool)
        ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted) ORDER BY id";
    let world = World::new(rights, &files, lake).await;
    put(&world, "(1, 10, '2026-01-01 12:00:00'), (2, 20, '2026-01-02'), (3, 30, '2026-01-03')")
        .await;
    world
}

async fn put(world: &World, rows: &str) {
    world.sql(&format!("INSERT INTO jobs (id, seconds, at) VALUES {rows}")).await;
}

/// Each day of the month with its total.
async fn days(world: &World) -> String {
    world.rows("SELECT concat(toDayOfMonth(bucket), ':', total) FROM gl_daily").await.join(" ")
}

async fn pending(world: &World) -> Vec<String> {
    let status = world.indexer().status().await.unwrap();
    let daily = status.consumers.into_iter().find(|it| it.name == "daily").unwrap();
    daily.pending.iter().map(|(from, to)| format!("{from} {to}")).collect()
}

async fn verified(world: &World) -> Verified {
    let found = world.indexer().verify(&options(|_| ()), &Silent).await.unwrap();
    found.types.into_iter().find(|it| it.kind == Kind::Rollup).unwrap()
}

#[tokio::test]
async fn a_window_takes_the_invalid_buckets_inside_it_and_leaves_the_rest() {
    let world = world(Rights::Least).await;
    world.index_with(|it| it.deferred_rollups.push("daily".into())).await;
    assert_eq!((days(&world).await, pending(&world).await), ("".into(), vec!["-inf +inf".into()]));

    world.run(&["index", "--only=daily", "--from=2026-01-01T06:00", "--to=2026-01-03"]).success();
    assert_eq!(days(&world).await, "2:20");
    let left =
        [1, 3].map(|day| format!("2026-01-0{day}T00:00:00Z 2026-01-0{day}T23:59:59.999999999Z"));
    assert_eq!(pending(&world).await, left);
    let found = verified(&world).await;
    assert_eq!((found.missing, found.not_indexed), (0, 2));

    let report = world.index().await;
    assert_eq!((report.written[0].name.as_str(), report.written[0].live), ("daily", 2));
    assert_eq!((days(&world).await, pending(&world).await), ("1:10 2:20 3:30".into(), vec![]));

    // Only its old bucket and its new one are written, however often the job has moved before.
    for (day, expected) in [(4, "2:20 3:30 4:10"), (5, "2:20 3:30 5:10")] {
        put(&world, &format!("(1, 10, '2026-01-0{day}')")).await;
        let written = world.index().await.written.pop().unwrap();
        assert_eq!((written.live, written.removed, days(&world).await.as_str()), (1, 1, expected));
    }
    assert!(world.index().await.written.is_empty());
}

#[tokio::test]
async fn verify_finds_a_damaged_bucket_and_invalidate_mends_it() {
    let world = world(Rights::All).await;
    world.index().await;
    world
        .sql(
            "ALTER TABLE graph.v1_gl_daily DELETE WHERE bucket = '2026-01-01';
             INSERT INTO graph.v1_gl_daily SELECT arrayJoin(['2026-01-02', '2026-01-09']), total, _version + 1, false
             FROM graph.v1_gl_daily WHERE bucket = '2026-01-03'",
        )
        .await;
    let found = verified(&world).await;
    assert_eq!((found.missing, found.extra, found.differing, found.not_indexed), (1, 1, 1, 0));
    assert_mentions(
        found.examples.join("\n"),
        &["differing: ('2026-01-02 00:00:00') is (30), not (20)"],
    );

    world.run(&["invalidate", "daily", "--from=2026-01-01T23:00", "--to=2026-01-02"]).success();
    let found = verified(&world).await;
    assert_eq!((found.missing, found.extra, found.differing, found.not_indexed), (0, 1, 0, 2));
    world.index().await;
    assert_eq!(days(&world).await, "1:10 2:20 3:30 9:30");
    world.run(&["index", "--full", "--only=daily"]).success();
    assert_eq!(days(&world).await, "1:10 2:20 3:30");
    assert_mentions(world.run(&["invalidate", "daily", "--from=7"]).failure(2), &["must be times"]);
}

#[tokio::test]
async fn a_migration_clones_an_unchanged_rollup_and_builds_a_new_one_without_the_lake() {
    let world = world(Rights::Least).await;
    world.index().await;
    // The clone must take over the buckets that are still invalid.
    put(&world, "(1, 10, '1969-12-31 23:30:00'), (4, 5, '2200-03-31 23:59:59')").await;
    world.index_with(|it| it.deferred_rollups.push("daily".into())).await;
    for bucket in ["hour", "week", "month"] {
        world.write(&format!("rollups/{bucket}.yaml"), &rollup(bucket, "max: seconds"));
    }
    assert_mentions(world.run(&["index"]).failure(1), &["raise SCHEMA_VERSION"]);
    world.write("SCHEMA_VERSION", "2");
    let steps = world.run(&["migrate", "--dry-run", "--format=csv"]).success();
    assert_mentions(steps, &["Job,clone", "daily,clone", "month,build"]);

    let (indexer, options) = (world.indexer(), options(|_| ()));
    let migration = indexer.migrate(MigrateOptions::default(), &options, &Silent).await.unwrap();
    assert!(migration.report.written.iter().all(|it| it.kind == Kind::Rollup), "{migration:?}");
    // They were aggregated just as `verify` does it, so that is not done twice.
    assert!(migration.verification.unwrap().types.is_empty());
    assert_mentions(world.run(&["verify"]).success(), &["hour", "week", "month"]);
    assert_eq!(days(&world).await, "2:20 31:10 31:5 3:30");
    let buckets = [
        ("hour", "1969-12-31 23:00:00", "2200-03-31 23:00:00"),
        ("week", "1969-12-29 00:00:00", "2200-03-31 00:00:00"),
        ("month", "1969-12-01 00:00:00", "2200-03-01 00:00:00"),
    ];
    for (bucket, first, last) in buckets {
        let ends = world.value(&format!("SELECT min(bucket), max(bucket) FROM gl_{bucket}")).await;
        assert_eq!(ends, format!("{first} {last}"));
    }
}

#[tokio::test]
async fn a_rollup_that_fails_holds_up_no_node_and_loses_no_bucket() {
    let world = world(Rights::All).await;
    world.write("rollups/daily.yaml", &rollup("day", "sum: 'intDiv(60, seconds)'"));
    world.index().await;
    put(&world, "(1, 0, '2026-01-05')").await;
    assert_mentions(world.run(&["index"]).failure(1), &["daily: ", "ivision by zero"]);
    assert_eq!(world.value("SELECT seconds FROM gl_job WHERE id = 1").await, "0");
    put(&world, "(1, 60, '2026-01-06')").await;
    world.index().await;
    assert_eq!(days(&world).await, "2:3 3:2 6:1");
}

#[tokio::test]
async fn a_node_type_that_someone_else_fills_is_aggregated_on_every_run() {
    let world = world(Rights::All).await;
    world.write("nodes/job.yaml", &JOB.replace("etl: { source: jobs }", ""));
    world.index().await;
    for (row, expected) in [("'2026-01-01', 1, false", "1:7"), ("'2026-01-02', 2, false", "2:7")] {
        world.sql(&format!("INSERT INTO graph.v1_gl_job VALUES (1, 7, {row})")).await;
        world.index().await;
        assert_eq!(days(&world).await, expected);
    }
    world.index_with(|it| it.full = true).await;
    assert_eq!(days(&world).await, "2:7");
}

/// A job never returns to a day, so no later change can mend a bucket that was left behind.
#[tokio::test]
async fn a_refresh_is_stopped_at_a_statement_on_the_nodes_or_the_rollup() {
    for fault in [Fault::Cut, Fault::Tear] {
        let world = world(Rights::All).await;
        world.index().await;
        let mut stops = Stops::new(fault)
            .except(|sql| !sql.contains("daily") && !sql.contains("v1_gl_job"))
            .one_in(sweep::stride(4, 1));
        for step in 1.. {
            let rows =
                (1..=3).map(|id| format!("({id}, {id}, toDateTime({} * 86400))", 3 * step + id));
            put(&world, &rows.collect::<Vec<_>>().join(", ")).await;
            let stopped =
                stops.next(&world, async |it| it.index(&options(|_| ()), &Silent).await).await;
            // The rollup alone must not take the list while a batch is half applied.
            let _ =
                world.indexer().index(&options(|it| it.only.push("daily".into())), &Silent).await;
            world.index().await;
            let found = world
                .rows(&format!("SELECT toInt32(bucket) / 86400 - 3 * {step}, total FROM gl_daily"))
                .await;
            assert_eq!(found, ["1 1", "2 2", "3 3"], "after {stopped:?}");
            if stopped.is_none() {
                break;
            }
        }
        assert!(stops.met("_invalid_daily") >= 4);
    }
}
