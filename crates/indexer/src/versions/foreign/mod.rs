//! Keeps *foreign rows*: those that other programs write to the graph's tables, in any version or
//! build.
//!
//! Each stored version is linked to the one that readers saw when it was made. Every run copies new
//! foreign rows along those links to the version that readers see now.

mod copy;
pub(crate) mod leaving;
pub(crate) mod links;

use std::collections::BTreeMap;

use ontograph_ontology::{Ontology, TableName};
use ontograph_planner::{
    Detours, FOREIGN_ROWS, Foreign, Layout, Passage, Side, Staged, seen_table,
};
use serde::Deserialize;

use crate::context::Context;
use crate::error::Error;
use crate::report::Problems;
use crate::store::{GraphCatalog, State, TrackedState};
use crate::util::digest;
use copy::{columns_of, copy_changed_rows};
use links::{link_versions, route_to};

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
        let is_it =
            |name: &&&String| Staged::parse(name).is_some_and(|it| it.view == rows.view.as_str());
        let name = Some(layout.physical(rows.view)).filter(|name| graph.has(name));
        Some((
            rows.view.clone(),
            name.or_else(|| leaving.iter().find(is_it).map(ToString::to_string))?,
        ))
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
            copy_changed_rows(cx, &Passage::new(layout, link, from, to, leads), from.table).await?;
    }
    Ok(has_changed)
}

async fn digest_parts(cx: &Context<'_>, tables: &Tables<'_>) -> Result<String, Error> {
    #[derive(Deserialize)]
    struct Row {
        digest: String,
    }
    let queries = Foreign::all(tables.ontology)
        .into_iter()
        .filter_map(|rows| Some(rows.parts(&cx.writer.graph_table(tables.names.get(rows.view)?))));
    let query = queries.collect::<Vec<_>>().join(" UNION ALL ");
    if query.is_empty() {
        return Ok(query);
    }
    let mut digests: Vec<_> =
        cx.writer.fetch::<Row>(query).await?.into_iter().map(|it| it.digest).collect();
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
    for insert in detours.bury_replaced(&build.detoured, |table| graph.has(table)) {
        problems.isolate("the rows that others wrote", cx.writer.insert(&insert, &[]).await)?;
    }
    Ok(problems)
}
