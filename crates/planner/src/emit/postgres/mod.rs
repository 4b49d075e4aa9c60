//! Makes a PostgreSQL database a lake. Each of its tables gets a *reader*, which has ClickHouse's
//! `PostgreSQL` engine and takes every value as text, and a view that gives the values their types.
//!
//! The engine's own types would drop a time's zone, wrap a date before 1970, and fail on `NaN`. A view
//! also keeps conditions from being sent to PostgreSQL, which compares text by other rules.

pub mod catalog;
mod values;

use sql::{Command, Select, TableDefinition, system, table, text};

pub use values::{Column, Kind};

/// No disk holds the definitions in such a database, and a reader's has the password.
pub const DATABASE_ENGINE: &str = "Memory";
/// What the name of each reader starts with.
pub const READER_PREFIX: &str = "_ontograph_";
/// The comment with which a scenario's table is read as one of PostgreSQL's.
pub const STAND_IN: &str = "Stands for a PostgreSQL table, which no replicator writes";

/// The arguments that ClickHouse logs in with. It hides the password wherever it shows them.
#[derive(Clone, Copy)]
pub struct Login<'a> {
    /// A host and a port.
    pub address: &'a str,
    pub database: &'a str,
    pub user: &'a str,
    pub password: &'a str,
}

impl Login<'_> {
    fn arguments(&self, schema: &str, table: &str) -> [String; 6] {
        [self.address, self.database, table, self.user, self.password, schema].map(text)
    }
}

/// The engine escapes these in a way that PostgreSQL does not read.
pub fn can_read_name(name: &str) -> bool {
    !name.contains(|it: char| it == '"' || it == '\\' || it.is_control())
}

/// Reads one of PostgreSQL's own tables, and creates nothing.
pub fn try_login(login: Login<'_>) -> Select {
    Select::from(sql::function("postgresql", login.arguments(catalog::SCHEMA, "pg_am")))
        .item("amname")
}

/// The `engine` of this database, if it exists.
pub fn database_engine(lake: &str) -> Select {
    Select::from(system("databases")).item("engine").filter(format!("name = {}", text(lake)))
}

pub fn create_database(lake: &str) -> Command {
    Command::CreateDatabase { name: lake.into(), engine: Some(DATABASE_ENGINE.into()) }
}

/// The `name` and the `comment` of each table.
pub fn tables(lake: &str) -> Select {
    let tables = Select::from(system("tables")).items(["name", "comment"]);
    tables.filter(format!("database = {}", text(lake)))
}

pub fn drop(lake: &str, name: &str) -> Command {
    Command::Drop { tables: vec![table(lake, name)], if_exists: true, is_sync: false }
}

/// A table or a view of the lake.
#[derive(Debug, Clone)]
pub struct Object {
    pub name: String,
    form: Form,
}

#[derive(Debug, Clone)]
enum Form {
    Reader { schema: String, table: String, columns: Vec<String> },
    View(Box<Select>),
}

impl Object {
    /// The reader of a table, and its view, which is called `name`.
    pub fn pair(
        lake: &str,
        name: &str,
        (schema, source): (&str, &str),
        columns: &[Column],
    ) -> [Self; 2] {
        let texts = columns.iter().map(|it| format!("{} Nullable(String)", sql::name(&it.name)));
        let reader = Self::reader(format!("{READER_PREFIX}rows_{name}"), schema, source, texts);
        let typed = columns.iter().fold(Select::from(table(lake, &reader.name)), |select, it| {
            select.named(it.value(), sql::name(&it.name))
        });
        [reader, Self { name: name.into(), form: Form::View(Box::new(typed)) }]
    }

    fn reader(
        name: String,
        schema: &str,
        table: &str,
        columns: impl Iterator<Item = String>,
    ) -> Self {
        let (schema, table) = (schema.into(), table.into());
        Self { name, form: Form::Reader { schema, table, columns: columns.collect() } }
    }

    pub fn create(&self, lake: &str, login: Login<'_>, comment: String) -> Command {
        let own = table(lake, &self.name);
        match &self.form {
            Form::Reader { schema, table, columns } => {
                let arguments = sql::list(login.arguments(schema, table));
                let definition = Box::new(TableDefinition {
                    elements: columns.clone(),
                    engine: Some(format!("PostgreSQL({arguments})")),
                    ..TableDefinition::default()
                });
                Command::CreateTable { table: own, definition, comment, must_be_new: false }
            }
            Form::View(query) => {
                let query = (**query).clone().into();
                Command::CreateView { view: own, query, comment, reads_as_definer: false }
            }
        }
    }
}
