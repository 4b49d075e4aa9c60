//! The SQL that a run would send.

use ontograph_planner::Schema;
use ontograph_planner::emit::script;

use crate::catalog::{Answers, LakeCatalog};
use crate::options::select;
use crate::{Error, Failure, Indexer};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Script {
    pub sql: String,
    /// The lake lacks these tables, so their columns' types were guessed from the ontology.
    pub assumed: Vec<String>,
    pub failures: Vec<Failure>,
}

impl Indexer {
    /// For the whole ontology, or for what `name` stands for, as in [`crate::IndexOptions::only`].
    pub async fn script(&self, name: Option<&str>) -> Result<Script, Error> {
        let client = self.client();
        let mut lake = LakeCatalog::read(&client).await?;
        let mut assumed = lake.lake.assume(&self.ontology);
        let plan =
            lake.plan(&client, &self.ontology, &self.layout(1), &mut Answers::default()).await?;
        let selected = select(&plan, name.map(str::to_owned).as_slice())?;
        let definitions = plan.definitions.iter().filter(|it| selected.contains(&it.name));

        let rollups = plan.rollups.iter().filter(|it| selected.contains(&it.declared.name));
        let mut schema: Schema = plan.schema.clone();
        if name.is_some() {
            let nodes = definitions
                .clone()
                .filter_map(|it| self.ontology.node(&it.name))
                .map(|it| &it.table);
            let relationships = definitions.clone().flat_map(|it| it.relationships());
            let relationships =
                relationships.filter_map(|it| self.ontology.relationship(it.as_str()));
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
        sql.extend(
            definitions.flat_map(|it| [script::of_definition(it), script::of_first_build(it)]),
        );
        sql.extend(rollups.map(|it| script::of_rollup(it, &plan)));
        let unplanned = plan.unplanned.into_iter().filter(|it| selected.contains(&it.name));
        let failures = unplanned.map(|it| Failure { consumer: it.name, error: it.problem.into() });
        Ok(Script { sql, assumed, failures: failures.collect() })
    }
}
