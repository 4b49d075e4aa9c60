//! A statement that its sender's successor has overtaken destroys nothing.

use std::sync::{Arc, Mutex};

use ontograph_indexer::{Indexer, MigrateOptions, Silent};

use super::{task_paths, world};
use crate::rig::{Answer, Proxy, Request, World, options, sweep};

fn destroys(sql: &str) -> bool {
    let starts = ["DROP", "TRUNCATE", "EXCHANGE", "RENAME", "DETACH", "CREATE OR REPLACE"];
    !sql.contains("ontograph_lease")
        && (starts.iter().any(|it| sql.starts_with(it))
            || sql.starts_with("ALTER") && sql.contains(" DROP "))
}

/// Runs `command` up to the destructive statement of this number, and returns those from there on,
/// which the server has not seen.
async fn held_back<T>(
    world: &World,
    number: usize,
    command: impl AsyncFnOnce(Indexer) -> T,
) -> Vec<Request> {
    let state = Arc::new(Mutex::new((0, Vec::new())));
    let shared = state.clone();
    let proxy = Proxy::new(world.connection(), move |request| {
        let (seen, held) = &mut *shared.lock().unwrap();
        let is_destructive = destroys(&request.sql());
        *seen += usize::from(is_destructive);
        if *seen <= number {
            return request.forward();
        }
        held.extend(is_destructive.then_some(request));
        Answer::LOST
    });
    command(world.indexer_through(proxy.connection())).await;
    drop(proxy);
    world.edit_lease(|terms| terms["expires"] = 0.into()).await;
    std::mem::take(&mut state.lock().unwrap().1)
}

/// Lets them arrive now, and asserts that no table or row has gone or changed.
async fn assert_harmless(world: &World, late: Vec<Request>) {
    let tables = "SELECT name, uuid, comment FROM system.tables WHERE database = currentDatabase()";
    let rows = "SELECT _table, uniqExact(_version) FROM merge('^v\\\\d') FINAL GROUP BY _table";
    for request in late {
        let (sql, before) = (request.sql(), (world.rows(tables).await, world.rows(rows).await));
        request.forward();
        assert_eq!((world.rows(tables).await, world.rows(rows).await), before, "{sql}");
    }
    assert_eq!(task_paths(world).await, "1 1/10/, 2 1/10/, 3 1/11/");
}

#[tokio::test(flavor = "multi_thread")]
async fn not_after_a_rebuild() {
    let (world, full) = (world(&[]).await, options(|it| it.full = true));
    for number in sweep::stops(sweep::stride(5, 1)) {
        let late = held_back(&world, number, async |it| it.index(&full, &Silent).await).await;
        if late.is_empty() {
            return assert!(number > 8);
        }
        world.index().await;
        assert_harmless(&world, late).await;
    }
}

/// A version that was rolled back and edited is dropped, and made again under the same names.
#[tokio::test(flavor = "multi_thread")]
async fn not_after_a_migration_that_uses_the_same_names() {
    let (world, options) = (world(&[]).await, options(|_| ()));
    world.write("SCHEMA_VERSION", "2");
    let migrate =
        async |it: Indexer| it.migrate(MigrateOptions::default(), &options, &Silent).await;
    let edit = |number: usize| {
        let other = format!(
            "{{ node_type: Other, properties: {{ id: {{ type: int64 }}, p{number}: {{ type: int64, source: id }} }}, etl: {{ source: tasks }} }}"
        );
        world.write("nodes/other.yaml", &other);
    };
    for number in sweep::stops(sweep::stride(9, 2)) {
        edit(number);
        migrate(world.indexer()).await.unwrap();
        world.indexer().rollback(&options, &Silent).await.unwrap();
        edit(number + 1);
        let late = held_back(&world, number, migrate).await;
        if late.is_empty() {
            return assert!(number > 8);
        }
        assert_eq!(migrate(world.indexer()).await.unwrap().to.unwrap().0, 2);
        assert_harmless(&world, late).await;
        world.indexer().rollback(&options, &Silent).await.unwrap();
    }
}
