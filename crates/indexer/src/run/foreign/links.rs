//! The tree of links between the stored versions.

use std::collections::BTreeMap;

use ontograph_planner::FOREIGN_ROWS;
use serde::Deserialize;

use crate::Error;
use crate::run::Run;
use crate::state::Link;

impl Run<'_> {
    /// Links each stored version that has no way to the shown one.
    pub(in crate::run) async fn link_versions(&mut self) -> Result<(), Error> {
        let Some(shown) = self.state.head.published else { return Ok(()) };
        for number in self.state.versions.keys().copied().collect::<Vec<_>>() {
            let is_linked =
                number == shown || self.route_to(shown).iter().any(|(from, _)| *from == number);
            if let Some(version) = self.state.versions.get_mut(&number).filter(|_| !is_linked) {
                let name = format!("link {}", self.writer.stamp());
                version.link = Some(Link { version: shown, name, digests: BTreeMap::new() });
            }
        }
        self.save().await
    }

    /// Each version with its neighbour on the way to `goal`, the farthest first.
    pub(in crate::run) fn route_to(&self, goal: u32) -> Vec<(u32, u32)> {
        let links = self.state.versions.iter();
        let links: Vec<_> =
            links.filter_map(|(&number, it)| Some((number, it.link.as_ref()?.version))).collect();
        let (mut reached, mut route, mut next) = (vec![goal], Vec::new(), 0);
        while let Some(&near) = reached.get(next) {
            for (far, _) in
                links.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).filter(|it| it.1 == near)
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

    /// Of the links and the rebuilds that have ended. The state must be saved first.
    pub(in crate::run) async fn forget_old_links(&self) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Row {
            link: String,
        }
        if !self.graph.has(FOREIGN_ROWS) {
            return Ok(());
        }
        let versions = self.state.versions.values();
        let links = versions.clone().flat_map(|it| &it.link).map(|it| it.name.clone());
        let live: Vec<_> = links
            .chain(versions.flat_map(|it| &it.next).map(|it| rebuild_link(it.number)))
            .collect();
        let table = self.writer.graph_table(FOREIGN_ROWS);
        let listed: Vec<Row> =
            self.writer.fetch(format!("SELECT DISTINCT link FROM {table}")).await?;
        // A successor's link would be among them, unless the lease is still ours after the listing.
        self.writer.lease.renew().await?;
        for Row { link } in listed.iter().filter(|it| !live.contains(&it.link)) {
            self.writer
                .execute(format!("ALTER TABLE {table} DROP PARTITION {}", sql::text(link)))
                .await?;
        }
        Ok(())
    }
}

/// Between a build and the one that it replaces.
pub(in crate::run) fn rebuild_link(generation: u32) -> String {
    format!("build {generation}")
}
