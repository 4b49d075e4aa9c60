//! Each key of the format is accepted. Those that are used reach the model, as does each default.

use ontograph_ontology::{
    Cardinality, Code, Direction, Endpoint, EndpointType, Expression, Located, Origin, Projection,
    PropertyKind, Scope, Source,
};

use crate::support::{USER, clean, columns, etl, load, names};

const NODE: &str = r#"
node_type: MergeRequest
destination_table: requests
domain: review
description: A change
label: title
default_columns: [id, title]
style: { size: 32, color: '#fff' }
redaction: { resource_type: request, id_column: id, ability: read, required_role: guest }
tenant_column: title
sort_key: [title]
properties:
  id: { type: integer, source: [project, iid] }
  title: { type: string, description: Its name, filterable: false, like_allowed: true, admin_only: true }
  state: { type: enum, source: state_id, enum_type: int, values: { 1: opened, -1: no } }
  age: { type: double, expr: "now() - created", nullable: true }
  label_ids: { type: "int64[]", source: labels.label_id }
  diff: { type: string, virtual: { service: git, lookup: diff, disabled: true, depends_on: [id] } }
etl:
  type: table
  scope: namespaced
  source: merge_requests
  optional: true
  order_by: [traversal_path, iid]
  key: iid
  version: lsn
  watermark: arrived
  deleted: gone
  where: "draft = 0"
  path_from: { column: project, table: project_paths }
  joins:
    metrics: { source: request_metrics, on: { request_id: iid, project_id: project } }
    labels:
      { source: links, on: { target: iid }, many: true, optional: true, order_by: [a], key: [b],
        version: v, watermark: w, deleted: d, where: "kind = 1" }
  edges:
    author:
      - { to: User, as: AUTHORED, direction: incoming, zero_is_null: true }
      - { to_column: author_type, type_mapping: { Person: User }, as: BY }
    assignees: { to: User, as: ASSIGNED, array: true }
    reviews: { to: User, as: REVIEWED, array_field: user_id }
    metrics.approvers: { to: User, as: APPROVED, delimiter: / }
    parent: { to: MergeRequest, as: FOLLOWS, columns: [project, parent_iid] }
storage:
  primary_key: [title]
  columns: [{ name: "`title`", type: LowCardinality(String), default: "''", codec: [ZSTD(1)] }]
  indexes: [{ name: by_state, column: state, type: set(10), granularity: 2 }]
  projections:
    - { type: reorder, name: by_id, order_by: [id] }
    - { type: aggregate, name: counts, select: [state, count()], group_by: [state] }
  index_granularity: 2048
  version_only_engine: true
  partition_by: id % 4
allow: [hashed-id]
"#;

fn full() -> ontograph_ontology::Ontology {
    clean(&[("nodes/request.yaml", NODE), USER])
}

fn text(expression: &Option<Located<Expression>>) -> Option<&str> {
    expression.as_ref().map(|expression| expression.text())
}

/// Its version, watermark, deleted flag and filter.
fn expressions(source: &Source) -> [Option<&str>; 4] {
    let replication = source.replication.as_ref();
    let (version, watermark) =
        replication.map(|it| (it.version.text(), it.watermark.text())).unzip();
    [version, watermark, text(&source.deleted), text(&source.filter)]
}

fn types(end: &Endpoint) -> Vec<String> {
    match &end.node {
        EndpointType::Fixed(node) => vec![node.to_string()],
        EndpointType::FromColumn { column, types } => {
            types.iter().map(|(value, node)| format!("{}={value}: {node}", column.value)).collect()
        }
    }
}

#[test]
fn a_short_node_gets_the_defaults() {
    let ontology = clean(&[("nodes/a.yaml", &USER.1.replace("User", "CiRunner"))]);
    let (node, source) = (&ontology.nodes[0], &etl(&ontology, "CiRunner").source);
    assert_eq!((node.table.as_str(), columns(&node.sort_key)), ("gl_ci_runner", vec!["id"]));
    assert_eq!((source.scope, expressions(source)), (Scope::Global, [None; 4]));
    assert!(!node.has_path && !node.metadata.shared && !source.optional);
    assert!(matches!(&node.properties[0].origin, Origin::Column(it) if it.as_str() == "id"));
    assert_eq!(ontology.edge_tables[0].name.as_str(), "gl_edge");
}

#[test]
fn a_node_and_its_properties() {
    let ontology = full();
    let node = ontology.node("MergeRequest").unwrap();
    assert_eq!((node.table.as_str(), columns(&node.sort_key)), ("requests", vec!["title", "id"]));
    let metadata = &node.metadata;
    let texts = [&node.domain, &node.description, &metadata.tenant_column];
    assert_eq!(texts.map(|it| it.as_deref().unwrap()), ["review", "A change", "title"]);

    let [id, title, state, age, label_ids, diff] = &node.properties[..] else { panic!() };
    assert!(matches!(&id.origin, Origin::CompositeKey(key) if names(key) == ["project", "iid"]));
    assert!(title.admin_only && !title.nullable && title.description.is_some());
    assert_eq!(state.labels, [(-1, "no".to_owned()), (1, "opened".to_owned())].into());
    assert_eq!((age.kind, age.nullable), (PropertyKind::Float64, true));
    assert!(matches!(&age.origin, Origin::Expression(it) if it.text() == "now() - created"));
    assert_eq!((label_ids.kind, label_ids.list), (PropertyKind::Int64, true));
    assert!(matches!(&label_ids.origin, Origin::Column(it) if it.as_str() == "labels.label_id"));
    assert!(matches!(diff.origin, Origin::Virtual));
}

#[test]
fn a_source_and_its_joins() {
    let ontology = full();
    let etl = etl(&ontology, "MergeRequest");
    let source = &etl.source;
    assert_eq!((source.table.as_str(), source.optional), ("merge_requests", true));
    assert_eq!(names(source.order_by.as_ref().unwrap()), ["traversal_path", "iid"]);
    assert_eq!(names(source.key.as_ref().unwrap()), ["iid"]);
    assert_eq!(expressions(source), ["lsn", "arrived", "gone", "draft = 0"].map(Some));
    let path = source.path_from.as_ref().unwrap();
    assert!(matches!(&path.id, Origin::Column(column) if column.as_str() == "project"));
    assert_eq!(path.table.table.as_str(), "project_paths");

    let [metrics, labels] = &etl.joins[..] else { panic!() };
    let on: Vec<_> =
        metrics.on.iter().map(|(theirs, ours)| (theirs.as_str(), ours.as_str())).collect();
    assert_eq!(on, [("request_id", "iid"), ("project_id", "project")]);
    assert_eq!(
        (metrics.name.as_str(), metrics.source.table.as_str()),
        ("metrics", "request_metrics")
    );
    assert_eq!(
        (metrics.source.scope, expressions(&metrics.source)),
        (Scope::Namespaced, [None; 4])
    );
    assert!(!metrics.many && !metrics.source.optional && metrics.source.path_from.is_none());
    assert!(labels.many && labels.source.optional);
    assert_eq!(expressions(&labels.source), ["v", "w", "d", "kind = 1"].map(Some));
    assert_eq!(names(labels.source.key.as_ref().unwrap()), ["b"]);
}

#[test]
fn mappings() {
    let ontology = full();
    let mappings = &etl(&ontology, "MergeRequest").mappings;
    let [authored, by, assigned, reviewed, approved, follows] = &mappings[..] else { panic!() };
    assert_eq!((authored.direction, authored.far.zero_is_null), (Direction::Incoming, Some(true)));
    assert_eq!((by.direction, by.far.zero_is_null), (Direction::Outgoing, None));
    assert_eq!(
        types(&by.far),
        [
            "author_type=Person: User",
            "author_type=MergeRequest: MergeRequest",
            "author_type=User: User"
        ]
    );
    assert_eq!(assigned.far.cardinality, Cardinality::Array);
    assert_eq!(reviewed.far.cardinality, Cardinality::ArrayField("user_id".into()));
    assert_eq!(approved.far.cardinality, Cardinality::Delimited("/".into()));
    assert_eq!(names(approved.far.reference.columns()), ["metrics.approvers"]);
    assert_eq!(names(follows.far.reference.columns()), ["project", "parent_iid"]);
    let [derived] = &ontology.relationship("AUTHORED").unwrap().variants[..] else { panic!() };
    assert_eq!((derived.from.as_str(), derived.to.as_str()), ("User", "MergeRequest"));
}

#[test]
fn storage() {
    let ontology = full();
    let storage = &ontology.node("MergeRequest").unwrap().storage;
    assert_eq!(columns(storage.primary_key.as_ref().unwrap()), ["title"]);
    let (column, index) = (&storage.columns[0], &storage.indexes[0]);
    assert_eq!((column.name.as_str(), column.default.as_ref().unwrap().text()), ("title", "''"));
    assert_eq!(column.data_type.as_deref(), Some("LowCardinality(String)"));
    assert_eq!(column.codecs, ["ZSTD(1)"]);
    assert_eq!(
        (index.column.as_str(), &*index.index_type, index.granularity),
        ("state", "set(10)", 2)
    );
    let [Projection::Reorder { order_by, .. }, Projection::Aggregate { select, group_by, .. }] =
        &storage.projections[..]
    else {
        panic!()
    };
    assert_eq!(
        (columns(order_by), select[1].text(), group_by[0].text()),
        (vec!["id"], "count()", "state")
    );
    assert_eq!((storage.index_granularity, storage.version_only_engine), (Some(2048), true));
    assert_eq!(text(&storage.partition_by), Some("id % 4"));
}

#[test]
fn positions_are_kept() {
    let ontology = full();
    let etl = etl(&ontology, "MergeRequest");
    for (at, written) in [
        (&etl.source.table.location, "merge_requests"),
        (&etl.source.filter.as_ref().unwrap().location, "\"draft = 0\""),
        (&etl.joins[0].on[1].0.location, "project_id"),
        (&etl.mappings[2].relationship.location, "ASSIGNED"),
        (&etl.mappings[5].far.reference.columns()[1].location, "parent_iid"),
    ] {
        let line = NODE.lines().nth(at.line - 1).unwrap();
        assert_eq!(
            (&*at.file, &line[at.column - 1..][..at.length]),
            ("nodes/request.yaml", written)
        );
    }
}

#[test]
fn a_query() {
    let board = "
node_type: Board
properties: { id: { type: int64 } }
etl:
  type: query
  select: b.id AS id, p.path AS traversal_path -- outputs
  from: boards b JOIN paths p ON b.id = p.id
  traversal_path_filter: startsWith(p.path, {traversal_path:String})
  where: b.id NOT IN (SELECT id FROM hidden)
  watermark: b.at";
    let loaded = load(&[("nodes/board.yaml", board)]).unwrap();
    assert_eq!(loaded.warnings.iter().map(|it| it.code).collect::<Vec<_>>(), [Code::WholeQuery]);
    let source = &etl(&loaded.ontology, "Board").source;
    let query = source.query.as_ref().unwrap();
    assert_eq!(*query.select, "b.id AS id, p.path AS traversal_path");
    assert_eq!(*query.from, "boards b JOIN paths p ON b.id = p.id");
    assert_eq!(
        text(&query.traversal_path_filter),
        Some("startsWith(p.path, {traversal_path:String})")
    );
    assert_eq!(names(&query.tables), ["boards", "paths", "hidden"]);
    assert_eq!((source.table.as_str(), expressions(source)[0]), ("boards", Some("b.at")));
}

#[test]
fn an_edge() {
    let edge = "
description: Who watches what
table: social
variants:
  - { from_node: { type: User, id: id }, to_node: { type: User, id: id }, description: A person }
properties: { since: { type: date, source: created } }
etl:
  - source: watches
    from: { id: user_id, type: User, zero_is_null: true }
    to: { id: subject_id, type_column: kind, type_mapping: { Bot: User, Change: MergeRequest } }
    scope: namespaced
    path_from: { column: group_id, table: paths }
    optional: true
    order_by: [a]
    key: [b]
    version: v
    watermark: w
    deleted: d
    where: active
  - { source: follows, from: { id: a, type: User }, to: { id: b, type: User } }";
    let ontology = clean(&[("edges/watches.yaml", edge), ("nodes/request.yaml", NODE), USER]);
    let watches = ontology.relationship("WATCHES").unwrap();
    assert_eq!((watches.table.as_str(), watches.view.as_str()), ("social", "social_watches"));
    assert_eq!(watches.description.as_deref(), Some("Who watches what"));
    assert_eq!(watches.variants[0].description.as_deref(), Some("A person"));
    assert_eq!(watches.properties[0].kind, PropertyKind::Date);
    let [first, second] = &watches.join_tables[..] else { panic!() };
    assert_eq!(expressions(&first.source), ["v", "w", "d", "active"].map(Some));
    assert_eq!(names(first.source.order_by.as_ref().unwrap()), ["a"]);
    assert_eq!(names(first.source.key.as_ref().unwrap()), ["b"]);
    assert!(
        first.source.optional
            && first.source.path_from.is_some()
            && first.from.zero_is_null == Some(true)
    );
    assert_eq!(names(first.to.reference.columns()), ["subject_id"]);
    assert_eq!(types(&first.to), ["kind=Bot: User", "kind=User: User"]);
    assert_eq!((first.source.scope, second.source.scope), (Scope::Namespaced, Scope::Global));
}

#[test]
fn settings() {
    let schema = "
type: ontology
schema_version: 1.10
domains: { core: { description: People, nodes: { User: ./nodes/user.yaml } } }
edges: { KNOWS: edges/other.yaml }
settings:
  table_prefix: my_
  default_edge_table: links
  default_entity_sort_key: [id, traversal_path]
  internal_column_prefix: _gkg_
  edge_tables:
    links: { sort_key: [target_id], columns: [{ name: weight, type: float64 }], storage: { index_granularity: 64 } }
  etl: { default_watermark: w, default_version: v, default_deleted: d, default_etl_order_by: [k] }
  hierarchy: { table: tree, id: node, path: route, version: at, deleted: gone, change_table: moves }
  skip_security_filter_for_entities: [User]
  local_db: { any: thing }
  auxiliary_tables: [1]";
    let edge = "etl: { source: knows, from: { id: a, type: User }, to: { id: b, type: User } }";
    let ontology = clean(&[("schema.yaml", schema), ("edges/other.yaml", edge), USER]);
    let (user, source) = (&ontology.nodes[0], &etl(&ontology, "User").source);
    assert_eq!((user.table.as_str(), user.domain.as_deref()), ("my_user", Some("core")));
    assert_eq!(
        (columns(&user.sort_key), user.metadata.shared),
        (vec!["id", "traversal_path"], true)
    );
    assert_eq!(expressions(source), [Some("v"), Some("w"), Some("d"), None]);
    assert_eq!(
        (source.scope, names(source.order_by.as_ref().unwrap())),
        (Scope::Namespaced, vec!["k"])
    );
    assert_eq!(ontology.relationship("KNOWS").unwrap().view.as_str(), "links_knows");
    let links = &ontology.edge_tables[0];
    assert_eq!(links.sort_key.as_ref().unwrap()[0].as_str(), "target_id");
    assert_eq!(links.storage.columns[0].data_type.as_deref(), Some("Float64"));
    assert_eq!(links.storage.index_granularity, Some(64));
    let tree = ontology.hierarchy.clone().unwrap();
    assert_eq!((tree.table.as_str(), tree.change_table.unwrap().as_str()), ("tree", "moves"));
    assert_eq!(
        columns(&[tree.id, tree.path, tree.version, tree.deleted]),
        ["node", "route", "at", "gone"]
    );
    assert_eq!(ontology.domains[0].description.as_deref(), Some("People"));
}

#[test]
fn presets() {
    let user = USER.1.replace("users", "users, edges: { boss: { to: User, as: UNDER } }");
    for (preset, version, watermark, deleted) in [
        ("siphon", "_siphon_replicated_at", "_siphon_replicated_at", "_siphon_deleted"),
        ("peerdb", "_peerdb_version", "_peerdb_version", "_peerdb_is_deleted"),
        ("altinity", "_version", "_version", "is_deleted"),
        ("debezium", "version", "version", "deleted"),
    ] {
        let schema = format!("settings: {{ etl: {{ preset: {preset} }} }}");
        let ontology = clean(&[("schema.yaml", &schema), (USER.0, &user)]);
        let etl = etl(&ontology, "User");
        assert_eq!(expressions(&etl.source)[..3], [version, watermark, deleted].map(Some));
        let preferred = etl.source.replication.as_ref().unwrap().preferred_watermark.as_ref();
        let expected = match preset {
            "siphon" => Some("_siphon_watermark"),
            "peerdb" => Some("_peerdb_synced_at"),
            _ => None,
        };
        assert_eq!(preferred.map(|column| column.as_str()), expected);
        assert_eq!(etl.mappings[0].far.zero_is_null, Some(preset == "peerdb"));
    }
}
