//! Takes entries out of the history of paths that the lake no longer supports. Older entries stay,
//! since they tell what a tombstone under a former path means.

use serde::Deserialize;
use sql::{Alteration, Insert, Join, Select, union};

use crate::bind::{PathRole, PathSource, Plan};
use crate::emit::parameters::STAMP;
use crate::emit::paths;
use crate::schema::exclusion::is_redacted;

/// How many entries are found at once. The statement that deletes them lists each.
const PAGE: usize = 5000;

#[derive(Debug, Clone, Deserialize)]
pub struct WrongEntry {
    owner: i64,
    /// Tells it from the id's other entries.
    identity: String,
}

const IDENTITY: &str = "toString((version, recorded, from_hierarchy))";

/// Selects a page of [`WrongEntry`]s of a hierarchy or a lookup table. An entry is wrong if it came
/// from the change table, is no longer there, and is newer than all that the lake says of its id.
/// With `forgets`, so is every entry of an id that the lake lacks, unless it keeps erased rows out.
pub fn wrong_entries(plan: &Plan, source: &PathSource, forgets: bool) -> Select {
    let is_hierarchy = source.role == PathRole::Hierarchy;
    let changes = plan.paths.iter().filter(|it| is_hierarchy && it.role == PathRole::ChangeTable);
    let said = [source].into_iter().chain(changes).map(|it| {
        Select::from(paths::entries(it, None))
            .items(["_og_id", "_og_version"])
            .named(it.role != PathRole::ChangeTable, "_og_is_own")
            .filters((it.role == PathRole::ChangeTable).then_some("_og_path != ''"))
    });
    let newest = Select::from(union(said))
        .item("_og_id")
        .named("max(_og_version)", "_og_newest")
        .named("max(_og_is_own)", "_og_is_known")
        .group_by(["_og_id"]);
    let outranks = "_og_is_known AND NOT from_hierarchy AND version > _og_newest";
    paths::recorded(source)
        .named(paths::history_id(source), "owner")
        .named(IDENTITY, "identity")
        .join(Join::left(newest, "_og_lake").on(format!("{} = _og_id", paths::history_id(source))))
        .filter("traversal_path != ''")
        .filter(format!(
            "({outranks} OR {forgets} AND NOT _og_is_known AND NOT {})",
            is_redacted("traversal_path")
        ))
        .limit(PAGE)
}

/// Makes the consumers look at these ids again. It records an entry for each under `{stamp}`, with
/// a version so low that it is never current.
pub fn touch(source: &PathSource, entries: &[WrongEntry]) -> Insert {
    let label = (source.role == PathRole::Lookup).then(|| sql::text(&source.table));
    let ids = sql::list(entries.iter().map(|it| it.owner));
    let columns = label.iter().map(|_| "source");
    let columns = columns.chain([paths::history_id(source), "version", "recorded"]);
    let rows = Select::from(sql::system("one")).items(label.clone()).items([
        format!("arrayJoin(arrayDistinct(CAST([{ids}], 'Array(Int64)')))"),
        sql::int128(i128::MIN),
        STAMP.into(),
    ]);
    Insert::new(&paths::history_table(source), columns, rows)
}

/// Deletes the entries from the source's [history table](paths::history_table).
pub fn retract(source: &PathSource, entries: &[WrongEntry]) -> Alteration {
    let listed = entries.iter().map(|it| sql::text(format!("{}{}", it.owner, it.identity)));
    let of_source = match source.role {
        PathRole::Lookup => format!(" AND source = {}", sql::text(&source.table)),
        _ => String::new(),
    };
    let entry = format!("concat(toString({}), {IDENTITY})", paths::history_id(source));
    Alteration::Delete(format!("{entry} IN {}{of_source}", sql::tuple(listed)))
}
