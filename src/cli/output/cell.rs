//! One value, in the form that programs read and the form that people do.

use std::path::Path;

use serde_json::Value;

use super::super::environment;
use crate::base::text;
use crate::base::time::Time;

#[derive(Clone)]
pub struct Cell {
    pub(super) value: Value,
    /// What a terminal shows, where that is not simply the value.
    friendly: Option<String>,
    pub(super) tone: Tone,
    /// Whether a narrow terminal may break it between words.
    pub(super) prose: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Plain,
    Strong,
    Quiet,
    Good,
    Notice,
    Bad,
}

impl Cell {
    /// Anything that has a JSON form: a name, a number, a word, a list, or `None`.
    pub fn of(value: impl serde::Serialize) -> Self {
        Self {
            value: serde_json::to_value(value).unwrap_or_default(),
            friendly: None,
            tone: Tone::Plain,
            prose: false,
        }
    }

    pub fn prose(value: impl serde::Serialize) -> Self {
        Self { prose: true, ..Self::of(value) }
    }

    /// A terminal shows how long ago it was.
    pub fn time(time: Time) -> Self {
        Self::of(time).shown_as(time.ago(Time::now())).tone(Tone::Quiet)
    }

    /// A terminal shows the home directory as `~`.
    pub fn path(path: Option<&Path>) -> Self {
        let cell = Self::of(path.map(Path::to_string_lossy));
        let home = environment::home().filter(|home| home.parent().is_some());
        match path.zip(home).and_then(|(path, home)| path.strip_prefix(home).ok()) {
            Some(rest) => cell.shown_as(Path::new("~").join(rest).display()),
            None => cell,
        }
    }

    /// A terminal shows only a count that is not zero.
    pub fn tally(count: Option<usize>, tone: Tone) -> Self {
        if count == Some(0) {
            Self::of(0).shown_as("-").tone(Tone::Quiet)
        } else {
            Self::of(count).tone(tone)
        }
    }

    pub fn shown_as(self, friendly: impl ToString) -> Self {
        Self { friendly: Some(friendly.to_string()), ..self }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone: if self.value.is_null() { Tone::Quiet } else { tone }, ..self }
    }

    /// One inert line.
    pub(super) fn human(&self) -> String {
        let plain = self.friendly.clone().unwrap_or_else(|| plain(&self.value));
        text::inert(&plain).replace(['\n', '\t'], " ")
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) if items.is_empty() => "-".to_owned(),
        Value::Array(items) => text::commas(items.iter().map(plain)),
        Value::Number(_) | Value::Object(_) => value.to_string(),
    }
}
