//! Every test that needs ClickHouse. They are one binary so that they share one engine.

// The lints' exemption for tests does not reach their helpers.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod access;
mod check;
mod cli;
mod cluster;
mod completions;
mod costs;
mod crashes;
mod demo;
mod docs;
mod doctor;
mod engine;
mod erasure;
mod exactness;
mod export;
mod gitlab;
mod grants;
mod guide;
mod https;
mod init;
mod lake_repair;
mod lease;
mod load;
mod load_digits;
mod load_limits;
mod load_spellings;
mod migrations;
mod model;
mod moves;
mod operations;
mod plan;
mod rebuilds;
mod release;
mod replicators;
mod retries;
mod rig;
mod rollups;
mod safety;
mod scenarios;
mod scheduler;
mod schema;
mod servers;
mod sources;
mod support;
mod test_command;
mod testkit;
mod values;
mod verify;
mod warehouse;
mod windows;
mod worlds;
