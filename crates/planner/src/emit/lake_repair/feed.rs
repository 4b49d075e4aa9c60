//! The ways by which rows reach a table: from a base table through one view, or through several
//! with `Null` tables between them.

use sql::{Query, Select};

use super::view::ViewQuery;
use super::view_catalog::{CatalogTable, CatalogView};
use super::{Qualified, ReinsertProblem, ViewCatalog};
use crate::lake::{Columns, DataType, Merging};

#[derive(Debug, Clone)]
pub(super) struct Feed {
    /// The table that keeps the rows.
    pub base: Qualified,
    /// The first reads the base, or a `Null` table that the base is a copy of.
    pub links: Vec<Link>,
    /// The name of the last view.
    pub label: String,
    /// What that view yields.
    pub yields: Columns,
}

#[derive(Debug, Clone)]
pub(super) struct Link {
    pub source: Qualified,
    query: String,
    /// The columns of the source, as items over `_og_input`.
    inputs: Vec<String>,
}

impl Feed {
    /// All that fill `table`. `passed` are the `Null` tables between it and the repaired one.
    pub fn all(
        catalog: &ViewCatalog,
        table: &Qualified,
        keys: &[String],
        passed: &[Qualified],
    ) -> Result<Vec<Self>, ReinsertProblem> {
        let mut feeds = Vec::new();
        for (name, view) in catalog.filling(table) {
            feeds.extend(Self::through(catalog, catalog.label(name), view, keys, passed)?);
        }
        Ok(feeds)
    }

    fn through(
        catalog: &ViewCatalog,
        label: String,
        view: &CatalogView,
        keys: &[String],
        passed: &[Qualified],
    ) -> Result<Vec<Self>, ReinsertProblem> {
        let query = ViewQuery::new(&view.query);
        let cannot_run = |reason| ReinsertProblem::CannotRun { view: label.clone(), reason };
        let source = query.source().filter(|it| !passed.contains(it));
        let source = source.ok_or_else(|| cannot_run("it does not start from a table".into()))?;
        let Some(table) = catalog.tables.get(&source) else {
            return Err(ReinsertProblem::HiddenBase { view: label, table: catalog.label(&source) });
        };
        let yields = view.yields.clone().map_err(cannot_run)?;
        if let Some(cause) = query.dependence(&source, keys) {
            return Err(ReinsertProblem::DependsOnBlock { view: label, cause });
        }
        let is_kept = |key: &&String| {
            let classes = [&table.shape.columns, &yields].map(|it| Some(&it.get(*key)?.class));
            query.passes_on(key) && classes[0].is_some() && classes[0] == classes[1]
        };
        if let Some(key) = keys.iter().find(|key| !is_kept(key)) {
            return Err(ReinsertProblem::KeyChanged { view: label, key: key.clone() });
        }

        // A `*` leaves out the computed columns.
        let is_visible = |name: &&String| {
            table.formulas.get(*name).is_none_or(|it| it.kind == "DEFAULT") || query.mentions(name)
        };
        let visible: Vec<_> = table.shape.columns.keys().filter(is_visible).collect();
        let link = |inputs| Link { source: source.clone(), query: view.query.clone(), inputs };
        let feed = |base, links| Self { base, links, label: label.clone(), yields: yields.clone() };
        if table.shape.keeps_rows() {
            let inputs = visible.into_iter().map(sql::name).collect();
            return Ok(vec![feed(source.clone(), vec![link(inputs)])]);
        }
        let passed = [passed, std::slice::from_ref(&source)].concat();
        let earlier = Self::all(catalog, &source, keys, &passed);
        if !earlier.as_ref().is_ok_and(|it| !it.is_empty())
            && let Some((archive, kept)) = archive(catalog, table, &view.target, keys)
        {
            let inputs = visible.into_iter().filter(|it| kept.contains(it)).map(sql::name);
            return Ok(vec![feed(archive, vec![link(inputs.collect())])]);
        }
        let extended = |mut earlier: Self| {
            let inputs = visible.iter().filter_map(|name| input(table, name, &earlier.yields));
            earlier.links.push(link(inputs.collect()));
            feed(earlier.base, earlier.links)
        };
        match earlier? {
            earlier if earlier.is_empty() => {
                Err(ReinsertProblem::KeepsNoRows { view: label, table: catalog.label(&source) })
            }
            earlier => Ok(earlier.into_iter().map(extended).collect()),
        }
    }

    /// What the views would write if `rows` were inserted into the base.
    pub fn over(&self, rows: Select) -> Query {
        self.links.iter().fold(rows.into(), |rows, link| {
            let input = Select::from(rows.aliased("_og_input")).items(&link.inputs);
            ViewQuery::new(&link.query).over(&link.source, &input)
        })
    }
}

/// A table into which a view copies the rows of a `Null` table, and the columns that it copies.
fn archive(
    catalog: &ViewCatalog,
    passing: &CatalogTable,
    other_than: &Qualified,
    keys: &[String],
) -> Option<(Qualified, Vec<String>)> {
    let views = passing.readers.iter().filter_map(|it| catalog.views.get(it));
    let archives = views.filter(|view| view.target != *other_than).filter_map(|view| {
        let (query, archive) =
            (ViewQuery::new(&view.query), &catalog.tables.get(&view.target)?.shape);
        let copied = passing.shape.columns.iter().filter(|(name, data_type)| {
            archive.columns.get(*name) == Some(data_type) && query.copies(name)
        });
        let copied: Vec<_> = copied.map(|(name, _)| name.clone()).collect();
        (archive.merging() == Merging::Replaces && keys.iter().all(|key| copied.contains(key)))
            .then(|| (view.target.clone(), copied))
    });
    archives.max_by_key(|(_, copied)| copied.len())
}

/// A column of a `Null` table, as an insert of `given` fills it.
fn input(table: &CatalogTable, name: &str, given: &Columns) -> Option<String> {
    let data_type = table.shape.columns.get(name)?;
    let value = match (given.get(name), table.formulas.get(name)) {
        (Some(given), _) => converted(&format!("_og_input.{}", sql::name(name)), given, data_type),
        (None, Some(formula)) => sql::cast(&formula.expression, data_type),
        (None, None) => sql::default(data_type),
    };
    Some(format!("{value} AS {}", sql::name(name)))
}

/// Converts a value as an insert does: NULL becomes the default where the column cannot hold it.
pub(super) fn converted(value: &str, from: &DataType, to: &DataType) -> String {
    match from.nullable && !to.nullable {
        true => sql::cast(format!("ifNull({value}, {})", sql::default(from.bare())), to),
        false => sql::cast(value, to),
    }
}
