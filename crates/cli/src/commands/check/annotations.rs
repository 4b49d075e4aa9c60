//! Findings for programs: plain JSON, and what GitHub and GitLab show beside a changed line.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use ontograph_ontology::{Diagnostic, Diagnostics, Severity};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub fn json(found: &Diagnostics) -> Value {
    let finding = |it: &Diagnostic| {
        let at = it.location.as_ref();
        json!({
            "severity": level(it),
            "code": it.code.as_str(),
            "message": it.message,
            "help": it.help,
            "file": at.map(|at| path(&*at.file)),
            "line": at.map(|at| at.line),
            "column": at.map(|at| at.column),
            "length": at.map(|at| at.length),
        })
    };
    found.iter().map(finding).collect()
}

/// One workflow command. Unescaped, an author's line break could start another.
pub fn github(finding: &Diagnostic) -> String {
    let data = |text: &str| {
        let text = text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
        text.replace(char::is_control, " ")
    };
    let place = finding.location.as_ref().map(|at| {
        let file = data(&path(&*at.file)).replace(':', "%3A").replace(',', "%2C");
        let end = at.column + at.length.saturating_sub(1);
        format!("file={file},line={},col={},endColumn={end},", at.line, at.column)
    });
    let text = data(&format!("{}\nhelp: {}", finding.message, finding.help));
    format!("::{} {}title={}::{text}", level(finding), place.unwrap_or_default(), finding.code)
}

/// A Code Quality report. It needs a path, so a finding without a place gets `folder`.
pub fn gitlab(found: &Diagnostics, folder: &Path) -> Value {
    let mut seen: HashMap<String, usize> = HashMap::new();
    let finding = |it: &Diagnostic| {
        let at = it.location.as_ref();
        let file = at.map_or_else(|| path(folder), |at| path(&*at.file));
        // Without the line, a finding stays the same one when the lines above it change.
        let identity = format!("{file}\0{}\0{}", it.code, it.message);
        let repeat = seen.entry(identity.clone()).and_modify(|count| *count += 1).or_default();
        json!({
            "description": format!("{}; {}", it.message, it.help),
            "check_name": it.code.as_str(),
            "fingerprint": hex::encode(&Sha256::digest(format!("{identity}\0{repeat}"))[..16]),
            "severity": if it.severity == Severity::Error { "major" } else { "minor" },
            "location": { "path": file, "lines": { "begin": at.map_or(1, |at| at.line) } },
        })
    };
    found.iter().map(finding).collect()
}

fn level(finding: &Diagnostic) -> &'static str {
    match finding.severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

/// Both hosts match paths as the repository spells them: relative, and without `./`.
fn path(file: impl AsRef<Path>) -> String {
    let (file, here) = (file.as_ref(), std::env::current_dir().unwrap_or_default());
    let parts = file.strip_prefix(here).unwrap_or(file).components();
    let path: PathBuf = parts.filter(|part| *part != Component::CurDir).collect();
    if path.as_os_str().is_empty() { ".".into() } else { path.display().to_string() }
}
