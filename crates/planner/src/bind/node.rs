//! A node type's definition.

use ontograph_ontology::{Cardinality, Endpoint, NodeEtl, NodeType, Origin, Scope};

use super::builder::DefinitionBuilder;
use super::ids::{IdShape, id_values};
use super::input::Input;
use super::plan::Context;
use super::{Definition, Key, Target, TargetKind, join, routes};
use crate::lake::Class;
use crate::problem::Problem;
use crate::schema::edge_kinds::{endpoint_text, mapping_pairs};
use crate::schema::{PATH, node_table, stored_properties};

/// The node type's definition, after those of its joins.
pub(super) fn bind<'a>(
    node: &'a NodeType,
    etl: &'a NodeEtl,
    context: &'a Context<'a>,
) -> Result<Vec<Definition>, Problem> {
    let mut builder = DefinitionBuilder::open(&etl.source, context)?;
    read_declared_path(node, &mut builder)?;
    let values = id_values(node, &builder.input)?;
    let id = IdShape::of(&values).id(&values, false)?;
    let id_key = Key::from_id(&id, &values);
    let origin = node.properties.iter().find(|it| it.name.as_str() == "id").map(|it| &it.origin);
    let origin = origin.unwrap_or(&Origin::Virtual);
    let (identity, is_keyed_by_id) = builder.evidence().of_node(origin, &values)?;
    let (mut kind, mut id_column) = (TargetKind::Nodes, "_og_key".to_owned());
    if !is_keyed_by_id {
        let id = match origin {
            Origin::Expression(_) => format!("if(_og_passes, {}, 0)", id_key.sql),
            _ => id_key.sql,
        };
        builder.required = id_key.present;
        (kind, id_column) = (TargetKind::SharedNodes, builder.output("id", "Int64", id, true));
    }

    let mut definitions = Vec::new();
    // Staged columns are named in this order, so it must not be the author's.
    let mut joins: Vec<_> = etl.joins.iter().collect();
    joins.sort_by_key(|join| &join.name.value);
    let mut mappings: Vec<_> = etl.mappings.iter().collect();
    mappings.sort_by_cached_key(|it| {
        (&it.relationship.value, endpoint_text(&it.far), mapping_pairs(node, it))
    });
    for written in joins {
        definitions.extend(join::bind(node, etl, written, &mut builder, &identity.key)?);
    }
    let hashed_id = IdShape::of(&values).hashed_text(&values).map(|text| (id.sql, text));
    builder.target = Some(Target { hashed_id, ..target(node, kind, &id_column, &mut builder)? });
    mappings.retain(|mapping| !lacks_array(&mapping.far, &builder.input));
    for mapping in mappings {
        let is_shared = kind == TargetKind::SharedNodes;
        routes::add_mapping(&mut builder, node, mapping, &id_column, is_shared)?;
    }
    definitions.push(builder.finish(node.name.to_string(), node.name.as_str(), identity)?);
    Ok(definitions)
}

/// Whether an array of ids is in an optional column or table that the lake lacks.
pub(crate) fn lacks_array(endpoint: &Endpoint, input: &Input<'_>) -> bool {
    let mut values = endpoint.columns.iter().filter_map(|column| input.column(column).ok());
    matches!(endpoint.cardinality, Cardinality::Array | Cardinality::ArrayField(_))
        && values.any(|value| value.data_type.class == Class::Nothing)
}

/// A `traversal_path` property can take the path from another column.
fn read_declared_path(node: &NodeType, builder: &mut DefinitionBuilder<'_>) -> Result<(), Problem> {
    let declared = node.properties.iter().find(|property| property.name.as_str() == PATH);
    match declared.filter(|_| builder.source.scope == Scope::Namespaced).map(|it| &it.origin) {
        Some(Origin::Column(column)) if column.as_str() != PATH => {
            builder.path = Some(builder.input.column(column)?);
        }
        Some(Origin::Expression(expression)) => {
            builder.path = Some(builder.input.expression(expression)?)
        }
        _ => {}
    }
    Ok(())
}

fn target(
    node: &NodeType,
    kind: TargetKind,
    id_column: &str,
    builder: &mut DefinitionBuilder<'_>,
) -> Result<Target, Problem> {
    let table = node_table(node, builder.context.layout);
    let partition = node.storage.partition_by.as_ref();
    let locates_row = |name: &str| {
        node.sort_key.iter().any(|column| column.as_str() == name)
            || partition.is_some_and(|partition| partition.may_read(name))
    };
    let mut columns = vec![("id".to_owned(), id_column.to_owned())];
    columns.extend(node.has_path.then(|| (PATH.to_owned(), "_og_path".to_owned())));
    for property in stored_properties(&node.properties) {
        let name = property.name.as_str();
        if columns.iter().any(|(column, _)| column == name) {
            continue;
        }
        let Some(column) = table.column(name) else { continue };
        let Some(sql) =
            builder.property(Some(node), name.to_owned(), property, &column.data_type)?
        else {
            continue;
        };
        // When one of a shared node's rows goes, the ledger supplies the next.
        let is_remembered = locates_row(name) || kind == TargetKind::SharedNodes;
        let staged = builder.output(&format!("p_{name}"), &column.data_type, sql, is_remembered);
        columns.push((name.to_owned(), staged));
    }
    let place = columns.iter().filter(|(name, _)| locates_row(name));
    let place = place.map(|(_, staged)| staged.clone()).collect();
    Ok(Target { table, columns, place, kind, hashed_id: None })
}
