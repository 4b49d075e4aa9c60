//! What each reader sees.

use ontograph_indexer::{MigrateOptions, Silent};
use ontograph_warehouse::{Statement, Warehouse};

use super::site::{NOTE, Site};
use crate::rig::options;

/// Tenant 1 loses job 3 and user 24 to tenant 10, and job 5 and user 25 are deleted. The rows that
/// they replace stay in the graph's tables.
async fn move_and_delete(site: &Site) {
    for table in site.tables().await.iter().filter(|name| name.starts_with("v1_")) {
        site.world.sql(&format!("SYSTEM STOP MERGES graph.{table}")).await;
    }
    let changes = "
        INSERT INTO paths (id, traversal_path) VALUES (7, '10/7/');
        INSERT INTO jobs (id, traversal_path, _siphon_deleted) VALUES (5, '1/5/', true);
        INSERT INTO users (id, org, _siphon_deleted) VALUES (24, 10, false), (25, 1, true)";
    site.world.sql(changes).await;
    site.world.index().await;
    let stored = site.world.rows("SELECT org FROM v1_gl_user WHERE id = 24").await;
    assert_eq!(stored, ["1", "10"], "a merge has left nothing to hide");
}

#[tokio::test(flavor = "multi_thread")]
async fn every_view_shows_a_reader_only_its_own_current_rows_and_no_table_any() {
    let site = Site::anywhere().await;
    for (name, node, rest) in [
        ("jobs", "Job", "group_by: [id]"),
        ("users", "User", "group_by: [id, org]"),
        ("mixed", "User", "group_by: [id]"),
        ("hidden", "User", "group_by: [id, org]\nwhere: empty(email)"),
    ] {
        let rollup = format!(
            "node: {node}\ntime: at\nbucket: day\nmeasures: {{ n: {{ count: id }} }}\n{rest}"
        );
        site.world.write(&format!("rollups/daily_{name}.yaml"), &rollup);
    }
    site.world.index().await;
    // First, since a restart of the engine would start the merges again.
    let (one, ten) = (site.reader(1).await, site.reader(10).await);
    move_and_delete(&site).await;
    let no_role = one.with_role(&site.role("reader"));
    let login = Warehouse::connect(&site.login()).unwrap();

    let tables = site.tables().await;
    assert!(tables.iter().any(|name| name.contains("_ledger_")), "{tables:?}");
    let mut readable = 0;
    for table in &tables {
        let (id, expected): (_, Option<[&[i64]; 2]>) = match table.trim_end_matches("_states") {
            "gl_job" | "gl_daily_jobs" => ("id", Some([&[1], &[2, 3]])),
            "gl_user" | "gl_daily_users" => ("id", Some([&[21, 23], &[22, 23, 24]])),
            "gl_license" => ("id", Some([&[21, 22, 23, 24]; 2])),
            "gl_token" | "gl_daily_mixed" | "gl_daily_hidden" => ("id", Some([&[]; 2])),
            "gl_edge" => ("source_id", Some([&[1, 1], &[2, 2, 3, 3]])),
            "gl_edge_by" | "gl_edge_reviews" => ("source_id", Some([&[1], &[2, 3]])),
            _ => ("1", None),
        };
        readable += usize::from(expected.is_some());
        let query = format!("SELECT {id} AS id FROM `{table}`");
        for (index, reader) in [&one, &ten].into_iter().enumerate() {
            let seen = site.ids(reader, &query).await;
            assert_eq!(seen.as_deref(), expected.map(|it| it[index]), "{table}, reader {index}");
        }
        let nothing = expected.map(|_| Vec::new());
        assert_eq!(site.ids(&no_role, &query).await, nothing, "{table}, no role");
        assert_eq!(site.ids(&login, &query).await, nothing, "{table}, the default roles");
        if expected.is_some() {
            // The client sends a setting called `role` beside the role that it has.
            let both = Statement::new(format!("SELECT 1 FROM {}.{table}", site.databases().graph));
            let both = both.setting("role", site.role("tenant_10"));
            assert_eq!(one.fetch::<serde_json::Value>(both).await.unwrap().len(), 0, "{table}");
        }
    }
    assert_eq!(readable, 15);

    let lake = site.databases().lake;
    for query in [
        &format!("SELECT id FROM {lake}.jobs"),
        "SELECT * FROM gl_user",
        "SELECT id FROM gl_user WHERE email = ''",
        "SELECT 1 AS id FROM mergeTreeIndex(currentDatabase(), v1_gl_job)",
        "SELECT source_id AS id FROM gl_edge_reviews WHERE remark = ''",
        "INSERT INTO v1_gl_job (id) SELECT 9",
        "TRUNCATE TABLE v1_gl_job",
    ] {
        assert_eq!(site.ids(&one, query).await, None, "{query}");
    }
    assert_eq!(site.ids(&one, "SELECT * EXCEPT (email) FROM gl_user").await.unwrap(), [21, 23]);
    let sizes = "SELECT toInt64(total_rows) AS id FROM system.tables \
                 WHERE database = currentDatabase() AND total_rows IS NOT NULL";
    assert_eq!(site.ids(&one, sizes).await.unwrap(), [0; 0]);
    // A condition that fails on another tenant's row is never tried on it.
    let failing = "SELECT id FROM gl_job WHERE NOT throwIf(id = 2 OR traversal_path = '10/7/')";
    assert_eq!(site.ids(&one, failing).await.unwrap(), [1]);

    // A further filter would be run with the rights of the view's owner.
    let users = format!("'{}.v1_gl_user'", site.databases().graph);
    let filter = format!("'toInt64((SELECT max(traversal_path) FROM {lake}.jobs))'");
    for setting in [
        "enable_analyzer = 0".into(),
        "apply_row_policy_after_final = 0".into(),
        "apply_prewhere_after_final = 0".into(),
        "use_skip_indexes_if_final_exact_mode = 0".into(),
        format!("additional_table_filters = {{{users}: 'empty(email)'}}"),
        format!("additional_table_filters = {{{users}: {filter}}}"),
    ] {
        let inner = format!("SELECT id FROM gl_user SETTINGS {setting}");
        let second =
            format!("SELECT (SELECT max(id) FROM gl_user), (SELECT max(id) FROM ({inner}))");
        for query in [format!("SELECT id FROM ({inner})"), second, inner] {
            let statement = Statement::new(&query).database(site.databases().graph);
            let error = one.fetch::<serde_json::Value>(statement).await.expect_err(&query);
            assert!(matches!(error.code(), Some(80 | 164 | 395 | 452)), "{query}: {error}");
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_migration_opens_no_table_and_no_view_before_its_time() {
    let site = Site::anywhere().await;
    let world = &site.world;
    world.index().await;
    let one = site.reader(1).await;
    let migrate = async || {
        let (how, options) = (MigrateOptions::default(), options(|_| ()));
        world.indexer().migrate(how, &options, &Silent).await.unwrap().to.unwrap().0
    };

    // A source that is missing stops it halfway, with notes and clones in the new tables.
    world.write("SCHEMA_VERSION", "2");
    world.write("nodes/note.yaml", NOTE);
    world.write("nodes/late.yaml", &NOTE.replace("Note", "Late").replace("jobs", "late"));
    assert_eq!(migrate().await, 1);
    for table in ["v2_gl_note", "v2_gl_job"] {
        let query = format!("SELECT id FROM {table}");
        assert_eq!(world.rows(&query).await.len(), 5);
        assert_eq!(site.ids(&one, &query).await, None, "{table}");
    }
    drop(one);
    let one = site.reader(1).await;
    assert_eq!(site.ids(&one, "SELECT id FROM v2_gl_note").await, None);
    assert_eq!(site.ids(&one, "SELECT id FROM gl_job").await.unwrap(), [1, 3, 5]);
    assert_eq!(world.indexer().check_access().await.unwrap(), []);
    drop(one);

    // Meanwhile job 3 moves to a new tenant. The first version's table keeps it where it was.
    world.sql("CREATE TABLE late AS jobs; INSERT INTO paths (id, traversal_path) VALUES (7, '100/7/')").await;
    assert_eq!(migrate().await, 2);
    for (tenant, expected) in [(1, &[1, 5][..]), (10, &[2]), (100, &[3])] {
        let reader = site.reader(tenant).await;
        for table in ["gl_job", "gl_note"] {
            let seen = site.ids(&reader, &format!("SELECT id FROM {table}")).await;
            assert_eq!(seen.unwrap(), expected, "{table} as {tenant}");
        }
        for table in ["v1_gl_job", "v2_gl_job"] {
            assert_eq!(site.ids(&reader, &format!("SELECT id FROM {table}")).await, None);
        }
    }
    assert_eq!(world.indexer().check_access().await.unwrap(), []);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tenants_query_reads_only_its_own_key_range() {
    const GRANULE: u64 = 8192;
    const OWN: u64 = 2 * GRANULE;
    let site = Site::anywhere().await;
    // Twelve tenants, among them 1, 10 and 11, whose paths sort next to each other.
    let jobs = format!(
        "TRUNCATE TABLE jobs; INSERT INTO jobs (id, traversal_path) \
         SELECT number, concat(1 + number % 12, '/', 100 + number % 12, '/') FROM numbers({})",
        12 * OWN
    );
    std::fs::remove_file(site.world.sandbox.folder.path().join("ontology/edges/reviews.yaml"))
        .unwrap();
    site.world.sql(&jobs).await;
    site.world.index().await;
    site.world
        .sql("OPTIMIZE TABLE graph.v1_gl_job FINAL; OPTIMIZE TABLE graph.v1_gl_edge FINAL")
        .await;
    for tenant in [1, 10] {
        let reader = site.reader(tenant).await;
        for view in ["gl_job", "gl_edge"] {
            let query = Statement::new(format!("SELECT count() AS rows FROM {view}"));
            let query = query.database(site.databases().graph);
            let (rows, cost) = reader.fetch_with_summary::<serde_json::Value>(query).await.unwrap();
            assert_eq!(rows[0]["rows"], OWN);
            // The range may begin and end inside a granule.
            assert!(cost.read_rows <= OWN + 2 * GRANULE, "{view} as {tenant}: {cost:?}");
        }
    }
}
