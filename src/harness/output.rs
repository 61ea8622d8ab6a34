//! What a harness prints as JSON in print mode, in terms that owe nothing to any one of them.

use serde_json::Value;

use super::{Limit, Tool, Usage};

/// One thing that a line of output says.
#[derive(Debug, PartialEq)]
pub enum Output {
    /// The agent's own words, or the next piece of them.
    Words(String),
    /// It calls a tool.
    Call(Tool),
    /// What a tool gave back.
    Result(String),
    /// It was not allowed to make this call, or with none the last that it made.
    Refused(Option<Tool>),
    /// The harness reports trouble, which may pass.
    Notice(String),
    /// Used since the last report.
    Usage(Usage),
    /// Used in the whole conversation, its earlier launches included.
    Total(Usage),
    Limit(Limit),
}

impl Output {
    /// The limit, if that is what this is.
    pub fn limit(self) -> Option<Limit> {
        if let Self::Limit(limit) = self { Some(limit) } else { None }
    }

    /// A whole message, if `text` is text.
    pub(super) fn message(text: &Value) -> Option<Self> {
        Some(Self::Words(format!("{}\n", text.as_str()?)))
    }

    pub(super) fn result(text: &Value) -> Option<Self> {
        Some(Self::Result(text.as_str()?.to_owned()))
    }

    pub(super) fn notice(text: &Value) -> Option<Self> {
        Some(Self::Notice(text.as_str()?.to_owned()))
    }
}
