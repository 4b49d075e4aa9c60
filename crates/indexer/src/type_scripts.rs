//! The SQL that a run would send, sorted by the type that declares it.

use std::collections::BTreeMap;

use ontograph_ontology::TableName;
use ontograph_planner::Schema;
use ontograph_planner::emit::script;

use crate::catalog::{Answers, LakeCatalog};
use crate::{Error, Failure, Indexer};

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

impl Indexer {
    /// What [`Self::script`] says of each type, from one plan.
    pub async fn type_scripts(&self) -> Result<TypeScripts, Error> {
        let client = self.client();
        let mut lake = LakeCatalog::read(&client).await?;
        let assumed = lake.lake.assume(&self.ontology);
        let plan =
            lake.plan(&client, &self.ontology, &self.layout(1), &mut Answers::default()).await?;

        let nodes = self.ontology.nodes.iter().map(|it| (&it.table, &it.table));
        let relationships = self.ontology.relationships.iter().map(|it| (&it.view, &it.table));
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
}
