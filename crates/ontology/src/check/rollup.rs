//! Rollups, checked against the properties of their node types.

use super::{ENGINE_COLUMNS, PATH, Settings, Views, property, storage::Table, text};
use crate::{
    Aggregate, Code, ColumnName, Diagnostics, Expression, Located, Measure, NodeType, Origin,
    Property, PropertyKind, Relationship, Rollup, Scale, TableName,
    diagnostic::choices,
    raw::{self, Text},
};

const FUNCTIONS: &str = "`count`, `sum`, `min`, `max`, `avg`, `uniq` and `quantile`";

pub(super) fn check_all(
    written: &[(Text, raw::RollupFile)],
    (nodes, relationships): (&[NodeType], &[Relationship]),
    settings: &Settings<'_>,
    views: &mut Views,
    found: &mut Diagnostics,
) -> Vec<Rollup> {
    let mut rollups = Vec::new();
    for (name, file) in written {
        let name = text::name(name, String::from, found);
        let table = format!("{}{}", settings.table_prefix, name.value);
        let [table, states] = [table.clone(), table + "_states"].map(TableName::new);
        let before = found.len();
        for view in [&table, &states] {
            if found.len() == before {
                let owner = format!("rollup `{}`", name.value);
                views.claim(view, owner, &name.location, "rename the file", found);
            }
        }
        let types = nodes.iter().map(|it| it.name.as_str());
        let mut types = types.chain(relationships.iter().map(|it| it.name.as_str()));
        if types.any(|other| name.split('.').next() == Some(other)) {
            let message = format!("the rollup `{}` has the name of a type", name.value);
            found.error(Code::NameClash, &name.location, message, "rename the file");
        }
        let Some(node) = nodes.iter().find(|node| node.name.as_str() == file.node.as_str()) else {
            let message = format!("there is no node type `{}`", file.node.value);
            let help = choices(&file.node, nodes.iter().map(|node| node.name.as_str()));
            found.error(Code::UnknownNode, &file.node.location, message, help);
            continue;
        };
        let source = Source::of(node);
        let group_by = source.groups(&file.group_by, found);
        rollups.push(Rollup {
            name: name.value,
            description: file.description.clone(),
            table,
            states,
            node: node.name.value.clone(),
            time: source.time(&file.time, found),
            bucket: file.bucket,
            filter: file.filter.as_ref().and_then(|it| source.expression(it, found)),
            measures: source.measures(file, &group_by, found),
            group_by,
        });
    }
    rollups
}

/// The node type that a rollup reads.
struct Source<'a> {
    node: &'a NodeType,
    table: Table<'a>,
}

impl<'a> Source<'a> {
    fn of(node: &'a NodeType) -> Self {
        let stored = node.properties.iter().filter(|it| !matches!(it.origin, Origin::Virtual));
        let columns = stored.map(|it| it.name.as_str()).filter(|name| *name != PATH);
        let columns = columns.chain(node.has_path.then_some(PATH)).collect();
        Self { node, table: Table { columns } }
    }

    fn property(&self, name: &str) -> Option<&Property> {
        self.node.properties.iter().find(|property| property.name.as_str() == name)
    }

    fn time(&self, written: &Text, found: &mut Diagnostics) -> ColumnName {
        let is_time = |it: &Property| {
            !it.list && matches!(it.kind, PropertyKind::Date | PropertyKind::Timestamp)
        };
        if let Some(column) = self.table.column(written, found)
            && !self.property(column.as_str()).is_some_and(is_time)
        {
            let message = format!("`{}` is no `date` or `timestamp`", column.value);
            let help =
                "name a property of one of those types; a new one can compute it with `expr`";
            found.error(Code::InvalidValue, &written.location, message, help);
        }
        ColumnName::new(text::unquoted(written))
    }

    fn groups(&self, written: &[Text], found: &mut Diagnostics) -> Vec<ColumnName> {
        let mut groups = Vec::new();
        for name in written.iter().filter(|name| text::unquoted(name) != PATH) {
            let Some(column) = self.table.column(name, found) else { continue };
            if is_free(&column, &groups, "group by another property with its values", found) {
                groups.push(column.value);
            }
        }
        groups
    }

    fn expression(&self, written: &Text, found: &mut Diagnostics) -> Option<Expression> {
        let expression = text::expression(written, found)?.value;
        let read = expression.columns().into_iter().flatten();
        for column in read.filter(|column| column.qualifier.is_none()) {
            self.table.column(&written.location.with(column.name.to_string()), found);
        }
        Some(expression)
    }

    fn measures(
        &self,
        file: &raw::RollupFile,
        groups: &[ColumnName],
        found: &mut Diagnostics,
    ) -> Vec<Measure> {
        if file.measures.is_empty() {
            let (at, help) = (&file.measures.location, "add one, such as `rows: { count: id }`");
            found.error(Code::MissingKey, at, "the rollup has no measure", help);
        }
        let measures = file.measures.iter().filter_map(|(name, written)| {
            let name = text::column(name, found);
            is_free(&name, groups, "rename the measure", found);
            self.measure(name, written, found)
        });
        measures.collect()
    }

    fn measure(
        &self,
        name: Located<ColumnName>,
        written: &raw::Measure,
        found: &mut Diagnostics,
    ) -> Option<Measure> {
        let (aggregate, value) = aggregate(&name, written, found)?;
        let value = match (aggregate, value.trim()) {
            (Aggregate::Count, "*") => Expression::column(super::ID),
            _ => self.expression(value, found)?,
        };
        let declared = written.kind.as_ref().and_then(|kind| property::kind(kind, found));
        let read = self.property(text::unquoted(value.text()));
        let bare = read.map(|it| (it.kind, it.list));
        let is_number = |(kind, is_list): (PropertyKind, bool)| {
            use PropertyKind::{Boolean, Decimal, Float64, Int64};
            !is_list && matches!(kind, Boolean | Decimal | Float64 | Int64)
        };
        let given = declared.or(bare).unwrap_or((PropertyKind::Float64, false));
        let (kind, fits) = match aggregate {
            Aggregate::Count | Aggregate::Uniq => (PropertyKind::Int64, true),
            Aggregate::Min | Aggregate::Max => (given.0, !given.1),
            Aggregate::Sum if given.0 == PropertyKind::Boolean => (PropertyKind::Int64, !given.1),
            Aggregate::Sum => (given.0, is_number(given)),
            Aggregate::Avg | Aggregate::Quantile(_) => {
                (PropertyKind::Float64, bare.is_none_or(is_number))
            }
        };
        if !fits {
            let message = format!("`{}` cannot be taken of a value of that type", name.value);
            let help = "give it a number, such as `length(x)` or `dateDiff('second', a, b)`";
            found.error(Code::InvalidValue, &name.location, message, help);
        } else if let Some(at) =
            written.kind.as_ref().filter(|_| declared.is_some_and(|it| it.0 != kind))
        {
            let help = "remove it: only `sum`, `min` and `max` have a choice of type";
            found.error(Code::InvalidValue, &at.location, "the measure has another type", help);
        }
        let description = written.description.clone();
        let scale = property::scale(written.scale.as_ref(), Some(kind), found);
        let scale = scale.or(read.map(|it| it.scale)).unwrap_or(Scale::DEFAULT);
        let Located { value: name, location } = name;
        Some(Measure { name, description, aggregate, value, kind, scale, location })
    }
}

/// The one function that a measure names, and what it takes.
fn aggregate<'a>(
    name: &Located<ColumnName>,
    written: &'a raw::Measure,
    found: &mut Diagnostics,
) -> Option<(Aggregate, &'a Text)> {
    let level = written.level.as_ref().map_or(0.5, |level| level.value);
    let functions = [
        (Aggregate::Count, &written.count),
        (Aggregate::Sum, &written.sum),
        (Aggregate::Min, &written.min),
        (Aggregate::Max, &written.max),
        (Aggregate::Avg, &written.avg),
        (Aggregate::Uniq, &written.uniq),
        (Aggregate::Quantile(level), &written.quantile),
    ];
    let given: Vec<_> =
        functions.into_iter().filter_map(|(it, value)| Some((it, value.as_ref()?))).collect();
    let [only] = given[..] else {
        let (code, count) = match given.len() {
            0 => (Code::MissingKey, "no function"),
            _ => (Code::ConflictingKeys, "several functions"),
        };
        let (message, help) =
            (format!("`{}` has {count}", name.value), format!("give it one of {FUNCTIONS}"));
        found.error(code, &name.location, message, help);
        return None;
    };
    match (&written.level, written.quantile.is_some()) {
        (Some(at), false) => {
            let message = "only a `quantile` has a `level`";
            found.error(Code::ConflictingKeys, &at.location, message, "remove one of the two");
        }
        (Some(at), true) if !(0.0..=1.0).contains(&level) => {
            let help = "write 0.9 for the 90th percentile";
            found.error(Code::InvalidValue, &at.location, "a level is from 0 to 1", help);
        }
        (None, true) => {
            let message = format!("the quantile `{}` has no `level`", name.value);
            found.error(
                Code::MissingKey,
                &name.location,
                message,
                "add `level: 0.5` for the median",
            );
        }
        _ => {}
    }
    Some(only)
}

/// Whether the rollup's view can have a column of this name beside its `groups`.
fn is_free(
    name: &Located<ColumnName>,
    groups: &[ColumnName],
    help: &str,
    found: &mut Diagnostics,
) -> bool {
    let is_ours =
        [PATH, Rollup::BUCKET].iter().chain(&ENGINE_COLUMNS).any(|it| *it == name.as_str());
    if is_ours || name.as_str().starts_with(property::INTERNAL_PREFIX) {
        let message = format!("`{}` is kept for a column of our own", name.value);
        found.error(Code::ReservedName, &name.location, message, help);
    } else if groups.contains(&name.value) {
        let message = format!("the rollup is grouped by `{}` already", name.value);
        found.error(Code::NameClash, &name.location, message, "rename or remove one of the two");
    } else {
        return true;
    }
    false
}
