//! JSON Schemas for editors, derived from the types that the files are read into.

use std::borrow::Cow;

use schemars::{
    JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings, json_schema,
    transform::transform_subschemas,
};
use serde_json::json;

use crate::{
    Located, raw,
    yaml::{Entries, Value},
};

/// The name and the text of a schema for each kind of file.
pub fn json_schemas() -> Vec<(&'static str, String)> {
    vec![
        ("schema.json", text::<raw::SchemaFile>("An ontology's schema.yaml")),
        ("node.json", text::<raw::NodeFile>("A node type")),
        ("edge.json", text::<raw::EdgeFile>("A relationship")),
        ("query.json", text::<raw::QueryFile>("A named query")),
        ("rollup.json", text::<raw::RollupFile>("A rollup")),
    ]
}

fn text<T: JsonSchema>(title: &str) -> String {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), title.into());
    loosen(&mut schema);
    format!("{:#}\n", schema.as_value())
}

/// Admits the other spellings that the YAML reader takes for each type.
fn loosen(schema: &mut Schema) {
    transform_subschemas(&mut loosen, schema);
    schema.remove("default");
    schema.remove("format");
    let Some(types) = schema.get("type").cloned().filter(|_| schema.get("enum").is_none()) else {
        return;
    };
    let mut types = types.as_array().cloned().unwrap_or_else(|| vec![types]);
    match types.first().and_then(|it| it.as_str()) {
        Some("string") => types.extend([json!("number"), json!("boolean")]),
        Some("object" | "array") if !types.contains(&json!("null")) => types.push(json!("null")),
        Some("boolean") => {
            let words = json!({ "enum": ["yes", "no", "on", "off"] });
            *schema = json_schema!({ "anyOf": [schema.as_value(), words] });
            return;
        }
        _ => {}
    }
    schema.insert("type".into(), types.into());
    if let Some(item) = schema.get("items").cloned() {
        *schema = json_schema!({ "anyOf": [schema.as_value(), item] });
    }
}

impl<T: JsonSchema> JsonSchema for Located<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Located_{}", T::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

impl<V: JsonSchema, K> JsonSchema for Entries<V, K> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Entries_{}", V::schema_id()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "object", "additionalProperties": generator.subschema_for::<V>() })
    }
}

impl JsonSchema for Value {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        true.into()
    }
}
