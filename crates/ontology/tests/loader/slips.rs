//! Slips of typing and pasting: none changes the graph in silence, and harmless ones are accepted.

use ontograph_ontology::{Code, Scope};

use crate::support::{USER, clean, etl, load};

fn user(keys: &str) -> String {
    format!(
        "node_type: User\nproperties: {{ id: {{ type: int }} }}\netl:\n  source: users\n  {keys}"
    )
}

#[test]
fn a_blank_value_is_refused_where_it_would_change_the_graph() {
    let delimiter = "edges:\n    ids:\n      to: User\n      as: KNOWS\n      delimiter: #\n";
    let nodes = ["where:", "deleted: # later\n  key: id", "scope:\n", delimiter].map(user);
    let nodes = nodes.iter().map(|node| vec![(USER.0, node.as_str())]);
    for files in nodes.chain([vec![("schema.yaml", "settings: { etl: { preset: } }"), USER]]) {
        let found = load(&files).unwrap_err();
        let messages: Vec<_> = found.iter().map(|finding| &finding.message).collect();
        assert_eq!(messages, ["this key has no value"], "{files:?}");
    }
    let harmless = user("where: null\n  key: ~\n  edges:\ndescription:\nstorage:");
    assert!(etl(&clean(&[(USER.0, &harmless)]), "User").source.filter.is_none());
}

#[test]
fn a_choice_is_read_in_any_case() {
    let ontology = clean(&[(USER.0, &user("scope: Namespaced"))]);
    assert_eq!(etl(&ontology, "User").source.scope, Scope::Namespaced);
}

#[test]
fn what_pasting_leaves_behind_is_named() {
    for (text, cause) in [
        (format!("```yaml\n{}\n```", USER.1), "Markdown fences"),
        (USER.1.replacen(": ", ":\u{a0}", 1), "line 1 has a no-break space"),
        (user("where: a").replace("\n  ", "\n\u{a0}\u{a0}"), "no-break space"),
    ] {
        let shown = load(&[(USER.0, &text)]).unwrap_err().to_string();
        assert!(shown.contains(cause), "{shown}");
    }
}

#[test]
fn a_file_that_has_no_effect_is_pointed_out() {
    for (path, code) in [
        ("edges/knows.yaml", Code::UnusedRelationship),
        ("edge/knows.yaml", Code::UnlistedFile),
        ("Queries/top.yaml", Code::UnlistedFile),
        ("schema.yaml.txt", Code::UnlistedFile),
    ] {
        let warnings = load(&[(path, ""), USER]).unwrap().warnings;
        assert_eq!(warnings.iter().map(|it| it.code).collect::<Vec<_>>(), [code], "{path}");
    }
    clean(&[("README.md", ""), ("schema.yml", ""), USER]);
}
