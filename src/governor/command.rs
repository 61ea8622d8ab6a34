//! What a shell command does that the rules care about, besides checks: the files that it writes, the
//! script that it runs, and its use of git.

use std::path::{Path, PathBuf};

use crate::base::shell::{Call, GitCall, Script};

/// Programs whose redirected output is a file's new content, and not a log.
const AUTHORS: [&str; 7] = ["awk", "cat", "echo", "head", "printf", "sed", "tail"];
const INTERPRETERS: [&str; 8] = ["bash", "node", "php", "python", "ruby", "sh", "ts-node", "tsx"];
/// How code that is given inline writes a file.
const WRITES: [&str; 5] = ["write_text(", "writeFileSync(", "File.write(", "'w')", "\"w\")"];
/// The lines of a patch that name a file.
const PATCH_HEADERS: [&str; 3] = ["+++ b/", "*** Update File: ", "*** Add File: "];

/// A script that a command runs.
pub(super) enum Program {
    File(String),
    /// Its code is in the command.
    Inline,
}

/// Whether the agent's work is in git's stash. `None` is as it was before the command.
#[derive(Clone, Copy)]
pub(super) struct Stashed {
    /// When the command's last program runs, other than git and plain reads.
    pub during: Option<bool>,
    pub after: Option<bool>,
}

/// The files to which `command` gives new content, as far as its words show.
pub(super) fn written(command: &str, script: &Script) -> Vec<PathBuf> {
    let only_text = script.calls.iter().all(|call| call.program == "tee" || call.only_reads());
    let of_call = |call: &Call| {
        let operands = call.args.iter().map(String::as_str).filter(|arg| !arg.starts_with('-'));
        let named: Vec<&str> = match call.program.as_str() {
            "sed" | "perl" if call.edits() => operands.rev().take(1).collect(),
            "cp" | "mv" => operands.rev().take(1).collect(),
            "tee" if only_text => operands.collect(),
            "git" | "patch" | "apply_patch" if call.edits() => command.lines().filter_map(patched).collect(),
            program if AUTHORS.contains(&program) => return call.outputs.clone(),
            _ => matches!(program(call), Some(Program::Inline))
                .then(|| written_inline(command))
                .flatten()
                .into_iter()
                .collect(),
        };
        named.into_iter().map(|file| call.dir.join(file)).collect()
    };
    let files = script.calls.iter().flat_map(of_call).filter(|file| !file.starts_with("/dev"));
    files.map(|file| file.strip_prefix(".").unwrap_or(&file).to_owned()).collect()
}

/// The last script that `command` runs, unless that is only there to edit a file.
pub(super) fn script_run(command: &str, script: &Script) -> Option<Program> {
    let is_a_run =
        |program: &Program| matches!(program, Program::File(_)) || written_inline(command).is_none();
    script.calls.iter().rev().filter_map(program).find(is_a_run)
}

/// Whether it has git put other content in the worktree.
pub(super) fn swaps_content(script: &Script) -> bool {
    let swaps = |git: GitCall| ["checkout", "switch", "reset"].contains(&git.verb);
    script.calls.iter().any(|call| stashes(call).is_some() || GitCall::of(call).is_some_and(swaps))
}

/// Whether it only shows the work that has been done.
pub(super) fn reviews(script: &Script) -> bool {
    let shows = |git: GitCall| ["diff", "status", "log", "show"].contains(&git.verb);
    script.calls.iter().all(Call::only_reads) && script.calls.iter().filter_map(GitCall::of).any(shows)
}

pub(super) fn stashed(script: &Script) -> Stashed {
    let after = |calls: &[Call]| calls.iter().rev().find_map(stashes);
    let last_run = script.calls.iter().rposition(|call| call.program != "git" && !call.only_reads());
    Stashed { during: after(&script.calls[..last_run.unwrap_or(0)]), after: after(&script.calls) }
}

/// True if it puts work in the stash, and false if it takes work out.
fn stashes(call: &Call) -> Option<bool> {
    let git = GitCall::of(call).filter(|git| git.verb == "stash")?;
    match git.args.first().map_or("push", String::as_str) {
        "pop" | "apply" => Some(false),
        word => (word == "push" || word == "save" || word.starts_with('-')).then_some(true),
    }
}

fn program(call: &Call) -> Option<Program> {
    let name = call.program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    if !INTERPRETERS.contains(&name) {
        return call.path.contains('/').then(|| Program::File(call.path.clone()));
    }
    let is_decisive = |arg: &&str| !arg.starts_with('-') || ["-", "-c", "-e", "-m"].contains(arg);
    match call.args.iter().map(String::as_str).find(is_decisive) {
        Some("-m") => None,
        Some("-" | "-c" | "-e") => Some(Program::Inline),
        Some(file) => Some(Program::File(file.to_owned())),
        None => call.args.is_empty().then_some(Program::Inline),
    }
}

fn patched(line: &str) -> Option<&str> {
    PATCH_HEADERS.iter().find_map(|header| line.strip_prefix(header)).map(str::trim)
}

/// Code that edits a file names it before any other, since it has to read it first.
fn written_inline(command: &str) -> Option<&str> {
    let is_path = |text: &&str| {
        text.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
            && Path::new(text).extension().is_some()
    };
    WRITES.iter().any(|sign| command.contains(sign)).then(|| command.split(['\'', '"']).find(is_path))?
}
