//! The rules for tenants fail closed.

use std::time::Duration;

use ontograph_indexer::schedule::{Cadence, Schedule, Scheduler};
use ontograph_indexer::{CancellationToken, Event, Indexer, Observer, Silent};
use ontograph_ontology::Ontology;
use ontograph_warehouse::Statement;

use super::move_to_version;
use crate::access::site::Site;
use crate::rig::{options, sweep};
use crate::support::assert_mentions;

const FILE: &str = "nodes/user.yaml";
const USER: &str = "node_type: User
properties: { id: { type: int64 }, org: { type: int64, nullable: true }, born: { type: date } }
etl: { source: users }\n";

/// The organizations of users 4 to 6 are no tenant's id.
const LAKE: &str = "CREATE TABLE users (id Int64, org Nullable(String), share Nullable(Float64), born Date) ORDER BY id;
    INSERT INTO users (id, org, share) VALUES (1, '1', 1), (2, '2', 2), (3, NULL, NULL), (4, 'org-2', 1.5), (5, '2,3', nan), (6, '', 1e30)";

const ALL: [i64; 6] = [1, 2, 3, 4, 5, 6];

fn set_rule(site: &Site, rule: &str) {
    site.world.write(FILE, &format!("{USER}{rule}"));
}

async fn users(site: &Site) -> Vec<i64> {
    site.ids(&site.reader(1).await, "SELECT id FROM gl_user").await.unwrap()
}

/// A scheduler with today's files, which runs once each time that it is called.
fn scheduler_of(site: &Site) -> impl AsyncFnMut() + use<> {
    struct Once(CancellationToken);
    impl Observer for Once {
        fn observe(&self, event: Event<'_>) {
            if let Event::Ran(report) = event {
                assert_eq!(report.run.error, None);
                self.0.cancel();
            }
        }
    }
    let ontology =
        Ontology::load(&site.world.sandbox.folder.path().join("ontology")).unwrap().ontology;
    let mut schedule = Schedule::default();
    schedule.refresh = Cadence::every(Duration::from_secs(1)).ok();
    let mut scheduler = Scheduler::new(schedule, &ontology, &options(|_| ())).unwrap();
    let indexer: Indexer = site.world.indexer();
    async move || {
        let stop = CancellationToken::new();
        scheduler.run(&indexer, &stop, &Once(stop.clone())).await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn null_is_shared_only_if_the_type_says_so_and_a_value_that_does_not_fit_never() {
    let site = Site::embedded_with(&[], LAKE).await;
    set_rule(&site, "tenant_column: org");
    site.world.index().await;
    assert_eq!(users(&site).await, [1]);

    // The rows were stored with NULL for what does not fit, and cannot be written again yet.
    set_rule(&site, "tenant_column: org\nshared: true");
    site.world.sql("RENAME TABLE users TO away").await;
    assert_mentions(site.world.run(&["index"]).failure(1), &["tenants see less of `User`"]);
    assert_eq!(users(&site).await, [1]);
    site.world.sql("RENAME TABLE away TO users").await;
    site.world.index().await;
    assert_eq!(users(&site).await, [1, 3]);

    let of_floats = USER.replace("nullable: true", "nullable: true, source: share");
    site.world.write(FILE, &format!("{of_floats}tenant_column: org\nshared: true"));
    move_to_version(&site.world, 2);
    assert_eq!(users(&site).await, [1, 3]);

    // The column keeps its NULLs without the word, but then they are nobody's.
    let unsaid = of_floats.replace("nullable: true, ", "");
    site.world.write(FILE, &format!("{unsaid}tenant_column: org\nshared: true"));
    site.world.index().await;
    assert_eq!(users(&site).await, [1]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scheduler_tightens_rules_once_and_never_loosens_them() {
    let site = Site::embedded_with(&[], LAKE).await;
    set_rule(&site, "shared: true");
    let mut loose = scheduler_of(&site);
    loose().await;
    let early = site.reader(1).await;
    assert_eq!(users(&site).await, ALL);

    set_rule(&site, "tenant_column: org");
    let mut strict = scheduler_of(&site);
    strict().await;
    // The engine still has the old policy, which must let nothing pass.
    let read = Statement::new("SELECT id FROM gl_user").database(site.databases().graph);
    assert_mentions(
        early.fetch::<serde_json::Value>(read).await.unwrap_err(),
        &["rules for tenants have changed"],
    );
    loose().await;
    assert_eq!(users(&site).await, [1]);

    set_rule(&site, "shared: true");
    site.world.index().await;
    strict().await;
    assert_eq!(users(&site).await, ALL);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rollback_keeps_the_stricter_rules_until_it_is_told_otherwise() {
    let rollup = |value| {
        format!(
            "{{ node: User, time: born, bucket: day, group_by: [org], measures: {{ id: {{ max: '{value}', type: int64 }} }} }}"
        )
    };
    let site = Site::embedded_with(
        &[],
        &format!("{LAKE}; ALTER TABLE users ADD COLUMN hired Date DEFAULT toDate(7)"),
    )
    .await;
    let (world, user) = (&site.world, USER.replace("born:", "hired: { type: date }, born:"));
    world.write("rollups/plain.yaml", &rollup("id"));
    world.write("rollups/hired.yaml", &rollup("toInt64(DATE_ADD(hired, INTERVAL 1 DAY))"));
    let loose = format!("{user}shared: true");
    world.write(FILE, &loose);
    world.index().await;
    world.write(
        FILE,
        &format!(
            "{}tenant_column: org",
            user.replace("date }, born", "date, admin_only: true }, born")
        ),
    );
    move_to_version(world, 2);

    let preview = world.indexer().preview_rollback().await.unwrap();
    assert_eq!(preview.stricter, ["User"]);
    let rollback = world.indexer().rollback(&options(|_| ()), &Silent).await.unwrap();
    assert_mentions(rollback.report.warnings.join("\n"), &["`User`", "--loosen-rules"]);
    world.write(FILE, &loose);
    world.write("SCHEMA_VERSION", "1");
    world.index().await;
    let reader = site.reader(1).await;
    let seen = async |query| site.ids(&reader, query).await;
    assert_eq!(seen("SELECT id FROM gl_user").await.unwrap(), [1]);
    assert_eq!(seen("SELECT id FROM gl_user WHERE hired > today()").await, None);
    assert_eq!(seen("SELECT id FROM gl_plain").await.unwrap(), [1]);
    assert_eq!(seen("SELECT id FROM gl_hired").await.unwrap(), [0; 0]);

    world.run(&["index", "--loosen-rules"]).success();
    assert_eq!(users(&site).await, ALL);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rollback_keeps_them_under_the_older_names_too() {
    let by_org = format!("{USER}tenant_column: org");
    let hiding =
        by_org.replace("born: { type: date", "day: { type: date, source: born, admin_only: true");
    let cases = [
        (hiding.clone(), vec![1], None),
        (hiding.replace("User", "Person"), vec![1], None),
        (
            by_org
                .replace("org: { type", "home: { source: org, type")
                .replace("column: org", "column: home"),
            vec![1],
            Some(vec![1]),
        ),
        // The older version takes the tenant from a column that has been found wrong.
        (by_org.replace("nullable: true", "nullable: true, source: share"), vec![], Some(vec![])),
    ];
    for (newer, ids, with_birthdays) in sweep::sample(cases, 3) {
        let site = Site::embedded_with(&[(FILE, &by_org)], LAKE).await;
        site.world.index().await;
        site.world.write(FILE, &newer);
        move_to_version(&site.world, 2);
        let stricter = site.world.indexer().preview_rollback().await.unwrap().stricter;
        assert_eq!(stricter.is_empty(), with_birthdays == Some(vec![1]), "{newer}");
        site.world.run(&["rollback"]).success();
        assert_eq!(users(&site).await, ids, "{newer}");
        let query = "SELECT id FROM gl_user WHERE born < today()";
        assert_eq!(site.ids(&site.reader(1).await, query).await, with_birthdays, "{newer}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_rollback_keeps_a_renamed_relationships_property_hidden() {
    let edges = |rest: &str| {
        format!(
            "properties: {{ cost: {{ type: int64{rest} }} }}
variants: [{{ from_node: {{ type: Task }}, to_node: {{ type: Task }} }}]"
        )
    };
    let files = [super::SCHEMA, super::TASK, ("edges/waits.yaml", &edges(""))];
    let site = Site::embedded_with(&files, super::LAKE).await;
    site.world.index().await;
    let costs =
        async || site.ids(&site.reader(1).await, "SELECT cost AS id FROM gl_edge_waits").await;
    assert_eq!(costs().await, Some(vec![]));
    std::fs::remove_file(site.world.sandbox.folder.path().join("ontology/edges/waits.yaml"))
        .unwrap();
    site.world.write("edges/awaits.yaml", &edges(", admin_only: true"));
    move_to_version(&site.world, 2);
    assert_mentions(site.world.run(&["rollback"]).stderr, &["tenants see less of `WAITS`"]);
    assert_eq!(costs().await, None);
}
