//! Decides which version the views show, and brings them and the readers' access in line with it.

use ontograph_planner::{Plan, Rules};

use super::{Run, Task};
use crate::access::{self, Shown};
use crate::{Error, views};

impl Run<'_> {
    /// Another version's views stay until a migration or a rollback has caught up. `plan` is that of
    /// this version's build, unless a rebuild has yet to make one.
    pub(super) async fn publish(&mut self, plan: Option<&Plan>) -> Result<(), Error> {
        let (own, before) = (self.indexer.ontology.version.0, self.state.head.published);
        let is_switch = plan.is_some() && before.is_some_and(|it| it != own) && self.may_switch();
        if is_switch {
            self.gather_foreign_rows(own).await?;
        }
        let is_switch = is_switch && self.may_switch();
        let is_first = plan.is_some() && before.is_none();
        let Some(version) = (is_switch || is_first).then_some(own).or(before) else {
            return Ok(());
        };
        if is_first {
            self.reread_graph().await?;
        }
        match version == own {
            true => self.list_detours(version).await?,
            false => self.list_detours_of_other(version).await?,
        }
        if is_switch {
            // If this is cut short, the next run of either version writes every view again.
            self.state.head.switching_to = Some(version);
            self.save().await?;
        }
        let tenants = match plan.filter(|_| version == own) {
            Some(plan) => self.final_rules(plan, is_switch || is_first).await?,
            None => self.state.head.tenants.clone(),
        };
        let is_forced = is_first || self.state.head.switching_to.is_some();
        self.show(version, &tenants.rules, is_forced).await?;

        let (head, is_rollback) =
            (&mut self.state.head, matches!(self.task, Task::Rollback { .. }));
        // Undoing a migration that stopped among the views is a rollback too.
        head.was_rolled_back |= is_rollback && version == own;
        if is_switch {
            (head.was_rolled_back, head.previous) = (is_rollback, before.filter(|_| !is_rollback));
        }
        (head.published, head.switching_to, head.tenants) = (Some(version), None, tenants);
        self.save().await?;
        if is_switch {
            self.gather_foreign_rows(own).await?;
        }
        self.warn_of_stricter_rules();
        Ok(())
    }

    fn may_switch(&self) -> bool {
        match self.task {
            Task::Rollback { is_forced: true } => true,
            Task::Rollback { .. } | Task::Publish { .. } => self.report.failures.is_empty(),
            Task::Index | Task::Repair | Task::Prepare { .. } => false,
        }
    }

    pub(super) async fn show(
        &mut self,
        version: u32,
        rules: &Rules,
        is_forced: bool,
    ) -> Result<(), Error> {
        let Some((build, ontology)) = self.build_of(version).await? else { return Ok(()) };
        views::show(self.writer, &mut self.graph, (&build, &ontology), rules, is_forced).await
    }

    /// Gives the views their policies and grants, and `with_tenants` new tenants their roles. Where
    /// access was never applied, this costs no statement.
    pub(super) async fn cover_views(&mut self, with_tenants: bool) -> Result<(), Error> {
        let version = self.state.head.published.filter(|_| self.graph.has(access::RECORD_TABLE));
        let Some(version) = version else { return Ok(()) };
        let Some((build, ontology)) = self.build_of(version).await? else { return Ok(()) };
        let shown =
            Shown::new(&self.writer.client, (&build, &ontology), &self.state.head.tenants.rules);
        if access::keep_rules(self.writer, &shown).await? {
            self.reread_graph().await?;
            self.show(version, &self.state.head.tenants.rules.clone(), false).await?;
        }
        if with_tenants {
            access::keep_tenants(self.writer, &shown, self.report.failures.is_empty()).await?;
        }
        Ok(())
    }
}
