//! A node's join: a definition that keeps the joined table's current rows in a fold, from which
//! the node reads them by what they are joined on.

use ontograph_ontology::{
    ColumnName, EndpointType, Expression, Join, Located, Location, NodeEtl, NodeType, Origin,
};

use super::builder::DefinitionBuilder;
use super::identity::Link;
use super::ids::IdShape;
use super::input::Input;
use super::{Definition, Joined, Key, Rows, Target, TargetKind, unfit};
use crate::lake::{Class, DataType};
use crate::problem::Problem;
use crate::schema::{Column, Table};

pub(super) fn plan<'a>(
    node: &NodeType,
    etl: &NodeEtl,
    join: &'a Join,
    parent: &mut DefinitionBuilder<'a>,
    parent_key: &Key,
) -> Result<Option<Definition>, Problem> {
    let used = used_columns(node, etl, join, parent);
    parent.notes.extend(mistaken_name(join, &parent.input));
    let exposed = |column: &str| format!("{}.{column}", join.name.value);
    let (on, on_column) = (String::new(), "_og_key".to_owned());
    let mut joined = Joined {
        definition: None,
        on,
        on_column,
        columns: Vec::new(),
        many: join.many,
        has_unfit_rows: false,
    };
    if parent.context.skips(&join.source) {
        for (column, _) in &used {
            parent.input.joined.insert(exposed(column), nothing(join));
            joined.columns.push((parent.input.joined_name(&exposed(column)), String::new()));
        }
        parent.joins.push(joined);
        return Ok(None);
    }

    let mut draft = DefinitionBuilder::open(&join.source, parent.context)?;
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for (their_column, our_column) in &join.on {
        theirs.push(draft.input.column(their_column)?);
        ours.push(parent.input.column(our_column)?);
    }
    // 0.1.0 could keep rows that were hashed in another order. This note has them written again.
    if join.on.len() > 1 {
        let order = || sql::list(join.on.iter().map(|(theirs, _)| &theirs.value));
        draft.notes.push(order());
        parent.notes.push(order());
    }
    let shape = IdShape::common(&theirs, &ours);
    let their_id = shape.id(&theirs, false)?;
    let mut their_key = Key::from_id(&their_id, &theirs);
    // A row whose side fits no node's is kept, so that it is counted, and is left out when it is read.
    let lost = their_id.lost.filter(|_| !parent.context.ontology.is_in_first_format);
    if let Some(lost) = &lost {
        their_key.sql = format!("ifNull({}, 0)", their_id.sql);
        their_key.present = their_key.present.map(|it| format!("({it} OR {lost})"));
        draft
            .losses
            .add(sql::list(join.on.iter().map(|(theirs, _)| &theirs.value)), Some(lost.clone()));
    }
    joined.has_unfit_rows = lost.is_some();
    draft.required = their_key.present;
    let mut columns = vec![Column::new(draft.output("on", "Int64", their_key.sql, true), "Int64")];
    columns.extend(lost.map(|_| Column::new(unfit::column(0), "UInt64")));
    let our_key = shape.id(&ours, false)?;
    parent.losses.add(format!("join {}", join.name.value), our_key.lost);
    joined.on = our_key.sql;
    if joined.on != parent_key.sql {
        let stem = format!("on_{}", join.name.value);
        joined.on_column = parent.remember(&stem, "Nullable(Int64)", joined.on.clone());
    }

    for (column, location) in &used {
        let value = draft.input.column_at(column, location)?;
        // No table can store the type of a bare NULL.
        if draft.input.absent().any(|it| it == column) {
            parent.input.joined.insert(exposed(column), nothing(join));
            joined.columns.push((parent.input.joined_name(&exposed(column)), String::new()));
            parent.notes.push(format!("without {}", exposed(column)));
            continue;
        }
        let stored = value.data_type.or_null();
        let staged =
            draft.output(&format!("p_{column}"), &stored.to_string(), value.sql.clone(), true);
        columns.push(Column::new(&staged, stored.to_string()));
        if !join.many && !stored.nullable {
            // No row has the stamp 0, which the join gives where it finds none.
            let stamp = (format!("_og_stamp_of_{}", join.name.value), "_version".to_owned());
            parent.input.present.insert(exposed(column), format!("{} != 0", sql::name(&stamp.0)));
            joined.columns.extend((!joined.columns.contains(&stamp)).then_some(stamp));
        }
        let list = DataType::parse(&format!("Array({})", value.data_type.bare()));
        parent.input.joined.insert(exposed(column), if join.many { list } else { stored });
        joined.columns.push((parent.input.joined_name(&exposed(column)), staged));
        theirs.push(value);
    }

    let name = format!("{}.{}", node.name.value, join.name.value);
    let link = Link::Join { on: join.on.len(), many: join.many };
    let identity = draft.clues().of_link(theirs, link)?;
    let key = &identity.key;
    columns.extend([Column::new("_og_key", key.data_type), Column::new("_og_version", "Int128")]);
    let filled = columns.iter().map(|column| (column.name.clone(), column.name.clone())).collect();
    let layout = parent.context.layout;
    let place = ["_og_on", "_og_key"];
    let table = Table::stamped(&layout.database, layout.own("fold", &name), columns)
        .sharded(layout, "fold", &name)
        .sorted_by(place)
        .indexed_by_stamp()
        .setting("index_granularity", 2048);
    let siblings = (identity.rows != Rows::One).then_some(["_og_row", "_og_is_sibling"]);
    let place =
        place.into_iter().chain(siblings.into_iter().flatten()).map(str::to_owned).collect();
    draft.product = Some(Target {
        table,
        columns: filled,
        place,
        kind: TargetKind::JoinCache,
        hashed_id: None,
    });
    joined.definition = Some(name.clone());
    parent.joins.push(joined);
    draft.finish(name, node.name.as_str(), identity).map(Some)
}

/// The type of a column that the lake lacks.
pub(super) fn nothing(join: &Join) -> DataType {
    DataType::parse(if join.many { "Array(Nothing)" } else { "Nullable(Nothing)" })
}

/// 0.1.0 read `join.column` from a column of the join's name that has members. This note makes a
/// run write such rows again.
fn mistaken_name(join: &Join, input: &Input<'_>) -> Option<String> {
    let class = &input.table.columns.get(join.name.as_str())?.class;
    matches!(
        class,
        Class::Array(_) | Class::Tuple(_) | Class::Structure | Class::Dynamic | Class::Other
    )
    .then(|| format!("{} is the join", join.name.value))
}

/// The columns of the joined table that the node names, each with a place that does so.
fn used_columns(
    node: &NodeType,
    etl: &NodeEtl,
    join: &Join,
    parent: &DefinitionBuilder<'_>,
) -> Vec<(String, Location)> {
    let mut columns: Vec<&Located<ColumnName>> = Vec::new();
    let mut expressions: Vec<&Located<Expression>> = etl.source.filter.iter().collect();
    let owner = etl.source.path_from.iter().map(|path_from| &path_from.id);
    for origin in node.properties.iter().map(|property| &property.origin).chain(owner) {
        match origin {
            Origin::Column(column) => columns.push(column),
            Origin::Expression(expression) => expressions.push(expression),
            Origin::CompositeKey(_) | Origin::Virtual => {}
        }
    }
    for mapping in &etl.mappings {
        columns.extend(&mapping.far.columns);
        if let EndpointType::FromColumn { column, .. } = &mapping.far.node {
            columns.push(column);
        }
    }

    let prefix = format!("{}.", join.name.value);
    let mut names: Vec<_> = columns.iter().map(|it| (it.to_string(), &it.location)).collect();
    for expression in expressions {
        // An expression that only the server can read still spells the columns out.
        let is_unsure = expression.columns().is_none();
        let reads = expression.reads();
        let sets = reads.sets.iter().map(|path| path.join("."));
        let spelled = reads.names.iter().filter(|_| is_unsure).cloned().chain(sets);
        let read = expression.columns().unwrap_or_default().iter().map(|it| match &it.qualifier {
            Some(qualifier) => format!("{qualifier}.{}", it.name),
            None => it.name.to_string(),
        });
        names.extend(read.chain(spelled).map(|name| (name, &expression.location)));
    }
    // Where both tables could mean the name, the node's own gets only what the joined one lacks.
    let theirs = Input::open(&join.source, &parent.context.catalog).ok();
    let is_theirs = |column: &str| {
        !parent.input.claims(join.name.as_str())
            || theirs.as_ref().is_none_or(|it| it.has(column) || it.absent().any(|it| it == column))
    };
    let mut used: Vec<(String, Location)> = Vec::new();
    for (name, location) in names {
        if let Some(column) = name.strip_prefix(&prefix)
            && is_theirs(column)
            && used.iter().all(|(other, _)| other != column)
        {
            used.push((column.to_owned(), location.clone()));
        }
    }
    used
}
