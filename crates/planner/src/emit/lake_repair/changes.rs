//! Marks the outdated entries of the lake's own change table as done.
//!
//! The entries are listed before the repair starts, and marked by their values after it. So none
//! that arrives meanwhile is marked, and a mutation reads no table that could be gone when it runs.

use sql::{Alteration, Command, Insert, Join, Relation, Select, TableRef};

use super::{ReinsertProblem, ViewCatalog, hierarchy};
use crate::bind::{PathRole, Plan, column_ticks};
use crate::convert::Clock;
use crate::emit::paths::normalized;
use crate::lake::Merging;
use crate::schema::history::History;

const DELETED: &str = "deleted";

#[derive(Debug, Clone)]
pub struct ChangeTable {
    table: TableRef,
    /// The table, with `FINAL` if its engine replaces rows.
    current: Relation,
    namespace: String,
    /// A hash of what tells one entry from another.
    identity: String,
    /// An entry's part, where nothing else tells it from a later one that says the same.
    part: &'static str,
    outdated: Select,
    /// The stored columns, if an insert can mark an entry without replacing any other.
    insertable: Option<Vec<String>>,
}

/// A row of [`ChangeTable::outdated`].
#[derive(Debug, serde::Deserialize)]
pub struct ChangeEntry {
    namespace: i64,
    pub identity: u64,
    pub part: String,
}

/// The statement that marks entries as done.
pub enum MarkStatement {
    Insert(Insert),
    Update(Command),
}

impl ChangeTable {
    /// `None` if the table has no `deleted` column.
    pub fn new(
        catalog: &ViewCatalog,
        plan: &Plan,
        name: &str,
        [namespace, path]: [&str; 2],
    ) -> Result<Option<Self>, ReinsertProblem> {
        let (table, hierarchy) = (catalog.with_columns(name, [namespace, path])?, hierarchy(plan)?);
        if table.stored().all(|it| it != DELETED) {
            return Ok(None);
        }
        if table.is_keyed_by(DELETED) {
            let (table, column) = (name.into(), DELETED.into());
            return Err(ReinsertProblem::KeyedByDeletion { table, column });
        }
        let (shape, relation) = (&table.shape, sql::table(&catalog.lake, name));
        let version = shape.replacing_columns().into_iter().next();
        let order = ["timestamp"].into_iter().chain(version.as_deref()).find_map(|column| {
            Some((column, column_ticks(name, shape, column, &hierarchy.location)?))
        });
        let is_replacing = shape.merging() == Merging::Replaces;
        let is_sorted_by = |column: &str| shape.sorted_by().iter().any(|it| it == column);
        // An insert fires views, and replaces any entry with the same key that is no newer.
        let is_insert_safe = is_replacing
            && table.readers.is_empty()
            && is_sorted_by(namespace)
            && is_sorted_by(path)
            && (order.as_ref())
                .is_some_and(|(it, _)| is_sorted_by(it) || version.as_deref() == Some(it));
        let identity = [namespace, path].into_iter().chain(order.as_ref().map(|(it, _)| *it));
        let identity = sql::list(identity.map(sql::name));
        let current =
            if is_replacing { Relation::merged(relation.clone()) } else { (&relation).into() };
        let has_parts = is_replacing || shape.merging() == Merging::Keeps;
        let mut changes = Self {
            current,
            table: relation,
            namespace: format!("ifNull(toInt64({}), 0)", sql::name(namespace)),
            identity: format!("cityHash64(toString(tuple({identity})))"),
            part: if order.is_none() && has_parts { "_part" } else { "''" },
            outdated: Select::default(),
            insertable: is_insert_safe.then(|| table.stored().cloned().collect()),
        };
        let recorded = plan
            .paths
            .iter()
            .find(|it| it.role == PathRole::ChangeTable && it.table.as_str() == name);
        let (ticks, is_older) = match (recorded, order) {
            // The current path is the history's newest, so no entry in the history is newer.
            (Some(source), _) => (
                source.version.clone(),
                "arrayExists(_og_it -> _og_it = (_og_ticks, _og_path), _og_history)",
            ),
            (None, Some((_, (ticks, Clock::Time)))) if hierarchy.clock == Clock::Time => (
                ticks,
                "(_og_ticks <= _og_caught_up OR _og_ticks < arrayMax(_og_it -> _og_it.1, _og_history))",
            ),
            (None, Some((_, (ticks, _)))) => (ticks, "_og_ticks <= _og_caught_up"),
            (None, None) => ("0".into(), "arrayExists(_og_it -> _og_it.2 = _og_path, _og_history)"),
        };
        changes.outdated = changes.list(&plan.history, path, &ticks, is_older);
        Ok(Some(changes))
    }

    /// `_og_caught_up` is the time of the newest entry that has the current path.
    fn list(&self, history: &History, path: &str, ticks: &str, is_older: &str) -> Select {
        let entries = Select::from(self.current.clone())
            .named(&self.namespace, "_og_id")
            .named(&self.identity, "_og_entry")
            .named(self.part, "_og_part")
            .named(normalized(&format!("ifNull({}, '')", sql::name(path))), "_og_path")
            .named(ticks, "_og_ticks")
            .filter(format!("NOT {DELETED}"));
        let named = Select::from(&self.table).item(&self.namespace).into();
        let owners = history
            .reader()
            .unerased_namespaces(Some(named))
            .named("groupArray((version, traversal_path))", "_og_history");
        let entries = Select::from(entries.aliased("_og_entries"))
            .item("*")
            .named(
                "maxOrNullIf(_og_ticks, _og_path = _og_current) OVER (PARTITION BY _og_id)",
                "_og_caught_up",
            )
            .join(Join::inner(owners, "_og_owners").on("_og_id = _og_namespace"));
        Select::from(entries)
            .distinct()
            .items(["_og_id AS namespace", "_og_entry AS identity", "_og_part AS part"])
            .filters(["_og_path != _og_current", is_older])
    }

    /// The `namespace`, `identity` and `part` of each entry that is older than its current path.
    pub fn outdated(&self) -> Select {
        self.outdated.clone()
    }

    pub fn mark(&self, entries: &[ChangeEntry]) -> MarkStatement {
        let pairs = entries.iter().map(|it| format!("({}, {})", it.identity, sql::text(&it.part)));
        let conditions = [
            format!("NOT {DELETED}"),
            format!("{} IN ({})", self.namespace, sql::list(entries.iter().map(|it| it.namespace))),
            format!("({}, {}) IN ({})", self.identity, self.part, sql::list(pairs)),
        ];
        let Some(columns) = &self.insertable else {
            let (value, condition) = ("true".into(), conditions.join(" AND "));
            let update = Alteration::Update { column: DELETED, value, condition };
            return MarkStatement::Update(Command::alter(self.table.clone(), update));
        };
        let values = columns
            .iter()
            .map(|it| if it == DELETED { "true AS _og_done".into() } else { sql::name(it) });
        let rows = Select::from(self.current.clone()).items(values).filters(conditions);
        MarkStatement::Insert(Insert::new(&self.table, columns, rows).writing_lake())
    }
}
