//! Escapes an author's text for each place in which a page shows it.

/// JSON that can stand in a `<script>` element, which only a `<` could end.
pub fn embedded_json(json: &str) -> String {
    json.replace('<', "\\u003c")
}

/// One line of Markdown, which is safe in a paragraph, a heading and a table's cell.
pub fn markdown(text: &str) -> String {
    let characters = one_line(text);
    // What follows leading digits could start a list or a rule.
    let start = characters.iter().take_while(|it| it.is_ascii_digit()).count();
    let escaped = characters.iter().enumerate().map(|(position, &character)| match character {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '|' => "&#124;".into(),
        '_' if is_inside_word(&characters, position) => "_".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '~' | '$' | '#' => format!("\\{character}"),
        '-' | '+' | '=' | '.' | ')' if position == start => format!("\\{character}"),
        _ => character.to_string(),
    });
    escaped.collect()
}

/// The same, in a fixed-width font. Backticks cannot protect all text in a table.
pub fn code(text: &str) -> String {
    let line: String = one_line(text).into_iter().collect();
    if line.is_empty() || line.contains(['`', '|', '<', '\\']) {
        format!("<code>{}</code>", markdown(text))
    } else {
        format!("`{line}`")
    }
}

/// Code that may be long SQL, which is then folded so that it does not stretch its table.
pub fn expression(text: &str) -> String {
    if !text.trim().contains('\n') && text.chars().count() <= 300 {
        return code(text);
    }
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let start = code(&words.chars().take(24).chain(['…']).collect::<String>());
    let lines = text.trim().lines().map(|line| {
        "&nbsp;".repeat(line.chars().take_while(|it| *it == ' ').count()) + &markdown(line)
    });
    let lines = lines.collect::<Vec<_>>().join("<br>");
    format!("<details><summary>{start}</summary><code>{lines}</code></details>")
}

/// What goes between the quotes of a Mermaid label. Even a space is written as its number, since
/// Mermaid obeys `direction LR` wherever it stands.
pub fn mermaid(text: &str) -> String {
    let characters = one_line(text);
    let escaped = characters.iter().enumerate().map(|(position, &character)| {
        let is_plain = character == '_' && is_inside_word(&characters, position);
        if is_plain || character.is_alphanumeric() {
            character.to_string()
        } else {
            format!("#{};", u32::from(character))
        }
    });
    if characters.is_empty() { "#32;".into() } else { escaped.collect() }
}

fn one_line(text: &str) -> Vec<char> {
    let text = text.replace(char::is_control, " ");
    text.trim().chars().collect()
}

/// An underscore there starts no emphasis.
fn is_inside_word(characters: &[char], position: usize) -> bool {
    let neighbours = [position.checked_sub(1), position.checked_add(1)];
    neighbours
        .iter()
        .all(|at| at.and_then(|at| characters.get(at)).is_some_and(|it| it.is_alphanumeric()))
}
