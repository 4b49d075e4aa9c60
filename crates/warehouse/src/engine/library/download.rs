//! Gets the library's archive through npm, which knows the user's mirrors, or else from GitHub.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{FetchProgress, Listener, Release, save};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const BODY_TIMEOUT: Duration = Duration::from_secs(3600);

pub fn archive(release: &Release, scratch: &Path, progress: Listener) -> Result<PathBuf, String> {
    let npm_failure = match through_npm(release, scratch, progress) {
        Ok(archive) => return Ok(archive),
        Err(error) if error.kind() == io::ErrorKind::NotFound => "npm is not installed".into(),
        Err(error) => format!("npm failed ({error})"),
    };
    let url = &release.url;
    over_http(url, scratch, progress).map_err(|error| format!("{npm_failure}, and {url}: {error}"))
}

fn through_npm(release: &Release, scratch: &Path, progress: Listener) -> io::Result<PathBuf> {
    // A cache of its own shows how much has arrived, and leaves no second copy behind.
    let (cache, log) = (scratch.join("npm-cache"), scratch.join("npm.log"));
    let mut npm = Command::new(&release.npm)
        .args(["pack", &release.package, "--ignore-scripts", "--no-update-notifier"])
        .args(["--loglevel=error", "--fetch-retries=1", "--cache"])
        .arg(&cache)
        .current_dir(scratch)
        .env_remove("ONTOGRAPH_PASSWORD")
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(File::create(&log)?)
        .spawn()?;

    let total = release.pin.archive_bytes;
    let status = loop {
        let done = bytes_under(&cache).min(total);
        progress(FetchProgress::Downloading { done, total: Some(total) });
        match npm.try_wait()? {
            Some(status) => break status,
            None => std::thread::sleep(Duration::from_millis(100)),
        }
    };
    if !status.success() {
        // Its further lines can hold a registry's address with a token in it.
        let log = fs::read_to_string(log).unwrap_or_default();
        let code = log.lines().find_map(|line| Some(line.split_once(" code ")?.1.to_owned()));
        return Err(io::Error::other(code.unwrap_or_else(|| status.to_string())));
    }
    fs::read_dir(scratch)?
        .flatten()
        .map(|entry| entry.path())
        .find(|path| path.extension().is_some_and(|extension| extension == "tgz"))
        .ok_or_else(|| io::Error::other("it wrote no archive"))
}

fn bytes_under(path: &Path) -> u64 {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| bytes_under(&entry.path())).sum(),
        Err(_) => fs::metadata(path).map_or(0, |file| file.len()),
    }
}

fn over_http(url: &str, scratch: &Path, progress: Listener) -> Result<PathBuf, ureq::Error> {
    let response = ureq::get(url)
        .config()
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_recv_body(Some(BODY_TIMEOUT))
        .build()
        .call()?;
    let body = response.into_body();
    let total = body.content_length();
    let archive = scratch.join("release.tar.gz");
    save(body.into_reader(), &archive, |done| {
        progress(FetchProgress::Downloading { done, total })
    })?;
    Ok(archive)
}
