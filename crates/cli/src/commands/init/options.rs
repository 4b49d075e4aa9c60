//! A new project's `ontograph.yaml`.

use std::path::{self, Component, Path, PathBuf};

use ontograph_indexer::draft::yaml_text;
use ontograph_warehouse::Postgres;

use crate::failure::Failure;
use crate::settings::{DEFAULT_DATA_DIR, Settings};

pub const BASE: &str = "\
# Paths are relative to this file. Without a `url`, the embedded ClickHouse is used.
ontology: ontology
";

/// The options with which a project reads the database that it was drafted from.
pub fn same_postgres(
    postgres: &Postgres,
    settings: &Settings,
    project: &Path,
) -> Result<String, Failure> {
    let mut settings = settings.clone();
    // The draft has left nothing in the working folder's data.
    if settings.data_dir == Path::new(DEFAULT_DATA_DIR) {
        settings.data_dir = project.join(DEFAULT_DATA_DIR);
    }
    let mut text = same_lake(&settings, project)?;
    text += &format!("postgres_url: {}\n", yaml_text(&postgres.to_string()));
    Ok(match settings.postgres_password_file() {
        Some(file) => {
            let file = relative(file, project)?;
            text + &format!("postgres_password_file: {}\n", yaml_text(&file.to_string_lossy()))
        }
        None => text + "# For its password, set PGPASSWORD or add `postgres_password_file`.\n",
    })
}

/// The options with which a project finds the lake that it was drafted from. No secret is in them.
pub fn same_lake(settings: &Settings, project: &Path) -> Result<String, Failure> {
    let line = |key: &str, value: &str| format!("{key}: {}\n", yaml_text(value));
    let path = |key: &str, path: &Path| -> Result<String, Failure> {
        Ok(line(key, &relative(path, project)?.to_string_lossy()))
    };
    let mut text = line("source_database", &settings.source_database);
    text += &line("graph_database", &settings.graph_database);
    let Some(server) = settings.server()? else {
        return Ok(text + &path("data_dir", &settings.data_dir)?);
    };
    if server.url.contains(['@', '?', '#']) {
        text += "# The server's URL may hold a password, so it is not here. Set ONTOGRAPH_URL.\n";
    } else {
        text += &line("url", &server.url);
        text += &line("user", &server.user);
        text += "# For a password, set ONTOGRAPH_PASSWORD or add `password_file`.\n";
    }
    if let Some(ca_file) = &server.ca_file {
        text += &path("ca_file", ca_file)?;
    }
    Ok(text)
}

/// The relative path from `folder`, which need not exist yet, to `target`.
fn relative(target: &Path, folder: &Path) -> std::io::Result<PathBuf> {
    let (target, folder) = (resolved(target)?, resolved(folder)?);
    let shared = target.components().zip(folder.components()).take_while(|(a, b)| a == b).count();
    let up = folder.components().skip(shared).map(|_| Component::ParentDir);
    let way: PathBuf = up.chain(target.components().skip(shared)).collect();
    Ok(if way.as_os_str().is_empty() { ".".into() } else { way })
}

/// Absolute, and without links or `..`.
fn resolved(path: &Path) -> std::io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path::absolute(path)?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    Ok(resolved)
}
