//! Small faults that can be made in a file, one at a time, to see whether its tests notice.
//!
//! Each is written so that the file still builds wherever that can be had without knowing its types. In Go and Rust the old
//! code stays behind an `if`, since a variable that loses its last use is an error or a warning.

use std::collections::BTreeSet;
use std::ops::Range;

use tree_sitter::Node;

use super::{Language, Source, is_function, is_number, is_string, line_of, lines_of, walk};
use crate::base::name::words;
use crate::base::pattern::Pattern;

/// Nothing in these is run.
const DECLARATIONS: [&str; 14] = [
    "import_statement",
    "import_from_statement",
    "import_declaration",
    "export_clause",
    "use_declaration",
    "attribute_item",
    "inner_attribute_item",
    "type",
    "type_annotation",
    "type_arguments",
    "type_alias_declaration",
    "interface_declaration",
    "field_declaration",
    "assert_statement",
];
/// What is done for its effect alone.
const EFFECTS: [&str; 8] = [
    "call",
    "call_expression",
    "await",
    "await_expression",
    "try_expression",
    "augmented_assignment",
    "augmented_assignment_expression",
    "compound_assignment_expr",
];
const OPPOSITES: [(&str, &str); 9] = [
    ("==", "!="),
    ("===", "!=="),
    ("<", ">="),
    (">", "<="),
    ("&&", "||"),
    ("and", "or"),
    ("+", "-"),
    ("*", "/"),
    ("is", "is not"),
];

/// Statements that no test is expected to notice.
static REMARKING: Pattern = Pattern::new(
    r"(?i)\A(?:\w+\.)?_?(?:(?:log|debug|trace)(?:f|ln|_\w+)?|logg(?:er|ing)|tracing|console)\b|\Araise NotImplementedError\b",
);
/// Values that are blank already, so that a fault which blanks them would change nothing.
static BLANK: Pattern = Pattern::new(concat!(
    r#"\A(?:(?:Ok\()?(?:None|undefined|null|nil|false|0(?:\.0)?|""(?:\.(?:into|to_owned|to_string)\(\))?|\(\)|"#,
    r"\w+::(?:default|new)\(\)|vec!\[\]|[\w.]+\{\})\)?(?:,\s*)?)+\z",
));
static FALLIBLE: Pattern = Pattern::new(r"\A(?:\w+::)*\w*Result\b");

/// Functions that spoil a value and keep its type, where they can, so that a test which only looks at the type does not notice.
/// One that is given nothing to spoil fails. They use no name that the code around them could have taken for its own.
pub(super) const SPOIL_PYTHON: &str = "(lambda v, t=lambda v: v.__class__.__name__: not v if t(v) == 'bool' else v + 1 if t(v) in ('int', 'float') \
    else v + 'XX' if t(v) == 'str' else v.__class__() if t(v) in ('list', 'dict', 'set', 'tuple') and v else v.XX if v is None else None)";
pub(super) const SPOIL_JAVASCRIPT: &str = "typeof v === 'boolean' ? !v : typeof v === 'number' ? v + 1 : typeof v === 'string' ? v + 'XX' \
    : Array.isArray(v) && v.length ? [] : v === undefined ? v.XX : undefined";

words! {
    /// What a fault does.
    FaultKind {
        Condition = "inverted-condition",
        Return = "wrong-return",
        Statement = "removed-statement",
        Operator = "swapped-operator",
        Literal = "changed-literal",
    }
}

/// How much a fault says about a change, the most first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// It breaks a changed condition, result, statement or constant number.
    Changed,
    /// It alters a sign or a value on a changed line.
    Detail,
    /// It is elsewhere in a changed function.
    Nearby,
}

/// One way to break a file.
#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub tier: Tier,
    /// Counted from 1.
    pub line: usize,
    span: Range<usize>,
    replacement: String,
}

impl Fault {
    /// `text`, from which it was found, with this fault in it.
    pub fn applied_to(&self, text: &str) -> String {
        let part = |range: Range<usize>| text.get(range).unwrap_or_default();
        [part(0..self.span.start), &self.replacement, part(self.span.end..text.len())].concat()
    }
}

impl Source {
    /// The faults that bear on these `changed` lines, in the order of the text.
    pub fn faults(&self, changed: &BTreeSet<usize>) -> Vec<Fault> {
        let is_changed = |node: Node| changed.range(lines_of(node)).next().is_some();
        let (mut faults, mut functions, mut open_loop) = (Vec::new(), Vec::<(Node, usize)>::new(), None);
        walk(self.root(), |node, depth| {
            functions.retain(|(_, level)| *level < depth);
            let function = functions.last().map(|(function, _)| *function);
            let is_idle = self.is_remark(node)
                || DECLARATIONS.contains(&node.kind())
                || (depth == 1 && self.is_test_code(node))
                || (matches!(node.kind(), "expression_statement" | "raise_statement")
                    && REMARKING.is_in(self.text_of(node)));
            if is_idle || !node.is_named() || !(function.is_some() || is_changed(node)) {
                return false;
            }
            functions.extend(is_function(node).then_some((node, depth)));
            open_loop = open_loop.filter(|level| *level < depth).or(is_an_open_loop(node).then_some(depth));
            let mut add = |tier, (kind, node, replacement): (FaultKind, Node, String)| {
                // These are the likeliest to make it endless, and it might fill the memory before it is stopped.
                if open_loop.is_some() && !matches!(kind, FaultKind::Condition | FaultKind::Return) {
                    return;
                }
                faults.push(Fault { kind, tier, line: line_of(node), span: node.byte_range(), replacement });
            };
            let whole = self.result_of(node).or_else(|| self.inside(node, function?));
            if let Some(fault) = whole {
                add(if is_changed(fault.1) { Tier::Changed } else { Tier::Nearby }, fault);
            }
            if let Some(fault) = self.detail(node).filter(|fault| is_changed(fault.1)) {
                let is_a_constant = function.is_none() && is_number(fault.1);
                add(if is_a_constant { Tier::Changed } else { Tier::Detail }, fault);
            }
            !is_string(node)
        });
        faults.sort_by_key(|fault| fault.line);
        faults
    }

    /// The fault in the value that a function ends with, where that needs no `return`.
    fn result_of<'s>(&self, function: Node<'s>) -> Option<(FaultKind, Node<'s>, String)> {
        let body = function.child_by_field_name("body")?;
        let value = match function.kind() {
            "function_item" => self.parts(body).pop().filter(|last| !self.text_of(*last).ends_with(';'))?,
            "arrow_function" if body.kind() != "statement_block" => body,
            _ => return None,
        };
        Some((FaultKind::Return, value, self.blank(value, function)?))
    }

    /// The fault in `node`, which is inside `function`.
    fn inside<'s>(&self, node: Node<'s>, function: Node) -> Option<(FaultKind, Node<'s>, String)> {
        let (language, text) = (self.language, self.text_of(node));
        match node.kind() {
            "if_statement" | "elif_clause" | "if_expression" | "ternary_expression" => {
                self.inverted(node.child_by_field_name("condition")?)
            }
            "conditional_expression" => self.inverted(*self.parts(node).get(1)?),
            "return_statement" | "return_expression" => {
                let value = *self.parts(node).first()?;
                let blank = self.blank(value, function)?;
                Some(match language {
                    Language::Go => {
                        (FaultKind::Return, node, format!("if true {{ return {blank} }}; {text}"))
                    }
                    _ => (FaultKind::Return, value, blank),
                })
            }
            _ if self.has_an_effect(node) => {
                let replacement = match language {
                    Language::Python => "pass".to_owned(),
                    Language::JavaScript | Language::TypeScript => "void 0;".to_owned(),
                    Language::Go | Language::Rust => format!("if false {{ {text} }}"),
                };
                Some((FaultKind::Statement, node, replacement))
            }
            _ => None,
        }
    }

    /// Whether `node` is a statement that can go without leaving a name undefined, which any run of it would notice.
    fn has_an_effect(&self, node: Node) -> bool {
        let is_in_a_block = || node.parent().is_some_and(|parent| parent.kind() == "statement_list");
        match node.kind() {
            "raise_statement" | "throw_statement" => true,
            "assignment_statement" | "inc_statement" | "dec_statement" => is_in_a_block(),
            "expression_statement" if self.language == Language::Go => is_in_a_block(),
            "expression_statement" => node.named_child(0).is_some_and(|inner| match inner.kind() {
                "assignment" => self.field(inner, "left").is_some_and(|left| left.contains(['.', '['])),
                "assignment_expression" => true,
                kind => EFFECTS.contains(&kind),
            }),
            _ => false,
        }
    }

    fn inverted<'s>(&self, condition: Node<'s>) -> Option<(FaultKind, Node<'s>, String)> {
        let text = self.text_of(condition);
        let replacement = match (self.language, condition.kind()) {
            (Language::Python, _) => format!("not ({text})"),
            (Language::Rust, "let_condition" | "let_chain") => return None,
            (Language::JavaScript | Language::TypeScript, "parenthesized_expression") => format!("(!{text})"),
            _ => format!("!({text})"),
        };
        Some((FaultKind::Condition, condition, replacement))
    }

    /// What `function` could give in place of `value`. A truth value is inverted, as its blank may be what it gives now.
    fn blank(&self, value: Node, function: Node) -> Option<String> {
        let text = self.text_of(value);
        let result = function.child_by_field_name("result").or(function.child_by_field_name("return_type"));
        let gives = result.map_or("", |result| self.text_of(result));
        let is_a_callback = function.parent().is_some_and(|parent| parent.kind() == "arguments");
        Some(match self.language {
            Language::Python if matches!(text, "True" | "False") => format!("not {text}"),
            _ if gives == "bool" && self.language != Language::Python => format!("!({text})"),
            _ if matches!(text, "true" | "false") => format!("!{text}"),
            _ if BLANK.is_in(text) => return None,
            Language::Python => format!("{SPOIL_PYTHON}(({text}))"),
            // A callback is often there for its effect.
            Language::JavaScript if is_a_callback => "undefined".to_owned(),
            Language::TypeScript if is_a_callback => "undefined as never".to_owned(),
            Language::JavaScript => format!("((v) => {SPOIL_JAVASCRIPT})(({text}))"),
            Language::TypeScript => format!("((v: any): any => {SPOIL_JAVASCRIPT})(({text})) as never"),
            Language::Go => self.zeroes(result?),
            Language::Rust if gives.is_empty() => return None,
            Language::Rust if FALLIBLE.is_in(gives) => {
                format!("if true {{ Ok(Default::default()) }} else {{ {text} }}")
            }
            Language::Rust => format!("if true {{ Default::default() }} else {{ {text} }}"),
        })
    }

    /// The zero value of each result of a function of Go's.
    fn zeroes(&self, results: Node) -> String {
        let zero = |name: &str| format!("*new({name})");
        if results.kind() != "parameter_list" {
            return zero(self.text_of(results));
        }
        let of_one_type = |group: Node| {
            let names = group.children_by_field_name("name", &mut group.walk()).count();
            vec![zero(self.field(group, "type").unwrap_or_default()); names.max(1)]
        };
        self.parts(results).into_iter().flat_map(of_one_type).collect::<Vec<_>>().join(", ")
    }

    /// The fault in an operator or a literal.
    fn detail<'s>(&self, node: Node<'s>) -> Option<(FaultKind, Node<'s>, String)> {
        let text = self.text_of(node);
        let literal = match text {
            _ if node.kind().starts_with("binary_") || node.kind().ends_with("_operator") => {
                let sign = node.child(1).filter(|_| node.child_count() == 3)?;
                let mut pairs = OPPOSITES.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
                let (_, opposite) = pairs.find(|(own, _)| *own == self.text_of(sign))?;
                return Some((FaultKind::Operator, sign, opposite.to_owned()));
            }
            "true" => "false".to_owned(),
            "false" => "true".to_owned(),
            "True" => "False".to_owned(),
            "False" => "True".to_owned(),
            _ if is_number(node) => text.parse::<u64>().ok()?.checked_add(1)?.to_string(),
            _ if is_string(node) && !matches!(node.kind(), "char_literal" | "rune_literal") => {
                let open = text.find(['"', '\'', '`', '/'])?;
                let quotes =
                    if text[open..].starts_with("\"\"\"") || text[open..].starts_with("'''") { 3 } else { 1 };
                format!("{}XX{}", &text[..open + quotes], &text[open + quotes..])
            }
            _ => return None,
        };
        (node.child_count() == 0 || is_string(node)).then_some((FaultKind::Literal, node, literal))
    }
}

/// At `most` so many of `all`, in an order in which the first few are already spread over the whole.
pub fn spread<T>(mut all: Vec<T>, most: usize) -> Vec<T> {
    const GOLDEN_RATIO: f64 = 0.618;
    let mut chosen = Vec::new();
    while !all.is_empty() && chosen.len() < most {
        let share = (0.5 + GOLDEN_RATIO * chosen.len() as f64).fract();
        chosen.push(all.remove((share * all.len() as f64) as usize));
    }
    chosen
}

/// Whether `node` is a loop that only its own statements bring to an end.
fn is_an_open_loop(node: Node) -> bool {
    match node.kind() {
        "while_statement" | "do_statement" | "while_expression" | "loop_expression" => true,
        "for_statement" => {
            let is_over_items = node.named_child(0).is_some_and(|first| first.kind() == "range_clause");
            !is_over_items && node.child_by_field_name("right").is_none()
        }
        _ => false,
    }
}
