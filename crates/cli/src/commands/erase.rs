//! `ontograph erase`

use ontograph_indexer::{Erased, Footprint, Indexer, Mark, Tenant};
use ontograph_ontology::counted;
use ontograph_planner::PathPrefix;

use super::limits::Limits;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Cell, Console, Format, RunDisplay};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").required(true))]
pub struct Arguments {
    /// The rows under this path, such as 7/31/
    #[arg(long, value_name = "PATH", group = "subject")]
    prefix: Option<PathPrefix>,
    /// This tenant's rows
    #[arg(long, value_name = "ID", group = "subject")]
    tenant: Option<Tenant>,
    /// List what is erased
    #[arg(long, group = "subject", conflicts_with_all = ["yes", "lift"])]
    list: bool,
    /// Remove the rows. Without it, they are only counted
    #[arg(long)]
    yes: bool,
    /// End that erasure, and index its rows again
    #[arg(long)]
    lift: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    limits: Limits,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let Arguments { prefix, tenant, yes, lift, format, limits, .. } = arguments;
    let (indexer, console) = (context.indexer_without_files().await?, &context.console);
    let Some(mark) = prefix.map(Mark::Prefix).or(tenant.map(Mark::from)) else {
        return list(&indexer, format).await;
    };
    let (display, options) = (RunDisplay::new(console), limits.options(context)?);
    if lift {
        let report = indexer.lift(&mark, &options, &display).await?;
        return display.finish(&report, format);
    }
    if !yes {
        let found = options.cancel.run_until_cancelled(indexer.footprint(&mark)).await;
        let found = found.ok_or(Failure::Interrupted)??;
        print(&found, None, format)?;
        unread(&found).into_iter().for_each(|it| console.note(it));
        console.note(format_args!(
            "Nothing was changed. With --yes, this removes {}, and `{mark}` is not indexed again.",
            counted(found.rows(), "stored row")
        ));
        return Ok(());
    }
    let Erased { before, after, report, .. } = indexer.erase(&mark, &options, &display).await?;
    drop(display);
    let printed = print(&before, Some(&after), format);
    let failures = output::failures(report.failures());
    let remaining = (after.rows() > 0).then(|| {
        let rows = counted(after.rows(), "row");
        format!("the graph still holds {rows} of `{mark}`; run this command again")
    });
    if let Some(reason) = unread(&after).or(remaining) {
        if let Err(Failure::Finding(lines)) = failures {
            console.note(lines.trim_end());
        }
        return Err(Failure::Error(reason));
    }
    if before.rows() == 0 {
        console.note(format_args!("The graph held no row of `{mark}`. Check that you meant it."));
    }
    tell_what_remains(&mark, &after, context.lake(), console);
    failures.and(printed)
}

fn unread(found: &Footprint) -> Option<String> {
    let names =
        found.unread.iter().map(|(version, name)| format!("`{name}` of schema version {version}"));
    let names = names.reduce(|all, name| format!("{all}, {name}"))?;
    Some(format!(
        "the erasure is unfinished: erased rows can remain in the ledger of {names}, since only its \
         source says whose they are; mend that source, and run `ontograph index`"
    ))
}

async fn list(indexer: &Indexer, format: Format) -> Result<(), Failure> {
    let erasures = indexer.erasures().await?;
    if erasures.is_empty() && format == Format::Table {
        return output::line("Nothing is erased.");
    }
    let rows = erasures.into_iter().map(|it| {
        let reason = match it.mark {
            Mark::Prefix(_) => "erased",
            Mark::Namespace(_) => "left the enrolment",
        };
        let since = humantime::format_rfc3339_seconds(it.since).to_string();
        vec![it.mark.to_string().into(), reason.into(), since.into()]
    });
    output::rows(format, &["subject", "reason", "since"], rows)
}

fn print(before: &Footprint, after: Option<&Footprint>, format: Format) -> Result<(), Failure> {
    let late = after.iter().flat_map(|it| &it.tables).filter(|it| before.rows_in(&it.table) == 0);
    let tables: Vec<_> = before.tables.iter().chain(late).collect();
    if tables.is_empty() && format == Format::Table {
        return output::line("No table holds such a row.");
    }
    let rows = tables.into_iter().map(|it| {
        let version = match it.version {
            None if format == Format::Table => "all".into(),
            version => Cell::from(version.map(|it| u64::from(it.0))),
        };
        let counts = [before].into_iter().chain(after).map(|side| side.rows_in(&it.table).into());
        [version, it.table.as_str().into()].into_iter().chain(counts).collect()
    });
    let columns = ["version", "table", "rows", "remaining"];
    output::rows(format, &columns[..3 + usize::from(after.is_some())], rows)
}

fn tell_what_remains(mark: &Mark, after: &Footprint, lake: &str, console: &Console) {
    console.note(format_args!(
        "Erased `{mark}`. It is not indexed again until `ontograph erase --prefix {mark} --lift`.\n\
         What remains:\n\
         - its rows in `{lake}`, and any export or backup\n\
         - rows that have no path, such as users, and other namespaces' rows that name its ids\n\
         - on replicas, files of replaced parts, which ClickHouse deletes within `old_parts_lifetime`"
    ));
    if after.traces > 0 {
        console.note(format_args!(
            "- the bare ids of erased namespaces, in {} of the history of paths",
            counted(after.traces, "row")
        ));
    }
    if after.former_rows > 0 {
        console.note(format_args!(
            "- that path, in {} of namespaces that have moved away from it",
            counted(after.former_rows, "row")
        ));
    }
}
