//! What a run is asked to do and within which limits, and the checks of that request.

mod lake_repair;
mod share;

use std::collections::BTreeMap;
use std::time::Duration;

use ontograph_ontology::nearest;
use ontograph_planner::{Clock, Definition, Mark, Plan};
use tokio_util::sync::CancellationToken;

use crate::error::Error;
use crate::lake::{Watermark, Window};
use crate::store::Holder;

pub use lake_repair::{LakeRepair, RepairedTable};
pub use share::{InvalidShare, Share};

/// Start from the default, and set the fields that should differ.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct IndexOptions {
    /// Builds the graph again beside the old one. With `only`, writes those again in place.
    pub full: bool,
    /// Node types, relationships, rollups, consumers or lake tables. Empty means all.
    pub only: Vec<String>,
    /// Rollups that are left for another run. Their buckets stay invalid until then.
    pub deferred_rollups: Vec<String>,
    /// Refreshes only the watermarks, and the rollups' buckets, from this one on.
    pub from: Option<Watermark>,
    /// Refreshes only the watermarks before this one.
    pub to: Option<Watermark>,
    /// Removes all tombstones afterwards, whether that is due or not.
    pub purge: bool,
    /// Lets tenants see all that the ontology allows, where the graph has kept stricter rules.
    pub loosen_rules: bool,
    /// The lake tables to repair too. With none, the lake is only read.
    pub lake_repairs: Vec<LakeRepair>,
    /// Holds a consumer whose refresh would remove more than this share of its rows.
    pub max_removed: Option<Share>,
    /// The consumers that this run does not hold, named as in `only`.
    pub accept_removals: Vec<String>,
    /// The most keys in a batch.
    pub batch_rows: u64,
    /// How many batches of moved rows are in work at once, for each consumer.
    pub workers: u64,
    /// Reads a large source that shows no parts only from this far below its threshold, and so
    /// leaves later rows for `compare_every`.
    pub lookback: Option<Duration>,
    /// With a `lookback`, how often such a source is compared as a whole.
    pub compare_every: Duration,
    /// How long the lease outlives a holder that stops renewing it.
    pub lease: Duration,
    /// How long to wait for another run.
    pub wait: Duration,
    /// How often to try again after an error that may pass.
    pub retries: u32,
    /// Stops the run, and its statements on the server.
    pub cancel: CancellationToken,
    /// Consumers that failed lately. They are not tried, and report the same error again. Unlike
    /// `only`, this does not make the run a partial one.
    pub(crate) backing_off: BTreeMap<String, Error>,
    /// Set by a scheduler, so that each of its runs can take the lease over from the last.
    pub(crate) holder: Option<Holder>,
    pub(crate) auto_migration: AutoMigration,
    /// Leaves a rebuild or a migration that is due to another run, so that this one stays short.
    pub(crate) defers_builds: bool,
    pub(crate) erasure: Option<ErasureChange>,
}

impl Default for IndexOptions {
    fn default() -> Self {
        Self {
            full: false,
            only: Vec::new(),
            deferred_rollups: Vec::new(),
            from: None,
            to: None,
            purge: false,
            loosen_rules: false,
            lake_repairs: Vec::new(),
            max_removed: None,
            accept_removals: Vec::new(),
            batch_rows: 250_000,
            workers: 1,
            lookback: None,
            compare_every: Duration::from_hours(24),
            lease: Duration::from_secs(30),
            wait: Duration::from_mins(15),
            retries: 6,
            cancel: CancellationToken::new(),
            backing_off: BTreeMap::new(),
            holder: None,
            auto_migration: AutoMigration::default(),
            defers_builds: false,
            erasure: None,
        }
    }
}

impl IndexOptions {
    pub(crate) fn holder(&self) -> Holder {
        self.holder.clone().unwrap_or_else(Holder::this_call)
    }

    /// Without the options that choose the work.
    pub(crate) fn limits(&self) -> Self {
        let Self {
            max_removed,
            batch_rows,
            workers,
            lookback,
            compare_every,
            lease,
            wait,
            retries,
            ..
        } = *self;
        let (cancel, accept_removals) = (self.cancel.clone(), self.accept_removals.clone());
        Self {
            max_removed,
            accept_removals,
            batch_rows,
            workers,
            lookback,
            compare_every,
            lease,
            wait,
            retries,
            cancel,
            ..Self::default()
        }
    }

    pub(crate) fn is_scheduled(&self) -> bool {
        self.holder.is_some()
    }

    /// Returns its last error for a consumer that is backing off.
    pub(crate) fn check_backoff(&self, consumer: &str) -> Result<(), Error> {
        self.backing_off.get(consumer).cloned().map_or(Ok(()), Err)
    }

    pub(crate) fn window(&self) -> Window {
        Window { from: self.from, to: self.to }
    }

    pub(crate) fn has_window(&self) -> bool {
        self.window() != Window::default()
    }

    /// Whether `only`, `from` or `to` leaves some consumers or rows out.
    pub(crate) fn is_narrowed(&self) -> bool {
        self.has_window() || !self.only.is_empty()
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.lake_repairs.iter().try_for_each(LakeRepair::check)?;
        let mistakes = [
            (
                self.full && self.has_window(),
                "--full builds everything, so it takes no --from or --to",
            ),
            (!self.window().is_sound(), UNSOUND_WINDOW),
            (self.batch_rows == 0, "a batch needs at least one row"),
            (!(1..=64).contains(&self.workers), "the number of workers must be from 1 to 64"),
            (self.lease < Duration::from_secs(1), "the lease must last at least a second"),
        ];
        mistakes
            .into_iter()
            .find(|(is_made, _)| *is_made)
            .map_or(Ok(()), |(_, it)| Err(Error::InvalidOptions(it)))
    }
}

pub(crate) const UNSOUND_WINDOW: &str =
    "--from and --to must be of one type, and --from must not be the later";

/// The consumers that some names stand for, planned or not. No names stand for all.
pub(crate) fn select(plan: &Plan, names: &[String]) -> Result<Vec<String>, Error> {
    let mut known: Vec<(&str, Vec<&str>)> = Vec::new();
    for definition in &plan.definitions {
        let tables = definition.sources.iter().map(|table| table.as_str());
        let mapped = definition.relationships().map(|name| name.as_str());
        // A directory goes by the name of its node type too.
        let readers = plan.definitions.iter();
        let searched = readers.filter_map(|reader| reader.type_searched_through(&definition.name));
        let aliases = [definition.name.as_str(), &definition.declared_by]
            .into_iter()
            .chain(tables)
            .chain(mapped)
            .chain(searched.map(|name| name.as_str()));
        known.push((&definition.name, aliases.collect()));
    }
    known.extend(
        plan.unplanned.iter().map(|it| (it.name.as_str(), vec![it.name.as_str(), &it.declared_by])),
    );
    known.extend(
        plan.rollups.iter().map(|it| (it.name(), vec![it.name(), it.declared.table.as_str()])),
    );
    known.extend(
        plan.enrolment.iter().map(|it| (it.rows.name.as_str(), vec![it.rows.name.as_str()])),
    );
    let all = || known.iter().flat_map(|(_, aliases)| aliases.iter().copied());
    if let Some(name) = names.iter().find(|name| all().all(|alias| alias != *name)) {
        let help = match nearest(name, all()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "name a node type, a relationship, a rollup or a lake table that it reads"
                .to_owned(),
        };
        return Err(Error::UnknownConsumer { name: name.clone(), help });
    }
    known.retain(|(_, aliases)| {
        names.is_empty() || names.iter().any(|name| aliases.contains(&name.as_str()))
    });
    Ok(known.into_iter().map(|(name, _)| name.to_owned()).collect())
}

/// The share of a consumer's rows that this run may remove, if there is a limit.
pub(crate) fn removal_limit(options: &IndexOptions, plan: &Plan, consumer: &str) -> Option<Share> {
    options.max_removed.filter(|_| !accepts_removals(options, plan, consumer))
}

pub(crate) fn accepts_removals(options: &IndexOptions, plan: &Plan, consumer: &str) -> bool {
    options.accept_removals.iter().any(|name| {
        removers(plan, name).is_ok_and(|consumers| consumers.iter().any(|it| it == consumer))
    })
}

/// The consumers that a name in `accept_removals` stands for, with those whose table is missing.
pub(crate) fn removers(plan: &Plan, name: &String) -> Result<Vec<String>, Error> {
    let named = plan.skipped.iter().filter(|it| {
        [&it.name, &it.table].into_iter().chain(&it.domain).any(|alias| alias == name)
    });
    let skipped: Vec<_> = named.map(|it| it.name.clone()).collect();
    match select(plan, std::slice::from_ref(name)) {
        Ok(planned) => Ok([planned, skipped].concat()),
        Err(_) if !skipped.is_empty() => Ok(skipped),
        Err(error) => Err(error),
    }
}

#[derive(Debug, Clone)]
pub(crate) enum ErasureChange {
    Add(Mark),
    Lift(Mark),
}

/// What a run does about a graph of an older built-in version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum AutoMigration {
    /// It migrates the graph, if that is due.
    #[default]
    Allowed,
    Deferred,
    /// It is a step of that migration.
    UnderWay,
}

/// The error for a window whose ends are not of the type of this watermark.
pub(crate) fn window_type(definition: &Definition, clock: Clock) -> Error {
    let table = definition.sources.first().map(ToString::to_string).unwrap_or_default();
    let expected = if clock == Clock::Time { "a time" } else { "an integer" };
    Error::WindowType { table, expected }
}
