//! CSV as `neo4j-admin database import` reads it.

use ontograph_ontology::PropertyKind;
use ontograph_planner::Field;
use serde_json::Value;

use super::text::{NodeId, TextFormat};
use super::{Exported, Kind, names};

pub(super) const SCRIPT: &str = "import.sh";

/// Neo4j has no way to escape its array delimiter, so ours is the one that text is least likely
/// to hold: ASCII's unit separator.
const DELIMITER: char = '\u{1f}';
/// In a header these introduce a type, an id space or options.
const HEADER_MARKS: [char; 5] = [':', '(', ')', '{', '}'];

#[derive(Default)]
pub(super) struct Neo4j {
    /// The label or the type of the rows being written.
    kind: String,
    respelled: u64,
}

impl TextFormat for Neo4j {
    const EXTENSION: &str = "csv";

    fn begin_nodes(&mut self, kind: &str, fields: &[Field], out: &mut String) {
        self.begin(":ID,:LABEL", kind, fields, out);
    }

    fn begin_edges(&mut self, kind: &str, fields: &[Field], out: &mut String) {
        self.begin(":START_ID,:END_ID,:TYPE", kind, fields, out);
    }

    fn node(&mut self, id: NodeId<'_>, values: &[Value], out: &mut String) {
        self.row(&[id], values, out);
    }

    fn edge(&mut self, ends: [NodeId<'_>; 2], values: &[Value], out: &mut String) {
        self.row(&ends, values, out);
    }

    fn respelled(&self) -> u64 {
        self.respelled
    }
}

impl Neo4j {
    fn begin(&mut self, identity: &str, kind: &str, fields: &[Field], out: &mut String) {
        self.kind = kind.into();
        let written = fields.iter().map(|field| field.name.as_str());
        let names = names::fitted(written, |name| name.replace(HEADER_MARKS, "_"), str::to_owned);
        *out += identity;
        for (field, name) in fields.iter().zip(names) {
            if name != field.name {
                let written = &field.name;
                tracing::warn!(
                    "`{written}` of {kind} is `{name}`, since Neo4j's header cannot hold it"
                );
            }
            let list = if field.list { "[]" } else { "" };
            out.push(',');
            quote(&format!("{name}:{}{list}", data_type(field.kind)), out);
        }
        out.push('\n');
    }

    fn row(&mut self, ids: &[NodeId<'_>], values: &[Value], out: &mut String) {
        for id in ids {
            quote(&id.to_string(), out);
            out.push(',');
        }
        quote(&self.kind, out);
        for value in values {
            out.push(',');
            // Neo4j takes `""` for empty text, and an empty field for no property.
            match value {
                Value::String(text) => quote(text, out),
                Value::Array(items) if !items.is_empty() => quote(&self.join(items), out),
                _ => {}
            }
        }
        out.push('\n');
    }

    fn join(&mut self, items: &[Value]) -> String {
        let mut joined = String::new();
        for item in items.iter().filter_map(Value::as_str) {
            if item.contains(DELIMITER) {
                self.respelled += 1;
                joined += &item.replace(DELIMITER, &DELIMITER.escape_unicode().to_string());
            } else {
                joined += item;
            }
            joined.push(DELIMITER);
        }
        joined.pop();
        joined
    }
}

fn quote(text: &str, out: &mut String) {
    out.push('"');
    *out += &text.replace('"', "\"\"");
    out.push('"');
}

fn data_type(kind: PropertyKind) -> &'static str {
    match kind {
        PropertyKind::Int64 => "long",
        PropertyKind::Float64 => "double",
        PropertyKind::Boolean => "boolean",
        PropertyKind::Date => "date",
        PropertyKind::Timestamp => "datetime",
        // Neo4j has no decimal, and a double would round it.
        PropertyKind::Decimal => "string",
        PropertyKind::String | PropertyKind::Enum | PropertyKind::Uuid | PropertyKind::Json => {
            "string"
        }
    }
}

/// For a shell in the export's folder, wherever that has been copied to.
pub(super) fn command(types: &[Exported]) -> String {
    let start = format!(
        "neo4j-admin database import full \"${{NEO4J_DATABASE:-neo4j}}\" \\\n  \
         --array-delimiter=U+{:04X} --multiline-fields=true --legacy-style-quoting=false",
        u32::from(DELIMITER)
    );
    let files = types.iter().filter(|it| it.rows > 0).filter_map(|it| {
        let option = if it.kind == Kind::Node { "nodes" } else { "relationships" };
        Some(format!(" \\\n  --{option}=\"$PWD\"/{}", it.file.as_ref()?))
    });
    [start].into_iter().chain(files).collect()
}

pub(super) fn script(command: &str) -> String {
    format!("#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit\n{command} \"$@\"\n")
}
