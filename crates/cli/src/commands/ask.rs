//! `ontograph ask`

use ontograph_indexer::Tenant;
use ontograph_ontology::{ArgumentError, NamedQuery, Ontology, QueryParameter};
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
    let arguments = query.arguments(given).map_err(|error| match &error {
        ArgumentError::Missing { name, .. } => {
            Failure::Usage(format!("{error}; add --param {name}=VALUE"))
        }
        _ => Failure::Usage(error.to_string()),
    })?;
    let statement = Statement::new(&query.sql);
    Ok(arguments.into_iter().fold(statement, |it, (name, value)| it.param(name, value)))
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
