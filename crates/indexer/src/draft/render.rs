//! The draft as YAML, with a comment on each guess.

use std::collections::BTreeMap;

use ontograph_planner::emit::draft;

use super::LeftOut;
use super::keys::Key;
use super::probe::Overlap;
use super::properties::{self, Property, Reason};
use super::references::{Reference, Verdict};
use super::roles::{Drafted, Role};
use super::table::{Column, PLAIN_MARKS, Table};
use super::tenants::Tenancy;
use super::yaml::{self, File, scalar};

pub(super) fn files(all: &[Drafted<'_>], left_out: &[LeftOut]) -> BTreeMap<String, String> {
    let writer = Writer { all };

    let mut files = BTreeMap::from([("schema.yaml".to_owned(), writer.schema(left_out).0)]);
    for drafted in all {
        let (folder, file) = match &drafted.role {
            Role::Node(key) => ("nodes", writer.node(drafted, key)),
            Role::Join { ends, key } => ("edges", writer.join(drafted, ends, key.as_ref())),
        };
        files.insert(format!("{folder}/{}.yaml", drafted.name), file.0);
    }
    files
}

struct Writer<'a> {
    all: &'a [Drafted<'a>],
}

impl Writer<'_> {
    fn schema(&self, left_out: &[LeftOut]) -> File {
        let mut file = File::default();
        file.comment(0, "Drafted from the lake's tables. Read each line that starts with `Guess`.");
        for table in left_out {
            file.comment(0, format!("Left out {table}."));
        }
        file.line(0, "settings:");
        file.line(1, "table_prefix: gl_");
        file
    }

    fn node(&self, drafted: &Drafted<'_>, key: &Key) -> File {
        let table = drafted.table;
        let mut file = File::default();
        file.line(0, format!("node_type: {}", scalar(&drafted.node_type())));
        description(&mut file, table);
        self.tenant(&mut file, drafted, key);
        if key.columns.iter().filter_map(|it| table.column(it)).any(Column::is_secret) {
            file.comment(0, "The key looks like a secret, so only its hash is stored.");
            file.line(0, "allow: [hashed-id]");
        }
        file.line(0, "properties:");
        key_comment(&mut file, key);
        file.line(1, format!("id: {{ type: int64, source: {} }}", yaml::columns(&key.columns)));
        properties(&mut file, drafted);

        source(&mut file, table);
        if key.is_declared {
            file.line(1, format!("key: {}", yaml::columns(&key.columns)));
        }
        self.mappings(&mut file, drafted);
        lost_foreign_keys(&mut file, drafted);
        file
    }

    fn tenant(&self, file: &mut File, drafted: &Drafted<'_>, key: &Key) {
        let (column, reason) = match &drafted.tenancy {
            Tenancy::Member(column) => {
                (column, "each row belongs to a tenant, by this column's name")
            }
            Tenancy::Tenant(column) => (column, "each row is a tenant, and sees itself"),
            Tenancy::Unsafe(reason) => return unsafe_tenant(file, 0, reason),
            Tenancy::Absent => {
                return self.without_tenant(file, 0, "`shared: true`, or a `tenant_column`");
            }
        };
        let columns = vec![column.clone()];
        let is_id = columns == key.columns && properties::is_integer(drafted.table, key);
        if let Some(property) = drafted.property(&columns).or(is_id.then_some("id")) {
            file.guess(0, reason);
            file.line(0, format!("tenant_column: {}", scalar(property)));
        }
    }

    fn without_tenant(&self, file: &mut File, depth: usize, keys: &str) {
        if self.all.iter().any(|it| it.table.tenant().is_some()) {
            file.comment(depth, format!("No tenant sees these rows, unless you add {keys}."));
        }
    }

    fn mappings(&self, file: &mut File, drafted: &Drafted<'_>) {
        if drafted.mappings.iter().any(|(it, _)| it.is_accepted()) {
            file.line(1, "edges:");
        } else if !drafted.mappings.is_empty() {
            file.comment(1, "edges:");
        }
        let mut labelled: Vec<(&String, Vec<_>)> = Vec::new();
        for (reference, relationship) in &drafted.mappings {
            let label = if let [only] = &reference.columns[..] { only } else { relationship };
            match labelled.iter_mut().find(|it| it.0 == label) {
                Some((_, mappings)) => mappings.push((reference, relationship)),
                None => labelled.push((label, vec![(reference, relationship)])),
            }
        }
        for (label, mappings) in labelled {
            let (mut depth, mut start) = (2, format!("{}:", yaml::column(label)));
            if mappings.len() > 1 {
                file.line(depth, &start);
                (depth, start) = (3, "-".into());
            }
            for (reference, relationship) in mappings {
                self.evidence(file, depth, reference);
                let line = format!("{start} {{ {} }}", self.mapping(reference, relationship));
                if reference.is_accepted() {
                    file.line(depth, line);
                } else {
                    file.comment(depth, line);
                }
            }
        }
    }

    fn mapping(&self, reference: &Reference, relationship: &str) -> String {
        let (node, name) = (self.target(reference).0, scalar(&relationship.to_uppercase()));
        let mut keys = format!("to: {node}, as: {name}");
        if reference.columns.len() > 1 || reference.expression.is_some() {
            keys += &format!(", {}", value(reference, "columns"));
        }
        if reference.is_list {
            keys += ", array: true";
        }
        if let Some((column, value)) = &reference.only_if {
            keys += &format!(", where: {}", scalar(&draft::equals(column, value)));
        }
        keys + &self.matching(reference)
    }

    /// The keys that say which nodes a reference finds.
    fn matching(&self, reference: &Reference) -> String {
        let target = self.all.iter().find(|it| it.at == reference.target);
        let by = reference.by.as_ref().and_then(|columns| target?.sought_property(columns));
        let by = by.map(|property| format!(", by: {}", scalar(property))).unwrap_or_default();
        // Where a column holds zeros, they mean "none" unless a row has that key.
        by + match reference.overlap {
            Overlap { zeros: 0, .. } => "",
            Overlap { zeros_found: 0, .. } => ", zero_is_null: true",
            _ => ", zero_is_null: false",
        }
    }

    fn join(&self, drafted: &Drafted<'_>, ends: &[Reference; 2], key: Option<&Key>) -> File {
        let table = drafted.table;
        let mut file = File::default();
        let is_own = |name: &String| {
            !table.is_tenant(name) && ends.iter().all(|end| !end.columns.contains(name))
        };
        let besides = match key.is_some_and(|key| key.columns.iter().any(is_own)) {
            true => "little else but an id",
            false => "no key of its own",
        };
        file.guess(0, format!("a join table, since it has two references and {besides}"));
        description(&mut file, table);
        if drafted.properties.iter().any(|it| matches!(it, Property::Stored { .. })) {
            file.line(0, "properties:");
        }
        properties(&mut file, drafted);

        source(&mut file, table);
        if let Some(key) = key.filter(|key| key.is_declared || table.has_copies()) {
            key_comment(&mut file, key);
            file.line(1, format!("key: {}", yaml::columns(&key.columns)));
        }
        match &drafted.tenancy {
            Tenancy::Member(column) | Tenancy::Tenant(column) => {
                file.guess(1, "each row belongs to a tenant, by this column's name");
                file.line(1, format!("tenant_column: {}", yaml::column(column)));
            }
            Tenancy::Unsafe(reason) => unsafe_tenant(&mut file, 1, reason),
            Tenancy::Absent => self.without_tenant(&mut file, 1, "a `tenant_column`"),
        }
        for (side, end) in ["from", "to"].into_iter().zip(ends) {
            let (id, node, matching) = (value(end, "id"), self.target(end).0, self.matching(end));
            self.evidence(&mut file, 1, end);
            file.line(1, format!("{side}: {{ {id}, type: {node}{matching} }}"));
        }
        file
    }

    /// Its node type as YAML, and its table. Whatever is referred to is a node.
    fn target(&self, reference: &Reference) -> (String, &str) {
        let target = self.all.iter().find(|it| it.at == reference.target);
        target.map(|it| (scalar(&it.node_type()), it.table.name.as_str())).unwrap_or_default()
    }

    fn evidence(&self, file: &mut File, depth: usize, reference: &Reference) {
        if let Some(name) = &reference.constraint {
            return file.comment(depth, format!("The foreign key `{name}`."));
        }
        let Overlap { values, found, .. } = reference.overlap;
        let counts =
            format!("{found} of {values} values are keys of `{}`", self.target(reference).1);
        let by = if reference.only_if.is_some() { "by its type column" } else { "by its name" };
        let evidence = match reference.verdict {
            Verdict::Accepted if values == 0 => format!("{by}; it has no values to confirm it"),
            Verdict::Accepted => format!("{by}; {counts}"),
            Verdict::Refuted => format!("no edge, despite its name: only {counts}"),
            Verdict::Offered => format!("no edge, since its name does not say so; yet {counts}"),
        };
        file.guess(depth, evidence);
    }
}

fn unsafe_tenant(file: &mut File, depth: usize, reason: &str) {
    file.comment(depth, format!("No tenant sees these rows: {reason}."));
}

/// A reference's expression, or else its columns under `key`.
fn value(reference: &Reference, key: &str) -> String {
    match &reference.expression {
        Some(expression) => format!("expr: {}", scalar(expression)),
        None => format!("{key}: {}", yaml::columns(&reference.columns)),
    }
}

fn description(file: &mut File, table: &Table) {
    if let Some(comment) = table.declared.as_ref().and_then(|it| it.comment.as_ref()) {
        file.line(0, format!("description: {}", scalar(comment)));
    }
}

fn key_comment(file: &mut File, key: &Key) {
    match key.is_declared {
        true => file.comment(1, format!("{}.", key.evidence)),
        false => file.guess(1, format!("the key, {}", key.evidence)),
    }
}

fn source(file: &mut File, table: &Table) {
    file.line(0, "etl:");
    file.line(1, format!("source: {}", scalar(&table.name)));
    if let Some(replicator) = &table.replicator {
        let marks = replicator.version.iter().chain(&replicator.deletions);
        let marks = marks.map(|name| format!("`{name}`")).collect::<Vec<_>>().join(" and ");
        let name = replicator.name;
        file.comment(1, format!("Written by {name}, as each run sees from {marks}."));
    }
    if table.has_plain_marks {
        file.guess(1, "a replicator's version and deletion, by their names");
        PLAIN_MARKS.iter().for_each(|name| file.line(1, format!("{name}: {name}")));
    }
}

fn lost_foreign_keys(file: &mut File, drafted: &Drafted<'_>) {
    for foreign in drafted.table.foreign_keys() {
        let covers = |it: &Reference| {
            it.constraint.is_some() && it.columns.iter().all(|name| foreign.columns.contains(name))
        };
        if !drafted.mappings.iter().any(|(it, _)| covers(it)) {
            let name = &foreign.name;
            file.comment(1, format!("No edge for `{name}`: what it refers to is left out."));
        }
    }
}

fn properties(file: &mut File, drafted: &Drafted<'_>) {
    for property in &drafted.properties {
        match property {
            Property::Stored { name, kind, column } => {
                file.line(1, format!("{}: {{ {} }}", scalar(name), stored(name, kind, column)));
            }
            Property::Combined { name, expression, .. } => {
                file.comment(1, "What a foreign key refers to, as the database compares it.");
                let (name, expression) = (scalar(name), scalar(expression));
                file.line(1, format!("{name}: {{ type: string, expr: {expression} }}"));
            }
            Property::LeftOut { column: Column { name, data_type, .. }, reason } => {
                let reason = match reason {
                    Reason::Secret => ", which looks like a secret".into(),
                    Reason::Opaque => ", which holds bytes or a search index".into(),
                    Reason::NoType => format!(" ({data_type}); read it with an `expr`"),
                };
                file.comment(1, format!("Left out `{name}`{reason}."));
            }
        }
    }
    for (name, reason) in drafted.table.declared.iter().flat_map(|it| &it.unreadable) {
        file.comment(1, format!("Left out `{name}`: {reason}."));
    }
}

fn stored(name: &str, kind: &str, column: &Column) -> String {
    let mut keys = format!("type: {}", scalar(kind));
    if name != column.name {
        keys += &format!(", source: {}", yaml::column(&column.name));
    }
    if let Some(scale) = column.scale().filter(|_| kind.starts_with("decimal")) {
        keys += &format!(", scale: {scale}");
    }
    if kind == "enum" {
        let labels = column.declared.labels.iter().zip(1..);
        let labels: Vec<_> =
            labels.map(|(it, at): (_, u32)| format!("{at}: {}", scalar(it))).collect();
        keys += &format!(", values: {{ {} }}", labels.join(", "));
    }
    if let Some(comment) = &column.declared.comment {
        keys += &format!(", description: {}", scalar(comment));
    }
    keys
}
