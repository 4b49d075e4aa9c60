//! `ontograph init`

mod folder;
mod options;

use std::path::PathBuf;

use ontograph_indexer::draft::Draft;
use ontograph_ontology::{Ontology, SchemaVersion};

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
    #[arg(long, value_enum, conflicts_with = "from_lake")]
    template: Option<Template>,
    /// Draft the ontology from the lake's tables
    #[arg(long)]
    from_lake: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Template {
    Gitlab,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let mut project = Project::open(&arguments.folder)?;
    let mut options = options::BASE.to_owned();
    let mut version = SchemaVersion(1);
    let next = if arguments.from_lake {
        draft(&mut project, context).await?;
        options += &options::same_lake(&context.settings, &arguments.folder)?;
        "read the guesses in ontology/, then run `ontograph test` and `ontograph index`"
    } else {
        match arguments.template {
            Some(Template::Gitlab) => version = gitlab(&mut project)?,
            None => STARTER.into_iter().for_each(|(path, text)| project.add(path, text)),
        }
        "run `ontograph test`, then `ontograph load lake` and `ontograph index`"
    };
    project.add_unless_present("ontograph.yaml", options, "it needs `ontology: ontology`");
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

async fn draft(project: &mut Project, context: &Context) -> Result<(), Failure> {
    let warehouse = context.warehouse().await?;
    let bar = context.console.progress("Reading the lake's tables", Unit::Count("steps"));
    let progress = |done: u64, total: u64| bar.set(done, Some(total));
    let draft = Draft::from_lake(warehouse, context.databases(), progress).await?;
    drop(bar);

    let files = draft.ontology.iter().map(|(path, text)| (path.clone(), text.clone().into_bytes()));
    let ontology = Ontology::from_files(files, SchemaVersion(1))?.ontology;
    for table in &draft.left_out {
        context.console.note(format_args!("warning: left out {table}"));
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
    Ok(())
}
