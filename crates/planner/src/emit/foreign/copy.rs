//! Copies the rows that others write from one build's table to another's.
//!
//! Both tables can be written at any time. A third one holds a hash of each row as each side last
//! had it, so only what has changed on one side goes to the other, and nothing comes back.
//!
//! ```text
//! note the rows that changed -> copy them -> note that both sides have them
//! ```

use sql::{Insert, Join, Query, Select, TableRef, union};

use super::Foreign;
use super::values::{Conversion, unowned_tenant, value};
use crate::bind::arrival;
use crate::emit::parameters::STAMP;
use crate::lake::{Columns, DataType};
use crate::names::FOREIGN_ROWS;
use crate::names::layout::Layout;
use crate::schema::{Address, Column, EDGE_KEY, PATH_TYPE, STAMP as STAMP_COLUMNS, Table};

/// One of the two tables.
#[derive(Debug, Clone, Copy)]
pub struct Side<'a> {
    pub rows: &'a Foreign<'a>,
    pub table: &'a str,
    /// Those that the table really has.
    pub columns: &'a Columns,
    /// Tells the two ends apart, whichever way the rows go.
    pub number: u32,
}

/// The statements that copy one type's rows in one direction. Run [`find`](Self::find), the checks,
/// [`copy`](Self::copy) and [`settle`](Self::settle), in that order.
#[derive(Debug, Clone)]
pub struct ForeignCopy {
    /// The table of hashes.
    seen: TableRef,
    /// Names the two builds. The rows of a link are dropped together.
    link: String,
    /// Names the rows, and the columns that the two builds share.
    subject: String,
    from: End,
    to: End,
    /// Which of the shared columns identify a row on both sides.
    key: Vec<usize>,
    /// A column that only the target has, and its value.
    filler: Option<(String, String)>,
    /// The other columns that only the target has. A row that it holds keeps their values.
    kept: Vec<String>,
    pub target: Address,
    /// `from` is what readers see, so a row that is gone from it was deleted on purpose.
    leads: bool,
}

#[derive(Debug, Clone)]
struct End {
    table: TableRef,
    number: u32,
    condition: String,
    /// The shared columns.
    columns: Vec<String>,
    stored: Columns,
    /// It is sorted by more than the shared key, so a new row may not replace its old one.
    has_longer_key: bool,
    /// Their values as they are hashed, which is the same whichever way the rows go.
    compared: Vec<String>,
    /// Their values as the target is to hold them.
    values: Vec<String>,
}

/// For each row and side, the hash that was last passed on or received. A row that is not there has
/// 0.
pub fn seen_table(database: &str) -> Table {
    let columns = vec![
        Column::new("link", PATH_TYPE),
        Column::new("subject", PATH_TYPE),
        Column::new("side", "UInt32"),
        Column::new("key", "UInt128"),
        Column::new("hash", "UInt64"),
        Column::new("step", "Enum8('done', 'copy', 'skip')"),
    ];
    Table::stamped(database, FOREIGN_ROWS.into(), columns)
        .partitioned_by("link")
        .sorted_by(["link", "subject", "side", "key"])
}

impl ForeignCopy {
    /// `layout` is the target's.
    pub fn new(layout: &Layout, link: &str, from: Side<'_>, to: Side<'_>, leads: bool) -> Self {
        let [source, target] = [from, to].map(|side| side.rows.table(layout));
        let first = if from.number < to.number { from } else { to };
        let present = |side: Side<'_>, table| {
            let mut columns = side.rows.columns(table, first.rows);
            columns.retain(|(name, it)| {
                side.columns.contains_key(it) && !STAMP_COLUMNS.contains(&&**name)
            });
            columns.sort();
            columns
        };
        let theirs = present(to, &target);
        let shared = present(from, &source).into_iter().filter_map(|(name, column)| {
            let (_, other) = theirs.iter().find(|(other, _)| *other == name)?;
            Some((name, column, other.clone()))
        });
        let shared: Vec<_> = shared.collect();
        let is_key = |(name, column, other): &(String, String, String)| {
            let identity: &[&str] = if from.rows.is_node() { &["id"] } else { &EDGE_KEY };
            let sorts_both = source.order_by.contains(column) && target.order_by.contains(other);
            identity.contains(&name.as_str())
                || (sorts_both && from.columns.get(column) == to.columns.get(other))
        };
        let key: Vec<_> = (0..shared.len()).filter(|at| is_key(&shared[*at])).collect();
        let mut names = [from.rows.name, to.rows.name];
        names.sort_unstable();
        let facts =
            names.into_iter().chain(shared.iter().map(|it| it.0.as_str())).map(String::from);
        let end = |side: Side<'_>, other: Side<'_>, table: &Table, columns: Vec<String>| End {
            has_longer_key: (table.order_by.iter())
                .any(|it| key.iter().all(|at| columns.get(*at) != Some(it))),
            table: layout.qualify(side.table),
            number: side.number,
            condition: format!(
                "{} AND {}",
                side.rows.condition(),
                other.rows.condition_in(side.rows.ontology)
            ),
            compared: columns.iter().map(|it| value(it, side.rows, first.rows)).collect(),
            values: columns.iter().map(|it| value(it, side.rows, to.rows)).collect(),
            stored: side.columns.clone(),
            columns,
        };
        let mut kept: Vec<_> = theirs.into_iter().map(|(_, column)| column).collect();
        kept.retain(|column| shared.iter().all(|it| it.2 != *column));
        let filler = unowned_tenant(from.rows, to.rows).filter(|(name, _)| kept.contains(name));
        kept.retain(|column| filler.iter().all(|(name, _)| name != column));
        Self {
            seen: layout.qualify(FOREIGN_ROWS),
            link: sql::text(link),
            subject: sql::text(crate::digest::digest(facts.chain([sql::list(&key)]))),
            from: end(from, to, &source, shared.iter().map(|it| it.1.clone()).collect()),
            to: end(to, from, &target, shared.iter().map(|it| it.2.clone()).collect()),
            filler,
            kept,
            target: Address { table: layout.qualify(to.table), ..target.address() },
            key,
            leads,
        }
    }

    /// Notes under `{stamp}` the rows that have changed in the source, and whether the target needs
    /// them.
    pub fn find(&self) -> Insert {
        let side = |rows: Select, side: &str| {
            Select::from(rows)
                .items(["_og_key", "_og_hash", "_og_version", "_og_is_open"])
                .named(sql::text(side), "_og_side")
        };
        let seen = |end| {
            let seen = self.seen(end).named("key", "_og_key").named("hash", "_og_hash");
            seen.named("toUInt64(0)", "_og_version").named("step != 'done'", "_og_is_open")
        };
        let rows = |end| self.rows(end).named("false", "_og_is_open");
        let sides = [
            side(rows(&self.from), "here"),
            side(rows(&self.to), "there"),
            side(seen(&self.from), "seen"),
            side(seen(&self.to), "received"),
        ];
        let of = |column: &str, side: &str| format!("maxIf(_og_{column}, _og_side = '{side}')");
        let [here, there, seen, received] =
            ["here", "there", "seen", "received"].map(|side| of("hash", side));
        let [version, their_version] = ["here", "there"].map(|side| of("version", side));
        let leads = self.leads;
        // Of two rows that were written apart at one version, readers keep the one that they have.
        let wins_a_tie =
            format!("{leads} OR {seen} != 0 AND ({there} = {received} OR {there} = {seen})");
        let is_needed = format!(
            "{here} != {there} AND multiIf({here} = 0, {leads}, {there} = 0, true, \
             {version} != {their_version}, {version} > {their_version}, {wins_a_tie})"
        );
        let changed = Select::from(union(sides))
            .items([&self.link, &self.subject, &self.from.number.to_string()])
            .items(["_og_key", &here, &format!("if({is_needed}, 'copy', 'skip')"), STAMP])
            .group_by(["_og_key"])
            .having(format!("{here} != {seen} OR {}", of("is_open", "seen")));
        self.note(changed)
    }

    /// For each column whose type changes: its name, its new type, and a query for a noted `value`
    /// that would not arrive as it is.
    pub fn misfits(&self) -> impl Iterator<Item = (&str, &DataType, Select)> {
        (0..self.to.columns.len()).filter_map(|at| {
            let (new, conversion) = self.conversion(at)?;
            let value = format!("toValidUTF8(left(ifNull(toString(_og_value_{at}), 'NULL'), 100))");
            let misfit = (self.changed().named(value, "value"))
                .filter(format!("NOT _og_deleted AND NOT {}", conversion.fits));
            Some((&**self.from.columns.get(at)?, new, misfit.limit(1)))
        })
    }

    /// Selects the `value` of a noted key under which the source has several live rows, where the
    /// target has room for one.
    pub fn repeated_key(&self) -> Option<Select> {
        let key = sql::list(self.key.iter().filter_map(|at| self.from.compared.get(*at)));
        let repeated = Select::from_final(self.from.table.clone())
            .named(format!("toValidUTF8(toString(tuple({key})))"), "value")
            .filter(format!("NOT _deleted AND {}", self.from.condition))
            .filter(sql::global_in(self.key_of(&self.from), self.noted("hash != 0")))
            .group_by(["value"])
            .having("count() > 1")
            .limit(1);
        self.from.has_longer_key.then_some(repeated)
    }

    /// Of the shared column at this position, with its new type, unless that is the old one.
    fn conversion(&self, at: usize) -> Option<(&DataType, Conversion)> {
        let [old, new] = [&self.from, &self.to].map(|it| it.stored.get(it.columns.get(at)?));
        let (old, new) = old.zip(new).filter(|(old, new)| old != new)?;
        Some((new, Conversion::new(&format!("_og_value_{at}"), old, new)))
    }

    /// In order. They write the noted rows at their own versions, so that a newer row in the target
    /// stays. One that the source has lost gets a tombstone.
    pub fn copy(&self) -> Vec<Insert> {
        let filler = || self.filler.iter();
        let value = |at| self.conversion(at).map_or(format!("_og_value_{at}"), |(_, it)| it.value);
        let changed = (self.changed())
            .items((0..self.to.columns.len()).map(value))
            .items(filler().map(|(_, value)| value))
            .items(["_og_version", "_og_deleted"]);
        let columns = self.to.columns.iter().chain(filler().map(|(name, _)| name));
        let columns = columns.map(String::as_str).chain(STAMP_COLUMNS);
        if self.kept.is_empty() {
            return vec![self.tombstones(), Insert::new(&self.to.table, columns, changed)];
        }
        let updated =
            (changed.clone()).items((0..self.kept.len()).map(|at| format!("_og_kept_{at}"))).join(
                Join::inner(self.kept_values(), "_og_held").global().on("_og_key = _og_held_key"),
            );
        let held = Select::from(self.kept_values()).item("_og_held_key");
        let added = changed.filter(sql::global_not_in("_og_key", held));
        let with_kept = columns.clone().chain(self.kept.iter().map(String::as_str));
        vec![
            self.tombstones(),
            Insert::new(&self.to.table, with_kept, updated),
            Insert::new(&self.to.table, columns, added),
        ]
    }

    /// The target's [kept](Self::kept) values of each noted row. Under a longer key that row has
    /// just got its tombstone, so `FINAL` would hide it.
    fn kept_values(&self) -> Select {
        let rows = match self.to.has_longer_key {
            true => Select::from(&self.to.table),
            false => Select::from_final(self.to.table.clone()).filter("NOT _deleted"),
        };
        let kept = self.kept.iter().enumerate();
        rows.items(kept.map(|(at, column)| format!("{} AS _og_kept_{at}", sql::name(column))))
            .named(self.key_of(&self.to), "_og_held_key")
            .filter(&self.to.condition)
            .filter(sql::global_in("_og_held_key", self.noted("hash != 0")))
            .order_by(["_version DESC".into(), format!("{} DESC", arrival(true))])
            .limit_by(1, ["_og_held_key"])
    }

    /// For the target's rows that the source has lost, and for those whose new version would land
    /// under another sorting key.
    fn tombstones(&self) -> Insert {
        let lost = self.noted("hash = 0").named(u64::MAX, "_og_last");
        let replaced =
            self.to.has_longer_key.then(|| self.changed().items(["_og_key", "_og_version"]));
        let outdated = union([lost].into_iter().chain(replaced));
        let columns = || self.to.stored.keys().filter(|it| *it != "_deleted");
        let live = Select::from_final(self.to.table.clone())
            .items(columns().map(sql::name))
            .named(self.key_of(&self.to), "_og_key")
            .filter(format!("NOT _deleted AND {}", self.to.condition));
        let rows = Select::from(live.aliased("_og_live"))
            .items(columns().map(|it| format!("_og_live.{}", sql::name(it))))
            .item(true)
            .join(Join::inner(outdated, "_og_doomed").global().on("_og_key = _og_noted"))
            .filter("_version <= _og_last");
        Insert::new(&self.to.table, columns().map(String::as_str).chain(["_deleted"]), rows)
    }

    fn noted(&self, condition: &str) -> Select {
        let keys = self.seen(&self.from).named("key", "_og_noted");
        keys.filter(format!("step = 'copy' AND {condition}"))
    }

    /// The source's rows that the target needs.
    fn changed(&self) -> Select {
        Select::from(self.rows(&self.from).aliased("_og_changed"))
            .filter(sql::global_in("_og_key", self.noted("hash != 0")))
    }

    /// Notes under `{stamp}` what each side now has of the noted rows.
    pub fn settle(&self) -> Insert {
        let head = |end: &End| [self.link.clone(), self.subject.clone(), end.number.to_string()];
        let open = || self.seen(&self.from).filter("step != 'done'");
        let theirs = Select::from(self.rows(&self.to)).items(["_og_key", "_og_hash"]);
        let noted = open().items(["key", "hash", "step"]);
        // A row that the target holds in another form is still to come back from there.
        let received = Select::from(noted.aliased("_og_noted"))
            .items(head(&self.to))
            .items(["key", "if(step = 'copy', _og_hash, hash)", "'done'", STAMP])
            .join(Join::left(theirs, "_og_rows").global().on("key = _og_key"));
        let passed = open().items(head(&self.from)).items(["key", "hash", "'done'", STAMP]);
        self.note(union([passed, received]))
    }

    fn note(&self, rows: impl Into<Query>) -> Insert {
        let columns = ["link", "subject", "side", "key", "hash", "step", "_version"];
        Insert::new(&self.seen, columns, rows)
    }

    fn seen(&self, end: &End) -> Select {
        let (link, subject) = (&self.link, &self.subject);
        Select::from_final(self.seen.clone())
            .filter(format!("link = {link} AND subject = {subject} AND side = {}", end.number))
    }

    fn key_of(&self, end: &End) -> String {
        let key = sql::list(self.key.iter().filter_map(|at| end.compared.get(*at)));
        format!("reinterpretAsUInt128(sipHash128(toString(tuple({key}))))")
    }

    /// Each key's live row, or else its newest tombstone.
    fn rows(&self, end: &End) -> Select {
        let row = format!("tuple({}, _version, _deleted)", sql::list(&end.compared));
        let read = |rows: Select, deleted: &str| {
            let values = end.values.iter().enumerate();
            rows.items(values.map(|(at, value)| format!("{value} AS _og_value_{at}")))
                .items(["_version AS _og_version", "_deleted AS _og_deleted"])
                .named(self.key_of(end), "_og_key")
                .named(format!("bitOr(cityHash64(toString({row})), 1)"), "_og_hash")
                .filter(format!("{deleted} AND {}", end.condition))
        };
        let live = read(Select::from_final(end.table.clone()), "NOT _deleted");
        let newest = Select::from(union([live, read(Select::from(&end.table), "_deleted")]))
            .item("*")
            .order_by(["_og_deleted", "_og_version DESC", "_og_hash"])
            .limit_by(1, ["_og_key"]);
        Select::from(newest).item("*")
    }
}
