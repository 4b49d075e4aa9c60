//! Times a piece of work, and asks the server what it cost.

use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::{Bench, Result};

#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub struct Measurement {
    #[serde(skip)]
    pub seconds: f64,
    /// The end of `seconds`, in which only merges ran.
    #[serde(skip)]
    pub merging_seconds: f64,
    pub statements: u64,
    pub read_rows: u64,
    pub written_rows: u64,
    /// The peak of the statement that used the most.
    pub query_memory: u64,
    /// Of the process that sent them, where that is measured.
    #[serde(skip)]
    pub own_memory: u64,
}

/// `work` returns its own process's peak memory, or 0.
pub async fn measure(
    bench: &Bench,
    work: impl Future<Output = Result<u64>>,
) -> Result<Measurement> {
    settle(bench).await?;
    let since = number(bench, "SELECT toUnixTimestamp64Micro(now64(6)) + 1000").await?;
    tokio::time::sleep(Duration::from_millis(2)).await;
    let started = Instant::now();
    let own_memory = work.await?;
    let seconds = started.elapsed().as_secs_f64();
    // The server logs a statement only after it has sent the answer.
    tokio::time::sleep(Duration::from_millis(100)).await;
    bench.warehouse.execute("SYSTEM FLUSH LOGS").await?;
    let query = format!(
        "SELECT count() AS statements, sum(read_rows) AS read_rows, sum(written_rows) AS written_rows, \
             max(memory_usage) AS query_memory \
         FROM system.query_log \
         WHERE type != 'QueryStart' AND is_initial_query AND query_kind != 'System' AND interface = 2 \
             AND query NOT LIKE '%system.merges%' \
             AND toUnixTimestamp64Micro(query_start_time_microseconds) >= {since}"
    );
    let counted: Vec<Measurement> = bench.warehouse.fetch(query).await?;
    Ok(Measurement { seconds, own_memory, ..counted.first().copied().unwrap_or_default() })
}

/// The same, and the time goes on until the merges that the work has left behind are done.
pub async fn measure_with_merges(
    bench: &Bench,
    work: impl Future<Output = Result<u64>>,
) -> Result<Measurement> {
    let (mut working, mut merging) = (Duration::ZERO, Duration::ZERO);
    let timed = async {
        let started = Instant::now();
        let own_memory = work.await?;
        working = started.elapsed();
        merging = settle(bench).await?.duration_since(started + working);
        Ok(own_memory)
    };
    let measured = measure(bench, timed).await?;
    let [seconds, merging_seconds] = [working + merging, merging].map(|it| it.as_secs_f64());
    Ok(Measurement { seconds, merging_seconds, ..measured })
}

/// The run whose time is in the middle.
pub fn median(mut runs: Vec<Measurement>) -> Measurement {
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    runs.get(runs.len() / 2).copied().unwrap_or_default()
}

/// Waits for the merges that earlier work set off, so that no side pays for another's. Returns when one
/// was last seen, or else when it began to wait.
pub async fn settle(bench: &Bench) -> Result<Instant> {
    let mut busy = Instant::now();
    while busy.elapsed() < Duration::from_millis(300) {
        tokio::time::sleep(Duration::from_millis(50)).await;
        // The server merges its own logs too.
        if number(bench, "SELECT count() FROM system.merges WHERE database != 'system'").await? > 0
        {
            busy = Instant::now();
        }
    }
    Ok(busy)
}

pub async fn number(bench: &Bench, query: &str) -> Result<u64> {
    #[derive(Deserialize)]
    struct Row {
        value: u64,
    }
    let rows: Vec<Row> =
        bench.warehouse.fetch(format!("SELECT toUInt64(ifNull(({query}), 0)) AS value")).await?;
    Ok(rows.first().map_or(0, |row| row.value))
}

pub async fn bytes_on_disk(bench: &Bench, database: &str) -> Result<u64> {
    settle(bench).await?;
    number(
        bench,
        &format!(
            "SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = '{database}'"
        ),
    )
    .await
}
