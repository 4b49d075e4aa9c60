//! What says whether a meaning has changed: the stored digests, `diff` and `inherit`.

use insta::assert_snapshot;
use ontograph_planner::meaning::inheritance::inherit;
use ontograph_planner::{Definition, Plan, diff};
use proptest::sample::subsequence;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::edits::{COSMETIC, Edit, OTHERS, REORDERED_ON};
use crate::fixture::{Files, files, lake, load, plan_of};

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

/// An edit whose text an earlier one has replaced does nothing.
fn edited(mut files: Files, edits: &[Edit]) -> Files {
    for (file, old, new) in edits {
        let text = files.get_mut(*file).unwrap();
        *text = text.replacen(old, new, 1);
    }
    files
}

/// The definitions that the next run would rebuild or read again.
fn changed_digests<'a>(old: &Plan, new: &'a Plan) -> Vec<&'a str> {
    let digests =
        |it: &Definition| [&it.structure, &it.interpretation, &it.formulas].map(String::clone);
    let is_changed = |it: &&Definition| old.definition(&it.name).map(digests) != Some(digests(it));
    new.definitions.iter().filter(is_changed).map(|it| it.name.as_str()).collect()
}

/// Whether `diff` finds nothing stored changed. If so, a migration must keep every definition and
/// rollup, and every digest must stay.
fn check(before: &Files, edits: &[Edit]) -> bool {
    let (Ok(old), Ok(new)) = (load(before), load(&edited(before.clone(), edits))) else {
        return false;
    };
    if diff(Some(&old), &new).iter().any(|change| change.is_stored) {
        return false;
    }
    let (old, new) = (plan_of(&old, lake(), 1), plan_of(&new, lake(), 2));
    assert_eq!(changed_digests(&old, &new), [""; 0], "{edits:?}");
    // While anything is unplanned, no claims are kept, whatever they mean.
    if old.unplanned.is_empty() {
        let kept = inherit(&new, &old, None, |_| true, |_| true).kept;
        let names = new.definitions.iter().map(|it| it.name.as_str());
        let names = names.chain(new.rollups.iter().map(|it| it.name()));
        let lost: Vec<_> = names.filter(|name| !kept.contains(*name)).collect();
        assert!(lost.is_empty(), "{lost:?} after {edits:?}");
    }
    true
}

#[test]
fn each_edit_changes_both_forms_or_neither() {
    let original = files(&["ontology", "more"]);
    for edit in COSMETIC.iter().chain(OTHERS) {
        let after = edited(original.clone(), &[*edit]);
        assert_ne!(after, original, "{edit:?}");
        load(&after).unwrap_or_else(|mistakes| panic!("{edit:?}: {mistakes:?}"));
        assert_eq!(check(&original, &[*edit]), COSMETIC.contains(edit), "{edit:?}");
    }
}

#[test]
fn what_diff_calls_unchanged_the_plan_does_too() {
    let original = files(&["ontology", "more"]);
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases: 40, rng_seed, failure_persistence: None, ..Config::default() };
    let edits = (subsequence(OTHERS, 0..6), subsequence(COSMETIC, 1..8), subsequence(OTHERS, 0..2));
    let outcome = TestRunner::new(config).run(&edits, |(earlier, cosmetic, others)| {
        check(&edited(original.clone(), &earlier), &[cosmetic, others].concat());
        Ok(())
    });
    outcome.unwrap();
}

/// The exception. It takes no migration, so the digests must have the rows written again.
#[test]
fn another_order_of_a_joins_columns_changes_only_the_plan() {
    let original = files(&["ontology", "more"]);
    let [old, new] =
        [&[][..], &[REORDERED_ON]].map(|it| load(&edited(original.clone(), it)).unwrap());
    assert_eq!(diff(Some(&old), &new), []);
    let (old, new) = (plan_of(&old, lake(), 1), plan_of(&new, lake(), 2));
    assert_eq!(changed_digests(&old, &new), ["Event.first", "Event"]);
    let kept = inherit(&new, &old, None, |_| true, |_| true).kept;
    assert!(!kept.contains("Event.first") && !kept.contains("Event"), "{kept:?}");
}
