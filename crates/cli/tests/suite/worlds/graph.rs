//! An expected graph, in which the rules may leave a choice, and its comparison with a real one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

/// An item's `value` as text, which is no column of the view.
pub const SHOWN: &str = "shown";
/// What SQL's JSON functions find in an item's `doc`, which is no column either.
pub const READ: &str = "read";
/// The links as `gl_edge` shows them.
pub const PAIRS: &str = "pairs";

/// The forms that the rules allow one row of a view. With NULL among them, it may be missing.
pub type Forms = Vec<Value>;

/// The rows of each view, under the names from before any rename.
pub type Graph = BTreeMap<&'static str, Vec<Forms>>;

/// The rows that each view really has.
pub type Views = BTreeMap<&'static str, Vec<Value>>;

/// Fails unless each found row is another of the wanted ones, and none is left that must be there.
pub fn compare(wanted: &[Forms], found: &[Value]) -> Result<(), String> {
    let (optional, required): (Vec<_>, Vec<_>) =
        wanted.iter().partition(|it| it.contains(&Value::Null));
    let mut takers = vec![None; found.len()];
    let mut take = |forms| take(forms, found, &mut takers, &mut vec![false; found.len()]);
    let missing: Vec<_> = required.into_iter().filter(|forms| !take(*forms)).collect();
    for forms in optional {
        take(forms);
    }
    let surplus: Vec<_> =
        found.iter().zip(takers).filter(|it| it.1.is_none()).map(|it| it.0).collect();
    match missing.is_empty() && surplus.is_empty() {
        true => Ok(()),
        false => Err(format!("lacks {}, and has {}", json!(missing), json!(surplus))),
    }
}

/// Gives `forms` a row. An earlier taker gives way if it can take another.
fn take<'a>(
    forms: &'a Forms,
    found: &[Value],
    takers: &mut [Option<&'a Forms>],
    tried: &mut [bool],
) -> bool {
    for at in (0..found.len()).filter(|at| forms.contains(&found[*at])) {
        let is_new = !std::mem::replace(&mut tried[at], true);
        if is_new && takers[at].is_none_or(|earlier| take(earlier, found, takers, tried)) {
            takers[at] = Some(forms);
            return true;
        }
    }
    false
}

#[test]
fn a_choice_excuses_only_the_rows_that_it_names() {
    let wanted = [vec![json!(1), json!(2)], vec![json!(1)], vec![json!(3), Value::Null]];
    let holds =
        |found: &[i64]| compare(&wanted, &Vec::from_iter(found.iter().map(|it| json!(it)))).is_ok();
    assert!(holds(&[1, 2]) && holds(&[1, 1]) && holds(&[3, 2, 1]));
    assert!(!holds(&[2, 2]) && !holds(&[1, 3]) && !holds(&[1, 2, 3, 3]) && !holds(&[1, 2, 4]));
}
