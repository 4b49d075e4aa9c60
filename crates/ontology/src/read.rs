//! Finds and reads an ontology's files, and hands them to the checks.

use std::{
    collections::{BTreeMap, HashSet},
    path::Path,
    sync::Arc,
};

use serde::de::DeserializeOwned;

use crate::{
    Code, Diagnostics, Located, Location, Ontology, SchemaVersion,
    check::{self, Written, WrittenNode},
    diagnostic::choices,
    folder::{self, Folder},
    nearest,
    raw::{SchemaFile, Text},
    yaml::{self, Blank},
};

#[derive(Debug, Clone)]
pub struct Loaded {
    pub ontology: Ontology,
    pub warnings: Diagnostics,
}

impl Ontology {
    /// Reads the ontology in a folder, with the version of the nearest `SCHEMA_VERSION`.
    pub fn load(folder: &Path) -> Result<Loaded, Diagnostics> {
        let mut found = Diagnostics::default();
        if let Err(error) = folder.read_dir() {
            let message = format!("cannot read the ontology folder {}: {error}", folder.display());
            let help = "name the folder that holds `nodes/` or `schema.yaml`";
            found.error(Code::UnreadableFile, None, message, help);
            return Err(found);
        }
        let version = folder::schema_version(folder, &mut found);
        Loader::new(Folder::Disk(folder), found).load(version)
    }

    /// Reads an ontology from the contents of its files, by their paths relative to its folder.
    pub fn from_files(
        files: impl IntoIterator<Item = (String, Vec<u8>)>,
        version: SchemaVersion,
    ) -> Result<Loaded, Diagnostics> {
        let files = files.into_iter().map(|(path, bytes)| (folder::normalize(&path), bytes));
        Loader::new(Folder::Memory(files.collect()), Diagnostics::default()).load(version)
    }
}

struct Loader<'a> {
    folder: Folder<'a>,
    found: Diagnostics,
    files: BTreeMap<String, Vec<u8>>,
    texts: BTreeMap<Arc<str>, String>,
    /// Files of which a part could not be read.
    damaged: HashSet<Arc<str>>,
}

/// A file to read, with the name and path that `schema.yaml` gives it.
struct Listing<'a> {
    path: String,
    entry: Option<&'a (Text, Text)>,
}

impl<'a> Loader<'a> {
    fn new(folder: Folder<'a>, found: Diagnostics) -> Self {
        Self { folder, found, files: [].into(), texts: [].into(), damaged: [].into() }
    }

    fn load(mut self, version: SchemaVersion) -> Result<Loaded, Diagnostics> {
        let written = self.read_all();
        let mut checked = Diagnostics::default();
        let mut ontology = check::ontology(&written, version, &mut checked);
        // What seems to be absent may only be in a part that could not be read.
        checked.retain(|finding| match finding.code {
            Code::UnknownNode => written.has_all_nodes,
            Code::MissingKey
            | Code::UnknownColumn
            | Code::UnknownParameter
            | Code::KeyMismatch
            | Code::UnusedKey => {
                finding.location.as_ref().is_none_or(|at| !self.damaged.contains(&at.file))
            }
            Code::OutsideVariants
            | Code::UnfilledVariant
            | Code::UnusedRelationship
            | Code::SimilarRelationship => self.damaged.is_empty(),
            _ => true,
        });
        self.found.append(checked);
        ontology.texts = self.texts;
        ontology.quote(&mut self.found);
        if self.found.has_errors() {
            return Err(self.found);
        }
        ontology.files = self.files;
        Ok(Loaded { ontology, warnings: self.found })
    }

    fn read_all(&mut self) -> Written {
        let schema = self.read_schema();
        if schema.edges.is_empty() {
            self.warn_if_misnamed("edges");
        }
        self.warn_if_misnamed("schema.yaml");
        self.warn_if_misnamed("queries");
        self.warn_if_misnamed("rollups");
        let listed: Vec<_> = schema.domains.iter().flat_map(|(_, it)| it.nodes.iter()).collect();
        let node_files = self.listings("nodes", listed);
        if node_files.is_empty() && !self.found.has_errors() {
            let message = format!("there is no node type in {}", self.folder.shown("nodes"));
            let help = "add a file such as `nodes/album.yaml`, or name another ontology folder";
            self.found.error(Code::EmptyOntology, None, message, help);
        }
        let mut nodes = Vec::new();
        for listing in &node_files {
            let listed_as = listing.entry.map(|(name, _)| name.clone());
            nodes.extend(self.read(listing).map(|file| WrittenNode { file, listed_as }));
        }
        let has_all_nodes = !nodes.is_empty() && nodes.len() == node_files.len();

        let mut edges = Vec::new();
        for listing in self.listings("edges", schema.edges.iter().collect()) {
            let name = match listing.entry {
                Some((name, _)) => name.clone(),
                None => self.named(&listing, folder::stem(&listing.path).to_uppercase()),
            };
            edges.extend(self.read(&listing).map(|file| (name, file)));
        }
        let (queries, rollups) = (self.read_by_stem("queries"), self.read_by_stem("rollups"));
        Written { schema, nodes, has_all_nodes, edges, queries, rollups }
    }

    /// Each file in `subfolder`, under the name that its stem gives it.
    fn read_by_stem<T: DeserializeOwned>(&mut self, subfolder: &str) -> Vec<(Text, T)> {
        let mut files = Vec::new();
        for listing in self.listings(subfolder, Vec::new()) {
            let name = self.named(&listing, folder::stem(&listing.path).to_owned());
            files.extend(self.read(&listing).map(|file| (name, file)));
        }
        files
    }

    /// Only `nodes` is required, so a slip in another name would leave files unread in silence.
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

    fn named(&self, listing: &Listing<'_>, name: String) -> Located<String> {
        Location::start_of(&self.folder.shown(&listing.path)).with(name)
    }

    fn read_schema(&mut self) -> SchemaFile {
        let paths: Vec<_> =
            ["schema.yaml", "schema.yml"].into_iter().filter(|it| self.folder.has(it)).collect();
        if let [first, second] = paths[..] {
            let message = format!("{} stands beside {second}", self.folder.shown(first));
            self.found.error(Code::NameClash, None, message, "keep one of the two");
        }
        let listing = paths.first().map(|path| Listing { path: (*path).to_owned(), entry: None });
        listing.and_then(|listing| self.read(&listing)).unwrap_or_default()
    }

    /// The files that `schema.yaml` lists, or else all those in `subfolder`.
    fn listings<'s>(&mut self, subfolder: &str, listed: Vec<&'s (Text, Text)>) -> Vec<Listing<'s>> {
        let present = self.folder.list(subfolder, &mut self.found);
        if listed.is_empty() {
            return present.into_iter().map(|path| Listing { path, entry: None }).collect();
        }
        let listings: Vec<_> = listed
            .into_iter()
            .map(|entry| Listing { path: folder::normalize(&entry.1), entry: Some(entry) })
            .collect();
        for path in present.iter().filter(|path| listings.iter().all(|it| it.path != **path)) {
            let message = format!("{} is not read", self.folder.shown(path));
            let help = format!("schema.yaml lists the other {subfolder}: list this one there too");
            self.found.warning(Code::UnlistedFile, None, message, help);
        }
        listings
    }

    fn read<T: DeserializeOwned>(&mut self, listing: &Listing<'_>) -> Option<T> {
        let file = self.folder.shown(&listing.path);
        let bytes = match self.folder.read(&listing.path) {
            Ok(bytes) => bytes,
            Err(error) => {
                let subfolder = listing.path.split('/').next().unwrap_or_default();
                let mut others = self.folder.list(subfolder, &mut Diagnostics::default());
                others.retain(|other| *other != listing.path);
                let help = if self.folder.has(&listing.path) || others.is_empty() {
                    "give a readable file, by its path from the ontology's folder".to_owned()
                } else {
                    choices(&listing.path, others.iter().map(String::as_str))
                };
                let location = listing.entry.map(|(_, path)| &path.location);
                let message = format!("cannot read {file}: {error}");
                self.found.error(Code::UnreadableFile, location, message, help);
                return None;
            }
        };
        let before = self.found.len();
        let text = yaml::decode(&file, &bytes, &mut self.found);
        let value = text
            .as_ref()
            .and_then(|text| yaml::salvage(&file, text, Blank::Refused, &mut self.found));
        if self.found.len() > before {
            self.damaged.insert(file.clone());
        }
        self.texts.extend(text.map(|text| (file, text)));
        self.files.insert(listing.path.clone(), bytes);
        value
    }
}
