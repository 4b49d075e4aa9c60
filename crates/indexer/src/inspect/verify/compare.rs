//! Compares each type with the graph, and collects the findings.

use std::collections::BTreeMap;

use ontograph_planner::emit::batch::checks;
use ontograph_planner::emit::rollup::cells;
use ontograph_planner::emit::verify::{compare, information, rollups};
use ontograph_planner::{ComparedType, Definition, PlannedRollup};
use serde::Deserialize;
use sql::LakeUse;

use super::pending::{has_ledgers, set_aside_pending, will_be_rewritten};
use super::report::RowState;
use super::{Unchecked, Verified, Verifier};
use crate::client::RowCount;
use crate::error::Error;
use crate::lake::Ranges;
use crate::report::Kind;
use crate::sync::Collision;

#[derive(Deserialize)]
struct Finding<Example> {
    state: RowState,
    total: u64,
    examples: Vec<Example>,
}

pub(super) async fn compare_types(
    verifier: &Verifier<'_>,
    unchecked: &mut Unchecked,
) -> Result<Vec<Verified>, Error> {
    let all = compare::subjects(&verifier.scratch, verifier.ontology);
    check_presence(verifier, unchecked, &all)?;
    let present: Vec<_> = all.iter().filter(|it| verifier.graph.has(&it.table.name)).collect();
    let subjects: Vec<_> =
        present.iter().copied().filter(|it| is_comparable(verifier, unchecked, it)).collect();

    let comparisons: Vec<_> =
        subjects.iter().map(|it| compare::compare(&verifier.scratch, it)).collect();
    let work = comparisons.iter().map(|insert| verifier.insert(insert)).collect();
    let mut compared = Vec::new();
    for (subject, outcome) in subjects.iter().zip(verifier.run_step("Comparing", work).await) {
        match outcome {
            Ok(differences) => compared.push((*subject, differences)),
            Err(error) => unchecked.fail(&subject.name, error)?,
        }
    }
    let excusable = compared.iter().filter(|(it, rows)| *rows > 0 && has_ledgers(verifier, it));
    set_aside_pending(verifier, &excusable.map(|(subject, _)| *subject).collect::<Vec<_>>())
        .await?;

    let (nodes, edges): (Vec<_>, Vec<_>) = present.into_iter().partition(|it| it.is_node());
    let edge_tables: BTreeMap<_, _> = edges.iter().map(|it| (&it.table.name, it.table)).collect();
    // Dangling edges are only information, and finding them reads every edge.
    for table in edge_tables.into_values().filter(|_| !verifier.plan.is_focused) {
        if let Err(error) =
            verifier.insert(&information::find_absent(&verifier.scratch, table, &nodes)).await
        {
            unchecked.fail(&table.name, error)?;
        }
    }
    let work =
        compared.iter().map(|(subject, rows)| report_subject(verifier, subject, *rows)).collect();
    let mut types = Vec::new();
    for ((subject, _), outcome) in compared.iter().zip(verifier.run_step("Counting", work).await) {
        match outcome {
            Ok(verified) if subject.is_parallel() => {
                let is_it =
                    |it: &&mut Verified| it.name == verified.name && it.kind == verified.kind;
                types.iter_mut().find(is_it).into_iter().for_each(|it| it.add_parallel(&verified));
            }
            Ok(verified) if verified.rows == 0 && !is_declared(verifier, subject) => {}
            Ok(verified) => types.push(verified),
            Err(error) => unchecked.fail(&subject.name, error)?,
        }
    }
    Ok(types)
}

/// Notes the tables and views that are gone, and the sources that were there and are no more.
fn check_presence(
    verifier: &Verifier<'_>,
    unchecked: &mut Unchecked,
    subjects: &[ComparedType<'_>],
) -> Result<(), Error> {
    let (plan, graph) = (verifier.plan, verifier.graph);
    let is_shown = verifier.state.head.published == Some(plan.layout.version.0);
    let views = plan.schema.views.iter().filter(|_| is_shown).map(|view| view.name.as_str());
    let mut names: Vec<_> = subjects.iter().map(|it| it.table.name.as_str()).chain(views).collect();
    names.sort_unstable();
    names.dedup();
    for name in names.into_iter().filter(|name| !graph.has(name)) {
        unchecked.fail(name, Error::Unverifiable("it is not in the graph database"))?;
    }
    for ((generation, name), record) in &verifier.state.consumers {
        let declared_by = name.split(['.', '+']).next().unwrap_or(name);
        let is_gone = *generation == plan.layout.generation
            && record.has_written
            && !plan.is_focused
            && plan.definition(name).is_none();
        if is_gone && unchecked.unread.insert(declared_by.to_owned()) {
            unchecked.fail(name, Error::Unverifiable("its source is gone"))?;
        }
    }
    Ok(())
}

fn is_declared(verifier: &Verifier<'_>, subject: &ComparedType<'_>) -> bool {
    subject.is_node() || verifier.ontology.relationship(&subject.name).is_some()
}

/// Whether it has sources, and all of them were read.
fn is_comparable(
    verifier: &Verifier<'_>,
    unchecked: &Unchecked,
    subject: &ComparedType<'_>,
) -> bool {
    let (ontology, name) = (verifier.ontology, subject.name.as_str());
    if subject.is_node() {
        return ontology.node(name).is_some_and(|node| !node.etl.is_empty())
            && !unchecked.unread.contains(name);
    }
    let Some(relationship) = ontology.relationship(name) else { return true };
    let mappers = ontology
        .nodes
        .iter()
        .filter(|node| node.mappings().any(|it| it.relationship.as_str() == name));
    let own = (!relationship.join_tables.is_empty()).then_some(name);
    let fillers: Vec<_> = mappers.map(|node| node.name.as_str()).chain(own).collect();
    !fillers.is_empty() && fillers.iter().all(|filler| !unchecked.unread.contains(*filler))
}

async fn report_subject(
    verifier: &Verifier<'_>,
    subject: &ComparedType<'_>,
    differences: u64,
) -> Result<Verified, Error> {
    #[derive(Deserialize)]
    struct Count {
        rows: u64,
        dangling: u64,
    }
    let kind = if subject.is_node() { Kind::Node } else { Kind::Edge };
    let mut verified = Verified::new(subject.name.clone(), kind);
    for Count { rows, dangling } in
        verifier.fetch(information::count(&verifier.scratch, subject)).await?
    {
        (verified.rows, verified.dangling) = (rows, dangling);
    }
    if subject.definitions().iter().any(|definition| will_be_rewritten(verifier, definition)) {
        verified.not_indexed = differences;
    } else if differences > 0 {
        report_differences(verifier, subject, &mut verified).await?;
    }
    for definition in subject.definitions().into_iter().filter(|_| subject.is_node()) {
        report_collisions(verifier, definition, &mut verified).await?;
    }
    Ok(verified)
}

async fn report_differences(
    verifier: &Verifier<'_>,
    subject: &ComparedType<'_>,
    verified: &mut Verified,
) -> Result<(), Error> {
    // Each example is a label and an identity.
    let mut findings: Vec<Finding<(String, String)>> =
        verifier.fetch(compare::findings(&verifier.scratch, subject)).await?;
    findings.sort_by_key(|finding| finding.state);
    for Finding { state, total, examples } in findings {
        let examples = match state {
            RowState::Differing => explain_differences(verifier, subject, &examples).await?,
            _ => examples.into_iter().map(|(label, _)| label).collect(),
        };
        verified.note(state, total, examples);
    }
    Ok(())
}

/// Says of each example which values differ.
async fn explain_differences(
    verifier: &Verifier<'_>,
    subject: &ComparedType<'_>,
    examples: &[(String, String)],
) -> Result<Vec<String>, Error> {
    #[derive(Deserialize)]
    struct Detail {
        identity: String,
        columns: Vec<(String, String, String)>,
    }
    let identities: Vec<_> = examples.iter().map(|(_, identity)| identity.as_str()).collect();
    let details: Vec<Detail> =
        verifier.fetch(compare::details(&verifier.scratch, subject, &identities)).await?;
    let explained = examples.iter().map(|(label, identity)| {
        let own = details.iter().filter(|detail| detail.identity == *identity);
        let columns = own.flat_map(|detail| &detail.columns);
        let columns = columns.map(|(name, is, not)| format!("{name} is {is}, not {not}"));
        format!("{label}: {}", columns.collect::<Vec<_>>().join("; "))
    });
    Ok(explained.collect())
}

async fn report_collisions(
    verifier: &Verifier<'_>,
    definition: &Definition,
    verified: &mut Verified,
) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Collisions {
        total: u64,
        ids: Vec<i64>,
    }
    let Some(query) = information::collisions(&verifier.scratch, definition) else { return Ok(()) };
    for Collisions { total, ids } in verifier.fetch(query).await? {
        verified.collisions += total;
        for query in ids.iter().filter_map(|id| checks::keys_sharing(definition, &[*id])) {
            for Collision { id, first, last } in
                verifier.writer.fetch(verifier.writer.client.over_lake(query)).await?
            {
                verified.examples.push(format!(
                    "collision: the keys {first:?} and {last:?} both hash to id {id}"
                ));
            }
        }
    }
    Ok(())
}

/// Compares each rollup with its node type's table, which was itself compared with the lake.
pub(super) async fn compare_rollups(
    verifier: &Verifier<'_>,
    unchecked: &mut Unchecked,
) -> Result<Vec<Verified>, Error> {
    let rollups = &verifier.plan.rollups;
    let work = rollups.iter().map(|rollup| compare_rollup(verifier, rollup)).collect();
    let mut verified = Vec::new();
    for (rollup, outcome) in rollups.iter().zip(verifier.run_step("Aggregating", work).await) {
        match outcome {
            Ok(one) => verified.push(one),
            Err(error) => unchecked.fail(rollup.name(), error)?,
        }
    }
    Ok(verified)
}

async fn compare_rollup(
    verifier: &Verifier<'_>,
    rollup: &PlannedRollup,
) -> Result<Verified, Error> {
    if !verifier.graph.has(&rollup.table.name) || !verifier.graph.has(&rollup.invalid.name) {
        return Err(Error::Unverifiable("it is not in the graph database"));
    }
    let name = rollup.name().to_owned();
    let mut record = verifier.record(&name).cloned().unwrap_or_default();
    let asked = verifier.state.invalidations.values().filter(|it| it.consumers.contains(&name));
    record.log.mark(asked.map(|it| it.range).chain(rollup.is_blind.then_some(Ranges::EVERYTHING)));
    let query = rollups::compare(rollup, record.log.marked.as_slice());
    let query = verifier.writer.client.statement(query, LakeUse::None);
    let mut findings: Vec<Finding<String>> =
        verifier.writer.fetch(query.param("since", record.nodes_done)).await?;
    findings.sort_by_key(|finding| finding.state);

    let mut verified = Verified::new(name, Kind::Rollup);
    verified.rows =
        verifier.fetch::<RowCount>(cells::count(rollup)).await?.first().map_or(0, |it| it.rows);
    for Finding { state, total, examples } in findings {
        verified.note(state, total, examples);
    }
    Ok(verified)
}
