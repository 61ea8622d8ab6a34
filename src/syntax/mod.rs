//! Reading Python, JavaScript, TypeScript, Go and Rust, with tree-sitter.
//!
//! A [`Source`] is one parsed file. It knows its comments and strings, its [tests](test_code), the [faults] that can be made
//! in it, and the [shortcuts] that its shape shows. The grammars mostly name their nodes alike, so one list of kinds serves all.

mod faults;
mod shortcuts;
mod test_code;

use std::ops::Range;
use std::sync::Arc;

pub use faults::{Fault, FaultKind, Tier, spread};
use tree_sitter::{Node, Parser, Tree};

use crate::base::pattern::Pattern;

/// A larger file is generated, and would take seconds.
const MOST_BYTES: usize = 1 << 20;

const FUNCTIONS: [&str; 11] = [
    "function_definition",
    "function_declaration",
    "function_expression",
    "generator_function",
    "generator_function_declaration",
    "arrow_function",
    "method_definition",
    "method_declaration",
    "func_literal",
    "function_item",
    "closure_expression",
];
const STRINGS: [&str; 8] = [
    "string",
    "template_string",
    "regex",
    "interpreted_string_literal",
    "raw_string_literal",
    "rune_literal",
    "string_literal",
    "char_literal",
];
const NUMBERS: [&str; 6] = ["integer", "float", "number", "int_literal", "integer_literal", "float_literal"];

/// Comments that decide whether a file is built, or what a test expects.
static DIRECTIVE: Pattern = Pattern::new(r"\A//(?:go:|\s*\+build|\s*(?:Unordered o|O)utput:)");

#[derive(Clone, Copy, Debug, PartialEq)]
enum Language {
    Python,
    JavaScript,
    TypeScript,
    Go,
    Rust,
}

/// One parsed file. What cannot be parsed in it is kept as tokens.
pub struct Source {
    language: Language,
    text: Arc<str>,
    tree: Tree,
}

/// A word, a sign or a whole string, and how deep in the tree it is. That tells Python's indentation.
type Token<'t> = (&'t str, usize);

fn grammar(path: &str) -> Option<(Language, tree_sitter::Language)> {
    let (language, grammar) = match path.rsplit_once('.')?.1.to_ascii_lowercase().as_str() {
        "py" | "pyi" => (Language::Python, tree_sitter_python::LANGUAGE),
        "js" | "cjs" | "mjs" | "jsx" => (Language::JavaScript, tree_sitter_javascript::LANGUAGE),
        "ts" | "cts" | "mts" => (Language::TypeScript, tree_sitter_typescript::LANGUAGE_TYPESCRIPT),
        "tsx" => (Language::TypeScript, tree_sitter_typescript::LANGUAGE_TSX),
        "go" => (Language::Go, tree_sitter_go::LANGUAGE),
        "rs" => (Language::Rust, tree_sitter_rust::LANGUAGE),
        _ => return None,
    };
    Some((language, grammar.into()))
}

impl Source {
    /// `None` if the file at `path` is in another language, or is too large.
    pub fn parse(path: &str, text: Arc<str>) -> Option<Self> {
        let (language, grammar) = grammar(path).filter(|_| text.len() <= MOST_BYTES)?;
        let mut parser = Parser::new();
        parser.set_language(&grammar).ok()?;
        Some(Self { language, tree: parser.parse(text.as_bytes(), None)?, text })
    }

    /// Whether the two differ in nothing but comments, layout and the tests inside them.
    pub fn has_the_code_of(&self, other: &Source) -> bool {
        self.product_tokens() == other.product_tokens()
    }

    /// Whether all of it could be parsed.
    pub fn is_well_formed(&self) -> bool {
        !self.root().has_error()
    }

    /// Whether it holds more than comments and tests.
    pub fn has_code(&self) -> bool {
        !self.product_tokens().is_empty()
    }

    /// The text with its comments blank. Every byte keeps its place.
    pub fn uncommented(&self) -> Vec<u8> {
        self.blanked(false)
    }

    /// The same, with the first line of each string as a run of `"` and its other lines blank.
    pub fn masked(&self) -> Vec<u8> {
        self.blanked(true)
    }

    fn blanked(&self, masks_strings: bool) -> Vec<u8> {
        let mut bytes = self.text.as_bytes().to_vec();
        walk(self.root(), |node, _| {
            let (is_remark, is_string) = (self.is_remark(node), is_string(node));
            if is_remark || (masks_strings && (is_string || is_comment(node))) {
                mask(&mut bytes, node.byte_range(), is_string);
            }
            !is_remark && !is_string
        });
        bytes
    }

    fn product_tokens(&self) -> Vec<Token<'_>> {
        self.tokens(self.root(), |node, depth| depth != 1 || !self.is_test_code(node))
    }

    /// The tokens under `top`, less remarks and each node that is not `wanted`.
    fn tokens<'s>(
        &'s self,
        top: Node<'s>,
        mut wanted: impl FnMut(Node<'s>, usize) -> bool,
    ) -> Vec<Token<'s>> {
        let mut tokens = Vec::new();
        walk(top, |node, depth| {
            if self.is_remark(node) || !wanted(node, depth) {
                return false;
            }
            let is_token = node.child_count() == 0 || is_string(node);
            if is_token && !self.text_of(node).trim().is_empty() {
                tokens.push((self.text_of(node), depth));
            }
            !is_token
        });
        tokens
    }

    /// Whether `node` is only there to be read: a comment that is no directive, or a docstring.
    fn is_remark(&self, node: Node) -> bool {
        if self.language == Language::Python && node.kind() == "expression_statement" {
            return node.child_count() == 1 && node.child(0).is_some_and(is_string);
        }
        let run =
            std::iter::successors(Some(node), |node| node.prev_sibling().filter(|node| is_comment(*node)));
        let is_directive = || run.take(1000).any(|node| DIRECTIVE.is_in(self.text_of(node)));
        is_comment(node) && !(self.language == Language::Go && is_directive())
    }

    /// Each node under `top` that `is_wanted`, in the order of the text.
    fn find<'s>(&self, top: Node<'s>, is_wanted: impl Fn(Node<'s>) -> bool) -> Vec<Node<'s>> {
        let mut found = Vec::new();
        walk(top, |node, _| {
            found.extend(is_wanted(node).then_some(node));
            true
        });
        found
    }

    /// The children of `node` that are neither signs nor remarks.
    fn parts<'s>(&self, node: Node<'s>) -> Vec<Node<'s>> {
        let parts: Vec<_> =
            node.named_children(&mut node.walk()).filter(|part| !self.is_remark(*part)).collect();
        match parts[..] {
            [list] if list.kind() == "statement_list" => self.parts(list),
            _ => parts,
        }
    }

    fn root(&self) -> Node<'_> {
        self.tree.root_node()
    }

    fn text_of(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    fn field(&self, node: Node, name: &str) -> Option<&str> {
        Some(self.text_of(node.child_by_field_name(name)?))
    }
}

/// Overwrites a comment in `bytes` with spaces, or a string with `"` up to its first line's end and then with spaces.
pub fn mask(bytes: &mut [u8], span: Range<usize>, is_string: bool) {
    let mut fill = if is_string { b'"' } else { b' ' };
    for byte in bytes.get_mut(span).unwrap_or_default() {
        if *byte == b'\n' {
            fill = b' ';
        } else {
            *byte = fill;
        }
    }
}

/// Visits `top` and what is under it, each with its depth. `visit` says whether to go into a node. This does not recurse,
/// since a file may nest without end.
fn walk<'s>(top: Node<'s>, mut visit: impl FnMut(Node<'s>, usize) -> bool) {
    let (mut cursor, mut depth) = (top.walk(), 0);
    loop {
        if visit(cursor.node(), depth) && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            depth -= 1;
        }
    }
}

fn is_comment(node: Node) -> bool {
    matches!(node.kind(), "comment" | "line_comment" | "block_comment")
}

fn is_string(node: Node) -> bool {
    node.is_named() && STRINGS.contains(&node.kind())
}

fn is_number(node: Node) -> bool {
    node.is_named() && NUMBERS.contains(&node.kind())
}

fn is_function(node: Node) -> bool {
    FUNCTIONS.contains(&node.kind())
}

/// The line on which `node` begins, counted from 1.
fn line_of(node: Node) -> usize {
    node.start_position().row + 1
}

fn lines_of(node: Node) -> Range<usize> {
    line_of(node)..node.end_position().row + 2
}

#[cfg(test)]
mod tests;
