//! A reference that goes `by` a property: the entry that it seeks in that property's directory.

use ontograph_ontology::{Endpoint, NodeType, Property};

use super::Search;
use super::builder::DefinitionBuilder;
use super::ids::{self, Id};
use super::input::Input;
use crate::convert::{self, Value};
use crate::lake::{Class, DataType};
use crate::names::layout::Layout;
use crate::problem::{Cause, Problem};
use crate::schema::{directory, node_table, property_type};

/// The type of the property's column.
pub(super) fn stored_type(node: &NodeType, property: &Property, layout: &Layout) -> DataType {
    let table = node_table(node, layout);
    let column = table.column(property.name.as_str());
    DataType::parse(&column.map_or_else(|| property_type(property), |it| it.data_type.clone()))
}

/// The entry that the endpoint's `value` names, or NULL, or else an array of entries. An ambiguous date
/// fails a row that `counts`.
pub(crate) fn sought(
    endpoint: &Endpoint,
    value: &Value,
    (node, property): (&NodeType, &Property),
    (input, layout): (&Input<'_>, &Layout),
    counts: &str,
) -> Result<Id, Problem> {
    let stored = stored_type(node, property, layout).bare().or_null();
    let mut wanted = property.clone();
    wanted.nullable = true;
    let one = |given: &Value| {
        if matches!(given.data_type.class, Class::Array(_)) {
            return Err(given.wrong_type("one value", ids::ONE_ID));
        }
        let converted =
            convert::property(given, &wanted, &stored.to_string()).map_err(|problem| {
                let fix = "convert it with `expr`, or name another property in `by`";
                match problem.cause {
                    Cause::WrongType(_) => given.wrong_type(stored.bare().to_string(), fix),
                    _ => problem,
                }
            })?;
        input.can_fail.update(|it| it || converted.ambiguous.is_some());
        let entry = directory::entry(&converted.unless_ambiguous(counts), &stored);
        // Cut to fit, a value would find another's node. A `UInt64` keeps its bits, as the property did.
        let lost = converted.lost.filter(|_| given.data_type.base_name() != "UInt64");
        let sql = lost.as_ref().map_or(entry.clone(), |lost| format!("if({lost}, NULL, {entry})"));
        let id = Id { sql, nullable: true, lost };
        Ok(match endpoint.zero_is_null.unwrap_or(input.markers.zero_is_null) {
            true => id.unless(&ids::is_zero(given, &converted.value)),
            false => id,
        })
    };
    match ids::items(endpoint, value)? {
        None => one(value),
        Some((array, item)) => Ok(one(&item)?.over(array, &item, directory::ENTRY_TYPE)),
    }
}

/// Has the definition search for the entries in the output `sought`. Returns the output with the ids.
pub(super) fn add(
    builder: &mut DefinitionBuilder<'_>,
    endpoint: &Endpoint,
    sought: String,
    many: bool,
) -> Option<String> {
    let (node, property) = endpoint.searched()?;
    let directory = directory::name(&builder.name, node, property.as_str());
    let is_same = |it: &&Search| it.sought == sought && it.directory == directory;
    if let Some(same) = builder.searches.iter().find(is_same) {
        return Some(same.found.clone());
    }
    let stem = format!("found_{}", builder.searches.len());
    let found = builder.output(&stem, "Array(Int64)", "emptyArrayInt64()".into(), true);
    builder.searches.push(Search {
        node: node.clone(),
        property: property.clone(),
        directory,
        fillers: Vec::new(),
        sought,
        many,
        found: found.clone(),
    });
    Some(found)
}
