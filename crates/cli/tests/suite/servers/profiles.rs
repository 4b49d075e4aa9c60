//! A user's profile changes no result, and an operator's limit stops a run loudly.

use ontograph_indexer::Silent;
use ontograph_ontology::Ontology;
use ontograph_testkit::{Harness, Scenario};
use ontograph_warehouse::{EngineUser, Setting, Statement, Warehouse};
use serde_json::{Value, json};

use super::{engine, login, user};
use crate::rig::{World, items, options, sweep};
use crate::support::{assert_mentions, repository, run, warehouse};

/// `settings` are written `name=value`, with spaces between them.
fn pairs(settings: &str) -> Vec<(String, String)> {
    let pairs = settings.split_whitespace().map(|it| it.split_once('=').unwrap());
    pairs.map(|(name, value)| (name.into(), value.into())).collect()
}

fn user_with(name: &str, settings: &str) -> EngineUser {
    EngineUser { settings: pairs(settings), ..user(name) }
}

async fn play(warehouse: Warehouse, folders: &[&str]) {
    let harness =
        Harness::new(warehouse, Ontology::load(&repository("config/ontology")).unwrap().ontology);
    let find = |folder| Scenario::find(&repository("fixtures/scenarios").join(folder)).unwrap();
    for path in sweep::sample(folders.iter().flat_map(find), 11) {
        let played = harness.run(&Scenario::load(&path).unwrap()).await;
        played.unwrap_or_else(|failure| panic!("{failure}"));
    }
}

#[tokio::test]
async fn scenarios_pass_under_a_profile_that_changes_results() {
    let profile = "limit=1 offset=1 data_type_default_nullable=1 enable_analyzer=0 \
        aggregate_functions_null_for_empty=1 enable_named_columns_in_function_tuple=1 \
        join_use_nulls=1 join_default_strictness=ANY session_timezone=Asia/Tokyo extremes=1 \
        empty_result_for_aggregation_by_empty_set=1 output_format_json_array_of_rows=1 \
        additional_result_filter=0 prefer_column_name_to_alias=1 transform_null_in=1 \
        date_time_output_format=unix_timestamp use_query_cache=1 compatibility=22.8";
    let engine = engine(vec![user_with("odd", profile)], "");
    play(Warehouse::connect(&login(&engine, "odd")).unwrap(), &["format", "rollups"]).await;
}

/// A list of known harm cannot keep up with ClickHouse, so this turns every switch that it has.
#[tokio::test]
async fn and_under_one_that_turns_every_switch() {
    // Left out: what forbids a statement or a login, and so fails loudly.
    let switches = "
        SELECT name, toString(1 - toUInt8(value)) AS flipped FROM system.settings
        WHERE type = 'Bool' AND tier IN ('Production', 'Beta') AND alias_for = '' AND NOT match(name,
            '^(allow_|force_(index|primary)|cloud_mode|database_replicated_|http_|final$|ast_fuzzer)')";
    let switches: Vec<Value> = warehouse().fetch(switches).await.unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let settings: Vec<_> =
        switches.iter().map(|it| (text(&it["name"]), text(&it["flipped"]))).collect();
    assert!(settings.len() > 500);
    let engine = engine(vec![EngineUser { settings, ..user("contrary") }], "");
    play(Warehouse::connect(&login(&engine, "contrary")).unwrap(), &["rollups"]).await;
}

#[tokio::test]
async fn a_limit_that_would_cut_a_statement_short_fails_the_run_and_loses_nothing() {
    let limits = [
        ("read", "max_rows_to_read=5000 read_overflow_mode=break"),
        ("grouped", "max_rows_to_group_by=1500 group_by_overflow_mode=any"),
        ("joined", "max_rows_in_set=5000 set_overflow_mode=break"),
    ];
    let engine = engine(limits.iter().map(|(name, it)| user_with(name, it)).collect(), "");
    let (server, files) = (engine.connection(), [items::SCHEMA, items::ITEM]);
    for (name, _) in limits {
        let world = World::on(&server, server.clone(), &files, &items::table("items")).await;
        for _ in 0..2 {
            world
                .sql(&format!("{} SELECT number, 'a', NULL FROM numbers(30000)", items::PUT))
                .await;
        }
        let limited = run(&mut world.command_through(&login(&engine, name), &["index"]));
        assert_mentions(limited.failure(1).to_lowercase(), &["limit", "5"]);
        world.index().await;
        assert_eq!(world.value("SELECT count() FROM gl_item").await, "30000", "{name}");
    }
}

#[tokio::test]
async fn a_first_build_that_runs_out_of_memory_goes_on_in_smaller_blocks() {
    let limits = ["max_memory_usage", "max_memory_usage_for_user"];
    let users = limits.map(|it| user_with(it, &format!("{it}=400000000 max_threads=2")));
    let engine = engine(users.into(), "");
    let (server, files) = (engine.connection(), [items::SCHEMA, items::ITEM]);
    for limit in limits {
        let world = World::on(&server, server.clone(), &files, &items::table("items")).await;
        let rows = "SELECT number, repeat('a', 300), intDiv(number, 2) FROM numbers(600000)";
        world.sql(&format!("{} {rows}", items::PUT)).await;
        let limited = run(&mut world.command_through(&login(&engine, limit), &["index"]));
        assert_mentions(&limited.stderr, &["error 241", "smaller blocks"]);
        limited.success();
        for view in ["gl_item", "gl_edge"] {
            assert_eq!(world.value(&format!("SELECT count() FROM {view}")).await, "600000");
        }
    }
}

#[tokio::test]
async fn a_fixed_setting_is_refused_by_name_unless_it_only_tunes() {
    let fixed = |name: &str, it| EngineUser { fixed_settings: pairs(it), ..user(name) };
    let harmful =
        ["limit=1", "offset=1", "sort_overflow_mode=break", "join_use_nulls=1", "final=1"];
    let tuned =
        "max_bytes_before_external_sort=0 join_algorithm=hash max_table_size_to_drop=1000000";
    let users = harmful.iter().zip(0..).map(|(it, at)| fixed(&format!("user{at}"), it));
    let engine = engine(users.chain([fixed("tuned", tuned)]).collect(), "");
    let (server, files) = (engine.connection(), [items::SCHEMA, items::ITEM]);
    let world = World::on(&server, login(&engine, "tuned"), &files, &items::table("items")).await;
    items::put(&world, "(1, 'a', 2), (2, 'b', NULL)").await;
    for (setting, at) in harmful.iter().zip(0..) {
        let indexer = world.indexer_through(&login(&engine, &format!("user{at}")));
        let error = indexer.index(&options(|_| ()), &Silent).await.unwrap_err();
        assert!(!error.is_transient());
        assert_mentions(error, &[setting.split('=').next().unwrap()]);
    }
    world.index().await;
    assert_eq!(items::graph(&world).await, "1:a 2:b 1>2");
}

#[tokio::test]
async fn each_setting_is_sent_as_its_need_says() {
    let engine = engine(vec![user_with("ann", "max_threads=3 join_algorithm=hash")], "");
    let ann = Warehouse::connect(&login(&engine, "ann")).unwrap();
    let seen = "SELECT toString(getSetting('max_threads')) AS threads, \
                getSetting('join_algorithm') AS joins, getSetting('max_block_size') AS size";
    let statement = Statement::new(seen)
        .setting("max_block_size", 7)
        .tuning("max_block_size", 8)
        .defaults([Setting::required("max_block_size", 9)])
        .tuning("max_threads", 5)
        .tuning("join_algorithm", "parallel_hash")
        .settings([Setting::tuning("of_next_year", 1), Setting::where_known("of_next_year", 1)]);
    assert_eq!(
        ann.fetch::<Value>(statement.clone()).await.unwrap(),
        [json!({ "threads": "3", "joins": "parallel_hash", "size": 7 })]
    );
    let unknown = ann.fetch::<Value>(statement.setting("of_next_year", 1)).await.unwrap_err();
    assert_mentions(unknown, &["of_next_year"]);
}

#[tokio::test]
async fn a_users_own_sql_runs_under_their_profile() {
    let analyst = "readonly=1 join_use_nulls=1 max_result_rows=1000 result_overflow_mode=break";
    let users = vec![
        user_with("analyst", analyst),
        user_with("narrow", "max_rows_to_read=100"),
        user_with("caching", "use_query_cache=1"),
    ];
    let engine = engine(users, "");
    let world = World::on(&engine.connection(), engine.connection(), &[items::ITEM], "").await;
    let setting = "SELECT getSetting('join_use_nulls') AS n";
    for (name, query, value) in [
        ("analyst", setting, "true"),
        ("narrow", setting, "false"),
        ("caching", "SELECT 1 AS n", "1"),
    ] {
        let (query, expected) = (["sql", query, "--format", "csv"], format!("n\n{value}\n"));
        let answer = run(&mut world.command_through(&login(&engine, name), &query));
        assert_eq!(answer.success(), expected);
    }
}

#[tokio::test]
async fn a_read_only_user_is_told_which_setting_is_in_the_way() {
    let engine = engine(vec![user_with("reader", "readonly=1 bool_true_representation=Y")], "");
    let (server, files) = (engine.connection(), [items::SCHEMA, items::ITEM]);
    let world = World::on(&server, server.clone(), &files, &items::table("items")).await;
    world.index().await;
    let refusal =
        |call| run(&mut world.command_through(&login(&engine, "reader"), call)).failure(1);
    assert_mentions(refusal(&["export", "neo4j", "out"]), &["`bool_true_representation` at `Y`"]);
    assert_mentions(refusal(&["status"]), &["`readonly = 2`"]);
}
