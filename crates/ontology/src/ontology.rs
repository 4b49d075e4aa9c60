//! A whole ontology, and the ways to load one.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use crate::{
    Code, Diagnostics, Domain, EdgeTable, Enrolment, Hierarchy, Location, NamedQuery, NodeType,
    Relationship, Rollup, SchemaVersion, Severity,
    check::{self, Allowed, Checked},
    folder::{self, Folder},
    read::{self, Files},
};

#[derive(Debug, Clone)]
pub struct Loaded {
    pub ontology: Ontology,
    pub warnings: Diagnostics,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Ontology {
    pub version: SchemaVersion,
    pub description: Option<String>,
    /// Those that `schema.yaml` declares.
    pub domains: Vec<Domain>,
    pub hierarchy: Option<Hierarchy>,
    pub enrolment: Option<Enrolment>,
    pub nodes: Vec<NodeType>,
    /// Includes those that have no file, and are only named in a node's `edges`.
    pub relationships: Vec<Relationship>,
    /// The default edge table is always here.
    pub edge_tables: Vec<EdgeTable>,
    pub queries: Vec<NamedQuery>,
    pub rollups: Vec<Rollup>,
    /// See [`Self::in_first_format`].
    pub is_in_first_format: bool,
    allowed: Allowed,
    files: BTreeMap<String, Vec<u8>>,
    /// The same files, decoded, by the names that locations give them.
    texts: BTreeMap<Arc<str>, String>,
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
        Self::read(Folder::Disk(folder), version, found)
    }

    /// Reads an ontology from the contents of its files, by their paths relative to its folder.
    pub fn from_files(
        files: impl IntoIterator<Item = (String, Vec<u8>)>,
        version: SchemaVersion,
    ) -> Result<Loaded, Diagnostics> {
        let files = files.into_iter().map(|(path, bytes)| (folder::normalize(&path), bytes));
        Self::read(Folder::Memory(files.collect()), version, Diagnostics::default())
    }

    fn read(
        folder: Folder<'_>,
        version: SchemaVersion,
        mut found: Diagnostics,
    ) -> Result<Loaded, Diagnostics> {
        let (written, files) = read::all(folder, &mut found);
        let mut mistakes = Diagnostics::default();
        let Checked {
            domains,
            hierarchy,
            enrolment,
            nodes,
            relationships,
            edge_tables,
            queries,
            rollups,
        } = check::all(&written, &mut mistakes);
        mistakes.retain(|mistake| files.is_certain(mistake, written.has_all_nodes));
        found.append(mistakes);
        let allowed = Allowed::check(&written, &mut found);
        let Files { bytes, texts, .. } = files;
        let ontology = Self {
            version,
            description: written.schema.description,
            domains,
            hierarchy,
            enrolment,
            nodes,
            relationships,
            edge_tables,
            queries,
            rollups,
            is_in_first_format: false,
            allowed,
            files: bytes,
            texts,
        };
        ontology.quote(&mut found);
        if found.has_errors() { Err(found) } else { Ok(Loaded { ontology, warnings: found }) }
    }

    /// The files that it was read from, by relative path. [`Ontology::from_files`] takes them back.
    pub fn files(&self) -> &BTreeMap<String, Vec<u8>> {
        &self.files
    }

    /// Describes the tables of a graph in stored format 1, which stay in use until it is rebuilt.
    /// There a column is nullable only if its property says so, a sum is no wider than its values,
    /// and values that do not fit are not counted.
    #[must_use]
    pub fn in_first_format(mut self) -> Self {
        let nodes = self.nodes.iter_mut().flat_map(|it| &mut it.properties);
        let edges = self.relationships.iter_mut().flat_map(|it| &mut it.properties);
        nodes.chain(edges).for_each(|it| it.nullable &= it.says_nullable == Some(true));
        Self { is_in_first_format: true, ..self }
    }

    /// Whether an `allow` silences a warning of this code at this place.
    pub fn allows(&self, code: Code, location: Option<&Location>) -> bool {
        self.allowed.covers(code, location)
    }

    /// Makes findings ready to be shown: drops the warnings that it [allows](Self::allows), sorts the
    /// rest by their position, and adds the lines of its files that they point at.
    pub fn quote(&self, found: &mut Diagnostics) {
        found.retain(|it| {
            it.severity == Severity::Error || !self.allows(it.code, it.location.as_ref())
        });
        found.sort();
        for (file, text) in &self.texts {
            found.quote(file, text);
        }
    }

    pub fn node(&self, name: &str) -> Option<&NodeType> {
        self.nodes.iter().find(|node| node.name.as_str() == name)
    }

    pub fn relationship(&self, name: &str) -> Option<&Relationship> {
        self.relationships.iter().find(|relationship| relationship.name.as_str() == name)
    }

    pub fn rollup(&self, name: &str) -> Option<&Rollup> {
        self.rollups.iter().find(|rollup| rollup.name == name)
    }

    pub fn query(&self, name: &str) -> Option<&NamedQuery> {
        self.queries.iter().find(|query| query.name == name)
    }
}
