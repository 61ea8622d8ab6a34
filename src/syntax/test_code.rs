//! The tests in one file, and what a new version of the file has done to them.

use std::collections::{HashMap, HashSet};

use tree_sitter::Node;

use super::{Language, Source, Token, is_comment, is_function, is_string, walk};
use crate::base::pattern::Pattern;

static WORD: Pattern = Pattern::new(r"\w+");

static GO_TEST: Pattern = Pattern::new(r"\A(?:Test|Fuzz|Example)(?:[^a-z]\w*)?\z");
static RUST_TEST: Pattern =
    Pattern::new(r"\A#\[(?:\w+::)*(?:test|rstest|test_case|quickcheck|wasm_bindgen_test)\b");
static RUST_TEST_ONLY: Pattern = Pattern::new(r"\A#\[cfg\((?:all\()?test\b");
static SCRIPT_TEST: Pattern = Pattern::new(
    r"\A(?:(?:t|Deno)\.)?(?:it|test|specify)(?:\.(?:only|concurrent|serial))*(?:\.(?:each|for)\b(?s:.)*)?\z",
);
static SCRIPT_GROUP: Pattern = Pattern::new(r"\A(?:(?:test\.)?describe|suite|context)\z");

/// Definitions that a runner calls by their name or their mark, and that so act on the tests around them.
static HOOK: Pattern = Pattern::new(
    r"(?i)\A(?:(?:set_?up|tear_?down|async_?set|pytest_)\w*|load_tests|TestMain|init|run|__\w+|pytestmark)\z|autouse",
);

/// A word in the name of something that is called in order to fail a test.
static ASSERTING: Pattern = Pattern::new(
    r"(?i)\b(?:\w*assert|(?:expect|should|verify|check|fail)[sf]?(?-i:\b|[A-Z_])|raises|warns|deprecated_call|require\.|snapshot|panic|unreachable|unwrap_err|test_)|\A(?:t|tb|tt|suite)\.(?:error|fatal|is|not|ok|true|false|truthy|falsy|throws|like|regex|match|same|\w*equal)",
);

/// One test.
pub struct Test<'s> {
    pub name: &'s str,
    node: Node<'s>,
}

/// What a statement of a test file is.
enum Item<'s> {
    Test(&'s str),
    Import,
    /// A group of tests, a helper or a constant.
    Named(&'s str),
}

impl Source {
    /// Its tests, in order.
    pub fn tests(&self) -> Vec<Test<'_>> {
        let mut tests = Vec::new();
        walk(self.root(), |node, _| match self.item(node) {
            Some(Item::Test(name)) if node.kind() != "attribute_item" => {
                tests.push(Test { name, node });
                false
            }
            _ => true,
        });
        tests
    }

    /// Those of its tests that `earlier` lacks, or has in another form.
    pub fn tests_changed_since(&self, earlier: Option<&Source>) -> Vec<Test<'_>> {
        let known: HashSet<Vec<Token>> =
            earlier.iter().flat_map(|old| old.tests().into_iter().map(|test| old.tokens_of(&test))).collect();
        self.tests().into_iter().filter(|test| !known.contains(&self.tokens_of(test))).collect()
    }

    /// Whether any of `tests` can fail other than by a crash: in itself, or in a function of this file that it calls.
    pub fn any_asserts(&self, tests: &[Test]) -> bool {
        let mut helpers: HashMap<&str, Node> = HashMap::new();
        for function in self.find(self.root(), is_function) {
            let name = self.field(function, "name").or_else(|| self.field(function.parent()?, "name"));
            helpers.extend(name.map(|name| (name, function)));
        }
        let mut left: Vec<Node> =
            tests.iter().flat_map(|test| attributes(test.node).chain([test.node])).collect();
        while let Some(top) = left.pop() {
            for node in self.find(top, |node| node.is_named()) {
                let called = self.callee(node).and_then(|callee| WORD.found(callee).last());
                if let Some(helper) = called.and_then(|name| helpers.remove(name)) {
                    left.push(helper);
                } else if self.is_assertion(node) {
                    return true;
                }
            }
        }
        false
    }

    /// The source of a source file, and the test code that is at its top level.
    pub fn split(&self) -> (String, String) {
        let (mut source, mut tests, mut at) = (String::new(), String::new(), 0);
        for node in self.parts(self.root()).into_iter().filter(|node| self.is_test_code(*node)) {
            let range = node.byte_range();
            source += self.text.get(at..range.start).unwrap_or_default();
            tests += &format!("{}\n", self.text_of(node));
            at = range.end + usize::from(self.text.as_bytes().get(range.end) == Some(&b'\n'));
        }
        (source + self.text.get(at..).unwrap_or_default(), tests)
    }

    /// Whether this is `earlier` with nothing but new tests, and the imports and helpers that those need.
    pub fn only_adds_to(&self, earlier: &Source) -> bool {
        self.has_the_frame_of(earlier, &earlier.tests().into_iter().map(|test| test.name).collect())
    }

    /// The same, but its tests themselves may have been changed.
    pub fn only_changes_tests_of(&self, earlier: &Source) -> bool {
        self.has_the_frame_of(earlier, &HashSet::new())
    }

    /// Whether the two are the same, once they are rid of what is new and of the tests that are not `kept`.
    fn has_the_frame_of(&self, earlier: &Source, kept: &HashSet<&str>) -> bool {
        let words: HashSet<&str> = WORD.found(&earlier.text).collect();
        let is_new = |name: &str| {
            !words.contains(name) && (WORD.found(name).eq([name]) || !earlier.text.contains(name))
        };
        let [(old, old_imports), (new, imports)] = [earlier, self].map(|source| {
            let mut imports: Vec<HashSet<&str>> = Vec::new();
            let tokens = source.tokens(source.root(), |node, _| match source.item(node) {
                Some(Item::Import) => {
                    imports.push(WORD.found(source.text_of(node)).collect());
                    false
                }
                Some(Item::Test(name)) => kept.contains(name),
                Some(Item::Named(name)) => !is_new(name) || source.is_hook(node, name),
                None => true,
            });
            (tokens, imports)
        });
        old == new && old_imports.iter().all(|old| imports.iter().any(|new| old.is_subset(new)))
    }

    /// Whether `node`, at the top level of a source file, is there for the tests alone.
    pub(super) fn is_test_code(&self, node: Node) -> bool {
        let node = subject(node);
        match (self.language, node.kind()) {
            (Language::Rust, _) => attributes(node)
                .any(|each| RUST_TEST.is_in(self.text_of(each)) || RUST_TEST_ONLY.is_in(self.text_of(each))),
            (Language::Python, "function_definition") => {
                self.field(node, "name").is_some_and(|name| name.starts_with("test_"))
                    && self.field(node, "parameters") == Some("()")
            }
            (Language::Python, "class_definition") => {
                self.field(node, "superclasses").is_some_and(|bases| bases.ends_with("TestCase)"))
            }
            (_, "if_statement") => self.field(node, "condition") == Some("(import.meta.vitest)"),
            _ => false,
        }
    }

    fn item<'s>(&'s self, node: Node<'s>) -> Option<Item<'s>> {
        let node = subject(node);
        let name = self.field(node, "name");
        match node.kind() {
            "import_statement" | "import_from_statement" | "import_declaration" | "use_declaration" => {
                Some(Item::Import)
            }
            "function_definition" | "function_declaration" | "method_declaration" | "function_item" => {
                name.map(|name| if self.is_test(node, name) { Item::Test(name) } else { Item::Named(name) })
            }
            "class_definition"
            | "class_declaration"
            | "interface_declaration"
            | "type_alias_declaration"
            | "mod_item"
            | "struct_item"
            | "enum_item"
            | "const_item"
            | "static_item"
            | "type_item" => name.map(Item::Named),
            "lexical_declaration"
            | "variable_declaration"
            | "type_declaration"
            | "var_declaration"
            | "const_declaration" => {
                let [only] = self.parts(node)[..] else { return None };
                if self.field(only, "value").is_some_and(|value| value.starts_with("require(")) {
                    return Some(Item::Import);
                }
                self.field(only, "name").filter(|name| WORD.found(name).eq([*name])).map(Item::Named)
            }
            "expression_statement" => self.statement(node.named_child(0)?),
            _ => None,
        }
    }

    /// A constant of Python's, or a test or a group of JavaScript's.
    fn statement<'s>(&'s self, node: Node<'s>) -> Option<Item<'s>> {
        let node = if node.kind() == "await_expression" { node.named_child(0)? } else { node };
        if node.kind() == "assignment" {
            let is_constant =
                |name: &&str| name.chars().all(|c| c == '_' || c.is_ascii_uppercase() || c.is_ascii_digit());
            return self.field(node, "left").filter(is_constant).map(Item::Named);
        }
        let is_a_script = matches!(self.language, Language::JavaScript | Language::TypeScript);
        let callee = self.field(node, "function").filter(|_| is_a_script)?;
        let title =
            node.child_by_field_name("arguments")?.named_child(0).filter(|first| is_string(*first))?;
        let title = self.text_of(title).trim_matches(['"', '\'', '`']);
        if SCRIPT_TEST.is_in(callee) {
            Some(Item::Test(title))
        } else {
            SCRIPT_GROUP.is_in(callee).then_some(Item::Named(title))
        }
    }

    fn is_test(&self, function: Node, name: &str) -> bool {
        match self.language {
            Language::Python => name.starts_with("test"),
            Language::Go => GO_TEST.is_in(name) && name != "TestMain",
            Language::Rust => attributes(function).any(|each| RUST_TEST.is_in(self.text_of(each))),
            Language::JavaScript | Language::TypeScript => false,
        }
    }

    fn is_hook(&self, node: Node, name: &str) -> bool {
        let decorators = self.text.get(node.start_byte()..subject(node).start_byte());
        HOOK.is_in(name) || decorators.is_some_and(|text| HOOK.is_in(text))
    }

    fn is_assertion(&self, node: Node) -> bool {
        let hands_on_the_test = || {
            let first = node.child_by_field_name("arguments").and_then(|all| all.named_child(0));
            first.is_some_and(|first| self.text_of(first) == "t")
        };
        match (node.kind(), self.callee(node)) {
            ("assert_statement" | "raise_statement" | "throw_statement", _) => true,
            ("attribute_item", _) => self.text_of(node).starts_with("#[should_panic"),
            ("comment", _) => !self.is_remark(node),
            // Rust's `expect` unwraps.
            (_, Some(callee)) if self.language == Language::Rust && callee.ends_with(".expect") => false,
            (_, Some(callee)) => ASSERTING.is_in(callee) || hands_on_the_test(),
            _ => false,
        }
    }

    /// What `node` calls, less any call that this is made on.
    fn callee(&self, node: Node) -> Option<&str> {
        let is_a_call = matches!(node.kind(), "call" | "call_expression" | "macro_invocation");
        let callee = is_a_call.then(|| self.field(node, "function").or(self.field(node, "macro")))??;
        callee.rsplit(')').next()
    }

    fn tokens_of<'s>(&'s self, test: &Test<'s>) -> Vec<Token<'s>> {
        attributes(test.node).chain([test.node]).flat_map(|node| self.tokens(node, |_, _| true)).collect()
    }
}

/// What `node` is about: the definition under its decorators, or the item that it is an attribute of.
fn subject(node: Node) -> Node {
    match node.kind() {
        "decorated_definition" => node.child_by_field_name("definition"),
        "export_statement" => node.child_by_field_name("declaration"),
        "attribute_item" => {
            std::iter::successors(Some(node), Node::next_sibling).find(|next| !is_prefix(*next))
        }
        _ => None,
    }
    .unwrap_or(node)
}

/// The attributes of an item of Rust's, which come before it in the tree.
fn attributes(item: Node) -> impl Iterator<Item = Node> {
    let before = std::iter::successors(item.prev_sibling(), Node::prev_sibling);
    before.take_while(|node| is_prefix(*node)).filter(|node| !is_comment(*node))
}

fn is_prefix(node: Node) -> bool {
    node.kind() == "attribute_item" || is_comment(node)
}
