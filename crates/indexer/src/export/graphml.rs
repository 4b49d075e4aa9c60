//! GraphML.

use std::fmt::Write;

use ontograph_ontology::PropertyKind;
use ontograph_planner::Field;
use ontograph_warehouse::xml::{escape, is_forbidden};
use serde_json::Value;

use super::names;
use super::text::{NodeId, TextFormat};

pub(super) const TAIL: &str = "</graph>\n</graphml>\n";

#[derive(Default)]
pub(super) struct GraphMl {
    /// Declared before the graph. A key's id is its position.
    keys: Vec<Key>,
    /// The name of the attribute that holds a node's type.
    node_kind: String,
    /// The `<data>` element with the type of the rows being written.
    kind: String,
    /// The key of each of their fields.
    fields: Vec<(usize, PropertyKind)>,
    edges: u64,
    respelled: u64,
}

/// Types that agree about a property's name and type share its key.
#[derive(PartialEq)]
struct Key {
    element: &'static str,
    name: String,
    data_type: &'static str,
}

impl TextFormat for GraphMl {
    const EXTENSION: &str = "xml";

    fn begin_nodes(&mut self, kind: &str, fields: &[Field], _: &mut String) {
        self.begin("node", self.node_kind.clone(), kind, fields);
    }

    fn begin_edges(&mut self, kind: &str, fields: &[Field], _: &mut String) {
        self.begin("edge", "relationship_kind".into(), kind, fields);
    }

    fn node(&mut self, id: NodeId<'_>, values: &[Value], out: &mut String) {
        let _ = write!(out, r#"<node id="{}">"#, escape(&id.to_string()));
        self.data(values, out);
        *out += "</node>\n";
    }

    fn edge(&mut self, ends: [NodeId<'_>; 2], values: &[Value], out: &mut String) {
        let [source, target] = ends.map(|end| escape(&end.to_string()));
        // Without an id, networkx merges parallel edges that agree in a property called `key`.
        let _ = write!(out, r#"<edge id="e{}" source="{source}" target="{target}">"#, self.edges);
        self.edges += 1;
        self.data(values, out);
        *out += "</edge>\n";
    }

    fn respelled(&self) -> u64 {
        self.respelled
    }
}

impl GraphMl {
    /// Takes the names of all nodes' properties, so that `node_kind` can avoid them.
    pub fn new<'a>(properties: impl Iterator<Item = &'a str>) -> Self {
        let names = names::fitted(properties.chain(["node_kind"]), str::to_owned, str::to_owned);
        Self { node_kind: names.into_iter().next_back().unwrap_or_default(), ..Self::default() }
    }

    /// What precedes the nodes and edges. It is known once they have been written.
    pub fn head(&self) -> String {
        let mut head = String::from(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n",
        );
        for (id, Key { element, name, data_type }) in self.keys.iter().enumerate() {
            let name = escape(name);
            let _ = writeln!(
                head,
                r#"<key id="d{id}" for="{element}" attr.name="{name}" attr.type="{data_type}"/>"#
            );
        }
        head + "<graph edgedefault=\"directed\">\n"
    }

    fn begin(&mut self, element: &'static str, kind_key: String, kind: &str, fields: &[Field]) {
        let key = self.declare(Key { element, name: kind_key, data_type: "string" });
        self.kind = format!(r#"<data key="d{key}">{}</data>"#, escape(kind));
        let keys = fields.iter().map(|field| {
            let key = Key { element, name: field.name.clone(), data_type: data_type(field) };
            (self.declare(key), field.kind)
        });
        self.fields = keys.collect();
    }

    fn declare(&mut self, key: Key) -> usize {
        self.keys.iter().position(|known| *known == key).unwrap_or_else(|| {
            self.keys.push(key);
            self.keys.len() - 1
        })
    }

    fn data(&mut self, values: &[Value], out: &mut String) {
        *out += &self.kind;
        for ((key, kind), value) in self.fields.iter().zip(values) {
            let text = match value {
                Value::String(text) => {
                    self.respelled += u64::from(text.contains(is_forbidden));
                    escape(text)
                }
                Value::Array(items) => escape(&json_list(*kind, items)),
                _ => continue,
            };
            let _ = write!(out, r#"<data key="d{key}">{text}</data>"#);
        }
    }
}

/// GraphML has no lists, dates or decimals.
fn data_type(field: &Field) -> &'static str {
    match field.kind {
        _ if field.list => "string",
        PropertyKind::Int64 => "long",
        PropertyKind::Float64 => "double",
        PropertyKind::Boolean => "boolean",
        _ => "string",
    }
}

fn json_list(kind: PropertyKind, items: &[Value]) -> String {
    let is_literal = |text: &str| match kind {
        PropertyKind::Int64 | PropertyKind::Boolean => true,
        PropertyKind::Float64 => text.parse().is_ok_and(f64::is_finite),
        _ => false,
    };
    let items = items.iter().map(|item| match item {
        Value::String(text) if is_literal(text) => text.clone(),
        // JSON escapes all else that XML cannot hold.
        _ => item.to_string().replace('\u{fffe}', r"\ufffe").replace('\u{ffff}', r"\uffff"),
    });
    format!("[{}]", items.collect::<Vec<_>>().join(","))
}
