//! Finds out whether ClickHouse keeps a property from a tenant.

use ontograph_ontology::Located;

use super::graph::Graph;
use crate::Failure;
use crate::failure::{At, unknown};

pub(super) const ACCESS_DENIED: u32 = 497;

/// A line for each of the properties that the reader can read after all.
pub(super) async fn readable(
    graph: &Graph<'_>,
    owner: &Located<String>,
    properties: &[Located<String>],
) -> Result<Vec<String>, Failure> {
    let ontology = graph.ontology;
    let nodes = ontology.nodes.iter().map(|it| (it.name.as_str(), &it.table, &it.properties));
    let edges =
        ontology.relationships.iter().map(|it| (it.name.as_str(), &it.view, &it.properties));
    let types: Vec<_> = nodes.chain(edges).collect();
    let found = types.iter().find(|it| it.0 == owner.as_str());
    let missing = || unknown("node type or relationship", owner, types.iter().map(|it| it.0));
    let (_, view, declared) = found.ok_or_else(missing).at(&owner.location)?;

    let mut lines = Vec::new();
    for property in properties {
        let known = || declared.iter().map(|it| it.name.as_str());
        if known().all(|it| it != property.as_str()) {
            return Err(unknown("property", property, known())).at(&property.location);
        }
        let (column, view) = (sql::name(&property.value), sql::table(graph.database, view));
        match graph.reader.execute(format!("SELECT {column} FROM {view} LIMIT 1")).await {
            Ok(_) => lines.push(format!("  {}: `{}` is not hidden", owner.value, property.value)),
            Err(error) if error.code() == Some(ACCESS_DENIED) => {}
            Err(error) => return Err(error).at(&property.location),
        }
    }
    Ok(lines)
}
