//! Whether a merged file is well formed, and the commas of JSON.

use std::collections::HashSet;

use serde::Deserialize;

use crate::syntax::Source;

/// Whether `text` is well formed, as far as we can read its language. A file of data may not repeat a key.
pub(super) fn parses(path: &str, text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}');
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

fn repeats_a_key(value: &jsonc_parser::ast::Value) -> bool {
    let (mut seen, fields) =
        (HashSet::new(), value.as_object().into_iter().flat_map(|object| &object.properties));
    let mut items = value.as_array().into_iter().flat_map(|array| &array.elements);
    items.any(repeats_a_key)
        || fields.into_iter().any(|field| !seen.insert(field.name.as_str()) || repeats_a_key(&field.value))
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
