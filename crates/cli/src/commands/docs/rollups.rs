//! What the page says about a rollup.

use ontograph_ontology::{Ontology, Rollup};

use super::catalog::{self, Property, Type};
use super::sources::{Fact, Source};

pub fn describe(rollup: &Rollup, ontology: &Ontology) -> Type {
    let node = ontology.node(rollup.node.as_str());
    let bucket = Property {
        name: Rollup::BUCKET.into(),
        kind: "timestamp".into(),
        origin: Some(rollup.time.to_string()),
        description: Some(format!("The start of the {}, in UTC", rollup.bucket.as_str())),
        ..Property::default()
    };
    let groups = node.iter().flat_map(|it| &it.properties);
    let groups = groups.filter(|it| rollup.group_by.contains(&it.name.value));
    let groups = groups.map(|it| Property { origin: None, ..catalog::property(it) });
    let measures = rollup.measures.iter().map(|it| Property {
        name: it.name.to_string(),
        kind: catalog::kind(it.kind).into(),
        origin: Some(it.to_string()),
        description: it.description.clone(),
        ..Property::default()
    });
    let path = node.filter(|it| it.has_path).map(|_| Fact("grouped by path", None));
    let filter = rollup.filter.iter().map(|it| Fact("only where", Some(it.text().into())));
    let states = Fact("with its aggregate states in", Some(rollup.states.to_string()));
    let facts = path.into_iter().chain(filter).chain([states]).collect();
    Type {
        name: rollup.name.clone(),
        description: rollup.description.clone(),
        view: rollup.table.to_string(),
        properties: [bucket].into_iter().chain(groups).chain(measures).collect(),
        sources: vec![Source {
            table: node.map(|it| it.table.to_string()).unwrap_or_default(),
            facts,
        }],
        ..Type::default()
    }
}
