//! A world's ontology, as the JSON of its files.

use serde_json::{Value, json};

use super::design::{Design, Filter, HIDDEN, TEXT};
use super::schema::{
    Allow, CHOICES, Condition, Form, Kind, Mapping, Node, Origin, Placement, Reference, Renames,
    Source,
};
use super::table::Table;
use super::types::Conversion;
use crate::values::rules;

/// Each file's path and content, once `renames` are made.
pub fn files(design: &Design, renames: Renames) -> Vec<(String, Value)> {
    let writer = Writer { design, renames };
    let edge_file = |old| format!("edges/{}.yaml", renames.name(old).to_lowercase());
    let mut files = vec![("schema.yaml".to_owned(), json!({ "settings": writer.settings() }))];
    for node in design.schema.nodes() {
        files.push((format!("nodes/{}.yaml", node.kind.name().to_lowercase()), writer.node(node)));
    }
    files.extend(design.links.iter().map(|it| (edge_file("LINK"), writer.link(it))));
    files
        .extend(renames.parent.then(|| (edge_file("PARENT"), json!({ "renamed_from": "PARENT" }))));
    files.extend(design.has_query.then(|| ("nodes/child.yaml".to_owned(), writer.child())));
    files
}

struct Writer<'a> {
    design: &'a Design,
    renames: Renames,
}

impl Writer<'_> {
    fn settings(&self) -> Value {
        let mut settings = json!({});
        if self.design.has_preset {
            settings["etl"] = json!({ "preset": "debezium" });
        }
        if self.design.has_paths {
            settings["hierarchy"] = json!({ "table": "spaces" });
        }
        self.allowing(Allow::Settings, settings)
    }

    fn allowing(&self, place: Allow, mut keys: Value) -> Value {
        if self.design.schema.allow == Some(place) {
            keys["allow"] = json!(["whole-query"]);
        }
        keys
    }

    fn renamed(&self, old: &str, mut keys: Value) -> Value {
        if self.renames.name(old) != old {
            keys["renamed_from"] = old.into();
        }
        keys
    }

    fn child(&self) -> Value {
        let child = json!({
            "node_type": "Child",
            "properties": { "id": { "type": "int64" }, "label": { "type": "string" } },
            "etl": {
                "type": "query", "scope": "global",
                "select": "child.id AS id, parent.label AS label",
                "from": "items child INNER JOIN items parent ON child.a = parent.id",
                "version": "child.version", "deleted": "child.deleted",
            },
        });
        self.allowing(Allow::Child, child)
    }

    fn node(&self, node: &Node) -> Value {
        let mut properties = self.properties(node);
        let etl = match &node.sources[..] {
            [source] => {
                for (name, origin) in self.overrides(node, source) {
                    let (key, text) = match &origin {
                        Value::Object(keys) => {
                            keys.iter().next().map(|(key, it)| (key.as_str(), it)).unwrap()
                        }
                        column => ("source", column),
                    };
                    let property = properties[name].as_object_mut().unwrap();
                    property.remove("source");
                    property.insert(key.into(), text.clone());
                }
                self.node_source(node, source)
            }
            sources => Value::from_iter(sources.iter().map(|source| {
                let (mut etl, overrides) =
                    (self.node_source(node, source), self.overrides(node, source));
                if !overrides.is_empty() {
                    etl["properties"] = Value::from_iter(overrides);
                }
                etl
            })),
        };
        let name = self.renames.name(node.kind.name());
        let mut file = json!({ "node_type": name, "properties": properties, "etl": etl });
        if node.placement == Placement::Tenant {
            file["tenant_column"] = self.renames.name("mark").into();
        }
        match node.kind {
            Kind::Item => self.allowing(Allow::Item, self.renamed("Item", file)),
            Kind::Peer => file,
        }
    }

    fn properties(&self, node: &Node) -> Value {
        let (design, schema) = (self.design, &self.design.schema);
        let mut properties = json!({ "id": { "type": "int64" } });
        let mark = schema.shows_marks.then_some(("mark", schema.marks.property_type()));
        for (old, kind) in [("label", "string")].into_iter().chain(mark) {
            let (name, mut property) = (self.renames.name(old), json!({ "type": kind }));
            if name != old {
                property["source"] = old.into();
            }
            properties[name] = self.renamed(old, property);
        }
        let path = match node.placement {
            Placement::Stored | Placement::Tenant => None,
            Placement::OwnPath => Some(("expr", "concat(toString(n + 1), '/')")),
            Placement::JoinedPath if design.has_paths => Some(("source", "note.traversal_path")),
            Placement::JoinedPath => Some(("expr", "concat(toString(note.n + 1), '/')")),
        };
        path.inspect(|(key, text)| {
            properties["traversal_path"] = json!({ "type": "string", *key: text })
        });
        if node.kind == Kind::Peer {
            return properties;
        }
        let computed = [
            (design.divides, "share", "int64", "intDiv(100, n)".to_owned()),
            (design.adds_days, "due", "date", "DATE_ADD(born, INTERVAL 10 DAY)".to_owned()),
            (design.has_heredoc, "text", "string", format!("$${TEXT}$$")),
        ];
        for (_, name, kind, expression) in computed.into_iter().filter(|it| it.0) {
            properties[name] = json!({ "type": kind, "expr": expression });
        }
        if let Some(Conversion { kind, .. }) = design.value {
            properties["value"] = rules::property(kind);
        }
        if schema.document.is_some() {
            properties["doc"] = json!({ "type": "json" });
        }
        if design.notes.is_some() {
            properties["noted"] = self.noted();
        }
        properties
    }

    fn noted(&self) -> Value {
        match self.design.joins_many {
            true => json!({ "type": "int64[]", "source": "note.n" }),
            false => json!({ "type": "int64", "source": "note.n", "nullable": true }),
        }
    }

    /// The properties that this source does not find where their definitions say.
    fn overrides(&self, node: &Node, source: &Source) -> Vec<(&str, Value)> {
        let design = self.design;
        let origin = |origin, column: &str, expression: &str| match origin {
            Origin::Namesake => None,
            Origin::Column => Some(json!(column)),
            Origin::Computed => Some(json!({ "expr": expression })),
            Origin::Joined => Some(json!({ "source": "note.mark" })),
            Origin::Absent => Some(Value::Null),
        };
        let absent = |is_so: bool| {
            (is_so && node.kind == Kind::Item && !source.is_main).then_some(Value::Null)
        };
        let overrides = [
            ("id", source.negates.then(|| json!({ "expr": "-id" }))),
            ("label", origin(source.label, "shelf", "upper(label)")),
            ("mark", origin(source.mark, "wish", "if(n = 1, NULL, mark)")),
            ("share", absent(design.divides)),
            ("value", absent(design.value.is_some())),
            ("noted", absent(design.notes.is_some() && !source.joins)),
        ];
        overrides.into_iter().filter_map(|(old, it)| Some((self.renames.name(old), it?))).collect()
    }

    fn node_source(&self, node: &Node, source: &Source) -> Value {
        let design = self.design;
        let mut etl = self.source(design.table(source.role).unwrap());
        if node.placement == Placement::Tenant && design.has_paths {
            etl["scope"] = "global".into();
        }
        let filter = match design.filter {
            _ if !source.is_main => source.condition.map(|it| self.condition(it).into()),
            Filter::None => None,
            Filter::Plain => Some(format!("n != {HIDDEN}")),
            Filter::Subquery => Some("n NOT IN (SELECT banned FROM bans)".into()),
            Filter::Lookup => Some("joinGet('bans', 'yes', n) = 0".into()),
        };
        filter.inspect(|it| etl["where"] = json!(it));
        for (at, mapping) in source.mappings.iter().enumerate() {
            let (column, mapping) = self.mapping(mapping);
            let listed = &mut etl["edges"][column.map_or(format!("reference_{at}"), String::from)];
            *listed = match listed.take() {
                Value::Null => mapping,
                Value::Array(earlier) => earlier.into_iter().chain([mapping]).collect(),
                earlier => json!([earlier, mapping]),
            };
        }
        if design.joins(source) {
            etl["joins"] = self.joins("id");
        }
        if design.cites(source) {
            let item = self.renames.name("Item");
            etl["edges"]["note.b"] = json!({ "to": item, "as": "CITES", "array": true });
        }
        etl
    }

    fn joins(&self, column: &str) -> Value {
        let mut join = self.source(self.design.notes.as_ref().unwrap());
        (join["on"], join["many"]) = (json!({ "a": column }), self.design.joins_many.into());
        json!({ "note": join })
    }

    fn condition(&self, condition: Condition) -> &'static str {
        match condition {
            Condition::Number => "n != 2",
            Condition::Ends => "a != b",
            Condition::Note if self.design.joins_many => "length(note.n) != 1",
            Condition::Note => "note.n != 2",
        }
    }

    /// With its column, unless it has an `expr`.
    fn mapping(&self, mapping: &Mapping) -> (Option<&'static str>, Value) {
        let (column, mut keys) = self.reference(mapping.reference, "to");
        match mapping.relationship {
            Some(name) => keys["as"] = self.renames.name(name).into(),
            None => {
                let choices = CHOICES.into_iter().enumerate();
                let choice =
                    |(at, name)| (self.design.schema.marks.text(at), self.renames.name(name));
                (keys["as_column"], keys["as_mapping"]) =
                    ("mark".into(), choices.map(choice).collect());
            }
        }
        mapping.condition.inspect(|it| keys["where"] = self.condition(*it).into());
        if mapping.is_incoming {
            keys["direction"] = "incoming".into();
        }
        (column, keys)
    }

    /// The keys that a mapping and an end share. `far_key` is the one that names the far type.
    fn reference(&self, reference: Reference, far_key: &str) -> (Option<&'static str>, Value) {
        let [item, far] = [Kind::Item, reference.far].map(|it| self.renames.name(it.name()));
        let mut keys = match reference.has_type_column {
            true => {
                json!({ format!("{far_key}_column"): "since", "type_mapping": { "0": item, "1": far } })
            }
            false => json!({ far_key: far }),
        };
        if reference.is_by_mark {
            keys["by"] = self.renames.name("mark").into();
        }
        if reference.zero_is_null {
            keys["zero_is_null"] = true.into();
        }
        let (first, second) = if reference.is_by_mark { ("wish", "mark") } else { ("a", "b") };
        let is_mixed = reference.is_by_mark && self.design.schema.marks.are_spelled;
        let like_first = if is_mixed { "toString(mark)" } else { second };
        let expression = match reference.form {
            Form::First => return (Some(first), keys),
            Form::Second => return (Some(second), keys),
            Form::Negated => format!("-{first}"),
            Form::Either => format!("if(n > 2, {first}, {like_first})"),
            Form::Noted => format!("if(n > 1, note.{second}, {second})"),
            Form::Array => {
                keys["array"] = true.into();
                format!("[{first}, {like_first}]")
            }
            Form::Pieces => {
                keys["delimiter"] = "|".into();
                format!(
                    "concat(ifNull(toString({first}), ''), '|', ifNull(toString({second}), ''))"
                )
            }
        };
        keys["expr"] = expression.into();
        (None, keys)
    }

    fn link(&self, table: &Table) -> Value {
        let (design, link) = (self.design, &self.design.schema.link);
        let mut etl = if link.is_query { self.link_query(table) } else { self.source(table) };
        for (key, end) in [("from", link.from), ("to", link.to)] {
            let (column, mut keys) = self.reference(end, "type");
            column.inspect(|it| keys["id"] = json!(it));
            etl[key] = keys;
        }
        let filter = (design.filter != Filter::None).then(|| format!("n != {HIDDEN}"));
        link.condition
            .map(|it| self.condition(it).into())
            .or(filter)
            .inspect(|it| etl["where"] = json!(it));
        if link.joins {
            etl["joins"] = self.joins("a");
        }
        if let Some(origin) = link.tenant {
            etl["tenant_column"] =
                if origin == Origin::Joined { "note.mark" } else { "mark" }.into();
            if design.has_paths {
                etl["scope"] = "global".into();
            }
        }
        let mut file = json!({ "etl": etl });
        if design.links_have_weights {
            file["properties"] = json!({ "n": { "type": "int64" } });
            if link.joins {
                file["properties"]["noted"] = self.noted();
            }
        }
        design.parallel.inspect(|it| file["parallel"] = (*it).into());
        self.renamed("LINK", file)
    }

    /// Where a query can read the items too, it keeps the links whose `b` is a current item.
    fn link_query(&self, table: &Table) -> Value {
        let design = self.design;
        let path = design.has_paths.then_some("traversal_path");
        let columns = ["id", "since", "a", "b", "n", "mark", "wish", "seq"].into_iter().chain(path);
        let select: Vec<_> = columns.map(|it| format!("link.{it} AS {it}")).collect();
        let join = if design.has_query { " INNER JOIN items item ON link.b = item.id" } else { "" };
        let mut query = json!({ "type": "query", "select": select.join(", "), "source": format!("links link{join}") });
        if table.is_versioned() {
            query["version"] = "link.version".into();
        }
        if design.has_preset {
            query["deleted"] = "link.deleted".into();
        }
        query
    }

    fn source(&self, table: &Table) -> Value {
        let mut source = json!({ "source": table.name() });
        for (is_named, mark) in [(table.names_version, "version"), (table.names_deleted, "deleted")]
        {
            if is_named && !self.design.has_preset {
                source[mark] = mark.into();
            }
        }
        table.key().inspect(|key| source["key"] = json!(key));
        if table.gives_order() {
            source["order_by"] = json!(table.sorting);
        }
        source
    }
}
