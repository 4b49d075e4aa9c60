//! NULLs, scales, documents, joins and narrower storage.

use super::{node, unfit_after_a_run, world};
use crate::support::assert_mentions;

#[tokio::test]
async fn null_stays_null_unless_the_default_is_asked_for() {
    let properties = "cents: { type: int64 }, day: { type: date }, sure: { type: int64, source: cents, nullable: false }, \
        note: { type: string }, searched: { type: string, source: note }, small: { type: int64, source: cents }";
    let (name, mut file) = node("A", properties, "source: a");
    file += "\nstorage: { columns: [{ name: small, type: Int8 }], \
             indexes: [{ name: words, column: searched, type: 'tokenbf_v1(256, 2, 0)' }] }";
    let lake = "CREATE TABLE a (id Int64, cents Nullable(Int64), day Nullable(Date), note Nullable(String)) ENGINE = MergeTree ORDER BY id;
        INSERT INTO a VALUES (1, 100, '2026-03-01', 'x'), (2, NULL, NULL, NULL)";
    let world = world(&[(name, file)], lake).await;
    assert_eq!(unfit_after_a_run(&world).await, [""; 0]);
    assert_eq!(
        world.rows("SELECT * FROM gl_a").await,
        ["1 100 2026-03-01 100 x x 100", "2 null null 0 null  0"]
    );
    let checked = world.run(&["check", "--sources"]);
    let said = checked.stdout + &checked.stderr;
    assert_mentions(&said, &["where `searched` gets", "where `small` gets"]);
    assert!(!said.contains("where `sure` gets"), "{said}");
}

#[tokio::test]
async fn narrower_storage_wraps_nothing() {
    let stored = [
        ("int64", "Int8", "127", "300", "127", "null"),
        ("int64", "Decimal(4, 1)", "999", "1000", "999", "null"),
        ("float64", "Float32", "0.1", "1e39", "0.1", "null"),
        ("float64", "Decimal(9, 2)", "0.25", "0.257", "0.25", "0.26"),
        ("decimal", "Decimal(9, 2)", "'0.25'", "'0.257'", "0.25", "null"),
        ("date", "Date", "'2149-06-06'", "'1969-12-31'", "2149-06-06", "null"),
        (
            "timestamp",
            "DateTime('UTC')",
            "'2026-01-01'",
            "'2026-01-01 00:00:00.5'",
            "2026-01-01 00:00:00",
            "2026-01-01 00:00:00",
        ),
        (
            "timestamp",
            "DateTime64(9, 'UTC')",
            "'2026-01-01'",
            "'2299-01-01'",
            "2026-01-01 00:00:00.000000000",
            "null",
        ),
        (
            "date",
            "DateTime64(9, 'UTC')",
            "'2026-01-01'",
            "'2299-01-01'",
            "2026-01-01 00:00:00.000000000",
            "null",
        ),
        ("string", "FixedString(2)", "'ab'", "'abc'", "ab", "null"),
        ("string", "Enum8('a' = 1)", "'a'", "'b'", "a", "null"),
    ];
    let (mut properties, mut columns, mut values) = (Vec::new(), Vec::new(), Vec::new());
    for (at, (kind, data_type, fitting, other, ..)) in stored.iter().enumerate() {
        properties.push(format!("v{at}: {{ type: {kind} }}"));
        columns.push(format!("{{ name: v{at}, type: \"Nullable({data_type})\" }}"));
        values.push(format!("if(id = 0, {fitting}, {other}) AS v{at}"));
    }
    let (name, file) = node("A", &properties.join(", "), "source: a");
    let file = format!("{file}\nstorage: {{ columns: [{}] }}", columns.join(", "));
    let lake = format!(
        "CREATE TABLE a ENGINE = MergeTree ORDER BY id AS SELECT number AS id, {} FROM numbers(2)",
        values.join(", ")
    );
    let world = world(&[(name, file)], &lake).await;
    let mut each: Vec<_> = (0..stored.len()).map(|at| format!("A.v{at} 1")).collect();
    each.sort();
    assert_eq!(unfit_after_a_run(&world).await, each);
    for (at, (.., fitting, other)) in stored.iter().enumerate() {
        let found = world.rows(&format!("SELECT id, toString(v{at}) FROM gl_a")).await;
        assert_eq!(found, [format!("0 {fitting}"), format!("1 {other}")], "{:?}", stored[at]);
    }
}

#[tokio::test]
async fn a_decimal_keeps_its_scale_or_says_that_it_cannot() {
    let tiny = "0.00000000000000000000000000000000000001";
    let lake = format!(
        "CREATE TABLE a (id Int64, wei Decimal(38, 18), long Decimal(76, 38)) ENGINE = MergeTree ORDER BY id;
        INSERT INTO a VALUES (1, '0.000000000000000123', '{tiny}'), (2, 0, '1e28')"
    );
    let world = world(&[node("A", "wei: { type: decimal }", "source: a")], &lake).await;
    assert_mentions(
        world.run(&["index"]).failure(1),
        &["`wei` of `a` has 18 digits", "`scale: 18`"],
    );

    let properties = "wei: { type: decimal, scale: 18 }, long: { type: decimal, scale: 38 }";
    let (name, file) = node("A", properties, "source: a");
    world.write(&name, &file);
    world.drop_graph().await;
    assert_eq!(unfit_after_a_run(&world).await, ["A.long 1"]);
    let rows = world.rows("SELECT toString(wei), toString(long) FROM gl_a").await;
    assert_eq!(rows, ["0 null".into(), format!("0.000000000000000123 {tiny}")]);
    world.run(&["export", "parquet", "out"]).success();
    world.run(&["load", "out/nodes/A.parquet"]).success();
    let loaded = format!("SELECT toString(wei), toString(long) FROM {}.A", world.sandbox.lake);
    assert_eq!(world.rows(&loaded).await, rows);
}

#[tokio::test]
async fn the_paths_of_a_document_keep_their_values() {
    let properties = "colour: { type: string, expr: doc.colour }, grams: { type: int64, expr: doc.grams }, \
        at: { type: timestamp, expr: doc.at }, sizes: { type: 'int64[]', expr: doc.sizes }, \
        times: { type: 'timestamp[]', expr: doc.times }, hash: { type: string }";
    let lake = r#"CREATE TABLE a (id Int64, doc JSON, hash FixedString(3)) ENGINE = MergeTree ORDER BY id;
        INSERT INTO a VALUES
            (1, '{"colour": "teal", "grams": 250, "at": 1.5, "sizes": [1, "2", null], "times": ["2026-01-01 10:00:00"]}', unhex('FF0100')),
            (2, '{"colour": "", "grams": "heavy", "at": "2026-01-01", "sizes": 3}', 'a'), (3, '{}', '')"#;
    let world = world(&[node("A", properties, "source: a")], lake).await;
    assert_eq!(unfit_after_a_run(&world).await, ["A.grams 1", "A.sizes 1"]);
    assert_eq!(
        world.rows("SELECT * REPLACE (hex(hash) AS hash) FROM gl_a").await,
        [
            r#"1 teal 250 1970-01-01 00:00:01.500000 [1,2] ["2026-01-01 10:00:00.000000"] FF0100"#,
            "2  null 2026-01-01 00:00:00.000000 [] [] 61",
            "3 null null null [] [] "
        ]
    );
    world.run(&["verify"]).success();
}

#[tokio::test]
async fn an_array_in_a_dynamic_value_keeps_its_elements() {
    let lists = [
        ("[2e19, 0.5, inf, NULL]", "20000000000000000000|0.5|inf"),
        ("[toDecimal128('99999999999999.99', 10)]", "99999999999999.99"),
        ("[toInt128('99999999999999999999999')]", "99999999999999999999999"),
        (r"['a\',b', unhex('ff'), 'NULL', NULL]", "a',b|\u{FFFD}|NULL"),
        ("[toFixedString('ab', 4)]", "ab"),
        ("[toDateTime(60, 'UTC')]", "1970-01-01 00:01:00"),
        ("CAST([toDateTime(60, 'Asia/Tokyo')], 'Array(Dynamic)')", "1970-01-01 00:01:00"),
        ("[]", ""),
        // These two are counted.
        ("[toDateTime(60, 'Asia/Tokyo')]", ""),
        ("[[1]]", ""),
    ];
    let rows = lists
        .iter()
        .zip(0..)
        .map(|((list, _), id)| format!("SELECT {id} AS id, CAST({list}, 'Dynamic') AS list"));
    let lake = format!(
        "CREATE TABLE a ENGINE = MergeTree ORDER BY id AS {}",
        rows.collect::<Vec<_>>().join(" UNION ALL ")
    );
    let world = world(&[node("A", "list: { type: 'string[]' }", "source: a")], &lake).await;
    assert_eq!(unfit_after_a_run(&world).await, ["A.list 2"]);
    let expected: Vec<_> =
        lists.iter().zip(0..).map(|((_, text), id)| format!("{id} {text}")).collect();
    assert_eq!(
        world.rows("SELECT id, toValidUTF8(arrayStringConcat(list, '|')) FROM gl_a").await,
        expected
    );
}

#[tokio::test]
async fn a_join_without_a_row_gives_null_for_any_type() {
    let columns = ["doc", "pairs", "pair", "list", "loose", "either", "word", "choice"];
    let properties =
        columns.map(|it| format!("{it}: {{ type: string, source: b.{it} }}")).join(", ");
    let etl = "source: a, joins: { b: { source: b, on: { a: id } } }";
    let lake = "CREATE TABLE a ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(2);
        CREATE TABLE b (a Int64, doc JSON, pairs Map(String, Int8), pair Tuple(Int8, Int8), list Array(Int8), loose Dynamic,
            either Variant(Int8, String), word LowCardinality(String), choice Enum8('x' = 1)) ENGINE = MergeTree ORDER BY a;
        INSERT INTO b (a, loose, either, word) VALUES (0, 'l', 'e', 'w')";
    let world = world(&[node("A", &properties, etl)], lake).await;
    let (found, none) = ("{} {} (0,0) [] l e w x", ["null"; 8].join(" "));
    world.index().await;
    assert_eq!(world.rows("SELECT * FROM gl_a").await, [format!("0 {found}"), format!("1 {none}")]);
    world
        .sql("INSERT INTO b SELECT * REPLACE (1 AS a) FROM b; ALTER TABLE b DELETE WHERE a = 0")
        .await;
    world.index().await;
    assert_eq!(world.rows("SELECT * FROM gl_a").await, [format!("0 {none}"), format!("1 {found}")]);
    world.run(&["verify"]).success();
}
