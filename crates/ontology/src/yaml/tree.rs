//! Text to a tree with positions, with anchors and merge keys resolved. Only this file knows the
//! YAML library.

use std::{collections::HashMap, fmt, sync::Arc};

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Budget, DuplicateKeyPolicy, NonFiniteFloatPolicy, Options, Spanned};

use crate::{Code, Diagnostics, Location};

const MAX_DEPTH: usize = 32;
const MAX_VALUES: usize = 100_000;
const MAX_EXPANDED_BYTES: usize = 8 << 20;

pub(super) struct Node {
    /// A list, a map or an empty value has the location of its key, if it has one.
    pub location: Location,
    pub content: Content,
}

pub(super) enum Content {
    /// What YAML takes it for, and its text as written.
    Scalar(Meaning, String),
    List(Vec<Node>),
    Map(Vec<(Node, Node)>),
}

#[derive(Clone, Copy)]
pub(super) enum Meaning {
    Null,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    Text,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(_, text) => Some(text),
            Content::List(_) | Content::Map(_) => None,
        }
    }

    /// Null by having no text at all, unlike `null` and `~`.
    pub fn is_blank(&self) -> bool {
        self.is_null() && !matches!(self.text(), Some("~" | "null" | "Null" | "NULL"))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Meaning::Null, _))
    }
}

pub(super) fn parse(file: &Arc<str>, text: &str, found: &mut Diagnostics) -> Option<Node> {
    match serde_saphyr::from_str_with_options::<Option<Spanned<Parsed>>>(text, options()) {
        Ok(root) => {
            let content = match root {
                Some(root) => Builder { file, text, found }.node(root).content,
                None => Content::Scalar(Meaning::Null, String::new()),
            };
            Some(Node { location: Location::start_of(file), content })
        }
        Err(error) => {
            report(file, text, &error, found);
            None
        }
    }
}

fn options() -> Options {
    let mut budget = Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.max_nodes = MAX_VALUES;
    budget.max_total_scalar_bytes = MAX_EXPANDED_BYTES;
    // One anchor with many aliases is ordinary here, and the total is bounded below.
    budget.enforce_alias_anchor_ratio = false;
    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = MAX_VALUES;
    options.strict_booleans = true;
    options.leading_zero_numbers_as_strings = true;
    options.non_finite_float_policy = NonFiniteFloatPolicy::AsString;
    // `!deleted` unquoted is a tag, which would otherwise vanish from a filter.
    options.reject_unsupported_tags = true;
    // Repeats are reported here, all of them at once.
    options.duplicate_keys = DuplicateKeyPolicy::PassThrough;
    options.with_snippet = false;
    options
}

fn report(file: &Arc<str>, text: &str, error: &serde_saphyr::Error, found: &mut Diagnostics) {
    use serde_saphyr::Error;

    let location = error.location().map_or(Location::start_of(file), |at| locate(file, at));
    let line = text.lines().nth(location.line.saturating_sub(1)).unwrap_or_default();
    let indented_with_tab = line.trim_start_matches(' ').starts_with('\t');
    let no_break;
    let (code, message, help) = match error.original_error() {
        Error::Budget { .. }
        | Error::AliasReplayLimitExceeded { .. }
        | Error::AliasReplayStackDepthExceeded { .. } => (
            Code::OverLimit,
            format!("the file has more than {MAX_DEPTH} levels or {MAX_VALUES} values"),
            "split or flatten it; an alias counts as all that it stands for",
        ),
        Error::MultipleDocuments { .. } => (
            Code::InvalidYaml,
            "the file holds more than one YAML document".to_owned(),
            "put each document in a file of its own",
        ),
        cause => {
            let cause = cause.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
            let help = if indented_with_tab {
                "indent with spaces, not tabs"
            } else if text.lines().any(|line| line.starts_with("```")) {
                "remove the Markdown fences, the lines that start with three backticks"
            } else if let Some(at) = text.lines().position(has_misplaced_no_break_space) {
                no_break = format!("line {} has a no-break space: type a plain one", at + 1);
                &no_break
            } else if line.contains("[]") && line.contains('{') {
                "between braces, a list type needs quotes: \"int64[]\""
            } else {
                "check the indentation and the brackets, and quote a value that holds `: ` or \
                 starts with punctuation"
            };
            (Code::InvalidYaml, format!("this is not valid YAML: {cause}"), help)
        }
    };
    found.error(code, &location, message, help);
}

/// Text pasted from a web page has them, and YAML does not take them for spaces.
fn has_misplaced_no_break_space(line: &str) -> bool {
    line.trim_start_matches([' ', '-']).starts_with('\u{a0}') || line.contains(":\u{a0}")
}

fn locate(file: &Arc<str>, at: serde_saphyr::Location) -> Location {
    let size = |number| usize::try_from(number).unwrap_or_default();
    Location {
        file: file.clone(),
        line: size(at.line()).max(1),
        column: size(at.column()).max(1),
        length: size(at.span().len()),
    }
}

struct Builder<'a> {
    file: &'a Arc<str>,
    text: &'a str,
    found: &'a mut Diagnostics,
}

impl Builder<'_> {
    fn node(&mut self, parsed: Spanned<Parsed>) -> Node {
        let content = match parsed.value {
            Parsed::Text(text) => Content::Scalar(Meaning::Text, text),
            Parsed::Typed(meaning) => Content::Scalar(meaning, self.written(parsed.defined)),
            Parsed::List(items) => {
                Content::List(items.into_iter().map(|item| self.node(item)).collect())
            }
            Parsed::Map(entries) => Content::Map(self.entries(entries)),
        };
        Node { location: locate(self.file, parsed.defined), content }
    }

    fn written(&self, at: serde_saphyr::Location) -> String {
        let text = || {
            let start = usize::try_from(at.span().byte_offset()?).ok()?;
            let length = usize::try_from(at.span().byte_len()?).ok()?;
            self.text.get(start..start + length)
        };
        text().unwrap_or_default().to_owned()
    }

    fn entries(&mut self, parsed: Vec<(Spanned<Parsed>, Spanned<Parsed>)>) -> Vec<(Node, Node)> {
        let mut lines = HashMap::new();
        let mut entries = Vec::new();
        for (key, value) in parsed {
            let (mut key, mut value) = (self.node(key), self.node(value));
            if let Content::Scalar(meaning @ Meaning::Null, _) = &mut key.content {
                *meaning = Meaning::Text;
            }
            if let Some(name) = key.text()
                && let Some(first) = lines.insert(name.to_owned(), key.location.line)
            {
                let message = format!("`{name}` is already set on line {first}");
                self.found.error(Code::RepeatedKey, &key.location, message, "keep one of the two");
                continue;
            }
            if value.is_null() || value.text().is_none() {
                value.location = key.location.clone();
            }
            entries.push((key, value));
        }
        entries
    }
}

enum Parsed {
    Text(String),
    Typed(Meaning),
    List(Vec<Spanned<Parsed>>),
    Map(Vec<(Spanned<Parsed>, Spanned<Parsed>)>),
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ParsedVisitor)
    }
}

struct ParsedVisitor;

impl<'de> Visitor<'de> for ParsedVisitor {
    type Value = Parsed;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any YAML value")
    }

    fn visit_unit<E: de::Error>(self) -> Result<Parsed, E> {
        Ok(Parsed::Typed(Meaning::Null))
    }

    fn visit_none<E: de::Error>(self) -> Result<Parsed, E> {
        self.visit_unit()
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Parsed, E> {
        Ok(Parsed::Typed(Meaning::Boolean(value)))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Parsed, E> {
        self.visit_i128(value.into())
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Parsed, E> {
        self.visit_i128(value.into())
    }

    fn visit_i128<E: de::Error>(self, value: i128) -> Result<Parsed, E> {
        Ok(Parsed::Typed(Meaning::Integer(value)))
    }

    fn visit_u128<E: de::Error>(self, value: u128) -> Result<Parsed, E> {
        Ok(Parsed::Typed(Meaning::Float(value as f64)))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Parsed, E> {
        Ok(Parsed::Typed(Meaning::Float(value)))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Parsed, E> {
        Ok(Parsed::Text(value.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Parsed, A::Error> {
        let items = std::iter::from_fn(|| access.next_element().transpose());
        items.collect::<Result<_, _>>().map(Parsed::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Parsed, A::Error> {
        let entries = std::iter::from_fn(|| access.next_entry().transpose());
        entries.collect::<Result<_, _>>().map(Parsed::Map)
    }
}
