//! Why access could not be set up, or a tenant's reader was refused.

use std::sync::Arc;

use ontograph_planner::Tenant;
use ontograph_warehouse::EngineError;

#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum AccessError {
    #[error(
        "this server has no role for tenant {tenant} of `{graph}`: either the tenant has no rows, or \
         `ontograph access apply` has not run; to read from the embedded engine, give --data-dir and no --url"
    )]
    NoRole { graph: String, tenant: Tenant },
    #[error(
        "this user does not hold the role `{role}`; log in as a reader, which `ontograph access apply --reader USER` \
         makes; to read from the embedded engine, give --data-dir and no --url"
    )]
    RoleNotHeld { role: String },
    #[error(
        "this user can reach {reach}, so it would not be confined to one tenant; run `ontograph access apply`, and \
         log in as a reader that has no other grants"
    )]
    Privileged { reach: String },
    #[error(
        "this user's session lacks the readers' settings; run `ontograph access apply`, and make `{role}` a default role of the user"
    )]
    NoSettings { role: String },
    #[error(
        "this ontology differs from the graph's in what readers may see; run `ontograph index` or \
         `ontograph migrate` with it first, or name the graph's own with --ontology"
    )]
    OtherRules,
    #[error("the graph's views do not have its rules for tenants yet; run `ontograph index` first")]
    StaleViews,
    #[error(
        "`{user}` is the user who applies access, and as a reader could no longer write; give readers a user of their own"
    )]
    OwnUser { user: String },
    #[error(
        "cannot bring the readers' access up to date, and so stopped: {cause}; give this user the grants \
         that docs/tenants.md lists"
    )]
    Denied { cause: ontograph_warehouse::Error },
    #[error(
        "this ClickHouse cannot store roles or row policies; give a server an `access_control_path`, or \
         use the embedded engine with --data-dir and no --url, where nothing needs applying"
    )]
    NoStorage,
    #[error(
        "on this server a row policy hides a table's rows from all other users, administrators among them; set \
         `access_control_improvements.users_without_row_policies_can_read_rows` to true in its configuration"
    )]
    BlindsOthers,
    #[error(
        "tenants need ClickHouse 25.12 or later: without the setting `{setting}`, a row that moved \
         could stay visible to its former tenant; upgrade the server"
    )]
    OldServer { setting: &'static str },
    #[error(
        "the readers' access would not reach every replica: {finding}; keep users, roles and policies in \
         a `replicated` user directory, as docs/tenants.md shows"
    )]
    NotReplicated { finding: String },
    #[error(
        "a replica has not learned of a new row policy in {seconds} s; check its connection to Keeper, and \
         run `ontograph access apply` again"
    )]
    ReplicaBehind { seconds: u64 },
    #[error("the embedded ClickHouse does not enforce the readers' rules: {finding}")]
    NotEnforced { finding: String },
    #[error(transparent)]
    Engine(Arc<EngineError>),
}
