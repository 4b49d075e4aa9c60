//! The row that takes an old copy's place. A column has the view's value, or else its stored one.

use sql::Select;

use super::TableRepair;
use super::base::Base;
use super::feed::{Feed, converted};

/// Our alias for a column in one of its roles: `old`, `given` by a view, or `new`. The column's
/// own name as an alias would hide the column.
pub(super) fn alias(repair: &TableRepair, role: &str, column: &str) -> Option<String> {
    repair.table.shape.columns.get_index_of(column).map(|at| format!("_og_{role}_{at}"))
}

pub(super) fn aliases(repair: &TableRepair, role: &str) -> impl Iterator<Item = String> {
    repair.table.stored().filter_map(move |column| alias(repair, role, column))
}

/// The columns that some view decides.
pub(super) fn given(repair: &TableRepair) -> impl Iterator<Item = &String> {
    repair.table.stored().filter(|column| {
        ![&repair.version, &repair.deleted].contains(column)
            && !repair.table.is_of_kind(column, "MATERIALIZED")
            && repair.feeds.iter().any(|feed| feed.yields.contains_key(*column))
    })
}

/// What each view yields for the live ones among its base's `rows`.
pub(super) fn yields(repair: &TableRepair, rows: impl Fn(&Base) -> Select) -> Vec<Select> {
    let feeds = repair.feeds.iter().enumerate().filter_map(|(at, feed)| {
        let base = repair.bases.iter().find(|base| base.name == feed.base)?;
        Some(yielded(repair, at, feed, rows(base).item("*").filter("_og_state = 'live'")))
    });
    feeds.collect()
}

pub(super) fn yielded(repair: &TableRepair, at: usize, feed: &Feed, rows: Select) -> Select {
    let value = |column: &str| match feed.yields.get(column) {
        Some(given) => converted(&sql::name(column), given, &repair.type_of(column)),
        None => sql::default(repair.type_of(column)),
    };
    let given = given(repair).filter_map(|column| {
        Some(format!("{} AS {}", value(column), alias(repair, "given", column)?))
    });
    Select::from(feed.over(rows))
        .named(repair.key_text(|column, _| value(column)), "_og_yielded")
        .named(format!("toUInt64({})", at + 1), "_og_view")
        .named(sql::text(sql::table(&feed.base.0, &feed.base.1).to_string()), "_og_base")
        .named(format!("toBool(ifNull({}, false))", value(&repair.deleted)), "_og_is_gone")
        .named(format!("CAST({}, 'String')", value(&repair.path)), "_og_given_path")
        .items(given)
}

/// Each column's `new` value as an item, from its `old` and `given` ones, `_og_to`, and
/// `_og_used_view`, which is 0 if the copy is only carried.
pub(super) fn new_values(repair: &TableRepair) -> impl Iterator<Item = String> {
    repair.table.shape.columns.iter().filter_map(|(column, data_type)| {
        let [old, given, new] = ["old", "given", "new"].map(|role| alias(repair, role, column));
        let (old, given, new) = (old?, given?, new?);
        let kept = recomputed(repair, column, &old).unwrap_or_else(|| old.clone());
        let views = (1..).zip(&repair.feeds).filter(|(_, it)| it.yields.contains_key(column));
        let value = if *column == repair.path {
            "_og_to".to_owned()
        } else if [&repair.version, &repair.deleted].contains(&column) {
            old
        } else if self::given(repair).any(|it| it == column) {
            let views = sql::list(views.map(|(number, _)| number));
            format!("if(_og_used_view IN ({views}), {given}, {kept})")
        } else {
            kept
        };
        Some(format!("{} AS {new}", sql::cast(value, data_type)))
    })
}

/// A computed column keeps its stored value while its inputs do. One that is derived from the path
/// would otherwise go on naming the former owner.
fn recomputed(repair: &TableRepair, column: &str, old: &str) -> Option<String> {
    let formula = &repair.table.formulas.get(column)?.expression;
    let names = sql::variables(formula);
    if names.iter().any(|(_, name)| repair.table.is_of_kind(name, "EPHEMERAL")) {
        return None;
    }
    let inputs = |role| {
        let inputs = sql::list(names.iter().filter_map(|(_, name)| alias(repair, role, name)));
        (!inputs.is_empty()).then(|| format!("toString(tuple({inputs}))"))
    };
    let edits = names.iter().filter_map(|(at, it)| Some((at.clone(), alias(repair, "new", it)?)));
    let value = sql::cast(sql::replaced(formula, edits.collect()), repair.type_of(column));
    Some(format!("if({} = {}, {old}, {value})", inputs("old")?, inputs("new")?))
}
