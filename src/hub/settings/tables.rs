//! Settings that are tables of named entries, and the dotted names that reach into them.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::keys::{self, Key};
use super::kinds::{Kind, Table};
use super::{Fault, Shape, require_key};

/// A table whose entries are all of one type. Their names are in lower case.
#[derive(Clone, Debug)]
pub struct Entries<T>(pub BTreeMap<String, T>);

/// An ACP agent under a name of the user's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HarnessEntry {
    /// The line that starts it, for `sh -c`.
    pub acp: String,
}

/// What a model costs, in dollars for a million tokens.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    #[serde(default, deserialize_with = "dollars", skip_serializing_if = "Option::is_none")]
    pub input: Option<f64>,
    /// For input that is read from a cache. It is `input` unless it is given.
    #[serde(default, deserialize_with = "dollars", skip_serializing_if = "Option::is_none")]
    pub cached: Option<f64>,
    #[serde(default, deserialize_with = "dollars", skip_serializing_if = "Option::is_none")]
    pub output: Option<f64>,
}

/// The type of a table's entries.
pub(super) trait Entry: DeserializeOwned + Serialize {
    const EXAMPLE: &'static str;
}

impl Entry for HarnessEntry {
    const EXAMPLE: &'static str = "NAME: {acp: COMMAND}";
}

impl Entry for Price {
    const EXAMPLE: &'static str = "MODEL: {input: 3, cached: 0.3, output: 15}";
}

impl<T: Entry> Kind for Entries<T> {
    const SHAPE: Shape = Shape::Table;

    fn read(given: &Value) -> Result<(Self, Value), String> {
        let expected = |cause: String| format!("lines like `{}` ({cause})", T::EXAMPLE);
        let (_, table) = Table::read(given).map_err(|_| expected("this is no table".into()))?;
        let entries = BTreeMap::deserialize(table).map_err(|cause| expected(cause.to_string()))?;
        let standard = json!(entries);
        Ok((Self(entries), standard))
    }

    fn unset() -> Self {
        Self(BTreeMap::new())
    }
}

/// A number that keeps its spelling, such as `2.50`, is text by now.
fn dollars<'de, D: serde::Deserializer<'de>>(reader: D) -> Result<Option<f64>, D::Error> {
    let given = Value::deserialize(reader)?;
    let amount = given.as_f64().or_else(|| given.as_str()?.trim().parse().ok());
    match amount {
        Some(amount) if amount.is_finite() && amount >= 0.0 => Ok(Some(amount)),
        _ => Err(serde::de::Error::custom(format!("{given} is not an amount of dollars"))),
    }
}

/// A setting, or a part of a table such as `harnesses.mine.acp`.
pub struct Address {
    pub key: &'static Key,
    /// An entry's name, with or without one of its fields. The name may have dots of its own.
    within: Option<String>,
}

impl Address {
    /// What `name` refers to, in any letter case.
    pub fn require(name: &str) -> Result<Self, Fault> {
        let lower = name.trim().to_lowercase();
        let inside = |key: &'static Key| {
            let within = lower.strip_prefix(key.name)?.strip_prefix('.')?;
            (key.shape == Shape::Table && !within.is_empty())
                .then(|| Self { key, within: Some(within.to_owned()) })
        };
        keys::ALL
            .iter()
            .find_map(inside)
            .map_or_else(|| Ok(Self { key: require_key(name)?, within: None }), Ok)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.within.is_none()
    }

    /// This part of `whole`, which is the key's value.
    pub fn pick(&self, whole: Value) -> Value {
        let Some(within) = &self.within else { return whole };
        let field = || within.rsplit_once('.').and_then(|(entry, field)| whole.get(entry)?.get(field));
        whole.get(within).or_else(field).cloned().unwrap_or_default()
    }

    /// The key's value once this part of `whole` is `value`.
    pub(super) fn put(&self, whole: Option<&Value>, value: Value) -> Value {
        let Some(within) = &self.within else { return value };
        let mut table = whole.and_then(Value::as_object).cloned().unwrap_or_default();
        match within.rsplit_once('.') {
            Some((entry, field)) if !value.is_object() => {
                let mut fields = table.get(entry).and_then(Value::as_object).cloned().unwrap_or_default();
                fields.insert(field.to_owned(), value);
                table.insert(entry.to_owned(), fields.into())
            }
            _ => table.insert(within.clone(), value),
        };
        table.into()
    }
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.key.name)?;
        if let Some(within) = &self.within {
            write!(f, ".{within}")?;
        }
        Ok(())
    }
}
