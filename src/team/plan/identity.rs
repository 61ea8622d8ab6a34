//! A plan's identity, by which the same command finds its run again.

use serde_json::Value;

use super::Plan;
use crate::base::name::digest;

/// What every identity begins with.
pub const PREFIX: &str = "plan-";

impl Plan {
    /// A digest of what it says. Layout, key order and comments make no difference, and neither does a
    /// key that a later release adds and this plan leaves out.
    pub fn identity(&self) -> String {
        let form = serde_json::to_value(self).ok().and_then(canonical).unwrap_or_default();
        format!("{PREFIX}{}", digest(form.to_string()))
    }
}

/// `value` with its keys in order and nothing that is empty; `None` if it is empty itself.
fn canonical(value: Value) -> Option<Value> {
    match value {
        Value::Null | Value::Bool(false) => None,
        Value::Array(items) if items.is_empty() => None,
        Value::Array(items) => {
            Some(items.into_iter().map(canonical).map(Option::unwrap_or_default).collect())
        }
        Value::Object(mut entries) => {
            entries.sort_keys();
            Some(entries.into_iter().filter_map(|(key, value)| Some((key, canonical(value)?))).collect())
        }
        other => Some(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identity_follows_the_meaning_and_never_changes() {
        let identity = |text| Plan::parse(text).unwrap().identity();
        let plain = identity("checks: [make]\ntasks: [{id: T1, title: A}]");
        assert_eq!(
            identity("Tasks:\r\n- title: 'A' # first\r\n  id: T1\r\nchecks: make\r\nsetup: []"),
            plain
        );
        assert_ne!(identity("checks: [make]\ntasks: [{id: T1, title: B}]"), plain);
        // Stored runs hold these, so a change here loses them.
        expect_test::expect!["plan-8564cd5c465960deed7d44ade208f841"].assert_eq(&plain);
    }
}
