//! The XML files that ClickHouse reads as it starts.

use std::fs;

use sha2::{Digest, Sha256};

use super::error::At;
use super::folder::Folder;
use super::{EngineError, EngineOptions};
use crate::Secret;
use crate::xml::escape;

pub const ADMINISTRATOR: &str = "admin";
/// The engine's `displayName()` is this and the id of the machine's boot. While that stays the same,
/// no power cut can have lost a write.
pub const BOOT_PREFIX: &str = "ontograph, boot ";
pub const FILE: &str = "config.xml";
/// ClickHouse merges this folder's files into `FILE`, which a restart writes anew.
const ADDITIONS_FOLDER: &str = "config.d";

#[derive(Debug, Clone, Default)]
pub struct EngineUser {
    /// Letters, digits and underscores.
    pub name: String,
    pub password: Secret,
    /// Statements without their `TO`, such as `GRANT SELECT ON lake.*`.
    pub grants: Vec<String>,
    /// The user's profile, as names and values.
    pub settings: Vec<(String, String)>,
    /// More of the profile, which the user cannot change.
    pub fixed_settings: Vec<(String, String)>,
}

pub fn write(
    folder: &Folder,
    options: &EngineOptions,
    password: &Secret,
) -> Result<(), EngineError> {
    write_server(folder, options.port.unwrap_or(0))?;
    let additions = folder.path().join(ADDITIONS_FOLDER);
    fs::create_dir_all(&additions).at(&additions)?;
    folder.write(
        &format!("{ADDITIONS_FOLDER}/options.xml"),
        &format!("<clickhouse>{}</clickhouse>\n", options.server_xml),
    )?;
    folder.write("users.xml", &users(password, options)?)
}

pub fn write_server(folder: &Folder, port: u16) -> Result<(), EngineError> {
    folder.write(FILE, &server(port))
}

fn server(port: u16) -> String {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id");
    let name = boot.map(|id| format!("{BOOT_PREFIX}{}", escape(id.trim())));
    let name = name.as_deref().unwrap_or("ontograph");
    format!(
        "<clickhouse>
  <listen_host>127.0.0.1</listen_host>
  <http_port>{port}</http_port>
  <users_config>users.xml</users_config>
  <display_name>{name}</display_name>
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
fn users(password: &Secret, options: &EngineOptions) -> Result<String, EngineError> {
    let mut accounts =
        account(ADMINISTRATOR, password, "default", "<access_management>1</access_management>");
    let (mut profiles, mut roles) = (profile("default", &options.settings, &[])?, String::new());
    for user in &options.users {
        check_name(&user.name)?;
        let name = format!("of_{}", user.name);
        profiles += &profile(&name, &user.settings, &user.fixed_settings)?;
        accounts += &account(&user.name, &user.password, &name, &grants(&user.grants));
    }
    for role in &options.roles {
        check_name(role)?;
        roles += &format!("    <{role}>{}</{role}>\n", grants([""; 0]));
    }
    Ok(format!(
        "<clickhouse>
  <profiles>
    <boot><max_sessions_for_user>1</max_sessions_for_user></boot>
{profiles}  </profiles>
  <roles>
{roles}  </roles>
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

pub fn profile(
    name: &str,
    settings: &[(String, String)],
    fixed_settings: &[(String, String)],
) -> Result<String, EngineError> {
    let (mut values, mut constraints) = (String::new(), String::new());
    for (setting, value) in settings.iter().chain(fixed_settings) {
        check_name(setting)?;
        values += &format!("      <{setting}>{}</{setting}>\n", escape(value));
    }
    for (setting, _) in fixed_settings {
        constraints += &format!("<{setting}><readonly/></{setting}>");
    }
    Ok(format!(
        "    <{name}>
{values}      <constraints>{constraints}</constraints>
    </{name}>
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
