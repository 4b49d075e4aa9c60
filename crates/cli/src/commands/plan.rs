//! `ontograph plan`

use crate::context::Context;
use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// A node type, a relationship, a rollup or a lake table [default: all]
    name: Option<String>,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let script = context.indexer().await?.script(arguments.name.as_deref()).await?;
    if !script.assumed.is_empty() {
        context.console.note(format_args!(
            "warning: the lake `{}` lacks {}, so column types and sorting keys are guessed",
            context.lake(),
            script.assumed.join(", "),
        ));
    }
    output::line(script.sql.trim_end())?;
    output::failures(script.failures.iter())
}
