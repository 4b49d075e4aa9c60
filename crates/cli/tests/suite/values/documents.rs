//! `type: json`.

use super::{node, unfit_after_a_run, world};
use crate::support::assert_mentions;

#[tokio::test]
async fn a_document_arrives_whole_or_is_counted() {
    let properties = "text: { type: json }, sure: { type: json, source: text, nullable: false }, \
        doc: { type: json }, part: { type: json, expr: doc.n }, pairs: { type: json }, \
        pair: { type: json }, floats: { type: json }, each: { type: 'json[]' }, \
        far: { type: json, source: b.list }";
    let etl = "source: a, joins: { b: { source: b, on: { a: id } } }";
    let lake = r#"CREATE TABLE a (id Int64, text LowCardinality(Nullable(String)), doc JSON, pairs Map(String, DateTime('Asia/Tokyo')),
            pair Tuple(n Int64, s String), floats Array(Tuple(String, Float64)), each Array(String)) ENGINE = MergeTree ORDER BY id;
        INSERT INTO a VALUES
            (1, '{"z": null, "a": [1.50]}', '{"n": 9007199254740993}', {'at': 60}, (1, 'x'), [(',nan,', 0.5)], ['1', '{}']),
            (2, '{a: 1}', '{"n": "nan"}', {}, (2, unhex('ff')), [('', nan)], ['[', '[]']),
            (3, '', '{}', {}, (3, ''), [], []), (4, NULL, '{"n": [1, 2]}', {}, (4, ''), [], []);
        CREATE TABLE b (a Int64, list Array(Int8)) ENGINE = MergeTree ORDER BY a;
        INSERT INTO b VALUES (1, [7]), (2, [])"#;
    let world = world(&[node("A", properties, etl)], lake).await;
    let unfit = ["A.each 1", "A.floats 1", "A.pair 1", "A.sure 1", "A.text 1"];
    assert_eq!(unfit_after_a_run(&world).await, unfit);
    let written = r#"{"z": null, "a": [1.50]}"#;
    for (column, expected) in [
        ("text", [written, "-", "-", "-"]),
        ("sure", [written, "null", "null", "null"]),
        ("doc", [r#"{"n":9007199254740993}"#, r#"{"n":"nan"}"#, "{}", r#"{"n":[1,2]}"#]),
        ("part", ["9007199254740993", r#""nan""#, "-", "[1,2]"]),
        ("pairs", [r#"{"at":"1970-01-01 00:01:00"}"#, "{}", "{}", "{}"]),
        ("pair", [r#"{"n":1,"s":"x"}"#, "-", r#"{"n":3,"s":""}"#, r#"{"n":4,"s":""}"#]),
        ("floats", [r#"[[",nan,",0.5]]"#, r#"[["",null]]"#, "[]", "[]"]),
        ("arrayStringConcat(each, '|')", ["1|{}", "[]", "", ""]),
        ("far", ["[7]", "[]", "-", "-"]),
        ("toString(JSONExtract(text, 'a', 1, 'Nullable(Float64)'))", ["1.5", "-", "-", "-"]),
    ] {
        let expected: Vec<_> =
            expected.iter().zip(1..).map(|(it, id)| format!("{id} {it}")).collect();
        let found = world.rows(&format!("SELECT id, ifNull({column}, '-') FROM gl_a")).await;
        assert_eq!(found, expected, "{column}");
    }
    let checked = world.run(&["check", "--sources"]);
    assert_mentions(&(checked.stdout + &checked.stderr), &["`text` does not fit JSON", "{a: 1}"]);

    world.sql("ALTER TABLE a UPDATE text = 'true' WHERE id = 2").await;
    assert_eq!(unfit_after_a_run(&world).await, unfit[..3]);
    world.run(&["verify"]).success();
    world.run(&["export", "neo4j", "out"]).success();
    let exported = std::fs::read_to_string(world.sandbox.folder.path().join("out/nodes/A.csv"));
    assert_mentions(exported.unwrap(), &["text:string", r#""{""z"": null, ""a"": [1.50]}""#]);

    let (name, file) = node("B", "n: { type: json, source: id }", "source: a");
    world.write(&name, &file);
    assert_mentions(world.run(&["check", "--sources"]).failure(1), &["`id`", "Int64", "JSON"]);
}
