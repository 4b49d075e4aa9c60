//! The repair of the lake's denormalized tables, through the real binary on GitLab's tables.

mod entries;
mod races;
mod refusals;
mod rows;
mod site;

use std::sync::{Arc, Mutex};

use crate::rig::Proxy;
use crate::support::{Sandbox, assert_mentions, repository};

const CONFIG: &str = "
reinsert_using_change_table:
  - table: traversal_path_changes
    group_by: [namespace_id]
    column: traversal_path
    materialized_views_to_refresh:
      - { name: hierarchy_merge_requests, target_stream_identifier: merge_requests, target_keys: [id] }
      - { name: hierarchy_issues, target_stream_identifier: issues, target_keys: [id] }
";

/// Project 7 is namespace 3, and project 8 its sibling 30. Both are in group 2, which also holds 6.
const ROWS: &str = "
INSERT INTO siphon_namespaces (id, type, traversal_ids, organization_id) VALUES
    (2, 'Group', [2], 1), (6, 'Group', [2, 6], 1), (3, 'Project', [2, 3], 1), (30, 'Project', [2, 30], 1);
INSERT INTO siphon_projects (id, namespace_id, project_namespace_id) VALUES (7, 2, 3), (8, 2, 30);
INSERT INTO siphon_label_links (id, label_id, target_id, target_type, traversal_path) VALUES
    (1, 17, 100, 'MergeRequest', '1/2/3/'), (2, 3, 100, 'MergeRequest', '1/2/3/');
INSERT INTO siphon_merge_request_assignees (id, merge_request_id, user_id, traversal_path) VALUES (1, 100, 41, '1/2/3/');
INSERT INTO siphon_approvals (id, merge_request_id, user_id, traversal_path) VALUES (1, 100, 42, '1/2/3/');
INSERT INTO siphon_merge_request_metrics (id, merge_request_id, added_lines, traversal_path) VALUES (1, 100, 12, '1/2/3/');
INSERT INTO siphon_merge_requests (id, target_project_id) VALUES (100, 7), (101, 7), (102, 8), (103, 0);
INSERT INTO siphon_issues (id, project_id, namespace_id) VALUES (200, 7, 3);
";

struct Lake(Sandbox);

impl Lake {
    fn new(tables: &str) -> Self {
        let lake = Self(Sandbox::new());
        lake.0.write("ontograph.yaml", CONFIG);
        lake.0.run(&["load", repository(tables).to_str().unwrap()]).success();
        lake.change(ROWS);
        lake
    }

    fn change(&self, statements: &str) {
        self.0.write("change.sql", statements);
        self.0.run(&["load", "change.sql"]).success();
    }

    fn move_project(&self, ancestors: &str) {
        self.change(&format!(
            "INSERT INTO siphon_namespaces (id, type, traversal_ids, organization_id) \
             VALUES (3, 'Project', [{ancestors}, 3], 1)"
        ));
    }

    /// One line for each row, without the header. `LAKE` stands for the lake's database.
    fn lines(&self, query: &str) -> Vec<String> {
        let query = query.replace("LAKE", &self.0.lake);
        body(&self.0.run(&["sql", &query, "--format", "csv"]).success())
    }

    fn merge_requests(&self) -> Vec<String> {
        self.lines(
            "SELECT id, traversal_path FROM LAKE.hierarchy_merge_requests FINAL ORDER BY ALL",
        )
    }

    fn repair(&self, options: &[&str]) -> Vec<String> {
        body(&self.0.run(&[&["repair", "--format", "csv"], options].concat()).success())
    }

    /// Changes with every insert into the lake, and with no merge.
    fn last_blocks(&self) -> Vec<String> {
        self.lines(
            "SELECT table, max(max_block_number) FROM system.parts WHERE database = 'LAKE' \
             GROUP BY table ORDER BY table",
        )
    }
}

fn body(csv: &str) -> Vec<String> {
    csv.lines().skip(1).map(str::to_owned).collect()
}

#[test]
fn a_moved_project_is_repaired_in_the_lake_once_and_can_move_back() {
    move_and_move_back(&Lake::new("fixtures/siphon.sql"));
}

#[test]
fn so_it_is_where_the_base_tables_keep_their_rows() {
    move_and_move_back(&Lake::new("fixtures/gitlab-v2/siphon.sql"));
}

fn move_and_move_back(lake: &Lake) {
    lake.0.run(&["index"]).success();
    lake.move_project("2, 6");
    let drifted = ["100,1/2/3/", "101,1/2/3/", "102,1/2/30/", "103,0/"];
    assert_eq!(lake.merge_requests(), drifted);

    let before = lake.last_blocks();
    let moves = lake.repair(&["--dry-run"]);
    let [only] = moves.as_slice() else { panic!("{moves:?}") };
    // Two merge requests and an issue.
    assert!(only.starts_with("3,1/2/3/,1/2/6/3/,") && only.ends_with(",3"), "{only}");
    assert_eq!(lake.last_blocks(), before);
    assert_eq!(lake.lines("SELECT traversal_path FROM gl_project WHERE id = 7"), ["1/2/3/"]);

    let written = lake.repair(&["--workers", "2"]);
    assert_mentions(
        written.join("\n"),
        &["hierarchy_merge_requests,lake,2,2", "hierarchy_issues,lake,1,1"],
    );
    assert_eq!(lake.merge_requests(), ["100,1/2/6/3/", "101,1/2/6/3/", "102,1/2/30/", "103,0/"]);
    assert_eq!(
        lake.lines("SELECT id, traversal_path FROM LAKE.hierarchy_issues FINAL"),
        ["200,1/2/6/3/"]
    );
    let folded = "SELECT label_ids, assignee_ids, approver_ids, metric_added_lines \
                  FROM LAKE.hierarchy_merge_requests FINAL WHERE id = 100";
    assert_eq!(lake.lines(folded), ["/3/17/,/41/,/42/,12"]);
    assert_eq!(lake.lines("SELECT traversal_path FROM gl_project WHERE id = 7"), ["1/2/6/3/"]);

    let before = lake.last_blocks();
    assert!(lake.repair(&[]).is_empty());
    assert!(lake.repair(&["--dry-run"]).is_empty());
    assert_eq!(lake.last_blocks(), before);

    lake.move_project("2");
    lake.repair(&[]);
    assert_eq!(lake.merge_requests(), drifted);
}

#[test]
fn drift_that_no_run_saw_is_repaired_and_marked_done() {
    let lake = Lake::new("fixtures/siphon.sql");
    lake.change(
        "CREATE TABLE traversal_path_changes (namespace_id Int64, traversal_path String, \
             timestamp DateTime64(6) DEFAULT now64(6), deleted Bool) \
         ENGINE = ReplacingMergeTree(timestamp, deleted) ORDER BY (namespace_id, traversal_path);
         INSERT INTO traversal_path_changes (namespace_id, traversal_path) VALUES (3, '1/2/3'), (3, '1/2/6/3');",
    );
    lake.move_project("2, 30");
    lake.change(
        "INSERT INTO siphon_merge_requests (id, target_project_id) VALUES (104, 7), (105, 9)",
    );
    lake.move_project("2, 6");
    lake.change(
        "OPTIMIZE TABLE namespace_traversal_paths FINAL;
         INSERT INTO siphon_merge_requests (id, _siphon_deleted) VALUES (101, true);
         INSERT INTO siphon_projects (id, namespace_id, project_namespace_id) VALUES (9, 2, 30);",
    );
    let drifted = ["100,1/2/3/", "101,1/2/3/", "102,1/2/30/", "103,0/", "104,1/2/30/3/", "105,0/"];
    assert_eq!(lake.merge_requests(), drifted);

    lake.0.run(&["index", "--batch-rows", "2"]).success();
    assert_eq!(
        lake.merge_requests(),
        ["100,1/2/6/3/", "102,1/2/30/", "103,0/", "104,1/2/6/3/", "105,1/2/30/"]
    );
    assert_eq!(
        lake.lines("SELECT traversal_path FROM LAKE.traversal_path_changes FINAL"),
        ["1/2/6/3"]
    );

    // A stale dictionary writes a row under the old path after the repair has finished.
    lake.change(
        "INSERT INTO siphon_merge_requests (id, target_project_id) VALUES (106, 7);
         INSERT INTO hierarchy_merge_requests (traversal_path, id, version) VALUES ('1/2/3/', 106, '2020-01-01');",
    );
    lake.repair(&[]);
    assert_eq!(
        lake.merge_requests().iter().filter(|row| row.starts_with("106")).collect::<Vec<_>>(),
        ["106,1/2/6/3/"]
    );

    // A bare organization is no namespace's path, so such a copy has no owner as yet.
    lake.change("INSERT INTO hierarchy_merge_requests (traversal_path, id, version) VALUES ('1/', 102, '2020-01-01')");
    lake.repair(&[]);
    assert_eq!(
        lake.merge_requests().iter().filter(|row| row.starts_with("102")).collect::<Vec<_>>(),
        ["102,1/2/30/"]
    );

    lake.0.write("ontograph.yaml", CONFIG.replace("identifier: issues", "identifier: users"));
    let errors = lake.0.run(&["repair"]).failure(1);
    assert_mentions(
        errors,
        &["no materialized view on `siphon_users` fills `hierarchy_issues`", "`source`"],
    );
}

/// Once a table has had an insert with a quorum, a sequential read misses the replicator's rows.
#[test]
fn on_replicas_no_quorum_and_no_sequential_read_touches_the_lake() {
    let lake = Lake::new("fixtures/siphon.sql");
    lake.0.write(
        "ontograph.yaml",
        format!("{CONFIG}cluster: {{ name: default, replication: cloud }}"),
    );
    lake.move_project("2, 6");
    let sent = Arc::new(Mutex::new(Vec::new()));
    let noted = sent.clone();
    let proxy = Proxy::new(&crate::support::connection(), move |request| {
        let settings =
            ["select_sequential_consistency", "insert_quorum"].map(|it| request.parameter(it));
        noted.lock().unwrap().push((request.sql(), settings.map(Option::unwrap_or_default)));
        request.forward()
    });
    // Small batches take the paths of a large source.
    let commands =
        ["index --batch-rows 3", "repair --dry-run", "repair", "verify", "doctor", "status"];
    for arguments in commands.map(|it| it.split(' ').collect::<Vec<_>>()) {
        crate::support::run(
            lake.0.command(&arguments).env("ONTOGRAPH_URL", &proxy.connection().url),
        );
    }
    let (table, mut kinds) = (format!("`{}`.", lake.0.lake), [0; 3]);
    for (sql, [sequential, quorum]) in sent.lock().unwrap().iter() {
        if sql.starts_with(&format!("INSERT INTO {table}")) {
            assert_eq!([sequential, quorum], ["0", "0"], "{sql}");
            kinds[0] += 1;
        } else if sql.contains(&format!("FROM {table}")) {
            assert_eq!(sequential, "0", "{sql}");
            kinds[1] += 1;
        } else if sql.starts_with("INSERT") {
            assert_eq!(sequential, "1", "{sql}");
            kinds[2] += 1;
        }
    }
    assert!(kinds.iter().all(|count| *count > 0), "{kinds:?}");
}
