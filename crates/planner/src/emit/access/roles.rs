//! The names of a graph's roles.

use super::Tenant;

/// With this suffix, a tenant's role would have the name of another graph's reader role.
const READER: &str = "reader";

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
        format!("{}_{READER}", self.prefix)
    }

    /// Holds the reader role, and by its name tells the filters whose rows to show.
    pub fn tenant(&self, tenant: &Tenant) -> String {
        let (prefix, tenant) = (self.tenant_prefix(), tenant.to_string());
        match tenant != READER && tenant.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-')
        {
            true => format!("{prefix}{tenant}"),
            false => format!("{prefix}_{}", hex::encode(tenant)),
        }
    }

    /// The tenant whose role has this name, which starts with the [prefix](Self::tenant_prefix). Empty if
    /// it is no tenant's.
    pub(super) fn tenant_of(&self, role: &str) -> String {
        let suffix = format!("substring({role}, {})", self.tenant_prefix().len() + 1);
        let plain = format!("extract(if({suffix} = '{READER}', '', {suffix}), '^[A-Za-z0-9-]+$')");
        format!("concat({plain}, unhex(extract({suffix}, '^_([0-9a-f]+)$')))")
    }

    /// Grants nothing. It marks the users who are given each new tenant's role.
    pub fn every_tenant(&self) -> String {
        format!("{}_every_tenant", self.prefix)
    }

    pub fn tenant_prefix(&self) -> String {
        format!("{}_tenant_", self.prefix)
    }
}
