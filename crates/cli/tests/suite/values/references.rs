//! A reference finds the key that has its value, whatever the two types.

use super::{node, unfit_after_a_run, world};
use crate::support::assert_mentions;

const UUID: &str = "0a000000-0000-4000-8000-00000000000b";
const BINARY: &str = "unhex('11223344556647778899aabbccddee00')";

/// A key's type and value, the text whose hash has always been its id, a reference's type, a value
/// of that which is equal to the key, and one that can be no key at all.
type Case = [&'static str; 6];

#[rustfmt::skip]
const CASES: &[Case] = &[
    ["Int64", "7", "", "Decimal(20, 2)", "7", "7.5"],
    ["Int64", "-1", "", "Float64", "-1", "18446744073709551615"],
    ["Int64", "2", "", "Enum8('basic' = 2)", "'basic'", ""],
    ["Int64", "7", "", "Dynamic", "'7.0'", "'seven'"],
    ["Bool", "true", "", "String", "'true'", "'7'"],
    ["Bool", "true", "", "Int64", "1", "7"],
    ["Int8", "7", "", "UInt256", "7", "'18446744073709551623'"],
    ["Int64", "7", "", "UInt64", "7", "18446744073709551615"],
    ["UInt64", "18446744073709551615", "", "Int128", "18446744073709551615", "-1"],
    ["Int128", "-7", "'-7'", "String", "'-007.0'", "'7.5'"],
    ["UInt256", "7", "'7'", "Float64", "7", "7.5"],
    ["Decimal(9, 2)", "7.5", "'7.5'", "String", "'07.500'", "'7.501'"],
    ["Decimal(9, 2)", "7.5", "'7.5'", "Decimal(38, 18)", "7.5", "7.5001"],
    ["Float32", "0.1", "'0.1'", "Decimal(18, 12)", "0.1", "0.100000000001"],
    ["Float64", "0", "'0'", "Float64", "-0.", ""],
    ["String", "'7'", "'7'", "Int64", "7", ""],
    ["String", "'ab'", "'ab'", "FixedString(4)", "'ab'", ""],
    ["String", BINARY, BINARY, "FixedString(16)", BINARY, ""],
    ["FixedString(16)", BINARY, "unhex('11223344556647778899aabbccddee')", "String", BINARY, ""],
    ["FixedString(2)", "'ab'", "'ab'", "FixedString(4)", "'ab'", "'abc'"],
    ["Enum8('a' = 1, 'b' = 2)", "'b'", "'b'", "String", "'2'", "'z'"],
    ["Enum8('a' = 1, 'b' = 2)", "'b'", "'b'", "Int64", "2", "3"],
    ["UUID", "'0a000000-0000-4000-8000-00000000000b'", "toString(id)", "String", "'{0A00000000004000800000000000000B}'", "'zz000000-0000-4000-8000-00000000000b'"],
    ["IPv6", "'2001:db8::1'", "'2001:db8::1'", "String", "'2001:DB8:0::1'", "'host'"],
    ["IPv6", "'::ffff:192.0.2.1'", "'::ffff:192.0.2.1'", "IPv4", "'192.0.2.1'", ""],
    ["IPv4", "'192.0.2.1'", "'192.0.2.1'", "IPv6", "'::ffff:192.0.2.1'", "'::1'"],
    ["IPv4", "'0.0.0.1'", "'0.0.0.1'", "Int64", "1", "-1"],
    ["Date", "'2026-01-05'", "'2026-01-05'", "DateTime('UTC')", "'2026-01-05 00:00:00'", "'2026-01-05 00:00:01'"],
    ["Date32", "'1950-01-05'", "'1950-01-05'", "String", "'19500105'", "'01/05/1950'"],
    ["DateTime64(6, 'UTC')", "'2026-01-05 06:30:00'", "'2026-01-05 06:30:00.000000'", "DateTime('Asia/Tokyo')", "'2026-01-05 15:30:00'", ""],
    ["DateTime('Asia/Tokyo')", "'2026-01-05 15:30:00'", "'2026-01-05 06:30:00'", "DateTime64(9, 'UTC')", "'2026-01-05 06:30:00'", "'2026-01-05 06:30:00.5'"],
    ["DateTime64(3, 'UTC')", "'2026-01-05 06:30:00.5'", "'2026-01-05 06:30:00.500'", "String", "'2026-01-05T07:30:00.5+01:00'", "'soon'"],
];

/// Each case is a node type, with a mapping to it.
#[tokio::test]
async fn equal_values_meet_and_ids_stay() {
    let (mut lake, mut files) = (String::new(), Vec::new());
    let (mut columns, mut mappings, mut unfit) = (Vec::new(), Vec::new(), Vec::new());
    for (at, [key_type, key, _, data_type, equal, alien]) in CASES.iter().enumerate() {
        let cast = |value: &str, data_type: &str| format!("CAST({value}, $${data_type}$$)");
        lake += &format!("CREATE VIEW k{at} AS SELECT {} AS id;", cast(key, key_type));
        files.push(node(&format!("K{at}"), "", &format!("source: k{at}")));
        let second = if alien.is_empty() { equal } else { alien };
        columns.push([equal, second].map(|it| format!("{} AS r{at}", cast(it, data_type))));
        mappings.push(format!("r{at}: {{ to: K{at}, as: R{at} }}"));
        unfit.extend((!alien.is_empty()).then(|| format!("A.r{at} as R{at} 1")));
    }
    let row = |id: usize| columns.iter().map(|it| it[id].as_str()).collect::<Vec<_>>().join(", ");
    lake += &format!(
        "CREATE TABLE a ENGINE = MergeTree ORDER BY id AS SELECT 0 AS id, {}; INSERT INTO a SELECT 1, {}",
        row(0),
        row(1)
    );
    files.push(node("A", "", &format!("source: a, edges: {{ {} }}", mappings.join(", "))));
    let world = world(&files, &lake).await;
    unfit.sort();
    assert_eq!(unfit_after_a_run(&world).await, unfit);

    for (at, case @ [_, _, text, _, _, alien]) in CASES.iter().enumerate() {
        let id = if text.is_empty() {
            "toInt64(id)".into()
        } else {
            format!("toInt64(sipHash64({text}))")
        };
        let id = format!("(SELECT {id} FROM {}.k{at})", world.sandbox.lake);
        let query = format!(
            "SELECT source_id, target_id = {id}, target_id IN (SELECT id FROM gl_k{at}) FROM gl_edge_r{at}"
        );
        let expected = &["0 1 1", "1 1 1"][..if alien.is_empty() { 2 } else { 1 }];
        assert_eq!(world.rows(&query).await, expected, "{case:?}");
    }
}

#[tokio::test]
async fn composite_keys_lists_and_joins_compare_values_too() {
    let shift = "node_type: Shift\nproperties: { id: { type: int64, source: [gate, opens] }, name: { type: string } }\netl: { source: shifts }";
    let etl = "source: a, joins: { s: { source: shifts, on: { opens: at, gate: gate } } }, edges: { \
        shift: { to: Shift, as: DURING, columns: [gate, at] }, ips: { to: Host, as: FROM, array: true }, \
        words: { to: Host, as: VIA, delimiter: ',' }, loose: { to: Host, as: NEAR, array: true } }";
    let files = [
        ("nodes/shift.yaml".into(), shift.into()),
        node("Host", "", "source: hosts"),
        node("A", "name: { type: string, source: s.name }", etl),
    ];
    let lake = "CREATE TABLE shifts ENGINE = MergeTree ORDER BY gate AS SELECT 1 AS gate, toDateTime64(60, 6) AS opens, 'early' AS name;
        CREATE TABLE hosts ENGINE = MergeTree ORDER BY id AS SELECT toIPv6('::a') AS id;
        CREATE TABLE a (id Int64, gate String, at DateTime, ips Array(String), words String, loose Dynamic) ENGINE = MergeTree ORDER BY id;
        INSERT INTO a VALUES (1, '01', 60, ['::A', '0::a'], '::A, 0::a', CAST(['::A'], 'Array(String)')), (2, 'x', 60, ['::A', 'x'], 'x', 'x')";
    let world = world(&files, lake).await;
    assert_eq!(
        unfit_after_a_run(&world).await,
        [
            "A.gate, at as DURING 1",
            "A.ips as FROM 1",
            "A.join s 1",
            "A.loose as NEAR 1",
            "A.words as VIA 1"
        ]
    );
    assert_eq!(world.rows("SELECT id, name FROM gl_a").await, ["1 early", "2 null"]);
    let checked = world.run(&["check", "--sources"]);
    assert_mentions(
        checked.stderr,
        &["`gate` can equal no `gate` of `shifts` in 1 of 2 rows of `a`"],
    );
    let edges = "SELECT source_id, relationship_kind, target_id IN (SELECT id FROM gl_shift UNION ALL SELECT id FROM gl_host) FROM gl_edge";
    assert_eq!(
        world.rows(edges).await,
        ["1 DURING 1", "1 FROM 1", "1 NEAR 1", "1 VIA 1", "2 FROM 1"]
    );
}

#[tokio::test]
async fn a_joined_row_that_can_belong_to_no_node_is_counted() {
    let etl = "source: a, joins: { b: { source: b, on: { owner: id }, many: true } }";
    let lake = "CREATE TABLE a ENGINE = MergeTree ORDER BY id AS SELECT toInt64(number) AS id FROM numbers(2);
        CREATE TABLE b (owner Nullable(String), tag String) ENGINE = MergeTree ORDER BY tag;
        INSERT INTO b VALUES ('01', 'x'), ('zz', 'y'), (NULL, 'z'), ('', 'w')";
    let world = world(&[node("A", "tags: { type: 'string[]', source: b.tag }", etl)], lake).await;
    assert_eq!(unfit_after_a_run(&world).await, ["A.b.owner 1"]);
    assert_eq!(world.rows("SELECT id, tags FROM gl_a").await, ["0 []", r#"1 ["x"]"#]);
    assert_mentions(world.run(&["check", "--sources"]).stderr, &[r#"which join nothing: "zz""#]);
    world.run(&["verify"]).success();
    world.sql("ALTER TABLE b UPDATE owner = '0' WHERE owner = 'zz'").await;
    assert_eq!(unfit_after_a_run(&world).await, [""; 0]);
    assert_eq!(world.rows("SELECT id, tags FROM gl_a").await, [r#"0 ["y"]"#, r#"1 ["x"]"#]);
}

#[tokio::test]
async fn only_a_zero_is_taken_for_null() {
    let mappings = ["plan", "number", "word"]
        .map(|it| format!("{it}: {{ to: Plan, as: {}, zero_is_null: true }}", it.to_uppercase()));
    let files = [
        node("Plan", "", "source: plans"),
        node("A", "", &format!("source: a, edges: {{ {} }}", mappings.join(", "))),
    ];
    let lake = "CREATE TABLE plans (id String) ENGINE = MergeTree ORDER BY id;
        CREATE TABLE a (id Int64, plan Enum8('basic' = 0, '' = 1), number Int64, word FixedString(2)) ENGINE = MergeTree ORDER BY id;
        INSERT INTO a VALUES (1, 'basic', 5, '0'), (2, '', 0, '')";
    let world = world(&files, lake).await;
    assert_eq!(unfit_after_a_run(&world).await, [""; 0]);
    assert_eq!(
        world.rows("SELECT source_id, relationship_kind FROM gl_edge").await,
        ["1 NUMBER", "1 PLAN", "1 WORD"]
    );
}

#[tokio::test]
async fn what_can_be_no_key_is_counted_and_shown() {
    let files = [
        node("Post", "", "source: posts"),
        node("Doc", "", "source: docs"),
        node(
            "A",
            "",
            "source: a, edges: { oid: { to_column: kind, as: ABOUT }, email: { to: Post, as: BY } }",
        ),
    ];
    let lake = format!(
        "CREATE TABLE posts ENGINE = MergeTree ORDER BY id AS SELECT 1 AS id;
        CREATE TABLE docs ENGINE = MergeTree ORDER BY id AS SELECT toUUID('{UUID}') AS id;
        CREATE TABLE a (id Int64, kind String, oid Nullable(Int64), email String) ENGINE = MergeTree ORDER BY id;
        INSERT INTO a VALUES (1, 'Post', 1, 'a@x'), (2, 'Blog::Post', 1, ''), (3, 'Doc', 5, ''), (4, '', 1, ''), (5, 'Gone', NULL, '')"
    );
    let world = world(&files, &lake).await;
    assert_eq!(unfit_after_a_run(&world).await, ["A.email as BY 1", "A.oid as ABOUT 2"]);
    assert_eq!(world.rows("SELECT source_id, target_kind FROM gl_edge").await, ["1 Post"]);
    let checked = world.run(&["check", "--sources"]);
    assert_mentions(
        checked.stdout + &checked.stderr,
        &[
            r#"in 2 of 5 rows of `a`, which yield no edge: "Blog::Post", "Doc""#,
            "`email` can be no key of `Post`",
            r#""a@x""#,
        ],
    );

    let (name, file) = node("A", "", "source: a, edges: { oid: { to: Doc, as: ABOUT } }");
    world.write(&name, &file);
    world.drop_graph().await;
    assert_mentions(
        world.run(&["index"]).failure(1),
        &["`oid` of `a` is Nullable(Int64), but a UUID is needed"],
    );
}
