//! Tenants, and the names of a graph's roles.

use std::fmt;
use std::num::NonZeroU64;
use std::str::FromStr;

/// The first segment of a path. It is never 0: `0/` holds the rows that have no owner.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tenant(NonZeroU64);

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("a tenant is the first segment of a path: a whole number above 0")]
pub struct InvalidTenant;

impl TryFrom<u64> for Tenant {
    type Error = InvalidTenant;

    fn try_from(id: u64) -> Result<Self, InvalidTenant> {
        NonZeroU64::new(id).map(Self).ok_or(InvalidTenant)
    }
}

impl FromStr for Tenant {
    type Err = InvalidTenant;

    fn from_str(text: &str) -> Result<Self, InvalidTenant> {
        text.parse().map(Self).map_err(|_| InvalidTenant)
    }
}

impl fmt::Display for Tenant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Roles belong to the whole server, so their names hold the graph's.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Roles {
    prefix: String,
}

impl Roles {
    pub fn of_graph(database: &str) -> Self {
        // The engine's configuration takes a role's name as an XML tag.
        let plain = |byte: u8| match byte.is_ascii_alphanumeric() || byte == b'_' {
            true => char::from(byte).to_string(),
            false => format!("x{byte:02X}"),
        };
        Self { prefix: format!("ontograph_{}", database.bytes().map(plain).collect::<String>()) }
    }

    /// Holds the grants and the settings, and is what the row policies apply to.
    pub fn reader(&self) -> String {
        format!("{}_reader", self.prefix)
    }

    /// Holds the reader role, and by its name tells the filters whose rows to show.
    pub fn tenant(&self, tenant: Tenant) -> String {
        format!("{}{tenant}", self.tenant_prefix())
    }

    /// Grants nothing. It marks the users who are given each new tenant's role.
    pub fn every_tenant(&self) -> String {
        format!("{}_every_tenant", self.prefix)
    }

    pub fn tenant_prefix(&self) -> String {
        format!("{}_tenant_", self.prefix)
    }
}
