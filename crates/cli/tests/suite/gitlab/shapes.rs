//! What the commands say of the keys that fit the ontology to lakes of several shapes.

use ontograph_indexer::{Error, Event};
use ontograph_ontology::Ontology;

use super::Hook;
use crate::rig::{Rights, World, options, sweep};
use crate::support::{Sandbox, assert_mentions, repository};

fn lake(fixture: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "rows.sql",
        "INSERT INTO siphon_namespaces (id, type, organization_id) VALUES (11, 'Project', 1);
         INSERT INTO siphon_merge_requests (id, state_id) VALUES (1, 9);
         INSERT INTO siphon_members (id, user_id, source_type, access_level) VALUES (1, 1, 'Project', 77);",
    );
    sandbox.run(&["load", repository(fixture).to_str().unwrap(), "rows.sql"]).success();
    sandbox
}

#[test]
fn each_command_names_the_table_that_is_read() {
    let lakes = [
        ("fixtures/siphon.sql", "merge_requests", false),
        ("fixtures/gitlab-v2/siphon.sql", "siphon_merge_requests", true),
    ];
    for (fixture, table, lacks_columns) in sweep::sample(lakes, 2) {
        let sandbox = lake(fixture);
        let plan = sandbox.run(&["plan", "MergeRequest"]).success();
        assert_mentions(plan, &[&format!("`{}`.`{table}`", sandbox.lake)]);
        let doctor = sandbox.run(&["doctor", "--format", "csv"]).stdout;
        assert_mentions(doctor, &[&format!("MergeRequest,{table},")]);

        let checked = sandbox.run(&["check", "--sources"]);
        let said = format!("{}{}", checked.stdout, checked.stderr);
        // The rows are sampled too: 9 and 77 have no label.
        assert_mentions(&said, &[&format!("1 of 1 rows of `{table}`"), "no label for 77"]);
        assert_eq!(
            said.contains("no columns `requested_at`, `state`, which are optional"),
            lacks_columns
        );
        checked.success();
    }
}

#[test]
fn a_new_namespace_is_no_cause_for_a_warning_and_a_lost_table_is_named() {
    let sandbox = lake("fixtures/siphon.sql");
    let outcome = sandbox.run(&["index"]);
    // Two of the lake's numbers have no label.
    let warnings: Vec<_> = outcome.stderr.lines().filter(|it| it.contains("warning")).collect();
    assert_eq!(
        warnings,
        [
            "warning: MergeRequest: 1 row has a value that does not fit `state`",
            "warning: MEMBER_OF: 1 row has a value that does not fit `MEMBER_OF.access_level`",
        ]
    );
    outcome.success();

    sandbox.run(&["sql", &format!("DROP TABLE {}.work_items", sandbox.lake)]).success();
    assert_mentions(sandbox.run(&["index"]).failure(1), &["no table `work_items`"]);
}

#[test]
fn each_of_the_keys_is_a_change_to_what_is_stored() {
    let shipped = super::ontology();
    for (written, edited) in [
        ("starts_with_organization: true", ""),
        ("[siphon_issues, work_items]", "[work_items, siphon_issues]"),
        ("[requested_at, state]", "[state]"),
    ] {
        let files = shipped.files().iter().map(|(path, content)| {
            (path.clone(), String::from_utf8_lossy(content).replace(written, edited).into_bytes())
        });
        let other = Ontology::from_files(files, shipped.version).unwrap().ontology;
        let changes = ontograph_planner::diff(Some(&shipped), &other);
        assert!(changes.iter().any(|change| change.is_stored), "{written}");
    }
}

#[tokio::test]
async fn a_first_build_that_was_cut_short_starts_over_in_another_table() {
    let node = "node_type: Item\nproperties: { id: { type: int64 } }\netl: { source: [old, new] }";
    let lake = "CREATE TABLE old ENGINE = MergeTree ORDER BY (name, id)
                AS SELECT toInt64(number) AS id, concat('item ', id) AS name FROM numbers(100);
                CREATE TABLE new ENGINE = MergeTree ORDER BY id
                AS SELECT toInt64(number) AS id FROM numbers(98, 3)";
    let world = World::new(Rights::All, &[("nodes/item.yaml", node)], lake).await;
    let limits = options(|it| it.batch_rows = 2);
    let stop = Hook(|event: Event<'_>| {
        if matches!(event, Event::Working { done: 1.., .. }) {
            limits.cancel.cancel();
        }
    });
    assert!(matches!(world.indexer().index(&limits, &stop).await, Err(Error::Interrupted)));
    world.sql("DROP TABLE old").await;
    world.index().await;
    assert_eq!(world.rows("SELECT id FROM gl_item").await, ["100", "98", "99"]);
}
