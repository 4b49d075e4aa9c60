//! The global options. A flag wins over the environment, and that over `ontograph.yaml`.

mod cluster;
mod file;
mod schedule;

use std::ffi::OsString;
use std::path::PathBuf;

use ontograph_warehouse::{Connection, Postgres, Secret};

use crate::failure::Failure;

// Paths are `OsString`, since clap refuses an empty `PathBuf` and an empty variable means "not
// set".
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// The ontology's folder [default: the built-in GitLab ontology]
    #[arg(long, global = true, env = "ONTOGRAPH_ONTOLOGY", value_name = "DIR")]
    ontology: Option<OsString>,
    /// A file of options [default: ./ontograph.yaml, if it exists]
    #[arg(long, global = true, env = "ONTOGRAPH_CONFIG", value_name = "FILE")]
    config: Option<OsString>,
    /// A ClickHouse server's HTTP or HTTPS address [default: the embedded engine]
    #[arg(long, global = true, env = "ONTOGRAPH_URL", hide_env_values = true)]
    url: Option<String>,
    /// The user on that server [default: default]
    #[arg(long, global = true, env = "ONTOGRAPH_USER", value_name = "NAME")]
    user: Option<String>,
    /// A file that holds the user's password; or set ONTOGRAPH_PASSWORD
    #[arg(long, global = true, env = "ONTOGRAPH_PASSWORD_FILE", value_name = "FILE")]
    password_file: Option<OsString>,
    /// PEM certificates to trust in place of the system's
    #[arg(long, global = true, env = "ONTOGRAPH_CA_FILE", value_name = "FILE")]
    ca_file: Option<OsString>,
    /// Where the embedded engine keeps its data [default: .ontograph]
    #[arg(long, global = true, env = "ONTOGRAPH_DATA_DIR", value_name = "DIR")]
    data_dir: Option<OsString>,
    /// The database of the source tables [default: lake]
    #[arg(long, global = true, env = "ONTOGRAPH_SOURCE_DATABASE", value_name = "NAME")]
    source_database: Option<String>,
    /// The database of the graph [default: graph]
    #[arg(long, global = true, env = "ONTOGRAPH_GRAPH_DATABASE", value_name = "NAME")]
    graph_database: Option<String>,
    /// A PostgreSQL database whose tables are read as the source tables
    #[arg(
        long,
        global = true,
        env = "ONTOGRAPH_POSTGRES_URL",
        hide_env_values = true,
        value_name = "URL"
    )]
    postgres_url: Option<String>,
    /// A file that holds the password for it; or set PGPASSWORD
    #[arg(long, global = true, env = "ONTOGRAPH_POSTGRES_PASSWORD_FILE", value_name = "FILE")]
    postgres_password_file: Option<OsString>,
}

pub const DEFAULT_DATA_DIR: &str = ".ontograph";

#[derive(Clone)]
pub struct Settings {
    /// `None` is the built-in one.
    pub ontology: Option<PathBuf>,
    /// `None` is the embedded engine. It may hold a password, so it is never printed.
    pub url: Option<String>,
    pub data_dir: PathBuf,
    pub source_database: String,
    pub graph_database: String,
    /// It may hold a password too.
    pub postgres_url: Option<String>,
    postgres_password: Option<Password>,
    pub lake_repairs: Vec<ontograph_indexer::LakeRepair>,
    pub max_removed: Option<ontograph_indexer::Share>,
    cluster: Option<cluster::ClusterSettings>,
    pub schedule: ontograph_indexer::schedule::Schedule,
    user: String,
    password: Password,
    ca_file: Option<PathBuf>,
}

#[derive(Clone)]
enum Password {
    Given(Secret),
    InFile(PathBuf),
}

impl Password {
    /// A file from a flag or a variable, else the password in `variable`, else the options' file.
    fn choose(named: Option<PathBuf>, variable: &str, in_file: Option<PathBuf>) -> Option<Self> {
        let given = std::env::var(variable).ok().filter(|text| !text.is_empty());
        let given = given.map(|text| Self::Given(Secret::new(text)));
        named.map(Self::InFile).or(given).or(in_file.map(Self::InFile))
    }

    fn read(&self) -> Result<Secret, Failure> {
        let path = match self {
            Self::Given(password) => return Ok(password.clone()),
            Self::InFile(path) => path,
        };
        let text = std::fs::read_to_string(path).map_err(|error| {
            Failure::Usage(format!("cannot read the password in {}: {error}", path.display()))
        })?;
        Ok(Secret::new(text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n'])))
    }
}

impl Settings {
    pub fn resolve(options: Options) -> Result<Self, Failure> {
        let text = |value: Option<String>| value.filter(|text| !text.is_empty());
        let path =
            |value: Option<OsString>| value.filter(|path| !path.is_empty()).map(PathBuf::from);

        let file = file::read(path(options.config))?;
        let data_dir = path(options.data_dir);
        let password =
            Password::choose(path(options.password_file), "ONTOGRAPH_PASSWORD", file.password_file);
        let url = text(options.url);
        // --data-dir without --url asks for the embedded engine, even if the file names a server.
        let is_embedded = url.is_none() && data_dir.is_some();
        Ok(Self {
            ontology: path(options.ontology).or(file.ontology),
            url: url.or(text(file.url)).filter(|_| !is_embedded),
            cluster: file.cluster.filter(|_| !is_embedded),
            data_dir: data_dir.or(file.data_dir).unwrap_or(DEFAULT_DATA_DIR.into()),
            source_database: text(options.source_database)
                .or(text(file.source_database))
                .unwrap_or("lake".into()),
            graph_database: text(options.graph_database)
                .or(text(file.graph_database))
                .unwrap_or("graph".into()),
            user: text(options.user).or(text(file.user)).unwrap_or("default".into()),
            password: password.unwrap_or(Password::Given(Secret::default())),
            postgres_url: text(options.postgres_url).or(text(file.postgres_url)),
            postgres_password: Password::choose(
                path(options.postgres_password_file),
                "PGPASSWORD",
                file.postgres_password_file,
            ),
            lake_repairs: file.reinsert_using_change_table,
            max_removed: file.max_removed,
            schedule: file.schedule.unwrap_or_default().into(),
            ca_file: path(options.ca_file).or(file.ca_file),
        })
    }

    pub fn cluster(&self) -> Result<Option<ontograph_indexer::Cluster>, Failure> {
        self.cluster.as_ref().map(|cluster| cluster.resolve(self.server()?)).transpose()
    }

    /// The database that the lake shows, with its password. One in the URL wins.
    pub fn postgres(&self) -> Result<Option<Postgres>, Failure> {
        let Some(mut postgres) = self.postgres_address()? else { return Ok(None) };
        if self.cluster.is_some() {
            return Err(Failure::Usage(
                "a cluster cannot read PostgreSQL directly; remove `cluster`, or use a replicator"
                    .into(),
            ));
        }
        if let Some((variable, _)) = self.url.as_ref().and(postgres.environment().first()) {
            return Err(Failure::Usage(format!(
                "a ClickHouse server takes no TLS options from the PostgreSQL URL; remove them, \
                 and set {variable} in the server's environment"
            )));
        }
        if postgres.password.is_none() {
            postgres.password = self.postgres_password.as_ref().map(Password::read).transpose()?;
        }
        Ok(Some(postgres))
    }

    /// The same, as far as its URL goes.
    pub fn postgres_address(&self) -> Result<Option<Postgres>, Failure> {
        let parsed = self.postgres_url.as_deref().map(Postgres::parse).transpose();
        parsed.map_err(|error| Failure::Usage(error.to_string()))
    }

    pub fn postgres_password_file(&self) -> Option<&PathBuf> {
        match &self.postgres_password {
            Some(Password::InFile(path)) => Some(path),
            _ => None,
        }
    }

    /// The server and its login, unless the embedded engine is to be used.
    pub fn server(&self) -> Result<Option<Connection>, Failure> {
        let Some(url) = self.url.clone() else { return Ok(None) };
        let password = self.password.read()?;
        Ok(Some(Connection {
            url,
            user: self.user.clone(),
            password,
            ca_file: self.ca_file.clone(),
        }))
    }
}
