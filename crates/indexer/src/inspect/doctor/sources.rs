//! Counts each source's rows, and finds those that are stuck at `0/`.

use ontograph_ontology::counted;
use ontograph_planner::emit::doctor::{self, counts};
use ontograph_planner::{Definition, PathRole};
use serde::Deserialize;

use super::{Examination, Finding, Severity, table_of, unless_fatal, unreadable};
use crate::error::Error;
use crate::inspect::SCANS_AT_ONCE;
use crate::util::side_by_side;

pub(super) struct CountedSource<'a> {
    pub definition: &'a Definition,
    pub counts: Counts,
}

/// See [`counts::source`].
#[derive(Debug, Default, Deserialize)]
pub(super) struct Counts {
    pub keys: u64,
    pub current: u64,
    pub lake_rows: u64,
    pub ledger_rows: u64,
    pub differing: u64,
    pub newest: i64,
    unplaced: u64,
    ownerless: u64,
    owners: Vec<i64>,
}

pub(super) async fn count_sources<'a>(
    exam: &Examination<'a>,
    findings: &mut Vec<Finding>,
) -> Result<Vec<CountedSource<'a>>, Error> {
    let definitions = &exam.plan.definitions;
    let queries =
        definitions.iter().map(|it| counts::source(&exam.counter, it, exam.has_ledger(it)));
    let counting: Vec<_> = queries.map(|query| exam.count::<Counts>(query)).collect();
    let outcomes: Vec<_> = side_by_side(SCANS_AT_ONCE, counting).await;
    let mut counted_sources = Vec::new();
    for (definition, outcome) in definitions.iter().zip(outcomes) {
        match unless_fatal(outcome)? {
            Ok(counts) => counted_sources.push(CountedSource { definition, counts }),
            Err(error) => {
                let what = format!("`{}` for {}", table_of(definition), definition.name);
                findings.push(unreadable(&what, &error).of(definition));
            }
        }
    }
    let stuck: Vec<_> =
        counted_sources.iter().filter_map(|source| stuck_rows(exam, source)).collect();
    findings.extend(stuck);
    let mut placed = counted_sources.iter().filter(|it| doctor::has_paths(it.definition));
    if let Some(prefix) = exam.counter.under
        && placed.all(|it| it.counts.lake_rows + it.counts.ledger_rows == 0)
    {
        let message = format!("no source has a row under {prefix}");
        let help = "give the namespace's current path, from its first segment on";
        findings.push(Severity::Warning.finding("empty-path", message, help));
    }
    Ok(counted_sources)
}

fn stuck_rows(
    exam: &Examination<'_>,
    CountedSource { definition, counts }: &CountedSource<'_>,
) -> Option<Finding> {
    // A join's rows take no place in the graph.
    if counts.unplaced == 0 || !doctor::has_paths(definition) || definition.is_auxiliary() {
        return None;
    }
    let (name, table) = (&definition.name, table_of(definition));
    let mut message = format!(
        "{name} has {} stuck at 0/, where no tenant and no path finds them",
        counted(counts.unplaced, "row")
    );
    let is_unknown = counts.unplaced > counts.ownerless;
    let help = if is_unknown {
        let followed = exam.plan.paths.iter().filter(|source| definition.follows(source));
        let mut followed = followed.filter(|source| source.role != PathRole::ChangeTable);
        // A lookup table comes after the hierarchy, and is asked in its place.
        let paths = followed.next_back().map_or(table, |source| source.table.as_str());
        let owners: Vec<_> = counts.owners.iter().map(ToString::to_string).collect();
        message += &format!(": `{paths}` has no path for ids such as {}", owners.join(", "));
        format!("see that `{paths}` gets those ids; the next run then moves the rows")
    } else {
        message += ": they name no owner";
        format!(
            "give the source a `path_from` that finds it, or write the rows to `{table}` with a path"
        )
    };
    // Some rows belong to nobody. Under one path, nothing says that the others belong there.
    let is_grave = is_unknown && exam.counter.under.is_none();
    let severity = if is_grave { Severity::Error } else { Severity::Warning };
    Some(severity.finding("stuck-rows", message, help).of(definition))
}
