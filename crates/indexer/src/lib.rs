//! Builds the graph from the lake and keeps the two in step.
//!
//! ```text
//! Indexer::index:  lease -> plan -> observe the lake -> record paths -> refresh each consumer
//! ```
//!
//! Rows never leave ClickHouse. The indexer plans, orders and records.

mod access;
mod audit;
mod catalog;
mod client;
mod cluster;
pub mod doctor;
pub mod draft;
mod error;
pub mod export;
mod indexer;
mod inspection;
mod invalidate;
mod lease;
mod log;
mod migrate;
mod moves;
mod observer;
mod options;
mod pause;
mod reinsert;
mod replicas;
mod report;
mod rollback;
mod run;
pub mod schedule;
mod script;
mod state;
mod status;
mod type_scripts;
mod upgrade;
mod verify;
mod views;
mod writer;
pub mod xml;

use sha2::{Digest, Sha256};

pub use access::{AccessError, AccessFinding, Reader};
pub use audit::SourceReport;
pub use cluster::{Cluster, ClusterError, Replication};
pub use error::{Error, Failure};
pub use indexer::{Databases, Indexer};
pub use log::{InvalidWatermark, Watermark};
pub use migrate::{Action, MigrateOptions, Migration, Step};
pub use moves::Move;
pub use observer::{Event, Observer, Silent};
pub use ontograph_planner::{InvalidTenant, Tenant};
pub use options::IndexOptions;
pub use pause::Pause;
pub use reinsert::{LakeRepair, RepairedTable};
pub use report::{Cost, Kind, RunReport, Unfit, Written};
pub use rollback::{RollbackPreview, RollbackStep};
pub use script::Script;
pub use status::{ConsumerStatus, Status};
pub use tokio_util::sync::CancellationToken;
pub use type_scripts::{ConsumerScript, TypeScripts};
pub use verify::{Verification, Verified};

/// A short hash of a list.
fn digest(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let hash = items.into_iter().fold(Sha256::new(), |hash, item| {
        hash.chain_update(item.as_ref().len().to_string()).chain_update(":").chain_update(item)
    });
    hex::encode(&hash.finalize()[..12])
}
