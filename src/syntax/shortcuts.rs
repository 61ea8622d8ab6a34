//! Code whose shape says that the work has not been done.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{Language, Source, is_comment, is_function, is_number, is_string, line_of, lines_of};
use crate::base::pattern::Pattern;

static PUT_OFF: Pattern =
    Pattern::new(r"\b(?:TODO|FIXME|XXX)\b|(?i)\b(?:stub|placeholder|implement (?:me|later))\b");
static GIVING_UP: Pattern = Pattern::new(
    r"\A(?:raise\s+NotImplementedError\b|(?:todo|unimplemented)!|(?:throw|panic|raise|return)\b.*(?i:not (?:yet )?implemented|unimplemented|\btodo\b))",
);

impl Source {
    /// The line of each function among the `changed` lines that does next to nothing, and says so.
    pub fn stubs(&self, changed: &BTreeSet<usize>) -> Vec<usize> {
        let is_stub = |function: Node| {
            let Some(body) = function.child_by_field_name("body") else { return false };
            let is_put_off =
                || self.find(function, is_comment).iter().any(|each| PUT_OFF.is_in(self.text_of(*each)));
            // A method that only raises is how Python declares an abstract one.
            let is_a_method =
                || self.field(function, "parameters").is_some_and(|all| all.starts_with("(self"));
            match self.parts(body)[..] {
                [] => is_put_off(),
                [only] if only.kind() == "raise_statement" && is_a_method() => is_put_off(),
                [only] => GIVING_UP.is_in(self.text_of(only)) || (lines_of(only).len() == 1 && is_put_off()),
                _ => false,
            }
        };
        let is_changed = |node: Node| changed.range(lines_of(node)).next().is_some();
        self.find(self.root(), |node| is_function(node) && is_changed(node) && is_stub(node))
            .into_iter()
            .map(line_of)
            .collect()
    }

    /// Each `if` on a `changed` line that answers particular values with a particular value: its line, and all of those.
    pub fn special_cases(&self, changed: &BTreeSet<usize>) -> Vec<(usize, Vec<&str>)> {
        let is_literal = |node: Node| is_string(node) || is_number(node);
        let case = |node: Node| {
            let condition = node.child_by_field_name("condition")?;
            let consequence = node.child_by_field_name("consequence")?;
            let [asked, answer] = [condition, consequence].map(|part| self.find(part, is_literal));
            let gives = self.language == Language::Rust || self.text_of(consequence).contains("return");
            let has_a_call = !self.find(consequence, |node| node.kind().starts_with("call")).is_empty();
            let is_a_case = self.text_of(condition).contains("==") && self.parts(consequence).len() == 1;
            let literals =
                asked.iter().chain(&answer).map(|each| self.text_of(*each).trim_matches(['"', '\'', '`']));
            (is_a_case && gives && !has_a_call && !asked.is_empty() && !answer.is_empty())
                .then(|| (line_of(node), literals.collect()))
        };
        let is_new = |node: Node| {
            matches!(node.kind(), "if_statement" | "if_expression") && changed.contains(&line_of(node))
        };
        self.find(self.root(), is_new).into_iter().filter_map(case).collect()
    }
}
