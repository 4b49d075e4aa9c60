//! The same nodes and edges as plain `SELECT`s, for the two other sides. They share no code with
//! the planner, and handle only what this lake holds, which makes them as cheap as they can be.

use std::collections::BTreeSet;

use ontograph_ontology::{
    Cardinality, Direction, Endpoint, EndpointType, Join, JoinTable, NodeEtl, NodeType, Origin,
    Property, PropertyKind, Relationship, Source,
};
use serde::Deserialize;
use sql::{list, name, text};

use crate::{Bench, Result};

pub const EDGE_COLUMNS: [&str; 6] =
    ["traversal_path", "relationship_kind", "source_id", "source_kind", "target_id", "target_kind"];

/// One source's nodes, or its edges.
pub struct Model {
    pub name: String,
    /// The view that holds the same rows in our graph.
    pub view: String,
    pub columns: Vec<String>,
    /// Each reads `{rows}`, and yields `columns`, and then `_row` and `_arrived` of its source row.
    pub queries: Vec<String>,
    /// Every current row of the source.
    pub all_rows: String,
    /// Those whose watermark is past `{since}`.
    pub new_rows: String,
}

#[derive(Deserialize)]
struct Table {
    name: String,
    columns: Vec<String>,
    integers: Vec<String>,
    sorting_key: String,
}

/// One end of an edge.
struct End {
    id: String,
    kind: String,
}

pub async fn models(bench: &Bench, lake: &str) -> Result<Vec<Model>> {
    let query = format!(
        "SELECT table AS name, groupArray(c.name) AS columns, groupArrayIf(c.name, type LIKE '%Int%') AS integers, \
             arrayStringConcat(groupArrayIf(c.name, is_in_sorting_key AND c.name != 'traversal_path'), ', ') AS sorting_key \
         FROM system.columns AS c WHERE database = '{lake}' \
             AND table IN (SELECT table FROM system.parts WHERE database = '{lake}') GROUP BY table"
    );
    let tables: Vec<Table> = bench.warehouse.fetch(query).await?;
    let filled = |source: &Source| {
        source.tables().find_map(|name| tables.iter().find(|table| table.name == name.as_str()))
    };
    let mut models = Vec::new();
    for node in &bench.ontology.nodes {
        if let Some((etl, table)) =
            node.etl.first().and_then(|etl| Some((etl, filled(&etl.source)?)))
        {
            models.extend(node_models(lake, node, etl, table));
        }
    }
    for relationship in &bench.ontology.relationships {
        for link in &relationship.join_tables {
            let Some(table) = filled(&link.source) else { continue };
            let searched = link.from.searched().and_then(|(node, by)| {
                let node = bench.ontology.node(node.as_str())?;
                let nodes = models.iter().find(|it| it.view == node.table.as_str())?;
                let rows = nodes.queries.first()?.replace("{rows}", &nodes.all_rows);
                Some(format!("SELECT id AS _holder, {} AS _held FROM ({rows})", name(&by.value)))
            });
            models.push(link_model(lake, relationship, link, table, searched));
        }
    }
    Ok(models)
}

fn model(lake: &str, source: &Source, table: &Table, name: String, view: String) -> Model {
    let from = format!("{lake}.{}", table.name);
    let has = |column: &str| table.columns.iter().any(|it| it == column);
    let watermark =
        if has("_siphon_watermark") { "_siphon_watermark" } else { "_siphon_replicated_at" };
    let filter =
        source.filter.as_ref().map(|it| format!(" AND ({})", it.text())).unwrap_or_default();
    let (mut path, mut placed, mut superseded) = ("'0/'", String::new(), String::new());
    if let Some(lookup) = &source.path_from {
        let (column, paths) = match &lookup.id {
            Origin::Column(column) => (column.as_str(), lookup.table.table.as_str()),
            // Every label in this lake belongs to a project.
            _ => ("project_id", "project_namespace_traversal_paths"),
        };
        let paths = format!("{lake}.{paths} FINAL");
        placed = format!(
            "LEFT JOIN (SELECT id AS _owner, traversal_path AS _found FROM {paths}) AS paths ON _owner = {column}"
        );
        path = "_found";
        // Only jobs were written again after their project moved.
        if table.name == "siphon_p_ci_builds" {
            let moved = format!(
                "SELECT project_id FROM {from} WHERE traversal_path NOT IN (SELECT traversal_path FROM {paths})"
            );
            let at_home = format!("SELECT traversal_path FROM {paths} WHERE id IN ({moved})");
            superseded = format!(
                " AND (traversal_path = _found OR id NOT IN (SELECT id FROM {from} WHERE traversal_path IN ({at_home})))"
            );
        }
    }
    let row = if has("id") { "id".into() } else { format!("cityHash64({})", table.sorting_key) };
    // A merge request's own lists would hide the joins of the same names.
    let select = format!(
        "SELECT t.* EXCEPT (assignees, approvals), {path} AS _path, {row} AS _row, {watermark} AS _arrived"
    );
    let newest = format!(
        "SELECT * FROM {from} WHERE {watermark} > {{since}} ORDER BY _siphon_replicated_at DESC LIMIT 1 BY {row}"
    );
    Model {
        name,
        view,
        columns: EDGE_COLUMNS.map(str::to_owned).to_vec(),
        queries: Vec::new(),
        all_rows: format!(
            "({select} FROM {from} AS t FINAL {placed} WHERE true{filter}{superseded}) AS r"
        ),
        new_rows: format!(
            "({select} FROM ({newest}) AS t {placed} WHERE NOT _siphon_deleted{filter}) AS r"
        ),
    }
}

/// The values get their names one level up, where no name can hide a source's column.
fn query(columns: &[String], values: &[String], rest: &str) -> String {
    let inner = list(values.iter().enumerate().map(|(at, value)| format!("{value} AS _{at}")));
    let outer =
        list(columns.iter().enumerate().map(|(at, column)| format!("_{at} AS {}", name(column))));
    format!(
        "SELECT {outer}, _row, _arrived FROM (SELECT {inner}, _row, _arrived FROM {{rows}} {rest})"
    )
}

fn edge_query(relationship: &str, [from, to]: [End; 2], joins: &str, filter: &str) -> String {
    let low = |text: &str| format!("toLowCardinality({text})");
    let id = |end: &End| format!("assumeNotNull({})", end.id);
    let values = [
        low("_path"),
        low(&text(relationship)),
        id(&from),
        low(&from.kind),
        id(&to),
        low(&to.kind),
    ];
    let rest =
        format!("{joins} WHERE isNotNull({}) AND isNotNull({}) AND {filter}", from.id, to.id);
    query(&EDGE_COLUMNS.map(str::to_owned), &values, &rest)
}

fn end(endpoint: &Endpoint) -> End {
    let kind = match &endpoint.node {
        EndpointType::Fixed(node) => text(&node.value),
        EndpointType::FromColumn { column, types } => {
            let (written, names) = (
                list(types.iter().map(|it| text(&it.0))),
                list(types.iter().map(|it| text(&it.1))),
            );
            format!("transform({}, [{written}], [{names}], '')", name(&column.value))
        }
    };
    let id = match &endpoint.reference {
        Origin::Expression(expression) => expression.text().to_owned(),
        reference => list(reference.columns().iter().map(|column| name(&column.value))),
    };
    End { id, kind }
}

fn node_models(lake: &str, node: &NodeType, etl: &NodeEtl, table: &Table) -> Vec<Model> {
    let mut nodes = model(lake, &etl.source, table, node.table.to_string(), node.table.to_string());
    let stored = node.properties.iter().filter(|it| it.name.as_str() != "traversal_path");
    let (mut columns, mut values): (Vec<_>, Vec<_>) = stored
        .filter_map(|it| Some((it.name.to_string(), required(it, value(it, table)?))))
        .unzip();
    if node.has_path {
        columns.push("traversal_path".into());
        values.push("toLowCardinality(_path)".into());
    }
    let all_joins = joins(lake, &etl.joins, &values.join(" "));
    (nodes.queries, nodes.columns) = (vec![query(&columns, &values, &all_joins)], columns);
    let id = node.property("id").and_then(|it| value(it, table)).unwrap_or_default();

    let mut edges =
        model(lake, &etl.source, table, format!("{}_edges", node.table), "gl_edge".into());
    for mapping in &etl.mappings {
        let (near, far) = (End { id: id.clone(), kind: text(&node.name.value) }, end(&mapping.far));
        let joins = joins(lake, &etl.joins, &far.id);
        let filter = mapping.filter.as_ref().map_or("true", |it| it.text());
        let ends = if mapping.direction == Direction::Outgoing { [near, far] } else { [far, near] };
        edges.queries.push(edge_query(mapping.relationship.as_str(), ends, &joins, filter));
    }
    [nodes, edges].into_iter().filter(|model| !model.queries.is_empty()).collect()
}

/// `searched` selects the nodes that its `from` refers to by a property.
fn link_model(
    lake: &str,
    relationship: &Relationship,
    link: &JoinTable,
    table: &Table,
    searched: Option<String>,
) -> Model {
    let (mut from, mut to) = (end(&link.from), end(&link.to));
    // One table can give a relationship two kinds of edge.
    let kind = to.kind.trim_matches('\'').to_lowercase();
    let kind = if kind.chars().all(char::is_alphabetic) { kind.as_str() } else { "any" };
    let name = format!("{}_{}_{kind}", relationship.view, table.name);
    let mut joins = joins(lake, &link.joins, &format!("{} {}", from.id, to.id));
    if link.to.cardinality == Cardinality::Array {
        joins += &format!(" ARRAY JOIN {} AS _item", std::mem::replace(&mut to.id, "_item".into()));
    }
    if let Some(nodes) = searched {
        let sought = std::mem::replace(&mut from.id, "_holder".into());
        joins += &format!(" INNER JOIN ({nodes}) AS _searched ON _held = {sought}");
    }
    Model {
        queries: vec![edge_query(relationship.name.as_str(), [from, to], &joins, "true")],
        ..model(lake, &link.source, table, name, "gl_edge".into())
    }
}

fn required(property: &Property, value: String) -> String {
    match property.nullable || property.list {
        true => value,
        false => format!("ifNull({value}, defaultValueOfArgumentType(assumeNotNull({value})))"),
    }
}

fn value(property: &Property, table: &Table) -> Option<String> {
    match &property.origin {
        Origin::Column(column)
            if property.kind == PropertyKind::Enum
                && table.integers.contains(&column.to_string()) =>
        {
            let (numbers, labels) =
                (list(property.labels.keys()), list(property.labels.values().map(text)));
            let column = name(&column.value);
            Some(format!(
                "if(isNull({column}), NULL, transform(assumeNotNull({column}), [{numbers}], [{labels}], 'unknown'))"
            ))
        }
        Origin::Column(column) => Some(name(&column.value)),
        Origin::Expression(expression) if property.name.as_str() == "id" => {
            Some(format!("toInt64(sipHash64({}))", expression.text()))
        }
        Origin::Expression(expression) => Some(expression.text().to_owned()),
        Origin::CompositeKey(columns) => {
            let texts = columns.iter().map(|it| format!("toString({})", name(&it.value)));
            Some(format!("toInt64(sipHash64({}))", list(texts)))
        }
        Origin::Virtual => None,
    }
}

/// `values` is searched for the columns that it takes from each join.
fn joins(lake: &str, all: &[Join], values: &str) -> String {
    all.iter().map(|it| join(lake, it, values)).collect()
}

fn join(lake: &str, join: &Join, values: &str) -> String {
    let alias = &join.name.value;
    let pieces = values.split(&format!("{alias}.")).skip(1).map(str::to_owned).collect::<Vec<_>>();
    let used: BTreeSet<_> = pieces
        .iter()
        .filter_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_').next())
        .collect();
    if used.is_empty() {
        return String::new();
    }
    let columns = used.iter().map(|column| match join.many {
        true => format!("arraySort(groupUniqArray({column})) AS `{alias}.{column}`"),
        false => format!("any(toNullable({column})) AS `{alias}.{column}`"),
    });
    let (theirs, ours) =
        (list(join.on.iter().map(|it| &it.0.value)), list(join.on.iter().map(|it| &it.1.value)));
    let filter = join.source.filter.as_ref().map_or("true", |it| it.text());
    format!(
        " LEFT JOIN (SELECT ({theirs}) AS _on_{alias}, {} FROM {lake}.{} FINAL WHERE {filter} GROUP BY _on_{alias}) AS _{alias} \
         ON _on_{alias} = ({ours})",
        list(columns),
        join.source.table.value,
    )
}
