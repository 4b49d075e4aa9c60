//! Where an ontology's files come from. All of the crate's I/O is here.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{Code, Diagnostics, SchemaVersion, yaml};

const VERSION_FILE: &str = "SCHEMA_VERSION";

pub(crate) enum Folder<'a> {
    Disk(&'a Path),
    Memory(BTreeMap<String, Vec<u8>>),
}

impl Folder<'_> {
    /// A file's name in messages: one that the author's terminal can open.
    pub fn shown(&self, path: &str) -> Arc<str> {
        match self {
            Self::Disk(root) => root.join(path).to_string_lossy().into(),
            Self::Memory(_) => path.into(),
        }
    }

    pub fn has(&self, path: &str) -> bool {
        match self {
            Self::Disk(root) => root.join(path).symlink_metadata().is_ok(),
            Self::Memory(files) => files.contains_key(path) || self.entries().contains(path),
        }
    }

    /// The names of the files and folders at its top, except hidden ones.
    pub fn entries(&self) -> BTreeSet<String> {
        let mut names: BTreeSet<String> = match self {
            Self::Disk(root) => {
                let entries = fs::read_dir(root).into_iter().flatten().flatten();
                entries.map(|entry| entry.file_name().to_string_lossy().into()).collect()
            }
            Self::Memory(files) => {
                files.keys().filter_map(|path| path.split('/').next()).map(String::from).collect()
            }
        };
        names.retain(|name| !name.starts_with('.'));
        names
    }

    pub fn read(&self, path: &str) -> io::Result<Vec<u8>> {
        match self {
            Self::Disk(root) => read_bounded(&root.join(path)),
            Self::Memory(files) => files.get(path).cloned().ok_or(io::ErrorKind::NotFound.into()),
        }
    }

    /// The YAML files at any depth under `subfolder`, sorted. Editors' hidden files are skipped.
    pub fn list(&self, subfolder: &str, found: &mut Diagnostics) -> Vec<String> {
        let mut paths = Vec::new();
        match self {
            Self::Disk(root) if self.has(subfolder) => {
                if let Err(error) = walk(root, subfolder, &mut HashSet::new(), &mut paths) {
                    let message = format!("cannot list {}: {error}", self.shown(subfolder));
                    found.error(Code::UnreadableFile, None, message, "make it a readable folder");
                }
            }
            Self::Disk(_) => {}
            Self::Memory(files) => {
                let inside = |path: &&String| path.split('/').next() == Some(subfolder);
                paths.extend(files.keys().filter(inside).cloned());
            }
        }
        paths.retain(|path| is_yaml(path) && !path.contains("/."));
        paths.sort();
        paths
    }
}

/// A relative path in the one spelling by which files are kept.
pub(crate) fn normalize(path: &str) -> String {
    let parts = path.split(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    parts.collect::<Vec<_>>().join("/")
}

pub(crate) fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// From the nearest `SCHEMA_VERSION` in `folder` or above it, up to the repository's root.
pub(crate) fn schema_version(folder: &Path, found: &mut Diagnostics) -> SchemaVersion {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    for folder in folder.ancestors() {
        let path = folder.join(VERSION_FILE);
        if path.exists() {
            return read_version(&path, found).unwrap_or(SchemaVersion(1));
        } else if folder.join(".git").exists() {
            break;
        }
    }
    SchemaVersion(1)
}

fn read_version(path: &Path, found: &mut Diagnostics) -> Option<SchemaVersion> {
    let here = std::env::current_dir().unwrap_or_default();
    let file = Arc::from(path.strip_prefix(here).unwrap_or(path).to_string_lossy());
    let message = match read_bounded(path) {
        Ok(bytes) => match yaml::decode(&file, &bytes, found)?.trim().parse() {
            Ok(number) => return Some(SchemaVersion(number)),
            Err(_) => format!("{file} does not hold a version"),
        },
        Err(error) => format!("cannot read {file}: {error}"),
    };
    found.error(Code::InvalidVersion, None, message, "write one whole number in it, such as 1");
    None
}

/// Reads one byte past the limit at most, which is enough to refuse the file.
fn read_bounded(path: &Path) -> io::Result<Vec<u8>> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    fs::File::open(path)?.take(yaml::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn walk(
    root: &Path,
    folder: &str,
    visited: &mut HashSet<PathBuf>,
    paths: &mut Vec<String>,
) -> io::Result<()> {
    // Links are followed, and may form a loop.
    if !visited.insert(root.join(folder).canonicalize()?) {
        return Ok(());
    }
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') {
            continue;
        }
        let path = format!("{folder}/{name}");
        if entry.path().is_dir() {
            walk(root, &path, visited, paths)?;
        } else {
            paths.push(path);
        }
    }
    Ok(())
}

fn is_yaml(path: &str) -> bool {
    let extension = path.rsplit_once('.').map(|(_, extension)| extension.to_lowercase());
    matches!(extension.as_deref(), Some("yaml" | "yml"))
}
