//! Writes a project's files, and never over one that exists.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::failure::Failure;

pub struct Project {
    root: PathBuf,
    files: Vec<(PathBuf, Vec<u8>)>,
    notes: Vec<String>,
}

impl Project {
    /// Refuses a folder that has an ontology, since the two would be read as one.
    pub fn open(root: &Path) -> Result<Self, Failure> {
        let ontology = root.join("ontology");
        if fs::read_dir(&ontology).is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(in_the_way(&ontology));
        }
        Ok(Self { root: root.into(), files: Vec::new(), notes: Vec::new() })
    }

    pub fn add(&mut self, path: impl AsRef<Path>, content: impl Into<Vec<u8>>) {
        self.files.push((self.root.join(path), content.into()));
    }

    /// If the user has such a file already, it is kept, and `advice` is shown.
    pub fn add_unless_present(&mut self, name: &str, content: String, advice: &str) {
        let path = self.root.join(name);
        match exists(&path) {
            true => self.notes.push(format!("Kept your {}; {advice}.", path.display())),
            false => self.add(name, content),
        }
    }

    /// Writes all files or none, and returns what the user should know.
    pub fn write(self) -> Result<Vec<String>, Failure> {
        for (path, _) in &self.files {
            let blocks =
                |above: &&Path| exists(above) && (*above == path.as_path() || !above.is_dir());
            if let Some(obstacle) = path.ancestors().find(blocks) {
                return Err(in_the_way(obstacle));
            }
        }
        let mut made = Vec::new();
        for (path, content) in &self.files {
            if let Err(error) = create(path, content, &mut made) {
                for path in made.iter().rev() {
                    drop(fs::remove_file(path).or_else(|_| fs::remove_dir(path)));
                }
                return Err(Failure::Error(format!("cannot write {}: {error}", path.display())));
            }
        }
        Ok(self.notes)
    }
}

/// Notes each folder and file that it makes.
fn create(path: &Path, content: &[u8], made: &mut Vec<PathBuf>) -> io::Result<()> {
    let above: Vec<_> = path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty()).collect();
    for folder in above.into_iter().rev().filter(|folder| !exists(folder)) {
        fs::create_dir(folder)?;
        made.push(folder.into());
    }
    let mut file = File::create_new(path)?;
    made.push(path.into());
    file.write_all(content)
}

/// A link counts, also one that leads nowhere.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn in_the_way(path: &Path) -> Failure {
    Failure::Usage(format!(
        "{} exists, so nothing was written; move it away, or name another folder",
        path.display()
    ))
}
