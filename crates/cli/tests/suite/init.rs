//! `ontograph init`. The guide's test covers the plain project.

mod postgres;

use crate::support::{Sandbox, assert_mentions};

fn read(sandbox: &Sandbox, path: &str) -> String {
    std::fs::read_to_string(sandbox.folder.path().join(path)).unwrap()
}

/// Drafts into the working folder, and indexes the draft as it is.
fn drafted(sandbox: &Sandbox, lake: &str) {
    sandbox.run(&["load", lake]).success();
    sandbox.run(&["init", "--from-lake", "."]).success();
    let checked = sandbox.run(&["check"]);
    assert_eq!((checked.code, checked.stderr.as_str()), (Some(0), ""));
    sandbox.run(&["index"]).success();
}

fn rows(sandbox: &Sandbox, query: &str) -> Vec<String> {
    lines(&sandbox.run(&["sql", "--format", "tsv", query]).success())
}

/// Sorted, and without the header.
fn lines(tsv: &str) -> Vec<String> {
    let mut rows: Vec<_> = tsv.lines().skip(1).map(|row| row.replace('\t', " ")).collect();
    rows.sort();
    rows
}

#[test]
fn no_file_is_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("a/scenarios/first.yaml", "mine");
    assert_mentions(sandbox.run(&["init", "a"]).failure(2), &["first.yaml exists"]);
    assert_eq!(read(&sandbox, "a/scenarios/first.yaml"), "mine");
    assert_eq!(std::fs::read_dir(sandbox.folder.path().join("a")).unwrap().count(), 1);

    sandbox.write("b/ontology/nodes/mine.yaml", "mine");
    assert_mentions(sandbox.run(&["init", "b"]).failure(2), &["ontology exists"]);
    sandbox.write("c", "a file");
    assert_mentions(sandbox.run(&["init", "c"]).failure(2), &["c exists"]);

    assert_mentions(sandbox.run(&["init", "postgres://a:b@c"]).failure(2), &["--from URL DIR"]);

    sandbox.write("d/ontograph.yaml", "user: me");
    let outcome = sandbox.run(&["init", "d"]);
    assert_mentions(&outcome.stderr, &["Kept your d/ontograph.yaml", "ontology: ontology"]);
    outcome.success();
    assert_eq!(read(&sandbox, "d/ontograph.yaml"), "user: me");
}

#[test]
fn a_url_in_the_wrong_place_does_not_show_its_password() {
    let sandbox = Sandbox::new();
    for arguments in [
        &["init", "--from-lake=postgres://ann:s3same@db/shop", "w"][..],
        &["init", "w", "postgres://ann:a@/s3same@db/shop"],
        &["postgres://db:1/shop?user=ann&password=a@s3same"],
        &["test", "postgres://ann:s3same@db/shop"],
    ] {
        let errors = sandbox.run(arguments).failure(2);
        assert!(errors.contains("***") && !errors.contains("s3same"), "{errors}");
    }
}

#[test]
fn the_gitlab_template_passes_its_scenario() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init", "--template", "gitlab", "."]).success();
    assert_mentions(sandbox.run(&["test"]).success(), &["1 passed"]);
}

#[test]
fn an_empty_lake_is_refused() {
    let sandbox = Sandbox::new();
    let errors = sandbox.run(&["init", "--from-lake", "new"]).failure(1);
    assert_mentions(errors, &["has no tables", "ontograph load"]);
    assert!(!sandbox.folder.path().join("new").exists());
}

#[test]
fn a_draft_finds_keys_references_and_join_tables() {
    let sandbox = Sandbox::new();
    sandbox.write("csv/Libraries.csv", "LibraryID;Name\r\n007;North\r\n008;South\r\n");
    sandbox.write("csv/Readers.csv", "ReaderID,ReferredBy,LibraryID\n1,,x\n2,1,y\n");
    sandbox.write("csv/Books.csv", "id,HomeLibraryID,parent_id\n5,007,0\n6,007,5\n");
    sandbox.write("csv/Book Readers.csv", "ReaderID,BookID,Days\n1,5,3\n1,6,4\n2,5,9\n");
    sandbox.write("csv/Noise.csv", "Level\n1\n1\n");
    drafted(&sandbox, "csv");

    let edges = "SELECT source_kind, source_id, relationship_kind, target_kind, \
                 if(target_kind = 'Library', library_id, toString(target_id)) \
                 FROM gl_edge LEFT JOIN gl_library ON id = target_id";
    assert_eq!(
        rows(&sandbox, edges),
        [
            "Book 5 BOOK_HAS_HOME_LIBRARY Library 007",
            "Book 6 BOOK_HAS_HOME_LIBRARY Library 007",
            "Book 6 BOOK_HAS_PARENT Book 5",
            "Reader 1 BOOK_READER Book 5",
            "Reader 1 BOOK_READER Book 6",
            "Reader 2 BOOK_READER Book 5",
        ]
    );
    assert_eq!(rows(&sandbox, "SELECT days FROM gl_edge_book_reader"), ["3", "4", "9"]);
    assert_mentions(
        read(&sandbox, "ontology/nodes/reader.yaml"),
        &[
            "# Guess: the key, by its name; it is unique in the 2 rows read.",
            "# ReferredBy: { to: Reader, as: READER_REFERRED_BY }",
            "only 0 of 2 values are keys of `Libraries`",
        ],
    );
    assert_mentions(read(&sandbox, "ontology/schema.yaml"), &["Left out `Noise`: no key"]);
}

#[test]
fn a_draft_finds_tenants_type_columns_and_a_key_further_right() {
    let sandbox = Sandbox::new();
    // The token is unique too, and comes first.
    sandbox.write("csv/islands.csv", "Sea,Token,Alpha-3 Code\nCalm,t1,AAX\nCalm,t2,BBX\n");
    sandbox.write("csv/posts.csv", "id,tenant_id,Alpha-3 Code\n1,a,BBX\n1,b,AAX\n");
    sandbox.write("csv/photos.csv", "id,tenant_id,stripe_key\n1,a,k\n");
    sandbox.write("csv/likes.csv", "tenant_id,item_type,item_id\nb,Post,1\na,Photo,1\na,Post,1\n");
    let events = "CREATE TABLE events (id Int64, body JSON) ENGINE = MergeTree ORDER BY id;
                  INSERT INTO events VALUES (1, '{\"a\": 7}');";
    sandbox.write("csv/events.sql", events);
    drafted(&sandbox, "csv");

    let likes = "SELECT e.traversal_path, p.tenant_id, alpha_3_code \
                 FROM gl_edge_like_has_item_post AS e JOIN gl_post AS p ON p.id = e.target_id \
                 JOIN gl_edge_post_has_alpha_3 AS f ON f.source_id = p.id \
                 JOIN gl_island AS i ON i.id = f.target_id";
    assert_eq!(rows(&sandbox, likes), ["a/ a BBX", "b/ b AAX"]);
    let photos = "SELECT traversal_path, target_id FROM gl_edge_like_has_item_photo";
    assert_eq!(rows(&sandbox, photos), ["a/ 1"]);
    assert_eq!(rows(&sandbox, "SELECT * FROM gl_photo"), ["1 a"]);
    assert_eq!(rows(&sandbox, "SELECT * EXCEPT id FROM gl_island"), ["Calm AAX", "Calm BBX"]);
    assert_eq!(rows(&sandbox, "SELECT JSONExtractInt(body, 'a') FROM gl_event"), ["7"]);
    assert_mentions(read(&sandbox, "ontology/nodes/island.yaml"), &["`Token`, which looks like a"]);
}

const PEERDB: &str = "
    CREATE TABLE users (id Int64, name String,
        _peerdb_version Int64, _peerdb_synced_at DateTime64(9), _peerdb_is_deleted Int8)
    ENGINE = ReplacingMergeTree(_peerdb_version) ORDER BY id;
    INSERT INTO users VALUES (1, 'old', 1, 0, 0), (2, 'gone', 1, 0, 0);
    INSERT INTO users VALUES (1, 'new', 2, 0, 0), (2, '', 2, 0, 1);";

#[test]
fn a_draft_recognizes_the_replicator() {
    let sandbox = Sandbox::new();
    sandbox.write("lake.sql", PEERDB);
    drafted(&sandbox, "lake.sql");
    assert_mentions(read(&sandbox, "ontology/nodes/user.yaml"), &["Written by PeerDB"]);
    assert_eq!(rows(&sandbox, "SELECT id, name FROM gl_user"), ["1 new"]);
}

#[test]
fn without_rows_only_a_clear_name_makes_an_edge() {
    let sandbox = Sandbox::new();
    let tables = [
        "ci_runs (id Int64)",
        "nightly_runs (id Int64, run_id Int64)",
        "logs (id Int64, run_id Int64, ci_run_id Int64, old_ci_run_id Nullable(String))",
    ];
    let create = |table| format!("CREATE TABLE {table} ENGINE = MergeTree ORDER BY id;");
    sandbox.write("lake.sql", tables.map(create).concat());
    sandbox.run(&["load", "lake.sql"]).success();
    sandbox.run(&["init", "--from-lake", "."]).success();
    assert_mentions(read(&sandbox, "ontology/nodes/nightly_run.yaml"), &[" run_id: { to: CiRun,"]);
    assert_mentions(
        read(&sandbox, "ontology/nodes/log.yaml"),
        &[
            " run_id: { type: int64 }",
            " ci_run_id: { to: CiRun,",
            "no values to confirm it",
            " old_ci_run_id: { type: string }",
        ],
    );
}

#[test]
fn a_draft_takes_odd_names_and_a_mixed_lake() {
    let sandbox = Sandbox::new();
    let odd = r#"
        CREATE TABLE `edge: "a" #1` (id UUID, `null` String, `No` Bool, `a, b: {c}` Int8,
            `A B C` Int8, `%` Int8, `line\nbreak` Int8, traversal_path String, _deleted Int8,
            user_ids Array(Int64), extra Map(String, String)) ENGINE = MergeTree ORDER BY id;
        INSERT INTO `edge: "a" #1`
        VALUES (generateUUIDv4(), 'n', true, 1, 2, 3, 4, '1/', 5, [1], {});"#;
    sandbox.write("lake.sql", format!("{PEERDB}{odd}"));
    drafted(&sandbox, "lake.sql");
    let query = "SELECT `null`, no, a_b_c, a_b_c_2, column, lake_traversal_path, deleted, name \
                 FROM gl_lake_edge_a1 AS odd JOIN gl_edge_lake_edge_a_1_has_user ON source_id = odd.id \
                 CROSS JOIN gl_user";
    assert_eq!(rows(&sandbox, query), ["n true 1 2 3 1/ 5 new"]);
    assert_mentions(sandbox.run(&["test"]).success(), &["1 passed"]);
}

#[test]
fn a_draft_keeps_every_digit_of_a_decimal() {
    let sandbox = Sandbox::new();
    let digits = ["0.000000000000000123", &"9".repeat(38), &format!("0.{}", "1".repeat(40))];
    let script = format!(
        "CREATE TABLE coins (id Int64, wei Decimal(38, 18), supply Decimal(38, 0), pi Decimal(76, 40)) ENGINE = MergeTree ORDER BY id;
        INSERT INTO coins VALUES (1, '{}');",
        digits.join("', '")
    );
    sandbox.write("lake/coins.sql", script);
    drafted(&sandbox, "lake");
    assert_eq!(rows(&sandbox, "SELECT wei, supply, pi FROM gl_coin"), [digits.join(" ")]);
}
