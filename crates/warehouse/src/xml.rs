//! Escapes text for XML.

/// For an element's content or a quoted attribute. A character that XML cannot hold is spelled
/// like `\u{1b}`.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            '"' => escaped += "&quot;",
            // A parser would turn a bare one into a line feed.
            '\r' => escaped += "&#13;",
            _ if is_forbidden(character) => escaped.extend(character.escape_unicode()),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// XML 1.0 cannot hold these, not even as references.
pub fn is_forbidden(character: char) -> bool {
    matches!(character, '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}')
        && !matches!(character, '\t' | '\n' | '\r')
}
