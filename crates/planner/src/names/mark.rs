//! The comment that says that a table or a view is ours. Nothing without it is dropped or replaced.
//!
//! It holds the table's name, since `CREATE TABLE … AS` and `RENAME TABLE` keep a comment, and the
//! result of either is the user's.

use super::fenced_name;
use super::layout::{OwnName, versioned_view};

const PREFIX: &str = "Made by ontograph as ";
const SEPARATOR: &str = "; ";

/// The comment for the table `name`. We keep some records in the `note`.
pub fn comment(name: &str, note: &str) -> String {
    match note {
        "" => format!("{PREFIX}{name}"),
        _ => format!("{PREFIX}{name}{SEPARATOR}{note}"),
    }
}

/// The note in the comment of the table `name`, or `None` if that table is not ours.
pub fn note<'a>(name: &str, comment: &'a str) -> Option<&'a str> {
    let marked = comment.strip_prefix(PREFIX)?;
    // A table that is about to take another's place, or has just lost its own, has that one's mark.
    let rest = match (fenced_name(name), OwnName::parse_unpublished(name)) {
        (Some((_, Some(replaced))), _) => marked.strip_prefix(replaced)?,
        (_, Some(staged)) => versioned_view(marked)?.strip_prefix(staged.name)?,
        _ => marked.strip_prefix(name)?,
    };
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix(SEPARATOR) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_holds_only_under_the_names_that_we_give_its_table() {
        let marked = comment("v1_job", "");
        for ours in
            ["v1_job", "ontograph_7_next_job", "ontograph_7_aside3_job", "ontograph_fence_9_v1_job"]
        {
            assert_eq!(note(ours, &marked), Some(""), "{ours}");
        }
        for copy in ["v1_job_backup", "v2_job", "v1_jo", "job", "ontograph_7_next_jo"] {
            assert_eq!(note(copy, &marked), None, "{copy}");
        }
        assert_eq!(note("job", &comment("job", "a; b")), Some("a; b"));
        assert_eq!(note("job", "job"), None);
    }
}
