//! A first scenario for a draft, and the tables that it plays on. No row of the lake is in them.

use ontograph_planner::Class;
use ontograph_planner::emit::draft;

use super::roles::{Drafted, Role};
use super::yaml::{File, scalar};

pub(super) fn tables(all: &[Drafted<'_>]) -> String {
    let statements = all.iter().map(|it| draft::empty_table(&it.table.name, &it.table.stored));
    let statements: Vec<_> = statements.map(|it| format!("{it};\n")).collect();
    format!("-- Empty tables like the lake's, for scenarios.\n\n{}", statements.join("\n"))
}

/// One row becomes one node. `None` if there is no node type.
pub(super) fn steps(all: &[Drafted<'_>]) -> Option<String> {
    let nodes = all.iter().filter_map(|drafted| match &drafted.role {
        Role::Node(key) => Some((drafted, key)),
        Role::Join { .. } => None,
    });
    let rows = nodes.map(|(drafted, key)| {
        let columns = key.columns.iter().filter_map(|name| drafted.table.column(name));
        let classes: Vec<_> = columns.clone().map(|it| &it.data_type.class).collect();
        let cells = columns.filter_map(|it| {
            Some(format!("{}: {}", scalar(&it.name), example(&it.data_type.class)?))
        });
        (classes == [&Class::Integer], drafted, cells.collect::<Vec<_>>().join(", "))
    });
    let (is_integer, drafted, cells) = rows.min_by_key(|row| (!row.0, row.2.is_empty()))?;

    let mut file = File::default();
    file.line(0, "steps:");
    file.line(1, "- insert:");
    file.line(3, format!("{}: [{{ {cells} }}]", scalar(&drafted.table.name)));
    file.line(1, "- index:");
    file.line(1, "- expect:");
    file.line(3, "nodes:");
    let row = if is_integer { "{ id: 1 }" } else { "{}" };
    file.line(4, format!("{}: [{row}]", scalar(&drafted.node_type())));
    Some(file.0)
}

/// The other classes take their column's default.
fn example(class: &Class) -> Option<&'static str> {
    match class {
        Class::Integer | Class::WideInteger | Class::Float | Class::Decimal => Some("1"),
        Class::Text => Some("a"),
        Class::Uuid => Some("00000000-0000-0000-0000-000000000001"),
        Class::Date | Class::Time { .. } => Some("2026-01-01"),
        _ => None,
    }
}
