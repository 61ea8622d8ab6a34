//! What a script would do that may be the Council's to allow, as far as its words tell. This is pure.

use std::path::PathBuf;

use super::Privilege;
use crate::base::shell::{Call, GitCall, Script};

/// The words that begin a command, and what it amounts to.
const KNOWN: [(&str, Privilege); 22] = [
    ("gh pr merge", Privilege::Merge),
    ("gh release create", Privilege::Publish),
    ("gh release upload", Privilege::Publish),
    ("gh release delete", Privilege::Rewrite),
    ("gh repo delete", Privilege::Rewrite),
    ("gh repo edit", Privilege::Settings),
    ("gh secret set", Privilege::Settings),
    ("gh secret delete", Privilege::Settings),
    ("gh variable set", Privilege::Settings),
    ("gh variable delete", Privilege::Settings),
    ("cargo publish", Privilege::Publish),
    ("cargo yank", Privilege::Publish),
    ("npm publish", Privilege::Publish),
    ("npm unpublish", Privilege::Publish),
    ("pnpm publish", Privilege::Publish),
    ("yarn publish", Privilege::Publish),
    ("bun publish", Privilege::Publish),
    ("uv publish", Privilege::Publish),
    ("poetry publish", Privilege::Publish),
    ("twine upload", Privilege::Publish),
    ("gem push", Privilege::Publish),
    ("docker push", Privilege::Publish),
];
/// The options of a program, or of one of git's verbs, that take the next word, which is then no operand.
fn valued(command: &str) -> &'static [&'static str] {
    match command {
        "gh" => &["-R", "--repo", "-b", "--body", "-F", "--body-file", "-t", "--subject", "--title"],
        "push" => &["-o", "--push-option", "--repo"],
        "merge" => &["-m", "--message", "-F", "-s", "--strategy", "-X", "--strategy-option"],
        "rebase" | "pull" => {
            &["--onto", "-s", "--strategy", "-X", "--strategy-option", "-x", "--exec", "--depth"]
        }
        "stash" => &["-m", "--message"],
        "cherry-pick" | "update-ref" => &["-m", "-X"],
        _ => &["--manifest-path", "--prefix", "--filter"],
    }
}

/// A branch of `None` is the one that is checked out.
#[derive(Debug, PartialEq)]
pub enum Deed {
    /// It needs a decision, whatever the repository is like.
    Always(Privilege, String),
    /// A branch gets the commit `from`.
    Update {
        branch: Option<String>,
        from: Option<String>,
    },
    /// A branch, here or on a remote, may lose commits.
    Overwrite {
        branch: Option<String>,
        from: Option<String>,
        remote: bool,
    },
    Delete(String),
    /// The branch that is checked out takes in one from a remote.
    Pull {
        remote: String,
        branch: String,
    },
    /// Unless it is `sure`, the name may be a file's.
    Switch {
        name: String,
        sure: bool,
    },
}

/// Each deed, and the directory that it is done in. `identity` names the variables that say who is
/// calling, and `patterns` are the project's own commands to guard.
pub fn of(script: &Script, identity: &[&str], patterns: &[String]) -> Vec<(PathBuf, Deed)> {
    let changed = script.variables.iter().filter(|name| identity.contains(&name.as_str()));
    let mut deeds: Vec<_> =
        changed.map(|name| (PathBuf::new(), Deed::Always(Privilege::Delegate, name.clone()))).collect();
    let mut made: Vec<&PathBuf> = Vec::new();
    for call in &script.calls {
        // What is done within a repository that the script has just made, somewhere else, is its own affair.
        let verb = if call.program == "git" { call.args.first().map(String::as_str) } else { None };
        if verb == Some("init") && call.dir != PathBuf::new() {
            made.push(&call.dir);
        }
        if made.contains(&&call.dir) && matches!(verb, Some("branch" | "checkout" | "switch" | "merge")) {
            continue;
        }
        let (dir, found) = match GitCall::of(call) {
            Some(git) => (git.dir, git_verb(git.verb, git.args)),
            None => (call.dir.clone(), known(call).into_iter().collect::<Vec<_>>()),
        };
        let own = patterns.iter().filter(|pattern| call.matches(pattern));
        let own = own.map(|pattern| Deed::Always(Privilege::Publish, pattern.clone()));
        deeds.extend(found.into_iter().chain(own).map(|deed| (dir.clone(), deed)));
    }
    deeds
}

/// A command's words, told apart. The value of an option is neither kind.
pub struct Arguments<'a> {
    pub options: Vec<&'a str>,
    pub operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    pub fn of(command: &str, args: &'a [String]) -> Self {
        let (mut options, mut operands, mut args) = (Vec::new(), Vec::new(), args.iter());
        while let Some(arg) = args.next() {
            if arg.starts_with('-') && arg != "-" { &mut options } else { &mut operands }.push(arg.as_str());
            if valued(command).contains(&arg.as_str()) {
                args.next();
            }
        }
        Self { options, operands }
    }

    /// Whether an option begins with `long`, or is a cluster of letters that has one of `short`.
    pub fn has(&self, long: &str, short: &[char]) -> bool {
        self.options.iter().any(|option| {
            if option.starts_with("--") { option.starts_with(long) } else { option.contains(short) }
        })
    }
}

fn known(call: &Call) -> Option<Deed> {
    if call.emptied && ["legion", "fleet"].contains(&call.program.as_str()) {
        return Some(Deed::Always(Privilege::Delegate, "LEGION_UNIT".to_owned()));
    }
    let args = Arguments::of(&call.program, &call.args);
    // `cargo +nightly publish` names a toolchain.
    let operands = args.operands.iter().copied().filter(|word| !word.starts_with('+'));
    let words: Vec<&str> = [call.program.as_str()].into_iter().chain(operands).collect();
    let approves = args.has("--approve", &['a']).then_some(("gh pr review", Privilege::Verdict));
    let begins = |(start, _): &(&str, Privilege)| words.starts_with(&start.split(' ').collect::<Vec<_>>());
    let (start, action) = KNOWN.into_iter().chain(approves).find(begins)?;
    // The word after it says which pull request, release or image.
    let target = words.iter().take(start.split(' ').count() + 1).copied().collect::<Vec<_>>().join(" ");
    (!args.has("--dry-run", &[]) && !args.has("--help", &['h'])).then_some(Deed::Always(action, target))
}

fn git_verb(verb: &str, words: &[String]) -> Vec<Deed> {
    let args = Arguments::of(verb, words);
    let operand = |index: usize| args.operands.get(index).map(|word| (*word).to_owned());
    let each = |deed: fn(String) -> Deed| args.operands.iter().map(|name| deed(branch(name))).collect();
    let winds_up = ["--abort", "--quit", "--help"].iter().any(|option| args.has(option, &[]));
    match verb {
        _ if winds_up => Vec::new(),
        "push" if !args.has("--dry-run", &['n']) => push(&args),
        "merge" | "cherry-pick" => vec![Deed::Update { branch: None, from: operand(0) }],
        "rebase" => vec![Deed::Update { branch: operand(1), from: operand(0) }],
        "pull" | "fetch" if operand(0).as_deref() == Some(".") => {
            let update = |spec: &&str| match spec.split_once(':') {
                Some((from, to)) => {
                    Some(Deed::Update { branch: Some(branch(to)), from: Some(from.to_owned()) })
                }
                None => {
                    (verb == "pull").then(|| Deed::Update { branch: None, from: Some((*spec).to_owned()) })
                }
            };
            args.operands.iter().skip(1).filter_map(update).collect()
        }
        "pull" => {
            let pull =
                |name: &&str| Deed::Pull { remote: operand(0).unwrap_or_default(), branch: branch(name) };
            args.operands.iter().skip(1).filter(|name| **name != "HEAD").map(pull).collect()
        }
        "reset" if args.has("--hard", &[]) && operand(0).is_some_and(|to| to != "HEAD") => {
            vec![Deed::Overwrite { branch: None, from: operand(0), remote: false }]
        }
        "branch" if args.has("--delete", &['d', 'D']) && args.has("--force", &['D', 'f']) => {
            each(Deed::Delete)
        }
        "branch" if args.has("--move", &['m', 'M']) || args.has("--copy", &['c', 'C']) => {
            match args.operands[..] {
                [to] => vec![Deed::Update { branch: Some(to.into()), from: Some("HEAD".into()) }],
                [from, to] => vec![Deed::Update { branch: Some(to.into()), from: Some(from.into()) }],
                _ => Vec::new(),
            }
        }
        "update-ref" if args.has("--delete", &['d']) => each(Deed::Delete),
        "branch" | "update-ref" if verb == "update-ref" || args.has("--force", &['f']) => {
            let moved = |name: String| Deed::Update { branch: Some(branch(&name)), from: operand(1) };
            operand(0).map(moved).into_iter().collect::<Vec<_>>()
        }
        "checkout" | "switch" if !args.options.contains(&"--") => {
            let sure = verb == "switch" || args.has("--orphan", &['b', 'B']);
            let name = match (operand(0), operand(1)) {
                (Some(name), start) if sure || start.is_none() => name,
                _ => return Vec::new(),
            };
            let from = operand(1).or(Some("HEAD".into()));
            let reset = args
                .has("--force-create", &['B', 'C'])
                .then(|| Deed::Update { branch: Some(name.clone()), from });
            reset.into_iter().chain([Deed::Switch { name, sure }]).collect()
        }
        _ => Vec::new(),
    }
}

fn push(args: &Arguments) -> Vec<Deed> {
    let (force, delete) = (args.has("--force", &['f']), args.has("--delete", &['d']));
    let one = |spec: &str| {
        let bare = spec.trim_start_matches('+');
        let (from, to) = bare.split_once(':').unwrap_or((bare, bare));
        let branch = Some(branch(to)).filter(|to| to != "HEAD" && to != "@");
        let deletes = delete || from.is_empty();
        let from = (!deletes).then(|| from.to_owned());
        if force || deletes || spec.starts_with('+') {
            Deed::Overwrite { branch, from, remote: true }
        } else {
            Deed::Update { branch, from }
        }
    };
    let wholesale = [
        ("--mirror", Privilege::Rewrite, "every branch"),
        ("--all", if force { Privilege::Rewrite } else { Privilege::Merge }, "every branch"),
        ("--branches", if force { Privilege::Rewrite } else { Privilege::Merge }, "every branch"),
        ("--tags", Privilege::Publish, "tags"),
    ];
    let wholesale = wholesale.into_iter().filter(|(option, ..)| args.has(option, &[]));
    let mut deeds: Vec<Deed> =
        wholesale.map(|(_, action, target)| Deed::Always(action, target.to_owned())).collect();
    deeds.extend(args.operands.iter().skip(1).map(|spec| one(spec)));
    if deeds.is_empty() {
        deeds.push(one("HEAD"));
    }
    if args.has("--follow-tags", &[]) {
        deeds.push(Deed::Always(Privilege::Publish, "tags".to_owned()));
    }
    deeds
}

fn branch(reference: &str) -> String {
    reference.strip_prefix("refs/heads/").unwrap_or(reference).to_owned()
}
