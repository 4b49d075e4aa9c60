//! What the client sends.

use ontograph_warehouse::{Setting, Statement};

/// A [`Statement`] that was made from a node of the planner's tree. No text can become one.
#[derive(Debug, Clone)]
#[must_use]
pub(crate) struct Request(Statement);

impl<T: sql::Node> From<T> for Request {
    fn from(node: T) -> Self {
        Self(Statement::new(node.to_string()))
    }
}

impl From<Request> for Statement {
    fn from(request: Request) -> Self {
        request.0
    }
}

impl Request {
    pub fn param(self, name: &str, text: impl ToString) -> Self {
        Self(self.0.param(name, text))
    }

    pub fn setting(self, name: &str, value: impl ToString) -> Self {
        Self(self.0.setting(name, value))
    }

    pub fn tuning(self, name: &str, value: impl ToString) -> Self {
        Self(self.0.tuning(name, value))
    }

    pub fn settings(self, settings: Vec<Setting>) -> Self {
        Self(self.0.settings(settings))
    }

    pub fn database(self, name: &str) -> Self {
        Self(self.0.database(name))
    }

    pub fn id(self, query_id: String) -> Self {
        Self(self.0.id(query_id))
    }
}
