//! TOON, the compact form for agents: keys once, then a line for each row.

use std::borrow::Cow;

use serde_json::Value;
use toon_format::{EncodeOptions, escape_string, is_valid_unquoted_key, needs_quoting};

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
                let keys = Vec::from_iter(list.columns.iter().map(|column| column.name));
                let rows = list.rows.iter().map(|row| row.iter().map(|cell| flat(&cell.value)));
                let summary = encode(named(SUMMARY, list.summary.as_str()))?;
                format!("{}\n{summary}", table(list.name, &keys, rows)?)
            }
            Part::Letters([list, body], letters) => match &letters[..] {
                [only] if view.json.is_object() => encode(letter(only, body))?,
                [(first, _), ..] if letters.iter().all(|(fields, _)| keys(fields).eq(keys(first))) => {
                    let rows = letters.iter().map(|(fields, text)| {
                        let head = fields.iter().map(|(_, cell)| Cow::Borrowed(&cell.value));
                        head.chain([Cow::Owned(text.as_str().into())])
                    });
                    table(list, &Vec::from_iter(keys(first).chain([*body])), rows)?
                }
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

fn keys(fields: &Fields) -> impl Iterator<Item = &'static str> {
    fields.iter().map(|(key, _)| *key)
}

/// A row stays on one line only if each of its values is a scalar.
fn flat(value: &Value) -> Cow<'_, Value> {
    match value {
        Value::Array(items) => {
            Cow::Owned(items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join("; ").into())
        }
        other => Cow::Borrowed(other),
    }
}

/// The encoder copies each row into a map three times over, which would be half the time of a long list.
/// So rows of plain values are joined here.
fn table<'v>(
    name: &str,
    keys: &[&str],
    rows: impl ExactSizeIterator<Item = impl Iterator<Item = Cow<'v, Value>>> + Clone,
) -> Result<String, Problem> {
    let head = Vec::from_iter(
        keys.iter().map(|key| if is_valid_unquoted_key(key) { key.to_string() } else { quoted(key) }),
    );
    let mut out = format!("{name}[{}]{{{}}}:", rows.len(), head.join(","));
    let joined = rows.clone().flat_map(Iterator::enumerate).try_for_each(|(column, value)| {
        out.extend([if column == 0 { "\n  " } else { "," }, &plain(&value)?]);
        Some(())
    });
    if joined.is_some() && rows.len() > 0 {
        return Ok(out);
    }
    let keyed = rows.map(|row| Value::from_iter(keys.iter().copied().zip(row.map(Cow::into_owned))));
    encode(named(name, Value::from_iter(keyed)))
}

fn plain(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(string) if string.contains(text::is_active) => {
            Some(plain_text(&text::inert(string)).into_owned().into())
        }
        Value::String(string) => Some(plain_text(string)),
        Value::Number(number) if number.is_f64() => None,
        Value::Null | Value::Bool(_) | Value::Number(_) => Some(value.to_string().into()),
        Value::Array(_) | Value::Object(_) => None,
    }
}

fn plain_text(text: &str) -> Cow<'_, str> {
    if needs_quoting(text, ',') { quoted(text).into() } else { text.into() }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", escape_string(text))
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_table_is_as_the_encoder_makes_it(text in r#"[-#:,"\\ \t\n\x1b0-9.etrué\[]{0,5}"#, number: i32) {
            let row = [json!(text), json!(number), json!(null), json!(true)];
            let ours = table("rows", &["a", "b", "c", "d / e"], std::iter::repeat_n(row.iter().map(Cow::Borrowed), 2));
            let keyed = json!({"a": text, "b": number, "c": null, "d / e": true});
            prop_assert_eq!(ours.ok().unwrap(), encode(json!({"rows": [keyed, keyed]})).ok().unwrap());
        }
    }
}
