//! Writes a resolved batch into the graph. Each statement can be run again with a later stamp.

use super::stage::Force;
use super::{STAMP, names};
use crate::definition::{Definition, Product, ProductKind};
use crate::schema::STAMP as STAMP_COLUMNS;
use sql::{Insert, Select, union};

#[derive(Debug, Clone)]
pub struct Application {
    /// These can run side by side.
    pub direct: Vec<Insert>,
    /// These follow, and read what other definitions write too. Each takes a new stamp, and no two
    /// may overlap, or an older answer could be written last.
    pub derived: Vec<Insert>,
}

/// An applied row outranks what it replaces, though both are in one statement.
pub(crate) fn stamp(is_live: &str) -> [String; 2] {
    [format!("{STAMP} + toUInt64({is_live}) AS _og_stamp"), format!("NOT ({is_live}) AS _og_gone")]
}

impl Definition {
    pub fn apply(&self, force: Force) -> Application {
        let mut direct = vec![self.write_ledger()];
        let mut derived = Vec::new();
        match &self.product {
            Some(product) if product.kind == ProductKind::SharedNodes => {
                derived.push(self.derive_nodes(product, true));
            }
            Some(product) => direct.push(self.write_product(product)),
            None => {}
        }
        for routes in self.routes_by_table(false) {
            direct.push(self.write_edges(&routes, force));
        }
        for routes in self.routes_by_table(true) {
            direct.push(self.write_claims(&routes));
            derived.push(self.derive_touched_edges(&routes));
        }
        Application { direct, derived }
    }

    pub(crate) fn applied(&self, sides: &[&str]) -> Select {
        self.staged(sides).filter("_og_applied")
    }

    /// Of applied rows, those that the product gets: of a node's siblings only the first.
    pub(crate) fn producing(&self, applied: Select) -> Select {
        applied.filters((self.has_siblings() && !self.is_join()).then_some("NOT _og_is_sibling"))
    }

    /// What fills each of the product's columns. A join keeps siblings under keys of their own, which
    /// sort below the others.
    pub(super) fn product_values(&self, product: &Product) -> Vec<String> {
        let lowest = if self.key().data_type == "Int64" { i64::MIN.into() } else { i128::MIN };
        let own_key = format!(
            "if(_og_is_sibling, CAST({} + bitShiftRight(cityHash64(_og_key, _og_row), 2), {}), _og_key)",
            sql::int128(lowest),
            sql::text(self.key().data_type),
        );
        let is_replaced = |value: &str| value == "_og_key" && self.is_join() && self.has_siblings();
        product.values().map(|it| if is_replaced(&it) { own_key.clone() } else { it }).collect()
    }

    fn write_ledger(&self) -> Insert {
        let columns = names(self.ledger_columns());
        let rows = self.staged(&["old", "new", "noted"]).items(columns.iter().map(sql::column));
        let columns = columns.iter().map(String::as_str).chain(STAMP_COLUMNS);
        Insert::new(&self.own_table("ledger"), columns, rows.items(stamp("_og_side != 'old'")))
    }

    fn write_product(&self, product: &Product) -> Insert {
        let [old, new] = ["old", "new"].map(|side| self.producing(self.applied(&[side])));
        let live = match self.needs_lake_row() {
            true => {
                let read = self
                    .staged(&["read"])
                    .item("* EXCEPT _og_path")
                    .then("LIMIT 1 BY _og_key, _og_hash");
                let verdicts = new.clone().items(["_og_key", "_og_hash", "_og_path"]);
                Select::from(format!("{} AS _og_read", sql::nested(read))).join(format!(
                    "INNER JOIN {} AS _og_verdicts USING (_og_key, _og_hash)",
                    sql::nested(verdicts)
                ))
            }
            false => new.clone(),
        };
        let place = format!(
            "(_og_key, cityHash64(tuple({})))",
            sql::list(product.place.iter().map(sql::column))
        );
        let taken = sql::nested(new.item(&place));
        let left = old.filter(format!("{place} NOT IN {taken}"));
        let rows = [(live, "true"), (left, "false")];
        product.insert(union(
            rows.map(|(rows, is_live)| {
                rows.items(self.product_values(product)).items(stamp(is_live))
            }),
        ))
    }

    /// Writes each node from the newest row that yields it: the batch's nodes, or else all.
    pub(super) fn derive_nodes(&self, product: &Product, only_touched: bool) -> Insert {
        let ledger = self.own_table("ledger");
        let mut holders = Select::from(format!("{ledger} FINAL"))
            .items(product.values())
            .named(
                "row_number() OVER (PARTITION BY _og_id ORDER BY _og_version DESC, _og_key DESC) = 1",
                "_og_wins",
            )
            .filter("_og_applied AND NOT _deleted");
        let mut rows = Vec::new();
        if only_touched {
            let touched =
                format!("_og_id IN {}", sql::nested(self.applied(&["old", "new"]).item("_og_id")));
            let keys = Select::from(&ledger).item("_og_key").filter(&touched);
            holders = holders.filter(format!("_og_key IN {}", sql::nested(keys))).filter(touched);
            rows.push(self.applied(&["old"]).items(product.values()).named("false", "_og_wins"));
        }
        rows.insert(0, holders);
        let nodes =
            Select::from(sql::nested(union(rows))).items(product.values()).items(stamp("_og_wins"));
        let place = sql::list(product.place.iter().map(sql::column));
        product.insert(match only_touched {
            true => nodes.then("ORDER BY _og_wins DESC").then(format!("LIMIT 1 BY {place}")),
            false => nodes.filter("_og_wins"),
        })
    }
}

impl Product {
    pub(super) fn values(&self) -> impl Iterator<Item = String> {
        self.columns.iter().map(|(_, staged)| sql::column(staged))
    }

    fn insert(&self, query: impl ToString) -> Insert {
        let columns = self.columns.iter().map(|(name, _)| name.as_str()).chain(STAMP_COLUMNS);
        Insert::new(&self.table.qualified(), columns, query.to_string())
    }
}
