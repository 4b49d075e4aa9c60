//! Finds out whether a build's tables still fit its plan. If not, only a rebuild helps.

use ontograph_planner::{Definition, Plan};

use crate::store::{Consumer, GraphCatalog, State};

/// Why this build cannot be refreshed in its own tables, if it cannot.
pub(crate) fn reason_to_rebuild(
    plan: &Plan,
    state: &State,
    graph: &GraphCatalog,
) -> Option<String> {
    let number = plan.layout.generation;
    let own = state.consumers.iter().filter(|((generation, _), _)| *generation == number);
    let written: Vec<_> = own.filter(|(_, consumer)| consumer.has_written).collect();
    if state.builds().any(|build| build.number == number && build.may_have_lost_writes) {
        return Some(
            "the server has restarted, and a power cut may have lost the last writes".into(),
        );
    }
    if state.builds().any(|build| build.number == number && build.was_cut_short) {
        return Some("an erasure has discarded work that was half done".into());
    }
    for ((_, name), consumer) in &written {
        let is_part_of = |whole: &str| {
            name.strip_prefix(whole).is_some_and(|it| it.is_empty() || it.starts_with(['.', '+']))
        };
        let is_unplanned = || plan.unplanned.iter().any(|it| is_part_of(&it.name));
        match plan.definition(name) {
            Some(definition) if needs_rebuild(definition, consumer, graph) => {
                return Some(format!("the key or the tables of `{name}` have changed"));
            }
            None if !is_unplanned() => return Some(format!("the source of `{name}` is gone")),
            _ => {}
        }
    }
    let missing = plan.common_tables().find(|table| !written.is_empty() && !graph.has(&table.name));
    missing.map(|table| format!("the table `{}` is missing", table.name))
}

pub(super) fn needs_rebuild(
    definition: &Definition,
    consumer: &Consumer,
    graph: &GraphCatalog,
) -> bool {
    consumer.has_written
        && (consumer.structure != definition.structure
            || (consumer.has_siblings && !definition.has_siblings())
            || definition.own_tables().iter().any(|table| !graph.has(&table.name)))
}
