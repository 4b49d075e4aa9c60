//! What becomes of a value on its way to another build's table.

use ontograph_ontology::NodeType;

use super::{Foreign, Kind, renamed};
use crate::DataType;
use crate::sql::{self, Select};

/// Selects one `value` among the `_og_value` of `rows` that reads differently as `data_type`. An insert
/// would round it, or make it NULL, without a word.
pub(super) fn misfit(rows: Select, data_type: &DataType) -> String {
    // A day reads as its midnight does, and 1.50 as 1.5.
    let plain = |text: &str| {
        let trimmed = format!(r"replaceRegexpOne({text}, '(\\.[0-9]*?)0+$', '\\1')");
        format!(r"replaceRegexpOne({trimmed}, '( 00:00:00)?\\.?$', '')")
    };
    let old = "toString(assumeNotNull(_og_value))";
    let new =
        format!("toString(CAST(assumeNotNull(_og_value), {}))", sql::text(data_type.to_string()));
    let differs = format!("ifNull({} != {}, true)", plain(old), plain(&new));
    Select::from(sql::nested(rows))
        .named(format!("toValidUTF8(left(anyIf({old}, {differs}), 100))"), "value")
        .filter("isNotNull(_og_value)")
        .then(format!("HAVING countIf({differs}) > 0"))
        .to_string()
}

/// The tenant column of `to`, with a value that is nobody's. Left NULL, it would share the row with all.
pub(super) fn nobodys(from: &Foreign<'_>, to: &Foreign<'_>) -> Option<(String, String)> {
    let (Kind::Nodes(old), Kind::Nodes(new)) = (&from.kind, &to.kind) else { return None };
    let is_everyones = |it: &NodeType| it.metadata.shared && it.metadata.tenant_column.is_none();
    let name = new.metadata.tenant_column.as_ref().filter(|_| !is_everyones(old))?;
    let property = new.properties.iter().find(|it| it.name.as_str() == name && !it.list)?;
    let value = format!("defaultValueOfTypeName({})", sql::text(property.kind.data_type()));
    (new.metadata.shared && property.nullable).then(|| (name.clone(), value))
}

/// A column of `rows`, with the names that the node types have for `reader`.
pub(super) fn value(column: &str, rows: &Foreign<'_>, reader: &Foreign<'_>) -> String {
    let names = rows.ontology.nodes.iter().map(|node| node.name.as_str());
    let (old, new): (Vec<_>, Vec<_>) = names
        .filter_map(|name| Some((name, renamed(name, rows.ontology, reader.ontology)?)))
        .filter(|(old, new)| old != new)
        .map(|(old, new)| (sql::text(old), sql::text(new)))
        .unzip();
    let is_kind =
        matches!(rows.kind, Kind::Edges(..)) && ["source_kind", "target_kind"].contains(&column);
    match sql::name(column) {
        name if is_kind && !old.is_empty() => {
            format!("transform({name}, [{}], [{}], {name})", sql::list(old), sql::list(new))
        }
        name => name,
    }
}
