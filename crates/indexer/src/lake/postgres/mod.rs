//! Keeps the lake a likeness of a PostgreSQL database: a view for each table there.
//!
//! ClickHouse holds these views and the password in memory only. So whoever reads the lake's catalog
//! first makes what is missing, and replaces what no longer fits.

mod declared;
mod login;
mod relations;
mod security;
mod types;

use std::collections::BTreeMap;

use ontograph_planner::emit::postgres::catalog;
use ontograph_planner::emit::postgres::{self, DATABASE_ENGINE, Login, Object};
use ontograph_warehouse::{Postgres, Warehouse};
use serde::Deserialize;

pub(crate) use declared::{Declared, DeclaredColumn, ForeignKey};
pub(crate) use login::{check_login, is_denial, is_refusal};
pub(crate) use relations::{DEFAULT_SCHEMA, Relation, Schemas};
pub(crate) use security::with_row_security;
pub(crate) use types::Content;

use crate::client::{Client, Databases, Request};
use crate::error::{Error, PostgresError};
use crate::util::digest;

/// What the comments of our tables start with. A digest of the definition follows.
const MARK: &str = "Made by ontograph to read PostgreSQL";
/// Each setting, the starts of the values under which we can read what is printed, and the best one.
const READABLE: [(&str, &[&str], &str); 2] =
    [("DateStyle", &["ISO"], "ISO"), ("client_encoding", &["UTF8", "SQL_ASCII"], "UTF8")];

/// Lets SQL read this database's tables as those of the lake. A run does so by itself.
pub async fn attach_postgres(
    warehouse: Warehouse,
    databases: Databases,
    postgres: Postgres,
) -> Result<(), Error> {
    let client = Client::new(warehouse, databases).reading(Some(postgres));
    attach(&client, Schemas::Listed).await.map(drop)
}

/// Returns what PostgreSQL has. Without one, it does nothing.
pub(crate) async fn attach(client: &Client, schemas: Schemas) -> Result<Vec<Relation>, Error> {
    let Some(postgres) = &client.postgres else { return Ok(Vec::new()) };
    client.databases.check()?;
    check_login(client).await?;
    let mut likeness = Likeness::open(client, postgres).await?;
    let mut objects = Vec::from(catalog::ALL.map(|it| it.reader()));
    likeness.make(&objects).await?;
    let settings = match likeness.settings().await {
        // The password has changed since the readers were made.
        Err(error) if is_refusal(&error) => {
            likeness.keep_only(&[]).await?;
            likeness.make(&objects).await?;
            likeness.settings().await?
        }
        settings => settings?,
    };
    check_settings(settings, postgres)?;

    let relations = relations::read(client, postgres, schemas).await?;
    let readable = relations.iter().filter(|it| it.obstacle.is_none());
    objects.extend(readable.flat_map(|it| it.objects(&client.databases.lake)));
    likeness.keep_only(&objects).await?;
    likeness.make(&objects).await?;
    Ok(relations)
}

#[derive(Deserialize)]
struct Setting {
    name: String,
    setting: String,
}

fn check_settings(settings: Vec<Setting>, postgres: &Postgres) -> Result<(), PostgresError> {
    for Setting { name, setting: value } in settings {
        let Some((_, starts, needed)) = READABLE.iter().find(|it| it.0 == name) else { continue };
        if !starts.iter().any(|start| value.starts_with(start)) {
            let user = postgres.user.clone();
            return Err(PostgresError::Setting { name, value, needed, user });
        }
    }
    Ok(())
}

struct Likeness<'a> {
    client: &'a Client,
    lake: &'a str,
    login: Login<'a>,
    /// The comment of each table in the lake.
    present: BTreeMap<String, String>,
}

impl<'a> Likeness<'a> {
    async fn open(client: &'a Client, postgres: &'a Postgres) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Listed {
            name: String,
            comment: String,
        }
        let lake = client.databases.lake.as_str();
        let engine = client.fetch_column::<String>(postgres::database_engine(lake)).await?.pop();
        if engine.is_none() {
            client.execute(postgres::create_database(lake)).await?;
        }
        let listed: Vec<Listed> = client.fetch(postgres::tables(lake)).await?;
        if engine.is_some_and(|it| it != DATABASE_ENGINE)
            || listed.iter().any(|it| !it.comment.starts_with(MARK))
        {
            return Err(PostgresError::LakeInUse(lake.into()).into());
        }
        let present = listed.into_iter().map(|it| (it.name, it.comment)).collect();
        Ok(Self { client, lake, login: login::of(postgres), present })
    }

    async fn settings(&self) -> Result<Vec<Setting>, Error> {
        self.client.fetch(catalog::SETTINGS.rows(self.lake)).await
    }

    /// Even a digest of the password would help to guess it.
    fn comment(&self, object: &Object) -> String {
        let definition =
            object.create(self.lake, Login { password: "", ..self.login }, MARK.into());
        format!("{MARK}, {}", digest([definition.to_string()]))
    }

    async fn make(&mut self, objects: &[Object]) -> Result<(), Error> {
        for object in objects {
            let comment = self.comment(object);
            match self.present.insert(object.name.clone(), comment.clone()) {
                Some(old) if old == comment => continue,
                Some(_) => {
                    self.client.execute(postgres::drop(self.lake, &object.name)).await?;
                }
                None => {}
            }
            // Otherwise each reader would keep connections, of which PostgreSQL has few.
            let create = Request::from(object.create(self.lake, self.login, comment))
                .setting("postgresql_connection_pool_auto_close_connection", 1);
            self.client.execute(create).await?;
        }
        Ok(())
    }

    /// The reader of the settings goes last, since it stands for the password of all.
    async fn keep_only(&mut self, objects: &[Object]) -> Result<(), Error> {
        let is_surplus = |name: &&String| objects.iter().all(|it| it.name != **name);
        let mut surplus: Vec<_> = self.present.keys().filter(is_surplus).cloned().collect();
        let last = catalog::SETTINGS.reader().name;
        surplus.sort_by_key(|name| *name == last);
        for name in surplus {
            self.client.execute(postgres::drop(self.lake, &name)).await?;
            self.present.remove(&name);
        }
        Ok(())
    }
}
