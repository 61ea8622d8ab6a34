//! Finding secrets in text, and masking them. All that we store or publish passes through [`mask`].
//!
//! A secret is known by its [shape](Shape), or by being one of the person's [own values](learn_files).

mod own;
mod shapes;
mod stream;

use std::borrow::Cow;
use std::ops::Range;

pub use own::{FILES, is_secret_file, learn_files};
use serde_json::Value;
pub use shapes::Shape;
pub use stream::Masker;

/// What stands in the place of a secret.
pub const MASK: &str = "[masked]";

/// Each secret in `text`, in the order in which they begin. Two may overlap.
pub fn find(text: &[u8]) -> Vec<(Shape, Range<usize>)> {
    let mut found = shapes::find(text);
    found.extend(own::find(text).into_iter().map(|span| (Shape::Own, span)));
    found.sort_by_key(|(_, span)| span.start);
    found
}

/// `text` with [`MASK`] in the place of each secret.
pub fn mask(text: &[u8]) -> Cow<'_, [u8]> {
    let found = find(text);
    if found.is_empty() {
        return text.into();
    }
    let (mut masked, mut done) = (Vec::with_capacity(text.len()), 0);
    for (_, span) in found {
        if span.start >= done {
            masked.extend([&text[done..span.start], MASK.as_bytes()].concat());
        }
        done = done.max(span.end);
    }
    masked.extend(&text[done..]);
    masked.into()
}

/// As [`mask`], for text.
pub fn mask_text(text: &str) -> Cow<'_, str> {
    match mask(text.as_bytes()) {
        Cow::Borrowed(_) => text.into(),
        Cow::Owned(masked) => String::from_utf8_lossy(&masked).into_owned().into(),
    }
}

/// One JSON document with each of its strings masked; `None` if it holds no secret.
pub fn mask_json(json: &[u8]) -> Option<Value> {
    if find(json).is_empty() {
        return None;
    }
    let mut document: Value = serde_json::from_slice(json).ok()?;
    let mut left = vec![&mut document];
    while let Some(value) = left.pop() {
        match value {
            Value::String(text) => *text = mask_text(text).into_owned(),
            Value::Array(items) => left.extend(items),
            Value::Object(entries) => left.extend(entries.values_mut()),
            _ => {}
        }
    }
    Some(document)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token() -> String {
        format!("ghp_{}", "Zq7".repeat(12))
    }

    fn private_key() -> String {
        let (edge, line) = (|word| format!("-----{word} RSA PRIVATE KEY-----"), "MIIE".repeat(16));
        format!("{}\n{line}\n{line}\nQw==\n{}", edge("BEGIN"), edge("END"))
    }

    #[test]
    fn a_secret_is_masked_whatever_is_around_it() {
        for (before, after) in
            [("", ""), ("Bearer ", "\n"), ("\x1b[32m", "\x1b[0m"), ("x:", "@host"), ("é", "é")]
        {
            for secret in [token(), private_key()] {
                assert_eq!(mask_text(&format!("{before}{secret}{after}")), format!("{before}{MASK}{after}"));
            }
        }
        let plain = format!("task-{} risk_live_{}", "a1".repeat(30), "b".repeat(30));
        assert_eq!(mask_text(&plain), plain);
    }

    #[test]
    fn json_stays_json() {
        let json = serde_json::json!({"log": [format!("one\n{}\n\"{}\"", token(), private_key())], "n": 1});
        let masked = mask_json(json.to_string().as_bytes()).unwrap();
        assert_eq!(masked, serde_json::json!({"log": ["one\n[masked]\n\"[masked]\""], "n": 1}));
    }

    #[test]
    fn a_stream_is_masked_wherever_it_is_cut() {
        let text = format!("a {} b\n{}\nghost g", token(), private_key());
        for size in 1..text.len() {
            let mut masker = Masker::default();
            let mut masked: Vec<u8> =
                text.as_bytes().chunks(size).flat_map(|piece| masker.push(piece)).collect();
            masked.extend(masker.finish());
            assert_eq!(
                String::from_utf8(masked).unwrap(),
                "a [masked] b\n[masked]\nghost g",
                "in pieces of {size}"
            );
        }
        assert_eq!(Masker::default().push(b"Password: "), b"Password: ");
    }
}
