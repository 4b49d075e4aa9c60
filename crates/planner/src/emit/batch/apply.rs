//! Writes a resolved batch into the graph. Each statement can be run again with a later stamp.

use super::edges;
use super::stage;
use super::stage::Force;
use crate::bind::{Definition, Target, TargetKind};
use crate::emit::parameters::{STAMP, names};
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

pub fn apply(definition: &Definition, force: Force) -> Application {
    let mut direct = vec![write_ledger(definition)];
    let mut derived = Vec::new();
    match &definition.product {
        Some(product) if product.kind == TargetKind::SharedNodes => {
            derived.push(derive_nodes(definition, product, true));
        }
        Some(product) => direct.push(write_product(definition, product)),
        None => {}
    }
    for routes in edges::routes_by_table(definition, false) {
        direct.push(edges::write_edges(definition, &routes, force));
    }
    for routes in edges::routes_by_table(definition, true) {
        direct.push(edges::write_claims(definition, &routes));
        derived.push(edges::derive_touched_edges(definition, &routes));
    }
    Application { direct, derived }
}

pub(crate) fn applied(definition: &Definition, sides: &[&str]) -> Select {
    stage::staged(definition, sides).filter("_og_applied")
}

/// Of applied rows, those that the product gets: of a node's siblings only the first.
pub(crate) fn producing(definition: &Definition, applied: Select) -> Select {
    applied.filters(
        (definition.has_siblings() && !definition.is_join()).then_some("NOT _og_is_sibling"),
    )
}

/// What fills each of the product's columns. A join keeps siblings under keys of their own, which
/// sort below the others.
pub(crate) fn product_values(definition: &Definition, product: &Target) -> Vec<String> {
    let lowest = if definition.key().data_type == "Int64" { i64::MIN.into() } else { i128::MIN };
    let own_key = format!(
        "if(_og_is_sibling, CAST({} + bitShiftRight(cityHash64(_og_key, _og_row), 2), {}), _og_key)",
        sql::int128(lowest),
        sql::text(definition.key().data_type),
    );
    let is_replaced =
        |value: &str| value == "_og_key" && definition.is_join() && definition.has_siblings();
    product.values().map(|it| if is_replaced(&it) { own_key.clone() } else { it }).collect()
}

fn write_ledger(definition: &Definition) -> Insert {
    let columns = names(definition.ledger_columns());
    let rows =
        stage::staged(definition, &["old", "new", "noted"]).items(columns.iter().map(sql::column));
    let columns = columns.iter().map(String::as_str).chain(STAMP_COLUMNS);
    Insert::new(&definition.own_table("ledger"), columns, rows.items(stamp("_og_side != 'old'")))
}

fn write_product(definition: &Definition, product: &Target) -> Insert {
    let [old, new] = ["old", "new"].map(|side| producing(definition, applied(definition, &[side])));
    let live = match stage::needs_lake_row(definition) {
        true => {
            let read = stage::staged(definition, &["read"])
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
    product.insert(union(rows.map(|(rows, is_live)| {
        rows.items(product_values(definition, product)).items(stamp(is_live))
    })))
}

/// Writes each node from the newest row that yields it: the batch's nodes, or else all.
pub(crate) fn derive_nodes(
    definition: &Definition,
    product: &Target,
    only_touched: bool,
) -> Insert {
    let ledger = definition.own_table("ledger");
    let mut holders = Select::from(format!("{ledger} FINAL"))
        .items(product.values())
        .named(
            "row_number() OVER (PARTITION BY _og_id ORDER BY _og_version DESC, _og_key DESC) = 1",
            "_og_wins",
        )
        .filter("_og_applied AND NOT _deleted");
    let mut rows = Vec::new();
    if only_touched {
        let touched = format!(
            "_og_id IN {}",
            sql::nested(applied(definition, &["old", "new"]).item("_og_id"))
        );
        let keys = Select::from(&ledger).item("_og_key").filter(&touched);
        holders = holders.filter(format!("_og_key IN {}", sql::nested(keys))).filter(touched);
        rows.push(applied(definition, &["old"]).items(product.values()).named("false", "_og_wins"));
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

impl Target {
    pub(crate) fn values(&self) -> impl Iterator<Item = String> {
        self.columns.iter().map(|(_, staged)| sql::column(staged))
    }

    fn insert(&self, query: impl ToString) -> Insert {
        let columns = self.columns.iter().map(|(name, _)| name.as_str()).chain(STAMP_COLUMNS);
        Insert::new(&self.table.qualified(), columns, query.to_string())
    }
}
