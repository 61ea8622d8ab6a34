//! What a harness is asked to do when it is started.

use std::path::Path;

use super::{Site, Traits};

/// The file tools and the shell's own words. Where commands are allowed by name, an agent would be lost without them.
/// They are no boundary: a check can run any code already.
pub(super) const USUAL: [&str; 62] = [
    "[", "awk", "basename", "bash", "cat", "cd", "chmod", "cmp", "comm", "cp", "cut", "date", "diff",
    "dirname", "du", "echo", "env", "export", "false", "file", "find", "grep", "gzip", "head", "jq", "ln",
    "ls", "mkdir", "mktemp", "mv", "nl", "od", "paste", "patch", "printf", "pwd", "read", "readlink",
    "realpath", "rg", "rm", "rmdir", "sed", "seq", "set", "sh", "sleep", "sort", "stat", "tail", "tar",
    "tee", "test", "timeout", "touch", "tr", "tree", "true", "uniq", "wc", "which", "xargs",
];

/// Each harness turns this into its own arguments. None of them answers a dialog or turns off a
/// permission check: only the user's own `extra` arguments can.
#[derive(Default)]
pub struct Invocation<'a> {
    /// The first turn.
    pub prompt: Option<&'a str>,
    /// Run that turn and exit, with no screen.
    pub headless: bool,
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub instructions: Option<&'a str>,
    /// The brief's file, which the agent must be able to read.
    pub brief: Option<&'a Path>,
    /// What a sandboxed agent must be able to write in order to send mail and commit.
    pub writable: Vec<&'a Path>,
    /// The directory that a linked worktree shares with the rest of its repository.
    pub git_store: Option<&'a Path>,
    /// The variables by which its commands know who they are.
    pub identity: &'a [(String, String)],
    /// The conversation to go on with, by the harness's own id.
    pub resume: Option<&'a str>,
    /// Nobody will be at its dialogs. It must be able to edit its worktree and run these programs, and is to
    /// be refused, not asked about, whatever it may not do.
    pub unattended: Option<&'a [String]>,
    /// A folder of the unit's own, for its [`Provision::File`]s.
    pub folder: Option<&'a Path>,
    pub site: Site<'a>,
    pub extra: &'a [String],
}

/// What a launch needs besides its arguments.
pub enum Provision {
    Variable(&'static str, String),
    /// The name and the text of a file.
    File(&'static str, String),
}

/// One settings file, and the command line that goes with it.
pub struct CombinedSettings {
    pub text: String,
    /// `None` stands for the file's path.
    pub argv: Vec<Option<String>>,
}

/// How a harness is kept in bounds when nobody is there to ask.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Restraint {
    /// Any command runs, inside the harness's own sandbox.
    Sandbox,
    /// Only the programs that are named run.
    Rules,
}

impl Restraint {
    /// What it may do, given the `programs` that it must be able to run.
    pub fn describe(self, programs: &[String]) -> String {
        match self {
            Self::Sandbox => "may run commands inside its own sandbox, which can write the worktree, the hub and git's store".into(),
            Self::Rules => format!("may edit its worktree, and run {} and the usual file tools", programs.join(", ")),
        }
    }

    /// Describes it to the agent, with what it can do about it.
    pub fn advice(self, programs: &[String], traits: &Traits) -> String {
        let bounds = match self {
            Self::Sandbox => "Your commands run in a sandbox: they can read anything, write only in this worktree and \
                $TMPDIR, and reach no network or port. `legion verify` runs the checks outside it, so use that for \
                tests that listen or download."
                .to_owned(),
            Self::Rules => format!(
                "You may run {}, sh and the usual file tools such as sed, find and mv. Any other program is refused, \
                 so do not try again: if the task needs one, ask. {}",
                programs.join(", "),
                traits.refuses,
            ),
        };
        bounds.trim_end().to_owned()
    }
}

impl Invocation<'_> {
    /// If it is unattended, every program that its rules must name.
    pub(super) fn allowed_programs(&self) -> Option<Vec<&str>> {
        Some(self.unattended?.iter().map(String::as_str).chain(USUAL).collect())
    }

    /// Whether the user's own arguments have any of these `options`.
    pub(super) fn is_given(&self, options: &[&str]) -> bool {
        self.extra.iter().any(|word| word.split('=').next().is_some_and(|option| options.contains(&option)))
    }

    /// What makes a headless run write JSON lines, unless the user has chosen a format.
    pub(super) fn json_output(&self, traits: &Traits) -> &'static [&'static str] {
        let chosen =
            self.extra.iter().any(|word| word.split('=').next() == traits.json_output.first().copied());
        if self.headless && !chosen { traits.json_output } else { &[] }
    }
}

/// A command line being put together.
#[derive(Default)]
pub(super) struct Arguments(pub Vec<String>);

impl Arguments {
    pub fn words<T: ToString>(mut self, words: impl IntoIterator<Item = T>) -> Self {
        self.0.extend(words.into_iter().map(|word| word.to_string()));
        self
    }

    /// `flag value` for each of `values`.
    pub fn each<T: ToString>(self, flag: &str, values: impl IntoIterator<Item = T>) -> Self {
        self.words(values.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]))
    }
}
