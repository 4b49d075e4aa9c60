//! `ontograph engine serve`

use std::time::Duration;

use tokio::time::sleep;

use crate::context::Context;
use crate::failure::Failure;
use crate::{output, signals};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Serve the data folder over HTTP, on the loopback address, until Ctrl-C
    Serve {
        /// [default: any free port]
        #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
        port: Option<u16>,
    },
}

pub async fn run(Command::Serve { port }: Command, context: &Context) -> Result<(), Failure> {
    let mut engine = context.start_engine(port)?;
    let stop = signals::cancellation()?;

    let connection = engine.connection();
    output::line(format_args!(
        "url:            {url}\nuser:           {}\npassword file:  {}\nin a browser:   {url}/play",
        connection.user,
        engine.password_file().display(),
        url = connection.url,
    ))?;
    context.console.note("Other commands on this data folder use this engine. Ctrl-C stops it.");

    while stop.run_until_cancelled(sleep(Duration::from_millis(500))).await.is_some() {
        // It has crashed, or a command was killed while it restarted the engine.
        if !engine.is_running() {
            context.console.note("The engine has stopped, and starts again.");
            engine = context.start_engine(Some(engine.port()))?;
        }
    }
    Ok(())
}
