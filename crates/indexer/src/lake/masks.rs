//! Proves that a mutated part has only lost rows to a lightweight `DELETE`.
//!
//! Two things must agree. The server lists no other mutation, which could also have brought a row back.
//! And since the server forgets old and killed mutations, no column's file is newer than the old part.

use ontograph_planner::emit::catalog;
use serde::Deserialize;

use super::log::Part;
use crate::client::Client;
use crate::error::Error;

#[derive(Deserialize)]
struct Masking {
    name: String,
    written: i64,
}

#[derive(Deserialize)]
struct Mutation {
    partition: String,
    block: u64,
    only_masks: bool,
}

/// Of these pairs of an old part and its successor, each successor for which that is proven.
pub(super) async fn only_masked<'a>(
    client: &Client,
    table: &str,
    pairs: Vec<(&Part, &'a Part)>,
) -> Result<Vec<&'a Part>, Error> {
    if pairs.is_empty() {
        return Ok(Vec::new());
    }
    let (database, names) = (&client.databases.lake, pairs.iter().map(|(_, new)| new.name()));
    let (masking, mutations) = tokio::join!(
        client.fetch::<Masking>(catalog::lake::masking_parts(
            database,
            table,
            &Vec::from_iter(names)
        )),
        client.fetch::<Mutation>(catalog::lake::mutations(database, table)),
    );
    let (masking, mutations) = match masking.and_then(|it| Ok((it, mutations?))) {
        Err(error) if !error.ends_the_run() && !error.is_transient() => return Ok(Vec::new()),
        evidence => evidence?,
    };
    let is_proven = |(old, new): &(&Part, &Part)| {
        let is_applied = |it: &&Mutation| {
            (it.partition.is_empty() || it.partition == new.partition)
                && (old.version() + 1..=new.version()).contains(&it.block)
        };
        let mut applied = mutations.iter().filter(is_applied).peekable();
        let name = new.name();
        applied.peek().is_some()
            && applied.all(|it| it.only_masks)
            && masking.iter().any(|it| it.name == name && it.written <= old.made.0)
    };
    Ok(pairs.into_iter().filter(is_proven).map(|(_, new)| new).collect())
}
