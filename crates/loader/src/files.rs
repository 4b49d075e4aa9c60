//! Expands the given paths into the files to load.

use std::fs;
use std::path::{Path, PathBuf};

use super::{LoadError, Problem};

#[derive(Debug, Clone)]
pub struct Input {
    path: PathBuf,
    stem: String,
    pub(super) format: Format,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Sql,
    /// With the delimiter that its name suggests.
    Delimited(char),
    Json,
    Parquet,
}

impl Input {
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The table that it fills. An SQL file has none.
    pub fn table(&self) -> Option<&str> {
        (self.format != Format::Sql).then_some(&self.stem)
    }

    fn recognize(path: &Path) -> Option<Self> {
        let (mut stem, mut extension) = path.file_name()?.to_str()?.rsplit_once('.')?;
        if extension.eq_ignore_ascii_case("gz") {
            (stem, extension) = stem.rsplit_once('.')?;
        }
        let format = match extension.to_ascii_lowercase().as_str() {
            "sql" => Format::Sql,
            "csv" => Format::Delimited(','),
            "tsv" | "tab" => Format::Delimited('\t'),
            "psv" => Format::Delimited('|'),
            "jsonl" | "ndjson" | "json" => Format::Json,
            "parquet" => Format::Parquet,
            _ => return None,
        };
        (!stem.is_empty()).then(|| Self { path: path.into(), stem: stem.into(), format })
    }
}

/// Keeps the order of `paths`. A folder gives its SQL files, then its data files, each by name.
/// A file that is reached twice is loaded once.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Input>, LoadError> {
    let mut inputs = Vec::new();
    let mut seen = std::collections::HashSet::new();
    for path in paths {
        let found = expand(path).map_err(|problem| LoadError { path: path.clone(), problem })?;
        inputs.extend(found.into_iter().filter(|input| {
            let file = fs::canonicalize(&input.path).unwrap_or_else(|_| input.path.clone());
            seen.insert((file, input.stem.clone()))
        }));
    }
    Ok(inputs)
}

fn expand(path: &Path) -> Result<Vec<Input>, Problem> {
    let metadata = fs::metadata(path)?;
    if metadata.is_file() {
        return Ok(vec![Input::recognize(path).ok_or(Problem::UnknownFormat)?]);
    }
    if !metadata.is_dir() {
        return Err(Problem::Content("a pipe cannot be read twice; save it as a file".into()));
    }

    let mut entries = fs::read_dir(path)?.collect::<Result<Vec<_>, _>>()?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    entries.sort_by_key(fs::DirEntry::file_name);
    let mut inputs = Vec::new();
    for path in entries.iter().map(fs::DirEntry::path) {
        match Input::recognize(&path).filter(|_| path.is_file()) {
            Some(input) => inputs.push(input),
            None if path.is_dir() => tracing::info!("skipping the folder {}", path.display()),
            None => tracing::info!("skipping {}: not SQL or data", path.display()),
        }
    }
    inputs.sort_by_key(|input| input.format != Format::Sql);
    if inputs.is_empty() { Err(Problem::EmptyFolder) } else { Ok(inputs) }
}
