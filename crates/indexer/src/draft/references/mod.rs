//! Finds the columns that hold another table's keys: those that are [`declared`] so, those that are
//! [`typed`] by another column, and those that are [`named`] after a table.

mod declared;
mod named;
mod secrets;
mod typed;

pub(super) use secrets::spread_secrecy;

use super::keys::Key;
use super::probe::{Overlap, Probe};
use super::table::{Column, Table};
use crate::error::Error;

#[derive(Debug, Clone)]
pub(super) struct Reference {
    /// In the order of the columns that they refer to.
    pub columns: Vec<String>,
    pub is_list: bool,
    /// The index of the table that it refers to.
    pub target: usize,
    /// The columns that it refers to, unless they are that table's key.
    pub by: Option<Vec<String>>,
    /// What `by` looks for, where that is more than a column.
    pub expression: Option<String>,
    /// A type column, and its value in the rows that refer to this target.
    pub only_if: Option<(String, String)>,
    pub verdict: Verdict,
    /// Of no values, if it is declared.
    pub overlap: Overlap,
    /// The name of the foreign key that declares it.
    pub constraint: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Verdict {
    /// It is declared, or the name says so and the data does not contradict it.
    Accepted,
    /// The name says so, but the data contradicts it.
    Refuted,
    /// The data fits, but the name does not say so. Small numbers fit many tables.
    Offered,
}

impl Reference {
    fn new(columns: Vec<String>, target: usize) -> Self {
        Self {
            columns,
            is_list: false,
            target,
            by: None,
            expression: None,
            only_if: None,
            verdict: Verdict::Accepted,
            overlap: Overlap::default(),
            constraint: None,
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.verdict == Verdict::Accepted
    }

    /// Whether it can be one end of a join table's edge.
    pub fn is_end(&self) -> bool {
        self.is_accepted() && !self.is_list && self.only_if.is_none()
    }

    /// Whether it is this column alone.
    pub fn is(&self, column: &str) -> bool {
        self.columns == [column]
    }
}

/// A table that one column can refer to.
struct Target<'a> {
    at: usize,
    table: &'a Table,
    key: &'a Column,
    /// Its key is the tenant and then that column.
    is_per_tenant: bool,
}

impl<'a> Target<'a> {
    fn new(at: usize, table: &'a Table, key: &Key) -> Option<Self> {
        let (key, is_per_tenant) = match key.columns.as_slice() {
            [only] => (only, false),
            [tenant, own] if table.is_tenant(tenant) => (own, true),
            _ => return None,
        };
        Some(Self { at, table, key: table.column(key)?, is_per_tenant })
    }

    /// Whether its key is a foreign key to this table, as `user_id` is in `user_settings`.
    fn extends(&self, other: &Table) -> bool {
        self.table.foreign_keys().iter().any(|it| {
            it.columns.contains(&self.key.name)
                && it.target.as_ref().is_some_and(|(name, _)| *name == other.name)
        })
    }

    async fn try_out(
        &self,
        (table, column): (&Table, &Column),
        only_if: Option<(String, String)>,
        probe: &Probe<'_>,
    ) -> Result<Reference, Error> {
        let overlap = probe.overlap((table, column), (self.table, self.key), &only_if).await?;
        let tenant = table.tenant().filter(|_| self.is_per_tenant);
        let columns = tenant.into_iter().chain([column]).map(|it| it.name.clone()).collect();
        let is_list = column.is_list();
        Ok(Reference { is_list, overlap, only_if, ..Reference::new(columns, self.at) })
    }
}

pub(super) async fn find(
    at: usize,
    tables: &[Table],
    keys: &[Option<Key>],
    probe: &Probe<'_>,
) -> Result<Vec<Reference>, Error> {
    let table = &tables[at];
    let target = |at: usize| Target::new(at, &tables[at], keys[at].as_ref()?);
    let own_key = target(at).map(|it| &it.key.name);
    let mut references = declared::of_table(table, tables, keys);
    for column in table.columns.iter().filter(|it| it.can_refer() && Some(&it.name) != own_key) {
        if table.declares_reference(&column.name) || column.is_secret() {
            continue;
        }
        let fits_tenant =
            table.tenant().is_some_and(|it| it.name != column.name) && !column.is_list();
        let targets = (0..tables.len()).filter_map(target);
        let mut targets: Vec<_> = targets.filter(|it| fits_tenant || !it.is_per_tenant).collect();
        // Among namesakes, the one in the table's own schema comes first, and then that in the first.
        targets.sort_by_key(|it| (it.table.schema != table.schema, it.table.schema.is_some()));
        match typed::of_column(table, column, &targets, probe).await? {
            Some(typed) => references.extend(typed),
            None => {
                references.extend(named::of_column((at, table), column, &targets, probe).await?)
            }
        }
    }
    Ok(references)
}
