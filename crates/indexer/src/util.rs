//! Small helpers that know nothing of graphs.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use sha2::{Digest, Sha256};

pub(crate) const NANOS_PER_MILLI: i128 = 1_000_000;

/// A short hash of a list.
pub(crate) fn digest(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let hash = items.into_iter().fold(Sha256::new(), |hash, item| {
        hash.chain_update(item.as_ref().len().to_string()).chain_update(":").chain_update(item)
    });
    hex::encode(&hash.finalize()[..12])
}

pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

pub(crate) fn from_millis(millis: i64) -> Duration {
    Duration::from_millis(millis.try_into().unwrap_or_default())
}

/// Several messages as one. `None` if there are none.
pub(crate) fn joined(errors: impl Iterator<Item = String>) -> Option<String> {
    errors.reduce(|all, next| format!("{all}; {next}"))
}

/// The pause after this many `errors` in a row. It starts at `first` and doubles up to `longest`.
pub(crate) fn exponential_backoff(first: Duration, longest: Duration, errors: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(errors.saturating_sub(1))).min(longest)
}

/// Runs at most `limit` of the futures at once, and returns their outputs in order.
pub(crate) async fn side_by_side<T>(limit: usize, work: Vec<impl Future<Output = T>>) -> Vec<T> {
    stream::iter(work).buffered(limit).collect().await
}
