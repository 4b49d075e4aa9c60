//! Cuts a server's exception down to the line that a person needs.

const LONGEST_MESSAGE: usize = 600;

/// What follows these repeats the statement, or describes the server's internals.
const NOISE: &[&str] = &[
    " in scope ",
    " In scope ",
    " while processing query",
    " While processing ",
    ": while executing '",
    ": While executing ",
    " Expected one of:",
    "Stack trace",
    " (version ",
];

pub struct Exception {
    pub code: u32,
    pub message: String,
}

impl Exception {
    /// Reads `Code: 60. DB::Exception: … (UNKNOWN_TABLE) (version …)`.
    pub fn parse(text: &str) -> Option<Self> {
        let (_, rest) = text.split_once("Code: ")?;
        let digits = rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len());
        let code = rest[..digits].parse().ok()?;
        // The second is how a library's error comes, such as one from PostgreSQL.
        match rest.split_once("Exception: ").or_else(|| rest.split_once("e.what() = ")) {
            Some((_, description)) => Some(Self { code, message: shorten(description) }),
            // Only the header arrived.
            None if digits == rest.len() => Some(Self { code, message: "no details".into() }),
            None => None,
        }
    }
}

fn shorten(description: &str) -> String {
    let first_line = description.lines().next().unwrap_or_default();
    let end = NOISE.iter().filter_map(|noise| first_line.find(noise)).min();
    let mut message = trim(&first_line[..end.unwrap_or(first_line.len())]).to_owned();

    if message.starts_with("Syntax error") {
        // After the position comes the rest of the statement.
        if let Some(position) = message.find("): ") {
            message.truncate(position + 1);
        }
    }
    message = one_line(&message, LONGEST_MESSAGE);

    let hints = [
        between(description, "Maybe you meant", "]").map(|names| format!("{names}]")),
        between(description, "(at row ", ")").map(|row| row.replacen('(', "", 1)),
        description.lines().find(|line| line.contains("ERROR: ")).map(|line| one_line(line, 200)),
    ];
    for hint in hints.into_iter().flatten() {
        if !message.contains(&hint) {
            message = format!("{message}. {}", one_line(&hint, 200));
        }
    }
    message
}

/// From the first marker up to, and without, the second.
fn between<'a>(text: &'a str, from: &str, to: &str) -> Option<&'a str> {
    let rest = &text[text.find(from)?..];
    Some(&rest[..rest.find(to)?])
}

/// Drops the error's symbolic name and the punctuation that a cut leaves.
fn trim(text: &str) -> &str {
    let is_symbol = |name: &str| name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_');
    let text = match text.trim_end().strip_suffix(')').and_then(|text| text.rsplit_once(". (")) {
        Some((before, name)) if is_symbol(name) => before,
        _ => text,
    };
    text.trim_end_matches([' ', '.', ':', ','])
}

pub fn one_line(text: &str, longest: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(longest) {
        line.truncate(end);
        line.push('…');
    }
    line
}
