//! Measures and groups of awkward numbers.

use super::{node, world};
use crate::rig::World;
use crate::support::assert_mentions;

/// Of a type with a `day` and the `value`s of these rows.
async fn rolled_up(value: &str, data_type: &str, rows: &[&str], rollup: &str) -> World {
    let files = [
        node("A", &format!("day: {{ type: date }}, value: {{ {value} }}"), "source: a"),
        ("rollups/daily.yaml".into(), format!("node: A\ntime: day\nbucket: day\n{rollup}")),
    ];
    let rows: Vec<_> =
        rows.iter().zip(0..).map(|(it, id)| format!("({id}, '2026-01-05', {it})")).collect();
    let lake = format!(
        "CREATE TABLE a (id Int64, day Date, value {data_type}) ENGINE = MergeTree ORDER BY id; INSERT INTO a VALUES {}",
        rows.join(", ")
    );
    world(&files, &lake).await
}

async fn texts(world: &World, query: &str) -> Vec<String> {
    world.index().await;
    world.run(&["verify"]).success();
    world.rows(&format!("SELECT * APPLY toString FROM ({query})")).await
}

#[tokio::test]
async fn a_sum_never_wraps() {
    let (greatest, measures) = (
        i64::MAX.to_string(),
        "measures: { total: { sum: value }, \
        doubled: { sum: toUInt64(value) * 2, type: int64 }, cents: { sum: value, type: decimal, scale: 18 } }",
    );
    let world = rolled_up("type: int64", "Int64", &[greatest.as_str(); 30], measures).await;
    let total = i128::from(i64::MAX) * 30;
    assert_eq!(
        texts(&world, "SELECT total, doubled, cents FROM gl_daily").await,
        [format!("{total} {} {total}", total * 2)]
    );
    assert_eq!(
        world.value("SELECT toString(sumMerge(total)) FROM gl_daily_states").await,
        total.to_string()
    );
}

#[tokio::test]
async fn a_measure_that_cannot_be_exact_fails_its_rollup_alone() {
    let world = rolled_up(
        "type: decimal",
        "Int64",
        &["1"],
        "measures: { area: { max: value * value, type: decimal } }",
    )
    .await;
    assert_mentions(world.run(&["index"]).failure(1), &["daily", "has 20 digits after the point"]);
    assert_eq!(world.value("SELECT count() FROM gl_a").await, "1");
    let world = rolled_up(
        "type: float64",
        "Float64",
        &["1e300"],
        "measures: { total: { sum: value, type: int64 } }",
    )
    .await;
    assert_mentions(
        world.run(&["index"]).failure(1),
        &["`value` is too great for a sum", "`type: float64`"],
    );
}

#[tokio::test]
async fn a_quantile_beside_an_infinity_is_a_number() {
    let levels = ["0", "0.125", "0.25", "0.375", "0.5", "0.625", "1"];
    let measures =
        levels.iter().zip(0..).map(|(it, at)| format!("q{at}: {{ quantile: value, level: {it} }}"));
    let measures = format!(
        "measures: {{ {}, none: {{ quantile: 'nullIf(id, id)', level: 0.5 }} }}",
        measures.collect::<Vec<_>>().join(", ")
    );
    let world =
        rolled_up("type: float64", "Float64", &["inf", "2", "-inf", "3", "inf", "nan"], &measures)
            .await;
    assert_eq!(
        texts(&world, "SELECT * EXCEPT bucket FROM gl_daily").await,
        ["-inf -inf 2 2.5 3 inf inf null"]
    );
}

#[tokio::test]
async fn floats_that_are_equal_are_one_group_and_one_value() {
    let rows = ["nan", "0", "-0.", "reinterpretAsFloat64(toUInt64(-1))", "1"];
    let world = rolled_up(
        "type: float64",
        "Float64",
        &rows,
        "group_by: [value]\nmeasures: { n: { count: '*' } }",
    )
    .await;
    assert_eq!(texts(&world, "SELECT value, n FROM gl_daily").await, ["0 2", "1 1", "nan 2"]);
    let measures = "measures: { n: { uniq: value }, least: { min: value }, most: { max: value } }";
    let world = rolled_up("type: float64", "Float64", &rows, measures).await;
    assert_eq!(texts(&world, "SELECT n, least, most FROM gl_daily").await, ["3 0 1"]);
}
