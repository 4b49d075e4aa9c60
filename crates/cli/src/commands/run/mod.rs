//! `ontograph run`

mod journal;
mod listener;
mod metrics;
mod monitor;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ontograph_indexer::schedule::{Cadence, Scheduler};
use ontograph_indexer::{CancellationToken, IndexOptions};
use ontograph_ontology::Ontology;
use ontograph_warehouse::Warehouse;
use tokio::time::sleep;

use super::limits::{Batches, Lookback};
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{LogFormat, warned};
use crate::{duration, signals};
use monitor::Monitor;

/// How often a server that has yet to answer, or the embedded engine, is looked for.
const LOOK_EVERY: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Arguments {
    /// How often to refresh the graph [default: `schedule.refresh` in ontograph.yaml]
    #[arg(long, value_name = "TIME", value_parser = interval)]
    every: Option<Cadence>,
    /// Serve /metrics, /livez and /readyz here. A bare port means 127.0.0.1
    #[arg(long, value_name = "ADDR", value_parser = listener::address)]
    listen: Option<SocketAddr>,
    /// How to write the log on standard error
    #[arg(long, value_name = "FORMAT", value_enum, default_value_t)]
    pub log_format: LogFormat,
    #[command(flatten)]
    lookback: Lookback,
    #[command(flatten)]
    batches: Batches,
    /// How long an instance that dies on another host keeps the others out [default: 30s]
    #[arg(long, value_name = "TIME", value_parser = duration::parse)]
    lease: Option<Duration>,
}

fn interval(text: &str) -> Result<Cadence, String> {
    Cadence::every(duration::parse(text)?).map_err(|error| error.to_string())
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let stop = signals::cancellation()?;
    let ontology = warned(context.load_ontology()?, &context.console);
    let mut scheduler = scheduler(&arguments, &ontology, context)?;
    let monitor = Arc::new(Monitor::new(ontology.version));
    if let Some(address) = arguments.listen {
        listener::start(address, monitor.clone()).await?;
    }
    stop.run_until_cancelled(await_server(context, &monitor)).await.transpose()?;
    while !stop.is_cancelled() {
        // A new context, since the old one would keep the engine that has died.
        let context = Arc::new(Context::new(context.settings.clone(), context.console.clone()));
        let Some(indexer) = stop.run_until_cancelled(context.indexer_of(ontology.clone())).await
        else {
            break;
        };
        let (indexer, pause) = (indexer?, stop.child_token());
        let scheduling = async {
            let ended = scheduler.run(&indexer, &pause, &*monitor).await;
            pause.cancel();
            ended
        };
        let (ended, has_died) = tokio::join!(scheduling, watch_engine(&context, &pause));
        ended?;
        if has_died {
            monitor.obstruct("the embedded ClickHouse has stopped; starting it again");
        }
    }
    tracing::info!("stopped");
    Ok(())
}

fn scheduler(
    arguments: &Arguments,
    ontology: &Ontology,
    context: &Context,
) -> Result<Scheduler, Failure> {
    let mut schedule = context.settings.schedule.clone();
    schedule.refresh = arguments.every.clone().or(schedule.refresh);
    let mut limits = IndexOptions::default();
    limits.lake_repairs.clone_from(&context.settings.lake_repairs);
    arguments.lookback.apply(&mut limits);
    arguments.batches.apply(&mut limits, context);
    limits.lease = arguments.lease.unwrap_or(limits.lease);
    Scheduler::new(schedule, ontology, &limits).map_err(|error| Failure::Usage(error.to_string()))
}

/// Waits for a server that is down, which may be starting. Fails at once if it refuses us.
async fn await_server(context: &Context, monitor: &Monitor) -> Result<(), Failure> {
    let Some(connection) = context.settings.server()? else { return Ok(()) };
    let warehouse = Warehouse::connect(&connection)?;
    loop {
        match warehouse.version().await {
            Err(error) if error.is_transient() => monitor.obstruct(&error.to_string()),
            answer => return Ok(answer.map(drop)?),
        }
        sleep(LOOK_EVERY).await;
    }
}

/// Cancels `pause` if the embedded engine dies, and returns whether it did.
async fn watch_engine(context: &Arc<Context>, pause: &CancellationToken) -> bool {
    while context.settings.url.is_none() {
        if pause.run_until_cancelled(sleep(LOOK_EVERY)).await.is_none() {
            break;
        }
        let context = context.clone();
        // It blocks while another command restarts the engine.
        let look = move || context.engine().is_ok_and(|engine| engine.is_running());
        if !tokio::task::spawn_blocking(look).await.unwrap_or(true) && !pause.is_cancelled() {
            pause.cancel();
            return true;
        }
    }
    false
}
