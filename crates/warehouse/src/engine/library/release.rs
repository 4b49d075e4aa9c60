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
    pub pin: Pin,
}

pub struct Pin {
    pub archive_bytes: u64,
    pub library_bytes: u64,
    pub library_sha256: String,
}

impl Release {
    pub fn for_this_machine() -> Result<Self, EngineError> {
        Self::for_platform(OS, ARCH)
    }

    /// The library runs with the user's rights, so none is offered whose hash we do not know.
    pub fn for_platform(os: &'static str, architecture: &'static str) -> Result<Self, EngineError> {
        if (os, architecture) != ("linux", "x86_64") {
            return Err(EngineError::Platform { os, architecture, version: VERSION });
        }
        Ok(Self {
            name: format!("libchdb-{VERSION}-linux-x86_64"),
            npm: "npm".into(),
            package: format!("@chdb/lib-linux-x64-gnu@{NPM_VERSION}"),
            url: format!("{RELEASES}/v{VERSION}/linux-x86_64-libchdb.tar.gz"),
            pin: Pin {
                archive_bytes: 177_817_999,
                library_bytes: 566_330_096,
                library_sha256: "36ad4e999882821ef13cf2d0f52c93f48e6ee1b4498b35a201c23ce4b8d15bf5"
                    .into(),
            },
        })
    }
}
