//! The HTML page. An author's text enters it only as JSON, and its scripts make only text nodes of
//! that.

use super::catalog::Catalog;
use super::{MARK, escape};

const BODY: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPT: &str = concat!(
    include_str!("page/elements.js"),
    include_str!("page/layout.js"),
    include_str!("page/diagram.js"),
    include_str!("page/map.js"),
    include_str!("page/star.js"),
    include_str!("page/views.js"),
    include_str!("page/details.js"),
    include_str!("page/main.js"),
);
/// Forbids the browser to fetch anything, whatever the page holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

pub fn page(catalog: &Catalog) -> Result<String, serde_json::Error> {
    let data = escape::embedded_json(&serde_json::to_string(catalog)?);
    Ok(format!(
        r#"<!doctype html>
{MARK}
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Data model</title>
<style>
{STYLE}</style>
{BODY}<script type="application/json" id="catalog">{data}</script>
<script type="module">
{SCRIPT}</script>
</html>
"#
    ))
}
