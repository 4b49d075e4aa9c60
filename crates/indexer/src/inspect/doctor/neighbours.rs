//! Finds a node type whose table is empty or stale although the rows of related tables say that it
//! should not be. Without such evidence the table may just be unused.

use ontograph_ontology::counted;
use ontograph_planner::Reference;
use ontograph_planner::emit::doctor::{self, references};
use serde::Deserialize;

use super::sources::CountedSource;
use super::{Examination, Finding, Severity, table_of, unless_fatal, unreadable};
use crate::error::Error;

/// How far, in seconds, one table's replication may trail another's.
const GRACE: i64 = 3600;
/// So many rows without a partner make a warning, and an error.
const SUSPICIOUS: u64 = 3;
const CONVINCING: u64 = 10;

/// A source with rows, and how it is related to the suspect one.
struct Neighbour<'a> {
    source: &'a CountedSource<'a>,
    reference: Reference<'a>,
    relation: Relation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    /// Its edges lead to the suspect type, whose rows refer to it, and the two share a domain.
    Whole,
    /// Its rows refer to the suspect type.
    Referrer,
    /// The suspect type's rows only point at it, and the two share a domain.
    Target,
}

/// See [`references::unreferred`].
#[derive(Debug, Default, Deserialize)]
struct PartnerCounts {
    suspects: u64,
    lone_suspects: u64,
    others: u64,
    lone_others: u64,
}

impl PartnerCounts {
    /// Whether it is unusual that the suspects have no partner. `least` of them make a warning.
    fn severity(&self, least: u64) -> Option<Severity> {
        let is_unusual =
            self.lone_suspects * 2 > self.suspects && self.lone_others * 2 < self.others;
        let is_sure = self.lone_suspects >= CONVINCING && self.lone_others * 10 <= self.others;
        let severity = if is_sure { Severity::Error } else { Severity::Warning };
        (is_unusual && self.lone_suspects >= least).then_some(severity)
    }
}

pub(super) async fn check_neighbours(
    exam: &Examination<'_>,
    findings: &mut Vec<Finding>,
    counted_sources: &[CountedSource<'_>],
) -> Result<(), Error> {
    for suspect in counted_sources.iter().filter(|it| it.definition.writes_nodes()) {
        let mut gravest: Option<Finding> = None;
        for neighbour in neighbours_of(exam, suspect, counted_sources) {
            let finding = unless_fatal(judge_by_neighbour(exam, &neighbour, suspect).await)?;
            let finding = finding.unwrap_or_else(|error| {
                Some(unreadable(&format!("`{}`", table_of(neighbour.source.definition)), &error))
            });
            gravest = gravest.into_iter().chain(finding).min_by_key(|it| it.severity);
            if gravest.as_ref().is_some_and(|it| it.severity == Severity::Error) {
                break;
            }
        }
        findings.extend(gravest.map(|finding| finding.of(suspect.definition)));
    }
    Ok(())
}

fn neighbours_of<'a>(
    exam: &Examination<'_>,
    suspect: &CountedSource<'a>,
    counted_sources: &'a [CountedSource<'a>],
) -> Vec<Neighbour<'a>> {
    let (ontology, name) = (&exam.spec.ontology, suspect.definition.name.as_str());
    // A reference that one of several sources lacks says nothing about that one.
    let only_source = |name| ontology.node(name).filter(|it| it.etl.len() == 1);
    let Some(node) = only_source(name) else { return Vec::new() };
    let is_optional = node.etl.iter().any(|etl| etl.source.optional);
    let mut neighbours = Vec::new();
    for source in counted_sources {
        let other = source.definition;
        // Rows without paths say nothing about one path.
        let is_elsewhere = exam.counter.under.is_some() && !doctor::has_paths(other);
        if other.name == name || source.counts.lake_rows == 0 || is_elsewhere {
            continue;
        }
        let referrers =
            references::references(other).into_iter().filter(|it| it.node.as_str() == name);
        let relation = Relation::Referrer;
        neighbours.extend(referrers.map(|reference| Neighbour { source, reference, relation }));
        let is_close = other.writes_nodes()
            && only_source(&other.name).is_some_and(|it| it.domain == node.domain)
            && !(is_optional && suspect.counts.lake_rows == 0);
        for reference in references::references(suspect.definition) {
            if is_close && reference.node.as_str() == other.name {
                let relation =
                    if reference.starts_at_node { Relation::Whole } else { Relation::Target };
                neighbours.push(Neighbour { source, reference, relation });
            }
        }
    }
    neighbours.sort_by_key(|neighbour| neighbour.relation);
    neighbours
}

async fn judge_by_neighbour(
    exam: &Examination<'_>,
    neighbour: &Neighbour<'_>,
    suspect: &CountedSource<'_>,
) -> Result<Option<Finding>, Error> {
    let counts = &suspect.counts;
    if counts.current == 0 {
        judge_empty(exam, neighbour, suspect).await
    } else if counts.lake_rows == 0 {
        judge_empty_under_path(exam, neighbour, suspect).await
    } else if counts.newest > 0 && neighbour.source.counts.newest > counts.newest + GRACE {
        judge_stale(exam, neighbour, suspect).await
    } else {
        Ok(None)
    }
}

async fn judge_empty(
    exam: &Examination<'_>,
    neighbour: &Neighbour<'_>,
    suspect: &CountedSource<'_>,
) -> Result<Option<Finding>, Error> {
    let (name, table) = (&suspect.definition.name, table_of(suspect.definition));
    let other = neighbour.source.definition;
    let evidence = match neighbour.relation {
        Relation::Referrer => {
            let partners = count_partners(exam, neighbour, suspect, None).await?;
            if partners.lone_suspects == 0 {
                return Ok(None);
            }
            format!("refers to {} of it", counted(partners.lone_suspects, "row"))
        }
        _ => format!("has {}", counted(neighbour.source.counts.lake_rows, "row")),
    };
    // A table with any rows has been replicated.
    let is_sure = neighbour.relation != Relation::Target && suspect.counts.keys == 0;
    let severity = if is_sure { Severity::Error } else { Severity::Warning };
    let (state, help) = match suspect.counts.keys {
        0 => ("is empty", why_rows_lack(exam, table, subscribe(table))),
        _ => (
            "holds only rows that are deleted or that `where` leaves out",
            format!("check `where` and `deleted` at {}", suspect.definition.location),
        ),
    };
    let message = format!(
        "there is no {name}: `{table}` {state}, while `{}`{} {evidence}",
        table_of(other),
        exam.scope(other),
    );
    Ok(Some(severity.finding("empty-source", message, help)))
}

async fn judge_empty_under_path(
    exam: &Examination<'_>,
    neighbour: &Neighbour<'_>,
    suspect: &CountedSource<'_>,
) -> Result<Option<Finding>, Error> {
    // What a row refers to may well be further up.
    if neighbour.relation != Relation::Whole {
        return Ok(None);
    }
    let (table, other) = (table_of(suspect.definition), neighbour.source.definition);
    let partners = count_partners(exam, neighbour, suspect, None).await?;
    let message = format!(
        "there is no {}{}: `{table}` has rows elsewhere, but none for {} of `{}` there",
        suspect.definition.name,
        exam.scope(suspect.definition),
        counted(partners.lone_suspects, "row"),
        table_of(other),
    );
    let help = format!(
        "if the source database has such rows, see that the replicator's filter and its first \
         snapshot of `{table}` cover them"
    );
    let help = why_rows_lack(exam, table, help);
    Ok(partners.severity(1).map(|severity| severity.finding("empty-source", message, help)))
}

async fn judge_stale(
    exam: &Examination<'_>,
    neighbour: &Neighbour<'_>,
    suspect: &CountedSource<'_>,
) -> Result<Option<Finding>, Error> {
    if neighbour.relation == Relation::Target {
        return Ok(None);
    }
    let (table, other) = (table_of(suspect.definition), table_of(neighbour.source.definition));
    let partners =
        count_partners(exam, neighbour, suspect, Some(suspect.counts.newest + GRACE)).await?;
    let lone = counted(partners.lone_suspects, "row");
    let evidence = match neighbour.relation {
        Relation::Referrer => format!("`{other}` has referred to {lone} that it lacks"),
        _ => format!("`{other}` has got {lone} with no {}", suspect.definition.name),
    };
    let hours = (neighbour.source.counts.newest - suspect.counts.newest).unsigned_abs() / 3600;
    let message = format!(
        "nothing has arrived in `{table}`{} for {}, while {evidence}",
        exam.scope(suspect.definition),
        counted(hours, "hour"),
    );
    let help = format!(
        "the replicator has probably stopped copying `{table}`; check its subscription and its log"
    );
    let help = why_rows_lack(exam, table, help);
    Ok(partners
        .severity(SUSPICIOUS)
        .map(|severity| severity.finding("stale-source", message, help)))
}

async fn count_partners(
    exam: &Examination<'_>,
    neighbour: &Neighbour<'_>,
    suspect: &CountedSource<'_>,
    since: Option<i64>,
) -> Result<PartnerCounts, Error> {
    let (counter, reference) = (&exam.counter, &neighbour.reference);
    let query = match neighbour.relation {
        Relation::Referrer => references::unresolved(counter, reference, suspect.definition, since),
        _ => references::unreferred(counter, reference, neighbour.source.definition, since),
    };
    match query {
        Some(query) => exam.count(query).await,
        None => Ok(PartnerCounts::default()),
    }
}

/// No replicator stands between PostgreSQL and its views.
fn why_rows_lack(exam: &Examination<'_>, table: &str, if_replicated: String) -> String {
    match &exam.client.postgres {
        Some(postgres) => format!(
            "if `{table}` has such rows in PostgreSQL, row security hides them; give `{}` BYPASSRLS",
            postgres.user
        ),
        None => if_replicated,
    }
}

fn subscribe(table: &str) -> String {
    format!(
        "the replicator's subscription for `{table}` is probably missing; add it and take a \
         snapshot of the table, or load its rows"
    )
}
