//! Compares the expected rows of one type with the graph's.

use ontograph_ontology::Ontology;
use sql::{Insert, Relation, Select, union};

use super::{Scratch, expected};
use crate::bind::{Definition, Route};
use crate::emit::batch::{apply, edges};
use crate::emit::foreign::Foreign;
use crate::schema::{Column, EDGE_KEY, Table};

/// How many examples are kept of each kind of finding, and how much of a value they show.
pub(crate) const EXAMPLES: u32 = 3;
const SHOWN_CHARACTERS: u32 = 60;

/// What is compared at one time: a node type, a relationship, or an edge table's rows of unknown
/// relationships.
#[derive(Debug, Clone)]
pub struct ComparedType<'a> {
    pub name: String,
    /// The graph's table that holds it.
    pub table: &'a Table,
    pub(super) writers: Writers<'a>,
    /// Picks its rows in a table that holds other types too.
    pub(super) filter: Option<String>,
}

#[derive(Debug, Clone)]
pub(super) enum Writers<'a> {
    /// One for each source that the lake has, the preferred one first.
    Node(Vec<&'a Definition>),
    Edges(Vec<(&'a Definition, &'a Route)>),
}

/// In the ontology's order, whether they have a source or not.
pub fn subjects<'a>(scratch: &Scratch<'a>, ontology: &Ontology) -> Vec<ComparedType<'a>> {
    let (plan, foreign) = (scratch.plan, Foreign::all(ontology));
    let subject = |name: &str, view, writers, filter| {
        let (_, table) = plan.schema.tables.iter().find(|(other, _)| other == view)?;
        Some(ComparedType { name: name.to_owned(), table, writers, filter })
    };
    let nodes = ontology.nodes.iter().map(|node| {
        let writers = plan.writers_of(node.name.as_str()).collect();
        subject(node.name.as_str(), &node.table, Writers::Node(writers), None)
    });
    let relationships = ontology.relationships.iter().map(|relationship| {
        let name = &relationship.name.value;
        let routes =
            plan.definitions.iter().flat_map(|it| it.routes.iter().map(move |route| (it, route)));
        let routes: Vec<_> = routes.filter(|(_, route)| route.relationship == *name).collect();
        let mut filter = format!("relationship_kind = {}", sql::text(name));
        let theirs = foreign.iter().find(|it| it.name == name.as_str() && !it.is_node());
        if let Some(theirs) = theirs.filter(|_| !routes.is_empty()) {
            filter += &format!(" AND NOT ({})", theirs.condition());
        }
        if plan.is_focused {
            let pairs = routes.iter().flat_map(|(_, route)| &route.pairs);
            let pairs = pairs.map(|(from, to)| format!("({}, {})", sql::text(from), sql::text(to)));
            filter += &format!(" AND (source_kind, target_kind) IN [{}]", sql::list(pairs));
        }
        subject(name.as_str(), &relationship.table, Writers::Edges(routes), Some(filter))
    });
    let unknown = ontology.edge_tables.iter().map(|table| {
        let held = ontology.relationships.iter().filter(|it| it.table == table.name);
        let held = sql::list(held.map(|it| sql::text(&it.name.value)));
        let filter = (!held.is_empty()).then(|| format!("relationship_kind NOT IN ({held})"));
        subject(table.name.as_str(), &table.name, Writers::Edges(Vec::new()), filter)
    });
    let mut all: Vec<_> = nodes.chain(relationships).chain(unknown).flatten().collect();
    // The view of parallel edges shows their claims.
    let claimed = all.iter().filter(|it| !it.is_node()).filter_map(|subject| {
        let relationship = ontology.relationship(&subject.name).filter(|it| it.is_parallel)?;
        Some(ComparedType { table: plan.claims_of(&relationship.table)?, ..subject.clone() })
    });
    all.extend(claimed.collect::<Vec<_>>());
    let all = all.into_iter();
    all.filter(|it| !plan.is_focused || !it.definitions().is_empty()).collect()
}

/// Notes each row that is `missing`, `extra` or `differing`.
pub fn compare(scratch: &Scratch<'_>, subject: &ComparedType<'_>) -> Insert {
    let compared = compared(scratch, subject, &subject.values_hash(), None)
        .having("NOT _og_is_expected OR _og_stored != 1 OR _og_wanted != _og_found");
    let rows = Select::from(compared).items([
        subject.tag(),
        subject.identity_hash(),
        "multiIf(_og_stored = 0, 'missing', NOT _og_is_expected OR _og_stored > 1, 'extra', 'differing')".into(),
        subject.label(),
    ]);
    let columns = ["_og_subject", "_og_identity", "_og_state", "_og_label"];
    Insert::new(&scratch.qualified("differences"), columns, rows)
}

/// Each `state` with its `total`, and `examples` as a label and an identity. A difference that
/// was [excused](super::pending::mark_pending) is `pending`.
pub fn findings(scratch: &Scratch<'_>, subject: &ComparedType<'_>) -> Select {
    let rows = Select::from(scratch.qualified("differences"))
        .named("if(max(_og_state = 'pending'), 'pending', toString(min(_og_state)))", "state")
        .named("(toValidUTF8(max(_og_label)), toString(_og_identity))", "_og_example")
        .filter(format!("_og_subject = {}", subject.tag()))
        .group_by(["_og_identity"])
        .having("max(_og_state != 'pending')");
    Select::from(rows)
        .item("state")
        .named("count()", "total")
        .named(format!("groupArraySorted({EXAMPLES})(_og_example)"), "examples")
        .group_by(["state"])
}

/// For each `identity`, the `columns` that differ: a name, the graph's value and the lake's.
pub fn details(scratch: &Scratch<'_>, subject: &ComparedType<'_>, identities: &[&str]) -> Select {
    let values = subject.values();
    let shown = values.iter().map(|column| {
        let text = format!("toValidUTF8(toString(tuple({})))", cast(column));
        let bare = format!("substring({text}, 2, length({text}) - 2)");
        format!("(cityHash64(tuple({})), leftUTF8({bare}, {SHOWN_CHARACTERS}))", cast(column))
    });
    let wanted = sql::list(identities.iter().map(|it| format!("toUInt128({})", sql::text(it))));
    let among = format!("has([{wanted}], {})", subject.identity_hash());
    let compared = compared(scratch, subject, &format!("[{}]", sql::list(shown)), Some(among));
    let names = sql::list(values.iter().map(|column| sql::text(&column.name)));
    let differing = format!(
        "arrayFilter(_og_it -> _og_it.2.1 != _og_it.3.1, arrayZip([{names}], _og_found, _og_wanted))"
    );
    Select::from(compared.having("_og_is_expected AND _og_stored = 1"))
        .named(format!("toString({})", subject.identity_hash()), "identity")
        .named(
            format!("arrayMap(_og_it -> (_og_it.1, _og_it.2.2, _og_it.3.2), {differing})"),
            "columns",
        )
}

/// One row for each identity on either side, with `value` as each side has it.
fn compared(
    scratch: &Scratch<'_>,
    subject: &ComparedType<'_>,
    value: &str,
    among: Option<String>,
) -> Select {
    let identity = subject.identity();
    let is_ranked = subject.is_ranked();
    let side = |rows: Select, is_expected: bool, rank: &str| {
        let rows = Select::from(rows).filters(&among);
        rows.items(identity.iter().zip(1..).map(|(it, at)| format!("{} AS _og_{at}", cast(it))))
            .named(is_expected, "_og_in_lake")
            .named(value, "_og_value")
            .items(is_ranked.then(|| format!("{rank} AS _og_rank")))
    };
    // Of a node's rows an earlier source's wins, and of an edge's the newest.
    let (rank, no_rank) = match subject.is_node() {
        true => (
            "(_og_definition, _og_version, toInt128(_og_key))",
            "(toInt32(0), toInt128(0), toInt128(0))",
        ),
        false => (
            "(_og_version, toString(_og_definition), toInt128(_og_key))",
            "(toInt128(0), '', toInt128(0))",
        ),
    };
    let expected = subject.yielded(|definition| Some(expected::expected(scratch, definition)));
    let stored = subject.stored().items(subject.columns().map(|it| sql::name(&it.name)));
    let stored = side(stored, false, no_rank);
    let sides = expected.into_iter().map(|rows| side(rows, true, rank)).chain([stored]);
    let wanted = match is_ranked {
        true => "argMaxIf(_og_value, _og_rank, _og_in_lake)",
        false => "anyIf(_og_value, _og_in_lake)",
    };
    let keys = || (1..=identity.len()).map(|at| format!("_og_{at}"));
    Select::from(union(sides))
        .items(keys().zip(&identity).map(|(key, it)| format!("{key} AS {}", sql::name(&it.name))))
        .named("max(_og_in_lake)", "_og_is_expected")
        .named("countIf(NOT _og_in_lake)", "_og_stored")
        .named(wanted, "_og_wanted")
        .named("anyIf(_og_value, NOT _og_in_lake)", "_og_found")
        .group_by(keys())
}

impl<'a> ComparedType<'a> {
    pub fn is_node(&self) -> bool {
        matches!(self.writers, Writers::Node(_))
    }

    /// Whether it is a relationship's parallel edges. Another subject covers its one edge for each
    /// pair.
    pub fn is_parallel(&self) -> bool {
        self.table.column("_og_definition").is_some()
    }

    /// The definitions that write it.
    pub fn definitions(&self) -> Vec<&'a Definition> {
        match &self.writers {
            Writers::Node(writers) => writers.clone(),
            Writers::Edges(routes) => routes.iter().map(|(definition, _)| *definition).collect(),
        }
    }

    /// Tells it from the others: a node type and a relationship can share a name.
    pub(super) fn tag(&self) -> String {
        sql::text(format!("{} {}", self.table.name, self.name))
    }

    /// Its live rows in the graph.
    pub(super) fn stored(&self) -> Select {
        let table = Relation::merged(self.table.qualified()).aliased("_og_graph");
        Select::from(table).filter("NOT _deleted").filters(&self.filter)
    }

    /// What its definitions make of their `rows`, under the graph's names and with what ranks them.
    pub(super) fn yielded(&self, rows: impl Fn(&Definition) -> Option<Select>) -> Vec<Select> {
        match &self.writers {
            Writers::Node(writers) => {
                let yielded = writers.iter().enumerate().filter_map(|(at, definition)| {
                    let columns = definition.target.iter().flat_map(|target| &target.columns);
                    let columns = columns.map(|(name, staged)| {
                        format!("{} AS {}", sql::column(staged), sql::name(name))
                    });
                    let rows = apply::reaching_target(definition, rows(definition)?).items(columns);
                    Some(
                        rows.named(format!("toInt32(-{at})"), "_og_definition")
                            .items(["_og_key", "_og_version"]),
                    )
                });
                yielded.collect()
            }
            Writers::Edges(routes) => (routes.iter())
                .filter_map(|(it, route)| Some(edges::claims(route, rows(it)?, it)))
                .collect(),
        }
    }

    fn identity(&self) -> Vec<&'a Column> {
        let edge = [&EDGE_KEY[..], &["_og_definition", "_og_key"]].concat();
        let names = if self.is_node() { &["id"][..] } else { &edge };
        names.iter().filter_map(|name| self.table.column(name)).collect()
    }

    /// The other columns that its definitions fill.
    fn values(&self) -> Vec<&'a Column> {
        let filled: Vec<_> = match &self.writers {
            Writers::Node(writers) => {
                writers.iter().flat_map(|it| &it.target).flat_map(|it| &it.columns).collect()
            }
            Writers::Edges(routes) => routes.iter().flat_map(|(_, it)| &it.properties).collect(),
        };
        let (identity, columns) = (self.identity(), self.table.columns.iter());
        let columns = columns.filter(|column| filled.iter().any(|(name, _)| *name == column.name));
        columns.filter(|column| !identity.contains(column)).collect()
    }

    fn columns(&self) -> impl Iterator<Item = &'a Column> {
        self.identity().into_iter().chain(self.values())
    }

    /// Whether several lake rows can yield one of its rows with different values, so that one must
    /// win.
    pub(super) fn is_ranked(&self) -> bool {
        match &self.writers {
            Writers::Node(writers) => writers.iter().any(|it| it.shares_nodes()),
            Writers::Edges(_) => !self.values().is_empty(),
        }
    }

    pub(super) fn identity_hash(&self) -> String {
        let columns = sql::list(self.identity().into_iter().map(cast));
        format!("reinterpretAsUInt128(sipHash128(tuple({columns})))")
    }

    pub(super) fn values_hash(&self) -> String {
        match self.values().as_slice() {
            [] => "toUInt64(0)".into(),
            values => format!("cityHash64(tuple({}))", sql::list(values.iter().map(|it| cast(it)))),
        }
    }

    /// A row's identity, for a person.
    pub(super) fn label(&self) -> String {
        match self.is_node() {
            true => "concat('id ', toString(id))".into(),
            false => {
                "concat(source_kind, ' ', toString(source_id), ' -', relationship_kind, '-> ', \
                      target_kind, ' ', toString(target_id), ' at ', traversal_path)"
                    .into()
            }
        }
    }
}

/// Equal values hash alike only in one type.
fn cast(column: &Column) -> String {
    sql::cast(sql::name(&column.name), &column.data_type)
}
