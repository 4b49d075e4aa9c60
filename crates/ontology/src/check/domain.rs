//! The domains that `schema.yaml` describes.

use super::Written;
use crate::{Code, Diagnostics, Domain, NodeType, nearest};

pub(super) fn check_all(
    written: &Written,
    nodes: &[NodeType],
    found: &mut Diagnostics,
) -> Vec<Domain> {
    let used = || nodes.iter().filter_map(|node| node.domain.as_deref());
    let domains = written.schema.domains.iter().map(|(name, domain)| {
        // A node type with an error is not among `nodes`.
        if domain.optional && !found.has_errors() && used().all(|it| it != name.value) {
            let message = format!("the optional domain `{}` has no node types", name.value);
            let help = match nearest(&name.value, used()) {
                Some(near) => format!("did you mean `{near}`?"),
                None => "name it in a node type's `domain`, or remove it".to_owned(),
            };
            found.warning(Code::UnusedKey, &name.location, message, help.as_str());
        }
        Domain {
            name: name.value.clone(),
            description: domain.description.clone(),
            optional: domain.optional,
            location: name.location.clone(),
        }
    });
    domains.collect()
}
