//! `ontograph init`

mod folder;
mod options;

use std::path::PathBuf;

use ontograph_indexer::draft::Draft;
use ontograph_ontology::{Ontology, SchemaVersion};
use ontograph_warehouse::{Engine, Postgres, Warehouse};

use crate::builtin;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Unit};
use folder::Project;

macro_rules! starter {
    ($($path:literal),*) => { [$(($path, include_str!(concat!("starter/", $path)))),*] };
}

const STARTER: [(&str, &str); 5] = starter![
    "lake/people.csv",
    "lake/people.sql",
    "ontology/nodes/person.yaml",
    "ontology/schema.yaml",
    "scenarios/first.yaml"
];

#[derive(clap::Args)]
pub struct Arguments {
    /// The project's folder. It may exist; no file in it is overwritten
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Start from a built-in ontology
    #[arg(long, value_enum, conflicts_with_all = ["from_lake", "from"])]
    template: Option<Template>,
    /// Draft the ontology from the lake's tables
    #[arg(long)]
    from_lake: bool,
    /// Draft it from a PostgreSQL database, such as postgres://user@host/shop, and read from there
    #[arg(long, value_name = "URL", conflicts_with = "from_lake")]
    from: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Template {
    Gitlab,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    // A folder of that name could show a password.
    if arguments.folder.to_string_lossy().contains("://") {
        return Err(Failure::Usage("DIR is a URL; write `ontograph init --from URL DIR`".into()));
    }
    let mut project = Project::open(&arguments.folder)?;
    let mut options = options::BASE.to_owned();
    let mut version = SchemaVersion(1);
    let mut needs = "it needs `ontology: ontology`".to_owned();
    let next = if arguments.from_lake || arguments.from.is_some() {
        let mut settings = context.settings.clone();
        settings.postgres_url = arguments.from.or(settings.postgres_url);
        let context = &Context::new(settings, context.console.clone());
        match draft(&mut project, context).await? {
            None => options += &options::same_lake(&context.settings, &arguments.folder)?,
            Some(postgres) => {
                options +=
                    &options::same_postgres(&postgres, &context.settings, &arguments.folder)?;
                needs += &format!(" and `postgres_url: {postgres}`");
                if context.settings.postgres_address()?.is_some_and(|it| it.password.is_some()) {
                    context.console.note(
                        "The URL's password is stored nowhere. Set PGPASSWORD for the next commands.",
                    );
                }
            }
        }
        "read the guesses in ontology/, then run `ontograph test` and `ontograph index`"
    } else {
        match arguments.template {
            Some(Template::Gitlab) => version = gitlab(&mut project)?,
            None => STARTER.into_iter().for_each(|(path, text)| project.add(path, text)),
        }
        "run `ontograph test`, then `ontograph load lake` and `ontograph index`"
    };
    project.add_unless_present("ontograph.yaml", options, &needs);
    project.add_unless_present("SCHEMA_VERSION", format!("{version}\n"), "it numbers the ontology");
    project.add_unless_present(".gitignore", "/.ontograph\n".into(), "it should list `.ontograph`");

    for note in project.write()? {
        context.console.note(note);
    }
    output::line(format_args!("Made a project in `{}`. There, {next}.", arguments.folder.display()))
}

fn gitlab(project: &mut Project) -> Result<SchemaVersion, Failure> {
    let ontology = builtin::ontology()?.ontology;
    for (path, content) in ontology.files() {
        project.add(format!("ontology/{path}"), content.clone());
    }
    project.add("lake/siphon.sql", include_str!("../../../siphon.sql"));
    project.add("scenarios/first.yaml", include_str!("gitlab/first.yaml"));
    Ok(ontology.version)
}

/// Returns the PostgreSQL database that the project is to read, if it is drafted from one.
async fn draft(project: &mut Project, context: &Context) -> Result<Option<Postgres>, Failure> {
    let postgres = context.settings.postgres()?;
    // PostgreSQL needs no data folder, and a draft that fails must leave none behind.
    let throwaway = match postgres.is_some() && context.settings.url.is_none() {
        true => Some(Engine::start(context.engine_options()?)?),
        false => None,
    };
    let warehouse = match &throwaway {
        Some(engine) => Warehouse::connect(&engine.connection())?,
        None => context.warehouse().await?,
    };
    let bar = context.console.progress("Reading the lake's tables", Unit::Count("steps"));
    let progress = |done: u64, total: u64| bar.set(done, Some(total));
    let draft = match postgres {
        Some(it) => Draft::from_postgres(warehouse, context.databases(), it, progress).await?,
        None => Draft::from_lake(warehouse, context.databases(), progress).await?,
    };
    drop(bar);

    let files = draft.ontology.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes()));
    let ontology = Ontology::from_files(files, SchemaVersion(1))?.ontology;
    for table in &draft.left_out {
        context.console.note(format_args!("warning: left out {table}"));
    }
    for warning in &draft.warnings {
        context.console.note(format_args!("warning: {warning}"));
    }
    context.console.note(format_args!(
        "Drafted node types: {}, relationships: {}",
        ontology.nodes.len(),
        ontology.relationships.len()
    ));
    for (path, text) in draft.ontology {
        project.add(format!("ontology/{path}"), text);
    }
    project.add("scenarios/tables.sql", draft.tables);
    let heading = "description: A row becomes a node\nlake: tables.sql\n";
    project.add("scenarios/first.yaml", format!("{heading}{}", draft.steps));
    Ok(draft.postgres)
}
