//! The ends of an edge, which are compared as `Job 1`.

use std::collections::HashMap;

use ontograph_ontology::yaml::Value;

use super::{graph::Graph, view::View};
use crate::{Cause, json};

const FORMS: &str = "write an edge's end as a type and an id, `Job 1`, or where the id is a hash, \
                     as a type and properties, `{ Customer: { code: ALFKI } }`";

pub(super) async fn expected(graph: &Graph<'_>, written: &Value) -> Result<String, Cause> {
    let malformed = || Cause::Invalid(FORMS.to_owned());
    match written {
        Value::Text(text) => {
            let (name, id) = text.rsplit_once(' ').ok_or_else(malformed)?;
            let id: i64 = id.parse().map_err(|_| malformed())?;
            Ok(format!("{} {id}", graph.node(name.trim_end())?.name.value))
        }
        Value::Map(entries) => match entries.as_slice() {
            [(name, Value::Map(properties))] => look_up(graph, name, properties).await,
            _ => Err(malformed()),
        },
        _ => Err(malformed()),
    }
}

/// Takes the id from the node itself, so an edge passes only if it really leads there. A tenant
/// may see the edge and not the node.
async fn look_up(
    graph: &Graph<'_>,
    name: &str,
    properties: &[(String, Value)],
) -> Result<String, Cause> {
    let view = View::read(&graph.as_owner(), &graph.node(name)?.table).await?;
    let mut rows: Vec<_> = view.rows.iter().collect();
    for (column, value) in properties {
        let cell = view.expected(column, value)?;
        rows.retain(|row| row.get(column) == Some(&cell));
    }
    let ids: Vec<_> = rows.iter().filter_map(|row| row.get("id")).collect();
    match ids.as_slice() {
        [id] => Ok(format!("{name} {id}")),
        _ => {
            let wanted = json::object(properties.iter().map(|(key, it)| (key.as_str(), it)));
            let found = ids.len();
            Err(Cause::Invalid(format!("one {name} must have {wanted}, but {found} have")))
        }
    }
}

/// Gives a stored edge its `from` and `to`.
pub(super) fn add_stored(row: &mut HashMap<String, String>) {
    for (end, side) in [("from", "source"), ("to", "target")] {
        let kind = row.get(&format!("{side}_kind"));
        let kind = kind.and_then(|kind| serde_json::from_str::<String>(kind).ok());
        if let Some((kind, id)) = kind.zip(row.get(&format!("{side}_id"))) {
            row.insert(end.to_owned(), format!("{kind} {id}"));
        }
    }
}
