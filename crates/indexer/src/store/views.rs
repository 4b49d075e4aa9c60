//! Keeps the views in step with the build that they show. A view's comment names the query and the
//! tenants' rule that it was written with, so the catalog alone shows which views are out of date.

use ontograph_ontology::Ontology;
use ontograph_planner::names::PATH_CHANGES;
use ontograph_planner::{Access, History, Layout, Rules, Schema, Topology, View};

use super::catalog::GraphCatalog;
use super::state::{Generation, State};
use super::writer::Writer;
use crate::error::Error;
use crate::util::digest;

/// Writes each view of `build` that is not as it should be, or with `is_forced` every one, and drops
/// our other views.
pub(crate) async fn show(
    writer: &Writer,
    graph: &mut GraphCatalog,
    (build, ontology): (&Generation, &Ontology),
    rules: &Rules,
    is_forced: bool,
) -> Result<(), Error> {
    let (topology, database) = (&writer.client.topology, &writer.client.databases.graph);
    let (version, generation) = (ontology.version, build.number);
    let layout = Layout { database: database.clone(), version, generation, is_beside: false };
    let Schema { tables, claims, mut views } =
        Schema::with_detours(ontology, &layout, &build.detoured);
    let access = Access::new(database, ontology, rules);
    for view in &mut views {
        view.is_open = graph.tables.get(view.name.as_str()).is_some_and(|it| it.is_open);
        // Another build's columns may have other types, under the same query.
        let query = digest([view.to_string(), build.number.to_string()]);
        view.note =
            format!("{}; query {query}", access.seal(view.name.as_str()).unwrap_or_default());
    }
    let history = History::of(ontology, database);
    views.extend(graph.has(&history.paths).then(|| history.view()));

    let is_wanted = |name: &String| views.iter().any(|view| view.name.as_str() == name);
    let ours = graph.tables.values().filter(|it| it.is_view).map(|it| &it.name);
    let gone: Vec<_> = ours.filter(|name| !is_wanted(name)).cloned().collect();
    views.retain(|view| {
        is_forced || graph.tables.get(view.name.as_str()).is_none_or(|it| it.note() != view.note)
    });
    // A name that is taken makes a run refuse its own ontology. But the views of the version that it
    // migrates from must not stop the migration.
    views.retain(|view| is_forced || !graph.taken.contains(view.name.as_str()));
    // A view can come to read claims without a switch.
    let claims = claims.iter().filter(|_| !views.is_empty());
    let mirrored = tables.iter().map(|(_, table)| table).filter(|_| is_forced).chain(claims);
    let mirrored = mirrored.filter(|table| topology.mirror(table, "").is_some());
    let mirrored: Vec<_> = mirrored.map(|table| (table.name.as_str(), table)).collect();
    writer.replace(topology, &mirrored, |table, name| topology.mirror(table, name)).await?;
    write(writer, graph, views).await?;
    writer.drop_from(graph, &gone).await
}

/// [`show`] for the build that readers see, if there is one and no switch is under way.
pub(crate) async fn show_current(writer: &Writer, graph: &mut GraphCatalog) -> Result<(), Error> {
    let state = State::load(&writer.client, graph).await?;
    let Some((version, build)) = state.shown().filter(|_| !state.is_switching()) else {
        return Ok(());
    };
    let ontology = build.ontology(&writer.client, version).await?;
    show(writer, graph, (build, &ontology), &state.head.tenants.rules, false).await
}

/// Creates or replaces these views. One that was open to tenants stays so.
pub(crate) async fn write(
    writer: &Writer,
    graph: &mut GraphCatalog,
    mut views: Vec<View>,
) -> Result<(), Error> {
    if views.is_empty() {
        return Ok(());
    }
    // A build takes long, and a name can have been taken meanwhile.
    *graph = writer.read_catalog().await?;
    writer.require_free(views.iter().map(|view| &view.name))?;
    for view in &mut views {
        view.is_open |= graph.tables.get(view.name.as_str()).is_some_and(|it| it.is_open);
    }
    // The history of paths is on this server alone.
    let (local, spread): (Vec<_>, _) =
        views.iter().partition(|it| it.name.as_str() == PATH_CHANGES);
    for (topology, views) in [(&writer.client.topology, spread), (&Topology::Single, local)] {
        // This server's tables do not tell which shards have a view.
        let is_known = |view: &&View| graph.has(view.name.as_str()) || topology.shards().is_some();
        let (known, new): (Vec<_>, Vec<_>) = views.into_iter().partition(is_known);
        let creations = new.iter().map(|it| vec![topology.create_view(it, it.name.as_str())]);
        writer.define(creations.collect::<Vec<_>>()).await?;
        let known: Vec<_> = known.into_iter().map(|view| (view.name.as_str(), view)).collect();
        writer
            .replace(topology, &known, |view, name| Some(topology.create_view(view, name)))
            .await?;
    }
    *graph = writer.read_catalog().await?;
    Ok(())
}
