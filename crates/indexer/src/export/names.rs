//! Makes an author's names valid and unique in file names and headers.

/// In bytes. It leaves a file's name room for a number and an extension.
const LONGEST_STEM: usize = 200;

/// Names for files, which a shell, a regular expression and any file system take as they are.
pub(super) fn stems<'a>(names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let fit = |name: &str| {
        let name = &name[..name.floor_char_boundary(LONGEST_STEM)];
        name.replace(|it: char| !it.is_alphanumeric(), "_")
    };
    fitted(names, fit, str::to_lowercase)
}

/// Applies `fit` to each name, and adds a number where two would have the same `identity`. A name
/// that `fit` leaves unchanged is the last to get a number.
pub(super) fn fitted<'a>(
    names: impl IntoIterator<Item = &'a str>,
    fit: impl Fn(&str) -> String,
    identity: impl Fn(&str) -> String,
) -> Vec<String> {
    let names: Vec<_> = names.into_iter().collect();
    let mut fitted: Vec<_> = names.iter().map(|name| fit(name)).collect();
    let mut claims: Vec<_> = fitted.iter_mut().zip(names).collect();
    claims.sort_by_key(|(fitted, name)| fitted != name);
    let mut taken = std::collections::HashSet::new();
    for (name, _) in claims {
        let (base, mut number) = (name.clone(), 1);
        while !taken.insert(identity(name)) {
            number += 1;
            *name = format!("{base}_{number}");
        }
    }
    fitted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_files_share_a_name_even_where_case_is_ignored() {
        let names = ["a/b", "a_b", "A_B", "../x", "Größe"];
        assert_eq!(stems(names), ["a_b_3", "a_b", "A_B_2", "___x", "Größe"]);
    }
}
