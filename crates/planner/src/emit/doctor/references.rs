//! Counts references without a node, and nodes without a reference. Either can show that a source
//! lags behind another.

use ontograph_ontology::NodeName;
use sql::{Select, union};

use super::{RowCounter, today};
use crate::bind::{Definition, End, EndKind};
use crate::emit::batch::stage::staged_as;

/// A column of `holder` with ids of the node type `node`.
#[derive(Debug, Clone, Copy)]
pub struct Reference<'a> {
    pub holder: &'a Definition,
    pub node: &'a NodeName,
    /// An edge points from that node to the holder's row, as from a whole to its part.
    pub starts_at_node: bool,
    end: &'a End,
}

/// A column that yields several relationships is listed once.
pub fn references(definition: &Definition) -> Vec<Reference<'_>> {
    let mut references: Vec<Reference<'_>> = Vec::new();
    let ends = definition.routes.iter().flat_map(|route| {
        let pairs = route.pairs.iter();
        pairs.flat_map(|(from, to)| [(&route.source, from, true), (&route.target, to, false)])
    });
    // A search finds only nodes that are there, and so shows no lag.
    let is_reference = |end: &End| {
        Some(&*end.id) != staged_as(definition, "id")
            && definition.searches.iter().all(|it| it.found != end.id)
    };
    for (end, node, starts_at_node) in ends.filter(|it| is_reference(it.0)) {
        match references.iter_mut().find(|it| it.end.id == end.id && it.node == node) {
            Some(same) => same.starts_at_node |= starts_at_node,
            None => references.push(Reference { holder: definition, node, starts_at_node, end }),
        }
    }
    references
}

/// How many of the referred ids are missing from `node`'s table. See [`unreferred`].
pub fn unresolved(
    counter: &RowCounter<'_>,
    reference: &Reference<'_>,
    node: &Definition,
    since: Option<i64>,
) -> Option<Select> {
    // A row that is deleted or filtered out has arrived all the same.
    Some(matched(referred(counter, reference), own_ids(counter, node)?, since))
}

/// How many of `node`'s rows nothing refers to. The `suspects` are those under the path that
/// arrived after the second `since`, and the `others` show what is usual. Those of each that
/// have no partner are `lone_suspects` and `lone_others`.
pub fn unreferred(
    counter: &RowCounter<'_>,
    reference: &Reference<'_>,
    node: &Definition,
    since: Option<i64>,
) -> Option<Select> {
    Some(matched(own_ids(counter, node)?.filter("_og_passes"), referred(counter, reference), since))
}

fn own_ids(counter: &RowCounter<'_>, node: &Definition) -> Option<Select> {
    let id = staged_as(node, "id")?;
    Some(ids(counter, node, &[id], &sql::column(id)))
}

fn referred(
    counter: &RowCounter<'_>,
    Reference { holder, node, end, .. }: &Reference<'_>,
) -> Select {
    let id = match end.many {
        true => format!("arrayJoin({})", sql::column(&end.id)),
        false => sql::column(&end.id),
    };
    let rows = match &end.kind {
        EndKind::Fixed(_) => ids(counter, holder, &[&end.id], &id),
        EndKind::Column(kind) => ids(counter, holder, &[&end.id, kind], &id).filter(format!(
            "{} = {}",
            sql::column(kind),
            sql::text(node)
        )),
    };
    // 0 is a column's default, and may be no reference at all.
    rows.filter("_og_passes AND _og_tie != 0")
}

fn ids(counter: &RowCounter<'_>, definition: &Definition, outputs: &[&str], id: &str) -> Select {
    today::placed(counter, definition, outputs)
        .named(format!("toInt64(ifNull({id}, 0))"), "_og_tie")
        .named(format!("toBool({})", counter.counts(definition, "_og_path")), "_og_is_counted")
        .item("_og_arrived")
}

/// Counts the `seekers` whose id none of the `partners` has.
fn matched(seekers: Select, partners: Select, since: Option<i64>) -> Select {
    let sides = [(seekers, true), (partners, false)]
        .map(|(ids, seeks)| Select::from(ids).item("*").named(seeks, "_og_seeks"));
    let is_late = since.map(|since| format!(" AND minIf(_og_arrived, _og_seeks) > {since}"));
    let is_suspect = format!("max(_og_seeks AND _og_is_counted){}", is_late.unwrap_or_default());
    let ids = Select::from(union(sides))
        .named(is_suspect, "_og_is_suspect")
        .named("min(_og_seeks)", "_og_is_lone")
        .group_by(["_og_tie"])
        .having("max(_og_seeks)");
    Select::from(ids)
        .named("countIf(_og_is_suspect)", "suspects")
        .named("countIf(_og_is_suspect AND _og_is_lone)", "lone_suspects")
        .named("countIf(NOT _og_is_suspect)", "others")
        .named("countIf(NOT _og_is_suspect AND _og_is_lone)", "lone_others")
}
