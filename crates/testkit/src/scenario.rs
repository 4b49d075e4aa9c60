//! A scenario file.

use std::{
    fs,
    path::{Path, PathBuf},
};

use ontograph_ontology::{
    Located, Location, Ontology, SchemaVersion,
    yaml::{self, Entries, Value},
};
use serde::Deserialize;

use crate::{
    ScenarioError,
    expectation::Expectation,
    json::{self, Row},
    load::Load,
    namespace::Move,
};

#[derive(Debug)]
pub struct Scenario {
    pub(crate) location: Location,
    description: Option<String>,
    pub(crate) ontology: Option<Ontology>,
    /// The SQL scripts that make the lake's tables.
    pub(crate) lake: Vec<Located<String>>,
    pub(crate) steps: Vec<Located<Step>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScenarioFile {
    description: Option<String>,
    ontology: Option<Located<Value>>,
    #[serde(default)]
    lake: Vec<Located<String>>,
    steps: Located<Vec<Located<Step>>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Step {
    Sql(String),
    Insert(Entries<Vec<Row>>),
    Load(Load),
    Merge(Vec<String>),
    Move(Move),
    Index(Run),
    Migrate(Migrate),
    Verify(Run),
    Expect(Expectation),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Run {
    pub batch_rows: Option<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Migrate {
    ontology: Option<Located<Value>>,
    pub batch_rows: Option<u64>,
    /// What `ontology` stands for. Without one, it is the project's.
    #[serde(skip)]
    pub loaded: Option<Box<Ontology>>,
}

impl Scenario {
    /// Reads a scenario, with the SQL files and the ontology that it names.
    pub fn load(path: &Path) -> Result<Self, ScenarioError> {
        let bytes = fs::read(path).map_err(unreadable(path))?;
        let folder = path.parent().unwrap_or(Path::new(""));
        let file: Located<ScenarioFile> = yaml::read(path.to_string_lossy(), bytes)?;
        let ScenarioFile { description, ontology, lake, mut steps } = file.value;
        check_steps(&steps)?;
        for Located { value: step, location } in &mut steps.value {
            match step {
                Step::Load(it) => it.find_files(folder).map_err(|why| invalid(location, &why))?,
                Step::Migrate(Migrate { ontology: Some(written), loaded, .. }) => {
                    *loaded = Some(Box::new(read_ontology(written, folder)?));
                }
                _ => {}
            }
        }
        let mut scripts = Vec::new();
        for written in lake {
            scripts.extend(read_scripts(written, folder)?);
        }
        Ok(Self {
            location: file.location,
            description,
            ontology: ontology.map(|written| read_ontology(&written, folder)).transpose()?,
            lake: scripts,
            steps: steps.value,
        })
    }

    /// The YAML files at any depth under `folder`, sorted. Hidden ones are left out, and so is a
    /// folder with `nodes/` in it, which is some scenario's ontology.
    pub fn find(folder: &Path) -> Result<Vec<PathBuf>, ScenarioError> {
        let mut paths = Vec::new();
        for entry in fs::read_dir(folder).map_err(unreadable(folder))? {
            let entry = entry.map_err(unreadable(folder))?;
            let path = entry.path();
            if entry.file_name().to_string_lossy().starts_with('.') || path.join("nodes").is_dir() {
                continue;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                paths.extend(Self::find(&path)?);
            } else if path.extension().is_some_and(|it| it == "yaml" || it == "yml") {
                paths.push(path);
            }
        }
        paths.sort();
        Ok(paths)
    }

    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Such a scenario needs [`Harness::on_engine`](crate::Harness::on_engine).
    pub fn reads_as_tenant(&self) -> bool {
        self.steps.iter().any(|step| matches!(&step.value, Step::Expect(it) if it.tenant.is_some()))
    }
}

/// Refuses what would pass without testing anything.
fn check_steps(steps: &Located<Vec<Located<Step>>>) -> Result<(), ScenarioError> {
    if !steps.iter().any(|step| matches!(step.value, Step::Expect(_))) {
        return Err(invalid(&steps.location, "this expects nothing; add an `expect` step"));
    }
    for step in steps.iter() {
        match &step.value {
            Step::Expect(it) if it.is_empty() => {
                let problem =
                    "this expects nothing; add `nodes`, `edges`, `rollups`, `queries` or `hidden`";
                return Err(invalid(&step.location, problem));
            }
            Step::Expect(it) if it.tenant.is_none() && !it.hidden.is_empty() => {
                let problem = "properties are hidden only from a tenant; add `tenant`";
                return Err(invalid(&step.location, problem));
            }
            Step::Merge(tables) if tables.is_empty() => {
                return Err(invalid(&step.location, "name the tables to merge, or `all`"));
            }
            Step::Move(it) if !it.is_well_formed() => {
                let problem = format!(
                    "`to` must be ids between slashes, of which only the last is {}",
                    it.namespace
                );
                return Err(invalid(&step.location, &problem));
            }
            _ => {}
        }
    }
    Ok(())
}

fn read_ontology(written: &Located<Value>, folder: &Path) -> Result<Ontology, ScenarioError> {
    let loaded = match &written.value {
        Value::Text(path) => Ontology::load(&folder.join(path))?,
        Value::Map(files) => {
            let files = files.iter().map(|(path, content)| match content {
                Value::Text(text) => (path.clone(), text.clone().into_bytes()),
                nested => (path.clone(), json::write(nested).into_bytes()),
            });
            Ontology::from_files(files, SchemaVersion(1))?
        }
        _ => {
            let problem = "`ontology` must be a folder, or a map from file paths to their YAML";
            return Err(invalid(&written.location, problem));
        }
    };
    Ok(loaded.ontology)
}

/// SQL as it is written, an SQL file, or a folder's SQL files by name.
fn read_scripts(
    written: Located<String>,
    folder: &Path,
) -> Result<Vec<Located<String>>, ScenarioError> {
    let is_sql = |path: &Path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("sql"));
    let path = folder.join(&written.value);
    let mut files = Vec::new();
    if written.contains('\n') || written.trim().is_empty() {
        return Ok(vec![written]);
    } else if is_sql(&path) {
        files.push(path);
    } else if path.is_dir() || !written.contains(char::is_whitespace) {
        for entry in fs::read_dir(&path).map_err(unreadable(&path))? {
            let entry = entry.map_err(unreadable(&path))?;
            if is_sql(&entry.path()) && !entry.file_name().to_string_lossy().starts_with('.') {
                files.push(entry.path());
            }
        }
        if files.is_empty() {
            return Err(invalid(&written.location, "this folder holds no `.sql` file"));
        }
    } else {
        return Ok(vec![written]);
    }
    files.sort();
    let read = |path: &PathBuf| {
        let text = fs::read_to_string(path).map_err(unreadable(path))?;
        Ok(written.location.with(text.trim_start_matches('\u{feff}').to_owned()))
    };
    files.iter().map(read).collect()
}

fn unreadable(path: &Path) -> impl FnOnce(std::io::Error) -> ScenarioError {
    |reason| ScenarioError::Unreadable { path: path.to_owned(), reason }
}

fn invalid(location: &Location, problem: &str) -> ScenarioError {
    ScenarioError::Invalid { location: location.clone(), problem: problem.to_owned() }
}
