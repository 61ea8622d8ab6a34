//! TOON, the compact form for agents: keys once, then a line for each row.

use serde_json::Value;
use toon_format::EncodeOptions;

use super::view::{Fields, Part, SUMMARY, View, object};
use super::{Cell, Problem};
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
                let keyed = |row: &Vec<Cell>| {
                    list.columns
                        .iter()
                        .zip(row)
                        .map(|(column, cell)| (column.name, flat(&cell.value)))
                        .collect::<Value>()
                };
                let rows: Value = list.rows.iter().map(keyed).collect();
                encode(Value::from_iter([(list.name, rows), (SUMMARY, list.summary.as_str().into())]))?
            }
            Part::Letters([list, body], letters) => match &letters[..] {
                [only] if view.json.is_object() => encode(letter(only, body))?,
                all => encode(named(list, Value::from_iter(all.iter().map(|each| letter(each, body)))))?,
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

fn encode(mut value: Value) -> Result<String, Problem> {
    defuse(&mut value);
    let encoded = toon_format::encode_object(value, &EncodeOptions::default())
        .map_err(|error| Problem::failed("output", error))?;
    Ok(encoded.trim_end().to_owned())
}

fn defuse(value: &mut Value) {
    match value {
        Value::String(string) if string.contains(text::is_active) => *string = text::inert(string),
        Value::Array(items) => items.iter_mut().for_each(defuse),
        Value::Object(entries) => entries.values_mut().for_each(defuse),
        _ => {}
    }
}
