//! Whose rows a reader sees.

use std::fmt;
use std::str::FromStr;

/// The most bytes in a tenant's name, which is part of its role's.
const LONGEST: usize = 255;

/// The first segment of a path, or the value of a tenant column. It is never 0: `0/` holds the rows that
/// have no owner.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tenant(String);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error(
    "a tenant is the first segment of a path or the value of a `tenant_column`: a whole number above 0, \
     or text of up to {LONGEST} bytes that is not a path"
)]
pub struct InvalidTenant;

impl Tenant {
    /// As [its path](crate::schema::tenant::path) spells it.
    pub(crate) fn segment(&self) -> String {
        match self.0.as_str() {
            "-" => "%2D".into(),
            "?" => "%3F".into(),
            text => text.replace('%', "%25").replace('/', "%2F"),
        }
    }
}

impl TryFrom<u64> for Tenant {
    type Error = InvalidTenant;

    fn try_from(id: u64) -> Result<Self, InvalidTenant> {
        id.to_string().parse()
    }
}

impl FromStr for Tenant {
    type Err = InvalidTenant;

    fn from_str(text: &str) -> Result<Self, InvalidTenant> {
        // A path is given by mistake, and would silently show nothing.
        let is_of_ids = text.bytes().all(|it| it.is_ascii_digit() || it == b'/');
        let is_path = text.ends_with('/') || (is_of_ids && text.contains('/'));
        let is_valid = (1..=LONGEST).contains(&text.len()) && text != "0" && !is_path;
        is_valid.then(|| Self(text.to_owned())).ok_or(InvalidTenant)
    }
}

impl fmt::Display for Tenant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
