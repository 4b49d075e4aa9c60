//! `ontograph invalidate`

use ontograph_indexer::Watermark;

use crate::context::Context;
use crate::failure::Failure;
use crate::output;

#[derive(clap::Args)]
pub struct Arguments {
    /// A node type, a relationship, a rollup or a lake table
    name: String,
    /// The lowest watermark, a time or a number [default: no limit]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    from: Option<Watermark>,
    /// The highest watermark, itself included [default: no limit]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    to: Option<Watermark>,
}

pub async fn run(
    Arguments { name, from, to }: Arguments,
    context: &Context,
) -> Result<(), Failure> {
    let consumers = context.indexer().await?.invalidate(&name, from, to).await?;
    output::line(format_args!(
        "Marked for {}. The next `index` writes those rows again.",
        consumers.join(", ")
    ))
}
