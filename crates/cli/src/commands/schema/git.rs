//! Reads an ontology as git has it, at a ref or in the index.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use ontograph_ontology::{Ontology, SchemaVersion};
use tempfile::TempDir;

use crate::failure::Failure;

const VERSION_FILE: &str = "SCHEMA_VERSION";

pub enum Base {
    Loaded(Box<Ontology>),
    /// There is no such commit yet, or it has no ontology in this folder.
    Absent,
    Invalid(SchemaVersion),
}

pub struct Repository {
    root: PathBuf,
    /// The ontology's folder, from the root.
    folder: PathBuf,
}

/// Standard output, or else standard error.
fn git(command: &mut Command) -> Result<Result<String, String>, Failure> {
    let output = command
        .output()
        .map_err(|error| Failure::Error(format!("cannot run git: {error}; install it")))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end_matches('\n').to_owned();
    Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
}

impl Repository {
    pub fn around(folder: &Path) -> Result<Self, Failure> {
        let unusable = |reason: String| {
            Failure::Usage(format!("cannot compare {} with git: {reason}", folder.display()))
        };
        let folder = folder.canonicalize().map_err(|error| unusable(error.to_string()))?;
        // In a hook these are set, and would make any folder look like the root.
        let mut ask = Command::new("git");
        ask.args(["rev-parse", "--show-toplevel"])
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE");
        let root = Path::new(&git(ask.current_dir(&folder))?.map_err(unusable)?).canonicalize()?;
        let folder =
            folder.strip_prefix(&root).map_err(|error| unusable(error.to_string()))?.to_owned();
        Ok(Self { root, folder })
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        command.arg("--literal-pathspecs").args(arguments).current_dir(&self.root);
        command
    }

    pub fn staged(&self) -> Result<Option<Ontology>, Failure> {
        let Some(copy) = self.copy(None)? else { return Ok(None) };
        match Ontology::load(&copy.path().join(&self.folder)) {
            Ok(loaded) => Ok(Some(loaded.ontology)),
            Err(mistakes) => Err(Failure::Finding(
                mistakes.to_string().replace(&format!("{}/", copy.path().display()), ""),
            )),
        }
    }

    pub fn at(&self, name: &str) -> Result<Base, Failure> {
        let Some(commit) = self.commit(name)? else { return self.explain_missing(name) };
        let scratch = tempfile::tempdir()?;
        let index = scratch.path().join("index");
        git(self.command(&["read-tree", &commit]).env("GIT_INDEX_FILE", &index))?
            .map_err(Failure::Error)?;
        let Some(copy) = self.copy(Some(&index))? else { return Ok(Base::Absent) };
        let folder = copy.path().join(&self.folder);
        Ok(match Ontology::load(&folder) {
            Ok(loaded) => Base::Loaded(Box::new(loaded.ontology)),
            Err(_) if !folder.join("nodes").exists() && !folder.join("schema.yaml").exists() => {
                Base::Absent
            }
            Err(_) => Base::Invalid(self.version_at(&commit)?),
        })
    }

    /// Read from its file alone, which is quick, and works for an ontology that does not load.
    pub fn version_at(&self, commit: &str) -> Result<SchemaVersion, Failure> {
        for folder in self.folder.ancestors() {
            let file = format!("{commit}:{}", folder.join(VERSION_FILE).display());
            if let Some(text) = self.ask(&["cat-file", "blob", &file])? {
                let number = text.trim_start_matches('\u{feff}').trim().parse();
                return Ok(SchemaVersion(number.unwrap_or(1)));
            }
        }
        Ok(SchemaVersion(1))
    }

    /// What git prints, unless it fails.
    pub fn ask(&self, arguments: &[&str]) -> Result<Option<String>, Failure> {
        Ok(git(&mut self.command(arguments))?.ok())
    }

    /// Whether `name` is the commit that is checked out.
    pub fn is_head(&self, name: &str) -> Result<bool, Failure> {
        let commit = self.commit(name)?;
        Ok(commit.is_some() && commit == self.commit("HEAD")?)
    }

    fn commit(&self, name: &str) -> Result<Option<String>, Failure> {
        let name = format!("{name}^{{commit}}");
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &name])
    }

    fn explain_missing(&self, name: &str) -> Result<Base, Failure> {
        if git(&mut self.command(&["rev-parse", "--is-shallow-repository"]))?.as_deref()
            == Ok("true")
        {
            return Err(Failure::Error(format!(
                "this clone is shallow and lacks `{name}`; run `git fetch --unshallow`, or clone with the whole \
                 history (GIT_DEPTH: 0 in GitLab CI, fetch-depth: 0 in GitHub Actions)"
            )));
        }
        // For a new branch, CI services give zeros as the previous commit.
        let is_null = name.len() >= 40 && name.bytes().all(|byte| byte == b'0');
        let start = name.split(['~', '^']).next().unwrap_or(name);
        let is_before_first = start != name && self.commit(start)?.is_some();
        if is_null || is_before_first || self.commit("HEAD")?.is_none() {
            return Ok(Base::Absent);
        }
        Err(Failure::Usage(format!(
            "git knows no commit `{name}`; check its spelling, or run `git fetch`"
        )))
    }

    /// The folder and the version files above it, as an index has them. `None` if it lacks the folder.
    fn copy(&self, index: Option<&Path>) -> Result<Option<TempDir>, Failure> {
        let run = |arguments: &[&str], paths: Vec<OsString>| {
            let mut command = self.command(arguments);
            command.arg("--").args(paths).envs(index.map(|index| ("GIT_INDEX_FILE", index)));
            git(&mut command)?.map_err(Failure::Error)
        };
        let list = |paths| -> Result<Vec<OsString>, Failure> {
            Ok(run(&["ls-files", "-z"], paths)?
                .split_terminator('\0')
                .map(OsString::from)
                .collect())
        };
        let mut files = list(vec![Path::new(".").join(&self.folder).into()])?;
        if files.is_empty() {
            return Ok(None);
        }
        files.extend(list(
            self.folder.ancestors().skip(1).map(|it| it.join(VERSION_FILE).into()).collect(),
        )?);
        let copy = tempfile::tempdir()?;
        let prefix = format!("--prefix={}/", copy.path().display());
        for some in files.chunks(500) {
            run(&["checkout-index", "--ignore-skip-worktree-bits", &prefix], some.to_vec())?;
        }
        // The search for a version file stops here.
        std::fs::create_dir(copy.path().join(".git"))?;
        Ok(Some(copy))
    }
}
