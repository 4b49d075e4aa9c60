//! One value of a text file, as it is written.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Cell {
    Null,
    Bare(String),
    Quoted(String),
    /// A JSON number, boolean, array or object, as it is written.
    Json(String),
}

impl Cell {
    pub fn from_json(json: &str) -> serde_json::Result<Self> {
        Ok(match json {
            "null" => Self::Null,
            string if string.starts_with('"') => Self::Quoted(serde_json::from_str(string)?),
            other => Self::Json(other.into()),
        })
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Null => "",
            Self::Bare(text) | Self::Quoted(text) | Self::Json(text) => text,
        }
    }

    pub fn is_blank(&self) -> bool {
        self.text().trim().is_empty()
    }
}
