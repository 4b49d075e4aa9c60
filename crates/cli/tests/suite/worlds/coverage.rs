//! What the worlds that CI plays must have between them.

use serde_json::Value;

use super::design::Design;
use super::marks::MarkType;
use super::schema::{Condition, Document, Form, Kind, Node, Origin, Placement};
use super::table::Role;
use super::{WORLDS_IN_CI, ontology, world};

#[test]
fn the_worlds_of_ci_have_every_kind_of_table_and_event() {
    let worlds: Vec<_> = (0..WORLDS_IN_CI).map(world).collect();
    let engines = ["Plain", "Replacing", "Collapsing", "VersionedCollapsing", "Summing"];
    let fronts = ["View", "Merge", "MaterializedView", "Buffer", "Distributed"];
    let events = [
        "Merge(",
        "DropPart(",
        "DropPartition(",
        "Reattach(",
        "Delete(",
        "Update(",
        "Swap(",
        "Move(",
        "Kill(",
        "Ban(",
        "Migrate(",
    ];
    let others = [
        "ttl: Rows",
        "filter: Subquery",
        "filter: Lookup",
        "divides: true",
        "has_query: true",
        "key: Uuid",
        "key: Time",
        "key: Address",
        "kind: \"timestamp\"",
    ];
    let kinds = engines
        .map(|it| format!("engine: {it}"))
        .into_iter()
        .chain(fronts.map(|it| format!("front: {it}")));
    let kinds = kinds.chain(events.into_iter().chain(others).map(String::from));
    let text = format!("{worlds:?}");
    assert_eq!(kinds.filter(|kind| !text.contains(kind)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_worlds_of_ci_use_every_key_in_each_way() {
    let designs: Vec<_> = (0..WORLDS_IN_CI).map(|seed| world(seed).0).collect();
    assert_eq!([unused_keys(&designs), unused_ways(&designs)].concat(), [""; 0]);
}

fn unused_keys(designs: &[Design]) -> Vec<&'static str> {
    let mut used = Vec::new();
    for design in designs {
        for (name, file) in ontology::files(design, design.schema.renames) {
            list_keys(name.split(['/', '.']).next().unwrap(), &file, &mut used);
        }
    }
    // A star stands for any one name, and a hash for a place in a list.
    let wanted = [
        "nodes.etl.edges.*.expr",
        "nodes.etl.edges.*.where",
        "nodes.etl.edges.*.by",
        "nodes.etl.edges.*.as_column",
        "nodes.etl.edges.*.as_mapping",
        "nodes.etl.#.properties.id.expr",
        "nodes.etl.#.properties.*.source",
        "nodes.etl.#.edges",
        "nodes.etl.#.joins",
        "nodes.etl.#.where",
        "nodes.tenant_column",
        "nodes.properties.traversal_path",
        "nodes.properties.*.renamed_from",
        "nodes.renamed_from",
        "nodes.allow",
        "edges.renamed_from",
        "edges.etl.joins",
        "edges.etl.select",
        "edges.etl.tenant_column",
        "edges.etl.from.expr",
        "edges.etl.from.by",
        "edges.etl.to.expr",
        "edges.etl.to.by",
        "schema.settings.allow",
    ];
    let is_used = |wanted: &&str| {
        let fits = |(wanted, name)| wanted == "*" || wanted == name;
        used.iter().any(|it| {
            it.split('.').count() == wanted.split('.').count()
                && wanted.split('.').zip(it.split('.')).all(fits)
        })
    };
    wanted.into_iter().filter(|it| !is_used(it)).collect()
}

fn list_keys(path: &str, value: &Value, paths: &mut Vec<String>) {
    paths.push(path.into());
    match value {
        Value::Object(keys) => {
            keys.iter().for_each(|(key, it)| list_keys(&format!("{path}.{key}"), it, paths))
        }
        Value::Array(entries) => {
            entries.iter().for_each(|it| list_keys(&format!("{path}.#"), it, paths))
        }
        _ => {}
    }
}

fn unused_ways(designs: &[Design]) -> Vec<&'static str> {
    let designs: Vec<_> = designs.iter().map(ways).collect();
    let is_unused = |at: &usize| !designs.iter().any(|ways| ways[*at].1);
    (0..designs[0].len()).filter(is_unused).map(|at| designs[0][at].0).collect()
}

/// Each way, and whether this design has it.
fn ways(design: &Design) -> Vec<(&'static str, bool)> {
    let schema = &design.schema;
    let mappings = || schema.sources().flat_map(|it| &it.mappings);
    let has_form = |form| mappings().any(|it| it.reference.form == form);
    let finds = |node: &Node, far| {
        let mut references = node.sources.iter().flat_map(|it| &it.mappings).map(|it| it.reference);
        references.any(|it| it.is_by_mark && it.far == far)
    };
    let found = || schema.nodes().filter(|far| schema.nodes().any(|it| finds(it, far.kind)));
    let placed = |placement| schema.nodes().filter(move |it| it.placement == placement);
    let has_tenant = |kind| {
        schema.marks.kind == kind
            && (placed(Placement::Tenant).count() > 0 || schema.link.tenant.is_some())
    };
    let joins_mark = |node: &Node| node.sources.iter().any(|it| it.mark == Origin::Joined);
    let listed = || schema.nodes().filter(|it| it.sources.len() > 1).flat_map(|it| &it.sources);
    let overrides = |origin| listed().any(|it| [it.label, it.mark].contains(&origin));
    vec![
        ("an expr with an array", has_form(Form::Array)),
        ("an expr with a delimiter", has_form(Form::Pieces)),
        ("an expr over a join", has_form(Form::Noted)),
        (
            "a mapping's where over a join",
            mappings().any(|it| it.condition == Some(Condition::Note)),
        ),
        ("by, to the same type", schema.nodes().any(|it| finds(it, it.kind))),
        (
            "by, both ways",
            finds(&schema.item, Kind::Peer) && schema.peer.iter().any(|it| finds(it, Kind::Item)),
        ),
        ("by, with a conversion", schema.marks.are_spelled && found().count() > 0),
        (
            "by, to a type with a where",
            found().flat_map(|it| &it.sources).any(|it| it.condition.is_some()),
        ),
        ("by, to a joined property", found().any(joins_mark)),
        ("by, to several sources", found().any(|it| it.sources.len() > 1)),
        ("a tenant that is an integer", has_tenant(MarkType::Integer)),
        ("a tenant that is text", has_tenant(MarkType::Text)),
        ("a tenant that is a UUID", has_tenant(MarkType::Uuid)),
        ("a node's tenant through a join", placed(Placement::Tenant).any(joins_mark)),
        ("a link's tenant through a join", schema.link.tenant == Some(Origin::Joined)),
        ("a path through a join", placed(Placement::JoinedPath).count() > 0),
        ("a node from two tables", listed().any(|it| it.role == Role::Extras)),
        ("an override by a column", overrides(Origin::Column)),
        ("an override by an expr", overrides(Origin::Computed)),
        ("an override by null", overrides(Origin::Absent)),
        ("json from text", schema.document == Some(Document::Text)),
        ("json from a JSON column", schema.document == Some(Document::Json)),
    ]
}
