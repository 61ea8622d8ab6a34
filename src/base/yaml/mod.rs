//! Reading YAML as people and models really write it: keys in any letter case and with any word
//! separator, numbers where text is meant, and one value where a list is.

mod bounds;
mod spelling;

use serde_yaml::Value;

use crate::base::{name, text};

/// A mapping whose keys have all been recognised.
pub struct Fields(Vec<(&'static str, Value)>);

/// The document in `text`. A number or a flag that is not in its standard spelling stays text.
pub fn parse(text: &str) -> Result<Value, String> {
    let invalid = |cause: &dyn std::fmt::Display| format!("it is not valid YAML: {cause}");
    bounds::check(text).map_err(|cause| invalid(&cause))?;
    let read = serde_yaml::from_str(text).and_then(|first| spelling::restore(text, first));
    // JSON is YAML, but for the pair of escapes in which it may write an emoji.
    let mut value =
        read.or_else(|cause| serde_json::from_str(text).or(Err(cause))).map_err(|cause| invalid(&cause))?;
    value.apply_merge().map_err(|cause| invalid(&cause))?;
    Ok(value)
}

/// `value` on one line: as JSON, which is YAML too, or bare if it is plain words that mean the same.
pub fn inline(value: &impl serde::Serialize) -> String {
    let json = text::inert_json(serde_json::to_string(value).unwrap_or_default());
    let is_plain = |text: &&str| {
        text.starts_with(|c: char| c.is_ascii_alphabetic())
            && !text.ends_with(' ')
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" _-./".contains(&byte))
            && !["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
                .iter()
                .any(|word| word.eq_ignore_ascii_case(text))
    };
    let bare = json.strip_prefix('"').and_then(|text| text.strip_suffix('"')).filter(is_plain);
    bare.map(str::to_owned).unwrap_or(json)
}

/// The items of a list, or the one value that stands for it.
pub fn items(value: Value) -> Vec<Value> {
    let mut items = if let Value::Sequence(items) = value { items } else { vec![value] };
    items.retain(|item| !item.is_null());
    items
}

/// A scalar as text. A line with `: ` in it parses as a mapping, and is put back together.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()),
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Number(number) => Some(number.to_string()),
        Value::Mapping(entries) if entries.len() == 1 => {
            entries.iter().find_map(|(key, value)| Some(format!("{}: {}", scalar(key)?, scalar(value)?)))
        }
        _ => None,
    }
}

impl Fields {
    /// Fails on a key that is not `known`, naming the nearest that is.
    pub fn of(value: Value, known: &[&'static str]) -> Result<Self, String> {
        let Value::Mapping(entries) = value else { return Err("expected lines of `key: value`".into()) };
        let bare = |key: &str| {
            key.bytes()
                .filter(|byte| !b"_- ".contains(byte))
                .map(|byte| byte.to_ascii_lowercase())
                .collect::<Vec<_>>()
        };
        let mut fields: Vec<(&'static str, Value)> = Vec::new();
        for (key, value) in entries {
            let given = scalar(&key).unwrap_or_default();
            let Some(key) = known
                .iter()
                .find(|key| **key == given)
                .or_else(|| known.iter().find(|key| bare(key) == bare(&given)))
            else {
                let near = name::nearest(&given, known.iter().copied());
                let help = if near.is_empty() {
                    format!("; the keys are {}", known.join(", "))
                } else {
                    text::suggestion(&near)
                };
                return Err(format!("unknown key \"{}\"{help}", text::clip(&given, 80)));
            };
            if fields.iter().any(|(seen, _)| seen == key) {
                return Err(format!("\"{key}\" is given twice"));
            }
            fields.push((key, value));
        }
        Ok(Self(fields))
    }

    /// As [`Fields::of`], where other keys are another program's and are passed over.
    pub fn among(value: Value, known: &[&'static str]) -> Result<Self, String> {
        let mut value = if value.is_null() { Value::Mapping(Default::default()) } else { value };
        if let Some(entries) = value.as_mapping_mut() {
            entries.retain(|key, _| {
                known.iter().any(|known| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(known)))
            });
        }
        Self::of(value, known)
    }

    /// The value of `key`, or null.
    pub fn take(&mut self, key: &str) -> Value {
        self.0
            .iter_mut()
            .find(|(name, _)| *name == key)
            .map(|(_, value)| std::mem::take(value))
            .unwrap_or_default()
    }

    /// Takes a key that holds one value.
    pub fn text(&mut self, key: &str) -> Result<Option<String>, String> {
        match self.take(key) {
            Value::Null => Ok(None),
            value => Ok(Some(scalar(&value).ok_or_else(|| format!("\"{key}\" must be a single value"))?)
                .filter(|text| !text.is_empty())),
        }
    }

    /// Takes a list, for which one value may stand.
    pub fn list(&mut self, key: &str) -> Result<Vec<String>, String> {
        let texts: Option<Vec<String>> = items(self.take(key)).iter().map(scalar).collect();
        let mut texts = texts.ok_or_else(|| format!("\"{key}\" must be a list of lines"))?;
        texts.retain(|text| !text.is_empty());
        Ok(texts)
    }

    /// Takes a whole number.
    pub fn number(&mut self, key: &str) -> Result<Option<usize>, String> {
        self.text(key)?
            .map(|text| text.parse().map_err(|_| format!("\"{key}\" must be a whole number")))
            .transpose()
    }

    /// Takes a yes or a no.
    pub fn flag(&mut self, key: &str) -> Result<Option<bool>, String> {
        self.text(key)?
            .map(|word| text::yes_or_no(&word).ok_or_else(|| format!("\"{key}\" must be true or false")))
            .transpose()
    }

    /// One of a fixed set of words.
    pub fn word<W: name::Word>(&mut self, key: &str) -> Result<Option<W>, String> {
        let expected = |given: &str| {
            format!(
                "\"{key}\" is \"{}\", and must be one of {}",
                text::clip(given, 40),
                text::commas(W::ALL.iter().map(|each| each.word()))
            )
        };
        self.text(key)?.map(|given| W::from_word(&given).ok_or_else(|| expected(&given))).transpose()
    }
}
