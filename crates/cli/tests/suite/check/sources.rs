//! `check --sources`

use insta::assert_snapshot;

use super::{USER, project};
use crate::support::{assert_mentions, warehouse};

const USERS: &str =
    "TABLE $.users ENGINE = MergeTree ORDER BY id AS SELECT number + 1 AS id FROM numbers(3)";

/// What it prints on a lake of these tables. It must create no graph.
async fn check(tables: &[&str], files: &[(&str, &str)], exit_code: i32) -> String {
    let (sandbox, warehouse) = (project(files), warehouse());
    let lake = &sandbox.lake;
    for created in ["DATABASE $"].iter().chain(tables) {
        warehouse.execute(format!("CREATE {}", created.replace('$', lake))).await.unwrap();
    }
    let outcome = sandbox.run(&["check", "--sources"]);
    assert!(warehouse.execute(format!("SHOW CREATE DATABASE {}", sandbox.graph)).await.is_err());
    let stdout = outcome.stdout.clone();
    let printed = (outcome.failure(exit_code) + &stdout).replace(lake, "lake");
    printed.split_inclusive('\n').filter(|line| !line.starts_with("Sampling")).collect()
}

#[tokio::test]
async fn every_missing_name_and_wrong_type_in_one_run() {
    let album = "node_type: Album
properties:
  id: { type: int64 }
  title: { type: string, source: titel }
  total: { type: int64, expr: net + tax }
  released: { type: date, source: tags }
  price: { type: int64, source: offer.prise }
  stars: { type: int64, expr: length(reviews.stars) }
etl:
  source: albums
  where: is_public
  joins:
    offer: { source: offers, on: { album: id } }
    reviews: { source: reviews, on: { album: id }, many: true }
    notes: { source: notes, on: { album: id }, optional: true }
  edges:
    owner: { to: User, as: OWNED_BY }
    tags: { to: User, as: TAGGED_BY }";
    let team = "node_type: Team\nproperties: { id: { type: int64 } }\netl: { source: usres }";
    let user = USER.1.replace("users", "users, scope: namespaced");
    let likes =
        "etl: { source: offers, from: { id: fan, type: User }, to: { id: record, type: Album } }";
    let tables = [
        USERS,
        "TABLE $.albums (id Int64, title String, tags Array(Int64)) ENGINE = Memory",
        "TABLE $.offers (album Int64, price Int64) ENGINE = Memory",
    ];
    let files = [
        ("nodes/album.yaml", album),
        ("nodes/team.yaml", team),
        (USER.0, &user),
        ("edges/likes.yaml", likes),
    ];
    assert_snapshot!(check(&tables, &files, 1).await);
}

/// Row 4 was mended, row 5 deleted and row 6 is filtered out, so none of them may be counted.
#[tokio::test]
async fn what_the_current_rows_show() {
    let album = "node_type: Album
properties:
  id: { type: int64 }
  title: { type: string }
  note: { type: string, source: title, nullable: true }
  year: { type: int64, nullable: true }
  state: { type: enum, values: { 0: draft, 1: out } }
etl:
  source: albums
  version: version
  deleted: gone
  where: id != 6
  edges:
    owner: { to: User, as: OWNED_BY }
    label: { to: User, as: MADE_BY }
    editor: { to: User, as: EDITED_BY }
    fans: { to: User, as: LIKED_BY, array: true }
    subject: { to_column: kind, as: ABOUT }";
    let albums = "TABLE $.albums ENGINE = ReplacingMergeTree(version) ORDER BY (id, version) AS
        SELECT * FROM values(
            'id Int64, version UInt8, gone Bool, title Nullable(String), year String, state Int8,
             owner Nullable(Int64), label Int64, editor Int64, fans Array(Int64), kind String, subject Int64',
            (1, 1, false, 'a',  '1999', 0, 1,    71, 0, [1, 2], 'User',  1),
            (2, 1, false, NULL, 'soon', 7, 2,    72, 0, [3],    'Album', 5000),
            (3, 1, false, 'c',  '',     3, NULL, 73, 0, [99],   'Album', 6),
            (4, 1, false, NULL, 'x',    8, 99,   74, 0, [],     'User',  99),
            (4, 2, false, 'd',  '2001', 1, 99,   1,  2, [],     'Other', 99),
            (5, 1, false, NULL, 'x',    8, 99,   75, 0, [],     'User',  99),
            (5, 2, true,  NULL, 'x',    8, 99,   75, 0, [],     'User',  99),
            (6, 1, false, NULL, 'x',    8, 99,   76, 0, [],     'User',  99))";
    assert_snapshot!(check(&[USERS, albums], &[("nodes/album.yaml", album), USER], 0).await);
}

#[tokio::test]
async fn large_tables_are_sampled() {
    let event = "node_type: Event
properties: { id: { type: int64 }, note: { type: string } }
storage: { columns: [{ name: note, type: String }] }
etl: { source: events, edges: { id: { to: User, as: BY } } }";
    let tables = [
        "VIEW $.users AS SELECT -toInt64(number) - 1 AS id FROM numbers(1000000000000)",
        "VIEW $.events AS SELECT number AS id, CAST(NULL, 'Nullable(String)') AS note FROM numbers(200000)",
    ];
    assert_snapshot!(check(&tables, &[("nodes/event.yaml", event), USER], 0).await);
}

#[tokio::test]
async fn sql_that_the_server_refuses() {
    let user = USER.1.replace("int64 } }", "int64 }, a: { type: int64, expr: frobnicate(id) } }");
    let printed = check(&[USERS], &[(USER.0, &user)], 1).await;
    assert_mentions(&printed, &["frobnicate", "Found 1 error"]);
    // The reason is in the server's words, which differ among its versions.
    let (title, rest) = printed.split_once('\n').unwrap();
    assert_snapshot!(format!("{}`users`\n{rest}", title.split("`users`").next().unwrap()));
}

#[tokio::test]
async fn sql_that_fails_only_on_the_rows() {
    let user = USER
        .1
        .replace("int64 } }", "int64 }, a: { type: int64, expr: toNullable(1 % (id - 2)) } }");
    let printed = check(&[USERS], &[(USER.0, &user)], 1).await;
    assert_mentions(printed, &["error[refused-sql]", "on the rows of `users`", "by zero"]);
}

#[tokio::test]
async fn every_kind_of_reference_is_looked_up() {
    let line = "node_type: Line
properties: { id: { type: int64, source: [code, number] } }
etl: { source: lines }";
    let tag = "node_type: Tag
properties: { id: { type: string }, levels: { type: 'enum[]', values: { 1: low } } }
etl: { type: query, select: 'code AS id, levels', from: lines, where: number > 0, edges: { id: { to: Tag, as: IS } } }";
    let links = "etl:
  - { source: lines, from: { id: [code, number], type: Line }, to: { id: code, type: Tag } }
  - { source: lines, from: { id: [path, number], type: Line }, to: { id: number, type: User } }";
    let team = "node_type: Team
properties: { id: { type: int64, source: number } }
etl:
  source: lines
  edges:
    path: [{ to: User, as: HAS, delimiter: / }, { to: Tag, as: HAS, delimiter: / }]";
    let lines = "TABLE $.lines ENGINE = MergeTree ORDER BY code AS SELECT * FROM values(
        'code LowCardinality(String), number Nullable(Int32), levels Array(UInt8), path String',
        ('a', 1, [1], '1/2/'), ('b', 2, [1, 4], '3/'), ('c', 3, [], ''), ('d', NULL, [], ''))";
    let files = [
        ("nodes/line.yaml", line),
        ("nodes/tag.yaml", tag),
        ("nodes/team.yaml", team),
        ("edges/links.yaml", links),
        USER,
    ];
    let printed = check(&[USERS, lines], &files, 0).await;
    let titles: Vec<_> = printed.lines().filter(|line| line.starts_with("warning")).collect();
    assert_snapshot!(titles.join("\n"));
}
