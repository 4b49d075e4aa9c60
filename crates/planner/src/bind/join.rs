//! A join of a node or a join table: a definition that keeps the joined table's current rows in a *join cache*,
//! sorted by what they are joined on. The node reads them from there.

use indexmap::IndexMap;
use ontograph_ontology::{Join, Location, Origin};

use super::builder::DefinitionBuilder;
use super::identity::LinkKind;
use super::ids::IdShape;
use super::input::Input;
use super::{Definition, Joined, Key, Note, Rows, Target, TargetKind, unfit};
use crate::convert;
use crate::lake::{Class, DataType};
use crate::names::layout::Own;
use crate::problem::Problem;
use crate::schema::{Column, Table};

/// What may read joined columns, besides the source's `where` and `path_from`.
pub(super) struct Readers {
    pub properties: Vec<Origin>,
    /// All that decides its edges.
    pub ends: Vec<Origin>,
    pub path: Option<Origin>,
    pub tenant: Option<Origin>,
    /// A row whose tenant is NULL is everyone's.
    pub shares_null: bool,
}

/// Gives `parent` the joins' columns, and returns the definitions of those whose table is there.
pub(super) fn bind_all<'a>(
    joins: &'a [Join],
    readers: &Readers,
    parent: &mut DefinitionBuilder<'a>,
    parent_key: &Key,
    declared_by: &str,
) -> Result<Vec<Definition>, Problem> {
    // Staged columns are named in this order, so it must not be the author's.
    let mut joins: Vec<_> = joins.iter().collect();
    joins.sort_by_key(|join| &join.name.value);
    let bound = joins.into_iter().map(|join| bind(join, readers, parent, parent_key, declared_by));
    bound.filter_map(Result::transpose).collect()
}

fn bind<'a>(
    join: &'a Join,
    readers: &Readers,
    parent: &mut DefinitionBuilder<'a>,
    parent_key: &Key,
    declared_by: &str,
) -> Result<Option<Definition>, Problem> {
    let filter = parent.source.filter.clone().map(Origin::Expression);
    let owner = parent.source.path_from.iter().map(|it| &it.id);
    let all = filter.iter().chain(&readers.properties).chain(owner.clone()).chain(&readers.ends);
    let used = used_columns(join, all.chain(&readers.tenant), parent);
    let others = filter.iter().chain(&readers.properties).chain(&readers.ends);
    let only_finds_paths = is_read(join, owner.clone(), parent)
        && !is_read(join, others.chain(&readers.path).chain(&readers.tenant), parent);
    let path = owner.chain(&readers.path);
    let decides_rows = is_read(join, filter.iter().chain(path.clone()), parent);
    let places_rows = is_read(join, path.chain(&readers.tenant), parent);
    parent.assumptions.notes.extend(hidden_column(join, &parent.input));
    let exposed = |column: &str| format!("{}.{column}", join.name.value);
    let (on, on_column) = (String::new(), "_og_key".to_owned());
    let mut joined = Joined {
        name: join.name.to_string(),
        decides_rows,
        places_rows,
        only_finds_paths,
        definition: None,
        on,
        on_column,
        columns: Vec::new(),
        many: join.many,
        has_unfit_rows: false,
    };
    let can_share = readers.shares_null && is_read(join, &readers.tenant, parent);
    let name = format!("{}.{}", parent.name, join.name.value);
    if parent.context.skips(&name, &join.source) {
        parent.missed_tenants.extend(can_share.then(|| "true".to_owned()));
        for (column, _) in &used {
            parent.input.joined.insert(exposed(column), nothing(join));
            joined.columns.push((parent.input.joined_name(&exposed(column)), None));
        }
        parent.joins.push(joined);
        return Ok(None);
    }

    let mut builder = DefinitionBuilder::open(name.clone(), &join.source, parent.context)?;
    let (mut theirs, mut ours) = (Vec::new(), Vec::new());
    for (their_column, our_column) in &join.on {
        theirs.push(builder.input.column(their_column)?);
        ours.push(parent.input.column(our_column)?);
    }
    let their_columns = sql::list(join.on.iter().map(|(theirs, _)| &theirs.value));
    if join.on.len() > 1 {
        builder.assumptions.notes.push(Note::JoinOrder(their_columns.clone()));
        parent.assumptions.notes.push(Note::JoinOrder(their_columns.clone()));
    }
    let shape = IdShape::common(&theirs, &ours);
    let their_id = shape.id(&theirs, false)?;
    let mut their_key = Key::from_id(&their_id, &theirs);
    // A row whose `on` cannot equal any node's is cached, so that it is counted, but is never read.
    let lost = their_id.lost.filter(|_| !parent.context.ontology.is_in_first_format);
    if let Some(lost) = &lost {
        their_key.sql = format!("ifNull({}, 0)", their_id.sql);
        their_key.present = their_key.present.map(|it| format!("({it} OR {lost})"));
        builder.unfit.add(their_columns, Some(lost.clone()));
    }
    joined.has_unfit_rows = lost.is_some();
    builder.required = their_key.present;
    let mut columns =
        vec![Column::new(builder.output("on", "Int64", their_key.sql, true), "Int64")];
    columns.extend(lost.map(|_| Column::new(unfit::column(0), "UInt64")));
    let our_key = shape.id(&ours, false)?;
    parent.unfit.add(format!("join {}", join.name.value), our_key.lost);
    joined.on = our_key.sql;
    if joined.on != parent_key.sql {
        let stem = format!("on_{}", join.name.value);
        joined.on_column = parent.remember(&stem, "Nullable(Int64)", joined.on.clone());
    }

    if can_share {
        let refers = ours.iter().map(|it| format!("isNotNull({})", it.sql));
        let refers = convert::any(refers).unwrap_or("true".into());
        parent.missed_tenants.push(format!("({refers} AND NOT ({}))", has_found(&mut joined)));
    }

    for (column, location) in &used {
        let value = builder.input.column_at(column, location)?;
        // No table can store the type of a bare NULL.
        if builder.input.absent().any(|it| it == column) {
            parent.input.joined.insert(exposed(column), nothing(join));
            joined.columns.push((parent.input.joined_name(&exposed(column)), None));
            parent.assumptions.notes.push(Note::AbsentJoinColumn(exposed(column)));
            continue;
        }
        let stored = value.data_type.or_null();
        let staged =
            builder.output(&format!("p_{column}"), &stored.to_string(), value.sql.clone(), true);
        columns.push(Column::new(&staged, stored.to_string()));
        if !join.many && !stored.nullable {
            parent.input.present.insert(exposed(column), has_found(&mut joined));
        }
        let list = DataType::parse(&format!("Array({})", value.data_type.bare()));
        parent.input.joined.insert(exposed(column), if join.many { list } else { stored });
        joined.columns.push((parent.input.joined_name(&exposed(column)), Some(staged)));
        theirs.push(value);
    }

    let link = LinkKind::Join { on: join.on.len(), many: join.many };
    let identity = builder.evidence().of_link(theirs, link)?;
    let key = &identity.key;
    columns.extend([Column::new("_og_key", key.data_type), Column::new("_og_version", "Int128")]);
    let filled = columns.iter().map(|column| (column.name.clone(), column.name.clone())).collect();
    let layout = parent.context.layout;
    let place = ["_og_on", "_og_key"];
    let table = Table::stamped(&layout.database, layout.own(Own::JoinCache, &name), columns)
        .sharded(layout, Own::JoinCache, &name)
        .sorted_by(place)
        .indexed_by_stamp()
        .setting("index_granularity", 2048);
    let siblings = (identity.rows != Rows::One).then_some(["_og_row", "_og_is_sibling"]);
    let place =
        place.into_iter().chain(siblings.into_iter().flatten()).map(str::to_owned).collect();
    let kind = TargetKind::JoinCache;
    builder.target =
        Some(Target { table, columns: filled, place, kind, hashed_id: None, holders: Vec::new() });
    joined.definition = Some(name);
    parent.joins.push(joined);
    builder.finish(declared_by, identity).map(Some)
}

/// Whether the join has found a row. Where it finds none it gives the stamp 0, which no real row has.
fn has_found(joined: &mut Joined) -> String {
    let stamp = (format!("_og_stamp_of_{}", joined.name), Some("_version".to_owned()));
    let name = sql::name(&stamp.0);
    joined.columns.extend((!joined.columns.contains(&stamp)).then_some(stamp));
    if joined.many { format!("notEmpty({name})") } else { format!("{name} != 0") }
}

/// The type of a column that the lake lacks.
pub(crate) fn nothing(join: &Join) -> DataType {
    DataType::parse(if join.many { "Array(Nothing)" } else { "Nullable(Nothing)" })
}

fn hidden_column(join: &Join, input: &Input<'_>) -> Option<Note> {
    let class = &input.table.columns.get(join.name.as_str())?.class;
    matches!(
        class,
        Class::Array(_) | Class::Tuple(_) | Class::Structure | Class::Dynamic | Class::Other
    )
    .then(|| Note::JoinHidesColumn(join.name.to_string()))
}

/// Whether one of these reads a column of the joined table.
pub(super) fn is_read<'a>(
    join: &Join,
    origins: impl IntoIterator<Item = &'a Origin>,
    parent: &DefinitionBuilder<'_>,
) -> bool {
    !used_columns(join, origins, parent).is_empty()
}

/// The same from their names alone, so that a tuple column of the join's name counts too.
pub(super) fn may_read(origins: &[Origin], join: &str) -> bool {
    names_in(origins)
        .iter()
        .any(|(name, _)| name.strip_prefix(join).is_some_and(|it| it.starts_with('.')))
}

/// The columns of the joined table that these name, each with a place that does so.
fn used_columns<'a>(
    join: &Join,
    origins: impl IntoIterator<Item = &'a Origin>,
    parent: &DefinitionBuilder<'_>,
) -> Vec<(String, Location)> {
    // Where both tables could mean the name, the node's own gets only what the joined one lacks.
    let theirs = Input::open(&join.source, &parent.context.catalog).ok();
    let prefix = format!("{}.", join.name.value);
    let their_column = |(name, at): (String, &Location)| {
        let column = name.strip_prefix(&prefix)?;
        let is_theirs = !parent.input.shadows(join.name.as_str())
            || theirs
                .as_ref()
                .is_none_or(|it| it.has(column) || it.absent().any(|it| it == column));
        is_theirs.then(|| (column.to_owned(), at.clone()))
    };
    let mut used = IndexMap::new();
    for (column, at) in names_in(origins).into_iter().filter_map(their_column) {
        used.entry(column).or_insert(at);
    }
    used.into_iter().collect()
}

/// Each name that these read, with its place. The order decides that of the join cache's columns.
fn names_in<'a>(origins: impl IntoIterator<Item = &'a Origin>) -> Vec<(String, &'a Location)> {
    let (mut columns, mut expressions) = (Vec::new(), Vec::new());
    for origin in origins {
        match origin {
            Origin::Expression(expression) => expressions.push(expression),
            _ => columns.extend(origin.columns()),
        }
    }
    let mut names: Vec<_> = columns.into_iter().map(|it| (it.to_string(), &it.location)).collect();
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
    names
}
