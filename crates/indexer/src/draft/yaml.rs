//! Writes the lake's names into YAML, where they must stay text.

/// Plain where that is safe, in double quotes otherwise.
pub fn scalar(text: &str) -> String {
    let keywords = ["null", "true", "false", "yes", "no", "on", "off", "y", "n", "nan", "inf"];
    let is_plain = text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        && !keywords.contains(&text.to_lowercase().as_str());
    if is_plain {
        return text.into();
    }
    format!("\"{}\"", one_line(&text.replace('\\', r"\\").replace('"', "\\\"")))
}

/// The loader takes one pair of backticks off a column's name.
pub(super) fn column(name: &str) -> String {
    match name.starts_with('`') && name.ends_with('`') {
        true => scalar(&format!("`{name}`")),
        false => scalar(name),
    }
}

/// One column, or a list of them.
pub(super) fn columns(names: &[String]) -> String {
    match names {
        [only] => column(only),
        _ => format!("[{}]", names.iter().map(|it| column(it)).collect::<Vec<_>>().join(", ")),
    }
}

/// Escapes what would end a comment, or is not allowed in a file.
pub(super) fn one_line(text: &str) -> String {
    let unprintable = ['\u{2028}', '\u{2029}', '\u{feff}', '\u{fffe}', '\u{ffff}'];
    let escape = |it: char| match it.is_control() || unprintable.contains(&it) {
        true => format!("\\u{:04x}", u32::from(it)),
        false => it.to_string(),
    };
    text.chars().map(escape).collect()
}

#[derive(Default)]
pub(super) struct File(pub String);

impl File {
    pub fn line(&mut self, depth: usize, text: impl AsRef<str>) {
        self.0 += &format!("{}{}\n", "  ".repeat(depth), text.as_ref());
    }

    pub fn comment(&mut self, depth: usize, text: impl AsRef<str>) {
        self.line(depth, format!("# {}", one_line(text.as_ref())));
    }

    pub fn guess(&mut self, depth: usize, text: impl AsRef<str>) {
        self.comment(depth, format!("Guess: {}.", text.as_ref()));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn any_text_reads_back(text in "(?s).{0,8}|[ -~]{0,8}|null|No|~") {
            let mut file = File::default();
            file.comment(0, &text);
            file.line(0, format!("name: {}", scalar(&text)));
            let read: BTreeMap<String, String> =
                ontograph_ontology::yaml::read("a.yaml", file.0.as_bytes()).unwrap();
            prop_assert_eq!(read, BTreeMap::from([("name".to_owned(), text)]));
        }
    }
}
