//! `ontograph export`

mod changes;
mod failures;
mod readers;
mod tenants;
mod world;

use ontograph_warehouse::{Connection, Engine, EngineOptions, EngineUser};

use crate::rig::{Rights, World, items};
use crate::support::{self, assert_mentions};
use world::{NAME, counts, leading_fields, read};

/// The `edge_id` that the view gives the watch of runner 4 at this path.
async fn watch_id(world: &World, path: &str) -> i64 {
    let query = format!(
        "SELECT edge_id FROM gl_edge_watches WHERE traversal_path = '{path}' AND source_id = 4"
    );
    world.value(&query).await.parse().unwrap()
}

#[tokio::test]
async fn neo4j_gets_typed_headers_quoted_text_and_no_dangling_edge() {
    let world = world::indexed(Rights::Least).await;
    let outcome = world.run(&["export", "neo4j", "new/out", "--format", "json"]);
    assert_mentions(
        &outcome.stderr,
        &["Wrote 9 nodes and 7 edges.", "Left out 1 dangling edge.", "in 1 text,", "neo4j-admin"],
    );
    assert_eq!(counts(outcome), "CHILD_OF 2-0, Job 4, RUNS_ON 3-1, Runner 5, WATCHES 2-0");

    let full = [
        format!(r#""Job:1","Job","1","{}","#, NAME.replace('"', "\"\"")),
        "\"a;b,c|d\u{1f}\"\"\u{1f}x\\u{1f}y\u{1f}\u{fffd}\",\"9007199254740993\u{1f}-1\",".into(),
        r#""0.1","true","1960-02-29","2024-01-02T03:04:05.000006Z","#.into(),
        r#""12345678901234567890.0123456789","00112233-4455-6677-8899-aabbccddeeff","#.into(),
        "\"done\",\"1/2/3/\"\n".into(),
    ];
    assert_mentions(
        read(&world, "new/out/nodes/Job.csv"),
        &[
            r#":ID,:LABEL,"id:long","name:string","tags:string[]","sizes:long[]","ratio:double","#,
            r#""ok:boolean","due:date","at:datetime","price:string","uid:string","state:string","#,
            &full.concat(),
            r#""Job:2","Job","2","",,,"-Infinity",,,,,,,"1/2/3/4/""#,
            r#""Job:6","Job","6",,,,,,,,,,,"1/2/30/""#,
        ],
    );
    assert_eq!(
        leading_fields(&world, "new/out/edges/RUNS_ON.csv", 2),
        ["Job:-9223372036854775808 Runner:3", "Job:1 Runner:1", "Job:6 Runner:2"]
    );
    let edge_id = watch_id(&world, "1/2/3/4/").await;
    assert_mentions(
        read(&world, "new/out/edges/WATCHES.csv"),
        &[
            r#":START_ID,:END_ID,:TYPE,"key:long","reason:string","edge_id:long","traversal_path:string""#,
            &format!(r#""Runner:4","Job:1","WATCHES","8","hush","{edge_id}","1/2/3/4/""#),
        ],
    );
    assert_mentions(
        read(&world, "new/out/import.sh"),
        &[
            "--array-delimiter=U+001F",
            "--multiline-fields=true",
            r#"--nodes="$PWD"/nodes/Runner.csv"#,
            r#"--relationships="$PWD"/edges/WATCHES.csv"#,
        ],
    );
}

#[tokio::test]
async fn a_prefix_takes_whole_segments_and_the_global_nodes_that_its_edges_touch() {
    let world = world::indexed(Rights::All).await;
    let export = |form, out, prefix| {
        world.run(&["export", form, out, "--prefix", prefix, "--format", "json"])
    };
    // Job 2's parent is outside the prefix.
    let linked = "CHILD_OF 0-1, Job 2, RUNS_ON 1-1, Runner 2, WATCHES 2-0";
    assert_eq!(counts(export("neo4j", "a", "1/2/3")), linked);
    assert_eq!(leading_fields(&world, "a/nodes/Job.csv", 1), ["Job:1", "Job:2"]);
    assert_eq!(leading_fields(&world, "a/nodes/Runner.csv", 1), ["Runner:1", "Runner:4"]);
    assert_eq!(counts(export("graphml", "b", "1/2/3/")), linked);
    let all = "CHILD_OF 1, Job 2, RUNS_ON 2, Runner 2, WATCHES 2";
    assert_eq!(counts(export("parquet", "c", "1/2/3")), all);

    let nothing = export("graphml", "d", "1/2/3' OR '1");
    assert_mentions(&nothing.stderr, &["Wrote 0 nodes and 0 edges.", "the export is empty"]);
    for wrong in ["", "/", "/1", "1//2", "1/ 2"] {
        assert_mentions(export("graphml", "e", wrong).failure(2), &["such as 1/22/333"]);
    }
}

#[tokio::test]
async fn awkward_names_stay_in_their_place() {
    let node = r#"node_type: '../<"A">'
destination_table: "a`'"
properties:
  id: { type: int64 }
  node_kind: { type: string, source: name }
  "a.b:(c)": { type: string, source: name }
etl:
  source: items
  edges:
    parent_id: { to: '../<"A">', as: "IT'S, &" }
"#;
    let files = [items::SCHEMA, ("nodes/a.yaml", node)];
    let world = World::new(Rights::All, &files, &items::table("items")).await;
    items::put(&world, "(1, 'x', 1)").await;
    world.index().await;

    let outcome = world.run(&["export", "neo4j", "out"]);
    assert_mentions(&outcome.stderr, &["`a.b:(c)` of", "is `a.b__c_`"]);
    outcome.success();
    assert_mentions(read(&world, "out/nodes/_____A__.csv"), &[r#""a.b__c_:string""#]);
    assert_eq!(
        leading_fields(&world, "out/edges/IT_S___.csv", 3),
        [r#"../<"A">:1 ../<"A">:1 IT'S, &"#]
    );
    world.run(&["export", "graphml", "out.graphml"]).success();
    assert_mentions(
        read(&world, "out.graphml"),
        &[
            r#"<node id="../&lt;&quot;A&quot;&gt;:1">"#,
            ">IT'S, &amp;</data>",
            r#"attr.name="node_kind""#,
            r#"attr.name="node_kind_2""#,
        ],
    );
    world.run(&["export", "parquet", "parquet"]).success();
}

#[tokio::test]
async fn load_reads_parquet_back_into_a_new_table_and_into_one_like_the_source() {
    let world = World::new(Rights::All, world::FILES, world::LAKE).await;
    let lake = &world.sandbox.lake;
    // The first moment of the year 1, and the last of 9999.
    let far = [(7, -719_162, -62_135_596_800_000_000_i64), (8, 2_932_896, 253_402_300_799_999_999)];
    let inserts = far.map(|(id, day, micros)| {
        format!(
            "INSERT INTO jobs (id, traversal_path, due, at) SELECT {id}, '1/2/3/',
             toDate32('1970-01-01') + toInt32({day}), fromUnixTimestamp64Micro({micros}, 'UTC');"
        )
    });
    world.sandbox.write("far.sql", inserts.concat());
    world.run(&["load", "far.sql"]).success();
    world.index().await;
    world.run(&["export", "parquet", "out"]).success();
    world
        .sandbox
        .write("copies.sql", "CREATE TABLE copies AS jobs; ALTER TABLE copies DROP COLUMN state");
    let file = std::fs::read(world::path(&world, "out/nodes/Job.parquet")).unwrap();
    world.sandbox.write("copies.parquet", file);
    let paths = ["out/nodes", "out/edges", "copies.sql", "copies.parquet"];
    world.run(&[&["load", "--ignore-unknown-columns"][..], &paths].concat()).success();

    let values = async |table: &str| {
        let query = format!(
            "SELECT toString(arraySort(groupArray(toString((id, toValidUTF8(name), toValidUTF8(arrayStringConcat(tags)),
             sizes, ratio, ok, toInt32(due), toUnixTimestamp64Micro(at), price, toString(uid))))))
             FROM {lake}.`{table}`"
        );
        world.value(&query).await
    };
    let source = values("jobs").await;
    assert_mentions(&source, &["-719162,-62135596800000000", "2932896,253402300799999999"]);
    assert_eq!([values("Job").await, values("copies").await], [source.clone(), source]);
}

#[tokio::test]
async fn rows_that_span_chunks_arrive_whole_for_a_user_who_may_change_no_setting() {
    let reader = EngineUser {
        name: "reader".into(),
        grants: vec!["GRANT SELECT ON *.*".into()],
        settings: vec![("readonly".into(), "1".into())],
        ..Default::default()
    };
    let options = EngineOptions { users: vec![reader], ..EngineOptions::new(support::BINARY) };
    let engine = Engine::start(options).unwrap();
    let (server, files) = (engine.connection(), [items::SCHEMA, items::ITEM]);
    let world = World::on(&server, server.clone(), &files, &items::table("items")).await;
    // The first item's name alone is longer than a chunk.
    let name = "if(number = 0, repeat('long', 500000), toString(number))";
    world
        .sql(&format!("{} SELECT number, {name}, number + 1 FROM numbers(5000)", items::PUT))
        .await;
    world.index().await;
    let reader = Connection { user: "reader".into(), ..Connection::new(&server.url) };
    let arguments = ["export", "neo4j", "out", "--format", "json"];
    let outcome = support::run(&mut world.command_through(&reader, &arguments));
    assert_eq!(counts(outcome), "CHILD_OF 4999-1, Item 5000");

    let name = |id: u32| if id == 0 { "long".repeat(500_000) } else { id.to_string() };
    let mut expected: Vec<_> =
        (0..5000).map(|id| format!("Item:{id} Item {id} {}", name(id))).collect();
    expected.sort();
    assert!(leading_fields(&world, "out/nodes/Item.csv", 4) == expected);
}
