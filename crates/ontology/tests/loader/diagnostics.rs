//! What an author is told. One run reports every mistake, and none that only follows from another.

use insta::assert_snapshot;

use crate::support::{USER, load};

fn errors(files: &[(&str, &str)]) -> String {
    load(files).unwrap_err().to_string()
}

fn node(rest: &str) -> String {
    format!("node_type: Album\nproperties:\n  id: {{ type: int64 }}{rest}")
}

#[test]
fn broken_yaml() {
    assert_snapshot!(errors(&[
        ("nodes/a.yaml", "node_type: A\nproperties:\n\tid: { type: int64 }"),
        ("nodes/b.yaml", "node_type: B\nproperties:\n  ids: { type: int64[] }"),
        ("nodes/c.yaml", "node_type: C\nproperties:\n  id: { type:int64 }"),
        ("nodes/d.yaml", &format!("node_type: D\nlabel: {}{}", "[".repeat(33), "]".repeat(33))),
        ("edges/to.yaml", "variants: [{ from_node: { type: A }, to_node: { type: B } }]"),
    ]));
}

#[test]
fn properties() {
    let album = node(
        "
  title: { type: strnig }
  year: { type: int64, nulable: true }
  price: { type: decimal, source: cents, expr: cents / 100 }
  total: { type: int64, expr: 'sum(a' }
  _version: { type: int64 }
sort_key: [titel]",
    );
    let keyless = "node_type: Artist\nproperties: { name: { type: string } }\nsort_key: [nmae]";
    assert_snapshot!(errors(&[("nodes/album.yaml", &album), ("nodes/artist.yaml", keyless)]));
}

#[test]
fn scales_and_formats() {
    let album = node(
        "
  price: { type: decimal, scale: 39 }
  weight: { type: float64, scale: 2 }
  title: { type: string, format: '%F' }
  a: { type: date, format: DD/MM/YYYY }
  b: { type: date, format: '%Y-%j' }
  c: { type: timestamp, format: '%Y-%m-%d %H:%m' }
  d: { type: timestamp, format: '%F %I:%M' }",
    );
    assert_snapshot!(errors(&[("nodes/album.yaml", &album)]));
}

#[test]
fn enrolment() {
    let schema = "settings: { enrolment: { table: enabled, id: root, grace: a month } }";
    assert_snapshot!(errors(&[("schema.yaml", schema), ("nodes/album.yaml", &node(""))]));
}

#[test]
fn mappings() {
    let album = node(
        "
etl:
  source: albums
  where: 1; DROP TABLE albums
  path_from: { column: label_id }
  edges:
    a: { to: Usr, as: BY }
    b: { as: BY }
    c: { to: User, as: BY, array: true, delimiter: / }
    d: { to: User, as: BY, columns: [x, y] }",
    );
    assert_snapshot!(errors(&[("nodes/album.yaml", &album), USER]));
}

#[test]
fn joins() {
    let album = node(
        "
  tag: { type: string, source: tags.name }
etl:
  source: albums
  joins:
    tags: { source: tags, on: { album_id: id }, many: true }
    sales: { source: sales }
    a.b: { on: { album_id: id } }",
    );
    assert_snapshot!(errors(&[("nodes/album.yaml", &album)]));
}

#[test]
fn queries() {
    let query =
        |name: &str, keys: &str| node(&format!("\netl: {{ {keys} }}")).replace("Album", name);
    assert_snapshot!(errors(&[
        ("nodes/a.yaml", &query("A", "type: query, select: SELECT id")),
        ("nodes/b.yaml", &query("B", "select: id, from: albums")),
        ("nodes/c.yaml", &query("C", "type: query, select: id, from: numbers(3)")),
        ("nodes/d.yaml", &query("D", "type: query, select: '{id:Int64}', from: other.albums")),
    ]));
}

#[test]
fn rollups() {
    let album = node("\n  title: { type: string }\n  sold_at: { type: timestamp }");
    let measures = "
node: Album
time: title
bucket: day
where: titel != ''
group_by: [title, title, traversal_path]
measures:
  bucket: { count: '*' }
  none: {}
  both: { min: id, max: id }
  text: { avg: title }
  p90: { quantile: id, level: 90 }
  median: { quantile: id }
  mean: { avg: id, type: int64 }";
    let sales = "{ node: Album, time: sold_at, bucket: day, measures: { albums: { count: id } } }";
    assert_snapshot!(errors(&[
        ("nodes/album.yaml", &album),
        ("rollups/a.yaml", measures),
        ("rollups/album.yaml", sales),
        ("rollups/b.yaml", &sales.replace("Album", "Albums")),
        ("rollups/c.yaml", &sales.replace("day", "daily")),
    ]));
}

#[test]
fn names_and_files() {
    let schema = "domains:\n  core:\n    nodes:\n      Person: nodes/user.yaml\n      \
                  Album: nodes/album.yaml\n      Label: nodes/lable.yaml";
    assert_snapshot!(errors(&[
        ("schema.yaml", schema),
        ("nodes/album.yaml", &node("\ndestination_table: gl_user")),
        ("nodes/label.yaml", ""),
        (
            "queries/top.yaml",
            "params: { limit: { type: int, default: ten } }\nsql: SELECT {limt:Int64}"
        ),
        USER,
    ]));
}

#[test]
fn warnings() {
    let album = node(
        "
  year: { type: int64, values: { 0: unknown } }
etl:
  source: albums
  edges:
    a: { to: User, as: OWNS }
    b: { to: User, as: OWN }",
    );
    let owns = "variants: [{ from_node: { type: User }, to_node: { type: Album } }]";
    let loaded = load(&[("nodes/album.yaml", &album), ("edges/owns.yaml", owns), USER]).unwrap();
    assert_snapshot!(loaded.warnings);
}

#[test]
fn path_from_takes_a_column_or_an_expression() {
    for (keys, message) in [("column: a, expr: b", "has both"), ("", "add `column` or `expr`")] {
        let album = node(&format!("\netl:\n  source: albums\n  path_from: {{ {keys} }}"));
        let errors = errors(&[("nodes/album.yaml", &album)]);
        assert!(errors.contains(message), "{errors}");
    }
}

#[test]
fn fallbacks() {
    let source = |name: &str, etl: &str| node(&format!("\netl: {etl}")).replace("Album", name);
    assert_snapshot!(errors(&[
        ("nodes/a.yaml", &source("A", "{ source: [] }")),
        ("nodes/b.yaml", &source("B", "{ source: [one, two, one] }")),
        ("nodes/c.yaml", &source("C", "{ source: c, key: [id, part], optional_columns: part }")),
        ("nodes/d.yaml", &source("D", "{ type: query, select: id, from: d, optional_columns: x }")),
    ]));
}
