//! The edges that rows yield, written straight to the edge table or through claims.

use indexmap::IndexMap;
use sql::{Insert, Join, Select, union};

use super::stage::{Force, applied};
use crate::bind::{Definition, End, EndKind, Route};
use crate::emit::parameters::{STAMP, stamp};
use crate::names::layout::Own;
use crate::schema::{EDGE_KEY, STAMP as STAMP_COLUMNS};

/// Some routes into one edge table.
pub(crate) struct Routes<'a> {
    pub first: &'a Route,
    pub all: Vec<&'a Route>,
}

/// An end's id. If the end is an array of ids, `each` names its element.
fn end_id(end: &End, each: &str) -> String {
    if end.many { each.to_owned() } else { sql::column(&end.id) }
}

fn end_kind(end: &End) -> String {
    match &end.kind {
        EndKind::Fixed(name) => sql::text(name),
        EndKind::Column(column) => sql::column(column),
    }
}

/// One row for each edge of each of `rows`, under the edge table's names.
pub(crate) fn edges(route: &Route, mut rows: Select) -> Select {
    let (source, target) =
        (end_id(&route.source, "_og_each_source"), end_id(&route.target, "_og_each_target"));
    for (end, id) in [(&route.source, &source), (&route.target, &target)] {
        rows = match end.many {
            true => rows.join(Join::arrays([(sql::column(&end.id), id)])),
            false => rows.filter(format!("isNotNull({id})")),
        };
    }
    if matches!((&route.source.kind, &route.target.kind), (EndKind::Column(_), EndKind::Column(_)))
    {
        let kinds = format!("({}, {})", end_kind(&route.source), end_kind(&route.target));
        rows = rows.filter(has_kinds(route, &kinds));
    }
    let low = |kind: String| format!("toLowCardinality({kind})");
    let values = [
        route.path.clone(),
        low(sql::text(&route.relationship)),
        format!("assumeNotNull({source})"),
        low(end_kind(&route.source)),
        format!("assumeNotNull({target})"),
        low(end_kind(&route.target)),
    ];
    rows.items(values.iter().zip(EDGE_KEY).map(|(value, name)| format!("{value} AS {name}")))
}

/// Whether a tuple of two node types is one of the route's pairs.
fn has_kinds(route: &Route, kinds: &str) -> String {
    let pairs =
        route.pairs.iter().map(|(from, to)| format!("({}, {})", sql::text(from), sql::text(to)));
    if route.pairs.is_empty() {
        "false".into()
    } else {
        format!("{kinds} IN ({})", sql::list(pairs))
    }
}

/// The same as [`edges`], with the properties and the row that claims the edge.
pub(crate) fn claims(route: &Route, rows: Select, definition: &Definition) -> Select {
    let properties = route.table_properties.iter().map(|column| {
        let value = match route.properties.iter().find(|(name, _)| *name == column.name) {
            Some((_, staged)) => sql::column(staged),
            None => match &column.default {
                Some(default) => sql::cast(default, &column.data_type),
                None => sql::default(&column.data_type),
            },
        };
        format!("{value} AS {}", sql::name(&column.name))
    });
    edges(route, rows)
        .items(properties)
        .named(claimant(definition), "_og_definition")
        .items(["_og_key", "_og_version"])
}

fn property_names(route: &Route) -> impl Iterator<Item = &str> {
    route.table_properties.iter().map(|column| column.name.as_str())
}

pub(crate) fn routes_by_table(definition: &Definition, is_shared: bool) -> Vec<Routes<'_>> {
    let mut tables = IndexMap::new();
    for route in definition.routes.iter().filter(|route| route.is_shared == is_shared) {
        let routes = tables.entry(&route.table).or_insert(Routes { first: route, all: Vec::new() });
        routes.all.push(route);
    }
    tables.into_values().collect()
}

/// A claim names its row by this and the row's key. A sibling's name sorts below the first row's,
/// so its claims rank lower.
fn claimant(definition: &Definition) -> String {
    let name = sql::text(&definition.name);
    match definition.has_siblings() {
        true => format!("if(_og_is_sibling, concat(' ', hex(_og_row), ' ', {name}), {name})"),
        false => name,
    }
}

pub(crate) fn edge_table(definition: &Definition, route: &Route) -> sql::TableRef {
    definition.layout.qualify(definition.layout.physical(&route.table))
}

pub(crate) fn claims_table(definition: &Definition, route: &Route) -> sql::TableRef {
    definition.layout.qualify(definition.layout.own(Own::Claims, route.table.as_str()))
}

/// Writes the edges that only new rows yield, and tombstones for those that only old rows do.
pub(crate) fn write_edges(
    definition: &Definition,
    routes: &Routes<'_>,
    force: Force,
    are_lone: bool,
) -> Insert {
    // A sibling that has not changed may yield the same edge. It is known, and not old.
    let (sides, is_live, was_live): (&[&str], _, _) = match definition.has_siblings() && !are_lone {
        true => (
            &["known", "old", "new"],
            "sum(if(_og_side = 'old', -1, 1)) > 0",
            "max(_og_side = 'known')",
        ),
        false => (&["old", "new"], "max(_og_side = 'new')", "max(_og_side = 'old')"),
    };
    let rows = || applied(definition, sides);
    let is_plain = |end: &End| !end.many && matches!(end.kind, EndKind::Fixed(_));
    let (plain, others): (Vec<&Route>, Vec<_>) =
        routes.all.iter().partition(|it| is_plain(&it.source) && is_plain(&it.target));
    let mut queries = Vec::new();
    if !plain.is_empty() {
        // One scan for them all, grouped by a route's number in place of its three names.
        let each = |value: fn(&Route) -> String| {
            format!("[{}]", sql::list(plain.iter().map(|it| value(it))))
        };
        let of_route = |value| format!("{}[_og_route]", each(value));
        let values = [
            routes.first.path.clone(),
            of_route(|it| sql::text(&it.relationship)),
            "assumeNotNull(_og_source)".into(),
            of_route(|it| end_kind(&it.source)),
            "assumeNotNull(_og_target)".into(),
            of_route(|it| end_kind(&it.target)),
        ];
        let edges = rows()
            .items(values.iter().zip(EDGE_KEY).map(|(value, name)| format!("{value} AS {name}")))
            .join(Join::arrays([
                (format!("[{}]", sql::list(1..=plain.len())), "_og_route"),
                (each(|it| sql::column(&it.source.id)), "_og_source"),
                (each(|it| sql::column(&it.target.id)), "_og_target"),
            ]))
            .filter("isNotNull(_og_source) AND isNotNull(_og_target)");
        queries.push(edges.group_by([
            &*routes.first.path,
            "_og_route",
            "_og_source",
            "_og_target",
        ]));
    }
    if !others.is_empty() {
        let sides = union(others.iter().map(|it| edges(it, rows()).item("_og_side")));
        let edges = Select::from(sides).items(EDGE_KEY);
        queries.push(edges.group_by(EDGE_KEY));
    }
    let changed = queries.into_iter().map(|edges| {
        let edges = edges.items(stamp(is_live));
        if force == Force::Everything {
            edges
        } else {
            edges.having(format!("({is_live}) != {was_live}"))
        }
    });
    let columns = EDGE_KEY.into_iter().chain(STAMP_COLUMNS);
    Insert::new(&edge_table(definition, routes.first), columns, union(changed))
}

pub(crate) fn write_claims(definition: &Definition, routes: &Routes<'_>) -> Insert {
    let claims = routes.all.iter().map(|route| {
        claims(route, applied(definition, &["old", "new"]), definition)
            .items(stamp("_og_side = 'new'"))
    });
    let columns = EDGE_KEY.into_iter().chain(property_names(routes.first));
    let columns = columns.chain(["_og_definition", "_og_key", "_og_version"]).chain(STAMP_COLUMNS);
    Insert::new(&claims_table(definition, routes.first), columns, union(claims))
}

pub(crate) fn derive_touched_edges(definition: &Definition, routes: &Routes<'_>) -> Insert {
    let touched = routes.all.iter().map(|it| edges(it, applied(definition, &["old", "new"])));
    derive_edges(definition, routes, sql::in_any(sql::tuple(EDGE_KEY), touched))
}

/// For every edge of the kinds that these routes yield.
pub(crate) fn derive_all_edges(definition: &Definition, routes: &Routes<'_>) -> Insert {
    let kinds = routes.all.iter().map(|route| {
        let pairs = has_kinds(route, "(source_kind, target_kind)");
        format!("(relationship_kind = {} AND {pairs})", sql::text(&route.relationship))
    });
    derive_edges(definition, routes, format!("({})", kinds.collect::<Vec<_>>().join(" OR ")))
}

/// An edge is its newest live claim, or a tombstone if it has none.
fn derive_edges(definition: &Definition, routes: &Routes<'_>, condition: String) -> Insert {
    let edges = Select::from_final(claims_table(definition, routes.first))
        .items(EDGE_KEY)
        .items(property_names(routes.first).map(sql::name))
        .named(STAMP, "_og_stamp")
        .item("_deleted")
        .filter(condition)
        .order_by(EDGE_KEY)
        .order_by(["_deleted", "_og_version DESC", "_og_definition DESC", "_og_key DESC"])
        .limit_by(1, EDGE_KEY);
    let columns = EDGE_KEY.into_iter().chain(property_names(routes.first)).chain(STAMP_COLUMNS);
    Insert::new(&edge_table(definition, routes.first), columns, edges)
}
