//! Decides which settings a statement is sent with, so that it means the same on every server and
//! under every profile.

mod kinds;
mod profile;

use std::collections::BTreeMap;

use kinds::Kind;
use profile::Profile;

use crate::replica::Route;
use crate::setting::{Need, SAFE_DEFAULTS};
use crate::statement::ProfileUse;
use crate::transport::SILENCE;
use crate::{Error, Statement};

#[derive(Debug)]
pub(crate) struct Session {
    profile: Profile,
    /// The settings that undo the profile.
    resets: BTreeMap<String, String>,
    /// A setting that could not be undone, for which statements are refused.
    obstacle: Option<Error>,
    /// Like `obstacle`, but only [exact](Statement::exact) statements are refused.
    doubt: Option<Error>,
    address: String,
}

impl Session {
    pub async fn negotiate(route: &Route) -> Result<Self, Error> {
        let mut profile = Profile::read(route, &[]).await?;
        let mut overrides = Vec::new();
        // It changes hundreds of settings, too many for a URL.
        if profile.changed("compatibility").is_some() && profile.admits("compatibility", "") {
            overrides.push(("compatibility", ""));
            profile = Profile::read(route, &overrides).await?;
        }
        // These are always sent, since other values cut a result short without an error.
        let cutting = profile.known.iter().filter(|name| name.contains("_overflow_mode"));
        overrides.extend(cutting.map(|name| (name.as_str(), "throw")));
        overrides.extend(SAFE_DEFAULTS.into_iter().chain([("limit", "0")]));
        let mut resets: BTreeMap<String, String> =
            overrides.into_iter().map(|(name, value)| (name.into(), value.into())).collect();

        // Cloud fixes many settings for reasons of its own.
        let [is_reader, is_cloud] =
            ["readonly", "cloud_mode"].map(|it| profile.changed(it).is_some());
        let (mut obstacle, mut doubt) = (None, None);
        for (name, entry) in profile.entries.iter().filter(|(_, entry)| entry.is_changed()) {
            let kind = Kind::of(name, &entry.value);
            let locked = || Error::LockedSetting { name: name.clone(), value: entry.value.clone() };
            if kind != Kind::Operators && entry.admits(&entry.default) {
                resets.insert(name.clone(), entry.default.clone());
            } else if resets.contains_key(name)
                || (kind == Kind::Meaning && !is_reader && !is_cloud)
            {
                obstacle.get_or_insert_with(locked);
            } else if kind == Kind::Meaning && !is_cloud && name != "additional_table_filters" {
                // That filter confines a reader, as a row policy does.
                doubt.get_or_insert_with(locked);
            }
        }
        let is_undone =
            |name: &String| Kind::of(name, "") == Kind::Meaning && profile.changed(name).is_some();
        if obstacle.is_none() && !profile.loses_settings && resets.keys().any(is_undone) {
            obstacle = forced_by_proxy(route, &resets).await?;
        }
        resets.extend(slow_statements_logged(&profile));
        Ok(Self { profile, resets, obstacle, doubt, address: route.link.address() })
    }

    pub fn version(&self) -> &str {
        &self.profile.version
    }

    pub fn knows(&self, setting: &str) -> bool {
        self.profile.known.contains(setting)
    }

    pub fn settings_for(&self, statement: &Statement) -> Result<Vec<(String, String)>, Error> {
        let mut settings = BTreeMap::new();
        if statement.profile != ProfileUse::Kept {
            let doubt =
                self.doubt.as_ref().filter(|_| statement.profile == ProfileUse::WhollyUndone);
            self.obstacle.as_ref().or(doubt).cloned().map_or(Ok(()), Err)?;
            if self.profile.loses_settings {
                return Err(Error::SettingsDropped { address: self.address.clone() });
            }
            settings.clone_from(&self.resets);
        }
        let (tunings, needed): (Vec<_>, Vec<_>) =
            statement.settings.iter().partition(|it| it.need == Need::Tuning);
        let tunings = tunings.into_iter().filter(|it| {
            let own = self.profile.changed(&it.name);
            let is_operators = own.is_some_and(|own| Kind::of(&it.name, own) == Kind::Operators);
            !is_operators && self.profile.admits(&it.name, &it.value)
        });
        let needed =
            needed.into_iter().filter(|it| it.need == Need::Required || self.knows(&it.name));
        settings.extend(tunings.chain(needed).map(|it| (it.name.clone(), it.value.clone())));
        match settings.iter().find(|(name, it)| self.knows(name) && !self.profile.admits(name, it))
        {
            Some((name, value)) => {
                Err(Error::ForbiddenSetting { name: name.clone(), value: value.clone() })
            }
            None => Ok(settings.into_iter().collect()),
        }
    }
}

/// Finds a setting that a proxy adds to each request. It looks like the profile's, but overrides
/// ours.
async fn forced_by_proxy(
    route: &Route,
    resets: &BTreeMap<String, String>,
) -> Result<Option<Error>, Error> {
    let overrides: Vec<_> = resets.iter().map(|(name, it)| (name.as_str(), it.as_str())).collect();
    let profile = Profile::read(route, &overrides).await?;
    let mut kept = resets.keys().filter_map(|name| Some((name, profile.changed(name)?)));
    Ok(kept
        .find(|(name, value)| Kind::of(name, value) == Kind::Meaning)
        .map(|(name, value)| Error::ForcedSetting { name: name.clone(), value: value.into() }))
}

/// After a cut connection, we learn a statement's outcome from the query log. If the profile turns
/// that log down, these settings turn it on for the statements that are slow enough to be cut.
fn slow_statements_logged(profile: &Profile) -> Vec<(String, String)> {
    let (duration, slow) = ("log_queries_min_query_duration_ms", SILENCE.as_millis());
    let logs_less = ["log_queries", "log_queries_probability", "log_queries_min_type"]
        .iter()
        .any(|name| profile.changed(name).is_some_and(|value| value != "QUERY_FINISH"))
        || profile.changed(duration).is_some_and(|it| it.parse().is_ok_and(|it: u128| it > slow));
    let wanted = [
        ("log_queries", "1".to_owned()),
        ("log_queries_probability", "1".into()),
        ("log_queries_min_type", "QUERY_FINISH".into()),
        (duration, slow.to_string()),
    ];
    match logs_less && wanted.iter().all(|(name, value)| profile.admits(name, value)) {
        true => wanted.map(|(name, value)| (name.to_owned(), value)).into(),
        false => Vec::new(),
    }
}
