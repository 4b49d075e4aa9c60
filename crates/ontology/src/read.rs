//! Finds an ontology's files, and reads each as it is written.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use serde::de::DeserializeOwned;

use crate::{
    Code, Diagnostic, Diagnostics, Located, Location,
    check::{Written, WrittenNode},
    diagnostic::choices,
    folder::{self, Folder},
    nearest,
    raw::{SchemaFile, Text},
    yaml::{self, Blank},
};

pub(crate) fn all(folder: Folder<'_>, found: &mut Diagnostics) -> (Written, Files) {
    let mut reader = Reader { folder, found, files: Files::default() };
    (reader.read_all(), reader.files)
}

#[derive(Default)]
pub(crate) struct Files {
    /// By their paths relative to the folder.
    pub bytes: BTreeMap<String, Vec<u8>>,
    /// Decoded, by the names that locations give them.
    pub texts: BTreeMap<Arc<str>, String>,
    /// Those of which a part could not be read.
    damaged: HashSet<Arc<str>>,
}

impl Files {
    /// False where a check misses something that may be in a part which could not be read.
    pub fn is_certain(&self, finding: &Diagnostic, has_all_nodes: bool) -> bool {
        match finding.code {
            Code::UnknownNode => has_all_nodes,
            Code::MissingKey
            | Code::UnknownColumn
            | Code::UnknownParameter
            | Code::KeyMismatch
            | Code::HashedId
            | Code::UnusedKey => {
                finding.location.as_ref().is_none_or(|at| !self.damaged.contains(&at.file))
            }
            Code::OutsideVariants
            | Code::UnfilledVariant
            | Code::UnusedRelationship
            | Code::SimilarRelationship => self.damaged.is_empty(),
            _ => true,
        }
    }
}

struct Reader<'a> {
    folder: Folder<'a>,
    found: &'a mut Diagnostics,
    files: Files,
}

/// A file to read, with the name and path that `schema.yaml` gives it.
struct FileToRead<'a> {
    path: String,
    entry: Option<&'a (Text, Text)>,
}

impl Reader<'_> {
    fn read_all(&mut self) -> Written {
        let schema = self.read_schema();
        if schema.edges.is_empty() {
            self.warn_if_misnamed("edges");
        }
        self.warn_if_misnamed("schema.yaml");
        self.warn_if_misnamed("queries");
        self.warn_if_misnamed("rollups");
        let listed: Vec<_> = schema.domains.iter().flat_map(|(_, it)| it.nodes.iter()).collect();
        let node_files = self.files_to_read("nodes", listed);
        if node_files.is_empty() && !self.found.has_errors() {
            let message = format!("there is no node type in {}", self.folder.shown("nodes"));
            let help = "add a file such as `nodes/album.yaml`, or name another ontology folder";
            self.found.error(Code::EmptyOntology, None, message, help);
        }
        let mut nodes = Vec::new();
        for to_read in &node_files {
            let listed_as = to_read.entry.map(|(name, _)| name.clone());
            nodes.extend(self.read(to_read).map(|file| WrittenNode { file, listed_as }));
        }
        let has_all_nodes = !nodes.is_empty() && nodes.len() == node_files.len();

        let mut edges = Vec::new();
        for to_read in self.files_to_read("edges", schema.edges.iter().collect()) {
            let name = match to_read.entry {
                Some((name, _)) => name.clone(),
                None => self.named(&to_read, folder::stem(&to_read.path).to_uppercase()),
            };
            edges.extend(self.read(&to_read).map(|file| (name, file)));
        }
        let (queries, rollups) = (self.read_by_stem("queries"), self.read_by_stem("rollups"));
        Written { schema, nodes, has_all_nodes, edges, queries, rollups }
    }

    /// Each file in `subfolder`, under the name that its stem gives it.
    fn read_by_stem<T: DeserializeOwned>(&mut self, subfolder: &str) -> Vec<(Text, T)> {
        let mut files = Vec::new();
        for to_read in self.files_to_read(subfolder, Vec::new()) {
            let name = self.named(&to_read, folder::stem(&to_read.path).to_owned());
            files.extend(self.read(&to_read).map(|file| (name, file)));
        }
        files
    }

    /// Only `nodes` is required, so a typo in another name would silently leave files unread.
    fn warn_if_misnamed(&mut self, meant: &str) {
        if self.folder.has(meant) {
            return;
        }
        for entry in self.folder.entries().iter().filter(|entry| *entry != "schema.yml") {
            if nearest(entry.trim_end_matches(".txt"), [meant]).is_some() {
                let message = format!("{} is not read", self.folder.shown(entry));
                self.found.warning(Code::UnlistedFile, None, message, format!("name it `{meant}`"));
            }
        }
    }

    fn named(&self, to_read: &FileToRead<'_>, name: String) -> Located<String> {
        Location::start_of(&self.folder.shown(&to_read.path)).with(name)
    }

    fn read_schema(&mut self) -> SchemaFile {
        let paths: Vec<_> =
            ["schema.yaml", "schema.yml"].into_iter().filter(|it| self.folder.has(it)).collect();
        if let [first, second] = paths[..] {
            let message = format!("{} stands beside {second}", self.folder.shown(first));
            self.found.error(Code::NameClash, None, message, "keep one of the two");
        }
        let to_read =
            paths.first().map(|path| FileToRead { path: (*path).to_owned(), entry: None });
        to_read.and_then(|to_read| self.read(&to_read)).unwrap_or_default()
    }

    /// The files that `schema.yaml` lists, or else all those in `subfolder`.
    fn files_to_read<'s>(
        &mut self,
        subfolder: &str,
        listed: Vec<&'s (Text, Text)>,
    ) -> Vec<FileToRead<'s>> {
        let present = self.folder.list(subfolder, self.found);
        if listed.is_empty() {
            return present.into_iter().map(|path| FileToRead { path, entry: None }).collect();
        }
        let wanted: Vec<_> = listed
            .into_iter()
            .map(|entry| FileToRead { path: folder::normalize(&entry.1), entry: Some(entry) })
            .collect();
        for path in present.iter().filter(|path| wanted.iter().all(|it| it.path != **path)) {
            let message = format!("{} is not read", self.folder.shown(path));
            let help = format!("schema.yaml lists the other {subfolder}: list this one there too");
            self.found.warning(Code::UnlistedFile, None, message, help);
        }
        wanted
    }

    fn read<T: DeserializeOwned>(&mut self, to_read: &FileToRead<'_>) -> Option<T> {
        let file = self.folder.shown(&to_read.path);
        let bytes = match self.folder.read(&to_read.path) {
            Ok(bytes) => bytes,
            Err(error) => {
                let subfolder = to_read.path.split('/').next().unwrap_or_default();
                let mut others = self.folder.list(subfolder, &mut Diagnostics::default());
                others.retain(|other| *other != to_read.path);
                let help = if self.folder.has(&to_read.path) || others.is_empty() {
                    "give a readable file, by its path from the ontology's folder".to_owned()
                } else {
                    choices(&to_read.path, others.iter().map(String::as_str))
                };
                let location = to_read.entry.map(|(_, path)| &path.location);
                let message = format!("cannot read {file}: {error}");
                self.found.error(Code::UnreadableFile, location, message, help);
                return None;
            }
        };
        let before = self.found.len();
        let text = yaml::decode(&file, &bytes, self.found);
        let value =
            text.as_ref().and_then(|text| yaml::salvage(&file, text, Blank::Refused, self.found));
        if self.found.len() > before {
            self.files.damaged.insert(file.clone());
        }
        self.files.texts.extend(text.map(|text| (file, text)));
        self.files.bytes.insert(to_read.path.clone(), bytes);
        value
    }
}
