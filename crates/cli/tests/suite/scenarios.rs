//! Plays the files under `fixtures/scenarios`, and the one in the docs.

use std::path::PathBuf;

use ontograph_ontology::Ontology;
use ontograph_testkit::{Harness, Merges, Scenario};

use crate::rig::sweep;
use crate::support::{repository, warehouse};

async fn play(paths: &[PathBuf], merges: Merges) {
    assert!(!paths.is_empty());
    let ontology = Ontology::load(&repository("config/ontology")).unwrap().ontology;
    let harness = Harness::new(warehouse(), ontology).merges(merges);
    let mut failures = Vec::new();
    for path in paths {
        match Scenario::load(path) {
            Ok(scenario) => {
                failures.extend(harness.run(&scenario).await.err().map(|it| it.to_string()))
            }
            Err(error) => failures.push(error.to_string()),
        }
    }
    assert!(failures.is_empty(), "{} failed:\n\n{}", failures.len(), failures.join("\n\n"));
}

/// Those whose path holds `SCENARIO`. Without it, a sample of those whose path holds one of `words`.
/// None whose path holds `SCENARIO_EXCEPT`.
fn fixtures(words: &[&str], stride: usize) -> Vec<PathBuf> {
    let all = Scenario::find(&repository("fixtures/scenarios").canonicalize().unwrap()).unwrap();
    let holds = |path: &PathBuf, word: &str| path.to_string_lossy().contains(word);
    let left_out = std::env::var("SCENARIO_EXCEPT").ok();
    let paths = all.into_iter().filter(|path| left_out.iter().all(|word| !holds(path, word)));
    match std::env::var("SCENARIO") {
        Ok(wanted) => paths.filter(|path| holds(path, &wanted)).collect(),
        Err(_) => {
            sweep::sample(paths.filter(|it| words.iter().any(|word| holds(it, word))), stride)
        }
    }
}

#[tokio::test]
async fn they_pass_on_an_unmerged_lake() {
    play(&fixtures(&[""], 4), Merges::Stopped).await;
}

#[tokio::test]
async fn those_that_change_rows_pass_on_a_merged_lake() {
    let changes_rows = ["/refresh/", "/moves/", "/rollups/", "joins", "query", "merge-requests"];
    play(&fixtures(&changes_rows, 11), Merges::BetweenSteps).await;
}

#[tokio::test]
async fn the_example_in_the_docs_passes() {
    let page = std::fs::read_to_string(repository("docs/testing.md")).unwrap();
    let example = page.split("```").find_map(|block| block.strip_prefix("yaml")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("example.yaml");
    std::fs::write(&path, example).unwrap();
    play(&[path], Merges::Stopped).await;
}
