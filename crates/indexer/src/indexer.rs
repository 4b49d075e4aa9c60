//! The public way in. Each method hands over to the folder that does the work.

use ontograph_ontology::Ontology;
use ontograph_planner::{Mark, PathPrefix};
use ontograph_warehouse::{Engine, Postgres, Warehouse};

use crate::access::{AccessFinding, access_plan, apply_access, check_access, check_engine_access};
use crate::attempt::{Pause, pausing_runs};
use crate::client::{Cluster, Databases};
use crate::context::Mode;
use crate::erase::{Erased, Erasure, Footprint, erase, erasures, footprint, lift};
use crate::error::Error;
use crate::inspect::{
    Diagnosis, Move, Script, SourceReport, Status, TypeScripts, Verification, check_sources,
    diagnose, preview_moves, read_past_runs, read_status, type_scripts, verify, whole_script,
};
use crate::invalidate::invalidate;
use crate::lake::Watermark;
use crate::migrate::{
    MigrateOptions, Migration, RollbackPreview, Step, migrate, migrate_automatically,
    migration_steps, preview_rollback, roll_back,
};
use crate::options::IndexOptions;
use crate::report::{Observer, PastRun, RunReport};
use crate::run::run;
use crate::spec::{GraphSpec, OntologyOrigin};

/// Holds no state of its own: all that it knows between runs is in the graph database.
#[derive(Debug, Clone)]
pub struct Indexer {
    pub(crate) spec: GraphSpec,
}

impl Indexer {
    pub fn new(warehouse: Warehouse, ontology: Ontology, databases: Databases) -> Self {
        let origin = OntologyOrigin::default();
        Self {
            spec: GraphSpec {
                warehouse,
                ontology,
                databases,
                cluster: None,
                postgres: None,
                origin,
            },
        }
    }

    /// Keeps the graph on a cluster. The warehouse must be one of its servers.
    #[must_use]
    pub fn on_cluster(self, cluster: Cluster) -> Self {
        Self { spec: GraphSpec { cluster: Some(cluster), ..self.spec } }
    }

    /// Reads this database's tables, as views that it keeps in the lake. With `None`, the lake is read
    /// as it is.
    #[must_use]
    pub fn reading_postgres(self, postgres: Option<Postgres>) -> Self {
        Self { spec: GraphSpec { postgres, ..self.spec } }
    }

    /// Says that the ontology is part of the program, so that [`Self::index`] migrates a graph of an
    /// earlier version of it. A graph records this; `unmarked` are the fingerprints of the
    /// ontologies that were built in before graphs did.
    #[must_use]
    pub fn built_in(self, unmarked: &'static [&'static str]) -> Self {
        Self {
            spec: GraphSpec { origin: OntologyOrigin { is_built_in: true, unmarked }, ..self.spec },
        }
    }

    /// Creates what is missing and brings the graph up to date. A consumer that fails holds up no
    /// other, and is listed in [`RunReport::failures`].
    pub async fn index(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<RunReport, Error> {
        let report = run(&self.spec, Mode::Index, options, observer).await?;
        match report.outdated {
            Some(_) if options.defers_builds => {
                Ok(RunReport { has_deferred_build: true, ..report })
            }
            Some(from) => {
                Box::pin(migrate_automatically(&self.spec, from, report, options, observer)).await
            }
            None => Ok(report),
        }
    }

    /// Only moves the rows whose namespace has moved.
    pub async fn repair(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<RunReport, Error> {
        run(&self.spec, Mode::Repair, options, observer).await
    }

    /// The next run writes the rows in this range again, both ends included. `name` is a node type,
    /// a relationship, a rollup or a lake table. Returns the consumers that it stands for.
    pub async fn invalidate(
        &self,
        name: &str,
        from: Option<Watermark>,
        to: Option<Watermark>,
    ) -> Result<Vec<String>, Error> {
        invalidate(&self.spec, name, from, to).await
    }

    /// Waits for a run to end, and lets none start until `work` has. Of the options it uses `wait`,
    /// `lease` and `cancel`.
    pub async fn pausing_runs<T>(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
        work: impl AsyncFnOnce(Pause) -> T,
    ) -> Result<T, Error> {
        pausing_runs(&self.spec, options, observer, work).await
    }

    /// Builds this ontology's version beside the one that readers see, and then switches the views.
    /// It can be stopped and run again at any point.
    pub async fn migrate(
        &self,
        how: MigrateOptions,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Migration, Error> {
        Box::pin(migrate(&self.spec, how, options, observer)).await
    }

    /// What [`Self::migrate`] would do. It writes nothing, and takes no lease.
    pub async fn migration_steps(&self, how: MigrateOptions) -> Result<Vec<Step>, Error> {
        Box::pin(migration_steps(&self.spec, how)).await
    }

    /// Brings the previous version up to date, with the ontology that the graph keeps for it, and
    /// switches the views back unless a consumer fails. After a rollback, another only catches up.
    pub async fn rollback(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Migration, Error> {
        Box::pin(roll_back(&self.spec, false, options, observer)).await
    }

    /// The same, but the views switch although a consumer fails. Its rows are then out of date,
    /// except that those which have moved are not shown at their former path.
    pub async fn force_rollback(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Migration, Error> {
        Box::pin(roll_back(&self.spec, true, options, observer)).await
    }

    /// It writes nothing, and takes no lease.
    pub async fn preview_rollback(&self) -> Result<RollbackPreview, Error> {
        preview_rollback(&self.spec).await
    }

    /// What [`Self::erase`] would remove. It writes nothing, and takes no lease.
    pub async fn footprint(&self, mark: &Mark) -> Result<Footprint, Error> {
        footprint(&self.spec, mark).await
    }

    /// Removes those rows from every stored version, and keeps them out from now on. It goes by the
    /// ontologies that the graph has stored. If it is stopped, any later run finishes it.
    pub async fn erase(
        &self,
        mark: &Mark,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Erased, Error> {
        erase(&self.spec, mark, options, observer).await
    }

    /// Ends an erasure, and indexes its rows again.
    pub async fn lift(
        &self,
        mark: &Mark,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<RunReport, Error> {
        lift(&self.spec, mark, options, observer).await
    }

    pub async fn erasures(&self) -> Result<Vec<Erasure>, Error> {
        erasures(&self.spec).await
    }

    /// The one that the graph has stored for the version that readers see.
    pub async fn deployed_ontology(&self) -> Result<Ontology, Error> {
        Ok(self.spec.deployed().await?.ontology)
    }

    /// Of the version that readers see, whichever ontology this indexer has.
    pub async fn status(&self) -> Result<Status, Error> {
        read_status(&self.spec).await
    }

    /// The scheduled runs that are still on record, the newest first.
    pub async fn history(&self) -> Result<Vec<PastRun>, Error> {
        read_past_runs(&self.spec).await
    }

    /// Computes the graph again from the lake, without the ledger, and compares the two. It holds
    /// the lease, and writes only scratch tables. Of `options`, only the limits apply.
    pub async fn verify(
        &self,
        options: &IndexOptions,
        observer: &dyn Observer,
    ) -> Result<Verification, Error> {
        Box::pin(verify(&self.spec, options, observer)).await
    }

    /// Checks the server, the grants and the row policies, and sets each source's rows beside the
    /// graph's: all of them, or those whose current path is `under` a prefix.
    pub async fn diagnose(&self, under: Option<&PathPrefix>) -> Result<Diagnosis, Error> {
        diagnose(&self.spec, under).await
    }

    /// `progress` is told how many sources are done, and of how many.
    pub async fn check_sources(&self, progress: impl Fn(u64, u64)) -> Result<SourceReport, Error> {
        check_sources(&self.spec, progress).await
    }

    /// The moves that [`Self::repair`] would make. It writes nothing, and takes no lease.
    pub async fn moves(&self, options: &IndexOptions) -> Result<Vec<Move>, Error> {
        preview_moves(&self.spec, options).await
    }

    /// For the whole ontology, or for what `name` stands for, as in [`crate::IndexOptions::only`].
    pub async fn script(&self, name: Option<&str>) -> Result<Script, Error> {
        whole_script(&self.spec, name).await
    }

    /// What [`Self::script`] says of each type, from one plan.
    pub async fn type_scripts(&self) -> Result<TypeScripts, Error> {
        type_scripts(&self.spec).await
    }

    /// The statements that give each tenant a role and each view a policy, and that let `readers`,
    /// who are existing users, read as any one tenant. It changes nothing.
    pub async fn access_plan(&self, readers: &[String]) -> Result<Vec<String>, Error> {
        access_plan(&self.spec, readers).await
    }

    /// Runs [`Self::access_plan`] on a server, and has every later run keep it current. It can be
    /// repeated, and then also restores what was changed by hand.
    pub async fn apply_access(&self, readers: &[String]) -> Result<(), Error> {
        apply_access(&self.spec, readers).await
    }

    /// Finds each view, tenant and reader that is not covered as the ontology says. It changes nothing.
    pub async fn check_access(&self) -> Result<Vec<AccessFinding>, Error> {
        check_access(&self.spec).await
    }

    /// [`Self::check_access`] for the embedded engine, which is first told the current rules.
    pub async fn check_engine_access(&self, engine: &Engine) -> Result<Vec<AccessFinding>, Error> {
        check_engine_access(&self.spec, engine).await
    }
}
