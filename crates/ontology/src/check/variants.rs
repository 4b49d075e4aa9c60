//! Checks each mapping and join table against its relationship's variants. Where a relationship
//! lists none, they are derived.

use std::collections::{HashMap, HashSet};

use super::ID;
use crate::{
    Code, Diagnostics, Direction, Endpoint, EndpointType, Location, NodeName, NodeType, Origin,
    Relationship, Variant,
};

pub(super) fn resolve(
    nodes: &mut [NodeType],
    relationships: &mut [Relationship],
    found: &mut Diagnostics,
) {
    let widths: HashMap<_, _> =
        nodes.iter().map(|it| (it.name.value.clone(), key_width(it))).collect();
    let sourceless: HashSet<_> =
        nodes.iter().filter(|it| it.etl.is_empty()).map(|it| it.name.value.clone()).collect();
    for Relationship { name, variants, join_tables, .. } in relationships {
        let mut pairs = Pairs::new(name.as_str(), variants);
        for node in nodes.iter_mut() {
            let mappings = node.etl.iter_mut().flat_map(|etl| &mut etl.mappings);
            for mapping in mappings.filter(|mapping| mapping.relationship.value == name.value) {
                let mut near = EndpointType::Fixed(node.name.clone());
                let (from, to) = match mapping.direction {
                    Direction::Outgoing => (&mut near, &mut mapping.far.node),
                    Direction::Incoming => (&mut mapping.far.node, &mut near),
                };
                pairs.admit(from, to, &mapping.relationship.location, found);
                check_width(&mapping.far, &widths, found);
            }
        }
        for join in join_tables {
            pairs.admit(&mut join.from.node, &mut join.to.node, &join.source.table.location, found);
            check_width(&join.from, &widths, found);
            check_width(&join.to, &widths, found);
        }
        // After an error, its mappings may only have been left out.
        if !found.has_errors() {
            pairs.warn_of_unfilled(&sourceless, found);
        }
        if variants.is_empty() && !found.has_errors() {
            let message = format!("nothing yields an edge of `{}`", name.value);
            let help = "give it an `etl`, name it in a node's `edges`, or remove it";
            found.warning(Code::UnusedRelationship, &name.location, message, help);
        }
    }
}

struct Pairs<'a> {
    relationship: &'a str,
    variants: &'a mut Vec<Variant>,
    known: HashSet<(NodeName, NodeName)>,
    are_listed: bool,
    filled: HashSet<(NodeName, NodeName)>,
    /// A mapping outside the variants was probably meant for the one that is left unfilled.
    has_stray: bool,
}

impl<'a> Pairs<'a> {
    fn new(relationship: &'a str, variants: &'a mut Vec<Variant>) -> Self {
        let mut known = HashSet::new();
        variants.retain(|variant| known.insert((variant.from.clone(), variant.to.clone())));
        Self {
            relationship,
            are_listed: !variants.is_empty(),
            variants,
            known,
            filled: HashSet::new(),
            has_stray: false,
        }
    }

    /// Skips a type without a source, since the program that writes it may write its edges too.
    fn warn_of_unfilled(&self, sourceless: &HashSet<NodeName>, found: &mut Diagnostics) {
        if !self.are_listed || self.has_stray {
            return;
        }
        for Variant { from, to, location, .. } in self.variants.iter() {
            let is_filled = self.filled.contains(&(from.clone(), to.clone()));
            if !is_filled && !sourceless.contains(from) && !sourceless.contains(to) {
                let relationship = self.relationship;
                let message = format!("nothing yields `{relationship}` from `{from}` to `{to}`");
                let help = "map a column in a node's `edges`, add a join table under `etl`, or remove the variant";
                found.warning(Code::UnfilledVariant, location, message, help);
            }
        }
    }

    fn admit(
        &mut self,
        from: &mut EndpointType,
        to: &mut EndpointType,
        location: &Location,
        found: &mut Diagnostics,
    ) {
        let (sources, targets) = (types(from), types(to));
        let pairs =
            sources.iter().flat_map(|from| targets.iter().map(|to| (from.clone(), to.clone())));
        if !self.are_listed {
            let new = pairs.filter(|pair| self.known.insert(pair.clone()));
            self.variants.extend(new.map(|(from, to)| Variant {
                from,
                to,
                description: None,
                location: location.clone(),
            }));
            return;
        }
        let fitting: Vec<_> = pairs.filter(|pair| self.known.contains(pair)).collect();
        self.filled.extend(fitting.iter().cloned());
        let (sources, targets): (HashSet<_>, HashSet<_>) = fitting.into_iter().unzip();
        if sources.is_empty() {
            self.has_stray = true;
            let relationship = self.relationship;
            let message = match (&from, &to) {
                (EndpointType::Fixed(from), EndpointType::Fixed(to)) => {
                    format!("`{relationship}` has no variant from `{}` to `{}`", **from, **to)
                }
                _ => format!("no variant of `{relationship}` fits here, so this yields no edge"),
            };
            let help = "check the direction, or add the pair to the relationship's `variants`";
            found.warning(Code::OutsideVariants, location, message, help);
        }
        for (end, allowed) in [(from, sources), (to, targets)] {
            if let EndpointType::FromColumn { types, .. } = end {
                types.retain(|(_, node)| allowed.contains(node));
            }
        }
    }
}

fn types(end: &EndpointType) -> Vec<NodeName> {
    match end {
        EndpointType::Fixed(node) => vec![node.value.clone()],
        EndpointType::FromColumn { types, .. } => types.iter().map(|(_, it)| it.clone()).collect(),
    }
}

/// How many columns a reference to the node has. An expression or another writer may use any
/// number.
fn key_width(node: &NodeType) -> Option<usize> {
    let mut widths =
        node.etl.iter().map(|etl| match &node.as_read_from(etl).property(ID)?.origin {
            Origin::Expression(_) | Origin::Virtual => None,
            columns => Some(columns.width()),
        });
    widths.find_map(|width| width)
}

fn check_width(end: &Endpoint, widths: &HashMap<NodeName, Option<usize>>, found: &mut Diagnostics) {
    let (EndpointType::Fixed(node), Some(at)) = (&end.node, end.reference.location()) else {
        return;
    };
    let given = end.reference.width();
    if let Some(Some(width)) = widths.get(node)
        && *width != given
        && end.by.is_none()
    {
        let message = format!(
            "this reference can never match: the key of `{}` has {width} column(s), not {given}",
            node.value
        );
        let help = "list the columns that hold the key, in its order: under `columns` in a \
                    mapping, or under `id` in a join table";
        found.error(Code::KeyMismatch, at, message, help);
    }
}
