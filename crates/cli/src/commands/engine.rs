//! `ontograph engine serve`

use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

use crate::context::Context;
use crate::failure::Failure;
use crate::output;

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
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;

    let connection = engine.connection();
    output::line(format_args!(
        "url:            {url}\nuser:           {}\npassword file:  {}\nin a browser:   {url}/play",
        connection.user,
        engine.password_file().display(),
        url = connection.url,
    ))?;
    context.console.note("Other commands on this data folder use this engine. Ctrl-C stops it.");

    loop {
        tokio::select! {
            _ = interrupt.recv() => return Ok(()),
            _ = terminate.recv() => return Ok(()),
            () = tokio::time::sleep(Duration::from_millis(500)) => {}
        }
        // It has crashed, or a command was killed while it restarted the engine.
        if !engine.is_running() {
            context.console.note("The engine has stopped, and starts again.");
            engine = context.start_engine(Some(engine.port()))?;
        }
    }
}
