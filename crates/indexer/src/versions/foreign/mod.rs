//! Keeps *foreign rows*: those that other programs write to the graph's tables, in any version or
//! build.
//!
//! Each stored version is linked to the one that readers saw when it was made. Every run copies new
//! foreign rows along those links to the version that readers see now.

pub(crate) mod leaving;

use std::collections::BTreeMap;

use ontograph_ontology::{Ontology, TableName};
use ontograph_planner::emit::{foreign, store};
use ontograph_planner::names::FOREIGN_ROWS;
use ontograph_planner::names::layout::OwnName;
use ontograph_planner::{Columns, Detours, Foreign, ForeignCopy, Layout, Side, seen_table};
use sql::Insert;

use crate::context::Context;
use crate::error::Error;
use crate::lake::Described;
use crate::report::Problems;
use crate::store::{GraphCatalog, Link, State, TrackedState, can_lose_writes};
use crate::util::digest;

/// One build's tables.
pub(crate) struct Tables<'a> {
    pub ontology: &'a Ontology,
    pub layout: Layout,
    /// Distinguishes it from the build at the other end of the link.
    pub number: u32,
    /// The name of each view's table, where it has one.
    pub names: BTreeMap<TableName, String>,
}

/// The tables of a version's current build, including those that were renamed to be dropped.
pub(super) fn tables_of<'a>(
    state: &State,
    graph: &GraphCatalog,
    ontology: &'a Ontology,
    layout: &Layout,
) -> Tables<'a> {
    let leaving = state.versions.get(&layout.version.0).into_iter().flat_map(|it| &it.leaving);
    let leaving: Vec<_> = leaving.filter(|name| graph.has(name)).collect();
    let names = Foreign::all(ontology).into_iter().filter_map(|rows| {
        let is_it = |name: &&&String| {
            OwnName::parse_unpublished(name).is_some_and(|it| it.name == rows.view.as_str())
        };
        let name = Some(layout.physical(rows.view)).filter(|name| graph.has(name));
        let name = name.or_else(|| leaving.iter().find(is_it).map(ToString::to_string))?;
        Some((rows.view.clone(), name))
    });
    Tables { ontology, layout: layout.clone(), number: layout.version.0, names: names.collect() }
}

/// Copies to `version` the foreign rows that were written to any other.
pub(super) async fn gather_foreign_rows(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
    version: u32,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    if state.builds().filter(|it| it.has_foreign_rows).count() < 2 {
        return Ok(problems);
    }
    link_versions(cx, state).await?;
    for (from, to) in route_to(state, version) {
        let outcome = copy_between_versions(cx, state, graph, from, to).await;
        problems.isolate(&format!("the rows that others wrote to version {from}"), outcome)?;
    }
    Ok(problems)
}

pub(super) async fn copy_between_versions(
    cx: &Context<'_>,
    state: &mut State,
    graph: &mut GraphCatalog,
    from: u32,
    to: u32,
) -> Result<(), Error> {
    let holds = |a: u32, b: u32| {
        state.versions.get(&a)?.link.clone().filter(|it| it.version == b).map(|it| (a, it))
    };
    let Some((holder, mut link)) = holds(from, to).or_else(|| holds(to, from)) else {
        return Ok(());
    };
    let (Some((old, old_ontology)), Some((new, new_ontology))) =
        (cx.build_of(state, from).await?, cx.build_of(state, to).await?)
    else {
        return Ok(());
    };
    let source = tables_of(state, graph, &old_ontology, &cx.layout_of(from, old.number));
    let target = tables_of(state, graph, &new_ontology, &cx.layout_of(to, new.number));
    let parts =
        digest([digest_parts(cx, &source).await?, format!("{} {}", old.number, new.number)]);
    if link.digests.get(&from) == Some(&parts) && !cx.writer.lease.follows_unclean_exit {
        return Ok(());
    }
    let leads = state.head.published == Some(from);
    if copy_foreign_rows(cx, graph, &link.name, &source, &target, leads).await? {
        // Rows that the target did not accept may have to be copied back.
        link.digests.clear();
    }
    link.digests.insert(from, parts);
    state.version_mut(holder).link = Some(link);
    Ok(())
}

/// Returns whether anything had changed in `source`. If that `leads`, a row that it lacks is deleted.
pub(super) async fn copy_foreign_rows(
    cx: &Context<'_>,
    graph: &mut GraphCatalog,
    link: &str,
    source: &Tables<'_>,
    target: &Tables<'_>,
    leads: bool,
) -> Result<bool, Error> {
    let (writer, layout, mut has_changed) = (cx.writer, &target.layout, false);
    for rows in Foreign::all(source.ontology) {
        let Some(heirs) = rows.counterpart(target.ontology) else { continue };
        let Some((from, to)) = source.names.get(rows.view).zip(target.names.get(heirs.view)) else {
            continue;
        };
        if !graph.has(FOREIGN_ROWS) {
            writer.create([seen_table(&layout.database)]).await?;
            *graph = cx.writer.read_catalog().await?;
        }
        let (old, new) = (columns_of(cx, from).await?, columns_of(cx, to).await?);
        let from = Side { rows: &rows, table: from, columns: &old, number: source.number };
        let to = Side { rows: &heirs, table: to, columns: &new, number: target.number };
        has_changed |=
            copy_changed_rows(cx, &ForeignCopy::new(layout, link, from, to, leads), from.table)
                .await?;
    }
    Ok(has_changed)
}

async fn digest_parts(cx: &Context<'_>, tables: &Tables<'_>) -> Result<String, Error> {
    let table = |view: &TableName| Some(tables.layout.qualify(tables.names.get(view)?));
    let Some(query) = foreign::parts(tables.ontology, table) else { return Ok(String::new()) };
    let mut digests: Vec<String> = cx.writer.fetch_column(query).await?;
    digests.sort();
    Ok(digests.join(" "))
}

/// Brings the rows that others wrote to the version that readers see, and to the run's own.
pub(crate) async fn update_foreign_rows(
    cx: &Context<'_>,
    state: &mut TrackedState,
    graph: &mut GraphCatalog,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    let shown = state.head.published;
    if let Some(shown) = shown {
        problems.add(gather_foreign_rows(cx, state, graph, shown).await?);
        problems.add(delete_replaced_rows(cx, state, graph).await?);
    }
    if shown != Some(cx.version()) {
        problems.add(gather_foreign_rows(cx, state, graph, cx.version()).await?);
    }
    Ok(problems)
}

/// Deletes moved foreign rows that their writer has since replaced. Call it before the detours are
/// listed again, while they still say where the rows were shown.
async fn delete_replaced_rows(
    cx: &Context<'_>,
    state: &State,
    graph: &GraphCatalog,
) -> Result<Problems, Error> {
    let mut problems = Problems::default();
    let shown = state.shown().filter(|(_, build)| !build.detoured.is_empty());
    let Some(version) = shown.map(|(version, _)| version) else { return Ok(problems) };
    let Some((build, ontology)) = cx.build_of(state, version).await? else { return Ok(problems) };
    let layout = cx.layout_of(version, build.number);
    let detours = Detours::new(&ontology, &layout);
    for insert in detours.delete_replaced(&build.detoured, |table| graph.has(table)) {
        problems.isolate("the rows that others wrote", cx.writer.insert(&insert, &[]).await)?;
    }
    Ok(problems)
}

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
    if !graph.has(FOREIGN_ROWS) {
        return Ok(());
    }
    let versions = state.versions.values();
    let links = versions.clone().flat_map(|it| &it.link).map(|it| it.name.clone());
    let live: Vec<_> =
        links.chain(versions.flat_map(|it| &it.next).map(|it| rebuild_link(it.number))).collect();
    let listed: Vec<String> = cx.writer.fetch_column(store::links(cx.writer.graph())).await?;
    // A successor's link would be among them, unless the lease is still ours after the listing.
    cx.writer.lease.renew().await?;
    for link in listed.iter().filter(|it| !live.contains(it)) {
        cx.writer.execute(store::drop_link(cx.writer.graph(), link)).await?;
    }
    Ok(())
}

/// The name of the link between a build and the one that it replaces.
pub(crate) fn rebuild_link(generation: u32) -> String {
    format!("build {generation}")
}

/// Returns whether anything had changed in the table `source`.
async fn copy_changed_rows(
    cx: &Context<'_>,
    copying: &ForeignCopy,
    source: &str,
) -> Result<bool, Error> {
    if insert_in_graph(cx, &copying.find()).await? == 0 {
        return Ok(false);
    }
    require_fit(cx, copying, source).await?;
    // The source may be dropped next, and no rebuild brings back a copy that a power cut lost.
    let sync = async |is_on| match can_lose_writes(cx.writer) {
        true => cx.writer.alter(&copying.target, vec![store::sync_inserts(is_on)]).await,
        false => Ok(()),
    };
    sync(true).await?;
    for copy in copying.copy() {
        insert_in_graph(cx, &copy).await?;
    }
    sync(false).await?;
    insert_in_graph(cx, &copying.settle()).await?;
    Ok(true)
}

async fn require_fit(cx: &Context<'_>, copying: &ForeignCopy, source: &str) -> Result<(), Error> {
    if let Some(query) = copying.repeated_key()
        && let Some(key) = cx.writer.fetch_column(query).await?.pop()
    {
        return Err(Error::ForeignKey { table: source.into(), key });
    }
    for (column, data_type, query) in copying.misfits().collect::<Vec<_>>() {
        if let Some(value) = cx.writer.fetch_column(query).await?.pop() {
            let (table, column, data_type) = (source.into(), column.into(), data_type.to_string());
            return Err(Error::ForeignValue { table, column, value, data_type });
        }
    }
    Ok(())
}

/// An ontology without a source needs no lake database.
async fn insert_in_graph(cx: &Context<'_>, insert: &Insert) -> Result<u64, Error> {
    let statement = cx.writer.statement(insert, &[("stamp", cx.writer.stamp())]);
    cx.writer.execute(statement.database(&cx.writer.client.databases.graph)).await
}

async fn columns_of(cx: &Context<'_>, table: &str) -> Result<Columns, Error> {
    let columns: Vec<Described> =
        cx.writer.fetch(store::describe(cx.writer.graph(), table)).await?;
    Ok(columns.into_iter().map(Described::parse).collect())
}
