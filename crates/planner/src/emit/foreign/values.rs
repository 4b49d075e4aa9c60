//! What becomes of a value on its way to another build's table.

use ontograph_ontology::NodeType;

use super::{Foreign, Kind, renamed};
use crate::lake::{Class, DataType};

/// A value converted to another type by way of its text. It fits if it reads the same afterwards. A
/// plain insert would silently round it, or make it NULL.
pub(super) struct Conversion {
    /// Never fails, since a tombstone may hold anything.
    pub value: String,
    pub fits: String,
}

impl Conversion {
    pub fn new(value: &str, old: &DataType, new: &DataType) -> Self {
        let default = sql::default(new);
        let (converted, fits) = match (&old.class, &new.class) {
            _ if old.bare() == new.bare() => (value.to_owned(), "true".into()),
            (Class::Array(old), Class::Array(new)) => {
                let each = Self::new("_og_item", old, new);
                let over = |function, body| format!("{function}(_og_item -> {body}, {value})");
                (over("arrayMap", each.value), over("arrayAll", each.fits))
            }
            (_, Class::Text) => (format!("toString({value})"), "true".into()),
            (Class::Array(_), _) | (_, Class::Array(_)) => {
                return Self { value: default, fits: "false".into() };
            }
            _ => {
                let text = plain(value);
                let converted =
                    format!("accurateCastOrNull({text}, {})", sql::text(new.bare().to_string()));
                let fits = format!("ifNull({} = {text}, false)", plain(&converted));
                (converted, fits)
            }
        };
        match (new.nullable, &new.class) {
            (true, _) => Self { value: converted, fits: format!("(isNull({value}) OR {fits})") },
            (_, Class::Array(_)) => Self { value: converted, fits },
            _ => Self {
                value: format!("ifNull({converted}, {default})"),
                fits: format!("(isNotNull({value}) AND {fits})"),
            },
        }
    }
}

/// One text for a day and its midnight, for 1.50 and 1.5, and for `true` and 1.
fn plain(value: &str) -> String {
    const SPELLINGS: [(&str, &str); 5] = [
        (r"^([0-9-]{10})T([0-9:.]+)Z?$", r"\1 \2"),
        (r"(\.[0-9]*?)0+$", r"\1"),
        (r"( 00:00:00)?\.?$", ""),
        ("^true$", "1"),
        ("^false$", "0"),
    ];
    SPELLINGS.iter().fold(format!("toString({value})"), |text, (spelling, plain)| {
        format!("replaceRegexpOne({text}, {}, {})", sql::text(spelling), sql::text(plain))
    })
}

/// The tenant column of `to`, with a value that is no tenant's. NULL could share the row with every
/// tenant, now or under a later rule.
pub(super) fn unowned_tenant(from: &Foreign<'_>, to: &Foreign<'_>) -> Option<(String, String)> {
    let (Kind::Nodes(old), Kind::Nodes(new)) = (&from.kind, &to.kind) else { return None };
    let is_everyones = |it: &NodeType| it.metadata.shared && it.metadata.tenant_column.is_none();
    let name = new.metadata.tenant_column.as_ref().filter(|_| !is_everyones(old))?;
    let property = new.properties.iter().find(|it| it.name.as_str() == name && !it.list)?;
    Some((name.clone(), sql::default(property.data_type())))
}

/// A column of `rows`, with the names that the node types and the relationship have for `reader`.
pub(super) fn value(column: &str, rows: &Foreign<'_>, reader: &Foreign<'_>) -> String {
    let names = rows.ontology.nodes.iter().map(|node| node.name.as_str());
    let (old, new): (Vec<_>, Vec<_>) = names
        .filter_map(|name| Some((name, renamed(name, rows.ontology, reader.ontology)?)))
        .filter(|(old, new)| old != new)
        .map(|(old, new)| (sql::text(old), sql::text(new)))
        .unzip();
    let is_kind =
        matches!(rows.kind, Kind::Edges(..)) && ["source_kind", "target_kind"].contains(&column);
    let is_renamed = !rows.is_node() && rows.name != reader.name;
    match sql::name(column) {
        _ if is_renamed && column == "relationship_kind" => sql::text(reader.name),
        name if is_kind && !old.is_empty() => {
            format!("transform({name}, [{}], [{}], {name})", sql::list(old), sql::list(new))
        }
        name => name,
    }
}
