//! Ontologies on disk.

use std::{fs, path::Path};

use ontograph_ontology::{Code, Diagnostics, Ontology, SchemaVersion, TypeGraph};

use crate::support::USER;

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = folder.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn codes(found: &Diagnostics) -> Vec<Code> {
    found.iter().map(|finding| finding.code).collect()
}

#[test]
fn the_shipped_ontologies_load_without_a_diagnostic() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for (path, node) in [("config/ontology", "Job"), ("examples/northwind/ontology", "Order")] {
        let loaded = Ontology::load(&root.join(path)).unwrap();
        assert!(loaded.warnings.is_empty(), "{}", loaded.warnings);
        assert!(!TypeGraph::of(&loaded.ontology).outgoing(node).is_empty());

        let files = loaded.ontology.files().clone();
        let again = Ontology::from_files(files, loaded.ontology.version).unwrap();
        assert_eq!(again.ontology.nodes.len(), loaded.ontology.nodes.len());
    }
}

#[test]
fn the_version_is_the_nearest_one_inside_the_repository() {
    let user = ("repo/graph/nodes/user.yaml", USER.1);
    let outside = [user, ("repo/.git/HEAD", ""), ("SCHEMA_VERSION", "9")];
    let version = |inside: &[(&str, &str)]| {
        let root = folder(&[&outside, inside].concat());
        let loaded = Ontology::load(&root.path().join("repo/graph"));
        loaded.map(|loaded| loaded.ontology.version).map_err(|found| codes(&found))
    };
    let above = ("repo/SCHEMA_VERSION", "\u{feff}3\r\n");
    assert_eq!(version(&[]), Ok(SchemaVersion(1)));
    assert_eq!(version(&[above]), Ok(SchemaVersion(3)));
    assert_eq!(version(&[above, ("repo/graph/SCHEMA_VERSION", "4")]), Ok(SchemaVersion(4)));
    assert_eq!(version(&[("repo/SCHEMA_VERSION", "v2")]), Err(vec![Code::InvalidVersion]));
}

#[test]
fn files_are_found_at_any_depth_but_not_those_of_editors() {
    let root = folder(&[
        ("nodes/core/user.YML", USER.1),
        ("nodes/core/.#user.yaml", "["),
        ("nodes/core/user.yaml~", "["),
        ("edges/social/member_of.yaml", ""),
    ]);
    let ontology = Ontology::load(root.path()).unwrap().ontology;
    assert_eq!(ontology.nodes.len(), 1);
    assert_eq!(ontology.relationship("MEMBER_OF").unwrap().view.as_str(), "gl_edge_member_of");
}

#[test]
fn a_missing_or_empty_folder_is_refused() {
    let root = folder(&[]);
    assert_eq!(codes(&Ontology::load(root.path()).unwrap_err()), [Code::EmptyOntology]);
    let missing = Ontology::load(&root.path().join("absent")).unwrap_err();
    assert_eq!(codes(&missing), [Code::UnreadableFile]);
}

#[test]
fn a_file_may_reach_the_size_limit_but_not_pass_it() {
    let padded = |size: usize| format!("{}\n{}", USER.1, "\n".repeat(size - USER.1.len() - 1));
    Ontology::load(folder(&[(USER.0, &padded(1 << 20))]).path()).unwrap();
    let found = Ontology::load(folder(&[(USER.0, &padded((1 << 20) + 1))]).path()).unwrap_err();
    assert_eq!(codes(&found), [Code::OverLimit]);
}
