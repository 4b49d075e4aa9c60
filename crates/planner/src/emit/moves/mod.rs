//! What a repair of moved namespaces would do, and how wrong paths are taken back.

pub mod preview;
pub mod retract;
