//! The two XML files that ClickHouse reads as it starts.

use sha2::{Digest, Sha256};

use super::folder::Folder;
use super::{EngineError, EngineOptions};
use crate::Secret;

pub const ADMINISTRATOR: &str = "admin";
pub const FILE: &str = "config.xml";

#[derive(Debug, Clone)]
pub struct EngineUser {
    /// Letters, digits and underscores.
    pub name: String,
    pub password: Secret,
    /// Statements without their `TO`, such as `GRANT SELECT ON lake.*`.
    pub grants: Vec<String>,
}

pub fn write(
    folder: &Folder,
    options: &EngineOptions,
    password: &Secret,
) -> Result<(), EngineError> {
    write_server(folder, options.port.unwrap_or(0))?;
    folder.write("users.xml", &users(password, &options.users)?)
}

pub fn write_server(folder: &Folder, port: u16) -> Result<(), EngineError> {
    folder.write(FILE, &server(port))
}

fn server(port: u16) -> String {
    format!(
        "<clickhouse>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{port}</http_port>
  <users_config>users.xml</users_config>
  <timezone>UTC</timezone>
  <database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
  <query_log>
    <database>system</database>
    <table>query_log</table>
    <ttl>event_date + INTERVAL 7 DAY</ttl>
  </query_log>
</clickhouse>
"
    )
}

/// The engine's own prompt logs in as `default`, which can have no password. The prompt holds that
/// user's only session, which keeps everyone else out.
fn users(password: &Secret, others: &[EngineUser]) -> Result<String, EngineError> {
    let mut accounts =
        account(ADMINISTRATOR, password, "default", "<access_management>1</access_management>");
    for user in others {
        check_name(&user.name)?;
        accounts += &account(&user.name, &user.password, "default", &grants(&user.grants));
    }
    Ok(format!(
        "<clickhouse>
  <profiles>
    <default/>
    <boot><max_sessions_for_user>1</max_sessions_for_user></boot>
  </profiles>
  <users>
    <default>
      <password/>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>boot</profile>
      <grants><query>GRANT SYSTEM LISTEN ON *.*</query></grants>
    </default>
{accounts}  </users>
</clickhouse>
"
    ))
}

/// A name becomes an XML tag.
pub fn check_name(name: &str) -> Result<(), EngineError> {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !is_plain || [ADMINISTRATOR, "default"].contains(&name) {
        return Err(EngineError::UserName { name: name.into() });
    }
    Ok(())
}

pub fn grants(statements: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let query = |statement: &str| format!("<query>{}</query>", escape(statement));
    let queries: String = statements.into_iter().map(|it| query(it.as_ref())).collect();
    // With no grant at all, ClickHouse would give the user every right.
    format!("<grants>{}{queries}</grants>", query("GRANT USAGE ON *.*"))
}

pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

pub fn account(name: &str, password: &Secret, profile: &str, rights: &str) -> String {
    let hash = hex::encode(Sha256::digest(password.expose()));
    format!(
        "    <{name}>
      <password_sha256_hex>{hash}</password_sha256_hex>
      <networks><ip>127.0.0.1</ip></networks>
      <profile>{profile}</profile>
      {rights}
    </{name}>
"
    )
}
