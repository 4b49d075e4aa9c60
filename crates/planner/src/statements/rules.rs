//! The rules: which path a row has, and which of its copies is current. Every statement that
//! decides either does so through these steps.

use super::paths::normalized;
use crate::definition::Definition;
use crate::sql::{self, Select, union};

/// How much of the history of paths to load.
pub(super) enum Reach {
    /// Only what these rows need. They are given without items, and read once more: naming the
    /// step instead would make the server plan all of it again.
    Needed(Select),
    All,
}

impl Definition {
    /// Adds the step `_og_placed`: the step `_og_rows`, with `_og_home` (the stored path in its
    /// normal form), `_og_owner`, `_og_path` and the owner's `_og_history`.
    pub(super) fn place(&self, query: Select, reach: Reach) -> Select {
        let owner = |path| self.placement.owner(path);
        let among = |id: &str| match &reach {
            Reach::Needed(rows) => Some(rows.clone().item(id)),
            Reach::All => None,
        };
        let homed = Select::from("_og_rows").item("*").named(normalized("_og_stored"), "_og_home");
        let stored_owner = owner("_og_stored");
        let looked_up_owner = format!("ifNull(_og_lookup, {stored_owner})");
        let mut owner_ids = among(&looked_up_owner).map(|ids| ids.to_string());
        let owned = match self.placement.lookup.as_ref().map(|lookup| &lookup.table) {
            None => homed.named("_og_home", "_og_base").named(stored_owner, "_og_owner"),
            Some(None) => homed.named("_og_home", "_og_base").named(&looked_up_owner, "_og_owner"),
            Some(Some(table)) => {
                let found = self.history.looked_up(table.as_str(), among("_og_lookup"));
                let found_owners = Select::from(sql::nested(&found)).item(owner("_og_found"));
                owner_ids = among(&stored_owner).map(|ids| union([ids, found_owners]));
                let found = found.named(owner("_og_found"), "_og_found_owner");
                homed
                    .named("if(_og_found = '', _og_home, _og_found)", "_og_base")
                    .named(
                        format!("if(_og_found = '', {stored_owner}, _og_found_owner)"),
                        "_og_owner",
                    )
                    .join(format!(
                        "LEFT JOIN {} AS _og_lookups ON _og_lookup = _og_looked_up",
                        sql::nested(found)
                    ))
            }
        };
        let placed = Select::from("_og_owned").item("*");
        let placed = match self.placement.follows_hierarchy {
            true => {
                let history = "arraySort(groupArray((version, recorded, traversal_path)))";
                let owners = self.history.namespaces(owner_ids);
                placed.named("if(_og_current = '', _og_base, _og_current)", "_og_path").join(
                    format!(
                        "LEFT JOIN {} AS _og_owners ON _og_owner = _og_namespace",
                        sql::nested(owners.named(history, "_og_history"))
                    ),
                )
            }
            false => placed.named("_og_base", "_og_path"),
        };
        query.with("_og_owned", owned).with("_og_placed", placed)
    }

    /// Adds the step `_og_judged`: of `_og_placed`, the winner of each copy, with `_og_applied`
    /// set on the one that is the row's current state, if any is.
    pub(super) fn judge(&self, query: Select) -> Select {
        let copies = Select::from("_og_placed")
            .item("*")
            .then("ORDER BY _og_key, _og_copy, _og_version DESC, _og_arrival DESC, _og_hash DESC")
            .then("LIMIT 1 BY _og_key, _og_copy");
        // A join's rows are not written again when their path changes, so it must not count.
        let at_home = if self.is_join() { "" } else { " _og_home != _og_path," };
        let owner = self.placement.owner("_og_stored");
        let tombstone = format!("(_og_version, CAST(_og_home, 'String'), {owner})");
        let judged = Select::from("_og_copies")
            .item("*")
            .named("row_number() OVER _og_by_rank = 1", "_og_is_candidate")
            .named(
                format!("groupArrayIf({tombstone}, _og_tombstone) OVER _og_by_rank"),
                "_og_tombstones",
            )
            .then(format!(
                "WINDOW _og_by_rank AS (\n    PARTITION BY _og_key\n    \
                 ORDER BY _og_tombstone, _og_version DESC,{at_home} _og_copy\n    \
                 ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING\n)"
            ));
        let is_deleted = format!(
            "arrayExists(\n    _og_grave -> _og_grave.1 > _og_version{},\n    _og_tombstones\n)",
            self.tombstone_deletes()
                .map(|test| format!(" AND {}", sql::indent(&test).trim_start()))
                .unwrap_or_default()
        );
        let judged = judged
            .named(format!("_og_is_candidate AND _og_passes AND NOT {is_deleted}"), "_og_applied");
        query.with("_og_copies", copies).with("_og_judged", judged)
    }

    /// Whether a newer tombstone in another copy deletes the row, rather than clearing a place
    /// that it has left. Without paths it always does.
    fn tombstone_deletes(&self) -> Option<String> {
        self.reading.stored.as_ref()?;
        let mut cases = vec![
            "_og_grave.2 = _og_home, true".to_owned(),
            "_og_grave.2 = '0/' OR _og_grave.3 != _og_owner, false".to_owned(),
        ];
        if self.placement.follows_hierarchy {
            let [here, there] = ["_og_home", "_og_grave.2"].map(|path| {
                format!("arrayLastIndex(_og_entry -> _og_entry.1 <= _og_grave.1 AND _og_entry.3 = {path}, _og_history)")
            });
            cases.push(format!("{here} > 0\n    AND {there} > 0,\n{there}\n    > {here}"));
        }
        cases.push("_og_home != _og_path".to_owned());
        Some(format!("multiIf{}", sql::nested(cases.join(",\n"))))
    }
}
