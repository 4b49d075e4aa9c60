//! One SQL statement, with its settings and parameters.

use crate::Setting;

#[derive(Debug, Clone)]
#[must_use]
pub struct Statement {
    pub(crate) sql: String,
    /// In the order given, so that a later value replaces an earlier one.
    pub(crate) settings: Vec<Setting>,
    pub(crate) parameters: Vec<(String, String)>,
    pub(crate) id: Option<String>,
    pub(crate) database: Option<String>,
    pub(crate) http_session: Option<HttpSession>,
    pub(crate) profile: ProfileUse,
}

/// What becomes of the user's profile.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ProfileUse {
    Kept,
    /// A read-only user may keep the settings that they cannot change. No other user may.
    Undone,
    WhollyUndone,
}

/// Holds `SET`, `USE` and temporary tables, on one server and for one statement at a time.
#[derive(Debug, Clone)]
pub(crate) enum HttpSession {
    /// The server opens it, if it has none of this name.
    Any(String),
    /// A server that does not have it refuses the statement, before any of that runs.
    Existing(String),
}

impl Statement {
    pub fn new(sql: impl Into<String>) -> Self {
        Self {
            sql: sql.into(),
            settings: Vec::new(),
            parameters: Vec::new(),
            id: None,
            database: None,
            http_session: None,
            profile: ProfileUse::Undone,
        }
    }

    /// A [required](Setting::required) ClickHouse setting, for this statement alone.
    pub fn setting(self, name: impl Into<String>, value: impl ToString) -> Self {
        self.settings([Setting::required(name, value)])
    }

    /// A setting that only [tunes](Setting::tuning).
    pub fn tuning(self, name: impl Into<String>, value: impl ToString) -> Self {
        self.settings([Setting::tuning(name, value)])
    }

    pub fn settings(mut self, settings: impl IntoIterator<Item = Setting>) -> Self {
        self.settings.extend(settings);
        self
    }

    /// Settings that give way to the statement's own.
    pub fn defaults(mut self, settings: impl IntoIterator<Item = Setting>) -> Self {
        self.settings.splice(..0, settings);
        self
    }

    /// For SQL that a user wrote, which should mean what it does in any other client of theirs.
    pub fn under_users_profile(self) -> Self {
        Self { profile: ProfileUse::Kept, ..self }
    }

    /// For output that another program will read. The statement is refused if the profile fixes a
    /// setting that could change the output, even for a read-only user.
    pub fn exact(self) -> Self {
        Self { profile: ProfileUse::WhollyUndone, ..self }
    }

    /// The value that the server binds to `{name:Type}`. A scalar's text is taken as it is; an
    /// array, a tuple or a map is written as its SQL literal.
    pub fn param(mut self, name: impl AsRef<str>, text: impl ToString) -> Self {
        let (name, mut text) = (name.as_ref(), text.to_string());
        if !self.takes_verbatim(name) {
            // The server reads a scalar as it would a field of a TSV file.
            text = text.replace('\\', r"\\").replace('\t', r"\t").replace('\n', r"\n");
        }
        self.parameters.push((name.into(), text));
        self
    }

    /// Its `query_id`, by which it can be found and killed.
    pub fn id(self, query_id: impl Into<String>) -> Self {
        Self { id: Some(query_id.into()), ..self }
    }

    /// `SET` and `USE` last from one statement to the next of the same `session_id`.
    pub fn in_session(self, session_id: impl Into<String>) -> Self {
        Self { http_session: Some(HttpSession::Any(session_id.into())), ..self }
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
