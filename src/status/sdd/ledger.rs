//! The JSON lines: a project's ledger, and a mission's combat log.

use std::path::Path;

use serde_json::Value;

use super::{Gate, Request};
use crate::hub::{Hub, files};

/// A line that bears on where its mission stands.
pub enum Entry {
    SpecGate(Gate),
    ImplGate(Gate),
    Leash(String),
    Halt,
    /// Any other sign that work went on.
    Progress,
}

/// The entries of `file` in order, each with its mission. A line that names none takes that of the
/// file, which for a shard is called `<mission>.<hash>.jsonl`.
pub(super) fn read(hub: &Hub, file: &Path) -> Vec<(Request, Entry)> {
    let whole = file
        .is_file()
        .then(|| hub.ok_or_warn(files::read_text(file)))
        .flatten()
        .flatten()
        .unwrap_or_default();
    let shard = file.file_stem().map(Path::new).and_then(Path::file_stem).unwrap_or_default();
    let named = |line: Value| {
        let name = Request::KEYS.iter().find_map(|key| field(&line, key));
        Some((Request::new(name.as_deref().or(shard.to_str())?), entry(&line)?))
    };
    whole.split(['\n', '\r']).filter_map(|line| serde_json::from_str(line).ok()).filter_map(named).collect()
}

fn entry(line: &Value) -> Option<Entry> {
    let word = |key| field(line, key).map(|text| text.to_lowercase());
    let gate = || Gate { verdict: field(line, "verdict"), by: field(line, "by") };
    Some(match (word("kind")?.as_str(), word("gate").as_deref()) {
        ("gate", Some("spec")) => Entry::SpecGate(gate()),
        ("gate", Some("impl")) => Entry::ImplGate(gate()),
        ("leash", _) => Entry::Leash(field(line, "leash")?),
        ("halt", _) => Entry::Halt,
        ("gate" | "report" | "correction", _) => Entry::Progress,
        _ => return None,
    })
}

fn field(line: &Value, key: &str) -> Option<String> {
    match line.as_object()?.iter().find(|(name, _)| name.eq_ignore_ascii_case(key))?.1 {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}
