//! Tells from its name whether a column holds a secret, which a graph should not spread.

use super::names;

/// Wherever they stand in a name.
const SECRETS: [&str; 19] = [
    "password",
    "passwd",
    "pwd",
    "pw",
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
    "dsn",
    "mnemonic",
];
/// Only at a name's end, since `pass_rate` and `cookie_policy` are none.
const LAST: [&str; 5] = ["pass", "cookie", "authorization", "bearer", "sess"];
/// They say nothing by themselves. In `api_keys`, the column `key` is the API key.
const GENERIC: [&str; 7] = ["key", "value", "code", "hash", "digest", "data", "payload"];
/// In a table whose name has one of these, a bare `key`, `code` or `seed` lets its holder in.
const ADMITTING: [&str; 9] = [
    "confirmation",
    "verification",
    "invitation",
    "invite",
    "authorization",
    "oauth",
    "mfa",
    "authenticator",
    "socialapp",
];
/// The ends of names that are written as one word, such as `userpassword`.
const JOINED: [&str; 9] = [
    "password",
    "passwordhash",
    "passhash",
    "userpass",
    "secret",
    "token",
    "apikey",
    "privatekey",
    "secretkey",
];
/// What makes a secret of the word after it.
const PAIRS: [(&[&str], &[&str]); 11] = [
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
    (&["mfa", "factor", "tfa", "fa", "wallet"], &["seed", "code", "key"]),
    (&["connection"], &["string"]),
    (&["security"], &["stamp"]),
    (&["connection", "database", "db", "postgre", "mysql", "redis", "jdbc"], &["url", "uri"]),
    (&["session", "cookie"], &["data", "payload", "value"]),
    (&["authorization", "auth", "cookie"], &["header"]),
    (&["pass", "authorization"], &["word", "code", "key"]),
    (&["pass", "seed", "recovery"], &["phrase"]),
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
    let mut words: Vec<_> =
        names::unnumbered_words(column).iter().map(|it| names::singular(it)).collect();
    let Some(last) = words.last().cloned() else { return Secrecy::Open };
    let is_of_secret = row_noun.last().is_some_and(|it| is_secret(it)) || has_pair(row_noun);
    let is_of_session = row_noun.last().is_some_and(|it| it == "session");
    // Whoever knows a session's or a token's id can often use it.
    if (is_of_secret || is_of_session) && is_own_id(row_noun, column) {
        return Secrecy::Secret;
    }
    let admits = |word: &String| is_secret(word) || ADMITTING.iter().any(|it| is_joined(word, it));
    let is_admitting = match words.concat().as_str() {
        "key" | "code" | "seed" | "devicecode" | "usercode" => row_noun.iter().any(admits),
        "value" => row_noun.last().is_some_and(admits),
        _ => false,
    };
    if is_admitting {
        return Secrecy::Secret;
    }
    if words.len() == 1 && GENERIC.contains(&last.as_str()) {
        return match is_of_secret || has_pair(&[row_noun, &words].concat()) {
            true => Secrecy::Secret,
            false => Secrecy::Open,
        };
    }
    if words.len() > 1 && ABOUT.contains(&last.as_str()) {
        return Secrecy::Open;
    }
    if words.iter().any(|it| is_secret(it))
        || LAST.contains(&last.as_str())
        || has_pair(&words)
        || of_number(column) == Secrecy::Secret
    {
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
    let words = names::unnumbered_words(column);
    let is_code = |it: &String| ["pin", "otp", "cvv", "cvc", "passcode"].contains(&it.as_str());
    match words.last().is_some_and(is_code) {
        true => Secrecy::Secret,
        false => Secrecy::Open,
    }
}

fn is_secret(word: &str) -> bool {
    SECRETS.contains(&word) || JOINED.iter().any(|end| word.ends_with(end))
}

/// As `oauth2` and `emailconfirmation` are with `oauth` and `confirmation`.
fn is_joined(word: &str, part: &str) -> bool {
    word.trim_end_matches(|it: char| it.is_ascii_digit()).ends_with(part)
}

/// As `id`, `sid` and `session_id` are in `sessions`.
fn is_own_id(row_noun: &[String], column: &str) -> bool {
    let is_own = |subject: Vec<String>| row_noun.concat().ends_with(&subject.concat());
    let lower = column.to_lowercase();
    lower == "sid" || (lower.ends_with("id") && names::key_subject(column).is_some_and(is_own))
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
            access_tokens.value sessions.key hooks.client_secret users.remember_digest \
            users.password2 users.token2 users.apikey2 users.api_key_2 users.pin2 users.user_pass \
            users.pass users.hashed_pw visits.session_data calls.authorization_header calls.cookie \
            calls.cookies apps.database_url apps.postgres_uri apps.dsn wallets.mnemonic sessions.id \
            sessions.payload user_sessions.session_id session.sid password_reset_tokens.id \
            oauth_access_tokens.id AccessTokens.ID otp_totp_totpdevice.key users.mfaSeed \
            account_emailconfirmation.key oauth2_provider_grant.code socialaccount_socialapp.key \
            invitations.code users.two_factor_recovery_codes users.two_factor_seed \
            oauth2_provider_devicegrant.device_code oauth_device_grants.user_code \
            verification.value AspNetUsers.SecurityStamp";
        let open = "users.token_type users.secretary users.public_key users.api_key_id \
            settings.key settings.value countries.code users.postal_code commits.hash \
            users.id sessions.code sessions.user_id tokens.name exams.pass_rate sites.cookie_policy users.address2 \
            users.avatar_url events.data ships.compass runs.seed invitations.email token_transfers.value presets.code \
            devices.device_code verification_results.value";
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
