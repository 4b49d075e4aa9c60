//! Decides what becomes of each copy in a chunk. `{batch}` names one try at it.
//!
//! | Verdict | The row | The copy |
//! |---|---|---|
//! | `viewed` | is yielded once, at a path that is not outdated | gives way to what is yielded |
//! | `carried` | is live, and is yielded not at all, several times, or without an owner | goes to its owner's path |
//! | `orphaned` | is in no base table, which a TTL or a truncation can cause too | goes to its owner's path |
//! | `deleted` | is deleted, by its base tables or by what is yielded | is tombstoned |
//! | `stuck` | is yielded only at an outdated path | stays |
//! | `unclear` | may or may not be deleted | stays |
//! | `unowned` | has no owner as yet | stays, and belongs there |

use super::super::BATCH;
use super::super::paths::{namespaces, normalized};
use super::Reinsertion;
use super::base::Base;
use crate::schema::Column;
use crate::sql::{self, Insert, Select, union};

const VERDICT: &str = "multiIf(
    _og_unclear > 0 OR _og_bases > 1, if(_og_home = '', 'unowned', 'unclear'),
    _og_live = 0 AND _og_deleted > 0, 'deleted',
    _og_fit = 'gone' AND _og_live = 1, 'deleted',
    _og_any_gone, if(_og_home = '', 'unowned', 'unclear'),
    _og_fit = 'outdated', 'stuck',
    _og_ties = 1 AND _og_given_path != _og_from AND (_og_fit = 'current' OR _og_home = ''), 'viewed',
    _og_home = '', 'unowned',
    _og_live = 0, 'orphaned',
    'carried'
)";

impl Reinsertion {
    pub(super) fn verdict_columns(&self) -> Vec<Column> {
        let own = [
            ("_og_batch", "UInt64"),
            ("_og_key", "String"),
            ("_og_seen", "UInt64"),
            ("_og_verdict", "String"),
            ("_og_to", "String"),
            ("_og_next_place", "String"),
        ];
        let values =
            self.table.stored().filter_map(|it| Some(self.column(&self.alias("new", it)?, it)));
        let own = own.into_iter().map(|(name, it)| Column::new(name, it));
        self.copy_columns().into_iter().chain(own).chain(values).collect()
    }

    /// In order. They write only to the graph database.
    pub fn judge(&self) -> Vec<Insert> {
        let chunk = Select::from(self.copies.qualified()).filter("_og_chunk = {chunk:UInt64}");
        let bases = self.bases.iter().map(|base| base.stage_current(self, &chunk));
        bases.chain([self.stage_verdicts(&chunk)]).collect()
    }

    fn stage_verdicts(&self, chunk: &Select) -> Insert {
        let to = "if(_og_verdict = 'viewed', _og_given_path, \
                  if(endsWith(_og_from, '/'), _og_home, replaceRegexpOne(_og_home, '/$', '')))";
        let judged = Select::from(format!("{} AS _og_copies", sql::nested(self.still_live(chunk))))
            .item("*")
            .named(VERDICT, "_og_verdict")
            .named(to, "_og_to")
            .named("if(_og_verdict = 'viewed', _og_view, 0)", "_og_used_view")
            .join(left_join(self.states(), "_og_states", "_og_key = _og_stated"))
            .join(left_join(self.best_yields(), "_og_yields", "_og_key = _og_yielded"))
            .join(left_join(self.homes(chunk), "_og_homes", "_og_owner = _og_housed"));
        let rows = Select::from(sql::nested(judged))
            .item("*")
            .named("{chunk:UInt64}", "_og_chunk")
            .named(BATCH, "_og_batch")
            .items(self.new_values())
            .named(self.table.place(|column| self.alias("new", column)), "_og_next_place");
        let columns = || self.verdicts.columns.iter().map(|it| &it.name);
        let rows = Select::from(sql::nested(rows)).items(columns());
        Insert::new(&self.verdicts.qualified(), columns(), rows).reading_lake()
    }

    /// The staged copies that nothing has replaced, with their `old` values.
    fn still_live(&self, chunk: &Select) -> Select {
        let old = self.table.shape.columns.keys().filter_map(|column| {
            Some(format!("{} AS {}", sql::name(column), self.alias("old", column)?))
        });
        let staged = sql::nested(chunk.clone().items(["_og_place", "_og_version"]));
        let rows = self
            .live_rows()
            .named(self.key_tuple(), "_og_keys")
            .named(self.key_text(|column, _| sql::name(column)), "_og_key")
            .named(format!("CAST({}, 'String')", sql::name(&self.path)), "_og_from")
            .named(self.owner("_og_from"), "_og_owner")
            .named(self.place(), "_og_place")
            .named(sql::name(&self.version), "_og_version");
        (rows.items(old).filters(self.among(chunk, "_og_from")))
            .filter(format!("(_og_place, _og_version) IN {staged}"))
    }

    fn homes(&self, chunk: &Select) -> Select {
        let owners = chunk.clone().item(self.owner("_og_from")).to_string();
        Select::from(sql::nested(namespaces(&self.copies.database, Some(owners))))
            .named("_og_namespace", "_og_housed")
            .named("_og_current", "_og_home")
    }

    /// What all base tables together say of each key.
    fn states(&self) -> Select {
        let of = |base: &Base| {
            let rows = base.staged().items(["_og_state", "_og_live_copies"]);
            rows.named("_og_key", "_og_stated").named("_og_seen", "_og_hash")
        };
        Select::from(sql::nested(union(self.bases.iter().map(of))))
            .item("_og_stated")
            .named("sumIf(_og_live_copies, _og_state = 'live')", "_og_live")
            .named("countIf(_og_state = 'deleted')", "_og_deleted")
            .named("countIf(_og_state = 'unclear')", "_og_unclear")
            .named("groupBitXor(_og_hash)", "_og_seen")
            .then("GROUP BY _og_stated")
    }

    /// One row for each key. A view that joins a table without `FINAL` can yield several.
    fn best_yields(&self) -> Select {
        let owner = self.owner("_og_given_path");
        let fit = format!(
            "multiIf(_og_is_gone, 'gone', {owner} = 0, 'unowned', \
             _og_current != '' AND _og_current != {}, 'outdated', 'current')",
            normalized("_og_given_path")
        );
        let owners = namespaces(&self.copies.database, None);
        Select::from(format!("{} AS _og_rows", sql::nested(union(self.yields(Base::staged)))))
            .item("_og_rows.*")
            .named(fit, "_og_fit")
            .named("count() OVER (PARTITION BY _og_yielded, _og_fit)", "_og_ties")
            .named("max(_og_is_gone) OVER (PARTITION BY _og_yielded)", "_og_any_gone")
            .named("uniqExact(_og_base) OVER (PARTITION BY _og_yielded)", "_og_bases")
            .join(left_join(owners, "_og_owners", &format!("{owner} = _og_namespace")))
            .then("ORDER BY indexOf(['current', 'outdated', 'unowned', 'gone'], _og_fit)")
            .then("LIMIT 1 BY _og_yielded")
    }
}

pub(super) fn left_join(rows: Select, alias: &str, condition: &str) -> String {
    format!("LEFT JOIN {} AS {alias} ON {condition}", sql::nested(rows))
}
