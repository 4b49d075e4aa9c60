//! `renamed_from`. An earlier name must be free, so that it stands for one thing in both versions.

use super::{ID, PATH};
use crate::{Code, Diagnostics, NodeType, Relationship, Renamable};

pub(super) fn check_all(
    nodes: &[NodeType],
    relationships: &[Relationship],
    found: &mut Diagnostics,
) {
    check(nodes, "a node type", found);
    check(relationships, "a relationship", found);
    relationships.iter().for_each(|it| check(&it.properties, "a property", found));
    for node in nodes {
        let fixed = [ID, PATH];
        let mut properties = node.properties.clone();
        for property in &mut properties {
            let name = property.name.as_str();
            property.renamed_from.retain(|former| {
                let Some(fixed) = fixed.iter().find(|it| [name, former.as_str()].contains(it))
                else {
                    return true;
                };
                let message = format!("no property can be renamed to or from `{fixed}`");
                let help = "remove `renamed_from`; `migrate` then reads the lake again";
                found.error(Code::ReservedName, &former.location, message, help);
                false
            });
        }
        check(&properties, "a property", found);
    }
}

fn check<T: Renamable>(all: &[T], kind: &str, found: &mut Diagnostics) {
    for (at, item) in all.iter().enumerate() {
        for former in item.former_names() {
            let name = former.as_str();
            let has_it = |other: &&T| other.former_names().iter().any(|it| it.as_str() == name);
            let (message, help) = if name == item.current_name() {
                (format!("`{name}` is renamed from itself"), "give the name that it had before")
            } else if all.iter().any(|other| other.current_name() == name) {
                (
                    format!("`{name}` is still the name of {kind}"),
                    "remove `renamed_from` if that rename is done; to use a name again or swap two, \
                     free it in one schema version and take it in the next",
                )
            } else if let Some(first) = all.iter().take(at).find(has_it) {
                (
                    format!("`{}` is renamed from `{name}` already", first.current_name()),
                    "keep `renamed_from` on the one that takes over the rows",
                )
            } else {
                continue;
            };
            found.error(Code::NameClash, &former.location, message, help);
        }
    }
}
