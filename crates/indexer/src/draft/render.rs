//! The draft as YAML, with a comment on each guess.

use std::collections::BTreeMap;

use ontograph_planner::Class;

use super::LeftOut;
use super::keys::Key;
use super::names::{self, Names};
use super::probe::Overlap;
use super::references::{Reference, Verdict};
use super::roles::{self, Drafted, Role};
use super::table::{Column, PATH, PLAIN_MARKS, Table};
use super::yaml::{self, File, scalar};

const NODE_COLUMNS: [&str; 2] = ["id", PATH];
const EDGE_COLUMNS: [&str; 6] =
    [PATH, "relationship_kind", "source_id", "source_kind", "target_id", "target_kind"];

pub(super) fn files(all: &[Drafted<'_>], left_out: &[LeftOut]) -> BTreeMap<String, String> {
    let writer = Writer { all };

    let mut files = BTreeMap::from([("schema.yaml".to_owned(), writer.schema(left_out).0)]);
    for drafted in all {
        let (folder, file) = match &drafted.role {
            Role::Node(key) => ("nodes", writer.node(drafted, key)),
            Role::Join { ends, key } => ("edges", writer.join(drafted.table, ends, key.as_ref())),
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
        let Drafted { table, references, .. } = drafted;
        let integer_key = match key.columns.as_slice() {
            [only] => table.column(only).filter(|it| it.data_type.class == Class::Integer),
            _ => None,
        };
        let mut file = File::default();
        file.line(0, format!("node_type: {}", scalar(&drafted.node_type())));
        file.line(0, "properties:");
        file.guess(1, format!("the key, {}", key.evidence));
        file.line(1, format!("id: {{ type: int64, source: {} }}", yaml::columns(&key.columns)));
        // A hashed key can be read back only from properties of its own.
        let is_kept = |column: &&Column| match key.columns.contains(&column.name) {
            true => integer_key.is_none(),
            false => !references.iter().any(|it| it.column == column.name && is_accepted(it)),
        };
        properties(&mut file, table.columns.iter().filter(is_kept), &NODE_COLUMNS);

        self.source(&mut file, table);
        if references.iter().any(is_accepted) {
            file.line(1, "edges:");
        } else if !references.is_empty() {
            file.comment(1, "edges:");
        }
        for reference in references {
            let mapping = format!(
                "{}: {{ to: {}, as: {}{}{} }}",
                yaml::column(&reference.column),
                self.target(reference).0,
                scalar(&roles::relationship(&reference.column).to_uppercase()),
                if reference.is_list { ", array: true" } else { "" },
                zero_is_null(reference),
            );
            file.guess(2, self.evidence(reference));
            if is_accepted(reference) { file.line(2, mapping) } else { file.comment(2, mapping) }
        }
        file
    }

    fn join(&self, table: &Table, ends: &[Reference; 2], key: Option<&Key>) -> File {
        let mut file = File::default();
        let besides = if key.is_some() { "little else but an id" } else { "no key of its own" };
        file.guess(0, format!("a join table, since it has two references and {besides}"));
        file.comment(0, "Rows that link the same two nodes make one edge.");
        let is_kept = |column: &&Column| {
            !ends.iter().any(|end| end.column == column.name)
                && !key.is_some_and(|key| key.columns.contains(&column.name))
        };
        let kept: Vec<_> = table.columns.iter().filter(is_kept).collect();
        if kept.iter().any(|it| it.property_type().is_some()) {
            file.line(0, "properties:");
        }
        properties(&mut file, kept.into_iter(), &EDGE_COLUMNS);

        self.source(&mut file, table);
        if let Some(key) = key.filter(|_| table.has_copies()) {
            file.guess(1, format!("the key, {}", key.evidence));
            file.line(1, format!("key: {}", yaml::columns(&key.columns)));
        }
        for (side, end) in ["from", "to"].into_iter().zip(ends) {
            let (id, node) = (yaml::column(&end.column), self.target(end).0);
            file.guess(1, self.evidence(end));
            file.line(1, format!("{side}: {{ id: {id}, type: {node}{} }}", zero_is_null(end)));
        }
        file
    }

    fn source(&self, file: &mut File, table: &Table) {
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

    /// Its node type as YAML, and its table. Whatever is referred to is a node.
    fn target(&self, reference: &Reference) -> (String, &str) {
        let target = self.all.iter().find(|it| it.at == reference.target);
        target.map(|it| (scalar(&it.node_type()), it.table.name.as_str())).unwrap_or_default()
    }

    fn evidence(&self, reference: &Reference) -> String {
        let Overlap { values, found, .. } = reference.overlap;
        let counts =
            format!("{found} of {values} values are keys of `{}`", self.target(reference).1);
        match reference.verdict {
            Verdict::Accepted if values == 0 => {
                "by its name; it has no values to confirm it".into()
            }
            Verdict::Accepted => format!("by its name; {counts}"),
            Verdict::Refuted => format!("no edge, despite its name: only {counts}"),
            Verdict::Offered => format!("no edge, since its name does not say so; yet {counts}"),
        }
    }
}

fn is_accepted(reference: &Reference) -> bool {
    reference.verdict == Verdict::Accepted
}

/// Where a column holds zeros, they mean "none" unless a row has that key.
fn zero_is_null(reference: &Reference) -> &'static str {
    match reference.overlap {
        Overlap { zeros: 0, .. } => "",
        Overlap { zeros_found: 0, .. } => ", zero_is_null: true",
        _ => ", zero_is_null: false",
    }
}

fn properties<'a>(file: &mut File, columns: impl Iterator<Item = &'a Column>, taken: &[&str]) {
    let mut names = Names::default();
    for column in columns {
        let Some(kind) = column.property_type() else {
            let Column { name, data_type } = column;
            file.comment(1, format!("Left out `{name}` ({data_type}); read it with an `expr`."));
            continue;
        };
        let mut words = names::words(&column.name);
        if taken.contains(&words.join("_").as_str()) {
            words.insert(0, "lake".into());
        }
        let name = names.claim(&words, "column");
        let mut keys = format!("type: {}", scalar(&kind));
        if name != column.name {
            keys += &format!(", source: {}", yaml::column(&column.name));
        }
        if let Some(scale) = column.scale().filter(|_| kind.starts_with("decimal")) {
            keys += &format!(", scale: {scale}");
        }
        file.line(1, format!("{}: {{ {keys} }}", scalar(&name)));
    }
}
