//! Named questions over the graph's views.

use crate::{Located, PropertyKind};

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NamedQuery {
    /// Its file's stem.
    pub name: String,
    pub description: Option<String>,
    pub parameters: Vec<QueryParameter>,
    /// Refers to a parameter as `{name:Type}`, which the server binds.
    pub sql: String,
    /// The same with its comments, and its place in the file.
    pub written: Located<String>,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct QueryParameter {
    pub name: String,
    pub kind: PropertyKind,
    /// The query reads it as an unsigned integer.
    pub is_unsigned: bool,
    pub description: Option<String>,
    /// As text. Without one, the caller must give a value.
    pub default: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArgumentError {
    #[error("`{query}` has no parameter `{name}`; it has {known}")]
    Unknown { query: String, name: String, known: String },
    #[error("`{query}` needs a value for `{name}`")]
    Missing { query: String, name: String },
    #[error("`{name}` takes a whole number, not `{value}`")]
    NotWhole { name: String, value: String },
    #[error("`{name}` cannot be negative")]
    Negative { name: String },
}

impl QueryParameter {
    /// The value as the server takes it. It would wrap an integer that does not fit, take an empty one
    /// for 0, and refuse a plus sign.
    fn accept<'a>(&self, value: &'a str) -> Result<&'a str, ArgumentError> {
        if self.kind != PropertyKind::Int64 {
            return Ok(value);
        }
        let name = self.name.clone();
        match value.parse::<i64>() {
            Err(_) => Err(ArgumentError::NotWhole { name, value: value.into() }),
            Ok(..0) if self.is_unsigned => Err(ArgumentError::Negative { name }),
            Ok(0) => Ok("0"),
            Ok(_) => Ok(value.trim_start_matches('+')),
        }
    }
}

impl NamedQuery {
    /// Each parameter's name and value: the last that is given, or else its default.
    pub fn arguments<'a>(
        &'a self,
        given: &'a [(String, String)],
    ) -> Result<Vec<(&'a str, &'a str)>, ArgumentError> {
        let declared = || self.parameters.iter().map(|parameter| &parameter.name);
        if let Some((name, _)) = given.iter().find(|(key, _)| declared().all(|it| it != key)) {
            let known: Vec<_> = declared().map(|name| format!("`{name}`")).collect();
            let known = if known.is_empty() { "none".into() } else { known.join(", ") };
            return Err(ArgumentError::Unknown {
                query: self.name.clone(),
                name: name.clone(),
                known,
            });
        }
        let argument = |parameter: &'a QueryParameter| {
            let name = &parameter.name;
            let value = given.iter().rfind(|(given, _)| given == name).map(|(_, value)| value);
            match value.or(parameter.default.as_ref()) {
                None => {
                    Err(ArgumentError::Missing { query: self.name.clone(), name: name.clone() })
                }
                Some(value) => Ok((name.as_str(), parameter.accept(value)?)),
            }
        };
        self.parameters.iter().map(argument).collect()
    }
}
