//! Giving scalars their spelling back.
//!
//! YAML reads `1.10` as the number 1.1 and `0x1F` as 31, though either may be an id or a branch. The
//! library hands out a scalar's own text only when it is asked for a string, which takes knowing beforehand
//! that a scalar comes next. So the document is read a second time, with the first reading as the guide.

use std::fmt;

use serde::de::{Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_yaml::{Mapping, Value};

/// `first`, the value of `text`, with text in place of each scalar that would be written back otherwise.
pub fn restore(text: &str, first: Value) -> Result<Value, serde_yaml::Error> {
    if is_all_text(&first) {
        return Ok(first);
    }
    Guide(first).deserialize(serde_yaml::Deserializer::from_str(text))
}

fn is_all_text(value: &Value) -> bool {
    match value {
        Value::Bool(_) | Value::Number(_) => false,
        Value::Sequence(items) => items.iter().all(is_all_text),
        Value::Mapping(entries) => entries.iter().all(|(key, value)| is_all_text(key) && is_all_text(value)),
        _ => true,
    }
}

/// What the first reading found at this place.
struct Guide(Value);

impl<'de> DeserializeSeed<'de> for Guide {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        match &self.0 {
            Value::Bool(_) | Value::Number(_) => {
                let spelled = String::deserialize(reader)?;
                Ok(if super::scalar(&self.0).as_ref() == Some(&spelled) { self.0 } else { spelled.into() })
            }
            Value::Sequence(_) | Value::Mapping(_) => reader.deserialize_any(self),
            _ => IgnoredAny::deserialize(reader).map(|_| self.0),
        }
    }
}

impl<'de> Visitor<'de> for Guide {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("what the first reading found")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut reader: A) -> Result<Value, A::Error> {
        let Value::Sequence(items) = self.0 else { return Ok(self.0) };
        items.into_iter().filter_map(|item| reader.next_element_seed(Guide(item)).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut reader: A) -> Result<Value, A::Error> {
        let Value::Mapping(entries) = self.0 else { return Ok(self.0) };
        let again = |(key, value)| reader.next_entry_seed(Guide(key), Guide(value)).transpose();
        entries.into_iter().filter_map(again).collect::<Result<Mapping, _>>().map(Value::Mapping)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{parse, scalar};

    #[test]
    fn a_scalar_reads_as_it_was_spelled() {
        for spelled in ["1.10", "1.1", "0x1F", "1e3", "007", "+5", "True", "true", "12", ".inf"] {
            let text = format!("base: &b {{id: {spelled}}}\nlist: [~, !tag x, {{<<: *b}}]");
            assert_eq!(scalar(&parse(&text).unwrap()["list"][2]["id"]).unwrap(), spelled);
        }
        assert_eq!(parse("n: 12").unwrap()["n"], 12);
    }
}
