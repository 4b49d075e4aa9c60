//! Decides which version the views show, and which rules for tenants are in force in them.
//!
//! Only a command that a person gives may loosen a rule: a scheduler may have been started with older
//! files, and a rollback brings back an older ontology.

use ontograph_planner::names::ACCESS_TABLE;
use ontograph_planner::{Foreign, Plan, Rules};

use super::detours::{list_detours, list_detours_of_other};
use super::foreign::gather_foreign_rows;
use crate::access::{self, ShownRules};
use crate::context::{Context, Mode};
use crate::error::Error;
use crate::lake::LakeCatalog;
use crate::report::Problems;
use crate::store::{GraphCatalog, State, Tenants, TrackedState, fingerprint, views};
use crate::util::digest;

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
        head.rolled_back_from = before.filter(|_| is_rollback);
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
        Mode::Index | Mode::Repair | Mode::Prepare { .. } | Mode::Finish | Mode::Erase => false,
    }
}

/// Stricter rules take effect before any work, which may take long or fail.
pub(crate) async fn tighten_rules(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
) -> Result<(), Error> {
    let version = cx.version();
    if !shows_own_build(cx, state) {
        return Ok(());
    }
    let wanted = wanted_rules(cx, state);
    let tenants = &mut state.head.tenants;
    let rules = tenants.rules.clone().within(&wanted.rules);
    let rules = rules.sharing_null_only(&Rules::of(&cx.spec.ontology), |_| false);
    if std::mem::replace(&mut tenants.rules, rules.clone()) == rules {
        return Ok(());
    }
    cx.writer.save_state(state).await?;
    let shown = async {
        write_views(cx, state, graph, version, &rules, false).await?;
        update_policies(cx, state, graph).await.map(drop)
    };
    // A view whose table is missing waits for the rebuild. The end of the run tries again.
    shown.await.or_else(|error| if error.ends_the_run() { Err(error) } else { Ok(()) })
}

/// The rules for this version's views at the end of the run. `is_new` says that the views switch to it
/// now.
async fn final_rules(
    cx: &Context<'_>,
    state: &State,
    plan: &Plan,
    is_new: bool,
) -> Result<Tenants, Error> {
    let left = match state.head.published.filter(|_| is_new) {
        Some(version) => cx.build_of(state, version).await?.map(|(_, ontology)| ontology),
        None => None,
    };
    let is_rollback = matches!(cx.mode, Mode::Rollback { .. });
    let (before, own) = (&state.head.tenants, Rules::of(&cx.spec.ontology));
    let mut tenants = match &left {
        Some(newer) if is_rollback => {
            let held = before.rules.for_older(newer, &cx.spec.ontology);
            let rules = own.clone().within(&held);
            Tenants { held: Some(held), rules, known: before.known.clone() }
        }
        _ if is_new => Tenants { rules: own.clone(), held: None, known: before.known.clone() },
        _ if shows_own_build(cx, state) => wanted_rules(cx, state),
        _ => return Ok(before.clone()),
    };
    let foreign = Foreign::all(&cx.spec.ontology);
    let is_written = |node: &str| {
        // We cannot write others' rows again, so only their writer knows what a NULL meant.
        if let Some(rows) = foreign.iter().find(|it| it.is_node() && it.name == node) {
            let inherits = left.as_ref().is_some_and(|it| rows.inherits_null_tenants(it));
            return cx.options.loosen_rules || is_new && (is_rollback || !inherits);
        }
        // Only a planned consumer learns that its rows are to be written again.
        cx.spec.ontology.node(node).into_iter().flat_map(|it| it.consumers()).all(|name| {
            state.consumer(plan.layout.generation, &name).is_none_or(|it| {
                !it.has_written || (plan.definition(&name).is_some() && it.log.marked.is_empty())
            })
        })
    };
    let rules = tenants.rules.sharing_null_only(&own, |_| false);
    tenants.rules = rules.sharing_null_only(&before.rules, is_written);
    tenants.known.insert(rules_digest(&own));
    Ok(tenants)
}

fn stricter_rules_warning(cx: &Context<'_>, state: &State) -> Option<String> {
    let (own, tenants) = (Rules::of(&cx.spec.ontology), &state.head.tenants);
    let stricter = own.narrowed_by(&tenants.rules);
    if !shows_own_build(cx, state) || stricter.is_empty() {
        return None;
    }
    let shares_others = |name: &&str| {
        let node = cx.spec.ontology.node(name).filter(|it| it.etl.is_empty());
        node.is_some_and(|it| it.metadata.shared && it.metadata.tenant_column.is_some())
    };
    let (cause, flag) = match tenants.held {
        Some(_) => ("a rollback keeps the stricter rules", " --loosen-rules"),
        None if stricter.iter().any(shares_others) => {
            ("a NULL that others wrote may not mean every tenant", " --loosen-rules")
        }
        None => ("only a whole run that you start loosens a rule", ""),
    };
    Some(format!(
        "tenants see less of {} than this ontology allows, since {cause}; `ontograph index{flag}` applies its own",
        stricter.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", "),
    ))
}

fn shows_own_build(cx: &Context<'_>, state: &State) -> bool {
    let ontology = &cx.spec.ontology;
    state.shown().is_some_and(|(version, build)| {
        version == ontology.version.0 && build.fingerprint == fingerprint(ontology)
    })
}

fn wanted_rules(cx: &Context<'_>, state: &State) -> Tenants {
    let (mut tenants, own) = (state.head.tenants.clone(), Rules::of(&cx.spec.ontology));
    if cx.options.is_scheduled() || matches!(cx.mode, Mode::Rollback { .. } | Mode::Erase) {
        // Rules that were in force before have been replaced on purpose.
        if !tenants.known.contains(&rules_digest(&own)) {
            tenants.rules = tenants.rules.within(&own);
        }
        return tenants;
    }
    tenants.held.take_if(|_| cx.options.loosen_rules);
    tenants.rules = tenants.held.iter().fold(own, Rules::within);
    tenants
}

async fn write_views(
    cx: &Context<'_>,
    state: &State,
    graph: &mut GraphCatalog,
    version: u32,
    rules: &Rules,
    is_forced: bool,
) -> Result<(), Error> {
    let Some((build, ontology)) = cx.build_of(state, version).await? else { return Ok(()) };
    views::show(cx.writer, graph, (&build, &ontology), rules, is_forced).await
}

/// Gives the views their policies and grants, and returns their rules. Where access was never
/// applied, this sends no statement and returns `None`.
async fn update_policies(
    cx: &Context<'_>,
    state: &State,
    graph: &mut GraphCatalog,
) -> Result<Option<ShownRules>, Error> {
    let version = state.head.published.filter(|_| graph.has(ACCESS_TABLE));
    let Some(version) = version else { return Ok(None) };
    let Some((build, ontology)) = cx.build_of(state, version).await? else { return Ok(None) };
    let rules = &state.head.tenants.rules;
    let shown = ShownRules::new(&cx.writer.client, (&build, &ontology), rules);
    if access::apply_changed_rules(cx.writer, &shown).await? {
        *graph = cx.writer.read_catalog().await?;
        write_views(cx, state, graph, version, rules, false).await?;
    }
    Ok(Some(shown))
}

/// Updates the policies, and gives new tenants their roles.
pub(crate) async fn update_access(
    cx: &Context<'_>,
    state: &State,
    graph: &mut GraphCatalog,
    has_failures: bool,
) -> Result<(), Error> {
    match update_policies(cx, state, graph).await? {
        Some(shown) => access::add_new_tenants(cx.writer, &shown, !has_failures).await,
        None => Ok(()),
    }
}

fn rules_digest(rules: &Rules) -> String {
    digest([serde_json::to_string(rules).unwrap_or_default()])
}
