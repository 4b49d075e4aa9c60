use ontograph_ontology::{
    ColumnName, Diagnostics, Loaded, Located, NodeEtl, Ontology, SchemaVersion,
};

/// A node that others can point at.
pub const USER: (&str, &str) = (
    "nodes/user.yaml",
    "node_type: User\nproperties: { id: { type: int64 } }\netl: { source: users }",
);

pub fn load(files: &[(&str, &str)]) -> Result<Loaded, Diagnostics> {
    let files = files.iter().map(|(path, text)| ((*path).to_owned(), text.as_bytes().to_vec()));
    Ontology::from_files(files, SchemaVersion(1))
}

/// An ontology without a warning.
#[track_caller]
pub fn clean(files: &[(&str, &str)]) -> Ontology {
    let loaded = load(files).unwrap();
    assert!(loaded.warnings.is_empty(), "{}", loaded.warnings);
    loaded.ontology
}

pub fn etl<'a>(ontology: &'a Ontology, node: &str) -> &'a NodeEtl {
    ontology.node(node).unwrap().etl.first().unwrap()
}

pub fn names<T: AsRef<str>>(names: &[Located<T>]) -> Vec<&str> {
    names.iter().map(|name| name.value.as_ref()).collect()
}

pub fn columns(names: &[ColumnName]) -> Vec<&str> {
    names.iter().map(ColumnName::as_str).collect()
}
