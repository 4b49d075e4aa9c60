//! The lake tables that give ids their paths.

use ontograph_ontology::{Hierarchy, Located, Location, TableName};
use sql::Relation;

use super::input::Input;
use super::markers::Deletion;
use super::plan::Context;
use crate::convert::{self, Clock, Range};
use crate::problem::Problem;
use crate::schema::exclusion::Exclusion;
use crate::schema::history::History;

/// The hierarchy, a table that `path_from` names, or the lake's own history of paths.
#[derive(Debug, Clone)]
pub struct PathSource {
    pub table: TableName,
    pub location: Location,
    /// Whether new rows can be found, and read alone, by their parts.
    pub has_parts: bool,
    pub role: PathRole,
    pub(crate) history: History,
    pub(crate) relation: Relation,
    /// The id's column, as it is.
    pub(crate) id_column: String,
    pub(crate) id: String,
    pub(crate) path: String,
    pub(crate) version: String,
    pub(crate) clock: Clock,
    pub(crate) deleted: String,
    /// Orders rows of equal version.
    pub(crate) arrival: String,
    pub(crate) starts_with_organization: bool,
    pub(crate) exclusion: Exclusion,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum PathRole {
    Hierarchy,
    Lookup,
    ChangeTable,
}

impl PathSource {
    pub(super) fn current(
        hierarchy: &Hierarchy,
        role: PathRole,
        context: &Context<'_>,
    ) -> Result<Self, Problem> {
        let columns = [&hierarchy.id, &hierarchy.path, &hierarchy.version, &hierarchy.deleted]
            .map(|it| it.as_str());
        let source = Self::new(&hierarchy.table, role, columns, context)?;
        Ok(Self { starts_with_organization: hierarchy.starts_with_organization, ..source })
    }

    pub(super) fn changes(
        table: &Located<TableName>,
        hierarchy_clock: Option<Clock>,
        context: &Context<'_>,
    ) -> Result<Self, Problem> {
        let columns = ["namespace_id", "traversal_path", "timestamp", "deleted"];
        let mut source = Self::new(table, PathRole::ChangeTable, columns, context)?;
        // Versions of different kinds cannot be compared, so the hierarchy's always count as newer.
        if hierarchy_clock != Some(source.clock) {
            source.version = format!("{} - {}", source.version, sql::int128(1 << 100));
            source.clock = Clock::Number;
        }
        Ok(source)
    }

    fn new(
        table: &Located<TableName>,
        role: PathRole,
        [id, path, version, deleted]: [&str; 4],
        context: &Context<'_>,
    ) -> Result<Self, Problem> {
        let input = Input::table(table, &context.catalog)?;
        let id = input.column_at(id, &table.location)?;
        let number = convert::integer(&id, Range::Either)
            .map(|it| it.value)
            .ok_or_else(|| id.wrong_type("an integer id", "check `settings.hierarchy`"))?;
        // Without a version, the row that was inserted last wins.
        let (version, clock) = match input.column_at(version, &table.location) {
            Ok(version) => convert::ticks(&version)?,
            Err(_) if version == "version" => ("toInt128(0)".to_owned(), Clock::Number),
            Err(problem) => return Err(problem),
        };
        Ok(Self {
            table: table.value.clone(),
            location: table.location.clone(),
            has_parts: input.table.has_parts(),
            role,
            history: context.history.clone(),
            id_column: id.sql,
            id: format!("ifNull({}, 0)", number.sql),
            path: format!(
                "ifNull({}, '')",
                convert::text(&input.column_at(path, &table.location)?)
            ),
            version,
            clock,
            deleted: match input.column_at(deleted, &table.location) {
                Ok(value) => {
                    Deletion::column(deleted, &input.table, &table.location).test(&value)?
                }
                Err(_) => "false".into(),
            },
            arrival: format!("({}, {})", input.order.partition, input.order.arrival),
            relation: input.order.relation,
            starts_with_organization: false,
            exclusion: context.exclusion(),
        })
    }
}
