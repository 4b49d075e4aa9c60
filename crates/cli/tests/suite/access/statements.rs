//! The SQL form. The engine cannot run it, so here it is parsed, and its order is watched.

use std::sync::{Arc, Mutex};

use ontograph_indexer::{MigrateOptions, Silent};
use ontograph_warehouse::Statement;

use super::site::{FILES, LAKE, NOTE, Site, is_too_old_for_tenants};
use crate::rig::{Answer, Proxy, Rights, World, options};
use crate::support::{self, Sandbox, assert_mentions};

pub fn manages_access(sql: &str) -> bool {
    let starts = ["CREATE ROLE", "ALTER ROLE", "CREATE ROW", "DROP ROW", "GRANT", "SET DEFAULT"];
    starts.iter().any(|start| sql.starts_with(start))
}

async fn assert_parses(sql: &str) {
    let parse = Statement::new("SELECT formatQuery({sql:String})").param("sql", sql);
    support::warehouse().execute(parse).await.unwrap_or_else(|error| panic!("{sql}: {error}"));
}

#[tokio::test]
async fn the_plan_of_the_gitlab_ontology_parses_whatever_the_names() {
    let call = ["access", "plan", "--graph-database", "it's a.graph", "--reader", "an`app"];
    let plan = Sandbox::new().run(&call).success();
    let statements: Vec<_> = plan.trim_end().trim_end_matches(';').split(";\n\n").collect();
    for sql in &statements {
        assert!(manages_access(sql), "{sql}");
        assert_parses(sql).await;
    }
    for table in ["gl_user", "gl_runner"] {
        let policy =
            statements.iter().find(|sql| sql.contains(&format!("`{table}` AS RESTRICTIVE")));
        assert_mentions(policy.unwrap(), &["`organization_id` = "]);
    }
}

#[tokio::test]
async fn only_a_server_that_cannot_filter_after_final_is_refused() {
    let (sandbox, is_too_old) = (Sandbox::new(), is_too_old_for_tenants().await);
    for action in ["check", "apply"] {
        let errors = sandbox.run(&["access", action]).stderr;
        assert_eq!(errors.contains("tenants need ClickHouse 25.12"), is_too_old, "{errors}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn once_applied_a_view_is_opened_only_after_its_policy_and_its_grant() {
    let site = Site::embedded().await;
    let world = &site.world;
    let sent = Arc::new(Mutex::new(Vec::new()));
    let log = sent.clone();
    let proxy = Proxy::new(world.connection(), move |request| {
        let sql = request.sql();
        log.lock().unwrap().push(sql.clone());
        if manages_access(&sql) { Answer::done() } else { request.forward() }
    });
    let indexer = || world.indexer_through(proxy.connection());
    let take = async || {
        let statements: Vec<String> = std::mem::take(&mut sent.lock().unwrap());
        for sql in statements.iter().filter(|sql| manages_access(sql)) {
            assert_parses(sql).await;
        }
        statements
    };
    let first = |statements: &[String], start: &str, part: &str| {
        let found = statements.iter().position(|sql| sql.starts_with(start) && sql.contains(part));
        found.unwrap_or_else(|| panic!("no {start} with {part}"))
    };
    let last_grant = |statements: &[String]| {
        statements.iter().rfind(|sql| sql.ends_with("WITH REPLACE OPTION")).unwrap().clone()
    };
    let options = options(|_| ());

    indexer().apply_access(&["app".into()]).await.unwrap();
    indexer().index(&options, &Silent).await.unwrap();
    let build = take().await;
    let assert_in_order = |statements: &[String], view: &str| {
        let order = ["CREATE ROW", "GRANT", "ALTER TABLE"].map(|it| first(statements, it, view));
        assert!(order.is_sorted(), "{view}: {order:?}");
        assert_mentions(&statements[order[2]], &["SQL SECURITY DEFINER"]);
    };
    assert_in_order(&build, "`gl_job`");
    assert_mentions(last_grant(&build), &["`gl_job`", "`gl_edge_reviews`"]);
    assert_mentions(&build[first(&build, "CREATE ROLE", "_tenant_1`")], &["_tenant_10`"]);

    indexer().index(&options, &Silent).await.unwrap();
    assert!(!take().await.iter().any(|sql| manages_access(sql)));
    world.sql("INSERT INTO users (id, org) VALUES (26, 300)").await;
    indexer().index(&options, &Silent).await.unwrap();
    first(&take().await, "CREATE ROLE", "_tenant_300`");

    world.write("SCHEMA_VERSION", "2");
    world.write("nodes/note.yaml", NOTE);
    indexer().migrate(MigrateOptions::default(), &options, &Silent).await.unwrap();
    let migration = take().await;
    assert_in_order(&migration, "`gl_note`");
    assert!(!last_grant(&migration).contains("v2_"));
    // The others stay open throughout, under the policies that they had.
    let open = "SELECT name FROM system.tables WHERE database = currentDatabase() AND name = 'gl_job' \
                AND match(create_table_query, 'SQL SECURITY DEFINER.*additional_table_filters')";
    assert_eq!(world.value(open).await, "gl_job");
    assert!(
        !migration.iter().any(|sql| sql.starts_with("ALTER TABLE") && sql.contains("`gl_job`"))
    );

    indexer().rollback(&options, &Silent).await.unwrap();
    let grant = last_grant(&take().await);
    assert!(grant.contains("`gl_job`") && !grant.contains("v1_") && !grant.contains("gl_note"));
}

#[tokio::test]
async fn a_run_that_may_not_cover_its_views_fails_and_opens_none() {
    let world = World::new(Rights::Least, &FILES, LAKE).await;
    let graph = &world.sandbox.graph;
    let applied = format!(
        "CREATE DATABASE {graph}; CREATE TABLE graph.ontograph_access (one UInt8) ORDER BY () \
         COMMENT 'Made by ontograph as ontograph_access'"
    );
    world.sql(&applied).await;
    assert_mentions(world.run(&["index"]).failure(1), &["readers' access", "docs/tenants.md"]);
    let tables = "SELECT name FROM system.tables WHERE database = currentDatabase() \
         AND position(create_table_query, 'DEFINER') > 0";
    assert_eq!(world.rows(tables).await, [""; 0]);
}
