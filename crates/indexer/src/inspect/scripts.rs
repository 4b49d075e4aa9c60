//! The SQL that a run would send, as one script or by type.

use std::collections::BTreeMap;

use ontograph_ontology::TableName;
use ontograph_planner::emit::script;
use ontograph_planner::{Plan, Schema, assume_missing_tables};

use crate::client::Client;
use crate::error::{Error, Failure};
use crate::lake::{Answers, LakeCatalog};
use crate::options::select;
use crate::spec::GraphSpec;

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Script {
    pub sql: String,
    /// The lake lacks these tables, so their columns' types were guessed from the ontology.
    pub assumed: Vec<String>,
    pub failures: Vec<Failure>,
}

pub(crate) async fn whole_script(spec: &GraphSpec, name: Option<&str>) -> Result<Script, Error> {
    let client = spec.client();
    let (plan, mut assumed) = plan_first_build(spec, &client).await?;
    let selected = select(&plan, name.map(str::to_owned).as_slice())?;
    let definitions = plan.definitions.iter().filter(|it| selected.contains(&it.name));

    let rollups = plan.rollups.iter().filter(|it| selected.contains(&it.declared.name));
    let mut schema: Schema = plan.schema.clone();
    if name.is_some() {
        let nodes = definitions.clone().filter(|it| it.writes_nodes());
        let nodes = nodes.filter_map(|it| spec.ontology.node(&it.declared_by)).map(|it| &it.table);
        let relationships = definitions.clone().flat_map(|it| it.relationships());
        let relationships = relationships.filter_map(|it| spec.ontology.relationship(it.as_str()));
        let written: Vec<_> = nodes
            .chain(relationships.flat_map(|it| [&it.table, &it.view]))
            .chain(rollups.clone().flat_map(|it| [&it.declared.table, &it.declared.states]))
            .collect();
        schema.tables.retain(|(view, _)| written.contains(&view));
        schema.views.retain(|view| written.contains(&&view.name));
        assumed.retain(|table| {
            definitions.clone().any(|it| it.sources.iter().any(|it| it.as_str() == table))
        });
    }
    let mut sql = script::of_schema(&schema, &client.topology);
    sql.extend(name.is_none().then(|| script::of_paths(&plan)));
    sql.extend(definitions.flat_map(|it| [script::of_definition(it), script::of_first_build(it)]));
    sql.extend(rollups.map(|it| script::of_rollup(it, &plan)));
    let unplanned = plan.unplanned.into_iter().filter(|it| selected.contains(&it.name));
    let failures = unplanned.map(|it| Failure { consumer: it.name, error: it.problem.into() });
    Ok(Script { sql, assumed, failures: failures.collect() })
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TypeScripts {
    /// The statements that create each view of a node type or a relationship, and its table.
    pub views: BTreeMap<TableName, String>,
    pub consumers: Vec<ConsumerScript>,
    /// The lake lacks these tables, so their columns' types were guessed from the ontology.
    pub assumed: Vec<String>,
    /// Each with the node type or the relationship that declares it.
    pub failures: Vec<(String, Failure)>,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ConsumerScript {
    pub name: String,
    /// A node type or a relationship.
    pub declared_by: String,
    pub batch: String,
    pub first_build: String,
}

pub(crate) async fn type_scripts(spec: &GraphSpec) -> Result<TypeScripts, Error> {
    let client = spec.client();
    let (plan, assumed) = plan_first_build(spec, &client).await?;

    let nodes = spec.ontology.nodes.iter().map(|it| (&it.table, &it.table));
    let relationships = spec.ontology.relationships.iter().map(|it| (&it.view, &it.table));
    let views = nodes.chain(relationships).map(|(view, table)| {
        let schema = Schema {
            tables: plan.schema.tables.iter().filter(|it| it.0 == *table).cloned().collect(),
            claims: Vec::new(),
            views: plan.schema.views.iter().filter(|it| it.name == *view).cloned().collect(),
        };
        (view.clone(), script::of_schema(&schema, &client.topology))
    });
    let views = views.collect();
    let consumers = plan.definitions.iter().map(|it| ConsumerScript {
        name: it.name.clone(),
        declared_by: it.declared_by.clone(),
        batch: script::of_definition(it),
        first_build: script::of_first_build(it),
    });
    let consumers = consumers.collect();
    let failures = plan
        .unplanned
        .into_iter()
        .map(|it| (it.declared_by, Failure { consumer: it.name, error: it.problem.into() }));
    Ok(TypeScripts { views, consumers, assumed, failures: failures.collect() })
}

/// Also returns the tables that the lake lacks, whose columns were guessed.
async fn plan_first_build(spec: &GraphSpec, client: &Client) -> Result<(Plan, Vec<String>), Error> {
    let mut lake = LakeCatalog::read(client).await?;
    let assumed = assume_missing_tables(&mut lake.lake, &spec.ontology);
    let plan = lake.plan(client, &spec.ontology, &spec.layout(1), &mut Answers::default()).await?;
    Ok((plan, assumed))
}
