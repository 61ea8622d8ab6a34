//! Whether a merged file is well formed, and the commas of JSON.

use std::collections::HashSet;

use jsonc_parser::ast;
use serde::Deserialize;

use crate::base::text::without_bom;
use crate::syntax::Source;

/// Whether `text` is well formed, as far as we can read its language. A file of data may not repeat a key.
pub(super) fn parses(path: &str, text: &str) -> bool {
    let text = without_bom(text);
    match path.rsplit('.').next() {
        Some("json") => {
            let tree =
                || jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default()).ok()?.value;
            serde_json::from_str::<serde_json::Value>(text).is_ok()
                && tree().is_some_and(|top| !repeats_a_key(&top))
        }
        Some("toml") => text.parse::<toml::Table>().is_ok(),
        Some("yaml" | "yml") => {
            serde_yaml::Deserializer::from_str(text).all(|each| serde_yaml::Value::deserialize(each).is_ok())
        }
        _ => Source::parse(path, text.into()).is_none_or(|source| source.is_well_formed()),
    }
}

fn repeats_a_key(value: &ast::Value) -> bool {
    match value {
        ast::Value::Array(array) => array.elements.iter().any(repeats_a_key),
        ast::Value::Object(object) => {
            let mut seen = HashSet::new();
            object
                .properties
                .iter()
                .any(|field| !seen.insert(field.name.as_str()) || repeats_a_key(&field.value))
        }
        _ => false,
    }
}

/// The lines of `text` without the comma that ends them.
pub(super) fn without_commas(text: &str) -> String {
    text.replace(",\n", "\n").replace(",\r\n", "\r\n")
}

/// JSON with a comma at the end of each line that needs one.
pub(super) fn with_commas(text: &str) -> String {
    let (mut lines, mut next) = (Vec::new(), "");
    for line in text.split_inclusive('\n').rev() {
        let (own, end) = line.split_at(line.trim_end().len());
        let is_last = next.is_empty() || next.starts_with(['}', ']']);
        let comma = if own.is_empty() || is_last || own.ends_with(['{', '[', ':']) { "" } else { "," };
        lines.push([own, comma, end].concat());
        next = if own.is_empty() { next } else { own.trim_start() };
    }
    lines.into_iter().rev().collect()
}
