//! One SQL statement, with all that travels beside it.

#[derive(Debug, Clone)]
#[must_use]
pub struct Statement {
    sql: String,
    /// In the order given, so that a later value replaces an earlier one.
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) database: Option<String>,
}

impl Statement {
    pub fn new(sql: impl Into<String>) -> Self {
        Self { sql: sql.into(), settings: Vec::new(), database: None }
    }

    /// A ClickHouse setting, for this statement alone.
    pub fn setting(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.settings.push((name.into(), value.to_string()));
        self
    }

    /// The value that the server binds to `{name:Type}`. A scalar's text is taken as it is; an
    /// array, a tuple or a map is written as its SQL literal.
    pub fn param(self, name: impl AsRef<str>, text: impl ToString) -> Self {
        let (name, mut text) = (name.as_ref(), text.to_string());
        if !self.takes_verbatim(name) {
            // The server reads a scalar as it would a field of a TSV file.
            text = text.replace('\\', r"\\").replace('\t', r"\t").replace('\n', r"\n");
        }
        self.setting(format!("param_{name}"), text)
    }

    /// Its `query_id`, by which it can be found and killed.
    pub fn id(self, query_id: impl Into<String>) -> Self {
        self.setting("query_id", query_id.into())
    }

    /// The database of the tables that it names without one.
    pub fn database(mut self, name: impl Into<String>) -> Self {
        self.database = Some(name.into());
        self
    }

    pub fn sql(&self) -> &str {
        &self.sql
    }

    fn takes_verbatim(&self, parameter: &str) -> bool {
        self.sql.split('{').skip(1).filter_map(|rest| rest.split_once(':')).any(|(name, kind)| {
            name.trim() == parameter
                && ["Array", "Tuple", "Map", "Identifier"]
                    .iter()
                    .any(|verbatim| kind.trim_start().starts_with(verbatim))
        })
    }
}

impl From<String> for Statement {
    fn from(sql: String) -> Self {
        Self::new(sql)
    }
}

impl From<&String> for Statement {
    fn from(sql: &String) -> Self {
        Self::new(sql)
    }
}

impl From<&str> for Statement {
    fn from(sql: &str) -> Self {
        Self::new(sql)
    }
}
