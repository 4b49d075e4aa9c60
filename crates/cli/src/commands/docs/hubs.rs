//! Finds the node types that are linked to most others. Their arrows would cover a diagram.

use std::collections::BTreeSet;

use super::catalog::{Node, Relationship};

/// So few arrows crowd nothing.
const FEW: usize = 10;

pub fn find(nodes: &[Node], relationships: &[Relationship]) -> Vec<String> {
    let is_hub = |name: &&String| {
        let ends = relationships.iter().flat_map(|it| &it.links).map(|it| [&it.from, &it.to]);
        let linked = ends.filter(|it| it.contains(name)).flatten().filter(|it| it != name);
        linked.collect::<BTreeSet<_>>().len() > FEW.max(nodes.len() / 2)
    };
    nodes.iter().map(|it| &it.about.name).filter(is_hub).cloned().collect()
}
