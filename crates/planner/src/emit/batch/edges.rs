//! The edges that rows yield, written straight to the edge table or through claims.

use indexmap::IndexMap;

use super::apply;
use super::apply::stamp;
use super::stage::Force;
use crate::bind::{Definition, End, EndKind, Route};
use crate::emit::parameters::STAMP;
use crate::schema::{EDGE_KEY, STAMP as STAMP_COLUMNS};
use sql::{Insert, Select, union};

/// Some routes into one edge table.
pub(crate) struct Routes<'a> {
    pub first: &'a Route,
    pub all: Vec<&'a Route>,
}

impl End {
    /// The id, under the name `each` if it is one of an array's.
    fn id(&self, each: &str) -> String {
        if self.many { each.to_owned() } else { sql::column(&self.id) }
    }

    fn kind(&self) -> String {
        match &self.kind {
            EndKind::Fixed(name) => sql::text(name),
            EndKind::Column(column) => sql::column(column),
        }
    }
}

impl Route {
    /// One row for each edge of each of `rows`, under the edge table's names.
    pub(crate) fn edges(&self, mut rows: Select) -> Select {
        let (source, target) =
            (self.source.id("_og_each_source"), self.target.id("_og_each_target"));
        for (end, id) in [(&self.source, &source), (&self.target, &target)] {
            rows = match end.many {
                true => rows.join(format!("ARRAY JOIN {} AS {id}", sql::column(&end.id))),
                false => rows.filter(format!("isNotNull({id})")),
            };
        }
        if matches!(
            (&self.source.kind, &self.target.kind),
            (EndKind::Column(_), EndKind::Column(_))
        ) {
            let kinds = format!("({}, {})", self.source.kind(), self.target.kind());
            rows = rows.filter(self.is_one_of_the_pairs(&kinds));
        }
        let low = |kind: String| format!("toLowCardinality({kind})");
        let values = [
            "_og_path".to_owned(),
            low(sql::text(&self.relationship)),
            format!("assumeNotNull({source})"),
            low(self.source.kind()),
            format!("assumeNotNull({target})"),
            low(self.target.kind()),
        ];
        rows.items(values.iter().zip(EDGE_KEY).map(|(value, name)| format!("{value} AS {name}")))
    }

    fn is_one_of_the_pairs(&self, kinds: &str) -> String {
        let pairs =
            self.pairs.iter().map(|(from, to)| format!("({}, {})", sql::text(from), sql::text(to)));
        if self.pairs.is_empty() {
            "false".into()
        } else {
            format!("{kinds} IN ({})", sql::list(pairs))
        }
    }

    /// The same, with what a claim says besides.
    pub(crate) fn claims(&self, rows: Select, definition: &Definition) -> Select {
        let properties = self.table_properties.iter().map(|column| {
            let value = match self.properties.iter().find(|(name, _)| *name == column.name) {
                Some((_, staged)) => sql::column(staged),
                None => match &column.default {
                    Some(default) => format!("CAST({default}, {})", sql::text(&column.data_type)),
                    None => sql::default(&column.data_type),
                },
            };
            format!("{value} AS {}", sql::name(&column.name))
        });
        self.edges(rows)
            .items(properties)
            .named(claimant(definition), "_og_definition")
            .items(["_og_key", "_og_version"])
    }

    fn property_names(&self) -> impl Iterator<Item = &str> {
        self.table_properties.iter().map(|column| column.name.as_str())
    }
}

pub(crate) fn routes_by_table(definition: &Definition, is_shared: bool) -> Vec<Routes<'_>> {
    let mut tables = IndexMap::new();
    for route in definition.routes.iter().filter(|route| route.is_shared == is_shared) {
        let routes = tables.entry(&route.table).or_insert(Routes { first: route, all: Vec::new() });
        routes.all.push(route);
    }
    tables.into_values().collect()
}

/// With a row's key, it names the row in its claims. A sibling's sorts below its first row's.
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
    definition.layout.qualify(definition.layout.own("claims", route.table.as_str()))
}

/// New edges that were not there are written, and old ones that are no more are tombstoned.
pub(crate) fn write_edges(definition: &Definition, routes: &Routes<'_>, force: Force) -> Insert {
    // A sibling that has not changed may yield the same edge. It is known, and not old.
    let (sides, is_live, was_live): (&[&str], _, _) = match definition.has_siblings() {
        true => (
            &["known", "old", "new"],
            "sum(if(_og_side = 'old', -1, 1)) > 0",
            "max(_og_side = 'known')",
        ),
        false => (&["old", "new"], "max(_og_side = 'new')", "max(_og_side = 'old')"),
    };
    let rows = || apply::applied(definition, sides);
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
            "_og_path".to_owned(),
            of_route(|it| sql::text(&it.relationship)),
            "assumeNotNull(_og_source)".into(),
            of_route(|it| it.source.kind()),
            "assumeNotNull(_og_target)".into(),
            of_route(|it| it.target.kind()),
        ];
        let edges = rows()
            .items(values.iter().zip(EDGE_KEY).map(|(value, name)| format!("{value} AS {name}")))
            .join(format!(
                "ARRAY JOIN\n    [{}] AS _og_route,\n    {} AS _og_source,\n    {} AS _og_target",
                sql::list(1..=plain.len()),
                each(|it| sql::column(&it.source.id)),
                each(|it| sql::column(&it.target.id)),
            ))
            .filter("isNotNull(_og_source) AND isNotNull(_og_target)");
        queries.push(edges.then("GROUP BY _og_path, _og_route, _og_source, _og_target"));
    }
    if !others.is_empty() {
        let sides = union(others.iter().map(|it| it.edges(rows()).item("_og_side")));
        let edges = Select::from(sql::nested(sides)).items(EDGE_KEY);
        queries.push(edges.then(format!("GROUP BY {}", sql::list(EDGE_KEY))));
    }
    let changed = queries.into_iter().map(|edges| {
        let edges = edges.items(stamp(is_live));
        if force == Force::Everything {
            edges
        } else {
            edges.then(format!("HAVING ({is_live}) != {was_live}"))
        }
    });
    let columns = EDGE_KEY.into_iter().chain(STAMP_COLUMNS);
    Insert::new(&edge_table(definition, routes.first), columns, union(changed))
}

pub(crate) fn write_claims(definition: &Definition, routes: &Routes<'_>) -> Insert {
    let claims = routes.all.iter().map(|route| {
        route
            .claims(apply::applied(definition, &["old", "new"]), definition)
            .items(stamp("_og_side = 'new'"))
    });
    let columns = EDGE_KEY.into_iter().chain(routes.first.property_names());
    let columns = columns.chain(["_og_definition", "_og_key", "_og_version"]).chain(STAMP_COLUMNS);
    Insert::new(&claims_table(definition, routes.first), columns, union(claims))
}

pub(crate) fn derive_touched_edges(definition: &Definition, routes: &Routes<'_>) -> Insert {
    let touched = routes.all.iter().map(|it| it.edges(apply::applied(definition, &["old", "new"])));
    derive_edges(definition, routes, sql::in_any(format!("({})", sql::list(EDGE_KEY)), touched))
}

/// For every edge of the kinds that these routes yield.
pub(crate) fn derive_all_edges(definition: &Definition, routes: &Routes<'_>) -> Insert {
    let kinds = routes.all.iter().map(|route| {
        let pairs = route.is_one_of_the_pairs("(source_kind, target_kind)");
        format!("(relationship_kind = {} AND {pairs})", sql::text(&route.relationship))
    });
    derive_edges(definition, routes, format!("({})", kinds.collect::<Vec<_>>().join(" OR ")))
}

/// An edge is its newest live claim, or a tombstone if it has none.
fn derive_edges(definition: &Definition, routes: &Routes<'_>, condition: String) -> Insert {
    let key = sql::list(EDGE_KEY);
    let edges = Select::from(format!("{} FINAL", claims_table(definition, routes.first)))
        .items(EDGE_KEY)
        .items(routes.first.property_names().map(sql::name))
        .named(STAMP, "_og_stamp")
        .item("_deleted")
        .filter(condition)
        .then(format!(
            "ORDER BY {key},\n    _deleted, _og_version DESC, _og_definition DESC, _og_key DESC"
        ))
        .then(format!("LIMIT 1 BY {key}"));
    let columns = EDGE_KEY.into_iter().chain(routes.first.property_names()).chain(STAMP_COLUMNS);
    Insert::new(&edge_table(definition, routes.first), columns, edges)
}
