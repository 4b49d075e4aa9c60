//! The first build of a large source. It needs no diff, so rows stream from one scan of the lake
//! into all tables at once.
//!
//! | File | Does |
//! |---|---|
//! | [`duplicates`] | finds the keys with several rows, before the scan and after it |
//! | [`feed`] | writes all other rows |
//! | [`shards`] | does that on each shard, for the rows that it has |

pub mod duplicates;
pub mod feed;
pub mod shards;
