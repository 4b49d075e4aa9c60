//! A synthetic lake of tasks that changes at each step, and a model of the graph that it must yield.
//!
//! A task has a plain edge, a joined list of tags, and a shared edge that rows of a join table
//! yield too. It lies in a namespace that can move.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use ontograph_indexer::Silent;

use crate::rig::{Rights, World, options};

const SCHEMA: &str = "settings: { etl: { preset: siphon }, hierarchy: { table: paths } }";

const TASK: &str = "
node_type: Task
properties:
  id: { type: int64 }
  step: { type: int64 }
  tags: { type: 'int64[]', source: tags.tag }
etl:
  source: tasks
  joins:
    tags: { source: tags, on: { task_id: id }, many: true }
  edges:
    parent_id: { to: Task, as: CHILD_OF }
    blocked_id: { to: Task, as: BLOCKS }
";

const BLOCKS: &str = "
etl:
  source: blocks
  from: { id: task_id, type: Task }
  to: { id: blocked_id, type: Task }
";

const TABLES: [(&str, [&str; 2]); 3] = [
    ("tasks", ["parent_id", "blocked_id"]),
    ("blocks", ["task_id", "blocked_id"]),
    ("tags", ["task_id", "tag"]),
];
const CHANGING_IDS: u64 = 9;
const NAMESPACES: [u64; 3] = [3, 30, 4];

/// The join doubles a run's statements, and so makes stopping at each four times as slow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tags {
    Changing,
    None,
}

pub struct Tracker {
    pub world: World,
    tags: Tags,
    /// Counts changes, and is their version.
    step: u64,
    /// Each namespace's organization.
    organizations: BTreeMap<u64, u64>,
    /// By table and id: the step that wrote the row, and its two values.
    rows: BTreeMap<(&'static str, u64), (u64, [u64; 2])>,
}

fn pick(seed: impl Hash, among: u64) -> u64 {
    let mut hasher = DefaultHasher::new();
    seed.hash(&mut hasher);
    hasher.finish() % among
}

impl Tracker {
    pub async fn new(rights: Rights, tags: Tags) -> Self {
        let mut lake =
            "CREATE TABLE paths (id Int64, traversal_path String, version DateTime64(6, 'UTC'),
            deleted Bool) ENGINE MergeTree ORDER BY id;"
                .to_owned();
        for (table, [first, second]) in TABLES {
            lake += &format!(
                "CREATE TABLE {table} (id Int64, traversal_path String, step Int64, {first} Int64, {second} Int64,
                    _siphon_replicated_at DateTime64(6, 'UTC'), _siphon_deleted Bool)
                ENGINE ReplacingMergeTree(_siphon_replicated_at, _siphon_deleted)
                ORDER BY (traversal_path, id) SETTINGS max_bytes_to_merge_at_max_space_in_pool = 1;"
            );
        }
        let files =
            [("schema.yaml", SCHEMA), ("nodes/task.yaml", TASK), ("edges/blocks.yaml", BLOCKS)];
        let world = World::new(rights, &files, &lake).await;
        let mut tracker =
            Self { world, tags, step: 0, organizations: BTreeMap::new(), rows: BTreeMap::new() };
        for namespace in NAMESPACES {
            tracker.move_to(namespace, 1).await;
        }
        tracker.change().await;
        tracker.change().await;
        tracker
    }

    /// A row lies in the namespace of the task with its id.
    fn path(&self, id: u64) -> String {
        let namespace = NAMESPACES[id as usize % NAMESPACES.len()];
        format!("{}/{namespace}/", self.organizations[&namespace])
    }

    /// Rewrites or deletes two rows in three. Two changes in a row thus have rows in common, which
    /// need what was half written taken back, and rows of their own, which show lost work.
    pub async fn change(&mut self) {
        self.step += 1;
        let step = self.step;
        for (table, _) in
            TABLES.into_iter().filter(|it| it.0 != "tags" || self.tags == Tags::Changing)
        {
            let mut values = Vec::new();
            for id in (1..=CHANGING_IDS).filter(|id| !(id + step).is_multiple_of(3)) {
                let path = self.path(id);
                if pick((table, id, step), 5) == 0 {
                    self.rows.remove(&(table, id));
                    values.push(format!("({id}, '{path}', 0, 0, 0, {}, true)", time(step)));
                    continue;
                }
                // With few values, several rows often yield one edge.
                let [first, second] = [0, 1].map(|column| pick((table, id, step, column), 3) + 1);
                // A plain edge never comes again, so no later step can mend one that was left behind.
                let first = if table == "tasks" { step } else { first };
                self.rows.insert((table, id), (step, [first, second]));
                values.push(format!(
                    "({id}, '{path}', {step}, {first}, {second}, {}, false)",
                    time(step)
                ));
            }
            self.world.sql(&format!("INSERT INTO {table} VALUES {}", values.join(", "))).await;
        }
    }

    /// Tasks that never change.
    pub async fn add_tasks(&mut self, count: u64) {
        let mut values = Vec::new();
        for id in (100..).take(count as usize) {
            self.rows.insert(("tasks", id), (0, [1, 2]));
            values.push(format!(
                "({id}, '{}', 0, 1, 2, {}, false)",
                self.path(id),
                time(self.step)
            ));
        }
        self.world.sql(&format!("INSERT INTO tasks VALUES {}", values.join(", "))).await;
    }

    /// Moves namespace 3 to another of three organizations, so that it often moves back.
    pub async fn move_on(&mut self) {
        let organization = (self.organizations[&3] + pick(self.step, 2)) % 3 + 1;
        self.move_to(3, organization).await;
    }

    async fn move_to(&mut self, namespace: u64, organization: u64) {
        self.step += 1;
        self.organizations.insert(namespace, organization);
        let row =
            format!("({namespace}, '{organization}/{namespace}/', {}, false)", time(self.step));
        self.world.sql(&format!("INSERT INTO paths VALUES {row}")).await;
    }

    pub fn expected(&self) -> Vec<String> {
        let mut graph = BTreeSet::new();
        for (&(table, id), &(step, [first, second])) in &self.rows {
            let path = self.path(id);
            if table == "blocks" {
                graph.insert(format!("{path} {first} BLOCKS {second}"));
            } else if table == "tasks" {
                let tags = self
                    .rows
                    .iter()
                    .filter(|((table, _), (_, [task, _]))| *table == "tags" && *task == id);
                let tags: BTreeSet<_> = tags.map(|(_, (_, [_, tag]))| tag.to_string()).collect();
                graph.insert(format!("{path} {id} {step} [{}]", Vec::from_iter(tags).join(",")));
                graph.insert(format!("{path} {id} CHILD_OF {first}"));
                graph.insert(format!("{path} {id} BLOCKS {second}"));
            }
        }
        graph.into_iter().collect()
    }

    pub async fn actual(&self) -> Vec<String> {
        let query = "
            SELECT concat(traversal_path, ' ', id, ' ', step, ' ', tags) AS row FROM gl_task UNION ALL
            SELECT concat(traversal_path, ' ', source_id, ' ', relationship_kind, ' ', target_id) FROM gl_edge";
        self.world.rows(query).await
    }

    pub async fn assert_exact(&self, after: &str) {
        let (actual, expected) = (self.actual().await, self.expected());
        let lacking = |all: &[String], some: &[String]| {
            all.iter().filter(|row| some.binary_search(row).is_err()).cloned().collect::<Vec<_>>()
        };
        let (missing, extra) = (lacking(&expected, &actual), lacking(&actual, &expected));
        assert!(actual == expected, "missing {missing:?}, extra {extra:?}, after {after}");
    }

    /// The model and `verify` must both agree.
    pub async fn assert_verified(&self, after: &str) {
        self.assert_exact(after).await;
        let found = self.world.indexer().verify(&options(|_| ()), &Silent).await.unwrap();
        assert!(found.is_clean() && found.not_indexed() == 0, "{found:?} after {after}");
    }
}

fn time(step: u64) -> String {
    format!("'2024-01-01 00:00:00.{step:06}'")
}
