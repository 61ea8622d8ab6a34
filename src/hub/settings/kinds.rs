//! The types that a setting can have, and how each is read from what people write.

use std::time::Duration;

use serde_json::{Map, Value};

use super::Shape;
use crate::base::name::Word;
use crate::base::{text, time};

/// The type of a setting.
pub(super) trait Kind: Sized {
    const SHAPE: Shape = Shape::Single;

    /// The setting and its standard spelling, or what was expected in its place.
    fn read(given: &Value) -> Result<(Self, Value), String>;

    /// What stands for it where it has neither a value nor a default.
    fn unset() -> Self;
}

pub(super) fn normalise<K: Kind>(given: &Value) -> Result<Value, String> {
    K::read(given).map(|(_, standard)| standard)
}

pub(super) fn read_or<K: Kind>(given: Option<Value>, default: Option<&str>) -> K {
    let value = given.or_else(|| default.map(Value::from));
    value.and_then(|value| K::read(&value).ok()).map_or_else(K::unset, |(setting, _)| setting)
}

/// A number with a ceiling. Yes stands for the ceiling, and no for zero.
#[derive(Clone, Copy, Debug)]
pub struct UpTo<const MOST: u32>(pub u32);

/// A number with a floor and a ceiling.
#[derive(Clone, Copy, Debug)]
pub struct Between<const LEAST: u32, const MOST: u32>(pub u32);

/// A number above 0, and at most 1.
#[derive(Clone, Copy, Debug)]
pub struct Fraction(pub f64);

/// Three numbers above 0, each greater than the last.
#[derive(Clone, Copy, Debug)]
pub struct Ladder(pub [u32; 3]);

/// An age, in which a capital `M` is months.
#[derive(Clone, Copy, Debug)]
pub struct Retention(pub Duration);

/// Named entries, whose meaning a higher layer knows. A stronger file replaces them one by one.
#[derive(Clone, Debug)]
pub struct Table(pub Map<String, Value>);

impl Kind for Vec<String> {
    const SHAPE: Shape = Shape::List;

    fn read(given: &Value) -> Result<(Self, Value), String> {
        let items = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        let lines: Option<Self> = items.iter().filter(|item| !item.is_null()).map(scalar).collect();
        standard(lines, "a list of lines (quote one that holds \": \")")
    }

    fn unset() -> Self {
        Self::new()
    }
}

impl Kind for Table {
    const SHAPE: Shape = Shape::Table;

    fn read(given: &Value) -> Result<(Self, Value), String> {
        let entries = given.as_object().ok_or("lines of `name: value`")?;
        let entries: Map<_, _> =
            entries.iter().map(|(name, value)| (name.trim().to_lowercase(), value.clone())).collect();
        Ok((Self(entries.clone()), entries.into()))
    }

    fn unset() -> Self {
        Self(Map::new())
    }
}

impl Kind for String {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        standard(scalar(given), "text (quote it if it holds \": \" or starts with a brace)")
    }

    fn unset() -> Self {
        Self::new()
    }
}

impl Kind for bool {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        standard(scalar(given).and_then(|word| text::yes_or_no(&word.to_lowercase())), "true or false")
    }

    fn unset() -> Self {
        false
    }
}

impl Kind for u32 {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        let (number, spelled) =
            standard(scalar(given).and_then(|word| word.parse::<u64>().ok()), "a whole number")?;
        Ok((number.try_into().unwrap_or(Self::MAX), spelled))
    }

    fn unset() -> Self {
        0
    }
}

impl<const MOST: u32> Kind for UpTo<MOST> {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        let number = u32::read(given).map(|(number, _)| number).ok();
        let number = number.or_else(|| bool::read(given).ok().map(|(yes, _)| u32::from(yes) * MOST));
        let expected = format!("a whole number of at most {MOST}");
        standard(number.filter(|number| *number <= MOST), &expected)
            .map(|(number, spelled)| (Self(number), spelled))
    }

    fn unset() -> Self {
        Self(0)
    }
}

impl<const LEAST: u32, const MOST: u32> Kind for Between<LEAST, MOST> {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        let number = u32::read(given).ok().filter(|(number, _)| (LEAST..=MOST).contains(number));
        let expected = || format!("a whole number from {LEAST} to {MOST}");
        number.map(|(number, spelled)| (Self(number), spelled)).ok_or_else(expected)
    }

    fn unset() -> Self {
        Self(LEAST)
    }
}

impl Kind for Fraction {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        let number = scalar(given).and_then(|word| word.parse::<f64>().ok());
        standard(number.filter(|number| *number > 0.0 && *number <= 1.0), "a number above 0 and at most 1")
            .map(|(number, spelled)| (Self(number), spelled))
    }

    fn unset() -> Self {
        Self(1.0)
    }
}

impl Kind for Ladder {
    const SHAPE: Shape = Shape::List;

    fn read(given: &Value) -> Result<(Self, Value), String> {
        let words = Vec::<String>::read(given).map(|(items, _)| items.join(" ")).unwrap_or_default();
        let numbers: Option<Vec<u32>> =
            words.replace(',', " ").split_whitespace().map(|word| word.parse().ok()).collect();
        match numbers.as_deref() {
            Some(&[a, b, c]) if 0 < a && a < b && b < c => Ok((Self([a, b, c]), [a, b, c].into())),
            _ => Err("three rising whole numbers above 0, such as [2, 4, 6]".into()),
        }
    }

    fn unset() -> Self {
        Self([u32::MAX; 3])
    }
}

impl Kind for Duration {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        length(given, time::span)
    }

    fn unset() -> Self {
        Self::ZERO
    }
}

impl Kind for Retention {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        length(given, time::retention).map(|(age, spelled)| (Self(age), spelled))
    }

    fn unset() -> Self {
        Self(Duration::MAX)
    }
}

impl<W: Word> Kind for W {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        let word = scalar(given).and_then(|word| W::from_word(&word));
        let expected = || format!("one of {}", text::commas(W::ALL.iter().map(|each| each.word())));
        word.map(|word| (word, word.word().into())).ok_or_else(expected)
    }

    fn unset() -> Self {
        W::ALL[0]
    }
}

impl<K: Kind> Kind for Option<K> {
    fn read(given: &Value) -> Result<(Self, Value), String> {
        K::read(given).map(|(setting, spelled)| (Some(setting), spelled))
    }

    fn unset() -> Self {
        None
    }
}

fn standard<T: Clone + Into<Value>>(setting: Option<T>, expected: &str) -> Result<(T, Value), String> {
    setting.map(|setting| (setting.clone(), setting.into())).ok_or_else(|| expected.to_owned())
}

fn length<E>(given: &Value, parse: fn(&str) -> Result<Duration, E>) -> Result<(Duration, Value), String> {
    let read = scalar(given).and_then(|text| Some((parse(&text).ok()?, text.into())));
    read.ok_or_else(|| "a length of time, such as 90s, 45m or 30d".into())
}

/// YAML reads `true` and `1` as other types, though each is a fine command or branch name.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}
