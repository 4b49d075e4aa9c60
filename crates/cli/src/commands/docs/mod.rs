//! `ontograph docs`
//!
//! ```text
//! Ontology --catalog--> Catalog --html------> one page, which draws itself from the catalog
//!                               --markdown--> tables, and Mermaid diagrams
//! ```

mod catalog;
mod escape;
mod html;
mod hubs;
mod markdown;
mod mermaid;
mod sources;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::context::Context;
use crate::failure::Failure;
use crate::output;
use catalog::Catalog;

/// Tells a page that may be replaced from a file that a person wrote.
const MARK: &str = "<!-- Written by `ontograph docs`. Change the ontology, not this file. -->";

#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write, or - for standard output [default: ontology.html, or ontology.md]
    file: Option<PathBuf>,
    /// [default: markdown for a .md file, else html]
    #[arg(long, value_enum)]
    format: Option<Form>,
    /// Leave the generated SQL out of the HTML page, which then needs no ClickHouse
    #[arg(long)]
    no_sql: bool,
    /// Write nothing, and fail if the file is out of date
    #[arg(long)]
    check: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    Html,
    Markdown,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let form = arguments.format.unwrap_or_else(|| form_of(arguments.file.as_deref()));
    let default = if form == Form::Html { "ontology.html" } else { "ontology.md" };
    let file = Some(arguments.file.unwrap_or_else(|| default.into())).filter(|it| it != "-");
    if arguments.check && file.is_none() {
        return Err(Failure::Usage("--check needs a file to compare with, not -".into()));
    }
    let former = file.as_deref().map(former_page).transpose()?.flatten();

    let ontology = context.ontology()?;
    let mut catalog = Catalog::of(&ontology);
    let mut failures = Vec::new();
    if form == Form::Html && !arguments.no_sql {
        let indexer = context.lake_reader(ontology).await?;
        let scripts = indexer.type_scripts().await?;
        catalog.add_sql(&scripts);
        if !scripts.assumed.is_empty() {
            context.console.note(format_args!(
                "warning: the lake `{}` lacks {} of the ontology's tables, so the page's SQL \
                 guesses their column types and sorting keys",
                context.lake(),
                scripts.assumed.len(),
            ));
        }
        failures = scripts.failures;
    }
    let page = match form {
        Form::Html => html::page(&catalog)?,
        Form::Markdown => markdown::page(&catalog),
    };
    match file {
        None => output::bytes(page.as_bytes())?,
        Some(file) if arguments.check => compare(&file, former, &page)?,
        Some(file) => write(&file, &page)?,
    }
    output::failures(failures.iter().map(|(_, failure)| failure))
}

fn form_of(file: Option<&Path>) -> Form {
    let extension = file.and_then(Path::extension).unwrap_or_default().to_ascii_lowercase();
    if extension == "md" || extension == "markdown" { Form::Markdown } else { Form::Html }
}

fn former_page(file: &Path) -> Result<Option<String>, Failure> {
    let shown = file.display();
    let refusal = |reason| Failure::Usage(format!("{shown} {reason}; name another file"));
    let unreadable = |error| Failure::Error(format!("cannot read {shown}: {error}"));
    match file.metadata() {
        Ok(found) if !found.is_file() => return Err(refusal("is not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        found => found.map_err(unreadable)?,
    };
    let text = String::from_utf8_lossy(&std::fs::read(file).map_err(unreadable)?).into_owned();
    if text.is_empty() || text.lines().take(2).any(|line| line == MARK) {
        Ok(Some(text))
    } else {
        Err(refusal("was not written by `ontograph docs`, and is left as it is"))
    }
}

fn compare(file: &Path, former: Option<String>, page: &str) -> Result<(), Failure> {
    let shown = file.display();
    let state = match former {
        // Git may have changed the line ends.
        Some(former) if former.lines().eq(page.lines()) => {
            return output::line(format_args!("{shown} is up to date."));
        }
        Some(_) => "is out of date",
        None => "does not exist",
    };
    Err(Failure::Error(format!("{shown} {state}; run the same command without --check")))
}

fn write(file: &Path, page: &str) -> Result<(), Failure> {
    let folder = file.parent().map_or(Ok(()), std::fs::create_dir_all);
    folder
        .and_then(|()| std::fs::write(file, page))
        .map_err(|error| Failure::Error(format!("cannot write {}: {error}", file.display())))?;
    output::line(format_args!("Wrote {}.", file.display()))
}
