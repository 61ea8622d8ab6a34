//! What a script does to files, as far as its words show. In doubt it neither only reads nor edits.

use super::{Call, Script};

/// Programs that cannot change a file or run another program, whatever their arguments.
const READERS: [&str; 32] = [
    "basename", "cat", "cd", "cmp", "comm", "cut", "df", "diff", "dirname", "du", "echo", "egrep", "false",
    "fgrep", "grep", "head", "id", "jq", "ls", "nl", "pwd", "readlink", "realpath", "sleep", "stat", "tac",
    "tail", "tr", "true", "wc", "which", "whoami",
];

/// Programs that only read, unless they are given an option that begins like one of these.
const MOSTLY_READERS: [(&str, &[&str]); 4] = [
    ("find", &["-delete", "-exec", "-ok", "-fprint", "-fls"]),
    ("rg", &["--pre", "--hostname-bin"]),
    ("printf", &["-v"]),
    ("date", &["-s", "--s"]),
];

const GIT_READS: [&str; 12] = [
    "blame",
    "cat-file",
    "describe",
    "diff",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "show",
    "status",
];

const EDITORS: [&str; 10] =
    ["apply_patch", "cp", "dd", "install", "mv", "patch", "rm", "tee", "touch", "truncate"];

impl Script {
    /// Whether it can be shown to run nothing but plain reads and the calls that `also` allows.
    pub fn only_reads_or(&self, also: impl Fn(&Call) -> bool) -> bool {
        !self.intricate && !self.redirects && self.calls.iter().all(|call| call.only_reads() || also(call))
    }

    /// Whether it plainly changes files.
    pub fn edits(&self) -> bool {
        self.redirects || self.calls.iter().any(Call::edits)
    }
}

impl Call {
    /// Whether the shell could make other words of its arguments than those written.
    pub fn is_computed(&self) -> bool {
        self.args.iter().any(|arg| arg.contains(['$', '`']) || (arg.contains('{') && arg.contains(',')))
    }

    /// For `legion` and `fleet`: the arguments from the command's name on.
    pub fn of_ours(&self) -> Option<Vec<&str>> {
        let mut args = self.args.iter().map(String::as_str).peekable();
        while let Some(option) = args.next_if(|arg| arg.starts_with('-')) {
            args.next_if(|_| ["--space", "--root", "--format"].contains(&option));
        }
        ["legion", "fleet"].contains(&self.program.as_str()).then(|| args.collect())
    }

    /// Whether it begins with the words of `pattern`, each of which is a glob.
    pub fn matches(&self, pattern: &str) -> bool {
        let wanted = shlex::split(pattern).unwrap_or_default();
        let fits = |glob: &str, word: &str| {
            glob == word || glob::Pattern::new(glob).is_ok_and(|glob| glob.matches(word))
        };
        let Some((program, args)) = wanted.split_first() else { return false };
        let mut given = self.args.iter();
        fits(program.rsplit('/').next().unwrap_or(program), &self.program)
            && args.iter().all(|glob| given.any(|word| fits(glob, word)) || glob == "*")
    }

    /// Whether it is known to change nothing.
    pub fn only_reads(&self) -> bool {
        let args: Vec<&str> = self.args.iter().map(String::as_str).collect();
        let lacks =
            |options: &[&str]| !args.iter().any(|arg| options.iter().any(|option| arg.starts_with(option)));
        let is_range = |script: &str| {
            script.ends_with('p')
                && script.trim_end_matches('p').chars().all(|c| c.is_ascii_digit() || c == ',')
        };
        match (self.program.as_str(), &args[..]) {
            (program, _) if READERS.contains(&program) => true,
            _ if self.is_computed() => false,
            ("git", args) => git_reads(args) && lacks(&["--ou", "--ext-diff"]),
            ("sed", ["-n", script, files @ ..]) => {
                is_range(script) && !files.iter().any(|file| file.starts_with('-'))
            }
            ("sort" | "uniq", args) => {
                args.iter().all(|arg| ["-c", "-n", "-r", "-u", "-rn", "-nr", "-h"].contains(arg))
            }
            (program, _) => MOSTLY_READERS.iter().any(|(name, options)| *name == program && lacks(options)),
        }
    }

    /// Whether it plainly changes files, redirections aside.
    pub fn edits(&self) -> bool {
        let in_place = |arg: &String| {
            arg.starts_with("--in-place")
                || (arg.starts_with('-') && !arg.starts_with("--") && arg.contains('i'))
        };
        match self.program.as_str() {
            "sed" | "perl" => self.args.iter().any(in_place),
            "git" => self
                .args
                .first()
                .is_some_and(|verb| ["apply", "restore", "rm", "mv"].contains(&verb.as_str())),
            program => EDITORS.contains(&program),
        }
    }
}

fn git_reads(args: &[&str]) -> bool {
    match args {
        ["-C", _, rest @ ..] | ["--no-pager", rest @ ..] => git_reads(rest),
        ["branch", options @ ..] => options
            .iter()
            .all(|option| ["-a", "-r", "-v", "-vv", "--list", "--show-current"].contains(option)),
        ["worktree" | "stash", "list", ..] => true,
        [verb, ..] => GIT_READS.contains(verb),
        [] => true,
    }
}
