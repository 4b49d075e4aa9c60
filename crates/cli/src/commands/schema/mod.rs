//! `ontograph schema`. Only `--deployed` needs a database.

mod git;
mod listing;
mod rivals;

use std::path::PathBuf;

use ontograph_ontology::Ontology;
use ontograph_planner::diff;
use ontograph_planner::emit::script;
use ontograph_planner::{Layout, Schema};

use crate::context::Context;
use crate::failure::Failure;
use crate::output;
use git::{Base, Repository};
use listing::{Listing, Style};

/// Where the ontology is looked for when none is named. The built-in one has no history.
const USUAL_FOLDERS: [&str; 2] = ["ontology", "config/ontology"];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List what has changed since a git ref or the deployed graph, and what that does to the graph
    Diff(Arguments),
    /// Fail if stored data would change and SCHEMA_VERSION did not rise
    Check(Arguments),
    /// Print the graph's tables and views
    Ddl,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// The git ref to compare with [default with --staged: HEAD]
    #[arg(long, value_name = "REF", required_unless_present_any = ["staged", "deployed"])]
    base: Option<String>,
    /// Compare what is about to be committed, not the working tree
    #[arg(long)]
    staged: bool,
    /// Compare with the ontology that the graph has stored, in place of a git ref
    #[arg(long, conflicts_with_all = ["base", "staged"])]
    deployed: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Style,
}

pub async fn run(command: Command, context: &Context) -> Result<(), Failure> {
    match command {
        Command::Ddl => {
            let ontology = context.ontology()?;
            let (database, version) = (context.graph().to_owned(), ontology.version);
            let topology = context.settings.cluster()?.map(|it| it.topology()).unwrap_or_default();
            let layout = Layout { database, version, generation: 1, is_beside: false };
            output::line(script::of_schema(&Schema::new(&ontology, &layout), &topology).trim_end())
        }
        Command::Diff(arguments) => {
            output::line(compare(&arguments, false, context).await?.render(arguments.format))
        }
        Command::Check(arguments) => {
            let listing = compare(&arguments, true, context).await?;
            output::line(listing.render(arguments.format))?;
            listing.objection().map_or(Ok(()), |objection| Err(Failure::Error(objection)))
        }
    }
}

async fn compare(
    arguments: &Arguments,
    is_check: bool,
    context: &Context,
) -> Result<Listing, Failure> {
    if !arguments.deployed {
        return compare_with_git(arguments, is_check, context);
    }
    // The ontology that `index` and `migrate` would use.
    let new = context.ontology()?;
    let old = context.indexer_of(new.clone()).await?.deployed_ontology().await?;
    Ok(Listing {
        base: format!("the graph `{}`", context.graph()),
        old_version: Some(old.version),
        new_version: new.version,
        changes: Some(diff(Some(&old), &new)),
        rivals: Vec::new(),
    })
}

fn compare_with_git(
    arguments: &Arguments,
    is_check: bool,
    context: &Context,
) -> Result<Listing, Failure> {
    let usual = USUAL_FOLDERS.iter().map(PathBuf::from).find(|folder| folder.is_dir());
    let folder = context.settings.ontology.clone().or(usual).ok_or_else(|| {
        Failure::Usage(
            "there is no ontology here to compare; name its folder with --ontology".into(),
        )
    })?;
    let repository = Repository::around(&folder)?;
    let new = match arguments.staged {
        true => repository.staged()?,
        false => Some(Ontology::load(&folder)?.ontology),
    };
    let Some(new) = new else {
        return Err(Failure::Error(format!(
            "no file of {} is staged or committed; run `git add` first",
            folder.display()
        )));
    };
    let base = arguments.base.clone().unwrap_or_else(|| "HEAD".into());
    let (old_version, changes) = match repository.at(&base)? {
        Base::Loaded(old) => (Some(old.version), Some(diff(Some(&old), &new))),
        Base::Absent => (None, Some(diff(None, &new))),
        Base::Invalid(version) => (Some(version), None),
    };
    // In CI, comparing a commit with itself would pass whatever it has changed.
    let is_same = old_version == Some(new.version) && changes.as_ref().is_some_and(Vec::is_empty);
    if is_same && !arguments.staged && repository.is_head(&base)? {
        context.console.note(format_args!(
            "warning: `{base}` is the commit that is checked out, so only uncommitted edits were compared; \
             in CI, give a commit from before the change"
        ));
    }
    let rivals = match is_check && old_version.is_some_and(|old| old < new.version) {
        true => rivals::find(&repository, &new)?,
        false => Vec::new(),
    };
    Ok(Listing { base, old_version, new_version: new.version, changes, rivals })
}
