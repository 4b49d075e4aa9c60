//! Lengths of time, as people write and read them.

use std::time::Duration;

/// Such as `30s` or `1h 30m`. A bare number is seconds.
pub fn parse(text: &str) -> Result<Duration, String> {
    match text.trim().parse() {
        Ok(seconds) => Ok(Duration::from_secs(seconds)),
        Err(_) => humantime::parse_duration(text)
            .map_err(|_| "write a length of time, such as 30s, 5m or 2h".into()),
    }
}

/// In whole seconds.
pub fn show(duration: Duration) -> String {
    humantime::format_duration(Duration::from_secs(duration.as_secs())).to_string()
}
