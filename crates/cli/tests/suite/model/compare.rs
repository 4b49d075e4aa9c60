//! Compares what readers see with the model, one sequence at a time.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::expected::{self, VIEWS};
use super::sequence::IDS;
use super::steps::{Run, Step};
use super::world::World;

/// How much was compared.
#[derive(Debug, Default, Clone, Copy)]
pub struct Tally {
    pub graphs: u64,
    pub rows: u64,
    /// The graphs for which the rules allowed more than one answer.
    pub ties: u64,
}

/// The error tells of the first sequence that differs: its steps, and the rows.
pub async fn compare(world: &World, tally: &mut Tally) -> Result<(), String> {
    let mut graphs = read_graphs(world).await;
    let mut failures = Vec::new();
    for sequence in &world.sequences {
        let found = graphs.remove(&(sequence.seed as i64)).unwrap_or_default();
        let allowed = expected::graphs(&sequence.lake, &sequence.history);
        tally.graphs += 1;
        tally.rows += found.len() as u64;
        tally.ties += u64::from(allowed.len() > 1);
        let differences = allowed.into_iter().map(|mut missing| {
            // A row that is there twice is surplus once.
            let surplus: Vec<_> = found.iter().filter(|it| !missing.remove(*it)).collect();
            (missing, surplus)
        });
        let (missing, surplus) = differences.min_by_key(|it| it.0.len() + it.1.len()).unwrap();
        if !missing.is_empty() || !surplus.is_empty() {
            let mut text = format!("seed {}:\n{}\n", sequence.seed, sequence.steps.join("\n"));
            missing.iter().for_each(|line| writeln!(text, "missing: {line}").unwrap());
            surplus.iter().for_each(|line| writeln!(text, "surplus: {line}").unwrap());
            failures.push((sequence.seed, text));
        }
    }
    let seeds: Vec<_> = failures.iter().map(|(seed, _)| seed).collect();
    match failures.first() {
        Some((_, text)) => Err(format!("{text}The graphs of seeds {seeds:?} differ.")),
        None if !graphs.is_empty() => Err(format!("rows of no sequence: {graphs:?}")),
        None => Ok(()),
    }
}

/// Where the rules allow several graphs, a refresh and a rebuild must still pick the same.
pub async fn compare_with_a_rebuild(world: &mut World) -> Result<(), String> {
    let refreshed = read_graphs(world).await;
    world.play(&Step::Run(Run { full: true, batch_rows: Some(1), ..Run::default() })).await?;
    compare(world, &mut Tally::default()).await?;
    let rebuilt = read_graphs(world).await;
    for sequence in &world.sequences {
        let seed = sequence.seed as i64;
        let [before, after] = [&refreshed, &rebuilt]
            .map(|graphs| graphs.get(&seed).into_iter().flatten().collect::<BTreeSet<_>>());
        if before != after {
            let rows: Vec<_> = before.symmetric_difference(&after).collect();
            let steps = sequence.steps.join("\n");
            return Err(format!("seed {seed}:\n{steps}\nThe rebuild changed {rows:#?}"));
        }
    }
    Ok(())
}

/// The rows of all views, by the seed that their ids belong to.
async fn read_graphs(world: &World) -> BTreeMap<i64, Vec<String>> {
    let mut graphs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for view in VIEWS {
        for row in world.read(view).await {
            let id = row["id"].as_i64().or(row["source_id"].as_i64()).unwrap();
            graphs.entry(id.div_euclid(IDS)).or_default().push(expected::line(view, &row));
        }
    }
    graphs
}
