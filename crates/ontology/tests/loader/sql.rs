//! What is learned from an author's SQL.

use ontograph_ontology::{Origin, Reads};
use sql::lexer::statements;

use crate::support::{clean, etl, load, names};

fn columns(expression: &str) -> Option<Vec<String>> {
    let file =
        format!("node_type: A\nproperties:\n  id:\n    type: int\n    expr: |\n      {expression}");
    let ontology = clean(&[("nodes/a.yaml", &file)]);
    let Origin::Expression(expression) = &ontology.nodes[0].properties[0].origin else { panic!() };
    let columns = expression.columns()?.iter().map(|column| match &column.qualifier {
        Some(qualifier) => format!("{qualifier}/{}", column.name),
        None => column.name.to_string(),
    });
    Some(columns.collect())
}

fn tables(select: &str, from: &str) -> Vec<String> {
    let file = format!(
        "node_type: A\nproperties: {{ id: {{ type: int }} }}\n\
         etl:\n  type: query\n  select: |\n    {select}\n  from: |\n    {from}"
    );
    let ontology = load(&[("nodes/a.yaml", &file)]).unwrap().ontology;
    let query = etl(&ontology, "A").source.query.as_ref().unwrap();
    names(&query.tables).into_iter().map(String::from).collect()
}

#[test]
fn an_expression_knows_its_columns() {
    for (expression, expected) in [
        (
            "coalesce(metrics.merged_at, `closed at`) -- or never",
            &["metrics/merged_at", "closed at"][..],
        ),
        ("arrayMap(x -> x + shift, ids)", &["shift", "ids"]),
        ("dateDiff(second, started, ended)", &["started", "ended"]),
        ("id IN (SELECT other FROM others)", &["id"]),
        ("startsWith(p.path, {traversal_path:String})", &["p/path"]),
        ("concat('a, b; c', name);", &["name"]),
        ("DATE_ADD(born, INTERVAL years YEAR)", &["born", "years"]),
        ("DATE_ADD(day, 1, born)", &["born"]),
        ("arrayMap((a, b) -> a.1 + b, pairs, b)", &["pairs", "b"]),
        ("CASE WHEN a IS NOT NULL THEN b::Nullable(Int8) ELSE 1.5e3 END", &["a", "b"]),
        ("CAST(a AS Decimal(9, 2)) BETWEEN low AND `h\\x69gh`", &["a", "low", "high"]),
        ("EXTRACT(DAY FROM at) + length(trim(BOTH 'x' FROM when))", &["at", "when"]),
        ("dictGet(other.names, 'name', id) || $$ a $$ || toString(current_date)", &["id"]),
        ("at > DATE '2024-01-01' AND id GLOBAL NOT IN banned", &["at", "id"]),
    ] {
        assert_eq!(columns(expression).unwrap(), expected, "{expression}");
    }
    let deep = format!("{}id{}", "(".repeat(5000), ")".repeat(5000));
    assert_eq!(columns(&deep).unwrap(), ["id"]);
    for unsure in ["tuple(*)", "tuple(t.*)", "COLUMNS('a')", "(a AS b) + b", "a.b.c", "notIn(a, b)"]
    {
        assert_eq!(columns(unsure), None, "{unsure}");
    }
}

#[test]
fn sql_knows_what_it_reads_beyond_its_row() {
    let joined = |paths: &[Vec<String>]| paths.iter().map(|it| it.join("/")).collect::<Vec<_>>();
    let reads =
        Reads::of("a IN (SELECT b FROM x.t) OR a IN u OR a IN (y.v) OR a IN (FROM w SELECT b)");
    assert_eq!(joined(&reads.tables), ["x/t", "w"]);
    assert_eq!(joined(&reads.sets), ["u", "y/v"]);
    assert!(!reads.is_opaque && reads.can_fail);

    for opaque in ["(SELECT 1 FROM url('x'))", "(SELECT 1 FROM db.v(a = 1))", "globalIn(a, t)"] {
        assert!(Reads::of(opaque).is_opaque, "{opaque}");
    }
    let plain = Reads::of("ifNull(a, 0) IN (1, b) AND `n.c` != 'now()' AND p.q IS NULL");
    assert!(plain.sets.is_empty() && !plain.can_fail);
    assert_eq!(Vec::from_iter(&plain.functions), ["ifnull", "in"]);
    let mentioned = ["a", "n", "n.c", "p.q", "n.d", "ifNull"].map(|it| plain.mentions(it));
    assert_eq!(mentioned, [true, true, true, true, false, false]);
}

#[test]
fn a_query_knows_its_tables() {
    for (from, expected) in [
        ("a", &["a"][..]),
        ("a x, `b c` y, \"d\" AS z", &["a", "b c", "d"]),
        ("a AS x FINAL LEFT JOIN b USING (id, kind) JOIN a y ON f(x.id, y.id)", &["a", "b"]),
        (
            "a JOIN (SELECT id, p FROM b WHERE startsWith(p, {traversal_path:String})) q ON 1",
            &["a", "b"],
        ),
        (
            "(SELECT i, j FROM a GROUP BY i, j UNION ALL SELECT i, j FROM b ORDER BY i, j)",
            &["a", "b"],
        ),
        ("a JOIN b ON extract(DAY FROM a.at) = b.from AND a.x IS DISTINCT FROM b.y", &["a", "b"]),
        ("a LEFT ARRAY JOIN ids AS id, names AS name JOIN b ON b.id = id", &["a", "b"]),
        ("a JOIN b USING (id), c", &["a", "b", "c"]),
        ("a GLOBAL ANY LEFT JOIN b ON a.id = b.id", &["a", "b"]),
        ("numbers(3) n JOIN a ON a.note = 'FROM x' /* JOIN y */", &["a"]),
        (
            "(WITH recent AS (SELECT * FROM a), b AS (SELECT * FROM b) SELECT * FROM recent, b)",
            &["a", "b"],
        ),
    ] {
        assert_eq!(tables("id", from), expected, "{from}");
    }
    assert_eq!(tables("id, (SELECT max(id) FROM b) AS last, name", "a"), ["a", "b"]);
}

#[test]
fn a_script_is_split_only_outside_quotes_and_comments() {
    let script = "-- a; b\nSELECT 'c;\\';' ;; /* d; */ SELECT `é;` # f;\n; -- the end";
    assert_eq!(statements(script), ["SELECT 'c;\\';' ", "SELECT `é;` # f;\n"]);
    assert_eq!(statements("SELECT 1; SELECT 'a; b"), ["SELECT 1", "SELECT 'a; b"]);
}
