//! `ontograph ask`

use ontograph_indexer::Tenant;
use ontograph_ontology::{NamedQuery, Ontology, PropertyKind, QueryParameter};
use ontograph_warehouse::Statement;

use super::sql;
use crate::context::Context;
use crate::failure::Failure;
use crate::output::{self, Cell, Format};

#[derive(clap::Args)]
pub struct Arguments {
    /// The query's name. Without one, the queries are listed
    name: Option<String>,
    /// A value for one of its parameters
    #[arg(long = "param", short, value_name = "NAME=VALUE", value_parser = pair, requires = "name")]
    parameters: Vec<(String, String)>,
    /// Read as this tenant, and see only its rows
    #[arg(long, value_name = "ID", requires = "name")]
    tenant: Option<Tenant>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub async fn run(arguments: Arguments, context: &Context) -> Result<(), Failure> {
    let ontology = context.ontology()?;
    let Some(name) = arguments.name else { return list(&ontology, arguments.format) };
    let Some(query) = ontology.query(&name) else {
        let known = one_of(ontology.queries.iter().map(|query| &query.name));
        return Err(Failure::Usage(format!(
            "no query is named `{name}`; the ontology has {known}"
        )));
    };
    let statement = bind(query, &arguments.parameters)?;
    sql::print_for(arguments.tenant, statement, arguments.format, context).await
}

/// The query with the given values, and defaults for the rest.
pub fn bind(query: &NamedQuery, given: &[(String, String)]) -> Result<Statement, Failure> {
    let name = &query.name;
    let declared = || query.parameters.iter().map(|parameter| &parameter.name);
    if let Some((unknown, _)) = given.iter().find(|(key, _)| !declared().any(|known| known == key))
    {
        let known = one_of(declared());
        return Err(Failure::Usage(format!(
            "`{name}` has no parameter `{unknown}`; it has {known}"
        )));
    }

    let mut statement = Statement::new(&query.sql);
    for parameter in &query.parameters {
        let key = &parameter.name;
        let value = given.iter().rfind(|(given, _)| given == key).map(|(_, value)| value);
        let value = value.or(parameter.default.as_ref()).ok_or_else(|| {
            Failure::Usage(format!("`{name}` needs a value for `{key}`; add --param {key}=VALUE"))
        })?;
        // The server would wrap an integer that is too large, and take an empty one for 0.
        if parameter.kind == PropertyKind::Int64 && value.parse::<i64>().is_err() {
            return Err(Failure::Usage(format!("`{key}` takes a whole number, not `{value}`")));
        }
        statement = statement.param(key, value);
    }
    Ok(statement)
}

fn list(ontology: &Ontology, format: Format) -> Result<(), Failure> {
    let usage = |parameter: &QueryParameter| match &parameter.default {
        Some(default) => format!("{}={default}", parameter.name),
        None => format!("{} (required)", parameter.name),
    };
    let rows = ontology.queries.iter().map(|query| {
        let parameters: Vec<_> = query.parameters.iter().map(usage).collect();
        let description = query.description.as_deref().unwrap_or_default().trim();
        vec![Cell::from(query.name.as_str()), parameters.join(", ").into(), description.into()]
    });
    output::rows(format, &["query", "parameters", "description"], rows)
}

fn one_of<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<_> = names.map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.into(), value.into()))
}
