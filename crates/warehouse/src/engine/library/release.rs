//! The build of ClickHouse that is embedded, and where its makers publish it.

use std::env::consts::{ARCH, OS};
use std::path::PathBuf;

use crate::EngineError;

const VERSION: &str = "26.7.3";
const NPM_VERSION: &str = "26.7.3-stable.1";
const RELEASES: &str = "https://github.com/chdb-io/chdb-core/releases/download";

pub struct Release {
    /// Names its folder in the cache.
    pub name: String,
    pub npm: PathBuf,
    pub package: String,
    pub url: String,
    /// Known only for builds that we have run.
    pub pin: Option<Pin>,
}

pub struct Pin {
    pub archive_bytes: u64,
    pub library_bytes: u64,
    pub library_sha256: String,
}

impl Release {
    pub fn for_this_machine() -> Result<Self, EngineError> {
        let (package, asset, pin) = match (OS, ARCH) {
            ("linux", "x86_64") => {
                let pin = Pin {
                    archive_bytes: 177_817_999,
                    library_bytes: 566_330_096,
                    library_sha256:
                        "36ad4e999882821ef13cf2d0f52c93f48e6ee1b4498b35a201c23ce4b8d15bf5".into(),
                };
                ("linux-x64-gnu", "linux-x86_64", Some(pin))
            }
            ("linux", "aarch64") => ("linux-arm64-gnu", "linux-aarch64", None),
            ("macos", "x86_64") => ("darwin-x64", "macos-x86_64", None),
            ("macos", "aarch64") => ("darwin-arm64", "macos-arm64", None),
            _ => {
                let reason = format!("there is no build for {OS} on {ARCH}");
                return Err(EngineError::Fetch { reason });
            }
        };
        Ok(Self {
            name: format!("libchdb-{VERSION}-{asset}"),
            npm: "npm".into(),
            package: format!("@chdb/lib-{package}@{NPM_VERSION}"),
            url: format!("{RELEASES}/v{VERSION}/{asset}-libchdb.tar.gz"),
            pin,
        })
    }
}
