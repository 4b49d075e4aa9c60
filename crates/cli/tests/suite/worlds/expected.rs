//! The rules of `docs/guarantees.md` and `docs/ontology.md`, over the lake's current rows.
//!
//! A hash may choose between equally new notes. So a row has a [`Reading`] for each note that it may get,
//! and what comes of only some of them may be missing from the graph.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::design::{Design, Filter, HIDDEN, TEXT};
use super::graph::{Forms, Graph, PAIRS, READ, SHOWN, Views};
use super::lake::{Lake, Stored, givers, grouped, newest};
use super::marks::tenant_path;
use super::schema::{
    CHOICES, Condition, Document, Form, Kind, Link, Mapping, Node, Origin, Placement, Reference,
    Source,
};
use super::table::{Role, Table};

pub struct Model<'a> {
    pub design: &'a Design,
    pub lake: &'a Lake,
}

/// A current row, with what its join gives it.
struct Reading<'a> {
    row: &'a Stored,
    /// At most one, unless the join has `many`.
    notes: Vec<&'a Stored>,
}

/// The nodes that `by` can find.
type Nodes = BTreeMap<Kind, Vec<Value>>;
/// A node's type and id.
type End = (Kind, i64);

/// An edge as one row produces it.
struct Produced {
    relationship: &'static str,
    /// Without its properties.
    bare: Value,
    forms: Forms,
    /// Every reading of the row produces it.
    is_certain: bool,
    version: u64,
}

/// The relationship, the bare edge, and the edge with its properties.
type Edge = (&'static str, Value, Value);

impl<'a> Model<'a> {
    /// Whether a current row makes an expression fail.
    pub fn must_fail(&self) -> bool {
        self.design.divides && self.shown_items().iter().any(|row| row.n == 0)
    }

    /// The rows whose `value` does not fit. `None` for a plain table, where rows that differ only in
    /// columns which nothing reads count once.
    pub fn unfit(&self) -> Option<usize> {
        let Design { value, items, .. } = self.design;
        let is_lost =
            |row: &&Stored| value.is_some_and(|it| it.outcome(row.value_number(items)).is_lost);
        (!items.is_plain()).then(|| self.shown_items().into_iter().filter(is_lost).count())
    }

    /// Where the rules allow a node several forms, `by` goes by the one that is `found` in the graph.
    pub fn graph(&self, found: &Views) -> Graph {
        let (design, mut graph, mut nodes) = (self.design, Graph::new(), Nodes::new());
        for node in design.schema.nodes() {
            let (name, rows) = (node.kind.name(), self.nodes(node));
            let settled = rows.iter().map(|forms| {
                let is_found = |form: &&Value| found.get(name).is_some_and(|it| it.contains(form));
                forms.iter().find(is_found).or(forms.last()).unwrap().clone()
            });
            nodes.insert(node.kind, settled.filter(|it| !it.is_null()).collect());
            graph.insert(name, rows);
        }
        let mut edges = Vec::new();
        for node in design.schema.nodes() {
            for source in &node.sources {
                let names = source.mappings.iter().flat_map(Mapping::relationships);
                graph.extend(
                    names.chain(design.cites(source).then_some("CITES")).map(|it| (it, Vec::new())),
                );
                for row in self.rows(node, source) {
                    let readings = self.readings(row, design.joins(source).then_some(row.id));
                    let outcomes = readings.iter().map(|it| self.mapped(node, source, it, &nodes));
                    edges.extend(produced(0, outcomes.collect()));
                }
            }
        }
        for (name, rows) in graph.iter_mut().filter(|it| *it.0 == it.0.to_uppercase()) {
            *rows = merged(edges.iter().filter(|it| it.relationship == *name));
        }
        if let Some(table) = &design.links {
            let mut links = self.links(table, &nodes);
            let apart = |it: &Produced| {
                [it.forms.clone(), Vec::from_iter((!it.is_certain).then_some(Value::Null))].concat()
            };
            graph.insert(
                "LINK",
                if design.is_parallel() {
                    links.iter().map(apart).collect()
                } else {
                    merged(&links)
                },
            );
            links.iter_mut().for_each(|it| it.forms = vec![it.bare.clone()]);
            graph.insert(PAIRS, merged(&links));
        }
        if design.has_query {
            let current = self.lake.current(&design.items, design.has_paths);
            let parent = |child: &Stored| current.iter().find(|it| Some(it.id) == child.a);
            let child =
                |it: &&Stored| Some(vec![json!({ "id": it.id, "label": parent(it)?.label })]);
            graph.insert("Child", current.iter().filter_map(child).collect());
        }
        graph
    }

    fn shown_items(&self) -> Vec<&'a Stored> {
        let item = &self.design.schema.item;
        self.rows(item, item.sources.iter().find(|it| it.is_main).unwrap())
    }

    fn has_paths(&self, node: &Node) -> bool {
        self.design.has_paths && node.placement != Placement::Tenant
    }

    /// The current rows, without those that fail the design's filter.
    fn rows(&self, node: &Node, source: &Source) -> Vec<&'a Stored> {
        let mut rows =
            self.lake.current(self.design.table(source.role).unwrap(), self.has_paths(node));
        rows.retain(|row| match self.design.filter {
            _ if !source.is_main => true,
            Filter::None => true,
            Filter::Plain => row.n != HIDDEN,
            Filter::Subquery | Filter::Lookup => !self.lake.bans.contains(&row.n),
        });
        rows
    }

    /// `on` is the `a` of the notes that the row joins, if it joins any.
    fn readings(&self, row: &'a Stored, on: Option<i64>) -> Vec<Reading<'a>> {
        let Some((table, on)) = self.design.notes.as_ref().zip(on) else {
            return vec![Reading { row, notes: Vec::new() }];
        };
        let mut notes = self.lake.current(table, self.design.has_paths);
        notes.retain(|note| note.a == Some(on));
        if self.design.joins_many || notes.is_empty() {
            return vec![Reading { row, notes }];
        }
        newest(table, &notes).into_iter().map(|note| Reading { row, notes: vec![note] }).collect()
    }

    fn passes(&self, condition: Option<Condition>, reading: &Reading) -> bool {
        let Reading { row, notes } = reading;
        condition.is_none_or(|condition| match condition {
            Condition::Number => row.n != 2,
            Condition::Ends => row.a.is_some_and(|a| a != row.b),
            Condition::Note if self.design.joins_many => numbers(notes).len() != 1,
            Condition::Note => notes.first().is_some_and(|it| it.n != 2),
        })
    }

    fn nodes(&self, node: &Node) -> Vec<Forms> {
        // For as long as an id may have no node, its last form is NULL, and the next source may replace that.
        let mut nodes: BTreeMap<i64, Forms> = BTreeMap::new();
        for source in &node.sources {
            let table = self.design.table(source.role).unwrap();
            let readings = |row| self.readings(row, self.design.joins(source).then_some(row.id));
            let passes = |reading: &Reading| self.passes(source.condition, reading);
            let rows =
                self.rows(node, source).into_iter().filter(|row| readings(*row).iter().any(passes));
            for rows in grouped(rows, |it| it.id) {
                let forms = nodes.entry(id(source, rows[0])).or_insert(vec![Value::Null]);
                if forms.pop_if(|it| it.is_null()).is_none() {
                    continue;
                }
                let readings =
                    givers(table, self.has_paths(node), &rows).into_iter().flat_map(readings);
                let (passed, failed): (Vec<_>, Vec<_>) = readings.partition(passes);
                forms.extend(passed.iter().map(|it| self.properties(node, source, it)));
                forms.extend(failed.first().map(|_| Value::Null));
            }
        }
        nodes.into_values().collect()
    }

    fn properties(&self, node: &Node, source: &Source, reading: &Reading) -> Value {
        let (design, row) = (self.design, reading.row);
        let label = match source.label {
            Origin::Column => json!(row.shelf.to_string()),
            Origin::Computed => json!(row.label.to_uppercase()),
            Origin::Absent => Value::Null,
            _ => json!(row.label),
        };
        let is_computed = matches!(node.placement, Placement::OwnPath | Placement::JoinedPath);
        let common = [
            (true, "id", json!(id(source, row))),
            (true, "label", label),
            (design.schema.shows_marks, "mark", self.mark(source.mark, reading)),
            (
                is_computed || self.has_paths(node),
                "traversal_path",
                json!(self.path(node, source, reading)),
            ),
        ];
        let value = design.value.filter(|_| source.is_main);
        let is_json = design.schema.document == Some(Document::Json) && source.role == Role::Items;
        let of_items = [
            (design.divides, "share", json!(100_i64.checked_div(row.n).filter(|_| source.is_main))),
            (design.adds_days, "due", json!(format!("2024-01-{}", row.day + 10))),
            (design.has_heredoc, "text", json!(TEXT)),
            (
                design.value.is_some(),
                SHOWN,
                json!(value.and_then(|it| it.outcome(row.value_number(&design.items)).value)),
            ),
            (
                design.schema.document.is_some(),
                READ,
                json!((is_json || row.day > 1).then(|| format!("{0}é\"{0}", row.day))),
            ),
            (design.notes.is_some(), "noted", self.noted(reading)),
        ];
        let all =
            common.into_iter().chain(of_items.into_iter().filter(|_| node.kind == Kind::Item));
        all.filter(|it| it.0).map(|(_, name, value)| (name, value)).collect()
    }

    fn noted(&self, reading: &Reading) -> Value {
        let numbers = numbers(&reading.notes);
        if self.design.joins_many { json!(numbers) } else { json!(numbers.first()) }
    }

    fn mark(&self, origin: Origin, Reading { row, notes }: &Reading) -> Value {
        self.design.schema.marks.value(match origin {
            Origin::Namesake => row.mark.as_deref(),
            Origin::Column => row.wish.as_deref(),
            Origin::Computed => row.mark.as_deref().filter(|_| row.n != 1),
            Origin::Joined => notes.first().and_then(|it| it.mark.as_deref()),
            Origin::Absent => None,
        })
    }

    /// That of the row's edges, and of its node unless that has a tenant.
    fn path(&self, node: &Node, source: &Source, reading: &Reading) -> String {
        match (node.placement, reading.notes.first()) {
            (Placement::Stored, _) => self.stored_path(reading.row),
            (Placement::Tenant, _) => tenant_path(&self.mark(source.mark, reading)),
            (Placement::OwnPath, _) => format!("{}/", reading.row.n + 1),
            (Placement::JoinedPath, None) => "0/".into(),
            (Placement::JoinedPath, Some(note)) if self.design.has_paths => self.stored_path(note),
            (Placement::JoinedPath, Some(note)) => format!("{}/", note.n + 1),
        }
    }

    fn stored_path(&self, row: &Stored) -> String {
        if self.design.has_paths { self.lake.home(&row.path) } else { "0/" }.into()
    }

    /// The edges of a node's row.
    fn mapped(&self, node: &Node, source: &Source, reading: &Reading, nodes: &Nodes) -> Vec<Edge> {
        let mut edges = Vec::new();
        if !self.passes(source.condition, reading) {
            return edges;
        }
        let (own, path) = ((node.kind, id(source, reading.row)), self.path(node, source, reading));
        let mut add =
            |name, from, to| edges.push((name, edge(from, to, &path), edge(from, to, &path)));
        let choice = (0..CHOICES.len())
            .find(|at| reading.row.mark.as_deref() == Some(self.design.schema.marks.text(*at)));
        for mapping in source.mappings.iter().filter(|it| self.passes(it.condition, reading)) {
            let Some(name) = mapping.relationship.or(choice.map(|at| CHOICES[at])) else {
                continue;
            };
            for far in self.ends(mapping.reference, reading, nodes) {
                if mapping.is_incoming { add(name, far, own) } else { add(name, own, far) }
            }
        }
        if self.design.cites(source) {
            reading.notes.iter().for_each(|note| add("CITES", own, (Kind::Item, note.b)));
        }
        edges
    }

    /// The nodes that a reference leads to.
    fn ends(
        &self,
        reference: Reference,
        Reading { row, notes }: &Reading,
        nodes: &Nodes,
    ) -> Vec<End> {
        let marks = self.design.schema.marks;
        let columns = |row: &Stored| match reference.is_by_mark {
            true => [&row.wish, &row.mark].map(|it| marks.value(it.as_deref())),
            false => [json!(row.a), json!(row.b)],
        };
        let [first, second] = columns(row);
        let mut values = match reference.form {
            Form::First => vec![first],
            Form::Negated => vec![json!(row.a.map(|it| -it))],
            Form::Either if row.n > 2 => vec![first],
            Form::Noted if row.n > 1 => notes.iter().map(|it| columns(it)[1].clone()).collect(),
            Form::Second | Form::Either | Form::Noted => vec![second],
            Form::Array => vec![first, second],
            Form::Pieces => [first, second].into_iter().filter(|it| it != "").collect(),
        };
        let zero = if reference.is_by_mark { marks.zero() } else { json!(0) };
        values.retain(|it| !(it.is_null() || (reference.zero_is_null && *it == zero)));
        let far =
            if reference.has_type_column && row.since == 0 { Kind::Item } else { reference.far };
        let ids: Vec<_> = match reference.is_by_mark {
            true => nodes[&far]
                .iter()
                .filter(|it| values.contains(&it["mark"]))
                .map(|it| &it["id"])
                .collect(),
            false => values.iter().collect(),
        };
        ids.into_iter().map(|id| (far, id.as_i64().unwrap())).collect()
    }

    fn links(&self, table: &Table, nodes: &Nodes) -> Vec<Produced> {
        let (design, link) = (self.design, &self.design.schema.link);
        let mut rows = self.lake.current(table, design.has_paths && link.tenant.is_none());
        rows.retain(|row| {
            link.condition.is_some() || design.filter == Filter::None || row.n != HIDDEN
        });
        if link.is_query && design.has_query {
            let items = self.lake.current(&design.items, design.has_paths);
            rows.retain(|row| items.iter().any(|it| it.id == row.b));
        }
        let of_row = |row: &'a Stored| {
            let readings = self.readings(row, row.a.filter(|_| link.joins));
            produced(
                row.version_in(table),
                readings.iter().map(|it| self.linked(link, it, nodes)).collect(),
            )
        };
        rows.into_iter().flat_map(of_row).collect()
    }

    /// The edges of a join table's row.
    fn linked(&self, link: &Link, reading: &Reading, nodes: &Nodes) -> Vec<Edge> {
        if !self.passes(link.condition, reading) {
            return Vec::new();
        }
        let path = link
            .tenant
            .map_or(self.stored_path(reading.row), |it| tenant_path(&self.mark(it, reading)));
        let [sources, targets] = [link.from, link.to].map(|it| self.ends(it, reading, nodes));
        let pairs =
            sources.iter().flat_map(|from| targets.iter().map(|to| edge(*from, *to, &path)));
        let with_properties = |bare: Value| {
            let mut whole = bare.clone();
            if self.design.links_have_weights {
                whole["n"] = reading.row.n.into();
                if link.joins {
                    whole["noted"] = self.noted(reading);
                }
            }
            ("LINK", bare, whole)
        };
        pairs.map(with_properties).collect()
    }
}

fn id(source: &Source, row: &Stored) -> i64 {
    if source.negates { -row.id } else { row.id }
}

fn numbers(notes: &[&Stored]) -> BTreeSet<i64> {
    notes.iter().map(|it| it.n).collect()
}

fn edge(from: End, to: End, path: &str) -> Value {
    json!({
        "source_kind": from.0.name(), "source_id": from.1,
        "target_kind": to.0.name(), "target_id": to.1,
        "traversal_path": path,
    })
}

/// The edges of one row, from those of each of its readings.
fn produced(version: u64, outcomes: Vec<Vec<Edge>>) -> Vec<Produced> {
    let mut edges = BTreeMap::new();
    for (relationship, bare, whole) in outcomes.iter().flatten() {
        let is_certain = outcomes
            .iter()
            .all(|edges| edges.iter().any(|it| it.0 == *relationship && it.1 == *bare));
        let new =
            Produced { relationship, bare: bare.clone(), forms: Vec::new(), is_certain, version };
        edges.entry((relationship, bare.to_string())).or_insert(new).forms.push(whole.clone());
    }
    edges.into_values().collect()
}

/// Each edge once, with the properties of the newest row that produces it.
fn merged<'a>(edges: impl IntoIterator<Item = &'a Produced>) -> Vec<Forms> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    edges.into_iter().for_each(|it| groups.entry(it.bare.to_string()).or_default().push(it));
    let forms = |group: Vec<&Produced>| {
        let newest = group.iter().filter(|it| it.is_certain).map(|it| it.version).max();
        let rivals = group.iter().filter(|it| Some(it.version) >= newest);
        rivals
            .flat_map(|it| it.forms.clone())
            .chain(newest.is_none().then_some(Value::Null))
            .collect()
    };
    groups.into_values().map(forms).collect()
}
