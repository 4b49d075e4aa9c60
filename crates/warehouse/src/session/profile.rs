//! Asks the server which settings it knows, and what the user's profile makes of them.

use std::collections::{BTreeMap, BTreeSet};

use crate::link::Request;
use crate::replica::Route;
use crate::setting::SAFE_DEFAULTS;
use crate::{Error, Statement, version};

const READONLY: u32 = 164;
const SETTING_CONSTRAINT_VIOLATION: u32 = 452;

/// Returns one value, read in a format without options, so that few settings can affect it.
const QUESTION: &str = "
    SELECT concat(
        '[', toJSONString(version()), ',', toJSONString(groupArray(name)), ',',
        toJSONString(groupArrayIf(
            [name, value, default, toString(readonly), ifNull(min, ''), ifNull(max, '')],
            alias_for = '' AND (value != default AND changed OR readonly OR isNotNull(min) OR isNotNull(max))
        )), ']')
    FROM system.settings
    WHERE NOT is_obsolete";

/// A setting of no consequence, which shows whether settings reach the server.
const TRACER: (&str, &str) = ("output_format_pretty_max_rows", "4242");

#[derive(Debug)]
pub struct Profile {
    pub version: String,
    pub known: BTreeSet<String>,
    /// The settings that are changed or constrained.
    pub entries: BTreeMap<String, Entry>,
    /// A proxy takes the settings out of each request.
    pub loses_settings: bool,
}

#[derive(Debug)]
pub struct Entry {
    pub value: String,
    pub default: String,
    is_fixed: bool,
    min: Option<f64>,
    max: Option<f64>,
}

impl Entry {
    pub fn is_changed(&self) -> bool {
        self.value != self.default
    }

    pub fn admits(&self, value: &str) -> bool {
        let is_within = |number: f64| {
            self.min.is_none_or(|min| number >= min) && self.max.is_none_or(|max| number <= max)
        };
        value == self.value || (!self.is_fixed && value.parse().ok().is_none_or(is_within))
    }
}

impl Profile {
    /// The profile as it is under `overrides`.
    pub async fn read(route: &Route, overrides: &[(&str, &str)]) -> Result<Self, Error> {
        let settings = [&SAFE_DEFAULTS, overrides, &[TRACER]].concat();
        match Self::ask(route, &settings).await {
            // The user may not change these settings, so ask without them.
            Err(error) if matches!(error.code(), Some(READONLY | SETTING_CONSTRAINT_VIOLATION)) => {
                let bare = Self::ask(route, overrides).await.map_err(|_| error)?;
                Ok(Self { loses_settings: false, ..bare })
            }
            answer => answer,
        }
    }

    async fn ask(route: &Route, settings: &[(&str, &str)]) -> Result<Self, Error> {
        type Answer = (String, BTreeSet<String>, Vec<[String; 6]>);
        let settings = settings.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let request = Request::new(&Statement::new(QUESTION), settings, "RawBLOB");
        let (body, _) = route.send(request.answered_at_end()).await?.read_to_end().await?;
        let body = String::from_utf8_lossy(&body);
        let answer = serde_json::Deserializer::from_str(&body).into_iter::<Answer>().next();
        let answer = answer.and_then(Result::ok).filter(|(_, known, _)| known.contains("limit"));
        let (version, known, entries) = answer.ok_or_else(|| Error::UnexpectedRows {
            reason: "`system.settings` cannot be read whole; check this user's profile".into(),
        })?;
        version::check(&version)?;
        let entry = |[name, value, default, readonly, min, max]: [String; 6]| {
            let (min, max) = (min.parse().ok(), max.parse().ok());
            (name, Entry { value, default, is_fixed: readonly != "0", min, max })
        };
        let mut entries: BTreeMap<_, _> = entries.into_iter().map(entry).collect();
        let loses_settings = entries.remove(TRACER.0).is_none_or(|it| it.value != TRACER.1);
        Ok(Self { version, known, entries, loses_settings })
    }

    /// Whether the server would take this value.
    pub fn admits(&self, name: &str, value: &str) -> bool {
        self.known.contains(name) && self.entries.get(name).is_none_or(|it| it.admits(value))
    }

    /// The value, if it is not the default.
    pub fn changed(&self, name: &str) -> Option<&str> {
        self.entries.get(name).filter(|it| it.is_changed()).map(|it| it.value.as_str())
    }
}
