//! Ids that are hashes, and the warnings that an author can allow.

use super::{node, world};
use crate::support::{assert_mentions, repository};

#[tokio::test]
async fn the_manuals_hash_finds_a_node_by_its_key() {
    let keyed = |name: &str, source: &str, rest: &str| {
        let (file, text) = node(name, "n: { type: int64 }", "source: t");
        (file, text.replacen("int64", &format!("int64, source: {source}"), 1) + rest)
    };
    let files = [
        keyed("Customer", "code", ""),
        keyed("Device", "serial", "\nallow: hashed-id"),
        keyed("Line", "[n, code]", ""),
    ];
    let lake = "CREATE TABLE t (n Int32, code String, serial UUID) ORDER BY n;
        INSERT INTO t VALUES (10248, 'ALFKI', '0F8FAD5B-D9CB-469F-A165-70867728950E'), (7, 'BONAP', generateUUIDv4())";
    let world = world(&files, lake).await;
    let said = |arguments: &[&str]| {
        let outcome = world.run(arguments);
        let warnings = outcome.stderr.lines().filter(|it| it.starts_with("warning"));
        let warnings: Vec<_> = warnings.map(String::from).collect();
        outcome.success();
        warnings
    };
    // Only the lake shows that a key of one column is text.
    let of_line = said(&["check"]);
    assert_mentions(of_line.concat(), &["[hashed-id]", "`Line`", "holds `code`,"]);
    assert_eq!((of_line.len(), said(&["index"])), (1, of_line));
    let with_sources = said(&["check", "--sources"]);
    assert_mentions(with_sources.concat(), &["`Customer`", "`Line`"]);
    assert_eq!(with_sources.len(), 2);

    let manual = std::fs::read_to_string(repository("docs/values.md")).unwrap();
    let queries: Vec<_> = manual.lines().filter(|it| it.contains("sipHash64")).collect();
    assert_eq!(queries.len(), 3);
    for query in queries {
        assert_eq!(world.rows(&query.replace('*', "n").replace(';', "")).await, ["10248"]);
    }
    for reading in [&["verify"][..], &["plan"], &["export", "graphml", "out"], &["schema", "ddl"]] {
        assert_eq!(said(reading), [""; 0], "{reading:?}");
    }
}

#[tokio::test]
async fn a_warning_that_needs_the_lake_can_be_allowed() {
    let skipped = |name| node(name, "", "source: absent, optional: true");
    let (file, text) = skipped("B");
    let world = world(&[skipped("A"), (file, text + "\nallow: [missing-table]")], "").await;
    let warnings = world.index().await.warnings;
    assert_mentions(warnings.concat(), &["a.yaml", "is skipped"]);
    assert_eq!(warnings.len(), 1);
    let verified = world.run(&["verify"]);
    assert!(!verified.stderr.contains("warning"), "{}", verified.stderr);
    verified.success();
    world.write("schema.yaml", "settings: { allow: missing-table }");
    assert_eq!(world.index().await.warnings, [""; 0]);
}
