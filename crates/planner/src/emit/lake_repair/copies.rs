//! Finds the copies that are live under an outdated path.

use sql::{Command, Insert, Join, Select};

use super::{TableRepair, successor};
use crate::emit::paths::normalized;
use crate::emit::selection::Blocks;
use crate::schema::Column;

pub(super) fn copy_columns(repair: &TableRepair) -> Vec<Column> {
    let keys = sql::list(repair.keys.iter().map(|key| repair.type_of(key)));
    vec![
        Column::new("_og_chunk", "UInt64"),
        Column::new("_og_keys", format!("Tuple({keys})")),
        Column::new("_og_from", "String"),
        Column::new("_og_place", "String"),
        repair.column("_og_version", &repair.version),
    ]
}

/// The `_og_rows` that are live under each path, `_og_from`.
pub fn rows_by_path(repair: &TableRepair) -> Select {
    let rows = repair.live_rows().named(normalized(&sql::name(&repair.path)), "_og_from");
    rows.named("count()", "_og_rows").group_by(["_og_from"])
}

/// The live rows whose path is not the current one among `owners`, or has no owner. Only paths
/// that occur in `blocks` are looked at.
pub(super) fn outdated(repair: &TableRepair, owners: Select, blocks: Option<&Blocks>) -> Select {
    let (path, owner) = (sql::name(&repair.path), repair.owner("_og_at"));
    let stored = Select::from(&repair.relation)
        .distinct()
        .named(&path, "_og_at")
        .filters(blocks.iter().flat_map(|blocks| blocks.conditions()));
    let at = normalized("_og_at");
    let paths = Select::from(stored.aliased("_og_stored"))
        .item("_og_at")
        .join(Join::left(owners, "_og_owners").on(format!("{owner} = _og_namespace")))
        .filter(format!("({owner} = 0 OR _og_current != '' AND _og_current != {at})"));
    let rows = repair.live_rows().named(repair.key_tuple(), "_og_keys");
    rows.filter(sql::is_in(&path, paths))
}

/// Splits the outdated copies into chunks. All chunks of one owner have the same number modulo
/// `lanes`, so one worker repairs them.
pub fn stage_outdated(repair: &TableRepair, blocks: Option<&Blocks>, lanes: u64) -> Insert {
    let copies = (outdated(repair, repair.history.reader().unerased_namespaces(None), blocks))
        .named(sql::name(&repair.path), "_og_from")
        .named(repair.place(), "_og_place")
        .named(sql::name(&repair.version), "_og_version");
    let lane = format!("cityHash64({}) % {lanes}", repair.owner("_og_from"));
    let position = format!("row_number() OVER (PARTITION BY {lane} ORDER BY _og_from) - 1");
    let chunk = format!("{lane} + {lanes} * intDiv({position}, {{chunk_rows:UInt64}})");
    let query = Select::from(copies).items([&chunk, "*"]);
    Insert::new(&repair.copies.qualified(), repair.copies.columns.iter().map(|it| &it.name), query)
        .reading_lake()
}

/// Each chunk's `number`.
pub fn chunks(repair: &TableRepair) -> Select {
    let chunks = Select::from(repair.copies.qualified()).distinct().named("_og_chunk", "number");
    chunks.order_by(["number"])
}

/// For each view, its name and a `DESCRIBE` that fails if it cannot be run over other rows.
pub fn trials(repair: &TableRepair) -> Vec<(String, Command)> {
    let trials = repair.feeds.iter().enumerate().map(|(at, feed)| {
        let rows = repair.bases.iter().find(|base| base.name == feed.base);
        let rows = rows.into_iter().flat_map(|base| &base.stage.columns).map(|column| {
            let value = sql::default(&column.data_type);
            format!("materialize({value}) AS {}", sql::name(&column.name))
        });
        let rows = Select::from(sql::function("numbers", [0])).items(rows);
        (feed.label.clone(), Command::Describe(successor::yielded(repair, at, feed, rows).into()))
    });
    trials.collect()
}
