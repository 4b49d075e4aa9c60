//! The ontology that is compiled in. Its paths are symbolic links, which `cargo package` follows.

use include_dir::{Dir, include_dir};
use ontograph_ontology::{Loaded, Ontology, SchemaVersion};

use crate::failure::Failure;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/ontology");
const VERSION: &str = include_str!("../SCHEMA_VERSION");
/// The fingerprint of schema version 2, whose graphs do not record that it was built in.
pub const UNMARKED: &[&str] = &["88fbb15aa11465732f8a20b6"];

pub fn ontology() -> Result<Loaded, Failure> {
    Ok(Ontology::from_files(files(&FILES), SchemaVersion(VERSION.trim().parse()?))?)
}

fn files(folder: &Dir) -> Vec<(String, Vec<u8>)> {
    let own =
        folder.files().map(|file| (file.path().display().to_string(), file.contents().into()));
    own.chain(folder.dirs().flat_map(files)).collect()
}
