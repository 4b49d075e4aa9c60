//! What one source's rows say about another's: the links of the type graph, with the side that
//! holds the reference.

use ontograph_ontology::NodeName;

use super::Census;
use crate::definition::{Definition, End, EndKind};
use sql::{Select, union};

/// A column of `holder` with ids of the node type `node`.
#[derive(Debug, Clone, Copy)]
pub struct Reference<'a> {
    pub holder: &'a Definition,
    pub node: &'a NodeName,
    /// An edge starts at that node, as from a whole to its part.
    pub starts_at_node: bool,
    end: &'a End,
}

impl Definition {
    /// A column that yields several relationships is listed once.
    pub fn references(&self) -> Vec<Reference<'_>> {
        let mut references: Vec<Reference<'_>> = Vec::new();
        let ends = self.routes.iter().flat_map(|route| {
            let pairs = route.pairs.iter();
            pairs.flat_map(|(from, to)| [(&route.source, from, true), (&route.target, to, false)])
        });
        for (end, node, starts_at_node) in ends.filter(|it| Some(&*it.0.id) != self.node_id()) {
            match references.iter_mut().find(|it| it.end.id == end.id && it.node == node) {
                Some(same) => same.starts_at_node |= starts_at_node,
                None => references.push(Reference { holder: self, node, starts_at_node, end }),
            }
        }
        references
    }
}

impl Census<'_> {
    /// How many of the ids that are referred to `node`'s table lacks. See [`Self::unreferred`].
    pub fn unresolved(
        &self,
        reference: &Reference<'_>,
        node: &Definition,
        since: Option<i64>,
    ) -> Option<String> {
        // A row that is deleted or filtered out has arrived all the same.
        Some(self.matched(self.referred(reference), self.own_ids(node)?, since))
    }

    /// How many of `node`'s rows nothing refers to. The `suspects` are those under the path that
    /// arrived after the second `since`, and the `others` show what is usual. Those of each that
    /// have no partner are `lone_suspects` and `lone_others`.
    pub fn unreferred(
        &self,
        reference: &Reference<'_>,
        node: &Definition,
        since: Option<i64>,
    ) -> Option<String> {
        Some(self.matched(
            self.own_ids(node)?.filter("_og_passes"),
            self.referred(reference),
            since,
        ))
    }

    fn own_ids(&self, node: &Definition) -> Option<Select> {
        let id = node.node_id()?;
        Some(self.ids(node, &[id], &sql::column(id)))
    }

    fn referred(&self, Reference { holder, node, end, .. }: &Reference<'_>) -> Select {
        let id = match end.many {
            true => format!("arrayJoin({})", sql::column(&end.id)),
            false => sql::column(&end.id),
        };
        let rows = match &end.kind {
            EndKind::Fixed(_) => self.ids(holder, &[&end.id], &id),
            EndKind::Column(kind) => self.ids(holder, &[&end.id, kind], &id).filter(format!(
                "{} = {}",
                sql::column(kind),
                sql::text(node)
            )),
        };
        // A column's default proves no reference.
        rows.filter("_og_passes AND _og_tie != 0")
    }

    fn ids(&self, definition: &Definition, outputs: &[&str], id: &str) -> Select {
        self.placed(definition, outputs)
            .named(format!("toInt64(ifNull({id}, 0))"), "_og_tie")
            .named(format!("toBool({})", self.counts(definition, "_og_path")), "_og_is_counted")
            .item("_og_arrived")
    }

    fn matched(&self, seekers: Select, partners: Select, since: Option<i64>) -> String {
        let sides = [(seekers, true), (partners, false)]
            .map(|(ids, seeks)| Select::from(sql::nested(ids)).item("*").named(seeks, "_og_seeks"));
        let is_late = since.map(|since| format!(" AND minIf(_og_arrived, _og_seeks) > {since}"));
        let is_suspect =
            format!("max(_og_seeks AND _og_is_counted){}", is_late.unwrap_or_default());
        let ids = Select::from(sql::nested(union(sides)))
            .named(is_suspect, "_og_is_suspect")
            .named("min(_og_seeks)", "_og_is_lone")
            .then("GROUP BY _og_tie")
            .then("HAVING max(_og_seeks)");
        let counts = Select::from(sql::nested(ids))
            .named("countIf(_og_is_suspect)", "suspects")
            .named("countIf(_og_is_suspect AND _og_is_lone)", "lone_suspects")
            .named("countIf(NOT _og_is_suspect)", "others")
            .named("countIf(NOT _og_is_suspect AND _og_is_lone)", "lone_others");
        self.on_todays_paths(&counts)
    }
}
