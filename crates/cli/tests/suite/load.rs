//! `ontograph load`: what it does to tables.

use serde_json::{Value, json};

use crate::support::{Sandbox, assert_mentions, repository, warehouse};

/// The rows of a query in which `lake.` is the sandbox's, each as an array.
pub fn rows(sandbox: &Sandbox, query: &str) -> Value {
    let query = query.replace("lake.", &format!("{}.", sandbox.lake));
    let query =
        format!("{} FORMAT JSONCompact", query.replace("'lake'", &format!("'{}'", sandbox.lake)));
    serde_json::from_str::<Value>(&sandbox.run(&["sql", &query]).success()).unwrap()["data"].take()
}

pub fn with_tables(script: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("setup.sql", script);
    sandbox.run(&["load", "setup.sql"]).success();
    sandbox
}

pub fn types(sandbox: &Sandbox, table: &str) -> Vec<String> {
    let query = format!(
        "SELECT type FROM system.columns WHERE database = 'lake' AND table = '{table}' ORDER BY position"
    );
    let rows: Vec<[String; 1]> = serde_json::from_value(rows(sandbox, &query)).unwrap();
    rows.into_iter().flatten().collect()
}

pub fn tables(sandbox: &Sandbox) -> Value {
    rows(sandbox, "SELECT name FROM system.tables WHERE database = 'lake' ORDER BY name")
}

pub async fn parquet(query: &str) -> Vec<u8> {
    let (mut download, mut bytes) =
        (warehouse().stream(query, "Parquet").await.unwrap(), Vec::new());
    while let Some(chunk) = download.next().await.unwrap() {
        bytes.extend_from_slice(&chunk);
    }
    bytes
}

#[test]
fn a_missing_table_gets_types_that_keep_every_value() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "Order `Details`.csv",
        "id,zip,code,price,paid,day,at,it's a note,huge,phone,list\n\
         1,01581,\"12\",0.1,true,1948-12-08,2024-01-31T23:30:00.25-01:00,\"\",18446744073709551615,+4930,\"1,2\"\n\
         -2,12345,\"13\",1.1754943508222875e-38,FALSE,,2024-02-01 08:00,,7,+4940,3\n",
    );
    let report = sandbox.run(&["load", ".", "--format", "csv"]).success();
    assert_eq!(report, "file,table,rows,result\n./Order `Details`.csv,Order `Details`,2,created\n");
    let expected = [
        "Int64",
        "String",
        "String",
        "Float64",
        "Bool",
        "Date32",
        "DateTime64(6, 'UTC')",
        "String",
        "UInt64",
        "String",
        "String",
    ];
    assert_eq!(
        types(&sandbox, "Order `Details`"),
        expected.map(|name| format!("Nullable({name})"))
    );
    assert_eq!(
        rows(&sandbox, "SELECT * FROM lake.\"Order `Details`\""),
        json!([
            [
                1,
                "01581",
                "12",
                0.1,
                true,
                "1948-12-08",
                "2024-02-01 00:30:00.250000",
                "",
                u64::MAX,
                "+4930",
                "1,2"
            ],
            [
                -2,
                "12345",
                "13",
                1.1754943508222875e-38,
                false,
                null,
                "2024-02-01 08:00:00.000000",
                null,
                7,
                "+4940",
                "3"
            ],
        ])
    );
}

#[test]
fn json_keeps_text_as_text_and_arrays_as_arrays() {
    let sandbox = Sandbox::new();
    sandbox.write("t.jsonl", "{\"id\": 1, \"code\": \"12\", \"ids\": [1, 2]}\n{\"id\": 2, \"ids\": [], \"more\": {\"a\": \"}\"}}");
    sandbox.run(&["load", "t.jsonl"]).success();
    let expected = json!([[1, "12", [1, 2], null], [2, null, [], "{\"a\": \"}\"}"]]);
    assert_eq!(rows(&sandbox, "SELECT * FROM lake.t"), expected);
}

#[test]
fn columns_left_out_take_their_defaults() {
    let sandbox = with_tables(
        "CREATE TABLE t (id Int64, state String DEFAULT 'new', note Nullable(String) DEFAULT 'none',
         twice Int64 MATERIALIZED id * 2, raw String EPHEMERAL, size UInt64 DEFAULT length(raw)) ORDER BY id",
    );
    sandbox.write("a/t.csv", "id\n1\n");
    sandbox.write("b/t.csv", "note,state,id,raw\n,,2,abc\n");
    sandbox.write("c/t.jsonl", "{\"id\": 3, \"state\": \"old\"}\n{\"id\": 4, \"note\": null}\n");
    sandbox.run(&["load", "a", "b", "c"]).success();
    assert_eq!(
        rows(&sandbox, "SELECT *, twice FROM lake.t ORDER BY id"),
        json!([
            [1, "new", "none", 0, 2],
            [2, "new", null, 3, 4],
            [3, "old", "none", 0, 6],
            [4, "new", null, 0, 8]
        ])
    );
}

#[test]
fn replace_takes_all_of_a_tables_files_and_the_later_row_wins() {
    let sandbox = with_tables(
        "CREATE TABLE t (id Int64, v String) ENGINE ReplacingMergeTree ORDER BY id; INSERT INTO t VALUES (9, 'old')",
    );
    sandbox.write("data/t.csv", "id,v\n1,first\n1,second\n");
    sandbox.write("data/t.tsv", "id\tv\n2\tother\n");
    sandbox.run(&["load", "data/t.csv"]).success();
    let all = "SELECT * FROM lake.t FINAL ORDER BY id";
    assert_eq!(rows(&sandbox, all), json!([[1, "second"], [9, "old"]]));
    sandbox.run(&["load", "--replace", "data", "data/t.csv"]).success();
    assert_eq!(rows(&sandbox, all), json!([[1, "second"], [2, "other"]]));
    assert_eq!(tables(&sandbox), json!([["t"]]));
}

#[test]
fn the_views_of_the_gitlab_lake_fire() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "data/siphon_namespaces.jsonl",
        r#"{"id": 6, "traversal_ids": [5, 6], "organization_id": 1}"#,
    );
    sandbox.write("data/siphon_projects.csv", "id,project_namespace_id\n70,6\n");
    sandbox.write("data/LICENSE.txt", "not data");
    sandbox.run(&["load", repository("fixtures/siphon.sql").to_str().unwrap(), "data"]).success();
    let paths =
        rows(&sandbox, "SELECT id, traversal_path FROM lake.project_namespace_traversal_paths");
    assert_eq!(paths, json!([[70, "1/5/6/"]]));
}

#[test]
fn a_file_that_fails_leaves_its_table_as_it_was() {
    let sandbox = with_tables(
        "CREATE TABLE t (id Int16, day Date, price Decimal(5, 2), ids Array(UInt8), key UUID,
         CONSTRAINT not_13 CHECK id != 13) ORDER BY id; INSERT INTO t (id) VALUES (1)",
    );
    let late = format!("id\n{}x\n", "2\n".repeat(70_000));
    for (name, content, expected) in [
        ("t.csv", late.as_str(), &["t.csv: line 70002", "`x`", "`id`"][..]),
        ("t.csv", "id\n2\n40000\n", &["line 3", "-32768 to 32767"]),
        ("t.csv", "id\n2.5\n", &["whole number"]),
        ("t.csv", "id,day\n2,2023-02-29\n", &["not a date that exists"]),
        ("t.csv", "id,day\n2,1969-12-31\n", &["1970-01-01"]),
        ("t.csv", "id,day\n2,2024-01-01 10:00\n", &["time of day"]),
        ("t.csv", "id,day\n2,45322\n", &["serial date"]),
        ("t.csv", "id,price\n2,1.2345\n", &["2 after it"]),
        ("t.csv", "id,key\n2,nonsense\n", &["ClickHouse error"]),
        ("t.csv", "id\n2\n13\n", &["not_13"]),
        ("t.csv", "id,colour\n2,red\n", &["no column `colour`", "--ignore-unknown-columns"]),
        ("t.csv", "id,ID\n2,3\n", &["two of its columns"]),
        ("t.csv", "id,price\n2,1\n3\n", &["line 3", "2 fields"]),
        ("t.csv", "id,price\n2,1,5\n", &["line 2", "2 fields"]),
        ("t.csv", "id,key\n2,\"cut", &["line 2", "never closed"]),
        ("t.csv", "", &["empty"]),
        ("t.jsonl", "", &["empty"]),
        ("t.jsonl", "{\"id\": 2}\n{\"id\": 3, \"colour\": 1}", &["line 2", "no column `colour`"]),
        ("t.jsonl", "{\"id\": 2}\n{\"id\": 3", &["line 2", "never closed"]),
        ("t.jsonl", "{\"id\": 2, \"id\": 3}", &["twice"]),
        ("t.jsonl", "{\"ids\": [1, 256]}", &["element", "0 to 255"]),
        ("t.parquet", "PAR1 and no more", &["cut short"]),
    ] {
        sandbox.write(name, content);
        assert_mentions(sandbox.run(&["load", "--replace", name]).failure(1), expected);
    }
    sandbox.write("new.csv", "a,b\n1,2\n3\n");
    sandbox.run(&["load", "new.csv"]).failure(1);
    assert_eq!(rows(&sandbox, "SELECT id FROM lake.t"), json!([[1]]));
    assert_eq!(tables(&sandbox), json!([["t"]]));

    sandbox.write("t.csv", "id,colour\n2,red\n");
    sandbox.run(&["load", "t.csv", "--ignore-unknown-columns"]).success();
    assert_eq!(rows(&sandbox, "SELECT id FROM lake.t ORDER BY id"), json!([[1], [2]]));
}

#[test]
fn a_view_that_fails_leaves_the_table_as_it_was() {
    for engine in ["MergeTree PARTITION BY id ORDER BY id", "Memory"] {
        let sandbox = with_tables(&format!(
            "CREATE TABLE t (id Int64) ENGINE {engine}; INSERT INTO t VALUES (1);
             CREATE TABLE sink (x Int64, CONSTRAINT not_14 CHECK x != 14) ENGINE Memory;
             CREATE MATERIALIZED VIEW v TO sink AS SELECT id + throwIf(t.id = 13, 'unlucky') AS x FROM t"
        ));
        sandbox.write("t.csv", "id\n2\n13\n");
        for arguments in [&["load", "--replace", "t.csv"][..], &["load", "t.csv"]] {
            assert_mentions(sandbox.run(arguments).failure(1), &["unlucky"]);
            assert_eq!(
                rows(&sandbox, "SELECT id FROM lake.t"),
                json!([[1]]),
                "{engine} {arguments:?}"
            );
        }
        // Only the real insert finds this one out.
        sandbox.write("t.csv", "id\n2\n14\n");
        assert_mentions(
            sandbox.run(&["load", "--replace", "t.csv"]).failure(1),
            &["not_14", "former rows"],
        );
        assert_eq!(rows(&sandbox, "SELECT id FROM lake.t"), json!([[1]]), "{engine}");
        assert_eq!(tables(&sandbox), json!([["sink"], ["t"], ["v"]]));
    }
}

#[tokio::test]
async fn parquet_makes_a_table_or_fits_one() {
    let sandbox =
        with_tables("CREATE TABLE t (id UInt8, day Date, state String DEFAULT 'new') ORDER BY id");
    let file = parquet("SELECT toInt64(7) AS ID, toDate32('2024-01-31') AS day").await;
    sandbox.write("t.parquet", &file);
    sandbox.write(
        "new.parquet",
        parquet("SELECT '01581' AS zip, [1, 2] AS ids, toDecimal64(1.25, 2) AS price").await,
    );
    sandbox.run(&["load", "t.parquet", "new.parquet"]).success();
    assert_eq!(rows(&sandbox, "SELECT * FROM lake.new"), json!([["01581", [1, 2], 1.25]]));

    for (query, expected) in [
        ("SELECT 300 AS id", "`300`"),
        ("SELECT -1 AS id", "`-1`"),
        ("SELECT 1.5 AS id", "`1.5`"),
        ("SELECT '300' AS id", "`300`"),
        ("SELECT toDate32('1950-01-01') AS day", "`1950-01-01`"),
        ("SELECT 1 AS colour", "no column `colour`"),
    ] {
        sandbox.write("t.parquet", parquet(query).await);
        assert_mentions(sandbox.run(&["load", "--replace", "t.parquet"]).failure(1), &[expected]);
    }
    sandbox.write(
        "t.parquet",
        parquet("SELECT '8' AS id, CAST(NULL, 'Nullable(String)') AS state").await,
    );
    sandbox.run(&["load", "t.parquet"]).success();
    let expected = json!([[7, "2024-01-31", "new"], [8, "1970-01-01", "new"]]);
    assert_eq!(rows(&sandbox, "SELECT * FROM lake.t ORDER BY id"), expected);
    assert_eq!(tables(&sandbox), json!([["new"], ["t"]]));
}

#[test]
fn a_script_is_cut_only_at_its_own_semicolons() {
    let sandbox = with_tables(
        "\u{feff}-- it's a comment;\r\nCREATE TABLE t (`a;b` String) /* one; /* two; */ */ ORDER BY tuple();;\r\n\
         INSERT INTO t VALUES ('x;''y\\';?'), ('two\nlines;');\n\
         SET max_block_size = 77; INSERT INTO t SELECT $a$;'$a$ || toString(getSetting('max_block_size'));\n-- the end",
    );
    let all = "SELECT * FROM lake.t ORDER BY 1";
    assert_eq!(rows(&sandbox, all), json!([[";'77"], ["two\nlines;"], ["x;'y';?"]]));

    sandbox.write("cut.sql", "TRUNCATE t;\nSELECT 'cut");
    assert_mentions(sandbox.run(&["load", "cut.sql"]).failure(1), &["line 2", "never closed"]);
    assert_eq!(rows(&sandbox, "SELECT count() FROM lake.t"), json!([[3]]));
    sandbox.write("wrong.sql", "SELECT 1;\n\n-- next\nSELECT nothing;");
    assert_mentions(
        sandbox.run(&["load", "wrong.sql"]).failure(1),
        &["wrong.sql: line 4", "nothing"],
    );
}

#[test]
fn inline_rows_are_not_read_as_sql() {
    let values =
        ["„Hallo“", "“Hello”", "‘tis", "it's", "5\"", "http://x.y", "$$", "/*", "`", "'a;b'"];
    let inserts = values.map(|it| format!("INSERT INTO t (format) FORMAT TSV\n{it};\n")).concat();
    let sandbox = with_tables(&format!(
        "CREATE TABLE t (format String) ORDER BY tuple();\n{inserts}{inserts}\
         insert into t format CSV\n\"two;\nlines\"\n;\n\
         INSERT INTO t FORMAT JSONEachRow {{\"format\": \"\\\";\"}}; INSERT INTO t SELECT ‘c;d’ -- it's\n"
    ));
    let mut expected = [&values[..], &values, &["two;\nlines", "\";", "c;d"]].concat();
    expected.sort_unstable();
    let expected: Vec<_> = expected.iter().map(|it| [it]).collect();
    assert_eq!(rows(&sandbox, "SELECT * FROM lake.t ORDER BY 1"), json!(expected));
}

#[test]
fn a_wrong_path_loads_nothing_and_a_late_failure_lists_what_was_loaded() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "id\n1\n");
    sandbox.write("b.csv", "");
    sandbox.write("notes/readme.txt", "");
    for (path, cause) in
        [("none.csv", "cannot read"), ("notes", "holds no"), ("notes/readme.txt", ".csv")]
    {
        assert_mentions(sandbox.run(&["load", "a.csv", path]).failure(2), &[path, cause]);
    }
    assert_eq!(tables(&sandbox), json!([]));
    let outcome = sandbox.run(&["load", "a.csv", "b.csv", "--format", "csv"]);
    assert_eq!(
        (outcome.code, &*outcome.stdout),
        (Some(1), "file,table,rows,result\na.csv,a,1,created\n")
    );
}
