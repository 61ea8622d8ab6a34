//! JSON with the place of each value, so that one can be changed and no other byte. Keys may be in any letter case.

use jsonc_parser::ast::Value;
use jsonc_parser::common::Ranged;

use super::SourceError;
use super::item::Mark;

/// One value, and where its text starts in the file.
pub struct Json<'t> {
    root: Option<Value<'t>>,
    offset: usize,
}

/// A part of that, which may be absent.
#[derive(Clone, Copy)]
pub struct Node<'j> {
    value: Option<&'j Value<'j>>,
    offset: usize,
}

impl<'t> Json<'t> {
    pub fn parse(text: &'t str) -> Result<Self, SourceError> {
        Self::at(text, 0).map_err(|cause| SourceError::Json(cause.to_string()))
    }

    /// Each line that is not blank, with its number.
    pub fn lines(text: &'t str) -> impl Iterator<Item = Result<(usize, Self), SourceError>> {
        let mut end = 0;
        text.split_inclusive('\n').zip(1..).filter_map(move |(line, number)| {
            end += line.len();
            let invalid = |cause: jsonc_parser::errors::ParseError| {
                SourceError::Json(format!("{} on line {number}", cause.kind()))
            };
            let read = Self::at(line, end - line.len()).map_err(invalid);
            read.map(|json| json.root.is_some().then_some((number, json))).transpose()
        })
    }

    fn at(text: &'t str, offset: usize) -> Result<Self, jsonc_parser::errors::ParseError> {
        Ok(Self {
            root: jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())?.value,
            offset,
        })
    }

    pub fn root(&self) -> Node<'_> {
        Node { value: self.root.as_ref(), offset: self.offset }
    }
}

impl<'j> Node<'j> {
    pub fn get(self, key: &str) -> Self {
        let found = self.entries().find(|(name, _)| name.eq_ignore_ascii_case(key));
        found.map_or(Self { value: None, ..self }, |(_, node)| node)
    }

    pub fn entries(self) -> impl Iterator<Item = (&'j str, Self)> {
        let all = self.value.and_then(Value::as_object).into_iter().flat_map(|object| &object.properties);
        all.map(move |each| (each.name.as_str(), Self { value: Some(&each.value), ..self }))
    }

    /// The items of a list, or the one value that stands for it.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let all = match self.value {
            Some(Value::Array(list)) => &list.elements[..],
            Some(Value::NullKeyword(_)) | None => &[],
            Some(one) => std::slice::from_ref(one),
        };
        all.iter().map(move |each| Self { value: Some(each), ..self })
    }

    pub fn is_list(self) -> bool {
        matches!(self.value, Some(Value::Array(_)))
    }

    /// A string, a number or a flag as it is spelled, unless that is blank.
    pub fn text(self) -> Option<String> {
        let text = match self.value? {
            Value::StringLit(text) => text.value.trim().to_owned(),
            Value::NumberLit(number) => number.value.strip_suffix(".0").unwrap_or(number.value).to_owned(),
            Value::BooleanLit(flag) => flag.value.to_string(),
            _ => return None,
        };
        (!text.is_empty()).then_some(text)
    }

    pub fn texts(self) -> Vec<String> {
        self.items().filter_map(Self::text).collect()
    }

    /// The text of `key`, which the entry that stands at `place` must have.
    pub fn require(self, key: &'static str, place: impl FnOnce() -> String) -> Result<String, SourceError> {
        self.get(key).text().ok_or_else(|| SourceError::Missing { place: place(), key })
    }

    /// For sorting. What has none comes last.
    pub fn rank(self) -> f64 {
        self.text().and_then(|text| text.trim_start_matches(['P', 'p']).parse().ok()).unwrap_or(f64::MAX)
    }

    /// The mark that has this value become `done`, if it `is_open`.
    pub fn mark(self, is_open: bool, done: &str) -> Option<Mark> {
        let range = self.value?.range();
        Some(Mark {
            span: self.offset + range.start..self.offset + range.end,
            done: is_open.then(|| done.to_owned()),
        })
    }
}
