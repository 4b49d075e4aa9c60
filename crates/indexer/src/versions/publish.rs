//! Decides which version the views show, and brings them and the readers' access in line with it.

use ontograph_planner::Plan;

use super::detours::{list_detours, list_detours_of_other};
use super::foreign::gather_foreign_rows;
use super::rules::{final_rules, stricter_rules_warning, write_views};
use crate::context::{Context, Mode};
use crate::error::Error;
use crate::lake::LakeCatalog;
use crate::report::Problems;
use crate::store::{GraphCatalog, TrackedState};

/// Points the views at the version that readers should see. Another version's views stay until a
/// migration or a rollback has caught up without a failure. `plan` is that of this version's build, or
/// `None` if a rebuild has yet to finish one.
pub(crate) async fn publish(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    lake: &mut LakeCatalog,
    plan: Option<&Plan>,
    has_failures: bool,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    let (own, before) = (cx.version(), state.head.published);
    let is_switch =
        plan.is_some() && before.is_some_and(|it| it != own) && may_switch(cx, has_failures);
    if is_switch {
        problems.add(gather_foreign_rows(cx, state, graph, own).await?);
    }
    let is_switch = is_switch && may_switch(cx, has_failures || !problems.failures.is_empty());
    let is_first = plan.is_some() && before.is_none();
    let Some(version) = (is_switch || is_first).then_some(own).or(before) else {
        return Ok(problems);
    };
    if is_first {
        *graph = cx.writer.read_catalog().await?;
    }
    match version == own {
        true => problems.add(list_detours(cx, state, graph, version).await?),
        false => problems.add(list_detours_of_other(cx, state, graph, lake, version).await?),
    }
    if is_switch {
        // If this is cut short, the next run of either version writes every view again.
        state.head.switching_to = Some(version);
        cx.writer.save_state(state).await?;
    }
    let tenants = match plan.filter(|_| version == own) {
        Some(plan) => final_rules(cx, state, plan, is_switch || is_first).await?,
        None => state.head.tenants.clone(),
    };
    let is_forced = is_first || state.head.switching_to.is_some();
    write_views(cx, state, graph, version, &tenants.rules, is_forced).await?;

    let (head, is_rollback) = (&mut state.head, matches!(cx.mode, Mode::Rollback { .. }));
    // Undoing a migration that stopped among the views is a rollback too.
    head.was_rolled_back |= is_rollback && version == own;
    if is_switch {
        (head.was_rolled_back, head.previous) = (is_rollback, before.filter(|_| !is_rollback));
    }
    (head.published, head.switching_to, head.tenants) = (Some(version), None, tenants);
    cx.writer.save_state(state).await?;
    if is_switch {
        problems.add(gather_foreign_rows(cx, state, graph, own).await?);
    }
    problems.warnings.extend(stricter_rules_warning(cx, state));
    Ok(problems)
}

fn may_switch(cx: &Context<'_>, has_failures: bool) -> bool {
    match cx.mode {
        Mode::Rollback { is_forced: true } => true,
        Mode::Rollback { .. } | Mode::Publish { .. } => !has_failures,
        Mode::Index | Mode::Repair | Mode::Prepare { .. } => false,
    }
}
