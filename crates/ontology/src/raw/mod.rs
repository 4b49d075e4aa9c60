//! The files as they are written: one type per YAML map, with no defaults filled in.
//!
//! A field that starts with `_` is a key for other tools, which is accepted and never read.

mod edge;
mod node;
mod overrides;
mod query;
mod rollup;
mod schema;
mod storage;

pub(crate) use edge::*;
pub(crate) use node::*;
pub(crate) use overrides::*;
pub(crate) use query::*;
pub(crate) use rollup::*;
pub(crate) use schema::*;
pub(crate) use storage::*;

pub(crate) type Text = crate::Located<String>;
/// A list, or one name alone.
pub(crate) type Names = crate::Located<Vec<Text>>;
