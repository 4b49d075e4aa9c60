//! How evenly two shards share a first build, from a lake that is on both.

use std::net::TcpListener;

use crate::agreement::checksum;
use crate::lake::Lake;
use crate::measure::{measure_with_merges, number, settle};
use crate::models::EDGE_COLUMNS;
use crate::report::Report;
use crate::sides::ours;
use crate::site::capped_user;
use crate::{Bench, Result};

/// `edges` is the checksum of those that one server built from the same rows.
pub async fn first_build(bench: &Bench, edges: u64, report: &mut Report) -> Result<()> {
    let shards = start(bench).await?;
    let [coordinator, other] = &shards;
    let mut lake = Lake::generate(coordinator, bench.arguments.jobs).await?;
    lake.database = spread(&shards, &lake.database).await?;

    let config = coordinator.folder.path().join(".cluster");
    let [first, second] = shards.each_ref().map(|it| &it.connection.url);
    std::fs::write(&config, format!("cluster: {{ name: two, servers: ['{first}', '{second}'] }}"))?;
    let mut before = [0; 2];
    for (shard, before) in shards.iter().zip(&mut before) {
        settle(shard).await?;
        *before = processor_time(shard)?;
    }
    let building = async {
        let peak =
            ours::run(coordinator, &lake, &["index", "--config", &config.to_string_lossy()])?;
        settle(other).await.map(|_| peak)
    };
    report
        .work("First build on two shards, once", measure_with_merges(coordinator, building).await?);
    let own = processor_time(coordinator)? - before[0];
    let share = 100.0 * own as f64 / (own + processor_time(other)? - before[1]) as f64;
    report.figure("First build on two shards, the coordinator's CPU time", format!("{share:.1}%"));

    let graph = ours::database(&lake);
    let jobs = number(coordinator, &format!("SELECT count() FROM {graph}.gl_job")).await?;
    match jobs == lake.jobs
        && checksum(coordinator, &format!("{graph}.gl_edge"), &EDGE_COLUMNS).await? == edges
    {
        true => Ok(()),
        false => Err("the graph on two shards differs from that on one server".into()),
    }
}

/// Two engines that form the cluster `two`.
async fn start(bench: &Bench) -> Result<[Bench; 2]> {
    // Each must know the other's port before either starts.
    let listeners = [TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?];
    let ports = [listeners[0].local_addr()?.port(), listeners[1].local_addr()?.port()];
    drop(listeners);
    let user = capped_user();
    let members = ports.map(|port| {
        format!(
            "<shard><replica><host>127.0.0.1</host><port>{port}</port>\
             <user>{}</user><password>{}</password></replica></shard>",
            user.name,
            user.password.expose(),
        )
    });
    let [first, second] = ports.map(|port| {
        let cluster = format!("<remote_servers><two>{}</two></remote_servers>", members.concat());
        Bench::start(
            bench.arguments.clone(),
            user.clone(),
            format!("<tcp_port>{port}</tcp_port>{cluster}"),
        )
    });
    let shards = [first?, second?];
    for shard in &shards {
        shard.warehouse.execute("SYSTEM START LISTEN TCP").await?;
    }
    Ok(shards)
}

/// Deals the coordinator's lake out to the shards by a hash of each row's key, which is not how the graph is
/// sharded. Returns the database of the `Distributed` tables.
async fn spread(shards: &[Bench; 2], lake: &str) -> Result<String> {
    let coordinator = &shards[0].warehouse;
    let query = format!(
        "SELECT name, sorting_key, replaceOne(create_table_query, '{lake}.', 'part.') AS creation \
         FROM system.tables WHERE database = '{lake}' AND engine LIKE '%MergeTree'"
    );
    coordinator.execute("CREATE DATABASE spread").await?;
    for shard in shards {
        shard.warehouse.execute("CREATE DATABASE part").await?;
    }
    for Table { name, sorting_key, creation } in coordinator.fetch(query).await? {
        for shard in shards {
            shard.warehouse.execute(creation.as_str()).await?;
            shard.warehouse.execute(format!("SYSTEM STOP MERGES part.{name}")).await?;
        }
        let engine = format!("Distributed(two, part, {name}, cityHash64({sorting_key}))");
        coordinator
            .execute(format!("CREATE TABLE spread.{name} AS part.{name} ENGINE {engine}"))
            .await?;
        let settings = "distributed_foreground_insert = 1, optimize_on_insert = 0";
        coordinator
            .execute(format!(
                "INSERT INTO spread.{name} SELECT * FROM {lake}.{name} SETTINGS {settings}"
            ))
            .await?;
    }
    Ok("spread".into())
}

#[derive(serde::Deserialize)]
struct Table {
    name: String,
    sorting_key: String,
    creation: String,
}

/// All that the engine's process has used, in the system's ticks. It needs Linux.
fn processor_time(shard: &Bench) -> Result<u64> {
    let status = std::fs::read_to_string(shard.engine.folder().join("data/status"))?;
    let pid = status.lines().find_map(|line| line.strip_prefix("PID: ")).ok_or("no process id")?;
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let times = stat.rsplit(')').next().unwrap_or_default().split_whitespace().skip(11).take(2);
    Ok(times.map(str::parse::<u64>).sum::<std::result::Result<_, _>>()?)
}
