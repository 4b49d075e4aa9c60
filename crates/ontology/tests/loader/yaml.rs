//! YAML as people save it.

use std::collections::BTreeMap;

use ontograph_ontology::{
    Code, Located,
    yaml::{Value, read},
};
use serde::Deserialize;

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Sample {
    name: String,
    count: u32,
    active: bool,
    tags: Vec<String>,
    labels: BTreeMap<String, String>,
}

fn codes(text: impl AsRef<[u8]>) -> Vec<Code> {
    read::<Sample>("a.yaml", text).unwrap_err().iter().map(|found| found.code).collect()
}

#[test]
fn encodings_and_line_ends_read_alike() {
    let text = "name: |\n  Zoë\n  Ünal\ncount: 3\n";
    let expected = Sample { name: "Zoë\nÜnal\n".to_owned(), count: 3, ..Sample::default() };
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in [
        text.into(),
        text.replace('\n', "\r").into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ] {
        assert_eq!(read::<Sample>("a.yaml", bytes).unwrap(), expected);
    }
}

#[test]
fn other_bytes_are_refused_with_their_line_and_the_remedy() {
    let unmarked = || "name: Zoe\n".encode_utf16();
    for (bytes, line) in [
        (b"count: 3\r\nname: Zo\xEB\n".to_vec(), 2),
        (unmarked().flat_map(u16::to_le_bytes).collect(), 1),
        (unmarked().flat_map(u16::to_be_bytes).collect(), 1),
    ] {
        assert_eq!(codes(&bytes), [Code::InvalidEncoding]);
        let said = read::<Sample>("a.yaml", bytes).unwrap_err().to_string();
        assert!(said.contains(&format!("a.yaml:{line}:")), "{said}");
        assert!(said.contains("save the file as UTF-8"), "{said}");
    }
}

#[test]
fn a_scalar_is_text_as_written_where_text_is_wanted() {
    let written = ["on", "no", "True", "007", "1.10", "0x1F", "1e3", "1_000", ".inf", "2026-01-02"];
    let text = format!(
        "name: é\ntags: [{}]\nlabels: {{ on: 1, null: 2, 01: 3, 1: 4 }}\nactive: yes\ncount: 010",
        written.join(", ")
    );
    let sample: Sample = read("a.yaml", text).unwrap();
    assert_eq!(sample.tags, written);
    assert_eq!(sample.labels.keys().collect::<Vec<_>>(), ["01", "1", "null", "on"]);
    assert_eq!((sample.active, sample.count), (true, 10));
}

#[test]
fn a_value_keeps_every_digit() {
    let value: Value = read("a.yaml", "[0.10000000000000000001, '1', true, ~]").unwrap();
    let number = Value::Number("0.10000000000000000001".to_owned());
    let others = [Value::Text("1".to_owned()), Value::Boolean(true), Value::Null];
    assert_eq!(value, Value::List([number].into_iter().chain(others).collect()));
}

#[test]
fn own_keys_outrank_merged_ones() {
    let text = "a: &a { name: 1.50, count: 1 }\nb: { <<: *a, count: 2 }\nc: { count: 3, <<: *a }";
    let samples: BTreeMap<String, Sample> = read("a.yaml", text).unwrap();
    let read: Vec<_> = samples.values().map(|it| (it.name.as_str(), it.count)).collect();
    assert_eq!(read, [("1.50", 1), ("1.50", 2), ("1.50", 3)]);
}

#[test]
fn an_empty_file_is_an_empty_map() {
    for text in ["", "# nothing\n", "---\n", "tags:\nlabels:\n...\n"] {
        assert_eq!(read::<Sample>("a.yaml", text).unwrap(), Sample::default());
    }
}

#[test]
fn positions_count_characters() {
    let map: BTreeMap<String, Located<String>> = read("a.yaml", "a: b\néé: three").unwrap();
    let at = &map["éé"].location;
    assert_eq!((at.to_string(), at.length), ("a.yaml:2:5".to_owned(), 5));
}

#[test]
fn every_mistake_of_a_file_is_reported() {
    let text = "nmae: a\ncount: -1\nactive: perhaps\ntgas: []\ncount: 2\nlabels: { a: [], b: {} }";
    let (key, value) = (Code::UnknownKey, Code::InvalidValue);
    assert_eq!(codes(text), [key, value, value, key, Code::RepeatedKey, value, value]);
}

#[test]
fn nothing_is_silently_dropped() {
    assert_eq!(codes("name: a\n---\nname: b\n"), [Code::InvalidYaml]);
    assert_eq!(codes("name: !archived AND visible\n"), [Code::InvalidYaml]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let mut aliases = "a0: &a0 [x, x]\n".to_owned();
    for level in 1..25 {
        let below = format!("*a{}, ", level - 1).repeat(9);
        aliases.push_str(&format!("a{level}: &a{level} [{below}]\n"));
    }
    let deep = format!("tags: {}{}", "[".repeat(40), "]".repeat(40));
    for text in [aliases, deep, "- ".repeat(50_000), "#".repeat((1 << 20) + 1)] {
        assert_eq!(codes(text), [Code::OverLimit]);
    }
}

#[test]
fn excerpts_can_be_withheld() {
    let found = read::<Sample>("a.yaml", "password: hunter2").unwrap_err();
    assert!(found.to_string().contains("hunter2"));
    let shown = found.without_excerpts().to_string();
    assert!(shown.contains("a.yaml:1:1") && !shown.contains("hunter2"), "{shown}");
}
