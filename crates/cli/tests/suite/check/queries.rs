//! `check --sources` holds named queries against the views that the ontology defines.

use serde_json::Value;

use super::project;
use crate::support::{Sandbox, assert_mentions, warehouse};

const FILM: &str = "
node_type: Film
properties: { id: { type: int64 }, title: { type: string }, day: { type: date }, reel: { type: uuid, nullable: true } }
etl: { source: films, edges: { sequel: { to: Film, as: PRECEDES } } }";

const DAILY: &str = "node: Film
time: day
bucket: day
measures: { films: { count: id }, middle: { quantile: id, level: 0.5 } }";

const SOUND: [&str; 13] = [
    "SELECT id FROM gl_film WHERE reel = '00000000-0000-0000-0000-00000000000a' OR title = 'acme'",
    "SELECT f.title FROM gl_film AS f FINAL JOIN gl_edge_precedes e ON e.source_id = f.id; -- done",
    "SELECT title FROM $graph.gl_film FORMAT CSV",
    "SELECT gl_film.title FROM gl_film JOIN $lake.films USING id SETTINGS max_threads = 1",
    "SELECT title FROM gl_film FORMAT CSV SETTINGS max_threads = 1",
    "SELECT title AS format FROM gl_film ORDER BY format DESC",
    "SELECT bucket, films + middle FROM gl_daily",
    "SELECT id FROM gl_film UNION ALL SELECT target_id FROM gl_edge",
    "WITH gl_film AS (SELECT 1 AS own) SELECT own FROM gl_film",
    "SELECT id FROM gl_film WHERE day = (SELECT max(day) FROM gl_film) AND id IN (SELECT source_id FROM gl_edge)",
    "WITH RECURSIVE later AS (SELECT id FROM gl_film UNION ALL \
     SELECT target_id FROM gl_edge JOIN later ON source_id = later.id) SELECT * FROM later",
    "SELECT a.id, b.id, a.id FROM gl_film AS a, gl_film AS b",
    "SELECT title, count() FROM gl_film GROUP BY title WITH TOTALS ORDER BY title LIMIT 3",
];

async fn site() -> Sandbox {
    let sandbox = project(&[("nodes/film.yaml", FILM), ("rollups/daily.yaml", DAILY)]);
    let table = "TABLE $.films (id Int64, title String, day Date, reel Nullable(UUID), sequel Int64) ENGINE = Memory";
    for created in ["DATABASE $", table] {
        let create = format!("CREATE {}", created.replace('$', &sandbox.lake));
        warehouse().execute(create).await.unwrap();
    }
    sandbox
}

fn write(sandbox: &Sandbox, name: &str, sql: &str) {
    let sql = sql.replace("$graph", &sandbox.graph).replace("$lake", &sandbox.lake);
    sandbox.write(&format!("model/queries/{name}.yaml"), format!("sql: |\n  {sql}\n"));
}

/// One line for each.
fn findings(sandbox: &Sandbox, exit_code: i32) -> Vec<String> {
    let outcome = sandbox.run(&["check", "--sources", "--format", "json"]);
    assert_eq!(outcome.code, Some(exit_code), "{outcome:?}");
    let found: Vec<Value> = serde_json::from_str(&outcome.stdout).unwrap();
    let line = |it: &Value| {
        let parts = ["file", "line", "column", "severity", "code", "message", "help"];
        parts.map(|part| it[part].as_str().map_or(it[part].to_string(), Into::into)).join(":")
    };
    found.iter().map(line).filter(|it| it.contains("queries/")).collect()
}

#[tokio::test]
async fn each_mistake_is_found_at_its_place_without_a_graph() {
    let sandbox = site().await;
    let broken = [
        ("SELECT id,\n    titel FROM gl_film", "3:5:error:missing-column", "did you mean `title`?"),
        ("SELECT f.gone FROM gl_film f", "2:10:error:missing-column", "`f.gone`"),
        ("SELECT _version FROM gl_film", "2:10:error:missing-column", "`_version`"),
        ("SELECT id FROM gl_flim", "2:18:error:missing-table", "did you mean `gl_film`?"),
        ("SELECT id FROM films", "2:18:error:missing-table", "with its database"),
        ("SELECT id FROM gl_film WHERE id = = 1", "2:37:error:refused-sql", "syntax error"),
        ("SELECT title + 1 FROM gl_film", "error:refused-sql", "String"),
        ("SELECT title, count() FROM gl_film", "error:refused-sql", "GROUP BY"),
        ("SELECT id FROM gl_film WHERE reel = 'acme'", "error:refused-sql", "'acme' to UUID"),
        ("DESCRIBE gl_film", "warning:not-checked", "no `SELECT`"),
        ("SELECT intDiv(1, (SELECT count() FROM gl_film))", "warning:not-checked", "without rows"),
    ];
    for (at, (sql, ..)) in broken.iter().enumerate() {
        write(&sandbox, &format!("broken-{at:02}"), sql);
    }
    for (at, sql) in SOUND.iter().enumerate() {
        write(&sandbox, &format!("sound-{at}"), sql);
    }
    let with_values = "params: { since: { type: date }, limit: { type: int64 } }
sql: SELECT id FROM gl_film WHERE day > {since:Date} LIMIT {limit:Int64}";
    sandbox.write("model/queries/sound-values.yaml", with_values);

    let found = findings(&sandbox, 1);
    assert_eq!(found.len(), broken.len(), "{found:#?}");
    for (at, (finding, (_, place, words))) in found.iter().zip(broken).enumerate() {
        assert_mentions(finding, &[&format!("broken-{at:02}.yaml:"), place, words]);
        assert!(!finding.contains("_og_") && !finding.contains("null("), "{finding}");
    }
    let graph = format!("SHOW CREATE DATABASE {}", sandbox.graph);
    assert!(warehouse().execute(graph).await.is_err());
}

#[tokio::test]
async fn the_files_count_and_not_the_graph_that_was_built_from_earlier_ones() {
    let sandbox = site().await;
    sandbox.run(&["index"]).success();
    let own = format!("CREATE TABLE {}.stars (id Int64) ENGINE = Memory", sandbox.graph);
    warehouse().execute(own).await.unwrap();
    write(&sandbox, "titles", "SELECT title FROM gl_film JOIN stars USING id");
    write(&sandbox, "sequels", "SELECT count() FROM gl_edge_precedes");
    write(&sandbox, "starred", "SELECT count() FROM stars, $graph.gl_edge_precedes");
    assert_eq!(findings(&sandbox, 0), [""; 0]);

    let edited = FILM.replace(" title: { type: string },", "").replace("PRECEDES", "LEADS_TO");
    sandbox.write("model/nodes/film.yaml", edited);
    let found = findings(&sandbox, 1);
    assert_eq!(found.len(), 3, "{found:#?}");
    assert_mentions(&found[0], &["sequels.yaml:2:23:error:missing-table"]);
    assert_mentions(&found[1], &["starred.yaml:2:", "error:missing-table"]);
    assert_mentions(&found[2], &["titles.yaml:2:10:error:missing-column"]);
}
