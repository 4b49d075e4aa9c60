//! The tree of links between the stored versions.

use std::collections::BTreeMap;

use ontograph_planner::FOREIGN_ROWS;
use serde::Deserialize;

use crate::context::Context;
use crate::error::Error;
use crate::store::{GraphCatalog, Link, State, TrackedState};

/// Links each stored version that has no route to the one that readers see.
pub(crate) async fn link_versions(cx: &Context<'_>, state: &mut TrackedState) -> Result<(), Error> {
    let Some(shown) = state.head.published else { return Ok(()) };
    for number in state.versions.keys().copied().collect::<Vec<_>>() {
        let is_linked =
            number == shown || route_to(state, shown).iter().any(|(from, _)| *from == number);
        if let Some(version) = state.versions.get_mut(&number).filter(|_| !is_linked) {
            let name = format!("link {}", cx.writer.stamp());
            version.link = Some(Link { version: shown, name, digests: BTreeMap::new() });
        }
    }
    cx.writer.save_state(state).await
}

/// Each version with its neighbour on the way to `goal`, the farthest first.
pub(crate) fn route_to(state: &State, goal: u32) -> Vec<(u32, u32)> {
    let links = state.versions.iter();
    let links: Vec<_> =
        links.filter_map(|(&number, it)| Some((number, it.link.as_ref()?.version))).collect();
    let (mut reached, mut route, mut next) = (vec![goal], Vec::new(), 0);
    while let Some(&near) = reached.get(next) {
        for (far, _) in links.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).filter(|it| it.1 == near)
        {
            if !reached.contains(&far) {
                reached.push(far);
                route.insert(0, (far, near));
            }
        }
        next += 1;
    }
    route
}

/// Drops the row hashes of the links and rebuilds that have ended. The state must be saved first.
pub(crate) async fn forget_old_links(
    cx: &Context<'_>,
    state: &State,
    graph: &GraphCatalog,
) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Row {
        link: String,
    }
    if !graph.has(FOREIGN_ROWS) {
        return Ok(());
    }
    let versions = state.versions.values();
    let links = versions.clone().flat_map(|it| &it.link).map(|it| it.name.clone());
    let live: Vec<_> =
        links.chain(versions.flat_map(|it| &it.next).map(|it| rebuild_link(it.number))).collect();
    let table = cx.writer.graph_table(FOREIGN_ROWS);
    let listed: Vec<Row> = cx.writer.fetch(format!("SELECT DISTINCT link FROM {table}")).await?;
    // A successor's link would be among them, unless the lease is still ours after the listing.
    cx.writer.lease.renew().await?;
    for Row { link } in listed.iter().filter(|it| !live.contains(&it.link)) {
        cx.writer
            .execute(format!("ALTER TABLE {table} DROP PARTITION {}", sql::text(link)))
            .await?;
    }
    Ok(())
}

/// The name of the link between a build and the one that it replaces.
pub(crate) fn rebuild_link(generation: u32) -> String {
    format!("build {generation}")
}
