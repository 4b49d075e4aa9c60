//! The `move` step: gives a namespace, and all below it, new paths in the hierarchy's table.

use ontograph_ontology::Ontology;
use ontograph_planner::{Class, DataType};
use serde::Deserialize;

use crate::{Cause, lake::Lake};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Move {
    pub namespace: u64,
    to: String,
}

#[derive(Deserialize)]
struct Current {
    #[serde(rename = "_og_path")]
    path: String,
    #[serde(rename = "_og_type")]
    version_type: String,
}

impl Move {
    pub fn is_well_formed(&self) -> bool {
        let ids: Result<Vec<u64>, _> = self.open_path().split('/').map(str::parse).collect();
        ids.is_ok_and(|ids| ids.iter().position(|id| *id == self.namespace) == Some(ids.len() - 1))
    }

    fn open_path(&self) -> &str {
        self.to.strip_suffix('/').unwrap_or(&self.to)
    }

    pub async fn play(&self, lake: &Lake, ontology: &Ontology) -> Result<(), Cause> {
        let Some(hierarchy) = &ontology.hierarchy else {
            let problem = "nothing can move, since schema.yaml has no `settings.hierarchy`";
            return Err(Cause::Invalid(problem.into()));
        };
        let table = sql::name(&hierarchy.table.value);
        let [id, path, version] =
            [&hierarchy.id, &hierarchy.path, &hierarchy.version].map(sql::name);
        // Of rows with one version, the last insert wins.
        let current = format!(
            "(SELECT * FROM {table} ORDER BY {version} DESC, \
             toUInt64(splitByChar('_', _part)[3]) DESC, _part_offset DESC LIMIT 1 BY {id})"
        );
        let closed = format!("appendTrailingCharIfAbsent(ifNull(toString({path}), ''), '/')");

        let find = format!(
            "SELECT {closed} AS _og_path, toTypeName({version}) AS _og_type FROM {current} \
             WHERE {id} = {0} AND endsWith('/' || {closed}, '/{0}/')",
            self.namespace
        );
        let found: Vec<Current> = lake.warehouse.fetch(lake.statement(find)).await?;
        let Some(old) = found.first() else {
            return Err(Cause::Invalid(format!(
                "{table} has no path for namespace {}; insert one before the move",
                self.namespace
            )));
        };

        // The least step, so that a later row with the time of its insert still wins.
        let tick = match DataType::parse(&old.version_type).class {
            Class::Time { precision: 6.. } => "toIntervalMicrosecond(1)",
            Class::Time { precision: 3.. } => "toIntervalMillisecond(1)",
            _ => "1",
        };
        let (from, to) = (sql::text(&old.path), sql::text(format!("{}/", self.open_path())));
        let insert = format!(
            "INSERT INTO {table} SELECT * REPLACE (\
             {to} || substring({closed}, length({from}) + 1) AS {path}, \
             {version} + {tick} AS {version}) \
             FROM (SELECT * FROM {current} WHERE startsWith({closed}, {from}))"
        );
        lake.warehouse.execute(lake.statement(insert)).await?;
        Ok(())
    }
}
