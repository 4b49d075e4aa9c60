//! What the formats that we write ourselves have in common.

use std::fmt;

use ontograph_planner::Field;
use serde_json::Value;

/// Writes one node type or relationship at a time.
pub(super) trait TextFormat: Send {
    const EXTENSION: &str;

    /// The rows that follow are nodes of this type, with these fields.
    fn begin_nodes(&mut self, kind: &str, fields: &[Field], out: &mut String);
    fn begin_edges(&mut self, kind: &str, fields: &[Field], out: &mut String);

    /// Each value is text, a list of texts or null.
    fn node(&mut self, id: NodeId<'_>, values: &[Value], out: &mut String);
    fn edge(&mut self, ends: [NodeId<'_>; 2], values: &[Value], out: &mut String);

    /// How many texts so far had a character that the format cannot hold.
    fn respelled(&self) -> u64;
}

/// An id is unique only within its type, and these formats need one that is unique in the graph.
#[derive(Clone, Copy)]
pub(super) struct NodeId<'a> {
    pub kind: &'a str,
    pub id: &'a str,
}

impl fmt::Display for NodeId<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.kind, self.id)
    }
}
