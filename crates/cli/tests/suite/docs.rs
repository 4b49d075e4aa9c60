//! `ontograph docs`

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, assert_mentions, bare_command, repository, run};

/// Would end a script, a comment, an attribute, a table's cell, a code span and a Mermaid label.
const HOSTILE: &str = "</script><script>alert(1)</script><!-- \"'| `x` [a](b) &lt;\n# \"]-->";
const HOSTILE_NAME: &str = "<b>\"A'|b\"]";

fn music() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("ontograph.yaml", "ontology: music");
    sandbox.write(
        "music/nodes/album.yaml",
        "node_type: Album
domain: Records
properties:
  id: { type: int64 }
  title: { type: string, expr: upper(name), nullable: false }
  format: { type: enum, values: { 9007199254740993: vinyl } }
etl:
  source: albums
  joins: { deal: { source: deals, on: { album: id } } }
  edges:
    deal.artist: { to: Artist, as: MADE, direction: incoming }
",
    );
    let artist = "node_type: Artist\nproperties: { id: { type: int64 } }\netl: { source: artists }";
    sandbox.write("music/nodes/artist.yaml", artist);
    sandbox.write(
        "music/edges/likes.yaml",
        "etl: { source: likes, from: { id: fan, type: Artist }, to: { id: album, type: Album } }",
    );
    sandbox
}

/// JSON is YAML too, and needs no thought about quotes.
fn hostile() -> Sandbox {
    let sandbox = Sandbox::new();
    let (text, name) = (HOSTILE, HOSTILE_NAME);
    let node = json!({
        "node_type": name, "destination_table": "things", "domain": name, "description": text,
        "properties": {
            "id": { "type": "int64" },
            name: { "type": "enum", "description": text, "values": { "1": text } },
        },
        "etl": {
            "source": name, "where": "note != '</script>|'",
            "edges": { name: { "to": name, "as": format!("{name}!") } },
        },
    });
    let schema = json!({ "description": text, "domains": { name: { "description": text } } });
    let parameters = json!({ "word": { "type": "string", "default": text, "description": text } });
    let query = json!({ "description": text, "params": parameters, "sql": "SELECT {word:String}" });
    sandbox.write("ontograph.yaml", "ontology: model");
    sandbox.write("model/nodes/thing.yaml", node.to_string());
    sandbox.write("model/schema.yaml", schema.to_string());
    sandbox.write("model/queries/echo.yaml", query.to_string());
    sandbox
}

/// With no ClickHouse to talk to.
fn offline(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    let outcome = run(bare_command(sandbox.folder.path()).arg("docs").args(arguments));
    assert!(!sandbox.folder.path().join(".ontograph").exists(), "an engine was started");
    outcome
}

fn read(sandbox: &Sandbox, name: &str) -> String {
    std::fs::read_to_string(sandbox.folder.path().join(name)).unwrap()
}

/// As a browser reads it: up to the first end tag.
fn catalog(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"id="catalog">"#).unwrap();
    serde_json::from_str(rest.split_once("</script").unwrap().0).unwrap()
}

#[test]
fn the_data_model_page_is_what_docs_writes() {
    let checked =
        run(bare_command(&repository("")).args(["docs", "docs/data-model.md", "--check"]));
    assert_eq!(checked.code, Some(0), "run `cargo run -- docs docs/data-model.md`: {checked:?}");
}

#[test]
fn markdown_tells_each_type_and_where_it_comes_from_without_a_database() {
    let sandbox = music();
    offline(&sandbox, &["--format", "markdown"]).success();
    assert_mentions(
        read(&sandbox, "ontology.md"),
        &[
            "| Album | `gl_album` | `albums` | Records |",
            "| `title` | `string`, never NULL | `upper(name)` |",
            "9007199254740993 `vinyl`",
            "| `deals` | the newest row with `deal.album = id` |",
            "| `MADE` | Artist | Album | `deals.artist` |",
            "| `LIKES` | Artist | Album | `likes (fan → album)` |",
            "## Records\n\n```mermaid\nflowchart LR\n  n0[\"Album\"]\n```",
            "## Other node types\n\n```mermaid\nflowchart LR\n  n0([\"Album\"])\n  n1[\"Artist\"]\n",
            "  n1 -->|\"LIKES<br>MADE\"| n0\n",
        ],
    );
}

#[test]
fn an_edge_outside_the_listed_variants_is_shown_since_it_is_indexed() {
    let sandbox = music();
    let variant = "{ from_node: { type: Album }, to_node: { type: Album }, description: A cover }";
    sandbox.write("music/edges/made.yaml", format!("variants: [{variant}]"));
    assert_mentions(
        offline(&sandbox, &["-", "--format=markdown"]).success(),
        &[
            "| `MADE` | Album | Album |  | A cover |",
            "| `MADE` | Artist | Album | `deals.artist` |",
        ],
    );
}

#[test]
fn an_optional_domain_and_an_end_with_many_ids_are_told() {
    let sandbox = music();
    let page = || offline(&sandbox, &["-", "--format=markdown"]).success();
    assert!(!page().contains("optional"));
    sandbox.write("music/schema.yaml", "domains: { Records: { optional: true } }");
    let ends = "from: { id: fan, type: Artist }, to: { id: albums, array: true, type: Album }";
    sandbox.write("music/edges/likes.yaml", format!("etl: {{ source: likes, {ends} }}"));
    assert_mentions(
        page(),
        &[
            "## Records\n\nThis domain is optional",
            "| `likes (fan → each of albums)` |",
            "from `fan`, to `each of albums`",
        ],
    );
    let domains = &catalog(&offline(&sandbox, &["-", "--no-sql"]).success())["domains"];
    assert_eq!([&domains[0]["optional"], &domains[1]["optional"]], [true, false]);
}

#[test]
fn sql_of_several_lines_is_folded_in_its_cell_and_stays_text() {
    let sandbox = music();
    let title = json!({ "type": "string", "expr": "concat(\n  name || '</details>',\n  year\n)" });
    let properties = json!({ "id": { "type": "int64" }, "title": title });
    let node =
        json!({ "node_type": "Song", "properties": properties, "etl": { "source": "songs" } });
    sandbox.write("music/nodes/song.yaml", node.to_string());
    assert_mentions(
        offline(&sandbox, &["-", "--format=markdown"]).success(),
        &[
            "| `title` | `string` | <details><summary><code>concat( name &#124;&#124; '&lt;/detai…",
            "<br>&nbsp;&nbsp;name &#124;&#124; '&lt;/details&gt;',<br>&nbsp;&nbsp;year<br>",
            "</code></details> |\n",
        ],
    );
}

#[test]
fn a_type_that_is_linked_to_most_others_is_drawn_only_in_its_own_domain() {
    let sandbox = music();
    let page = || offline(&sandbox, &["-", "--format=markdown"]).success();
    let add_part = |number: usize| {
        let node = json!({
            "node_type": format!("Part{number}"), "properties": { "id": { "type": "int64" } },
            "etl": { "source": "parts", "edges": { "album": { "to": "Album", "as": "ON" } } },
        });
        sandbox.write(&format!("music/nodes/part{number}.yaml"), node.to_string());
    };
    (1..10).for_each(add_part);
    assert_mentions(page(), &["n0([\"Album\"])"]);
    add_part(10);
    let page = page();
    assert!(!page.contains("n0([\"Album\"])") && !page.contains("| n0\n"), "{page}");
    assert_mentions(
        page,
        &["Album is linked to most", "n0[\"Album\"]", "| `ON` | Part10 | Album |"],
    );
}

#[test]
fn each_type_gets_its_own_sql_and_a_misfit_costs_only_its_own() {
    let sandbox = music();
    let written = sandbox.run(&["docs"]);
    assert_mentions(&written.stderr, &["lacks 4 ", "guesses"]);
    assert_mentions(written.success(), &["ontology.html"]);
    let guessed = catalog(&read(&sandbox, "ontology.html"));
    assert_eq!(guessed["assumed"], json!(["albums", "artists", "deals", "likes"]));
    let album = guessed["nodes"][0]["sql"].to_string();
    assert_mentions(&album, &["v1_gl_album", "upper(name)", "Album.deal: a batch", "'MADE'"]);
    assert!(!album.contains("gl_artist") && !album.contains("LIKES"), "{album}");
    assert_mentions(&guessed["relationships"][0]["sql"], &["gl_edge_likes", "LIKES: a batch"]);
    assert_eq!(guessed["relationships"][1]["links"][0]["mapped_by"], json!(["Album"]));

    sandbox.write("likes.csv", "fann,album\n1,2\n");
    sandbox.run(&["load", "likes.csv"]).success();
    assert_mentions(sandbox.run(&["docs"]).failure(1), &["likes.yaml:1:", "`fann`"]);
    let misfit = catalog(&read(&sandbox, "ontology.html"));
    assert_mentions(&misfit["relationships"][0]["problems"], &["no column `fan`"]);
    assert_eq!(misfit["nodes"][0]["sql"].to_string(), album);
}

#[test]
fn only_its_own_pages_are_replaced_and_check_writes_nothing() {
    let sandbox = music();
    sandbox.write("notes.md", "mine");
    assert_mentions(offline(&sandbox, &["notes.md"]).failure(2), &["notes.md", "not written by"]);
    assert_eq!(read(&sandbox, "notes.md"), "mine");
    assert_mentions(offline(&sandbox, &["music"]).failure(2), &["not a regular file"]);
    assert_mentions(offline(&sandbox, &["-", "--check"]).failure(2), &["needs a file"]);

    let check = || offline(&sandbox, &["new/model.md", "--check"]);
    assert_mentions(check().failure(1), &["does not exist"]);
    offline(&sandbox, &["new/model.md"]).success();
    sandbox.write("new/model.md", read(&sandbox, "new/model.md").replace('\n', "\r\n"));
    check().success();
    sandbox.write("music/schema.yaml", "description: Who made what");
    assert_mentions(check().failure(1), &["out of date"]);
    assert!(!read(&sandbox, "new/model.md").contains("Who made what"));
    offline(&sandbox, &["new/model.md"]).success();
    check().success();
}

#[test]
fn an_authors_text_stays_text_in_markdown_and_mermaid() {
    let page = offline(&hostile(), &["-", "--format=markdown"]).success();
    let escaped = r#"&lt;/script&gt;&lt;script&gt;alert(1)&lt;/script&gt;&lt;!-- "'&#124; \`x\` \[a\](b) &amp;lt; \# "\]--&gt;"#;
    let name = "#60;b#62;#34;A#39;#124;b#34;#93;";
    let diagram = format!("LR\n  n0[\"{name}\"]\n  n0 -->|\"{name}#33;\"| n0\n```");
    assert_mentions(&page, &[&format!("\n\n{escaped}\n\n"), &diagram]);

    let (_mark, body) = page.split_once('\n').unwrap();
    let ours = ["<br>", "<code>", "</code>"];
    assert!(!ours.iter().fold(body.to_owned(), |it, tag| it.replace(tag, "")).contains('<'));
    for table in body.split("\n\n").filter(|block| block.starts_with('|')) {
        let widths: Vec<_> = table.lines().map(|row| row.matches('|').count()).collect();
        assert!(widths.iter().all(|width| *width == widths[0]), "{table}");
    }
}

#[test]
fn an_authors_text_stays_text_in_html() {
    let sandbox = hostile();
    offline(&sandbox, &["--no-sql"]).success();
    let page = read(&sandbox, "ontology.html");
    let data = catalog(&page);
    assert_eq!(data["description"], HOSTILE);
    assert_eq!(data["nodes"][0]["name"], HOSTILE_NAME);
    assert_eq!(data["nodes"][0]["properties"][1]["labels"][0][1], HOSTILE);
    assert_eq!((page.matches("<script").count(), page.matches("<!--").count()), (2, 1));
    // The ways in which a script could turn text into markup, and a page could fetch something.
    for way in ["innerHTML", "outerHTML", "insertAdjacentHTML", "document.write", "src=", "@import"]
    {
        assert!(!page.contains(way), "{way}");
    }
    assert_mentions(&page, &["default-src 'none'"]);
}
