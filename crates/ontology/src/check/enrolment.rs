//! `settings.enrolment`.

use std::time::Duration;

use super::{Settings, source, text};
use crate::{
    Code, Diagnostics, Enrolment, NodeType, Relationship, Scope,
    raw::{self, Text},
};

const DEFAULT_GRACE: Duration = Duration::from_hours(30 * 24);

pub(super) fn check(
    (nodes, relationships): (&[NodeType], &[Relationship]),
    settings: &Settings<'_>,
    found: &mut Diagnostics,
) -> Option<Enrolment> {
    let written = settings.written.enrolment.as_ref()?;
    let at = &written.table.location;
    let mut links = relationships.iter().flat_map(|it| &it.join_tables);
    if !nodes.iter().any(|it| it.has_path) && !links.any(|it| it.source.scope == Scope::Namespaced)
    {
        let message = "no row has a path, so `enrolment` would leave nothing out";
        let help = "add `settings.hierarchy`, or give a source `scope: namespaced`";
        found.error(Code::ConflictingKeys, at, message, help);
    }
    let tables = at.with(vec![written.table.clone()]);
    let keys = raw::Source {
        tables: Some(&tables),
        optional: false,
        optional_columns: None,
        scope: Some(raw::Scope::Global),
        order_by: None,
        key: written.key.as_ref(),
        watermark: None,
        version: written.version.as_ref(),
        deleted: written.deleted.as_ref(),
        filter: written.filter.as_ref(),
        path_from: None,
    };
    let grace = written.grace.as_ref().and_then(|it| grace(it, found)).unwrap_or(DEFAULT_GRACE);
    let id = text::column(&written.id, found);
    Some(Enrolment { source: source::check(&keys, None, at, settings, found)?, id, grace })
}

fn grace(written: &Text, found: &mut Diagnostics) -> Option<Duration> {
    let grace = humantime::parse_duration(written).ok();
    if grace.is_none() {
        let message = format!("`{}` is no length of time", written.value);
        let help = "write a number and its unit, such as 30d or 12h";
        found.error(Code::InvalidValue, &written.location, message, help);
    }
    grace
}
