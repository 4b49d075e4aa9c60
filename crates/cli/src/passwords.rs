//! Keeps the password of a URL on the command line out of errors, wherever the URL was put.

use std::ffi::OsString;

const HIDDEN: &str = "***";

/// The program's arguments, each without its password.
pub fn hidden_arguments() -> impl Iterator<Item = OsString> {
    std::env::args_os().map(|argument| {
        let text = argument.to_string_lossy().into_owned();
        match text.split_once("://") {
            Some((start, rest)) => format!("{start}://{}", hidden(rest)).into(),
            None => argument,
        }
    })
}

/// Hides them where `message` repeats an argument.
pub fn hide_in(mut message: String) -> String {
    for argument in std::env::args_os() {
        if let Some((_, rest)) = argument.to_string_lossy().split_once("://") {
            message = message.replace(&format!("://{rest}"), &format!("://{}", hidden(rest)));
        }
    }
    message
}

/// Takes what follows a URL's `://`. It need not be valid, so a password may hold any character.
fn hidden(url: &str) -> String {
    let option =
        ["?password=", "&password="].iter().filter_map(|it| Some(url.find(it)? + it.len()));
    let url = option.min().map_or(url.into(), |at| format!("{}{HIDDEN}", &url[..at]));
    let login =
        url.rsplit_once('@').and_then(|(login, rest)| Some((login.split_once(':')?.0, rest)));
    login.map_or_else(|| url.clone(), |(user, rest)| format!("{user}:{HIDDEN}@{rest}"))
}
