//! Draws the steps, and takes them.

use std::sync::atomic::{AtomicI64, Ordering};

use ontograph_indexer::{Error, IndexOptions, Indexer, MigrateOptions, RunReport, Silent};
use serde_json::json;

use super::checks;
use super::model::{Audience, LAKE, Model, Rule, SPACES, Spec, TENANTS, space_of};
use crate::access::site::Site;
use crate::rig::{Answer, Proxy, Random, World, options};

/// The user's own tables in the graph's database. Most have names like ours.
pub const OWN_TABLES: [&str; 4] =
    ["customers", "ontograph_1_backup", "ontograph_3_ledger_Issue", "v1_backup"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    Index,
    /// Leaves the issues out.
    IndexUsers,
    DeferRollup,
    Full,
    Repair,
    Migrate {
        prunes: bool,
    },
    Rollback {
        is_forced: bool,
    },
}

pub struct Game<'a> {
    pub site: &'a Site,
    pub world: &'a World,
    pub model: Model,
    pub shown: u32,
    random: Random,
    /// The issues' source has lost a column.
    is_broken: bool,
    seed: u64,
    steps: Vec<String>,
}

impl Drop for Game<'_> {
    fn drop(&mut self) {
        let ending = if std::thread::panicking() {
            "FAILED; replay it with ONTOGRAPH_ORDERS_SEED"
        } else {
            "holds"
        };
        println!("seed {} {ending}: {}", self.seed, self.steps.join("; "));
    }
}

impl<'a> Game<'a> {
    pub async fn new(site: &'a Site, seed: u64) -> Self {
        let world = &site.world;
        for database in [&world.sandbox.graph, &world.sandbox.lake] {
            world.recreate(database).await;
        }
        world.sql(LAKE).await;
        for name in OWN_TABLES {
            world.sql(&format!("CREATE TABLE graph.{name} ORDER BY id AS SELECT 7 AS id")).await;
        }
        let (model, random, steps) = (Model::default(), Random::new(seed), Vec::new());
        let mut game = Self { site, world, model, shown: 1, random, is_broken: false, seed, steps };
        for space in SPACES {
            game.put_space(space, 1).await;
        }
        for _ in 0..4 {
            game.add_issue().await;
        }
        let rule = Rule { users: Audience::ByOrganizationOrNull, hides_email: false };
        game.model.specs.insert(1, Spec { rule, notes: "gl_note", has_version_property: false });
        game.run(Command::Index, None).await;
        game
    }

    /// Some changes by others, and then one command.
    pub async fn step(&mut self) {
        for _ in 0..self.random.below(4) {
            self.change().await;
        }
        let (prunes, is_forced) = (self.random.percent(50), self.random.percent(50));
        let command = match self.random.below(14) {
            0 | 1 => Command::Index,
            2 => Command::IndexUsers,
            3 => Command::DeferRollup,
            4 | 5 => Command::Full,
            6 => Command::Repair,
            7..=9 => Command::Migrate { prunes },
            10 | 11 => Command::Rollback { is_forced },
            _ => return self.change_rule().await,
        };
        if let Command::Migrate { .. } = command {
            let (notes, has_version_property) =
                (self.random.pick(&["gl_note", "notes"]), self.random.percent(50));
            let rule = if self.random.percent(30) {
                self.draw_rule()
            } else {
                self.model.specs[&self.shown].rule
            };
            self.model.specs.insert(self.shown + 1, Spec { rule, notes, has_version_property });
        }
        let length =
            if matches!(command, Command::Migrate { .. } | Command::Full) { 260 } else { 70 };
        let kill = self.random.percent(35).then(|| self.random.below(length));
        self.run(command, kill).await;
    }

    /// Whatever came before, one whole run over a sound lake mends everything.
    pub async fn finish(mut self) {
        self.set_broken(false).await;
        assert!(self.run(Command::Index, None).await, "the last run failed");
    }

    fn draw_rule(&mut self) -> Rule {
        use Audience::{ByOrganization, ByOrganizationOrNull, Everyone, Nobody};
        let users = self.random.pick(&[Everyone, ByOrganizationOrNull, ByOrganization, Nobody]);
        Rule { users, hides_email: self.random.percent(50) }
    }

    /// A run that is killed may or may not have applied it, so another follows.
    async fn change_rule(&mut self) {
        let rule = self.draw_rule();
        self.model.specs.entry(self.shown).and_modify(|spec| spec.rule = rule);
        self.steps.push(format!("{rule:?}"));
        if self.random.percent(30) {
            let kill = self.random.below(50);
            self.run(Command::Index, Some(kill)).await;
        }
        self.run(Command::Index, None).await;
    }

    async fn change(&mut self) {
        match self.random.below(10) {
            0..=3 => {
                let space = self.random.pick(&SPACES);
                let tenant =
                    TENANTS.into_iter().find(|it| *it != self.model.tenants[&space]).unwrap();
                self.steps.push(format!("{space} to {tenant}"));
                self.put_space(space, tenant).await;
            }
            4 => self.add_issue().await,
            5 | 6 if !self.model.issues.is_empty() => {
                let (id, is_deleted) =
                    (self.random.pick(&self.model.issues), self.random.percent(50));
                self.steps.push(format!("{} {id}", if is_deleted { "delete" } else { "update" }));
                self.model.issues.retain(|it| *it != id || !is_deleted);
                self.put_issue(id, is_deleted).await;
            }
            7 | 8 => self.add_note().await,
            _ => self.set_broken(!self.is_broken).await,
        }
    }

    async fn put_space(&mut self, space: i64, tenant: i64) {
        self.model.tenants.insert(space, tenant);
        let version = self.model.tick();
        self.world
            .sql(&format!("INSERT INTO paths VALUES ({space}, '{tenant}/{space}/', {version})"))
            .await;
    }

    async fn add_issue(&mut self) {
        let id = self.model.clock as i64;
        self.model.issues.push(id);
        self.put_issue(id, false).await;
    }

    async fn put_issue(&mut self, id: i64, is_deleted: bool) {
        let (space, version) = (space_of(id), self.model.tick());
        self.world
            .sql(&format!("INSERT INTO issues VALUES ({id}, {space}, {version}, {is_deleted})"))
            .await;
    }

    /// Into the tables of any stored version, since a writer need not know which one readers see.
    async fn add_note(&mut self) {
        let tables = "SELECT name FROM system.tables WHERE database = currentDatabase() AND match(name, '^v\\\\d+_(gl_note|notes)$') \
                      AND splitByChar('_', name)[1] || '_gl_edge' IN (SELECT name FROM system.tables WHERE database = currentDatabase())";
        let tables = self.world.rows(tables).await;
        if tables.is_empty() {
            return;
        }
        let (table, id) = (self.random.pick(&tables), self.model.tick() as i64);
        let (version, path) = (table.split('_').next().unwrap(), self.model.path_of(id));
        self.steps.push(format!("note {id} into {table}"));
        self.model.notes.push(id);
        let inserts = format!(
            "INSERT INTO graph.{table} (id, traversal_path) VALUES ({id}, '{path}');
             INSERT INTO graph.{version}_gl_edge VALUES ('{path}', 'BY', {id}, 'Note', 1, 'User', 0, false)"
        );
        self.world.sql(&inserts).await;
    }

    async fn set_broken(&mut self, is_broken: bool) {
        if std::mem::replace(&mut self.is_broken, is_broken) != is_broken {
            let (from, to) = if is_broken { ("at", "moment") } else { ("moment", "at") };
            self.steps.push(format!("rename {from}"));
            self.world.sql(&format!("ALTER TABLE placed RENAME COLUMN {from} TO {to}")).await;
        }
    }

    /// With `kill`, that many statements reach the server. Returns whether all of the run succeeded.
    async fn run(&mut self, command: Command, kill: Option<i64>) -> bool {
        let version = self.shown + u32::from(matches!(command, Command::Migrate { .. }));
        let spec = self.model.specs[&version];
        spec.files().iter().for_each(|(name, content)| self.world.write(name, content));
        self.world.write("SCHEMA_VERSION", &version.to_string());
        self.steps.push(format!(
            "{command:?} v{version}{}",
            kill.map(|it| format!(" killed at {it}")).unwrap_or_default()
        ));

        let before = checks::observe_user_data(self).await;
        let left = AtomicI64::new(kill.unwrap_or(i64::MAX));
        let proxy = Proxy::new(self.world.connection(), move |request| {
            match left.fetch_sub(1, Ordering::SeqCst) {
                1.. => request.forward(),
                _ => Answer::LOST,
            }
        });
        let outcome = give(command, &self.world.indexer_through(proxy.connection())).await;
        drop(proxy);
        self.world.edit_lease(|terms| terms["expires"] = 0.into()).await;
        checks::check_user_data(self, &before).await;

        let head = "SELECT JSONExtractUInt(value, 'published') FROM ontograph_state FINAL WHERE name = 'head'";
        let shown = self.world.value(head).await.parse().unwrap();
        if shown != self.shown {
            let in_force = self.model.specs[&self.shown].rule.under(self.model.held);
            (self.model.held, self.shown) = ((shown < self.shown).then_some(in_force), shown);
        }
        let report = match outcome {
            Ok(report) => report,
            Err(Error::NoPreviousVersion) => return false,
            Err(error) if kill.is_some() && error.is_transient() => return false,
            Err(error) => panic!("{error}"),
        };
        let failures: Vec<_> = report.failures().map(ToString::to_string).collect();
        assert!(failures.is_empty() || self.is_broken, "{failures:?}");
        let is_whole =
            failures.is_empty() && !matches!(command, Command::IndexUsers | Command::Repair);
        checks::check_tenants(self, is_whole, is_whole && command != Command::DeferRollup).await;
        if matches!(command, Command::Index | Command::Full | Command::Repair) {
            checks::check_repaired_lake(self).await;
        }
        failures.is_empty()
    }
}

async fn give(command: Command, indexer: &Indexer) -> Result<RunReport, Error> {
    let repairs = json!([{
        "table": "traversal_path_changes", "group_by": ["namespace_id"], "column": "traversal_path",
        "materialized_views_to_refresh": [{ "name": "placed", "source": "issues", "target_keys": ["id"] }],
    }]);
    let mut options: IndexOptions =
        options(|it| it.lake_repairs = serde_json::from_value(repairs).unwrap());
    match command {
        Command::Index => {}
        Command::IndexUsers => options.only = vec!["User".into()],
        Command::DeferRollup => options.deferred_rollups = vec!["daily".into()],
        Command::Full => options.full = true,
        Command::Repair => return indexer.repair(&options, &Silent).await,
        Command::Migrate { prunes } => {
            let mut how = MigrateOptions::default();
            how.prune = prunes;
            let migration = indexer.migrate(how, &options, &Silent).await?;
            assert!(
                migration.verification.as_ref().is_none_or(|it| it.is_clean()),
                "{migration:?}"
            );
            return Ok(migration.report);
        }
        Command::Rollback { is_forced: true } => {
            return Ok(indexer.force_rollback(&options, &Silent).await?.report);
        }
        Command::Rollback { .. } => return Ok(indexer.rollback(&options, &Silent).await?.report),
    }
    indexer.index(&options, &Silent).await
}
