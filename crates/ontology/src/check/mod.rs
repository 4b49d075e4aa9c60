//! From the files as written to the model: fills in defaults, resolves names, reports mistakes.
//!
//! A check that fails reports it and goes on with what is left. The model is only handed out when
//! no check found an error.

mod allow;
mod by;
mod domain;
mod edge_table;
mod endpoint;
mod enrolment;
mod join;
mod join_table;
mod mapping;
mod node;
mod node_source;
mod property;
mod query;
mod relationship;
mod renames;
mod rollup;
mod settings;
mod source;
mod source_fallbacks;
mod source_query;
mod storage;
mod stored_type;
mod text;
mod variants;
mod views;

pub(crate) use allow::Allowed;
use settings::Settings;
use views::Views;

use crate::{
    Diagnostics, Domain, EdgeTable, Enrolment, Hierarchy, NamedQuery, NodeType, Relationship,
    Rollup, declares_hashed_id,
    raw::{self, Text},
    warn_of_hidden_key,
};

const ID: &str = "id";
const PATH: &str = "traversal_path";
/// What identifies an edge.
const EDGE_COLUMNS: [&str; 6] =
    [PATH, "relationship_kind", "source_id", "source_kind", "target_id", "target_kind"];
/// In every physical table.
const ENGINE_COLUMNS: [&str; 2] = ["_version", "_deleted"];

pub(crate) struct Written {
    pub schema: raw::SchemaFile,
    pub nodes: Vec<WrittenNode>,
    /// False when a node's file could not be read at all.
    pub has_all_nodes: bool,
    pub edges: Vec<(Text, raw::EdgeFile)>,
    pub queries: Vec<(Text, raw::QueryFile)>,
    pub rollups: Vec<(Text, raw::RollupFile)>,
}

pub(crate) struct WrittenNode {
    pub file: raw::NodeFile,
    /// Its name in `schema.yaml`.
    pub listed_as: Option<Text>,
}

pub(crate) struct Checked {
    pub domains: Vec<Domain>,
    pub hierarchy: Option<Hierarchy>,
    pub enrolment: Option<Enrolment>,
    pub nodes: Vec<NodeType>,
    pub relationships: Vec<Relationship>,
    pub edge_tables: Vec<EdgeTable>,
    pub queries: Vec<NamedQuery>,
    pub rollups: Vec<Rollup>,
}

pub(crate) fn all(written: &Written, found: &mut Diagnostics) -> Checked {
    let settings = Settings::check(written, found);
    let mut views = Views::default();
    let edge_tables = edge_table::check_all(written, &settings, &mut views, found);
    let mut nodes = node::check_all(written, &settings, &mut views, found);
    let mut relationships = relationship::check_all(written, &nodes, &settings, &mut views, found);
    variants::resolve(&mut nodes, &mut relationships, found);
    by::check_all(&nodes, &relationships, found);
    stored_type::check_all(&mut nodes, &mut relationships, &edge_tables, found);
    renames::check_all(&nodes, &relationships, found);
    let as_read = nodes.iter().filter_map(|node| Some(node.as_read_from(node.etl.first()?)));
    for node in as_read.filter(declares_hashed_id) {
        warn_of_hidden_key(&node, found);
    }
    let types = (nodes.as_slice(), relationships.as_slice());
    let rollups = rollup::check_all(&written.rollups, types, &settings, &mut views, found);
    let domains = domain::check_all(written, &nodes, found);
    let queries = query::check_all(&written.queries, found);
    let enrolment = enrolment::check(types, &settings, found);
    let hierarchy = settings.hierarchy;
    Checked { domains, hierarchy, enrolment, nodes, relationships, edge_tables, queries, rollups }
}
