//! Builds the graph from the lake and keeps the two in step. Rows never leave ClickHouse: the indexer
//! plans, orders and records.
//!
//! Each module uses only those below it. To follow a run, start in `run/phases.rs`.
//!
//! ```text
//! schedule                       runs an Indexer's tasks on a timetable
//! indexer                        the public methods
//! migrate, erase, invalidate     commands that chain runs, or leave work for one
//! run        inspect             the phases in order | verify, doctor, status, audit, scripts
//! versions                       which builds exist, and which one readers see
//! sync       access              one build up to date with the lake | tenants' roles and policies
//! context, attempt               what a phase may read | the lease and retries around some work
//! spec, options                  which graph | what is asked of it
//! store      export              the graph database: catalog, state, lease, writer | files from it
//! lake       draft               the lake's catalog, and what changed | an ontology from it
//! client                         the connection and the cluster
//! report, error, util
//! ```

mod access;
mod attempt;
mod client;
mod context;
pub mod draft;
mod erase;
mod error;
pub mod export;
mod indexer;
mod inspect;
mod invalidate;
mod lake;
mod migrate;
mod options;
mod report;
mod run;
pub mod schedule;
mod spec;
mod store;
mod sync;
mod util;
mod versions;

pub use access::{AccessFinding, Reader};
pub use attempt::Pause;
pub use client::{Cluster, Databases, Replication};
pub use erase::{Erased, Erasure, Footprint, TableRows};
pub use error::{AccessError, ClusterError, Error, Failure, PostgresError};
pub use indexer::Indexer;
pub use inspect::doctor;
pub use inspect::{
    ConsumerScript, ConsumerStatus, Move, Script, SourceReport, Status, StoredVersion, TypeScripts,
    Verification, Verified, VersionRole,
};
pub use lake::{InvalidWatermark, Watermark, attach_postgres};
pub use migrate::{Action, MigrateOptions, Migration, RollbackPreview, RollbackStep, Step};
pub use ontograph_planner::{InvalidTenant, Mark, Tenant};
pub use options::{IndexOptions, InvalidShare, LakeRepair, RepairedTable, Share};
pub use report::{Cost, Event, Kind, Observer, RunReport, Silent, Unfit, Written};
pub use tokio_util::sync::CancellationToken;
