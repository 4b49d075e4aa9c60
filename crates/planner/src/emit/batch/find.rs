//! Finds keys that must be read again, and queues them in chunks of `{chunk_rows}`.

use sql::{Insert, Query, Select, union};

use super::stage;
use crate::bind::{Definition, INDEXED_LOOKUP, Joined, Search};
use crate::emit::parameters::JOB;
use crate::emit::paths;
use crate::names::QUEUE;
use crate::names::layout::Own;
use crate::schema::exclusion::{INDEXED_SEGMENTS, is_withheld, ledger_path};

const SINCE: &str = "{since:UInt64}";
const CHUNK_ROWS: &str = "{chunk_rows:UInt64}";
/// With more changes to the enrolment or to a directory, the whole ledger is read.
const MOST_LOOKED_UP: u32 = 256;
const QUEUE_COLUMNS: [&str; 4] = ["_og_job", "_og_chunk", "_og_key", "_og_stored"];

/// The queue's rows under a job.
pub(crate) fn in_queue(definition: &Definition, job: &str) -> Select {
    Select::from(definition.layout.qualify(QUEUE)).filter(format!("_og_job = {job}"))
}

/// `keys` yields `_og_key` and `_og_stored`. Neighbours in the lake share a chunk.
pub(crate) fn enqueue(definition: &Definition, keys: impl Into<Query>) -> Insert {
    let sorted = Select::from(keys.into())
        .distinct()
        .items(["_og_stored", "_og_key"])
        .order_by(["_og_stored", "_og_key"]);
    let chunk = format!("intDiv(rowNumberInAllBlocks(), {CHUNK_ROWS})");
    let query = Select::from(sorted).items([JOB, &chunk, "_og_key", "_og_stored"]);
    Insert::new(&definition.layout.qualify(QUEUE), QUEUE_COLUMNS, query)
}

/// The keys that a batch of arrivals could not decide.
pub fn find_unsure(definition: &Definition) -> Insert {
    enqueue(definition, stage::staged(definition, &["unsure"]).items(["_og_key", "_og_stored"]))
}

/// Without `FINAL`, so that skip indexes apply. A replaced row costs only a second look.
fn in_ledger(definition: &Definition) -> Select {
    let columns = ["_og_key", "_og_stored", "_og_owner"];
    Select::from(definition.own_table(Own::Ledger)).items(columns).filter("NOT _deleted")
}

/// The keys that paths or enrolments recorded after `{since}` can affect. All chunks of one namespace
/// have the same number modulo `lanes`, so one worker moves it.
pub fn find_moved(definition: &Definition, lanes: u64) -> Option<Insert> {
    let is_recent = format!("recorded > {SINCE}");
    let (history, mut found) = (definition.history.reader(), Vec::new());
    let exclusion = &definition.exclusion;
    if definition.path_rule.follows_hierarchy {
        let changed = history.path_entries().item("namespace_id").filter(&is_recent);
        let mut current = history.namespaces(Some(changed.clone().into()));
        if exclusion.is_in_force() {
            let path = history.after_exclusion(exclusion, "_og_current");
            current = Select::from(current).items(["_og_namespace", &path]);
        }
        // What a tombstone means depends on the whole history, not only on the current path.
        let is_affected = match definition.is_join() && !exclusion.is_in_force() {
            true => "_og_tombstone".to_owned(),
            false => {
                format!("(_og_tombstone OR {})", sql::not_in("(_og_owner, _og_path)", current))
            }
        };
        found.push(
            in_ledger(definition).filter(sql::is_in("_og_owner", changed)).filter(is_affected),
        );
    }
    if let Some(table) = definition.lookup_table() {
        let changed = history.lookup_entries(table.as_str()).item("id").filter(&is_recent);
        let rows = in_ledger(definition).filter("isNotNull(_og_lookup)");
        found.push(rows.filter(sql::is_in(INDEXED_LOOKUP, changed)));
    }
    if let Some((label, withholds)) =
        exclusion.enrolment.as_ref().zip(history.withholds(exclusion, &ledger_path()))
    {
        let ids = format!(
            "if(count() > {MOST_LOOKED_UP}, [''], groupArray({MOST_LOOKED_UP})(toString(id)))"
        );
        let changed = sql::nested(history.lookup_entries(label).item(ids).filter(&is_recent));
        let rows = in_ledger(definition).filter(format!("notEmpty({changed})"));
        let rows = rows.filter(format!("hasAny({INDEXED_SEGMENTS}, {changed})"));
        found.push(rows.filter(format!("{} != {withholds}", is_withheld("_og_path"))));
    }
    if found.is_empty() {
        return None;
    }
    let keys = Select::from(union(found))
        .item("_og_key")
        .named("min(_og_stored)", "_og_at")
        .named(format!("cityHash64(min(_og_owner)) % {lanes}"), "_og_lane")
        .group_by(["_og_key"]);
    let position = "row_number() OVER (PARTITION BY _og_lane ORDER BY _og_at, _og_key) - 1";
    let chunk = format!("_og_lane + {lanes} * intDiv({position}, {CHUNK_ROWS})");
    let query = Select::from(keys).items([JOB, &chunk, "_og_key", "_og_at"]);
    Some(Insert::new(&definition.layout.qualify(QUEUE), QUEUE_COLUMNS, query))
}

/// The keys whose joined rows, or whose entries in a directory, were written after `{since}`.
pub fn find_joined(definition: &Definition) -> Option<Insert> {
    let found: Vec<_> = (definition.joins.iter())
        .filter_map(|join| {
            let cache = definition
                .layout
                .qualify(definition.layout.own(Own::JoinCache, join.definition.as_ref()?));
            let touched = Select::from(cache).item("_og_on").filter(format!("_version > {SINCE}"));
            let on = sql::column(&join.on_column);
            let rows = in_ledger(definition).filter(sql::is_in(&on, touched));
            Some(rows.filters(depends_on(definition, join)))
        })
        .chain(definition.searches.iter().map(|search| seekers(definition, search)))
        .collect();
    (!found.is_empty()).then(|| enqueue(definition, union(found)))
}

/// Which of the rows that match a joined row depend on it. `None` if all do.
pub(crate) fn depends_on(definition: &Definition, join: &Joined) -> Option<String> {
    let owner = paths::owner_of(&definition.path_rule, "_og_stored");
    join.only_finds_paths.then(|| format!("{owner} = 0"))
}

fn seekers(definition: &Definition, search: &Search) -> Select {
    let layout = &definition.layout;
    let touched = Select::from(layout.qualify(layout.own(Own::Directory, &search.directory)));
    let touched = touched.filter(format!("_version > {SINCE}"));
    let (rows, sought) = (in_ledger(definition), sql::column(&search.sought));
    let entries = touched.clone().item("_og_on");
    if !search.many {
        return rows.filter(sql::is_in(sought, entries));
    }
    // Only `hasAny` can use the index, and it takes longer with each entry.
    let are_many = sql::nested(touched.clone().item(format!("count() > {MOST_LOOKED_UP}")));
    let few = sql::nested(touched.item(format!("groupArray({MOST_LOOKED_UP})(_og_on)")));
    rows.filter(format!("({are_many} OR hasAny({sought}, {few}))")).filter(format!(
        "arrayExists(_og_each -> {}, {sought})",
        sql::global_in("_og_each", entries)
    ))
}
