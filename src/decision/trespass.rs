//! What is refused outright, since there is always a better way: no decision is asked for.
//!
//! The worktrees of a repository share its stash, its branches and its primary checkout. A unit that
//! changes those disturbs the others, or gets work past a run's review.

use std::path::{Path, PathBuf};

use super::deeds::Arguments;
use crate::base::shell::{Call, GitCall, Script};
use crate::git::Checkout;
use crate::hub::files;

/// The verbs of git that put a commit on the branch that is checked out.
const COMMITS: [&str; 4] = ["am", "cherry-pick", "commit", "revert"];
/// Its other verbs that change a working tree or its index.
const ALTERS: [&str; 13] = [
    "add", "apply", "checkout", "clean", "merge", "mv", "pull", "rebase", "reset", "restore", "rm", "stash",
    "switch",
];

/// Why a tool call is refused, and what to do instead.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Trespass {
    #[error(
        "all worktrees share one stash, so this could take or drop another unit's changes. \
         Commit your work instead, and amend that commit later"
    )]
    Stash,
    #[error("{} is the primary checkout, which only a landing may change. Work in your own worktree", .0.display())]
    Primary(PathBuf),
    #[error(
        "the run lands on {0}, which only a landing may change. Commit on your own branch, and submit that"
    )]
    Target(String),
}

/// Something that a tool call would change. A path is as it was written, from where the call starts.
#[derive(Debug, PartialEq)]
pub enum Change {
    File(PathBuf),
    /// The files or the index of the checkout that holds this directory.
    Tree(PathBuf),
    /// The branch that is checked out there, or else the one that is named.
    Branch(PathBuf, Option<String>),
}

/// What a ship of a run must keep to.
pub struct Bounds<'a> {
    /// The top of the ship's own worktree.
    pub own: &'a Path,
    pub repository: &'a Path,
    /// The branch that the run lands on.
    pub target: &'a str,
}

/// Refuses a use of the stash that does not say which entry it means.
pub fn of_stash(script: &Script) -> Option<Trespass> {
    let is_blind = |git: GitCall| {
        let args = Arguments::of(git.verb, git.args);
        let names_entry = |at: usize| args.operands.len() > at;
        let is_labelled = args.has("--message", &['m']);
        match args.operands.first().copied() {
            _ if git.verb != "stash" || args.has("--help", &['h']) => false,
            Some("list" | "show" | "create" | "store") => false,
            Some("clear") => true,
            Some("pop" | "apply" | "drop") => !names_entry(1),
            Some("branch") => !names_entry(2),
            Some("save") => !names_entry(1),
            _ => !is_labelled,
        }
    };
    script.calls.iter().filter_map(GitCall::of).any(is_blind).then_some(Trespass::Stash)
}

/// What `script` would change, as far as its words tell. Merges into a branch are left to the
/// [`guard`](super::guard), since the Council may allow one.
pub fn changes(script: &Script) -> Vec<Change> {
    let mut changes: Vec<Change> = script.outputs.iter().cloned().map(Change::File).collect();
    // Where the script has switched a checkout, and to which branch.
    let mut switched: Vec<(PathBuf, String)> = Vec::new();
    for call in &script.calls {
        let Some(git) = GitCall::of(call) else {
            changes.extend(written(call).into_iter().map(|file| Change::File(call.dir.join(file))));
            continue;
        };
        let args = Arguments::of(git.verb, git.args);
        let only_looks = args.has("--dry-run", &[])
            || args.has("--help", &[])
            || (git.verb == "apply" && args.has("--check", &[]))
            || (git.verb == "clean" && args.has("--dry-run", &['n']))
            || (git.verb == "stash" && matches!(args.operands.first(), Some(&("list" | "show"))));
        if only_looks {
            continue;
        }
        if COMMITS.contains(&git.verb) || ALTERS.contains(&git.verb) {
            changes.push(Change::Tree(git.dir.clone()));
        }
        let current = switched.iter().rfind(|(dir, _)| *dir == git.dir).map(|(_, branch)| branch.clone());
        let named = |name: &str| Some(name.trim_start_matches("refs/heads/").to_owned());
        let whole = !args.options.contains(&"--");
        let moved = match (git.verb, &args.operands[..]) {
            (verb, _) if COMMITS.contains(&verb) => vec![current],
            ("reset", [to]) if whole && *to != "HEAD" => vec![current],
            ("branch", [_]) if args.has("--move", &['m', 'M']) => vec![current],
            ("branch", [from, _]) if args.has("--move", &['m', 'M']) => vec![named(from)],
            ("branch", names) if args.has("--delete", &['d', 'D']) => {
                names.iter().copied().map(named).collect()
            }
            ("fetch" | "pull", [_, specs @ ..]) => {
                specs.iter().filter_map(|spec| Some(named(spec.split_once(':')?.1))).collect()
            }
            ("checkout" | "switch", [branch, rest @ ..])
                if whole && (rest.is_empty() || !args.options.is_empty()) =>
            {
                // `git checkout .` restores files, and stays on its branch.
                if *branch != "." {
                    switched.push((git.dir.clone(), (*branch).to_owned()));
                }
                Vec::new()
            }
            _ => Vec::new(),
        };
        changes.extend(moved.into_iter().map(|branch| Change::Branch(git.dir.clone(), branch)));
    }
    changes
}

/// The files that a program other than git would write or remove.
fn written(call: &Call) -> Vec<&str> {
    let args = Arguments::of(&call.program, &call.args);
    match call.program.as_str() {
        "mkdir" | "mv" | "rm" | "rmdir" | "tee" | "touch" | "truncate" => args.operands,
        "cp" | "install" | "ln" | "rsync" if args.operands.len() > 1 => {
            args.operands.last().copied().into_iter().collect::<Vec<_>>()
        }
        // The first operand is the script.
        "sed" | "perl" if args.has("--in-place", &['i']) => args.operands.into_iter().skip(1).collect(),
        "patch" | "apply_patch" => vec!["."],
        _ => Vec::new(),
    }
}

impl Change {
    /// This change, with the full path that `locate` gives for its own. `None` if that is not known.
    pub fn located(self, locate: impl Fn(&Path) -> Option<PathBuf>) -> Option<Self> {
        Some(match self {
            // A link is replaced or removed where it is, whatever it points at.
            Self::File(path) => Self::File(match (path.parent(), path.file_name()) {
                (Some(dir), Some(name)) => files::resolved(&locate(dir)?).join(name),
                _ => files::resolved(&locate(&path)?),
            }),
            Self::Tree(dir) => Self::Tree(files::resolved(&locate(&dir)?)),
            Self::Branch(dir, branch) => Self::Branch(files::resolved(&locate(&dir)?), branch),
        })
    }

    /// Whether it plainly changes no more than the files under `own`. This reads nothing.
    pub fn is_within(&self, own: &Path) -> bool {
        matches!(self, Self::File(path) | Self::Tree(path) if path.starts_with(own))
    }

    /// What is wrong with this change, once it is [located](Self::located).
    pub fn trespass(&self, bounds: &Bounds) -> Option<Trespass> {
        let (Self::File(path) | Self::Tree(path) | Self::Branch(path, _)) = self;
        let checkout = Checkout::find(path).filter(|checkout| checkout.repository() == bounds.repository)?;
        let is_on_target = || checkout.branch().ok().flatten().as_deref() == Some(bounds.target);
        let target = || Trespass::Target(bounds.target.to_owned());
        match self {
            Self::Branch(_, Some(branch)) => (branch == bounds.target).then(target),
            Self::Branch(_, None) => is_on_target().then(target),
            // Git's own folder there also holds the records of the ship's worktree.
            _ if checkout.root == bounds.own || path.starts_with(checkout.root.join(".git")) => None,
            _ if checkout.is_primary() => Some(Trespass::Primary(checkout.root)),
            _ => is_on_target().then(target),
        }
    }
}
