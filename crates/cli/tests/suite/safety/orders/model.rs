//! What the lake holds, what the ontology says, and what each tenant may therefore see.

use std::collections::BTreeMap;

pub const TENANTS: [i64; 2] = [1, 2];
pub const SPACES: [i64; 3] = [10, 11, 12];

/// Each user's id, and its organization as the lake spells it.
pub const USERS: [(i64, Option<&str>); 4] =
    [(1, Some("1")), (2, Some("2")), (3, None), (4, Some("org-1"))];

/// `placed` is repaired from `issues`, and `totals` must count each of the user's inserts once.
pub const LAKE: &str = "
    CREATE TABLE paths (id Int64, traversal_path String, version UInt64) ORDER BY id;
    CREATE TABLE issues (id Int64, space Int64, version UInt64, deleted Bool) ENGINE ReplacingMergeTree(version, deleted) ORDER BY id;
    CREATE TABLE placed (traversal_path String, id Int64, version UInt64, deleted Bool, at DateTime('UTC'), author Int64)
    ENGINE ReplacingMergeTree(version, deleted) ORDER BY (traversal_path, id);
    CREATE MATERIALIZED VIEW placing TO placed AS
    SELECT p.path AS traversal_path, i.id AS id, i.version AS version, i.deleted AS deleted FROM issues AS i
    LEFT JOIN (SELECT id, argMax(traversal_path, version) AS path FROM paths GROUP BY id) AS p ON p.id = i.space;
    CREATE TABLE totals (space Int64, inserts UInt64) ENGINE SummingMergeTree ORDER BY space;
    CREATE MATERIALIZED VIEW summing TO totals AS SELECT space, 1 AS inserts FROM issues;
    CREATE TABLE users (id Int64, org Nullable(String), email String) ORDER BY id;
    INSERT INTO users VALUES (1, '1', 'a'), (2, '2', 'b'), (3, NULL, 'c'), (4, 'org-1', 'd')";

/// From the loosest to the strictest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    Everyone,
    ByOrganizationOrNull,
    ByOrganization,
    Nobody,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rule {
    pub users: Audience,
    pub hides_email: bool,
}

impl Rule {
    pub fn shows(self, tenant: i64, organization: Option<&str>) -> bool {
        let is_theirs = organization == Some(&tenant.to_string());
        match self.users {
            Audience::Everyone => true,
            Audience::ByOrganizationOrNull => is_theirs || organization.is_none(),
            Audience::ByOrganization => is_theirs,
            Audience::Nobody => false,
        }
    }

    /// What is left of it under `held`. NULL is shared only where this rule's own rows say so.
    pub fn under(self, held: Option<Self>) -> Self {
        let Some(held) = held else { return self };
        let users = match (self.users, held.users) {
            (Audience::Everyone, Audience::ByOrganizationOrNull) => Audience::ByOrganization,
            (own, held) => own.max(held),
        };
        Self { users, hides_email: self.hides_email || held.hides_email }
    }
}

/// One version's files.
#[derive(Debug, Clone, Copy)]
pub struct Spec {
    pub rule: Rule,
    /// The view of the type without a source.
    pub notes: &'static str,
    /// With it, a migration builds the issues again.
    pub has_version_property: bool,
}

impl Spec {
    pub fn files(self) -> [(&'static str, String); 6] {
        let audience = match self.rule.users {
            Audience::Everyone => "shared: true",
            Audience::ByOrganizationOrNull => "shared: true\ntenant_column: org",
            Audience::ByOrganization => "tenant_column: org",
            Audience::Nobody => "",
        };
        let extra = if self.has_version_property { ", version: { type: int64 }" } else { "" };
        let variant =
            |from| format!("{{ from_node: {{ type: {from} }}, to_node: {{ type: User }} }}");
        [
            ("schema.yaml", "settings: { hierarchy: { table: paths } }".into()),
            (
                "nodes/issue.yaml",
                format!(
                    "node_type: Issue\nproperties: {{ id: {{ type: int64 }}, at: {{ type: timestamp }}{extra} }}
etl: {{ source: placed, version: version, deleted: deleted, edges: {{ author: {{ to: User, as: BY }} }} }}"
                ),
            ),
            (
                "nodes/user.yaml",
                format!(
                    "node_type: User\netl: {{ source: users, scope: global }}\n{audience}
properties: {{ id: {{ type: int64 }}, org: {{ type: int64, nullable: true }}, email: {{ type: string, admin_only: {} }} }}",
                    self.rule.hides_email
                ),
            ),
            (
                "nodes/note.yaml",
                format!("node_type: Note\ndestination_table: {}\nproperties: {{ id: {{ type: int64 }} }}", self.notes),
            ),
            ("edges/by.yaml", format!("variants: [{}, {}]", variant("Issue"), variant("Note"))),
            ("rollups/daily.yaml", "{ node: Issue, time: at, bucket: day, group_by: [id], measures: { n: { count: id } } }".into()),
        ]
    }
}

#[derive(Debug, Default)]
pub struct Model {
    /// Of all versions in the lake.
    pub clock: u64,
    /// Each namespace's tenant.
    pub tenants: BTreeMap<i64, i64>,
    /// The live ones. See [`space_of`].
    pub issues: Vec<i64>,
    pub notes: Vec<i64>,
    /// Every version that was ever run.
    pub specs: BTreeMap<u32, Spec>,
    /// The rule from before a rollback.
    pub held: Option<Rule>,
}

/// The namespace of an issue or a note, which never changes.
pub fn space_of(id: i64) -> i64 {
    SPACES[id as usize % SPACES.len()]
}

impl Model {
    pub fn tick(&mut self) -> u64 {
        self.clock += 1;
        self.clock
    }

    pub fn path_of(&self, id: i64) -> String {
        format!("{}/{}/", self.tenants[&space_of(id)], space_of(id))
    }
}
