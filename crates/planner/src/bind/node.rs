//! The definitions of a node type: one for each of its sources.

use ontograph_ontology::{NodeEtl, NodeType, Origin, Scope};

use super::builder::DefinitionBuilder;
use super::ids::{self, IdShape, id_values};
use super::input::Input;
use super::join::{self, Readers};
use super::plan::Context;
use super::{Definition, Holder, Key, Target, TargetKind, directory, routes};
use crate::convert::Value;
use crate::lake::DataType;
use crate::problem::{Cause, Problem};
use crate::schema::edge_kinds::{mapping_pairs, mapping_text};
use crate::schema::{PATH, node_table, stored_properties, tenant};

/// Each source's definition, after those of its joins and its directories.
pub(super) fn bind<'a>(
    node: &'a NodeType,
    context: &'a Context<'a>,
) -> Result<Vec<Definition>, Problem> {
    let complete = |_: &NodeEtl, bound| directory::add_all(bound, context);
    bind_sources(node, node.name.as_str(), node.etl.len() > 1, context, complete)
}

/// Binds each source that the lake has, under `name` and the source's suffix. `finish` takes the
/// definitions of its joins and then its own, which must stay last.
pub(super) fn bind_sources<'a>(
    node: &'a NodeType,
    name: &str,
    is_shared: bool,
    context: &'a Context<'a>,
    finish: impl Fn(&NodeEtl, Vec<Definition>) -> Result<Vec<Definition>, Problem>,
) -> Result<Vec<Definition>, Problem> {
    let mut groups = Vec::new();
    for etl in &node.etl {
        let name = format!("{name}{}", etl.suffix);
        if context.skips(&name, &etl.source) {
            continue;
        }
        let builder = DefinitionBuilder::open(name, &etl.source, context)?;
        groups.push(finish(etl, bind_source(&node.as_read_from(etl), etl, builder, is_shared)?)?);
    }
    if groups.len() > 1 {
        ids::shared_shape(node, &context.catalog)?;
    }
    let own = groups.iter().filter_map(|group| group.last());
    let holders: Vec<_> = own.flat_map(Definition::holders).cloned().collect();
    for target in groups.iter_mut().filter_map(|group| group.last_mut()?.target.as_mut()) {
        target.holders.clone_from(&holders);
    }
    Ok(groups.concat())
}

fn bind_source<'a>(
    node: &NodeType,
    etl: &'a NodeEtl,
    mut builder: DefinitionBuilder<'a>,
    is_shared: bool,
) -> Result<Vec<Definition>, Problem> {
    let path = declared_path(node, etl);
    let is_joined =
        |path: &&Origin| etl.joins.iter().any(|it| join::is_read(it, [*path], &builder));
    let joined_path = path.filter(is_joined);
    if let Some(path) = path {
        builder.path = match joined_path {
            Some(_) => None,
            None => path_value(path, &builder.input)?,
        };
    }
    let values = id_values(node, &builder.input)?;
    let id = IdShape::of(&values).id(&values, false)?;
    let id_key = Key::from_id(&id, &values);
    let origin = node.property("id").map_or(&Origin::Virtual, |it| &it.origin);
    let (identity, is_keyed_by_id) = builder.evidence().of_node(origin, &values)?;
    let (mut kind, mut id_column, mut holders) =
        (TargetKind::Nodes, "_og_key".to_owned(), Vec::new());
    if is_shared || !is_keyed_by_id {
        let id = match origin {
            _ if is_keyed_by_id => id_column,
            Origin::Expression(_) => format!("if(_og_passes, {}, 0)", id_key.sql),
            _ => id_key.sql,
        };
        builder.required = id_key.present.filter(|_| !is_keyed_by_id);
        (kind, id_column) = (TargetKind::SharedNodes, builder.output("id", "Int64", id, true));
        holders.push(Holder { name: builder.name.clone(), is_keyed_by_id });
    }

    let tenant = node.tenant_property().and_then(|name| node.property(name));
    let properties = node.properties.iter().map(|it| it.origin.clone());
    let readers = Readers {
        properties: properties.collect(),
        ends: etl.mappings.iter().flat_map(|mapping| mapping.origins()).collect(),
        path: joined_path.cloned(),
        tenant: tenant.map(|it| it.origin.clone()),
        shares_null: node.shares_null_tenant(),
    };
    let mut definitions =
        join::bind_all(&etl.joins, &readers, &mut builder, &identity.key, node.name.as_str())?;
    builder.joined_path =
        joined_path.map(|it| path_value(it, &builder.input)).transpose()?.flatten();
    let hashed_id = IdShape::of(&values).hashed_text(&values).map(|text| (id.sql, text));
    if let Some(id) = tenant.filter(|it| it.name.as_str() == "id" && hashed_id.is_some())
        && !builder.context.ontology.is_in_first_format
    {
        return Err(Cause::HashedTenant.at(&id.name.location));
    }
    let target = target(node, kind, &id_column, &mut builder)?;
    builder.tenant = tenant.and_then(|it| tenant_path(it.name.as_str(), &target, &builder));
    builder.target = Some(Target { hashed_id, holders, ..target });

    // Staged columns are named in this order, so it must not be the author's.
    let mut mappings: Vec<_> = etl.mappings.iter().collect();
    mappings.sort_by_cached_key(|it| {
        (&it.relationship.value, mapping_text(it), mapping_pairs(node, it))
    });
    for mapping in mappings {
        let is_shared = kind == TargetKind::SharedNodes;
        routes::add_mapping(&mut builder, node, mapping, &id_column, is_shared)?;
    }
    definitions.push(builder.finish(node.name.as_str(), identity)?);
    Ok(definitions)
}

/// A `traversal_path` property can take the path from elsewhere than the column of that name.
fn declared_path<'a>(node: &'a NodeType, etl: &NodeEtl) -> Option<&'a Origin> {
    let declared = node.property(PATH).filter(|_| etl.source.scope == Scope::Namespaced)?;
    match &declared.origin {
        Origin::Column(column) if column.as_str() == PATH => None,
        Origin::Virtual => None,
        origin => Some(origin),
    }
}

fn path_value(path: &Origin, input: &Input<'_>) -> Result<Option<Value>, Problem> {
    match path {
        Origin::Expression(expression) => input.expression(expression).map(Some),
        _ => input.origin(path, "String"),
    }
}

fn tenant_path(property: &str, target: &Target, builder: &DefinitionBuilder<'_>) -> Option<String> {
    let (_, staged) = target.columns.iter().find(|(name, _)| name == property)?;
    let output = builder.outputs.iter().find(|it| it.column.name == *staged);
    // A tenant's own node may be its `id`, which is the key.
    let (value, data_type) =
        output.map_or((&**staged, "Int64"), |it| (&it.sql, &it.column.data_type));
    Some(tenant::path(value, &DataType::parse(data_type)))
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
    Ok(Target { table, columns, place, kind, hashed_id: None, holders: Vec::new() })
}
