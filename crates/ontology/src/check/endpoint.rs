//! How a row names the end of an edge: in a node's mapping, or in a join table.

use super::{Settings, text};
use crate::{
    Cardinality, Code, Diagnostics, Direction, EdgeMapping, Endpoint, EndpointType, Located,
    Location, NodeName, RelationshipName, Severity,
    raw::{self, Text},
    yaml::Entries,
};

pub(super) fn mapping(
    column: &Text,
    written: &Located<raw::Mapping>,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<EdgeMapping> {
    let relationship = text::name(&written.relationship, RelationshipName::new, found);
    let columns = match &written.columns {
        Some(names) => text::columns(names, found),
        None => vec![text::column(column, found)],
    };
    let cardinality = cardinality(written, found);
    if columns.len() > 1 && cardinality != Cardinality::One {
        let message = "a reference to a composite key cannot hold many ids";
        let help = "remove `array`, `array_field` and `delimiter`, or name one column";
        found.error(Code::ConflictingKeys, &written.location, message, help);
    }
    let choice = TypeChoice {
        keys: "`to` or `to_column`",
        location: &written.location,
        fixed: written.to.as_ref(),
        column: written.to_column.as_ref(),
        renamed: &written.type_mapping,
    };
    let node = choice.check(settings, found)?;
    let zero_is_null = written.zero_is_null.or(settings.zero_is_null);
    let direction = match written.direction {
        None | Some(raw::Direction::Outgoing) => Direction::Outgoing,
        Some(raw::Direction::Incoming) => Direction::Incoming,
    };
    let far = Endpoint { columns, cardinality, node, zero_is_null };
    Some(EdgeMapping { relationship, direction, far })
}

pub(super) fn join_end(
    written: &Located<raw::JoinEnd>,
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<Endpoint> {
    let choice = TypeChoice {
        keys: "`type` or `type_column`",
        location: &written.location,
        fixed: written.node.as_ref(),
        column: written.type_column.as_ref(),
        renamed: &written.type_mapping,
    };
    Some(Endpoint {
        columns: text::columns(&written.id, found),
        cardinality: Cardinality::One,
        node: choice.check(settings, found)?,
        zero_is_null: written.zero_is_null.or(settings.zero_is_null),
    })
}

fn cardinality(written: &Located<raw::Mapping>, found: &mut Diagnostics) -> Cardinality {
    match (written.array, &written.array_field, &written.delimiter) {
        (false, None, None) => Cardinality::One,
        (true, None, None) => Cardinality::Array,
        (_, Some(field), None) => {
            Cardinality::ArrayField(text::column(field, found).value.to_string())
        }
        (false, None, Some(delimiter)) => {
            if delimiter.is_empty() {
                let help = "write the text that stands between the ids, in quotes: \"/\"";
                found.error(
                    Code::InvalidValue,
                    &delimiter.location,
                    "the delimiter is empty",
                    help,
                );
            }
            Cardinality::Delimited(delimiter.value.clone())
        }
        (_, _, Some(delimiter)) => {
            let message = "the column cannot be both an array and delimited text";
            let help = "keep one of `array`, `array_field` and `delimiter`";
            found.error(Code::ConflictingKeys, &delimiter.location, message, help);
            Cardinality::One
        }
    }
}

struct TypeChoice<'a> {
    keys: &'static str,
    location: &'a Location,
    fixed: Option<&'a Text>,
    column: Option<&'a Text>,
    renamed: &'a Entries<Text>,
}

impl TypeChoice<'_> {
    fn check(&self, settings: &Settings<'_>, found: &mut Diagnostics) -> Option<EndpointType> {
        match (self.fixed, self.column) {
            (Some(name), None) => {
                if let Some((value, _)) = self.renamed.first() {
                    let message = "`type_mapping` has no effect on a fixed type";
                    let help = "read the type from a column, or remove `type_mapping`";
                    found.warning(Code::UnusedKey, &value.location, message, help);
                }
                settings.node(name, Severity::Error, found).map(EndpointType::Fixed)
            }
            (None, Some(column)) => Some(EndpointType::FromColumn {
                column: text::column(column, found),
                types: self.types(settings, found),
            }),
            (Some(_), Some(column)) => {
                let message = "the node's type is both fixed and read from a column";
                let help = format!("keep either {}", self.keys);
                found.error(Code::ConflictingKeys, &column.location, message, help);
                None
            }
            (None, None) => {
                let message = "nothing says which node type this refers to";
                found.error(Code::MissingKey, self.location, message, format!("add {}", self.keys));
                None
            }
        }
    }

    /// Every value that names a node type. The relationship's variants cut them down later.
    fn types(&self, settings: &Settings<'_>, found: &mut Diagnostics) -> Vec<(String, NodeName)> {
        let renamed = self.renamed.iter().filter_map(|(value, name)| {
            Some((value.value.clone(), settings.node(name, Severity::Warning, found)?.value))
        });
        let is_renamed = |name: &str| self.renamed.iter().any(|(value, _)| value.as_str() == name);
        let own = settings.node_names.iter().filter(|name| !is_renamed(name));
        renamed.chain(own.map(|name| ((*name).to_owned(), NodeName::new(*name)))).collect()
    }
}
