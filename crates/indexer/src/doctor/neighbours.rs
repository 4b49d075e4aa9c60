//! Finds a node type whose table is empty or stale although its neighbours' rows say that it should
//! not be. Without such evidence a table is only unused, or quiet.

use ontograph_planner::Reference;
use ontograph_planner::emit::doctor;
use ontograph_planner::emit::doctor::references;
use serde::Deserialize;

use super::report::counted;
use super::sources::Survey;
use super::{Examination, Finding, Severity, survivable, table_of, unreadable};
use crate::Error;

/// How far, in seconds, one table's replication may trail another's.
const GRACE: i64 = 3600;
/// So many rows without a partner make a warning, and an error.
const SUSPICIOUS: u64 = 3;
const CONVINCING: u64 = 10;

/// A source with rows, and how it is linked to the one in doubt.
struct Witness<'a> {
    survey: &'a Survey<'a>,
    reference: Reference<'a>,
    kind: Kind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Its edges lead to the doubted type, whose rows refer to it, and the two share a domain.
    Whole,
    /// Its rows refer to the doubted type.
    Referrer,
    /// The doubted type's rows only point at it, and the two share a domain.
    Target,
}

/// See [`ontograph_planner::RowCounter::unreferred`].
#[derive(Debug, Default, Deserialize)]
struct Ties {
    suspects: u64,
    lone_suspects: u64,
    others: u64,
    lone_others: u64,
}

impl Ties {
    /// Whether it is unusual that the suspects have no partner. `least` of them make a warning.
    fn severity(&self, least: u64) -> Option<Severity> {
        let is_unusual =
            self.lone_suspects * 2 > self.suspects && self.lone_others * 2 < self.others;
        let is_sure = self.lone_suspects >= CONVINCING && self.lone_others * 10 <= self.others;
        let severity = if is_sure { Severity::Error } else { Severity::Warning };
        (is_unusual && self.lone_suspects >= least).then_some(severity)
    }
}

impl Examination<'_> {
    pub(super) async fn check_neighbours(&mut self, surveys: &[Survey<'_>]) -> Result<(), Error> {
        for doubted in surveys.iter().filter(|it| it.definition.writes_nodes()) {
            let mut gravest: Option<Finding> = None;
            for witness in self.witnesses(doubted, surveys) {
                let finding = survivable(self.hear(&witness, doubted).await)?;
                let finding = finding.unwrap_or_else(|error| {
                    Some(unreadable(&format!("`{}`", table_of(witness.survey.definition)), &error))
                });
                gravest = gravest.into_iter().chain(finding).min_by_key(|it| it.severity);
                if gravest.as_ref().is_some_and(|it| it.severity == Severity::Error) {
                    break;
                }
            }
            self.findings.extend(gravest.map(|finding| finding.of(doubted.definition)));
        }
        Ok(())
    }

    fn witnesses<'a>(&self, doubted: &Survey<'a>, surveys: &'a [Survey<'a>]) -> Vec<Witness<'a>> {
        let (ontology, name) = (&self.indexer.ontology, doubted.definition.name.as_str());
        let Some(node) = ontology.node(name) else { return Vec::new() };
        let is_optional = node.etl.as_ref().is_some_and(|etl| etl.source.optional);
        let mut witnesses = Vec::new();
        for survey in surveys {
            let other = survey.definition;
            // Rows without paths say nothing about one path.
            let is_elsewhere = self.census.under.is_some() && !doctor::has_paths(other);
            if other.name == name || survey.counts.lake_rows == 0 || is_elsewhere {
                continue;
            }
            let referrers =
                references::references(other).into_iter().filter(|it| it.node.as_str() == name);
            witnesses.extend(referrers.map(|reference| Witness {
                survey,
                reference,
                kind: Kind::Referrer,
            }));
            let is_close = other.writes_nodes()
                && ontology.node(&other.name).is_some_and(|it| it.domain == node.domain)
                && !(is_optional && doubted.counts.lake_rows == 0);
            for reference in references::references(doubted.definition) {
                if is_close && reference.node.as_str() == other.name {
                    let kind = if reference.starts_at_node { Kind::Whole } else { Kind::Target };
                    witnesses.push(Witness { survey, reference, kind });
                }
            }
        }
        witnesses.sort_by_key(|witness| witness.kind);
        witnesses
    }

    async fn hear(
        &self,
        witness: &Witness<'_>,
        doubted: &Survey<'_>,
    ) -> Result<Option<Finding>, Error> {
        let counts = &doubted.counts;
        if counts.current == 0 {
            self.empty(witness, doubted).await
        } else if counts.lake_rows == 0 {
            self.empty_under_the_path(witness, doubted).await
        } else if counts.newest > 0 && witness.survey.counts.newest > counts.newest + GRACE {
            self.stale(witness, doubted).await
        } else {
            Ok(None)
        }
    }

    async fn empty(
        &self,
        witness: &Witness<'_>,
        doubted: &Survey<'_>,
    ) -> Result<Option<Finding>, Error> {
        let (name, table) = (&doubted.definition.name, table_of(doubted.definition));
        let other = witness.survey.definition;
        let evidence = match witness.kind {
            Kind::Referrer => {
                let ties = self.ties(witness, doubted, None).await?;
                if ties.lone_suspects == 0 {
                    return Ok(None);
                }
                format!("refers to {} of it", counted(ties.lone_suspects, "row"))
            }
            _ => format!("has {}", counted(witness.survey.counts.lake_rows, "row")),
        };
        // A table with any rows has been replicated.
        let is_sure = witness.kind != Kind::Target && doubted.counts.keys == 0;
        let severity = if is_sure { Severity::Error } else { Severity::Warning };
        let (state, help) = match doubted.counts.keys {
            0 => ("is empty", subscribe(table)),
            _ => (
                "holds only rows that are deleted or that `where` leaves out",
                format!("check `where` and `deleted` at {}", doubted.definition.location),
            ),
        };
        let message = format!(
            "there is no {name}: `{table}` {state}, while `{}`{} {evidence}",
            table_of(other),
            self.scope(other),
        );
        Ok(Some(severity.finding("empty-source", message, help)))
    }

    async fn empty_under_the_path(
        &self,
        witness: &Witness<'_>,
        doubted: &Survey<'_>,
    ) -> Result<Option<Finding>, Error> {
        // What a row refers to may well be further up.
        if witness.kind != Kind::Whole {
            return Ok(None);
        }
        let (table, other) = (table_of(doubted.definition), witness.survey.definition);
        let ties = self.ties(witness, doubted, None).await?;
        let message = format!(
            "there is no {}{}: `{table}` has rows elsewhere, but none for {} of `{}` there",
            doubted.definition.name,
            self.scope(doubted.definition),
            counted(ties.lone_suspects, "row"),
            table_of(other),
        );
        let help = format!(
            "if the source database has such rows, see that the replicator's filter and its first \
             snapshot of `{table}` cover them"
        );
        Ok(ties.severity(1).map(|severity| severity.finding("empty-source", message, help)))
    }

    async fn stale(
        &self,
        witness: &Witness<'_>,
        doubted: &Survey<'_>,
    ) -> Result<Option<Finding>, Error> {
        if witness.kind == Kind::Target {
            return Ok(None);
        }
        let (table, other) = (table_of(doubted.definition), table_of(witness.survey.definition));
        let ties = self.ties(witness, doubted, Some(doubted.counts.newest + GRACE)).await?;
        let lone = counted(ties.lone_suspects, "row");
        let evidence = match witness.kind {
            Kind::Referrer => format!("`{other}` has referred to {lone} that it lacks"),
            _ => format!("`{other}` has got {lone} with no {}", doubted.definition.name),
        };
        let hours = (witness.survey.counts.newest - doubted.counts.newest).unsigned_abs() / 3600;
        let message = format!(
            "nothing has arrived in `{table}`{} for {}, while {evidence}",
            self.scope(doubted.definition),
            counted(hours, "hour"),
        );
        let help = format!(
            "the replicator has probably stopped copying `{table}`; check its subscription and its log"
        );
        Ok(ties
            .severity(SUSPICIOUS)
            .map(|severity| severity.finding("stale-source", message, help)))
    }

    async fn ties(
        &self,
        witness: &Witness<'_>,
        doubted: &Survey<'_>,
        since: Option<i64>,
    ) -> Result<Ties, Error> {
        let (census, reference) = (&self.census, &witness.reference);
        let query = match witness.kind {
            Kind::Referrer => references::unresolved(census, reference, doubted.definition, since),
            _ => references::unreferred(census, reference, witness.survey.definition, since),
        };
        match query {
            Some(query) => self.count(query).await,
            None => Ok(Ties::default()),
        }
    }
}

fn subscribe(table: &str) -> String {
    format!(
        "the replicator's subscription for `{table}` is probably missing; add it and take a \
         snapshot of the table, or load its rows"
    )
}
