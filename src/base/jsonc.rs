//! JSON as editors save settings: with comments, and commas after the last item.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Map, Value};

const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// A text that can be given another value, and keeps its comments and layout wherever that is the same.
pub struct Document(CstRootNode);

impl Document {
    /// Reads `text`, or says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        CstRootNode::parse(text, &SYNTAX).map(Self).map_err(|cause| format!("it is not valid JSON: {cause}"))
    }

    /// What it says; null if that is nothing.
    pub fn value(&self) -> Value {
        self.0.to_serde_value().unwrap_or_default()
    }

    /// Its text, changed to say `wanted`.
    pub fn rewritten(self, wanted: &Value) -> String {
        if !self.0.value().is_some_and(|node| amend(&node, wanted)) {
            self.0.set_value(input(wanted));
        }
        self.0.to_string()
    }
}

/// Returns false if `node` can only be replaced whole.
fn amend(node: &CstNode, wanted: &Value) -> bool {
    match (wanted, node.as_object(), node.as_array()) {
        (Value::Object(entries), Some(object), _) => amend_object(&object, entries),
        (Value::Array(items), _, Some(array)) => amend_array(&array, items),
        _ => return says(node, wanted),
    }
    true
}

fn amend_object(object: &CstObject, wanted: &Map<String, Value>) {
    for property in object.properties() {
        match property.decoded_name().and_then(|name| wanted.get(&name)) {
            None => property.remove(),
            Some(value) if property.value().is_some_and(|node| amend(&node, value)) => {}
            Some(value) => property.set_value(input(value)),
        }
    }
    for (name, value) in wanted.iter().filter(|(name, _)| object.get(name).is_none()) {
        object.append(name, input(value));
    }
}

fn amend_array(array: &CstArray, wanted: &[Value]) {
    let is_gone = |node: &CstNode| !wanted.iter().any(|item| says(node, item));
    for each in array.elements().into_iter().filter(is_gone) {
        CstNode::remove(each);
    }
    for (place, item) in wanted.iter().enumerate() {
        if !array.elements().get(place).is_some_and(|node| says(node, item)) {
            array.insert(place, input(item));
        }
    }
    for each in array.elements().into_iter().skip(wanted.len()) {
        CstNode::remove(each);
    }
}

fn says(node: &CstNode, value: &Value) -> bool {
    node.to_serde_value().as_ref() == Some(value)
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(entries) => {
            CstInputValue::Object(entries.iter().map(|(name, value)| (name.clone(), input(value))).collect())
        }
    }
}
