//! Compares each type with the graph, and collects the findings.

use std::collections::BTreeMap;

use ontograph_planner::Subject;
use ontograph_planner::emit::batch::checks;
use ontograph_planner::emit::verify::compare;
use ontograph_planner::emit::verify::information;
use serde::Deserialize;

use super::{Check, Verified};
use crate::run::Collision;
use crate::{Error, Kind};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Missing,
    Extra,
    Differing,
    Pending,
}

#[derive(Deserialize)]
struct Finding {
    state: State,
    total: u64,
    /// A label and an identity.
    examples: Vec<(String, String)>,
}

impl Check<'_> {
    pub(super) async fn compare(&mut self) -> Result<Vec<Verified>, Error> {
        let all = compare::subjects(&self.scratch, self.ontology);
        self.check_presence(&all)?;
        let present: Vec<_> = all.iter().filter(|it| self.graph.has(&it.table.name)).collect();
        let subjects: Vec<_> =
            present.iter().copied().filter(|it| self.is_comparable(it)).collect();

        let comparisons: Vec<_> =
            subjects.iter().map(|it| compare::compare(&self.scratch, it)).collect();
        let work = comparisons.iter().map(|insert| self.insert(insert)).collect();
        let mut compared = Vec::new();
        for (subject, outcome) in subjects.iter().zip(self.side_by_side("Comparing", work).await) {
            match outcome {
                Ok(differences) => compared.push((*subject, differences)),
                Err(error) => self.fail(&subject.name, error)?,
            }
        }
        let excusable = compared.iter().filter(|(it, rows)| *rows > 0 && self.has_ledgers(it));
        self.excuse(&excusable.map(|(subject, _)| *subject).collect::<Vec<_>>()).await?;

        let (nodes, edges): (Vec<_>, Vec<_>) = present.into_iter().partition(|it| it.is_node());
        let edge_tables: BTreeMap<_, _> =
            edges.iter().map(|it| (&it.table.name, it.table)).collect();
        // Dangling edges are only information, and finding them reads every edge.
        for table in edge_tables.into_values().filter(|_| !self.plan.is_focused) {
            if let Err(error) =
                self.insert(&information::find_absent(&self.scratch, table, &nodes)).await
            {
                self.fail(&table.name, error)?;
            }
        }
        let work = compared.iter().map(|(subject, rows)| self.report(subject, *rows)).collect();
        let mut types = Vec::new();
        for ((subject, _), outcome) in
            compared.iter().zip(self.side_by_side("Counting", work).await)
        {
            match outcome {
                Ok(verified) if subject.is_parallel() => {
                    let is_it =
                        |it: &&mut Verified| it.name == verified.name && it.kind == verified.kind;
                    types
                        .iter_mut()
                        .find(is_it)
                        .into_iter()
                        .for_each(|it| it.take_parallel(&verified));
                }
                Ok(verified) if verified.rows == 0 && !self.is_declared(subject) => {}
                Ok(verified) => types.push(verified),
                Err(error) => self.fail(&subject.name, error)?,
            }
        }
        Ok(types)
    }

    /// Notes the tables and views that are gone, and the sources that were there and are no more.
    fn check_presence(&mut self, subjects: &[Subject<'_>]) -> Result<(), Error> {
        let (plan, graph) = (self.plan, self.graph);
        let is_shown = self.state.head.published == Some(plan.layout.version.0);
        let views = plan.schema.views.iter().filter(|_| is_shown).map(|view| view.name.as_str());
        let mut names: Vec<_> =
            subjects.iter().map(|it| it.table.name.as_str()).chain(views).collect();
        names.sort_unstable();
        names.dedup();
        for name in names.into_iter().filter(|name| !graph.has(name)) {
            self.fail(name, Error::Unverifiable("it is not in the graph database"))?;
        }
        for ((generation, name), record) in &self.state.consumers {
            let declared_by = name.split('.').next().unwrap_or(name);
            let is_gone = *generation == plan.layout.generation
                && record.has_written
                && !plan.is_focused
                && plan.definition(name).is_none();
            if is_gone && self.unread.insert(declared_by.to_owned()) {
                self.fail(name, Error::Unverifiable("its source is gone"))?;
            }
        }
        Ok(())
    }

    fn is_declared(&self, subject: &Subject<'_>) -> bool {
        subject.is_node() || self.ontology.relationship(&subject.name).is_some()
    }

    /// Whether it has sources, and all of them were read.
    fn is_comparable(&self, subject: &Subject<'_>) -> bool {
        let (ontology, name) = (self.ontology, subject.name.as_str());
        if subject.is_node() {
            return ontology.node(name).is_some_and(|node| node.etl.is_some())
                && !self.unread.contains(name);
        }
        let Some(relationship) = ontology.relationship(name) else { return true };
        let mappers = ontology.nodes.iter().filter(|node| {
            node.etl.iter().flat_map(|etl| &etl.mappings).any(|it| it.relationship.as_str() == name)
        });
        let own = (!relationship.join_tables.is_empty()).then_some(name);
        let fillers: Vec<_> = mappers.map(|node| node.name.as_str()).chain(own).collect();
        !fillers.is_empty() && fillers.iter().all(|filler| !self.unread.contains(*filler))
    }

    async fn report(&self, subject: &Subject<'_>, differences: u64) -> Result<Verified, Error> {
        #[derive(Deserialize)]
        struct Count {
            rows: u64,
            dangling: u64,
        }
        let kind = if subject.is_node() { Kind::Node } else { Kind::Edge };
        let mut verified = Verified::new(subject.name.clone(), kind);
        for Count { rows, dangling } in
            self.fetch(information::count(&self.scratch, subject)).await?
        {
            (verified.rows, verified.dangling) = (rows, dangling);
        }
        if subject.definitions().iter().any(|definition| self.awaits_whole(definition)) {
            verified.not_indexed = differences;
        } else if differences > 0 {
            self.report_differences(subject, &mut verified).await?;
        }
        if subject.is_node() {
            self.report_collisions(subject, &mut verified).await?;
        }
        Ok(verified)
    }

    async fn report_differences(
        &self,
        subject: &Subject<'_>,
        verified: &mut Verified,
    ) -> Result<(), Error> {
        let mut findings: Vec<Finding> =
            self.fetch(compare::findings(&self.scratch, subject)).await?;
        findings.sort_by_key(|finding| finding.state);
        for Finding { state, total, examples } in findings {
            let examples = match state {
                State::Differing => self.explain(subject, &examples).await?,
                _ => examples.into_iter().map(|(label, _)| label).collect(),
            };
            verified.note(state, total, examples);
        }
        Ok(())
    }

    /// Says of each example which values differ.
    async fn explain(
        &self,
        subject: &Subject<'_>,
        examples: &[(String, String)],
    ) -> Result<Vec<String>, Error> {
        #[derive(Deserialize)]
        struct Detail {
            identity: String,
            columns: Vec<(String, String, String)>,
        }
        let identities: Vec<_> = examples.iter().map(|(_, identity)| identity.as_str()).collect();
        let details: Vec<Detail> =
            self.fetch(compare::details(&self.scratch, subject, &identities)).await?;
        let explained = examples.iter().map(|(label, identity)| {
            let own = details.iter().filter(|detail| detail.identity == *identity);
            let columns = own.flat_map(|detail| &detail.columns);
            let columns = columns.map(|(name, is, not)| format!("{name} is {is}, not {not}"));
            format!("{label}: {}", columns.collect::<Vec<_>>().join("; "))
        });
        Ok(explained.collect())
    }

    async fn report_collisions(
        &self,
        subject: &Subject<'_>,
        verified: &mut Verified,
    ) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Collisions {
            total: u64,
            ids: Vec<i64>,
        }
        let Some(&definition) = subject.definitions().first() else { return Ok(()) };
        let Some(query) = information::collisions(&self.scratch, definition) else { return Ok(()) };
        for Collisions { total, ids } in self.fetch(query).await? {
            verified.collisions = total;
            for query in ids.iter().filter_map(|id| checks::keys_sharing(definition, &[*id])) {
                for Collision { id, first, last } in
                    self.writer.fetch(self.writer.client.over_lake(query)).await?
                {
                    verified.examples.push(format!(
                        "collision: the keys {first:?} and {last:?} both hash to id {id}"
                    ));
                }
            }
        }
        Ok(())
    }
}

impl Verified {
    /// Takes in what was found of its parallel edges. A fault mostly shows in both, and counts once.
    fn take_parallel(&mut self, each: &Self) {
        if each.missing + each.extra + each.differing > self.missing + self.extra + self.differing {
            (self.missing, self.extra, self.differing) = (each.missing, each.extra, each.differing);
            self.examples.clone_from(&each.examples);
        }
        self.not_indexed = self.not_indexed.max(each.not_indexed);
        (self.rows, self.dangling) = (each.rows, each.dangling);
    }

    pub(super) fn note(&mut self, state: State, total: u64, examples: Vec<String>) {
        let (count, word) = match state {
            State::Missing => (&mut self.missing, "missing"),
            State::Extra => (&mut self.extra, "extra"),
            State::Differing => (&mut self.differing, "differing"),
            State::Pending => return self.not_indexed = total,
        };
        *count = total;
        self.examples.extend(examples.iter().map(|example| format!("{word}: {example}")));
    }
}
