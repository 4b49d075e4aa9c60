//! The graph database: what it holds, and the one way to change it.
//!
//! ```text
//! catalog <- state <- lease <- writer <- loans, views <- upgrade
//! ```
//!
//! [`replicas`] keeps a try on one server, and [`restart`] finds writes that a power cut has lost.

mod catalog;
mod lease;
pub(crate) mod loans;
pub(crate) mod replicas;
mod restart;
pub(crate) mod state;
mod turnstile;
mod upgrade;
pub(crate) mod views;
mod writer;

pub(crate) use catalog::{
    GraphCatalog, GraphTable, Shard, has_old_format, identities, require_free,
};
pub(crate) use lease::{Holder, Lease, POLL, Terms};

pub(crate) use restart::{can_lose_writes, detect_lost_writes, note_young_parts};
pub(crate) use state::{
    Batch, Build, Consumer, ConsumerId, Entry, ErasedRows, Erasing, Generation, INVALIDATION_PAGE,
    Invalidation, Link, PAST_RUNS, SHARED, State, Tenants, TrackedState, Version, fingerprint,
    ontology_entry, ontology_removal,
};
pub(crate) use upgrade::upgrade_format;
pub(crate) use writer::Writer;
