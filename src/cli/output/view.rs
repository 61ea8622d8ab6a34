//! A result, described once for every format.

use serde_json::Value;

use super::{Cell, Tone};

/// The key that TOON gives the last line of a list.
pub(super) const SUMMARY: &str = "summary";

pub type Fields = Vec<(&'static str, Cell)>;

/// One line of a drawing, in pieces that each have a tone.
pub type Line = Vec<(Tone, String)>;

pub struct View {
    pub(super) json: Value,
    pub(super) parts: Vec<Part>,
    /// One item of a stream, which takes one line in every format.
    pub(super) one_line: bool,
    pub(super) is_verbatim: bool,
}

pub(super) enum Part {
    Fields(Fields),
    List(List),
    /// Lines that stand for themselves, such as a screen or a path.
    Text(String),
    /// Lines that follow fields or letters, and the key that TOON gives them.
    Note(&'static str, String),
    /// Lines that a narrow terminal cuts short, and does not wrap; and their key in TOON, if they need one.
    Drawing(Option<&'static str>, Vec<Line>),
    /// Quoted texts, each with the fields that head it; and what TOON calls the list and a text.
    Letters([&'static str; 2], Vec<(Fields, String)>),
}

pub struct List {
    pub name: &'static str,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
    /// The last line, such as `2 units`.
    pub summary: String,
}

#[derive(Clone, Copy)]
pub struct Column {
    pub(super) name: &'static str,
    /// In a narrow terminal the highest goes first, and 0 never does.
    pub(super) expendable: u8,
    /// Whether its text may be cut short.
    pub(super) elastic: bool,
    /// Whether it is left out when it has nothing in it, however much room there is.
    optional: bool,
}

impl List {
    /// Leaves out each optional column that is empty in every row.
    pub fn without_empty_columns(mut self) -> Self {
        for index in (0..self.columns.len()).rev() {
            if self.columns[index].optional && self.is_empty_at(index) {
                self.columns.remove(index);
                for row in &mut self.rows {
                    row.remove(index);
                }
            }
        }
        self
    }

    pub(super) fn is_empty_at(&self, column: usize) -> bool {
        self.rows.iter().filter_map(|row| row.get(column)).all(|cell| cell.human() == "-")
    }
}

impl Column {
    pub const fn new(name: &'static str) -> Self {
        Self { name, expendable: 0, elastic: false, optional: false }
    }

    pub const fn optional(self) -> Self {
        Self { optional: true, ..self }
    }

    pub const fn expendable(self, expendable: u8) -> Self {
        Self { expendable, ..self }
    }

    pub const fn elastic(self) -> Self {
        Self { elastic: true, ..self }
    }
}

impl View {
    /// Named values, the same in every format.
    pub fn record(fields: Fields) -> Self {
        Self::of(object(&fields), Part::Fields(fields))
    }

    /// Rows; in JSON an array of objects with the columns as keys.
    pub fn list(list: List) -> Self {
        let named = |row: &Vec<Cell>| {
            list.columns
                .iter()
                .zip(row)
                .map(|(column, cell)| (column.name, cell.value.clone()))
                .collect::<Value>()
        };
        Self::of(list.rows.iter().map(named).collect(), Part::List(list))
    }

    /// Rows whose JSON is given apart, being fuller than they are.
    pub fn rows(list: List, json: Value) -> Self {
        Self::of(json, Part::List(list))
    }

    /// Leaves out of the formats that are read the fields that have nothing in them.
    pub fn without_empty(mut self) -> Self {
        for part in &mut self.parts {
            if let Part::Fields(fields) = part {
                fields.retain(|(_, cell)| {
                    !cell.value.is_null() && cell.value.as_array().is_none_or(|items| !items.is_empty())
                });
            }
        }
        self
    }

    /// Adds `next` to the JSON if that is an object, and says whether it did.
    pub fn with_next(mut self, next: &[String]) -> (Self, bool) {
        let added =
            self.json.as_object_mut().map(|object| object.insert("next".into(), next.into())).is_some();
        (self, added)
    }

    pub fn text(json: Value, text: String) -> Self {
        Self::of(json, Part::Text(text))
    }

    pub fn letters(json: Value, letters: Vec<(Fields, String)>) -> Self {
        Self::quotes(["messages", "body"], json, letters)
    }

    pub fn quotes(names: [&'static str; 2], json: Value, quotes: Vec<(Fields, String)>) -> Self {
        Self::of(json, Part::Letters(names, quotes))
    }

    pub fn drawing(json: Value, lines: Vec<Line>) -> Self {
        Self::of(json, Part::Drawing(None, lines))
    }

    /// A drawing that is shown before or after another view, and so needs a `key` in TOON.
    pub fn aside(key: &'static str, lines: Vec<Line>) -> Self {
        Self::of(Value::Null, Part::Drawing(Some(key), lines))
    }

    /// One item of a stream.
    pub fn line(json: Value, line: String) -> Self {
        Self { one_line: true, ..Self::text(json, line) }
    }

    pub fn json(&self) -> &Value {
        &self.json
    }

    /// Adds to the JSON those keys of the object `more` that it lacks.
    pub fn with_keys(mut self, more: Value) -> Self {
        if let (Value::Object(own), Value::Object(more)) = (&mut self.json, more) {
            for (key, value) in more {
                own.entry(key).or_insert(value);
            }
        }
        self
    }

    /// Gives JSON a fuller form than the other formats show.
    pub fn with_json(self, json: Value) -> Self {
        Self { json, ..self }
    }

    /// Leaves its secrets unmasked, since it is the person's own settings or plan, to be used again.
    pub fn verbatim(self) -> Self {
        Self { is_verbatim: true, ..self }
    }

    /// Adds a last line in the formats that are read rather than parsed.
    pub fn with_summary(self, summary: String) -> Self {
        self.with_note(SUMMARY, [summary])
    }

    /// Adds lines in the formats that are read rather than parsed. TOON has them as one text, under `key`.
    pub fn with_note(mut self, key: &'static str, lines: impl IntoIterator<Item = String>) -> Self {
        let lines: Vec<_> = lines.into_iter().filter(|line| !line.is_empty()).collect();
        if !lines.is_empty() {
            self.parts.push(Part::Note(key, lines.join("\n")));
        }
        self
    }

    fn of(json: Value, part: Part) -> Self {
        Self { json, parts: vec![part], one_line: false, is_verbatim: false }
    }
}

/// The JSON form of named values.
pub fn object(fields: &Fields) -> Value {
    fields.iter().map(|(name, cell)| (*name, cell.value.clone())).collect()
}
