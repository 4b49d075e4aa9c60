//! Migrates a graph of an earlier built-in ontology without being asked. That ontology changes with
//! the program, so no one is there to run `migrate`.

use ontograph_ontology::SchemaVersion;

use super::{MigrateOptions, Migration, migrate};
use crate::context::Mode;
use crate::error::{Error, Failure};
use crate::options::{AutoMigration, IndexOptions};
use crate::report::{Event, Kind, Observer, RunReport};
use crate::run::run;
use crate::spec::GraphSpec;
use crate::util::joined;

/// `before` is the run that found the migration due. A migration that fails is only a warning,
/// since the old version is kept up to date all the same.
pub(crate) async fn migrate_automatically(
    spec: &GraphSpec,
    from: SchemaVersion,
    before: RunReport,
    options: &IndexOptions,
    observer: &dyn Observer,
) -> Result<RunReport, Error> {
    let to = spec.ontology.version;
    observer.observe(Event::Migrating { from, to });
    // Options that narrow a run would leave the new version unfinished.
    let whole = IndexOptions {
        full: false,
        purge: false,
        deferred_rollups: Vec::new(),
        lake_repairs: Vec::new(),
        backing_off: Default::default(),
        auto_migration: AutoMigration::UnderWay,
        ..options.clone()
    };
    let mut last = IndexOptions { auto_migration: AutoMigration::Deferred, ..options.clone() };
    // The last run tells what still fails.
    let (written, cost, moved) = (before.written, before.cost, before.moved);
    let mut report = RunReport { written, cost, moved, ..RunReport::default() };
    let obstacle = match migrate(spec, MigrateOptions::default(), &whole, observer).await {
        Ok(migration) if migration.to == Some(to) => {
            observer.observe(Event::Migrated { from, to });
            report.written.retain(|written| written.kind == Kind::Lake);
            report.add(migration.report);
            last.backing_off.clear();
            None
        }
        Ok(migration) => Some(obstacle(&migration)),
        Err(error @ (Error::Interrupted | Error::LeaseLost)) => return Err(error),
        // Someone has chosen the graph's version meanwhile.
        Err(Error::OtherVersion { .. }) => None,
        Err(error) => Some(error.to_string()),
    };
    report.has_failed_to_migrate = obstacle.is_some();
    report
        .warnings
        .extend(obstacle.map(|reason| format!("cannot migrate to schema version {to}: {reason}")));
    let mut after = run(spec, Mode::Index, &last, observer).await?;
    (report.lags, report.moved) = (std::mem::take(&mut after.lags), moved + after.moved);
    report.add(after);
    Ok(report)
}

fn obstacle(migration: &Migration) -> String {
    let unverified = migration.verification.iter().flat_map(|it| &it.failures);
    let failures = migration.report.failures().chain(unverified).map(Failure::to_string);
    joined(failures).unwrap_or_else(|| "what was built does not match the lake".into())
}
