//! Pairs expected rows with stored ones.

/// The positions of the expected rows, and of the stored ones, that are left without a partner.
///
/// Rows may name different columns, so a vague one must not take the partner that an exact one
/// needs. This finds the largest matching, by augmenting paths.
pub(super) fn leftovers(
    expected: usize,
    stored: usize,
    fits: impl Fn(usize, usize) -> bool,
) -> (Vec<usize>, Vec<usize>) {
    let candidates: Vec<Vec<_>> =
        (0..expected).map(|row| (0..stored).filter(|other| fits(row, *other)).collect()).collect();
    let mut partners = vec![None; stored];
    let missing = (0..expected)
        .filter(|row| !place(*row, &candidates, &mut partners, &mut vec![false; stored]))
        .collect();
    (missing, (0..stored).filter(|row| partners[*row].is_none()).collect())
}

fn place(
    row: usize,
    candidates: &[Vec<usize>],
    partners: &mut [Option<usize>],
    tried: &mut [bool],
) -> bool {
    if let Some(free) = candidates[row].iter().find(|stored| partners[**stored].is_none()) {
        partners[*free] = Some(row);
        return true;
    }
    let untried: Vec<_> =
        candidates[row].iter().copied().filter(|stored| !tried[*stored]).collect();
    untried.iter().for_each(|stored| tried[*stored] = true);
    for stored in untried {
        if partners[stored].is_some_and(|holder| place(holder, candidates, partners, tried)) {
            partners[stored] = Some(row);
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vague_row_gives_way_to_an_exact_one() {
        assert_eq!(leftovers(2, 2, |row, stored| row == 0 || stored == 0), (vec![], vec![]));
    }

    #[test]
    fn each_row_has_one_partner() {
        assert_eq!(leftovers(2, 1, |_, _| true), (vec![1], vec![]));
        assert_eq!(leftovers(1, 2, |_, _| true), (vec![], vec![1]));
    }
}
