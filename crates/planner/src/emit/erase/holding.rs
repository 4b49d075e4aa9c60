//! One table that may hold erased rows, and the statements that take them out.

use sql::{Alteration, Insert, Select};

use crate::emit::parameters::STAMP;
use crate::schema::Address;

#[derive(Debug, Clone)]
pub struct Holding {
    pub name: String,
    pub address: Address,
    /// Picks the erased rows.
    pub(super) condition: String,
    /// Picks the rows that name an erased path, whoever's they are now.
    pub(super) former: String,
    /// Picks the rows that others write, if it has any.
    pub(super) theirs: Option<String>,
}

impl Holding {
    /// All its `stored` rows, its erased `rows` in any version, its `tombstones`, and the `former` rows of namespaces that have
    /// left an erased path. Rows that a lightweight `DELETE` has masked count too.
    pub fn count(&self) -> Select {
        let flags = Select::from(&self.address.table)
            .named(&self.condition, "_og_is_erased")
            .named(&self.former, "_og_is_former")
            .named(format!("{} OR NOT _row_exists", self.is_own_tombstone()), "_og_is_gone");
        Select::from(flags)
            .named("count()", "stored")
            .named("countIf(_og_is_erased)", "rows")
            .named("countIf(_og_is_gone)", "tombstones")
            .named("countIf(_og_is_former AND NOT _og_is_erased)", "former")
            .setting("apply_deleted_mask", 0)
    }

    /// Gives each live erased row of ours a tombstone under `{stamp}`.
    pub fn hide(&self) -> Insert {
        let ours = self.theirs.as_ref().map(|theirs| format!("NOT ({theirs})"));
        let rows = Select::from_final(self.address.table.clone()).filter("NOT _deleted");
        self.tombstones(rows.filters(ours), STAMP)
    }

    /// The same for the rows and the tombstones that others wrote, which can have any version. The table
    /// must have been merged, or the current row of another tenant could be hit.
    pub fn bury(&self) -> Option<Insert> {
        let rows = Select::from(&self.address.table).filter(format!("({})", self.theirs.as_ref()?));
        Some(self.tombstones(rows, &u64::MAX.to_string()))
    }

    /// For after a merge: deletes those tombstones, and all others of ours before this stamp.
    pub fn delete(&self, before: u64) -> Alteration {
        let (ours, buried) = (self.is_own_tombstone(), u64::MAX);
        Alteration::Delete(format!(
            "{ours} AND _version < {before} OR _deleted AND _version = {buried}"
        ))
    }

    fn is_own_tombstone(&self) -> String {
        format!("_deleted AND NOT ({})", self.theirs.as_deref().unwrap_or("false"))
    }

    fn tombstones(&self, rows: Select, version: &str) -> Insert {
        let rows = Select::from(rows.item("*").filter(&self.condition));
        Insert::by_position(
            &self.address.table,
            rows.item(format!("* REPLACE ({version} AS _version, true AS _deleted)")),
        )
    }
}
