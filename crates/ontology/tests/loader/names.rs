//! `allow`, `renamed_from`, and the warning about a hashed id.

use insta::assert_snapshot;
use ontograph_ontology::Code;

use crate::support::{clean, load};

fn node(name: &str, id: &str, rest: &str) -> String {
    format!("node_type: {name}\nproperties:\n  id: {{ {id} }}\n{rest}")
}

#[test]
fn allow_silences_one_code_in_a_file_or_everywhere() {
    let query = "etl: { type: query, select: id, from: t }";
    let a = node("A", "type: uuid", &format!("{query}\nallow: [whole-query]"));
    let b = node("B", "type: int64", query);
    let mut files = vec![("nodes/a.yaml", a.as_str()), ("nodes/b.yaml", &b)];
    let warnings = load(&files).unwrap().warnings;
    let found: Vec<_> =
        warnings.iter().map(|it| (it.code, &*it.location.as_ref().unwrap().file)).collect();
    assert_eq!(found, [(Code::HashedId, "nodes/a.yaml"), (Code::WholeQuery, "nodes/b.yaml")]);
    files.push(("schema.yaml", "settings: { allow: [hashed-id, whole-query] }"));
    clean(&files);

    files.push(("edges/has.yaml", "allow: unused-relationship"));
    clean(&files);
    files.push(("edges/owns.yaml", "allow: unfilled-variant"));
    let warnings = load(&files).unwrap().warnings;
    assert_eq!(warnings.iter().map(|it| it.code).collect::<Vec<_>>(), [Code::UnusedRelationship]);
}

#[test]
fn allow_takes_only_warnings() {
    let rest = "etl: { source: t, edges: { b: { to: B, as: OF } } }\nallow: [whole-qeury, invalid-sql, unknown-node]";
    assert_snapshot!(
        load(&[("nodes/a.yaml", &node("A", "type: int64", rest))]).unwrap_err().to_string()
    );
}

#[test]
fn a_hashed_id_needs_its_key_in_properties() {
    let etl = "etl: { source: t }";
    for (id, properties) in [
        ("type: string, source: code", "  key: { type: string, source: code }"),
        ("type: uuid", "  key: { type: string, expr: toString( id ) }"),
        ("type: int64, source: [a, b]", "  a: { type: int64 }\n  b: { type: date }"),
        ("type: string, expr: 'a || b'", "  a: { type: string }\n  b: { type: string }"),
        ("type: string, expr: lower(a)", "  key: { type: string, expr: lower(a) }"),
    ] {
        clean(&[("nodes/a.yaml", &node("A", id, &format!("{properties}\n{etl}")))]);
        let without = load(&[("nodes/a.yaml", &node("A", id, etl))]).unwrap().warnings;
        assert_eq!(without.iter().map(|it| it.code).collect::<Vec<_>>(), [Code::HashedId], "{id}");
    }
    clean(&[("nodes/a.yaml", &node("A", "type: uuid", ""))]);
    let rest = format!("  a: {{ type: int64 }}\n  size: {{ type: int64, expr: length(b) }}\n{etl}");
    let partly = node("A", "type: int64, source: [a, b]", &rest);
    assert_snapshot!(load(&[("nodes/a.yaml", &partly)]).unwrap().warnings);
}

#[test]
fn an_earlier_name_must_be_free() {
    let a = "  first: { type: string, renamed_from: last }
  last: { type: string, renamed_from: first }
  key: { type: int64, renamed_from: id }
renamed_from: Old
etl: { source: t, edges: { b: { to: B, as: OWNS } } }";
    let errors = load(&[
        ("nodes/a.yaml", &node("A", "type: int64", a)),
        ("nodes/b.yaml", &node("B", "type: int64", "renamed_from: [B, Old]")),
        ("edges/has.yaml", "renamed_from: OWNS"),
    ]);
    assert_snapshot!(errors.unwrap_err().to_string());
}

#[test]
fn a_document_is_stored_as_text() {
    let rest = "  doc: { type: json }\nstorage: { columns: [{ name: doc, type: JSON }] }";
    let errors = load(&[("nodes/a.yaml", &node("A", "type: int64", rest))]).unwrap_err();
    assert_eq!(errors.iter().map(|it| it.code).collect::<Vec<_>>(), [Code::StorageMismatch]);
}
