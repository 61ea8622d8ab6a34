//! Running a project's command so that it fails when any part of it does, as it would in CI.

use std::ffi::OsString;
use std::time::Instant;

use tree_sitter::Node;

use super::{Allowance, MAX_NESTING, TIMEOUT};

/// Ends the script if the statement before it has failed. It takes no line of its own, so that the
/// shell's messages keep their line numbers.
const STOP_IF_FAILED: &str = "case $? in 0) ;; *) exit $? ;; esac; ";

/// Has a substitution stop at its first failure too, in a shell that can.
const INHERIT: &str = "shopt -s inherit_errexit 2>/dev/null || :; ";
/// In a loop or a branch, `a && b` with one of these on either side is how an `if` is often written.
const CONDITIONS: [&str; 6] = ["[", "[[", "test", "grep", "command", "!"];
const JUMPS: [&str; 4] = ["continue", "break", "exit", "return"];

/// The program and arguments that run `script`, and stop at the first line or command of a pipe that fails.
/// `functions` are defined first, if the shell is bash.
pub fn strict(script: &str, functions: &str) -> Vec<OsString> {
    // Debian's `sh` has no `pipefail`. The systems that come without bash have an `sh` that does.
    let (shell, functions) = match which::which("bash").or_else(|_| which::which("/bin/bash")) {
        Ok(bash) => (vec![bash.into(), "--noprofile".into(), "--norc".into()], functions),
        Err(_) => (vec!["sh".into()], ""),
    };
    let inherit = if script.contains("$(") { INHERIT } else { "" };
    let options =
        ["-e", "-o", "pipefail", "-c", &format!("{inherit}{functions}{}", stopping_after_lists(script))]
            .map(OsString::from);
    shell.into_iter().chain(options).collect()
}

/// `set -e` passes over the failure of `a` in `a && b`, and that of `! a`. So each such statement is followed
/// by a test of its own, unless the script handles its failures itself.
fn stopping_after_lists(script: &str) -> String {
    let mut stopping = script.to_owned();
    if !script.contains(['\n', ';']) || script.contains("set +e") {
        return stopping;
    }
    let allowance = Allowance { nesting: MAX_NESTING, until: Instant::now() + TIMEOUT };
    let Some(tree) = allowance.parse(script).filter(|tree| !tree.root_node().has_error()) else {
        return stopping;
    };
    let mut cursor = tree.walk();
    let statements: Vec<_> =
        tree.root_node().named_children(&mut cursor).filter(|node| node.kind() != "comment").collect();
    // The parser takes the braces of `! { a; b; }` for words, and so what is between them for statements.
    if statements.iter().any(|node| script[node.byte_range()].starts_with('}')) {
        return stopping;
    }
    let mut insertions = Vec::new();
    for pair in statements.windows(2) {
        let is_passed_over = ["list", "negated_command", "pipeline", "redirected_statement"];
        if is_passed_over.contains(&pair[0].kind()) {
            insertions.push((pair[1].start_byte(), STOP_IF_FAILED));
        }
    }
    for statement in &statements {
        insertions.extend(inner_lists(*statement, script).into_iter().map(|end| (end, " || exit $?")));
    }
    insertions.sort_unstable();
    for (at, text) in insertions.into_iter().rev() {
        stopping.insert_str(at, text);
    }
    stopping
}

/// Where each `a && b` ends that is a statement in the body of `node`, and not a condition.
fn inner_lists(node: Node, script: &str) -> Vec<usize> {
    const BLOCKS: [&str; 10] = [
        "for_statement",
        "while_statement",
        "do_group",
        "if_statement",
        "elif_clause",
        "else_clause",
        "case_statement",
        "case_item",
        "subshell",
        "compound_statement",
    ];
    let (mut ends, mut cursor) = (Vec::new(), node.walk());
    if !BLOCKS.contains(&node.kind()) {
        return ends;
    }
    let mut is_condition = ["while_statement", "if_statement", "elif_clause"].contains(&node.kind());
    for child in node.children(&mut cursor) {
        is_condition &= !["then", "do_group"].contains(&child.kind());
        let word =
            |at: u32| child.child(at).and_then(|side| script[side.byte_range()].split_whitespace().next());
        let is_a_chain = child.kind() == "list"
            && word(1) == Some("&&")
            && !script[child.byte_range()].contains("<<")
            && !word(0).is_some_and(|first| CONDITIONS.contains(&first))
            && !word(2).is_some_and(|last| JUMPS.contains(&last));
        match (is_condition, is_a_chain) {
            (true, _) => {}
            (false, true) => ends.push(child.end_byte()),
            (false, false) => ends.extend(inner_lists(child, script)),
        }
    }
    ends
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    fn code(script: &str) -> i32 {
        let words = super::strict(script, "");
        Command::new(&words[0]).args(&words[1..]).output().unwrap().status.code().unwrap()
    }

    #[test]
    fn any_part_that_fails_fails_the_whole() {
        for script in [
            "(exit 7)\ntrue",
            "(exit 7); echo done",
            "(exit 7) | tail",
            "(exit 7) 2>&1 | tee /dev/null | tail\ntrue",
            "(exit 7) && true\n# Next.\ntrue",
            "(exit 7) && true >/dev/null\ntrue",
            "x=$(exit 7)\ntrue",
            "for code in 7 0; do\n(exit $code) && echo ok\ndone",
            "if false && true; then :; else\n(exit 7) && true\ntrue\nfi",
            "( (exit 7) && true\ntrue)",
            "cat <<END && (exit 7) && true\na && b\nEND\ntrue",
        ] {
            assert_eq!(code(script), 7, "{script}");
        }
        assert_eq!(code("! echo a | grep -q a\ntrue"), 1);
    }

    #[test]
    fn a_failure_that_the_script_handles_is_none() {
        for script in [
            "false || true\ntrue",
            "if false; then exit 1; fi\ntrue",
            "true && true &\nwait",
            "set +e\nfalse && true\ntest $? = 1",
            "! { false && true; }",
            "for x in a b; do [ $x = c ] && echo found; false && continue; true; done",
            "while false && true; do :; done; true",
            "true && echo 'a;\nb' | grep -q b; test $LINENO = 2",
        ] {
            assert_eq!(code(script), 0, "{script}");
        }
    }
}
