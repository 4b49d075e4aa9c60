//! The hash behind every stored digest of the planner.

use sha2::{Digest, Sha256};

/// A short hash of a list. Graphs store it, so it must never change.
pub(crate) fn digest(facts: impl IntoIterator<Item = String>) -> String {
    let hash = facts
        .into_iter()
        .fold(Sha256::new(), |hash, fact| hash.chain_update(fact).chain_update([0]));
    hex::encode(&hash.finalize()[..8])
}
