//! What says whether a meaning has changed: the stored digests, `diff` and `inherit`.

use insta::assert_snapshot;

use crate::fixture::{files, lake, load, plan_of};

/// Users' graphs hold these digests, and another value would rewrite or rebuild them. Never accept
/// a changed snapshot.
#[test]
fn the_stored_digests_keep_their_bytes() {
    let plan = plan_of(&load(&files(&["ontology", "more"])).unwrap(), lake(), 1);
    assert!(plan.unplanned.is_empty(), "{:?}", plan.unplanned);
    let digests = plan.definitions.iter();
    let digests = digests.map(|it| format!("{} {} {}", it.structure, it.interpretation, it.name));
    assert_snapshot!(digests.collect::<Vec<_>>().join("\n"));
}
