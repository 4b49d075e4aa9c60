//! Tells from its name whether a column holds a secret, which a graph should not spread.

use super::names;

/// Wherever they stand in a name.
const SECRETS: [&str; 16] = [
    "password",
    "passwd",
    "pwd",
    "passphrase",
    "passcode",
    "secret",
    "token",
    "credential",
    "salt",
    "otp",
    "totp",
    "jwt",
    "encrypted",
    "ciphertext",
    "cvv",
    "cvc",
];
/// The ends of names that are written as one word, such as `userpassword`.
const JOINED: [&str; 7] =
    ["password", "passwordhash", "secret", "token", "apikey", "privatekey", "secretkey"];
/// What makes a secret of the word after it.
const PAIRS: [(&[&str], &[&str]); 4] = [
    (
        &[
            "api",
            "private",
            "access",
            "auth",
            "encryption",
            "signing",
            "session",
            "license",
            "master",
            "recovery",
            "activation",
            "reset",
            "ssh",
        ],
        &["key"],
    ),
    (&["recovery", "backup", "reset", "verification", "confirmation", "auth"], &["code"]),
    (&["pass", "pw", "pin", "key", "remember", "reset", "activation"], &["hash", "digest"]),
    (&["connection"], &["string"]),
];
/// A name that ends so says something about a secret, as `token_type` does.
const ABOUT: [&str; 13] = [
    "id",
    "type",
    "kind",
    "name",
    "count",
    "at",
    "on",
    "date",
    "status",
    "scope",
    "expiry",
    "algorithm",
    "enabled",
];
/// Keys that open nothing.
const HARMLESS_KEYS: [&str; 9] =
    ["public", "primary", "foreign", "natural", "sort", "partition", "cache", "idempotency", "row"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Secrecy {
    Open,
    /// Some kind of key. It is a secret unless it identifies a row or refers to one.
    Doubtful,
    Secret,
}

/// Of a column that holds text, a UUID or a document.
pub(super) fn of_text(row_noun: &[String], column: &str) -> Secrecy {
    let mut words = names::singular_words(column);
    let Some(last) = words.last().cloned() else { return Secrecy::Open };
    // In `api_keys`, the column `key` is the API key.
    if words.len() == 1 && ["key", "value", "code", "hash", "digest"].contains(&last.as_str()) {
        let is_of_secret = row_noun.last().is_some_and(|it| SECRETS.contains(&it.as_str()));
        return match is_of_secret || has_pair(row_noun) || has_pair(&[row_noun, &words].concat()) {
            true => Secrecy::Secret,
            false => Secrecy::Open,
        };
    }
    if words.len() > 1 && ABOUT.contains(&last.as_str()) {
        return Secrecy::Open;
    }
    let is_secret = |word: &String| {
        SECRETS.contains(&word.as_str()) || JOINED.iter().any(|end| word.ends_with(end))
    };
    if words.iter().any(is_secret) || has_pair(&words) || of_number(column) == Secrecy::Secret {
        return Secrecy::Secret;
    }
    words.pop();
    match words.last() {
        Some(kind) if last == "key" && !HARMLESS_KEYS.contains(&kind.as_str()) => Secrecy::Doubtful,
        _ => Secrecy::Open,
    }
}

/// Most numbers with such names are counts, as `input_tokens` is.
pub(super) fn of_number(column: &str) -> Secrecy {
    let words = names::words(column);
    let is_code = |it: &String| ["pin", "otp", "cvv", "cvc", "passcode"].contains(&it.as_str());
    match words.last().is_some_and(is_code) {
        true => Secrecy::Secret,
        false => Secrecy::Open,
    }
}

fn has_pair(words: &[String]) -> bool {
    words.iter().zip(words.iter().skip(1)).any(|(first, second)| {
        PAIRS.iter().any(|it| it.0.contains(&first.as_str()) && it.1.contains(&second.as_str()))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_a_secret() {
        let secrets = "users.encrypted_password users.PasswordHash users.passwordhash users.apiKey \
            users.reset_password_token users.otp_backup_codes users.pin api_keys.key \
            access_tokens.value sessions.key hooks.client_secret users.remember_digest";
        let open = "users.token_type users.secretary users.public_key users.api_key_id \
            settings.key settings.value countries.code users.postal_code commits.hash";
        let doubtful = "accounts.stripe_key issues.project_key";
        for (columns, expected) in
            [(secrets, Secrecy::Secret), (open, Secrecy::Open), (doubtful, Secrecy::Doubtful)]
        {
            for (table, column) in columns.split(' ').filter_map(|it| it.split_once('.')) {
                assert_eq!(of_text(&names::row_noun(table), column), expected, "{table}.{column}");
            }
        }
    }
}
