//! TOON, the compact form for agents: keys once, then a line for each row.

use serde_json::Value;
use toon_format::EncodeOptions;

use super::Problem;
use super::view::{Fields, Part, SUMMARY, View, object};
use crate::base::text;

pub fn render(view: &View) -> Result<String, Problem> {
    let mut out = String::new();
    for part in &view.parts {
        let text = match part {
            Part::Fields(fields) => encode(object(fields))?,
            Part::Text(text) => text::inert(text),
            Part::Note(key, text) => encode(named(key, text.as_str()))?,
            Part::Drawing(key, lines) => {
                let plain = lines.iter().map(|line| {
                    line.iter().map(|(_, text)| text.as_str()).collect::<String>().trim_end().to_owned()
                });
                let text = plain.collect::<Vec<_>>().join("\n");
                match key {
                    Some(key) if !text.is_empty() => encode(named(key, text))?,
                    _ => text::inert(&text),
                }
            }
            Part::List(list) => {
                let keys: Vec<_> = list.columns.iter().map(|column| column.name).collect();
                let rows = list.rows.iter().map(|row| row.iter().map(|cell| flat(&cell.value)));
                let summary = encode(named(SUMMARY, list.summary.as_str()))?;
                format!("{}\n{summary}", table(list.name, &keys, rows)?)
            }
            Part::Letters([list, body], letters) => match &letters[..] {
                [only] if view.json.is_object() => encode(letter(only, body))?,
                all => encode(named(list, all.iter().map(|each| letter(each, body)).collect::<Value>()))?,
            },
        };
        if !text.is_empty() {
            out.push_str(&text);
            out.push('\n');
        }
    }
    Ok(out)
}

fn named(key: &str, value: impl Into<Value>) -> Value {
    Value::from_iter([(key, value)])
}

/// The body is one quoted string, which nothing in it can close.
fn letter((fields, body): &(Fields, String), name: &str) -> Value {
    let mut letter = object(fields);
    letter[name] = body.as_str().into();
    letter
}

/// A row stays on one line only if each of its values is a scalar.
fn flat(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("; ").into(),
        other => other.clone(),
    }
}

fn table(
    name: &str,
    keys: &[&str],
    rows: impl Iterator<Item = impl Iterator<Item = Value>>,
) -> Result<String, Problem> {
    let keyed = rows.map(|row| keys.iter().copied().zip(row).collect::<Value>());
    encode(named(name, keyed.collect::<Value>()))
}

fn encode(mut value: Value) -> Result<String, Problem> {
    defuse(&mut value);
    let encoded = toon_format::encode_object(value, &EncodeOptions::default())
        .map_err(|error| Problem::failed("output", error))?;
    Ok(encoded.trim_end().to_owned())
}

fn defuse(value: &mut Value) {
    match value {
        Value::String(string) if string.contains(text::is_active) => *string = text::inert(string),
        Value::Array(items) => {
            for each in items.iter_mut() {
                defuse(each);
            }
        }
        Value::Object(entries) => {
            for each in entries.values_mut() {
                defuse(each);
            }
        }
        _ => {}
    }
}
