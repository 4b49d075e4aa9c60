//! Which releases of ClickHouse are supported.

use crate::{Error, OLDEST_SERVER};

pub fn check(version: &str) -> Result<(), Error> {
    let mut numbers = version.split('.').map_while(|number| number.parse().ok());
    match numbers.next().zip(numbers.next()) {
        Some(release) if release >= OLDEST_SERVER => Ok(()),
        _ => Err(Error::OldServer { version: version.chars().take(40).collect() }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        for recent in ["25.8.2.1", "25.10.1.1", "26.3.1.1", "100.1"] {
            assert!(check(recent).is_ok(), "{recent}");
        }
        for old in ["25.7.9.1", "24.12.1.1", "9.9", "unknown"] {
            assert!(check(old).is_err_and(|it| it.to_string().contains(old)), "{old}");
        }
    }
}
