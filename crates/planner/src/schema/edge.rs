//! An edge table, its views, and the claims on its shared edges.

use ontograph_ontology::{EdgeTable, Ontology, Property, Relationship, TableName};
use sql::{Relation, Select, union};

use super::edge_kinds::foreign_edges;
use super::{Column, LiveRows, PATH, PATH_TYPE, Table, View, property_type, stored_properties};
use crate::names::layout::{Layout, Own};

/// The columns that identify an edge, in the order of the views.
pub(crate) const EDGE_KEY: [&str; 6] =
    [PATH, "relationship_kind", "source_id", "source_kind", "target_id", "target_kind"];

/// One partition for each kind of edge, so that a migration can take over the unchanged ones.
const PARTITION: &str = "relationship_kind, source_kind, target_kind";

/// The kinds come last: they are the same throughout a part, and comparing them costs time.
const SORT_KEY: [&str; 6] =
    [PATH, "source_id", "target_id", "relationship_kind", "source_kind", "target_kind"];

pub(crate) fn is_of_edges(table: &Table) -> bool {
    EDGE_KEY.iter().all(|name| table.column(name).is_some())
}

fn relationships_in<'a>(
    ontology: &'a Ontology,
    table: &'a TableName,
) -> impl Iterator<Item = &'a Relationship> {
    ontology.relationships.iter().filter(move |relationship| relationship.table == *table)
}

/// Relationships share a property's column, unless they disagree about its type.
pub(crate) fn property_column(
    ontology: &Ontology,
    relationship: &Relationship,
    property: &Property,
) -> String {
    let types_differ = relationships_in(ontology, &relationship.table)
        .flat_map(|other| stored_properties(&other.properties))
        .filter(|other| other.name.value == property.name.value)
        .any(|other| property_type(other) != property_type(property));
    match types_differ {
        true => format!("{}_{}", relationship.view, property.name.value),
        false => property.name.to_string(),
    }
}

fn columns(ontology: &Ontology, table: &EdgeTable) -> Vec<Column> {
    let identity = EDGE_KEY.map(|name| match name.ends_with("_id") {
        true => Column::new(name, "Int64").codec("Delta, LZ4"),
        false => Column::new(name, PATH_TYPE),
    });
    let properties = relationships_in(ontology, &table.name).flat_map(|relationship| {
        stored_properties(&relationship.properties).map(move |property| {
            Column::new(property_column(ontology, relationship, property), property_type(property))
        })
    });
    let declared = table.storage.columns.iter().filter(|it| !it.name.as_str().starts_with('_'));
    let declared =
        declared.filter_map(|it| Some(Column::new(it.name.as_str(), it.data_type.as_ref()?)));
    let mut columns = identity.to_vec();
    for column in properties.chain(declared) {
        if columns.iter().all(|other| other.name != column.name) {
            columns.push(column);
        }
    }
    columns
}

pub(crate) fn edge_table(ontology: &Ontology, edges: &EdgeTable, layout: &Layout) -> Table {
    let name = layout.physical(&edges.name);
    let mut table = Table::stamped(&layout.database, name, columns(ontology, edges));
    table = match &edges.sort_key {
        Some(key) => table.sorted_by(key),
        None => table.sorted_by(SORT_KEY),
    };
    table = match &edges.storage.partition_by {
        Some(own) => table.partitioned_by(format!("{PARTITION}, {}", own.text())),
        None => table.partitioned_by(PARTITION),
    };
    for end in ["source_id", "target_id"] {
        if edges.storage.indexes.iter().all(|index| index.column.as_str() != end) {
            table = table.indexed(&format!("_og_by_{end}"), end, "bloom_filter(0.002)", 1);
        }
    }
    table.indexed_by_stamp().tuned(&edges.storage).behind_view(layout, &edges.name)
}

/// Lists the rows that support each edge that more than one row can yield.
pub(crate) fn claims_table(ontology: &Ontology, edges: &EdgeTable, layout: &Layout) -> Table {
    let mut columns = edge_table(ontology, edges, layout).columns;
    columns.retain(|column| !super::STAMP.contains(&column.name.as_str()));
    columns.extend([
        Column::new("_og_definition", PATH_TYPE),
        Column::new("_og_key", "Int128"),
        Column::new("_og_version", "Int128"),
    ]);
    let supporter = ["_og_definition", "_og_key"];
    Table::stamped(&layout.database, layout.own(Own::Claims, edges.name.as_str()), columns)
        .showing_tombstones()
        .partitioned_by(PARTITION)
        .sorted_by(SORT_KEY.into_iter().chain(supporter))
        .sharded(layout, Own::Claims, edges.name.as_str())
}

/// What a sibling's claim has before its consumer's name: the hash of its row.
pub(crate) const CLAIMING_ROW: &str = "extract(CAST(_og_definition, 'String'), '^ [0-9A-F]+ ')";

pub(crate) fn claiming_consumer() -> String {
    format!("substring(CAST(_og_definition, 'String'), length({CLAIMING_ROW}) + 1)")
}

pub(super) fn views(ontology: &Ontology, rows: &LiveRows<'_>) -> Vec<View> {
    let edges = |table| rows.of(table).items(EDGE_KEY);
    let whole = ontology.edge_tables.iter().map(|it| rows.view(&it.name, edges(&it.name)));
    let single = ontology.relationships.iter().map(|relationship| {
        let properties = stored_properties(&relationship.properties).map(|property| {
            let column = property_column(ontology, relationship, property);
            match column == property.name.as_str() {
                true => sql::name(column),
                false => format!("{} AS {}", sql::name(column), sql::name(&property.name.value)),
            }
        });
        let properties: Vec<_> = properties.collect();
        // An edge's id leaves out the path, so that a move keeps it.
        let shown = |edges: Select, row: &[&str]| {
            let id = format!("toInt64(cityHash64({}))", sql::list(EDGE_KEY[1..].iter().chain(row)));
            let id =
                relationship.has_edge_id().then(|| format!("{id} AS {}", Relationship::EDGE_ID));
            (edges.items(&properties).items(id))
                .filter(format!("relationship_kind = {}", sql::text(&relationship.name.value)))
        };
        let table = ontology.edge_tables.iter().find(|it| it.name == relationship.table);
        let Some(table) = table.filter(|_| relationship.is_parallel) else {
            return rows.view(&relationship.view, shown(edges(&relationship.table), &[]));
        };
        let claims = rows.stored_in(&table.name, &claims_table(ontology, table, rows.layout));
        let claimed = shown(claims.items(EDGE_KEY), &["_og_definition", "_og_key"]);
        // Others write to the edge table, and make no claims.
        let theirs = foreign_edges(ontology, relationship);
        let theirs = theirs.map(|condition| shown(edges(&table.name), &[]).filter(condition));
        let query = match theirs {
            Some(theirs) => {
                Select::from(Relation::from(union([claimed, theirs])).aliased("_og_rows")).item("*")
            }
            None => claimed,
        };
        rows.view(&relationship.view, query)
    });
    whole.chain(single).collect()
}

/// The tables of claims that views read.
pub(super) fn shown_claims(ontology: &Ontology, layout: &Layout) -> Vec<Table> {
    let tables = ontology.edge_tables.iter();
    let shown =
        tables.filter(|table| relationships_in(ontology, &table.name).any(|it| it.is_parallel));
    shown.map(|table| claims_table(ontology, table, layout)).collect()
}
