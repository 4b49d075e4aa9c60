//! How a row names the end of an edge: in a node's mapping, or in a join table.

use super::{Settings, text};
use crate::{
    Cardinality, Code, Diagnostics, Endpoint, EndpointType, Location, NodeName, Origin, Severity,
    raw::{Names, Text},
    yaml::Entries,
};

/// The keys that a mapping and the end of a join table share, under whatever names.
pub(super) struct Written<'a> {
    pub location: &'a Location,
    /// What messages call the key of the columns, and those of the type.
    pub keys: [&'static str; 2],
    pub columns: Option<&'a Names>,
    pub expr: Option<&'a Text>,
    pub by: Option<&'a Text>,
    pub array: bool,
    pub array_field: Option<&'a Text>,
    pub delimiter: Option<&'a Text>,
    pub fixed: Option<&'a Text>,
    pub type_column: Option<&'a Text>,
    pub renamed: &'a Entries<Text>,
    pub zero_is_null: Option<bool>,
}

impl Written<'_> {
    pub fn check(self, settings: &Settings<'_>, found: &mut Diagnostics) -> Option<Endpoint> {
        let cardinality = self.cardinality(found);
        let reference = self.reference(found);
        let is_composite = reference.as_ref().is_some_and(|it| it.width() > 1);
        if is_composite && cardinality != Cardinality::One {
            let message = "a reference to a composite key cannot hold many ids";
            let help = "remove `array`, `array_field` and `delimiter`, or name one column";
            found.error(Code::ConflictingKeys, self.location, message, help);
        }
        if let Some(by) = self.by.filter(|_| is_composite) {
            let message = "`by` compares one value, and this reference has several columns";
            let help =
                "combine them in an `expr`, and in the same way in the other node's property";
            found.error(Code::ConflictingKeys, &by.location, message, help);
        }
        if let Some(by) = self.by.filter(|_| self.type_column.is_some()) {
            let message =
                "`by` names a property of one type, and here the type comes from a column";
            let help = "write one of these for each type, each with a `where` on that column";
            found.error(Code::ConflictingKeys, &by.location, message, help);
        }
        Some(Endpoint {
            node: self.node(settings, found)?,
            reference: reference?,
            by: self.by.map(|by| text::column(by, found)),
            cardinality,
            zero_is_null: self.zero_is_null.or(settings.zero_is_null),
        })
    }

    fn cardinality(&self, found: &mut Diagnostics) -> Cardinality {
        match (self.array, self.array_field, self.delimiter) {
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

    fn reference(&self, found: &mut Diagnostics) -> Option<Origin> {
        let key = self.keys[0];
        match (self.columns, self.expr) {
            (Some(columns), None) => Origin::of_columns(text::columns(columns, found)),
            (None, Some(expr)) => text::expression(expr, found).map(Origin::Expression),
            (Some(_), Some(expr)) => {
                let message = "the reference is both in columns and computed";
                let help = format!("keep either {key} or `expr`");
                found.error(Code::ConflictingKeys, &expr.location, message, help);
                None
            }
            (None, None) => {
                let message = "nothing says which node this refers to";
                found.error(
                    Code::MissingKey,
                    self.location,
                    message,
                    format!("add {key} or `expr`"),
                );
                None
            }
        }
    }

    fn node(&self, settings: &Settings<'_>, found: &mut Diagnostics) -> Option<EndpointType> {
        let keys = self.keys[1];
        match (self.fixed, self.type_column) {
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
                let help = format!("keep either {keys}");
                found.error(Code::ConflictingKeys, &column.location, message, help);
                None
            }
            (None, None) => {
                let message = "nothing says which node type this refers to";
                found.error(Code::MissingKey, self.location, message, format!("add {keys}"));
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
