//! Statements about namespaces that moved: a preview of what a repair would move, the moves that are
//! recorded, and the removal of wrong entries from the history of paths.

pub mod preview;
pub mod recorded;
pub mod retract;
