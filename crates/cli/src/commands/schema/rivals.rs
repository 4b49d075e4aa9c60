//! Finds the branches that have raised the version to the same number. Git would merge them without a
//! conflict, and one number would then stand for two graphs.

use ontograph_ontology::Ontology;
use ontograph_planner::diff;

use super::git::{Base, Repository};
use crate::failure::Failure;

const USUAL_TRUNKS: [&str; 2] = ["main", "master"];

/// The branches that are not merged here, and that store something else under the version of `new`.
pub fn find(repository: &Repository, new: &Ontology) -> Result<Vec<String>, Failure> {
    let pointer = |name| repository.ask(&["symbolic-ref", "--quiet", name]);
    let (own, trunk) = (pointer("HEAD")?, pointer("refs/remotes/origin/HEAD")?);
    let is_trunk = |branch: &str| match &trunk {
        Some(trunk) => bare_name(branch) == bare_name(trunk),
        None => USUAL_TRUNKS.contains(&bare_name(branch)),
    };
    let is_on_trunk = match &own {
        Some(own) => is_trunk(own),
        None => branches(repository, "--contains=HEAD")?.iter().any(|it| is_trunk(it)),
    };
    // The trunk has won its number. A branch's remote copy is only its own past.
    let can_be_rival = |branch: &&String| {
        let is_own = own.as_deref().map(bare_name) == Some(bare_name(branch));
        is_trunk(branch) || !(is_on_trunk || is_own)
    };
    let mut rivals = Vec::new();
    for branch in branches(repository, "--no-merged=HEAD")?.iter().filter(can_be_rival) {
        if gives_other_meaning(repository, branch, new)? {
            rivals.push(branch.splitn(3, '/').last().unwrap_or(branch).to_owned());
        }
    }
    Ok(rivals)
}

fn gives_other_meaning(
    repository: &Repository,
    branch: &str,
    new: &Ontology,
) -> Result<bool, Failure> {
    if repository.version_at(branch)? != new.version {
        return Ok(false);
    }
    // A branch that was stacked on this one has the number from here.
    if let Some(fork) = repository.ask(&["merge-base", "HEAD", branch])?
        && repository.version_at(&fork)? == new.version
    {
        return Ok(false);
    }
    Ok(match repository.at(branch)? {
        Base::Loaded(theirs) => diff(Some(&theirs), new).iter().any(|it| it.is_stored),
        Base::Invalid(_) => true,
        Base::Absent => false,
    })
}

/// By their full names, local and remote.
fn branches(repository: &Repository, filter: &str) -> Result<Vec<String>, Failure> {
    let listed = repository.ask(&[
        "for-each-ref",
        "--format=%(refname)",
        filter,
        "refs/heads",
        "refs/remotes",
    ])?;
    let names = listed.iter().flat_map(|it| it.lines());
    Ok(names.filter(|it| bare_name(it) != "HEAD").map(String::from).collect())
}

/// Without `refs/heads/` or `refs/remotes/origin/`.
fn bare_name(branch: &str) -> &str {
    let parts = if branch.starts_with("refs/remotes/") { 4 } else { 3 };
    branch.splitn(parts, '/').last().unwrap_or(branch)
}
