//! Named questions over the graph's views.

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NamedQuery {
    /// Its file's stem.
    pub name: String,
    pub description: Option<String>,
    pub parameters: Vec<QueryParameter>,
    /// Refers to a parameter as `{name:Type}`, which the server binds.
    pub sql: String,
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct QueryParameter {
    pub name: String,
    pub kind: crate::PropertyKind,
    pub description: Option<String>,
    /// As text. Without one, the caller must give a value.
    pub default: Option<String>,
}
