//! Which rules for tenants are in force. Only a command that someone gives loosens them: a scheduler
//! may have been started with older files, and a rollback brings back an older ontology.

use ontograph_planner::{Foreign, Plan, Rules};

use super::{Run, Task};
use crate::Error;
use crate::state::{Tenants, fingerprint};

impl Run<'_> {
    /// Stricter rules take effect before any work, which may take long or fail.
    pub(super) async fn tighten_rules(&mut self) -> Result<(), Error> {
        let version = self.indexer.ontology.version.0;
        if !self.shows_own_build() {
            return Ok(());
        }
        let wanted = self.wanted_rules();
        let tenants = &mut self.state.head.tenants;
        let rules = tenants.rules.clone().within(&wanted.rules);
        let rules = rules.sharing_null_only(&Rules::of(&self.indexer.ontology), |_| false);
        if std::mem::replace(&mut tenants.rules, rules.clone()) == rules {
            return Ok(());
        }
        self.save().await?;
        let shown = async {
            self.show(version, &rules, false).await?;
            self.cover_views(false).await
        };
        // A view whose table is missing waits for the rebuild. The end of the run tries again.
        shown.await.or_else(|error| if error.ends_the_run() { Err(error) } else { Ok(()) })
    }

    /// Those for this version's views at the end of the run. `is_new` says that they show it from now on.
    pub(super) async fn final_rules(
        &mut self,
        plan: &Plan,
        is_new: bool,
    ) -> Result<Tenants, Error> {
        let left = match self.state.head.published.filter(|_| is_new) {
            Some(version) => self.build_of(version).await?.map(|(_, ontology)| ontology),
            None => None,
        };
        let is_rollback = matches!(self.task, Task::Rollback { .. });
        let (before, own) = (&self.state.head.tenants, Rules::of(&self.indexer.ontology));
        let mut tenants = match &left {
            Some(newer) if is_rollback => {
                let held = before.rules.taken_back(newer, &self.indexer.ontology);
                let rules = own.clone().within(&held);
                Tenants { held: Some(held), rules, known: before.known.clone() }
            }
            _ if is_new => Tenants { rules: own.clone(), held: None, known: before.known.clone() },
            _ if self.shows_own_build() => self.wanted_rules(),
            _ => return Ok(before.clone()),
        };
        let foreign = Foreign::all(&self.indexer.ontology);
        let is_written = |node: &str| {
            // We cannot write others' rows again, so only their writer knows what a NULL meant.
            if let Some(rows) = foreign.iter().find(|it| it.is_node() && it.name == node) {
                let inherits = left.as_ref().is_some_and(|it| rows.inherits_null_tenants(it));
                return self.options.loosen_rules || is_new && (is_rollback || !inherits);
            }
            let record = self.state.consumers.get(&(plan.layout.generation, node.into()));
            // Only a planned consumer learns that its rows are to be written again.
            record.is_none_or(|it| {
                !it.has_written || (plan.definition(node).is_some() && it.log.marked.is_empty())
            })
        };
        let rules = tenants.rules.sharing_null_only(&own, |_| false);
        tenants.rules = rules.sharing_null_only(&before.rules, is_written);
        tenants.known.insert(digest(&own));
        Ok(tenants)
    }

    pub(super) fn warn_of_stricter_rules(&mut self) {
        let (own, tenants) = (Rules::of(&self.indexer.ontology), &self.state.head.tenants);
        let stricter = own.narrowed_by(&tenants.rules);
        if !self.shows_own_build() || stricter.is_empty() {
            return;
        }
        let shares_others = |name: &&str| {
            let node = self.indexer.ontology.node(name).filter(|it| it.etl.is_none());
            node.is_some_and(|it| it.metadata.shared && it.metadata.tenant_column.is_some())
        };
        let (cause, flag) = match tenants.held {
            Some(_) => ("a rollback keeps the stricter rules", " --loosen-rules"),
            None if stricter.iter().any(shares_others) => {
                ("a NULL that others wrote may not mean every tenant", " --loosen-rules")
            }
            None => ("only a whole run that you start loosens a rule", ""),
        };
        self.report.warnings.push(format!(
            "tenants see less of {} than this ontology allows, since {cause}; `ontograph index{flag}` applies its own",
            stricter.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", "),
        ));
    }

    fn shows_own_build(&self) -> bool {
        let ontology = &self.indexer.ontology;
        self.state.shown().is_some_and(|(version, build)| {
            version == ontology.version.0 && build.fingerprint == fingerprint(ontology)
        })
    }

    fn wanted_rules(&self) -> Tenants {
        let (mut tenants, own) =
            (self.state.head.tenants.clone(), Rules::of(&self.indexer.ontology));
        if self.options.is_scheduled() || matches!(self.task, Task::Rollback { .. }) {
            // Rules that were in force before have been replaced on purpose.
            if !tenants.known.contains(&digest(&own)) {
                tenants.rules = tenants.rules.within(&own);
            }
            return tenants;
        }
        tenants.held.take_if(|_| self.options.loosen_rules);
        tenants.rules = tenants.held.iter().fold(own, Rules::within);
        tenants
    }
}

fn digest(rules: &Rules) -> String {
    crate::digest([serde_json::to_string(rules).unwrap_or_default()])
}
