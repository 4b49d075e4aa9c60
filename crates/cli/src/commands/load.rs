//! `ontograph load`

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use clap::builder::BoolishValueParser;
use ontograph_loader::{
    self as load, DateOrder, DecimalMark, Encoding, Input, Loader, Options, Outcome, Problem, Watch,
};
use ontograph_ontology::counted;

use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Cell, Console, Format, Progress, Unit};

#[derive(clap::Args)]
pub struct Arguments {
    /// SQL, CSV, TSV, JSON Lines or Parquet files, or folders of them. A file's stem names its table
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Replace the tables' rows, rather than add to them
    #[arg(long)]
    replace: bool,
    /// Leave out the columns that a table lacks
    #[arg(long)]
    ignore_unknown_columns: bool,
    /// Round floats, and cut the digits after a second, that a column is too narrow for
    #[arg(long)]
    allow_rounding: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    reading: Reading,
}

#[derive(clap::Args)]
#[command(next_help_heading = "For files that leave it open")]
struct Reading {
    /// Of text that is not UTF-8 and has no byte-order mark, such as windows-1252 or shift_jis
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,
    /// One character, or `tab`
    #[arg(long, value_name = "CHAR", value_parser = load::delimiter)]
    delimiter: Option<char>,
    /// The line of the column names
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    header_line: Option<u64>,
    /// Whether \t, \n and \\ in a tab-separated file are escapes
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    escapes: Option<bool>,
    /// The decimal mark
    #[arg(long, value_name = "point|comma")]
    decimal: Option<DecimalMark>,
    /// Whether 01/02/2024 starts with the day or the month
    #[arg(long, value_name = "dmy|mdy")]
    date_order: Option<DateOrder>,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let Arguments { paths, replace, ignore_unknown_columns, allow_rounding, format, reading } =
        arguments;
    let Reading { encoding, delimiter, header_line, escapes, decimal, date_order } = reading;
    let options = Options {
        replace,
        ignore_unknown_columns,
        allow_rounding,
        encoding,
        delimiter,
        header_line,
        escapes,
        decimal,
        date_order,
    };
    if context.settings.postgres_url.is_some() {
        return Err(Failure::Usage(
            "the lake only shows PostgreSQL's tables; load the files into PostgreSQL, or remove \
             `postgres_url`"
                .into(),
        ));
    }
    let inputs = load::find(&paths).map_err(|error| Failure::Usage(error.to_string()))?;
    let mut loader = Loader::open(context.warehouse().await?, context.lake(), options).await?;

    let bar = Arc::new(Mutex::new(None::<Progress>));
    let show = |new| drop(bar.lock().map(|mut bar| *bar = new));
    let watch = watch(bar.clone());
    let mut report = Vec::new();
    let loading = async {
        for input in &inputs {
            let label = format!("Loading {}", input.path().display());
            show(Some(context.console.progress(label, Unit::Bytes)));
            match loader.load(input, &watch).await {
                Err(error) if matches!(error.problem, Problem::Stopped) => {
                    return Err(Failure::Interrupted);
                }
                outcome => report.push(row(input, outcome?)),
            }
        }
        Ok(())
    };
    let ending = tokio::select! {
        ending = loading => ending,
        Ok(()) = interrupted_twice(&watch, &context.console) => Err(Failure::Interrupted),
    };
    show(None);

    // Printed after a failure too, so that the user does not load these files again.
    let printed = match report.is_empty() {
        true => Ok(()),
        false => output::rows(format, &["file", "table", "rows", "result"], report),
    };
    ending.and(printed)
}

async fn interrupted_twice(watch: &Watch, console: &Console) -> std::io::Result<()> {
    tokio::signal::ctrl_c().await?;
    watch.stop();
    console.note("Stopping at the next safe point. Ctrl-C again stops at once.");
    tokio::signal::ctrl_c().await
}

fn row(input: &Input, outcome: Outcome) -> Vec<Cell> {
    let (rows, result) = match outcome {
        Outcome::Ran { statements } => (None, format!("ran {}", counted(statements, "statement"))),
        Outcome::Created { rows } => (Some(rows), "created".into()),
        Outcome::Appended { rows } => (Some(rows), "appended".into()),
        Outcome::Replaced { rows } => (Some(rows), "replaced".into()),
    };
    vec![
        input.path().display().to_string().into(),
        input.table().into(),
        rows.into(),
        result.into(),
    ]
}

fn watch(bar: Arc<Mutex<Option<Progress>>>) -> Watch {
    Watch::new(move |progress| {
        let Ok(bar) = bar.lock() else { return };
        let Some(bar) = &*bar else { return };
        match progress {
            load::Progress::Checking { done, total } => bar.set_step("checked", done, total),
            load::Progress::Sending { done, total } => bar.set_step("sent", done, total),
            load::Progress::Publishing => bar.say("writing the table"),
        }
    })
}
