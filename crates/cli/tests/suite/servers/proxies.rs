//! Load balancers and proxies between us and the server.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use ontograph_warehouse::{Connection, Error, Statement, Warehouse};
use serde_json::{Value, json};

use crate::rig::{Answer, Proxy, Rights, World, items, sweep};
use crate::support::{assert_mentions, connection, run};

async fn failure(answer: impl Fn() -> Answer + Send + Sync + 'static) -> Error {
    let proxy = Proxy::new(&connection(), move |_| answer());
    Warehouse::connect(proxy.connection()).unwrap().execute("SELECT 1").await.unwrap_err()
}

#[tokio::test]
async fn the_status_or_the_code_decides_on_a_retry_and_never_the_words() {
    for (status, words, may_pass) in [
        (502, "upstream connect error or disconnect/reset before headers", true),
        (503, "no healthy upstream", true),
        (504, "upstream request timeout", true),
        (429, "", true),
        (524, "<html>", true),
        (403, "service unavailable to you", false),
        (404, "bad gateway", false),
        (413, "", false),
    ] {
        let error = failure(move || Answer::page(status, words)).await;
        assert_eq!(error.is_transient(), may_pass, "{error}");
        assert_mentions(error, &[&format!("HTTP {status}")]);
    }
    for (code, may_pass) in [(394, true), (667, true), (341, true), (60, false)] {
        assert_eq!(failure(move || Answer::error(code)).await.is_transient(), may_pass, "{code}");
    }
}

#[tokio::test]
async fn a_command_outlives_an_outage_at_any_statement() {
    let world = items::world(Rights::Least).await;
    items::put(&world, "(1, 'a', 7)").await;
    world.index().await;
    for failing in sweep::stops(sweep::stride(7, 1)).map(|it| it as u32) {
        items::put(&world, &format!("(1, 'a', {failing})")).await;
        let requests = Arc::new(AtomicU32::new(0));
        let counted = requests.clone();
        let proxy = Proxy::new(world.connection(), move |request| {
            match counted.fetch_add(1, Ordering::SeqCst) == failing {
                true => Answer::page(503, "no healthy upstream"),
                false => request.forward(),
            }
        });
        run(&mut world.command_through(proxy.connection(), &["index"])).success();
        assert_eq!(items::graph(&world).await, format!("1:a 1>{failing}"));
        if requests.load(Ordering::SeqCst) <= failing {
            return assert!(failing > 15);
        }
    }
}

/// A sleep reads no rows, so the server sends no progress either.
#[tokio::test]
async fn a_statement_that_was_cut_off_answers_as_if_it_had_not_been() {
    let world = World::new(Rights::All, &[], "CREATE TABLE t (n Int64) ORDER BY n").await;
    let (proxy, cuts) = Proxy::impatient(world.connection(), || Answer::LOST);
    let warehouse = Warehouse::connect(proxy.connection()).unwrap();
    let statement =
        |sql: &str| Statement::new(sql).database(&world.sandbox.lake).id(&world.sandbox.lake);

    let fill = statement("INSERT INTO t SELECT number + sleepEachRow(0.8) FROM numbers(3)");
    assert_eq!(warehouse.execute(fill).await.unwrap().written_rows, 3);
    // It has the same id, and must not be taken for the first.
    let late = statement(
        "INSERT INTO t SELECT throwIf(sleepEachRow(2.4) = number, 'late') FROM numbers(1)",
    );
    assert_mentions(warehouse.execute(late).await.unwrap_err(), &["late", "395"]);
    let query = statement(
        "SELECT n, [(n, NULL)] AS pair FROM t WHERE NOT sleepEachRow(0.8) ORDER BY n DESC",
    );
    assert_eq!(
        warehouse.fetch::<Value>(query).await.unwrap(),
        [2, 1, 0].map(|n| json!({ "n": n, "pair": [[n, null]] }))
    );
    let insert = "INSERT INTO t SELECT n + sleepEachRow(2.4) FROM input('n Int64') FORMAT CSV";
    let mut upload = warehouse.upload(statement(insert)).await.unwrap();
    upload.send("7\n").await.unwrap();
    upload.finish().await.unwrap();
    let sum = warehouse.fetch::<Value>(statement("SELECT sum(n) AS sum FROM t")).await;
    assert_eq!(sum.unwrap(), [json!({ "sum": 10 })]);
    assert!(cuts.load(Ordering::SeqCst) >= 5);
}

#[tokio::test]
async fn without_the_query_log_a_cut_names_the_grant() {
    let world = World::new(Rights::Least, &[], "").await;
    let (proxy, _) = Proxy::impatient(world.connection(), || Answer::page(504, ""));
    let error = Warehouse::connect(proxy.connection()).unwrap().execute("SELECT sleep(2.5)").await;
    let error = error.unwrap_err();
    assert!(error.is_transient());
    assert_mentions(error, &["silence", "system.query_log"]);
}

/// With nginx's default limits.
fn narrow(server: &Connection) -> Proxy {
    Proxy::new(server, |request| match request.sizes() {
        (8192.., _) => Answer::page(414, ""),
        (_, 1_048_576..) => Answer::page(413, ""),
        _ => request.forward(),
    })
}

#[tokio::test]
async fn a_statement_of_megabytes_gets_through() {
    let proxy = narrow(&connection());
    // Calls also pass the server's limits on a statement's tree, but take it many seconds to analyse.
    let term = |number| sweep::size(format!("{number:>15}"), format!("toInt64({number})"));
    let terms: Vec<_> = (1..=200_000).map(term).collect();
    let sum = format!("SELECT arraySum([{}]) + {{more:Int64}} AS sum", terms.join(", "));
    assert!(sum.len() > 3_000_000);
    let warehouse = Warehouse::connect(proxy.connection()).unwrap();
    let rows = warehouse.fetch::<Value>(Statement::new(sum).param("more", 1)).await;
    assert_eq!(rows.unwrap(), [json!({ "sum": 20_000_100_001_i64 })]);
}

#[tokio::test]
async fn a_very_wide_table_is_loaded_and_indexed() {
    let names: Vec<_> = (0..600).map(|at| format!("{}_{at}", "attribute".repeat(8))).collect();
    let properties: String =
        names.iter().map(|it| format!("  {it}: {{ type: int64 }}\n")).collect();
    let node = format!(
        "node_type: A\nproperties:\n  id: {{ type: int64 }}\n{properties}etl: {{ source: a }}"
    );
    let world = World::new(Rights::All, &[("nodes/a.yaml", &node)], "").await;
    let values: Vec<_> = (0..600).map(|at| at.to_string()).collect();
    world.sandbox.write("a.csv", format!("id,{}\n1,{}\n", names.join(","), values.join(",")));
    let proxy = narrow(world.connection());
    for command in [&["load", "a.csv"][..], &["index"]] {
        run(&mut world.command_through(proxy.connection(), command)).success();
    }
    assert_eq!(world.value(&format!("SELECT id, {} FROM gl_a", names[599])).await, "1 599");
}

#[tokio::test]
async fn a_proxy_that_drops_settings_is_refused_before_anything_is_written() {
    let world = items::world(Rights::All).await;
    let proxy = Proxy::new(world.connection(), |request| {
        let passed = ["query", "database", "default_format", "session_id", "log_comment"];
        request.keeping(|name| passed.contains(&name) || name.starts_with("param_")).forward()
    });
    let command = |arguments| run(&mut world.command_through(proxy.connection(), arguments));
    assert_mentions(command(&["index"]).failure(1), &["drops the settings", "chproxy"]);
    let graph = format!("EXISTS DATABASE {}", world.sandbox.graph);
    assert_eq!(command(&["sql", &graph, "--format", "csv"]).success(), "result\n0\n");
}

#[tokio::test]
async fn rows_that_a_proxy_hides_are_not_recorded_as_read() {
    let world = items::world(Rights::All).await;
    items::put(&world, "(1, 'a', NULL)").await;
    world.index().await;
    items::put(&world, "(2, 'b', NULL), (3, 'c', NULL)").await;
    let filter = format!("{{'{}.items': 'id != 2'}}", world.sandbox.lake);
    let forced = [
        ("read_overflow_mode", "break", ""),
        ("additional_table_filters", &filter, ""),
        ("additional_table_filters", &filter, "INSERT"),
    ];
    for (name, value, statements) in forced {
        let value = value.to_owned();
        let proxy = Proxy::new(world.connection(), move |request| {
            match request.sql().starts_with(statements) {
                true => request.with(name, &value).forward(),
                false => request.forward(),
            }
        });
        let refused = run(&mut world.command_through(proxy.connection(), &["index"]));
        assert_mentions(refused.failure(1), &[name]);
    }
    world.index().await;
    assert_eq!(items::graph(&world).await, "1:a 2:b 3:c");
}
