//! `ontograph.yaml`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ontograph_ontology::yaml;
use serde::Deserialize;

use crate::failure::Failure;

const DEFAULT: &str = "ontograph.yaml";

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SettingsFile {
    pub ontology: Option<PathBuf>,
    pub url: Option<String>,
    pub user: Option<String>,
    pub password_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    pub data_dir: Option<PathBuf>,
    pub source_database: Option<String>,
    pub graph_database: Option<String>,
    pub postgres_url: Option<String>,
    pub postgres_password_file: Option<PathBuf>,
    pub cluster: Option<super::cluster::ClusterSettings>,
    #[serde(default)]
    pub reinsert_using_change_table: Vec<ontograph_indexer::LakeRepair>,
    pub max_removed: Option<ontograph_indexer::Share>,
    pub schedule: Option<super::schedule::ScheduleKeys>,
}

/// A file that was named must exist. Its paths come back relative to the working folder.
pub fn read(named: Option<PathBuf>) -> Result<SettingsFile, Failure> {
    let path = named.as_deref().unwrap_or(Path::new(DEFAULT));
    let name = path.display().to_string();
    let bytes = match std::fs::read(path) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => {
            return Ok(SettingsFile::default());
        }
        Err(error) => return Err(Failure::Usage(format!("cannot read {name}: {error}"))),
    };

    let mut file = yaml::read::<Option<SettingsFile>>(&name, &bytes)
        .map_err(|mistakes| Failure::Usage(without_excerpt(&mistakes.to_string())))?
        .unwrap_or_default();
    let folder = path.parent().unwrap_or(Path::new(""));
    let paths = [
        &mut file.ontology,
        &mut file.password_file,
        &mut file.ca_file,
        &mut file.data_dir,
        &mut file.postgres_password_file,
    ];
    for path in paths.into_iter().flatten() {
        *path = folder.join(&path);
    }
    Ok(file)
}

/// The lines that a diagnostic quotes could hold a password.
fn without_excerpt(diagnostic: &str) -> String {
    let is_quoted = |line: &str| {
        line.split_once('|').is_some_and(|(margin, _)| margin.trim().parse::<u32>().is_ok())
    };
    let lines = diagnostic.strip_prefix("error: ").unwrap_or(diagnostic).lines();
    let kept = lines.filter(|line| !is_quoted(line));
    let kept =
        kept.map(|line| line.trim_start_matches([' ', '|', '^', '='])).filter(|l| !l.is_empty());
    kept.collect::<Vec<_>>().join("\n  ")
}
