//! `ontograph plan`, and what `index` says when the ontology does not fit the lake.

use crate::support::{Sandbox, assert_mentions};

const ALBUM: &str = "node_type: Album
properties:
  id: { type: int64 }
  title: { type: string }
etl:
  source: albums
  edges:
    artist: { to: Artist, as: BY }
";
const ARTIST: &str = "node_type: Artist
properties:
  id: { type: int64 }
etl:
  source: artists
";

fn music(album: &str, lake: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ontograph.yaml", "ontology: music");
    sandbox.write("music/nodes/album.yaml", album);
    sandbox.write("music/nodes/artist.yaml", ARTIST);
    if !lake.is_empty() {
        sandbox.write("lake.sql", lake);
        sandbox.run(&["load", "lake.sql"]).success();
    }
    sandbox
}

const LAKE: &str = "
    CREATE TABLE artists ENGINE = MergeTree ORDER BY id AS SELECT 'AC/DC' AS id;
    CREATE TABLE albums ENGINE = MergeTree ORDER BY id AS
    SELECT 1 AS id, 'Powerage' AS title, 'AC/DC' AS artist, [1] AS tracks;";

#[test]
fn without_a_lake_the_types_are_guessed_and_that_is_said() {
    let planned = Sandbox::new().run(&["plan"]);
    assert_mentions(&planned.stderr, &["siphon_p_ci_builds", "guessed"]);
    assert_mentions(planned.success(), &["-- Job: apply the batch", "-- Job.metadata:", "gl_edge"]);
}

#[test]
fn a_wrong_guess_is_no_error_of_the_author_but_a_query_needs_its_tables() {
    let album = ALBUM.replace("string }", "int64, expr: tracks + 1 }");
    let sandbox = music(&album.replace("  edges:", "  where: NOT hidden\n  edges:"), "");
    assert_mentions(sandbox.run(&["plan"]).success(), &["(tracks + 1)", "(NOT hidden)"]);

    let joined = "  joins: { j: { source: covers, on: { id: id } } }\n  edges:";
    let album = ALBUM.replace("string }", "string, expr: toString(j.doc.title) }");
    sandbox.write("music/nodes/album.yaml", album.replace("  edges:", joined));
    let script = sandbox.run(&["plan"]).success();
    assert!(
        script.contains("toString(j.doc.title)") && !script.contains("`doc.title`"),
        "{script}"
    );

    let query = "type: query\n  select: id, title, artist\n  from: albums";
    sandbox.write("music/nodes/album.yaml", ALBUM.replace("source: albums", query));
    let planned = sandbox.run(&["plan"]);
    assert_mentions(&planned.stdout, &["-- Artist: apply the batch"]);
    assert_mentions(planned.failure(1), &["album.yaml:8:", "load `albums`"]);
}

#[test]
fn with_a_lake_its_types_decide_and_nothing_is_written() {
    let sandbox = music(ALBUM, LAKE);
    let planned = sandbox.run(&["plan", "Album"]);
    assert_eq!(planned.stderr, "");
    let script = planned.success();
    // The key of an artist is declared an integer, but is text.
    assert_mentions(&script, &["v1_gl_album", "gl_edge_by", "sipHash64(`artist`)"]);
    assert!(!script.contains("gl_artist"), "{script}");
    let graph = format!("SELECT count() FROM system.databases WHERE name = '{}'", sandbox.graph);
    assert_eq!(sandbox.run(&["sql", &graph, "--format=csv"]).success(), "count()\n0\n");
    assert_mentions(sandbox.run(&["plan", "Albun"]).failure(2), &["Albun", "Album"]);
}

#[test]
fn a_misfit_is_named_with_its_line_and_holds_up_no_other_source() {
    let sandbox = music(ALBUM, LAKE);
    let join =
        "  joins: { more: { source: artists, on: { id: artist } } }\n  edges:\n    more.labl:";
    let query = "type: query\n  select: id, title, artist, nope\n  from: albums";
    let cases: [(&str, &str, &[&str]); 7] = [
        ("source: albums", "source: albumz", &["album.yaml:6:", "no table `albumz`", "`albums`?"]),
        ("artist:", "artsit:", &["album.yaml:8:", "`albums` has no column `artsit`", "`artist`?"]),
        ("artist:", "tracks:", &["album.yaml:8:", "Array(UInt8)", "array: true"]),
        ("string }", "date, source: tracks }", &["album.yaml:4:", "`tracks`", "Date32", "expr"]),
        ("string }", "string, expr: lowr(title) }", &["album.yaml:4:", "lowr"]),
        ("  edges:\n    artist:", join, &["album.yaml:9:", "`artists` has no column `labl`"]),
        ("source: albums", query, &["album.yaml:7:", "nope"]),
    ];
    for (case, (right, wrong, words)) in cases.into_iter().enumerate() {
        // A graph refuses any ontology but the one that built it.
        let graph = format!("--graph-database={}_{case}", sandbox.graph);
        sandbox.write("music/nodes/album.yaml", ALBUM.replace(right, wrong));
        if right != "source: albums" {
            assert_mentions(sandbox.run(&["plan"]).failure(1), words);
        }
        assert_mentions(sandbox.run(&["index", &graph]).failure(1), words);
        let artists =
            sandbox.run(&["sql", "SELECT count() FROM gl_artist", "--format=csv", &graph]);
        assert_eq!(artists.success(), "count()\n1\n", "{wrong}");
    }
}
