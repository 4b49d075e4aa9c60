//! What both forms of the page say about an ontology, as plain text that is not yet escaped.

use ontograph_indexer::TypeScripts;
use ontograph_ontology::{self as model, Ontology, Rollup};
use serde::Serialize;

use super::hubs;
use super::sources::{self, Fact, Link, Source};

#[derive(Serialize)]
pub struct Catalog {
    pub description: Option<String>,
    pub version: u32,
    /// Each has a node type. Those of `schema.yaml` come first, and the nameless one last.
    pub domains: Vec<Domain>,
    /// In the order of their domains.
    pub nodes: Vec<Node>,
    pub relationships: Vec<Relationship>,
    /// The node types that are linked to most others.
    pub hubs: Vec<String>,
    pub rollups: Vec<Type>,
    pub queries: Vec<Query>,
    /// The tables whose column types the SQL guesses.
    assumed: Vec<String>,
}

#[derive(Serialize)]
pub struct Domain {
    pub name: Option<String>,
    pub description: Option<String>,
    pub optional: bool,
}

/// What a node type, a relationship and a rollup all have.
#[derive(Default, Serialize)]
pub struct Type {
    pub name: String,
    pub description: Option<String>,
    pub view: String,
    pub properties: Vec<Property>,
    pub sources: Vec<Source>,
    pub sql: Vec<Sql>,
    /// Why some of its SQL is missing.
    pub problems: Vec<String>,
}

#[derive(Serialize)]
pub struct Node {
    #[serde(flatten)]
    pub about: Type,
    /// A position in [`Catalog::domains`].
    pub domain: usize,
}

#[derive(Serialize)]
pub struct Relationship {
    #[serde(flatten)]
    pub about: Type,
    pub table: String,
    pub links: Vec<Link>,
}

#[derive(Default, Serialize)]
pub struct Property {
    pub name: String,
    /// As in the YAML: `int64[]`.
    pub kind: String,
    pub notes: Vec<&'static str>,
    /// Its columns or expression, unless that is just its name.
    pub origin: Option<String>,
    pub description: Option<String>,
    /// The numbers are text, since JavaScript would round a large one.
    pub labels: Vec<(String, String)>,
}

#[derive(Serialize)]
pub struct Query {
    pub name: String,
    pub description: Option<String>,
    pub parameters: Vec<Parameter>,
    sql: String,
}

#[derive(Serialize)]
pub struct Parameter {
    pub name: String,
    pub kind: &'static str,
    pub default: Option<String>,
    pub description: Option<String>,
}

#[derive(Serialize)]
pub struct Sql {
    title: String,
    text: String,
}

impl Catalog {
    pub fn of(ontology: &Ontology) -> Self {
        let domains = domains(ontology);
        let nodes = domains.iter().enumerate().flat_map(|(position, domain)| {
            let members = ontology.nodes.iter().filter(move |it| it.domain == domain.name);
            members.map(move |it| node(it, position))
        });
        let nodes: Vec<_> = nodes.collect();
        let relationships = ontology.relationships.iter().map(|it| relationship(it, ontology));
        let relationships: Vec<_> = relationships.collect();
        Self {
            description: ontology.description.clone(),
            version: ontology.version.0,
            domains,
            hubs: hubs::find(&nodes, &relationships),
            nodes,
            relationships,
            rollups: ontology.rollups.iter().map(|it| rollup(it, ontology)).collect(),
            queries: ontology.queries.iter().map(query).collect(),
            assumed: Vec::new(),
        }
    }

    pub fn add_sql(&mut self, scripts: &TypeScripts) {
        self.assumed.clone_from(&scripts.assumed);
        let nodes = self.nodes.iter_mut().map(|it| &mut it.about);
        for about in nodes.chain(self.relationships.iter_mut().map(|it| &mut it.about)) {
            let view = scripts.views.get(&model::TableName::new(&about.view));
            let view = view.map(|text| ("Table and view".to_owned(), text));
            let consumers = scripts.consumers.iter().filter(|it| it.declared_by == about.name);
            let statements = consumers.flat_map(|it| {
                let batch = (format!("{}: a batch", it.name), &it.batch);
                [batch, (format!("{}: a large first build", it.name), &it.first_build)]
            });
            let all = view.into_iter().chain(statements);
            about.sql = all.map(|(title, it)| Sql { title, text: it.trim_end().into() }).collect();
            let failures = scripts.failures.iter().filter(|(owner, _)| *owner == about.name);
            about.problems = failures.map(|(_, failure)| failure.to_string()).collect();
        }
    }
}

fn domains(ontology: &Ontology) -> Vec<Domain> {
    let declared = ontology.domains.iter();
    let declared = declared.map(|it| (Some(it.name.clone()), it.description.clone()));
    let named = ontology.nodes.iter().filter_map(|it| Some((Some(it.domain.clone()?), None)));
    let mut domains: Vec<Domain> = Vec::new();
    for (name, description) in declared.chain(named).chain([(None, None)]) {
        let is_used = ontology.nodes.iter().any(|it| it.domain == name);
        if is_used && domains.iter().all(|it| it.name != name) {
            let mut declared = ontology.domains.iter();
            let optional = declared.any(|it| it.optional && Some(&it.name) == name.as_ref());
            domains.push(Domain { name, description, optional });
        }
    }
    domains
}

fn node(node: &model::NodeType, domain: usize) -> Node {
    let mut properties: Vec<_> = node.properties.iter().map(property).collect();
    if node.has_path && properties.iter().all(|it| it.name != "traversal_path") {
        properties.push(Property {
            name: "traversal_path".into(),
            kind: "string".into(),
            notes: Vec::new(),
            origin: None,
            description: Some("Its place in the hierarchy".into()),
            labels: Vec::new(),
        });
    }
    let about = Type {
        name: node.name.to_string(),
        description: node.description.clone(),
        view: node.table.to_string(),
        properties,
        sources: node.etl.iter().flat_map(sources::of_node).collect(),
        sql: Vec::new(),
        problems: Vec::new(),
    };
    Node { about, domain }
}

fn relationship(relationship: &model::Relationship, ontology: &Ontology) -> Relationship {
    let about = Type {
        name: relationship.name.to_string(),
        description: relationship.description.clone(),
        view: relationship.view.to_string(),
        properties: relationship.properties.iter().map(property).collect(),
        sources: relationship.join_tables.iter().flat_map(sources::of_join_table).collect(),
        sql: Vec::new(),
        problems: Vec::new(),
    };
    let links = sources::links(relationship, ontology);
    Relationship { about, table: relationship.table.to_string(), links }
}

fn rollup(rollup: &Rollup, ontology: &Ontology) -> Type {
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
    let groups = groups.map(|it| Property { origin: None, ..property(it) });
    let measures = rollup.measures.iter().map(|it| Property {
        name: it.name.to_string(),
        kind: it.kind.as_str().into(),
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

fn property(property: &model::Property) -> Property {
    let name = property.name.to_string();
    let notes = [
        (property.says_nullable == Some(false), "never NULL"),
        (matches!(property.origin, model::Origin::Virtual), "virtual"),
        (property.admin_only, "admin only"),
    ];
    Property {
        kind: format!("{}{}", property.kind.as_str(), if property.list { "[]" } else { "" }),
        notes: notes.into_iter().filter_map(|(holds, note)| holds.then_some(note)).collect(),
        origin: sources::origin(&property.origin).filter(|it| *it != name),
        description: property.description.clone(),
        labels: property.labels.iter().map(|(key, it)| (key.to_string(), it.clone())).collect(),
        name,
    }
}

fn query(query: &model::NamedQuery) -> Query {
    let parameters = query.parameters.iter().map(|it| Parameter {
        name: it.name.clone(),
        kind: it.kind.as_str(),
        default: it.default.clone(),
        description: it.description.clone(),
    });
    Query {
        name: query.name.clone(),
        description: query.description.clone(),
        parameters: parameters.collect(),
        sql: query.sql.clone(),
    }
}
