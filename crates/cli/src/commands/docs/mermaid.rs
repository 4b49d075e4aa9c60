//! A Mermaid diagram for each domain. One of all types would be too dense to read.

use std::collections::{BTreeMap, BTreeSet};

use super::catalog::{Catalog, Node};
use super::escape;

/// The domain's types, with their edges to each other and to the types of earlier domains. A hub
/// is drawn only in its own domain.
pub fn diagram(catalog: &Catalog, domain: usize) -> String {
    let nodes = || catalog.nodes.iter().enumerate();
    let is_drawn = |it: &Node| it.domain == domain || !catalog.hubs.contains(&it.about.name);
    let find = |name: &str| nodes().find(|(_, it)| it.about.name == name && is_drawn(it));
    let mut arrows: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for relationship in &catalog.relationships {
        for link in &relationship.links {
            if let Some((from, to)) = find(&link.from).zip(find(&link.to))
                && from.1.domain.max(to.1.domain) == domain
            {
                let label = escape::mermaid(&relationship.about.name);
                arrows.entry((from.0, to.0)).or_default().push(label);
            }
        }
    }
    let linked: BTreeSet<_> = arrows.keys().flat_map(|&(from, to)| [from, to]).collect();
    let boxes = nodes().filter_map(|(id, node)| {
        let label = escape::mermaid(&node.about.name);
        if node.domain == domain {
            Some(format!("  n{id}[\"{label}\"]\n"))
        } else {
            linked.contains(&id).then(|| format!("  n{id}([\"{label}\"])\n"))
        }
    });
    let arrows = arrows
        .iter()
        .map(|((from, to), labels)| format!("  n{from} -->|\"{}\"| n{to}\n", labels.join("<br>")));
    format!("```mermaid\nflowchart LR\n{}```", boxes.chain(arrows).collect::<String>())
}
