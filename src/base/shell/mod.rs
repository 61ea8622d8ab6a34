//! Reading a shell command line without running it: which programs it calls, and where.
//!
//! What only a running shell could know, such as the value of a variable, is left as it was written.

mod effects;
mod git;
mod position;
mod strict;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use git::GitCall;
use position::Position;
pub use strict::strict;
use tree_sitter::{Node, ParseOptions, Parser};

use super::process::is_shell;

/// How many times `sh -c` and `eval` are followed inwards.
const MAX_NESTING: usize = 8;
/// A script that takes longer to read is called intricate, well before the hook's deadline would let it run.
const TIMEOUT: Duration = Duration::from_secs(1);
/// Programs that run the command which follows them, and those of their options that take a value.
const WRAPPERS: [(&str, &[&str]); 11] = [
    ("builtin", &[]),
    ("command", &[]),
    ("env", &["-u", "--unset", "-C", "--chdir"]),
    ("exec", &["-a"]),
    ("nice", &["-n"]),
    ("nohup", &[]),
    ("setsid", &[]),
    ("sudo", &["-u", "-g"]),
    ("time", &["-f", "-o"]),
    ("timeout", &["-s", "--signal", "-k", "--kill-after"]),
    ("xargs", &["-n", "-I", "-P", "-L", "-d", "-a"]),
];

/// The syntax whose effects are all in the calls and the redirections that it holds.
const PLAIN: [&str; 24] = [
    "program",
    "list",
    "pipeline",
    "subshell",
    "negated_command",
    "command",
    "command_name",
    "command_substitution",
    "comment",
    "word",
    "number",
    "string",
    "string_content",
    "raw_string",
    "concatenation",
    "simple_expansion",
    "variable_name",
    "redirected_statement",
    "file_redirect",
    "file_descriptor",
    "heredoc_redirect",
    "heredoc_start",
    "heredoc_body",
    "heredoc_end",
];

/// What a shell script would run, as far as can be told without running it.
#[derive(Debug, Default, PartialEq)]
pub struct Script {
    /// In the order in which they are written.
    pub calls: Vec<Call>,
    /// The variables that it sets or unsets.
    pub variables: Vec<String>,
    /// It redirects output to a file.
    pub redirects: bool,
    /// The files that it writes, from where the script starts.
    pub outputs: Vec<PathBuf>,
    /// It has syntax, a wrapper or a path with which it could do more than its calls say.
    pub intricate: bool,
    pipefail: bool,
}

/// One program being run, with whatever wrapped it taken off.
#[derive(Debug, PartialEq)]
pub struct Call {
    /// Without its directory.
    pub program: String,
    /// The program, as it was written.
    pub path: String,
    pub args: Vec<String>,
    /// Where the `cd`s before it have led, from where the script starts.
    pub dir: PathBuf,
    /// It is run under `env -i`.
    pub emptied: bool,
    /// If the whole script exits 0, this call has finished and succeeded.
    pub decisive: bool,
    /// Its output goes into a pipe or a substitution.
    pub captured: bool,
    /// The files to which it is redirected, from where the script starts.
    pub outputs: Vec<PathBuf>,
}

/// How much further reading may go.
#[derive(Clone, Copy)]
struct Allowance {
    nesting: usize,
    until: Instant,
}

impl Allowance {
    fn is_spent(self) -> bool {
        self.nesting == 0 || Instant::now() > self.until
    }

    fn inner(self) -> Self {
        Self { nesting: self.nesting - 1, ..self }
    }

    fn parse(self, text: &str) -> Option<tree_sitter::Tree> {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().filter(|()| !self.is_spent())?;
        let mut progress =
            |_: &_| if self.is_spent() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let options = ParseOptions::new().progress_callback(&mut progress);
        parser.parse_with_options(
            &mut |at, _| text.as_bytes().get(at..).unwrap_or_default(),
            None,
            Some(options),
        )
    }
}

enum Step<'t> {
    Visit(Node<'t>, Position<'t>),
    /// A subshell has ended.
    Return(PathBuf),
}

impl Script {
    /// Parses `text`, within bounds on depth and time.
    pub fn read(text: &str) -> Self {
        let mut script = Self::default();
        script.take(
            text,
            &mut PathBuf::new(),
            Allowance { nesting: MAX_NESTING, until: Instant::now() + TIMEOUT },
        );
        script
    }

    /// The walk has a stack of its own, since the tree is as deep as a list of commands is long.
    fn take(&mut self, text: &str, dir: &mut PathBuf, left: Allowance) {
        let Some(tree) = left.parse(text) else {
            self.intricate = true;
            return;
        };
        self.intricate |= tree.root_node().has_error();
        let mut steps = vec![Step::Visit(tree.root_node(), Position::TOP)];
        while let Some(step) = steps.pop() {
            let (node, position) = match step {
                Step::Visit(node, position) => (node, position),
                Step::Return(outer) => {
                    *dir = outer;
                    continue;
                }
            };
            let children: Vec<Node> = node.named_children(&mut node.walk()).collect();
            self.intricate |= !PLAIN.contains(&node.kind());
            match node.kind() {
                "file_redirect" if writes_a_file(node, text) => {
                    self.redirects = true;
                    self.outputs
                        .extend(field(node, "destination").first().map(|to| dir.join(word(*to, text))));
                }
                "heredoc_redirect" => self.intricate |= expands(&children, text),
                "subshell" | "command_substitution" => steps.push(Step::Return(dir.clone())),
                "variable_assignment" => {
                    self.variables.extend(children.first().map(|name| word(*name, text)))
                }
                "unset_command" | "declaration_command" => {
                    let named = children.iter().filter(|child| child.kind() != "variable_assignment");
                    let names = named.map(|name| word(*name, text));
                    self.variables.extend(names.filter_map(|name| Some(name.split('=').next()?.to_owned())));
                }
                "command" if left.is_spent() => return self.intricate = true,
                "command" => self.call(node, position, text, dir, left),
                _ => {}
            }
            steps.extend(
                position.within(node, &children).rev().map(|(child, position)| Step::Visit(child, position)),
            );
        }
    }

    fn call(&mut self, node: Node, position: Position, text: &str, dir: &mut PathBuf, left: Allowance) {
        // The grammar gives words that follow a redirection, as in `a >x b`, to the redirection.
        let redirects: Vec<Node> = position
            .redirected
            .map(|statement| statement.children_by_field_name("redirect", &mut statement.walk()).collect())
            .unwrap_or_default();
        let strays = redirects.iter().flat_map(|each| field(*each, "destination").into_iter().skip(1));
        let nodes = field(node, "name").into_iter().chain(field(node, "argument")).chain(strays);
        let Some(mut call) = self.unwrap(nodes.map(|node| word(node, text)).collect()) else {
            self.intricate = true;
            return;
        };
        call.dir = dir.join(&call.dir);
        self.pipefail |= call.sets_pipefail();
        call.decisive = position.is_decisive(self.pipefail);
        call.captured = position.is_captured();
        call.outputs = destinations(&redirects, text).map(|to| dir.join(word(to, text))).collect();
        self.intricate |= field(node, "name").first().is_none_or(|name| word(*name, text) != call.program);
        let (outer, decisive) = (self.calls.len(), call.decisive);
        let is_option = |arg: &&String| arg.starts_with('-');
        match call.program.as_str() {
            "cd" | "pushd" => dir.extend(call.args.iter().find(|arg| !is_option(arg))),
            "eval" => {
                self.take(&call.args.join(" "), dir, left.inner());
                for inner in self.calls[outer..].iter_mut() {
                    inner.decisive = false;
                }
            }
            shell if is_shell(shell) => {
                let asks = |arg: &String| is_option(&arg) && !arg.starts_with("--") && arg.contains('c');
                let given = call.args.iter().skip_while(|arg| !asks(arg)).find(|arg| !is_option(arg));
                let heredoc = redirects.iter().find_map(|each| {
                    each.named_children(&mut each.walk()).find(|part| part.kind() == "heredoc_body")
                });
                let fed = if call.args.iter().all(|arg| is_option(&arg)) { heredoc } else { None };
                if let Some(inner) =
                    given.map(String::as_str).or(fed.and_then(|body| text.get(body.byte_range())))
                {
                    self.take(inner, &mut call.dir, left.inner());
                    for inner in &mut self.calls[outer..] {
                        inner.decisive &= decisive;
                    }
                    return;
                }
            }
            _ => {}
        }
        self.calls.push(call);
    }

    fn unwrap(&mut self, words: Vec<String>) -> Option<Call> {
        let mut words = words.into_iter().peekable();
        let (mut dir, mut emptied) = (PathBuf::new(), false);
        loop {
            let path = words.next()?;
            let program = Path::new(&path).file_name()?.to_string_lossy().into_owned();
            let Some((_, valued)) = WRAPPERS.iter().find(|(name, _)| *name == program) else {
                return Some(Call {
                    program,
                    path,
                    args: words.collect(),
                    dir,
                    emptied,
                    decisive: false,
                    captured: false,
                    outputs: Vec::new(),
                });
            };
            let is_own = |word: &String| {
                word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word.contains('=')
            };
            while let Some(option) = words.next_if(is_own) {
                let (name, value) = match option.split_once('=') {
                    Some((name, value)) => (name, Some(value.to_owned())),
                    None if valued.contains(&option.as_str()) => (option.as_str(), words.next()),
                    None if option.starts_with("-u") => ("-u", Some(option[2..].to_owned())),
                    None => (option.as_str(), None),
                };
                match (program.as_str(), name) {
                    ("command", "-v" | "-V") => return None,
                    ("env", "-u" | "--unset") => self.variables.extend(value),
                    ("env", "-C" | "--chdir") => dir.extend(value),
                    ("env", "-i" | "-" | "--ignore-environment") => emptied = true,
                    _ if value.is_some() && !name.starts_with('-') => self.variables.push(name.to_owned()),
                    _ => {}
                }
            }
        }
    }
}

impl Call {
    fn sets_pipefail(&self) -> bool {
        self.program == "set"
            && self.args.iter().any(|arg| arg == "pipefail")
            && !self.args.iter().any(|arg| arg == "+o")
    }
}

fn writes_a_file(redirect: Node, text: &str) -> bool {
    let operator =
        redirect.children(&mut redirect.walk()).find(|part| !part.is_named()).map_or("", |part| part.kind());
    let is_stream = |to: String| to == "/dev/null" || (operator == ">&" && to.parse::<u8>().is_ok());
    operator.contains('>')
        && !field(redirect, "destination").first().is_none_or(|to| is_stream(word(*to, text)))
}

/// The files that `redirects` write. One that follows a here-document's opening is part of that.
fn destinations<'t>(redirects: &[Node<'t>], text: &str) -> impl Iterator<Item = Node<'t>> {
    let all = redirects.iter().flat_map(|each| field(*each, "redirect").into_iter().chain([*each]));
    all.filter(|each| each.kind() == "file_redirect" && writes_a_file(*each, text))
        .filter_map(|each| each.child_by_field_name("destination"))
}

/// The grammar does not see backquotes in a here-document, which run unless its delimiter is quoted.
fn expands(heredoc: &[Node], text: &str) -> bool {
    let has = |kind: &str, signs: &[char]| {
        heredoc.iter().any(|part| {
            part.kind() == kind && text.get(part.byte_range()).is_some_and(|part| part.contains(signs))
        })
    };
    !has("heredoc_start", &['\'', '"', '\\']) && has("heredoc_body", &['`', '$'])
}

fn field<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// One word, without its quotes.
fn word(node: Node, text: &str) -> String {
    let written = text.get(node.byte_range()).unwrap_or_default();
    shlex::split(written).map_or_else(|| written.to_owned(), |parts| parts.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn calls(text: &str) -> Vec<String> {
        let line = |call: Call| format!("{}: {} {}", call.dir.display(), call.program, call.args.join("|"));
        Script::read(text).calls.into_iter().filter(|call| call.program != "cd").map(line).collect()
    }

    #[test]
    fn calls_are_found_behind_lists_pipes_wrappers_and_inner_shells() {
        assert_eq!(calls("cd a && (cd b; x 1) | /bin/y 'two words'"), ["a/b/: x 1", "a/: y two words"]);
        assert_eq!(calls("A=1 sudo -u me timeout 5 env B=2 x -f"), [": x -f"]);
        assert_eq!(calls("bash -lc \"x \\\"$(y 2)\\\"\""), [": x $(y 2)", ": y 2", ": y 2"]);
        assert_eq!(calls("true && sh <<'E'\nx 1\nE\n"), [": true ", ": x 1"]);
        assert_eq!(calls("x 1 2>/dev/null --late"), [": x 1|--late"]);
    }

    #[test]
    fn text_that_only_mentions_a_command_is_not_one() {
        assert_eq!(calls("x -m 'a; y $(z)' # && w"), [": x -m|a; y $(z)"]);
        assert_eq!(calls("x <<'E'\ny $(z)\nE\n"), [": x "]);
    }

    #[test]
    fn every_way_of_changing_a_variable_names_it() {
        let script = Script::read("A=1 x; export B=2 'C=3'; unset D; env -u E -uF G=4 x H=5");
        let mut names = script.variables;
        names.sort();
        assert_eq!(names.concat(), "ABCDEFG");
    }
}
