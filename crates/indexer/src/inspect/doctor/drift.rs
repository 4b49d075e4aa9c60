//! Tells drift, which no run will mend, from what is merely not indexed yet.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use ontograph_ontology::counted;
use ontograph_planner::emit::doctor::counts;
use ontograph_planner::{Definition, Merging};
use serde::Deserialize;

use super::sources::CountedSource;
use super::{Examination, Finding, Severity, SourceCount, table_of, unless_fatal, unreadable};
use crate::error::Error;
use crate::inspect::SCANS_AT_ONCE;
use crate::inspect::status::{Status, read_status};
use crate::store::{GraphCatalog, SHARED, State};
use crate::util::side_by_side;

/// A node type's or a relationship's rows in the graph, held against the ledgers of its writers.
struct Stored<'a> {
    writers: Vec<&'a Definition>,
    counts: Counts,
}

#[derive(Debug, Default, Deserialize)]
struct Counts {
    rows: u64,
    missing: u64,
    extra: u64,
}

/// What had happened by the time that all was counted.
struct Afterwards {
    status: Status,
    state: State,
}

pub(super) async fn check_drift(
    exam: &Examination<'_>,
    findings: &mut Vec<Finding>,
    counted_sources: &[CountedSource<'_>],
) -> Result<Vec<SourceCount>, Error> {
    let mut sources: Vec<_> = counted_sources.iter().map(source_count).collect();
    if !exam.is_built {
        return Ok(sources);
    }
    check_tables(exam, findings);
    let stored = count_stored(exam, findings).await?;
    let afterwards = match unless_fatal(read_afterwards(exam).await)? {
        Ok(afterwards) => afterwards,
        Err(error) => {
            findings.push(unreadable("how far the consumers have come", &error));
            return Ok(sources);
        }
    };
    for (CountedSource { definition, counts }, source) in counted_sources.iter().zip(&mut sources) {
        if definition.writes_nodes() {
            source.graph_rows =
                stored.get(&(true, &*definition.declared_by)).map_or(0, |it| it.counts.rows);
        }
        if counts.differing > 0 && is_up_to_date(exam, definition, &afterwards) {
            source.not_indexed = 0;
            if is_dormant(exam, definition) {
                continue;
            }
            let message = format!(
                "{} differs from `{}` in {}, although no change is waiting",
                definition.name,
                table_of(definition),
                counted(counts.differing, "row"),
            );
            findings.push(drift(message).of(definition));
        }
    }
    let mut busy = Vec::new();
    for ((is_node, name), Stored { writers, counts: Counts { missing, extra, .. } }) in stored {
        if missing + extra == 0 {
            continue;
        }
        if !writers.iter().all(|writer| was_untouched(exam, &writer.name, &afterwards)) {
            busy.push(name);
            continue;
        }
        let noun = if is_node { "node" } else { "edge" };
        let finding = drift(format!(
            "{name} lacks {} that a run wrote, and has {extra} that none did",
            counted(missing, noun)
        ));
        findings.push(match writers.first().filter(|_| is_node) {
            Some(definition) => finding.of(definition),
            None => finding,
        });
    }
    note_pending_work(findings, &sources, &busy, &afterwards.status);
    Ok(sources)
}

fn check_tables(exam: &Examination<'_>, findings: &mut Vec<Finding>) {
    let (plan, is_shown) =
        (exam.plan, exam.state.head.published == Some(exam.plan.layout.version.0));
    let tables = plan.schema.tables.iter().map(|(_, table)| table.name.as_str());
    let views = plan.schema.views.iter().filter(|_| is_shown).map(|view| view.name.as_str());
    for name in tables.chain(views).filter(|name| !exam.graph.has(name)) {
        let message = format!("`{name}` is not in the graph database");
        let help = "run `ontograph index`, which builds it again";
        findings.push(Severity::Error.finding("drift", message, help));
    }
}

/// By whether it is a node type, and its name.
async fn count_stored<'a>(
    exam: &Examination<'a>,
    findings: &mut Vec<Finding>,
) -> Result<BTreeMap<(bool, &'a str), Stored<'a>>, Error> {
    let plan = exam.plan;
    let mut subjects = Vec::new();
    for node in &exam.spec.ontology.nodes {
        let writers: Vec<_> = plan.writers_of(node.name.as_str()).collect();
        let ledgers: Vec<_> = writers.iter().copied().filter(|it| exam.has_ledger(it)).collect();
        let query = writers.first().and_then(|first| counts::nodes(&exam.counter, first, &ledgers));
        subjects.extend(query.map(|query| ((true, node.name.as_str()), writers, query)));
    }
    // The edges of a source that is gone, or no longer fits, would all look like strays.
    let knows_each_writer = plan.unplanned.is_empty()
        && exam.state.consumers.iter().all(|((generation, name), record)| {
            let is_ours = *generation == plan.layout.generation && record.has_written;
            !is_ours
                || plan.rollup(name).is_some()
                || plan.definition(name).is_some_and(|it| exam.has_ledger(it))
        });
    let names: BTreeSet<_> = plan.definitions.iter().flat_map(Definition::relationships).collect();
    for name in names.into_iter().filter(|_| knows_each_writer) {
        let writers = plan.definitions.iter().filter(|it| it.relationships().any(|it| it == name));
        let ledgers: Vec<_> = writers.clone().filter(|it| exam.has_ledger(it)).collect();
        let query = counts::edges(&exam.counter, name, &ledgers);
        subjects.extend(query.map(|query| ((false, name.as_str()), writers.collect(), query)));
    }
    let counting: Vec<_> = subjects.iter().map(|(.., query)| exam.count(query.clone())).collect();
    let outcomes: Vec<_> = side_by_side(SCANS_AT_ONCE, counting).await;
    let is_whole = plan.schema.tables.iter().all(|(_, table)| exam.graph.has(&table.name));
    let mut stored = BTreeMap::new();
    for ((key, writers, _), outcome) in subjects.into_iter().zip(outcomes) {
        match unless_fatal(outcome)? {
            Ok(counts) => drop(stored.insert(key, Stored { writers, counts })),
            Err(error) if is_whole => findings.push(unreadable(key.1, &error)),
            // The missing table is a finding already.
            Err(_) => {}
        }
    }
    Ok(stored)
}

async fn read_afterwards(exam: &Examination<'_>) -> Result<Afterwards, Error> {
    let status = read_status(exam.spec).await?;
    let state = State::load(exam.client, &GraphCatalog::read(exam.client).await?).await?;
    Ok(Afterwards { status, state })
}

/// Whether no run wrote to it, or left it half written, while we counted. A run saves its record before
/// it writes, so the record would differ.
fn was_untouched(exam: &Examination<'_>, name: &str, afterwards: &Afterwards) -> bool {
    let id = (exam.plan.layout.generation, name.to_owned());
    let (record, state) = (exam.record(name), &afterwards.state);
    let fits = |it: &Definition| record.is_none_or(|record| record.structure == it.structure);
    state.versions == exam.state.versions
        && record == state.consumers.get(&id)
        && record.is_none_or(|record| record.batches.is_empty() && record.build.is_none())
        && exam.plan.definition(name).is_none_or(fits)
}

/// Runs leave an auxiliary empty until something that reads it has rows.
fn is_dormant(exam: &Examination<'_>, definition: &Definition) -> bool {
    let is_new = |it: &Definition| exam.record(&it.name).is_none_or(|record| !record.has_written);
    let reads_it = |it: &&Definition| it.auxiliaries().any(|name| name == definition.name);
    definition.is_auxiliary()
        && is_new(definition)
        && exam.plan.definitions.iter().filter(reads_it).all(is_new)
}

/// Whether a run would find nothing to do for it.
fn is_up_to_date(exam: &Examination<'_>, definition: &Definition, afterwards: &Afterwards) -> bool {
    let Some(record) = exam.record(&definition.name) else { return false };
    let shows_parts = |table: &str| {
        exam.lake.lake.tables.get(table).is_some_and(|it| it.merging() != Merging::Unknown)
    };
    let mut consumers = afterwards.status.consumers.iter();
    let is_idle = consumers.any(|it| {
        it.name == definition.name && it.pending.is_empty() && it.has_unseen_changes != Some(true)
    });
    let has_followed = |table: &str| {
        let records = afterwards.state.consumers.iter();
        let mut records =
            records.filter(|((generation, _), it)| *generation == SHARED && it.sources == [table]);
        shows_parts(table)
            && records.all(|(_, it)| it.log.is_empty() && it.changed <= record.paths_done)
    };
    let has_joined = |join: &str| {
        exam.record(join).is_some_and(|it| it.changed <= record.joins_done)
            && exam.plan.definition(join).is_some_and(|it| is_up_to_date(exam, it, afterwards))
    };
    let mut paths = exam.plan.paths.iter().filter(|source| definition.follows(source));
    is_idle
        && was_untouched(exam, &definition.name, afterwards)
        && record.interpretation == definition.interpretation
        && definition.sources.iter().all(|table| shows_parts(table.as_str()))
        && paths.all(|source| has_followed(source.table.as_str()))
        && definition.auxiliaries().all(has_joined)
}

fn note_pending_work(
    findings: &mut Vec<Finding>,
    sources: &[SourceCount],
    busy: &[&str],
    status: &Status,
) {
    let waiting: u64 = sources.iter().map(|source| source.not_indexed).sum();
    if waiting > 0 {
        let help = match &status.writer {
            Some(writer) => format!("wait for the run that is writing: {writer}"),
            None => "run `ontograph index`".into(),
        };
        let message = format!("not indexed yet: {}", counted(waiting, "row"));
        findings.push(Severity::Note.finding("not-indexed", message, help));
    }
    if !busy.is_empty() {
        let busy = busy.join(", ");
        let message =
            format!("a run is at work on {busy}, or has not finished, which would hide drift");
        let help = "`ontograph verify` keeps runs out while it compares";
        findings.push(Severity::Note.finding("not-checked", message, help));
    }
}

/// Until the graph is known to be up to date, whatever differs is only not indexed.
fn source_count(CountedSource { definition, counts }: &CountedSource<'_>) -> SourceCount {
    let seconds = u64::try_from(counts.newest).ok().filter(|seconds| *seconds > 0);
    SourceCount {
        consumer: definition.name.clone(),
        table: table_of(definition).to_owned(),
        lake_rows: counts.lake_rows,
        graph_rows: counts.ledger_rows,
        not_indexed: counts.differing,
        last_arrival: seconds.map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)),
    }
}

fn drift(message: String) -> Finding {
    let help =
        "`ontograph verify` shows the rows, and `ontograph verify --fix` builds the graph again";
    Severity::Error.finding("drift", message, help)
}
