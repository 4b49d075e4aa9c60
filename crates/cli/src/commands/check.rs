//! `ontograph check`

use crate::context::Context;
use crate::failure::Failure;
use crate::output;

pub fn run(context: &Context) -> Result<(), Failure> {
    let ontology = context.ontology()?;
    let count = |number: usize, one: &str, many: &str| {
        format!("{number} {}", if number == 1 { one } else { many })
    };
    output::line(format_args!(
        "{} is valid: {}, {} and {}, at schema version {}.",
        match &context.settings.ontology {
            Some(folder) => format!("The ontology in {}", folder.display()),
            None => "The built-in ontology".into(),
        },
        count(ontology.nodes.len(), "node type", "node types"),
        count(ontology.relationships.len(), "relationship", "relationships"),
        count(ontology.queries.len(), "query", "queries"),
        ontology.version,
    ))
}
