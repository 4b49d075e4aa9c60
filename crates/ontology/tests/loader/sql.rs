//! What is learned from an author's SQL.

use ontograph_ontology::{Origin, statements};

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
    ] {
        assert_eq!(columns(expression).unwrap(), expected, "{expression}");
    }
    assert_eq!(columns(&format!("{}id{}", "(".repeat(5000), ")".repeat(5000))), None);
}

#[test]
fn a_query_knows_its_tables_whether_it_is_parsed_or_scanned() {
    // Too long to be parsed.
    let padding = format!(" CROSS JOIN (SELECT '{}') padding", "x".repeat(5000));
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
        ("a GLOBAL ANY LEFT JOIN b ON a.id = b.id", &["a", "b"]),
        ("numbers(3) n JOIN a ON a.note = 'FROM x' /* JOIN y */", &["a"]),
        (
            "(WITH recent AS (SELECT * FROM a), b AS (SELECT * FROM b) SELECT * FROM recent, b)",
            &["a", "b"],
        ),
    ] {
        assert_eq!(tables("id", from), expected, "{from}");
        assert_eq!(tables("id", &format!("{from}{padding}")), expected, "scanned: {from}");
    }
    assert_eq!(tables("id, (SELECT max(id) FROM b) AS last, name", "a"), ["a", "b"]);
}

#[test]
fn a_script_is_split_only_outside_quotes_and_comments() {
    let script = "-- a; b\nSELECT 'c;\\';' ;; /* d; */ SELECT `é;` # f;\n; -- the end";
    assert_eq!(statements(script), ["SELECT 'c;\\';' ", "SELECT `é;` # f;\n"]);
    assert_eq!(statements("SELECT 1; SELECT 'a; b"), ["SELECT 1", "SELECT 'a; b"]);
}
