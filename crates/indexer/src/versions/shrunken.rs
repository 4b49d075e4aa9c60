//! Keeps a build that has lost too many rows from taking the old one's place. A rebuild or a migration
//! can fall into a replicator's reload like any run.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::{Layout, Plan};

use crate::context::Context;
use crate::error::Error;
use crate::options::{accepts_removals, removal_limit};
use crate::report::Problems;
use crate::store::GraphCatalog;
use crate::sync::count_applied_rows;

/// Fails each consumer of `next` that has fewer rows than it had in the `old` build, by more than
/// `max_removed` allows. Without that limit, it fails each domain that had rows and is now missing.
pub(crate) async fn hold_shrunken(
    cx: &Context<'_>,
    old: &Layout,
    next: &Plan,
) -> Result<Problems, Error> {
    if cx.options.max_removed.is_none() {
        return hold_lost_domains(cx, old, next).await;
    }
    let skipped = next.skipped.iter().map(|it| it.name.as_str());
    let names = next.definitions.iter().map(|it| it.name.as_str()).chain(skipped).collect();
    let graph = cx.writer.read_catalog().await?;
    let before = count(cx, &graph, old, &names).await?;
    let after = count(cx, &graph, &next.layout, &names).await?;
    let mut problems = Problems::default();
    for name in names {
        let [rows, left] = [&before, &after].map(|it| it.get(name).copied().unwrap_or(0));
        let removed = rows.saturating_sub(left);
        if removal_limit(cx.options, next, name).is_some_and(|it| removed > it.of(rows)) {
            problems.fail(name, Error::Held { consumer: name.into(), removed, rows });
        }
    }
    Ok(problems)
}

/// A lake may never have had a domain. One that loses it may only have lost a grant.
async fn hold_lost_domains(cx: &Context<'_>, old: &Layout, next: &Plan) -> Result<Problems, Error> {
    let guarded = || {
        let unasked =
            next.skipped.iter().filter(|it| !accepts_removals(cx.options, next, &it.name));
        unasked.filter_map(|it| Some((it.name.as_str(), it.domain.as_ref()?)))
    };
    let names: BTreeSet<_> = guarded().map(|(name, _)| name).collect();
    if names.is_empty() {
        return Ok(Problems::default());
    }
    let before = count(cx, &cx.writer.read_catalog().await?, old, &names).await?;
    let lost = guarded().filter(|(name, _)| before.get(*name).is_some_and(|rows| *rows > 0));
    let mut problems = Problems::default();
    for domain in lost.map(|(_, domain)| domain).collect::<BTreeSet<_>>() {
        problems.fail(domain, Error::DomainGone(domain.clone()));
    }
    Ok(problems)
}

async fn count(
    cx: &Context<'_>,
    graph: &GraphCatalog,
    layout: &Layout,
    consumers: &BTreeSet<&str>,
) -> Result<BTreeMap<String, u64>, Error> {
    count_applied_rows(&cx.writer.client, graph, (layout, &[]), consumers.iter().copied()).await
}
