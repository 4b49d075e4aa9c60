//! An export appears whole or not at all, and replaces nothing.

use std::fs;
use std::process::{Command, Stdio};

use super::world::{path, read};
use crate::rig::{Answer, Gate, Proxy, Request, Rights, World, items};
use crate::support::{self, assert_mentions};

const FORMS: [&str; 3] = ["parquet", "neo4j", "graphml"];

/// Hidden ones too.
pub fn entries(world: &World) -> Vec<String> {
    let entries = fs::read_dir(path(world, "")).unwrap();
    let mut names: Vec<_> =
        entries.map(|it| it.unwrap().file_name().display().to_string()).collect();
    names.sort();
    names
}

/// The last query for rows, which comes when the edges have been written.
pub fn reads_names(request: &Request) -> bool {
    request.sql().contains("`name`") && !request.sql().contains("_og_checksum")
}

#[tokio::test]
async fn a_failure_or_an_interruption_leaves_nothing() {
    let world = items::world(Rights::All).await;
    let errors = world.run(&["export", "parquet", "out"]).failure(1);
    assert_mentions(errors, &["there is no graph", "ontograph index"]);
    items::put(&world, "(1, 'a', 1)").await;
    world.index().await;

    let proxy = Proxy::new(world.connection(), |request| match reads_names(&request) {
        true => Answer::late_error(241),
        false => request.forward(),
    });
    for form in FORMS {
        let mut export = world.command_through(proxy.connection(), &["export", form, "out"]);
        assert_mentions(support::run(&mut export).failure(1), &["ClickHouse error 241"]);
    }

    let (gate, proxy) = Gate::before(world.connection(), reads_names);
    let mut export = world.command_through(proxy.connection(), &["export", "neo4j", "out"]);
    let mut export = export.stderr(Stdio::null()).spawn().unwrap();
    gate.wait_until_reached();
    assert!(!path(&world, "out").exists());
    support::run(Command::new("sh").args(["-c", &format!("kill -INT {}", export.id())])).success();
    let code = export.wait().unwrap().code();
    gate.open();
    assert_eq!(code, Some(130));

    world.write("nodes/other.yaml", "{ node_type: Other, properties: { id: { type: int64 } } }");
    assert_mentions(
        world.run(&["export", "graphml", "out"]).failure(1),
        &["gl_other", "--ontology"],
    );
    assert_eq!(entries(&world), ["ontology"]);
}

#[tokio::test]
async fn what_exists_is_kept_even_if_it_came_during_the_export() {
    let world = items::world(Rights::All).await;
    world.index().await;
    let out = path(&world, "out");
    let proxy = Proxy::new(world.connection(), move |request| {
        if reads_names(&request) {
            fs::write(&out, "mine").unwrap();
        }
        request.forward()
    });
    for form in FORMS {
        let mut export = world.command_through(proxy.connection(), &["export", form, "out"]);
        assert_mentions(support::run(&mut export).failure(2), &["out exists"]);
        assert_mentions(world.run(&["export", form, "ontology/"]).failure(2), &["ontology exists"]);
        assert_eq!(read(&world, "out"), "mine");
        assert_eq!(entries(&world), ["ontology", "out"]);
        fs::remove_file(path(&world, "out")).unwrap();
    }
}
