//! The roles, grants and policies that a server really has.

use std::collections::{BTreeMap, BTreeSet};

use ontograph_planner::Access;
use ontograph_planner::emit::catalog;
use serde::Deserialize;

use crate::client::{Client, Request};
use crate::error::Error;

#[derive(Debug)]
pub(super) struct ActualAccess {
    pub memberships: Vec<Membership>,
    pub privileges: Vec<Privilege>,
    /// Those in the graph's database.
    pub policies: Vec<Policy>,
    pub reader_role: ReaderRole,
}

/// A user and a role may share a name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(super) struct Grantee {
    pub is_user: bool,
    pub name: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Membership {
    #[serde(flatten)]
    pub holder: Grantee,
    pub role: String,
    pub is_default: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Privilege {
    #[serde(flatten)]
    pub holder: Grantee,
    pub action: String,
    pub database: Option<String>,
    pub table: Option<String>,
    pub column: Option<String>,
    /// The last name given is a prefix.
    pub is_prefix: bool,
}

#[derive(Debug, Deserialize)]
pub(super) struct Policy {
    pub table: String,
    /// Whether its filter is the one that the rules give its table.
    pub is_current: bool,
    pub applies_to: Vec<String>,
}

#[derive(Debug, Default, Deserialize)]
pub(super) struct ReaderRole {
    pub has_reader_role: bool,
    /// The reader role's, as far as they cannot be changed.
    pub settings: Vec<(String, String)>,
}

impl ActualAccess {
    pub async fn read(client: &Client, access: &Access) -> Result<Self, Error> {
        let reader_role =
            Request::from(catalog::access::reader_role()).param("reader", access.roles.reader());
        let (memberships, privileges, policies, mut reader_role) = tokio::try_join!(
            client.fetch(catalog::access::memberships()),
            client.fetch(catalog::access::privileges()),
            client.fetch(catalog::access::policies(access)),
            client.fetch(reader_role),
        )?;
        let reader_role = reader_role.pop().unwrap_or_default();
        Ok(Self { memberships, privileges, policies, reader_role })
    }

    /// The roles to which `role` is granted directly.
    pub fn roles_holding(&self, role: &str) -> impl Iterator<Item = &str> {
        let holders = self.memberships.iter().filter(move |it| it.role == role);
        holders.filter(|it| !it.holder.is_user).map(|it| it.holder.name.as_str())
    }

    /// Each holder of a role, with all that it holds directly or through other roles.
    pub fn held_roles(&self) -> BTreeMap<&Grantee, BTreeSet<&str>> {
        let mut direct: BTreeMap<&Grantee, Vec<&str>> = BTreeMap::new();
        for membership in &self.memberships {
            direct.entry(&membership.holder).or_default().push(&membership.role);
        }
        let closure = |roles: &Vec<_>| {
            let (mut held, mut waiting) = (BTreeSet::new(), roles.clone());
            while let Some(role) = waiting.pop() {
                if held.insert(role) {
                    let role = Grantee { is_user: false, name: String::from(role) };
                    waiting.extend(direct.get(&role).into_iter().flatten().copied());
                }
            }
            held
        };
        direct.iter().map(|(holder, roles)| (*holder, closure(roles))).collect()
    }
}
