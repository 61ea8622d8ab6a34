//! What a command comes down to, once package scripts, make targets and shell scripts have been followed. By that, a
//! step is told from a check that the project has already.

use std::path::{Path, PathBuf};

use super::{Omission, Step};
use crate::base::shell::{Call, Script};
use crate::governor::checks::{Purpose, purposes};
use crate::init::project::Project;

const DEPTH: usize = 5;
const MOST_LEAVES: usize = 200;
const IDLE: [&str; 5] = ["cd", "echo", "set", "printf", "true"];
/// Words that only choose the environment of the command after them.
const LAUNCHERS: [&str; 13] = [
    "uv",
    "uvx",
    "pnpm",
    "yarn",
    "bunx",
    "poetry",
    "run",
    "npx",
    "exec",
    "python",
    "python3",
    "-m",
    "cross-env",
];

/// A program that is really run.
#[derive(Clone, PartialEq)]
pub(super) struct Leaf {
    folder: PathBuf,
    pub line: String,
}

/// What the checks so far come down to, each with its check.
pub(super) struct Covered<'p> {
    project: &'p Project<'p>,
    leaves: Vec<(Leaf, String)>,
}

impl<'p> Covered<'p> {
    pub fn by(checks: &[String], project: &'p Project<'p>) -> Self {
        let mut covered = Self { project, leaves: Vec::new() };
        for check in checks {
            covered.add(check);
        }
        covered
    }

    fn add(&mut self, check: &str) {
        self.leaves.extend(leaves(check, self.project).into_iter().map(|leaf| (leaf, check.to_owned())));
    }

    /// Whether any check runs the program `tool`.
    pub fn has_tool(&self, tool: &str) -> bool {
        self.leaves.iter().any(|(leaf, _)| leaf.line.split(' ').any(|word| word == tool))
    }

    /// Returns whether `step` is worth a mention. One that would only run the same tests again is left out.
    pub fn take(&mut self, step: &mut Step) -> bool {
        let own = leaves(&step.written, self.project);
        let same = |leaf: &Leaf| self.leaves.iter().find(|(other, _)| other == leaf);
        if step.ways.is_ok() && !own.is_empty() && own.iter().all(|leaf| same(leaf).is_some()) {
            return false;
        }
        let has_same_runner = |leaf: &Leaf| {
            let runner = leaf.test_runner()?;
            self.leaves
                .iter()
                .find(|(other, _)| other.folder == leaf.folder && other.test_runner() == Some(runner))
        };
        let alike: Option<Vec<_>> = own.iter().map(|leaf| has_same_runner(leaf).or(same(leaf))).collect();
        match alike.as_ref().and_then(|alike| alike.first()) {
            Some((_, check)) => step.ways = Err(Omission::SameAs(check.clone())),
            None if step.ways.is_ok() => self.add(&step.written),
            None => {}
        }
        true
    }
}

impl Leaf {
    /// The same for two runners that find the same tests.
    fn test_runner(&self) -> Option<&str> {
        purposes(&self.line).iter().find(|(purpose, _)| *purpose == Purpose::Tests)?;
        let program = self.line.split(' ').next()?;
        match program {
            "pytest" | "unittest" | "coverage" => Some("pytest"),
            "mvn" | "mvnw" => Some("mvn"),
            "gradle" | "gradlew" => Some("gradle"),
            "cargo" | "go" | "jest" | "vitest" | "node" | "mocha" => Some(program),
            _ => None,
        }
    }
}

/// What `command` comes down to, if it starts at the top of `project`.
pub(super) fn leaves(command: &str, project: &Project) -> Vec<Leaf> {
    let mut found = Vec::new();
    add_leaves(command, project, DEPTH, &mut found);
    found
}

fn add_leaves(text: &str, project: &Project, depth: usize, found: &mut Vec<Leaf>) {
    for call in Script::read(text).calls.iter().filter(|call| !IDLE.contains(&call.program.as_str())) {
        let there = project.tree.project(&project.folder.join(&call.dir).components().collect::<PathBuf>());
        match script_of(call, &there).filter(|_| depth > 0) {
            _ if found.len() >= MOST_LEAVES => return,
            Some(script) => {
                // The parser takes `sudo` off a command.
                found.extend(
                    script
                        .contains("sudo ")
                        .then(|| Leaf { folder: there.folder.clone(), line: "sudo".into() }),
                );
                add_leaves(&script, &there, depth - 1, found);
            }
            None => {
                let words = [&call.program].into_iter().chain(&call.args).map(String::as_str);
                let is_a_launcher =
                    |word: &&str| LAUNCHERS.contains(word) || word.starts_with("--") || word.contains('=');
                let own: Vec<&str> = words.clone().skip_while(is_a_launcher).collect();
                let line = if own.is_empty() { words.collect::<Vec<_>>() } else { own }.join(" ");
                found.push(Leaf { folder: there.folder, line });
            }
        }
    }
}

/// The lines that `call` has run, if the project has them.
fn script_of(call: &Call, project: &Project) -> Option<String> {
    let mut operands =
        call.args.iter().filter(|arg| !arg.starts_with('-') && *arg != "run" && !arg.contains('='));
    match call.program.as_str() {
        "npm" | "pnpm" | "yarn" | "bun" => {
            let manifest: serde_json::Value = serde_json::from_str(&project.read("package.json")).ok()?;
            let name = operands.next().map(|name| if name == "t" { "test" } else { name })?;
            let script = |stage: &str| manifest["scripts"][format!("{stage}{name}")].as_str();
            Some(
                [script("pre").unwrap_or_default(), script("")?, script("post").unwrap_or_default()]
                    .join("\n"),
            )
        }
        "make" if call.args.iter().all(|arg| !arg.starts_with("-C")) => {
            let makefile = ["GNUmakefile", "Makefile"].map(|name| project.read(name)).concat();
            operands
                .map(|target| make_recipe(&makefile, target))
                .collect::<Option<String>>()
                .filter(|all| !all.is_empty())
        }
        "sh" | "bash" => {
            Some(project.read(operands.next()?.trim_start_matches("./"))).filter(|text| !text.is_empty())
        }
        _ => {
            let text = project.read(Path::new(call.path.trim_start_matches("./")).to_str()?);
            let is_for_a_shell =
                text.lines().next().is_some_and(|line| line.starts_with("#!") && line.ends_with("sh"));
            (is_for_a_shell && !["mvnw", "gradlew"].contains(&call.program.as_str())).then_some(text)
        }
    }
}

/// The commands of one target, after a `make` of each target that it needs. Plain variables are filled in.
fn make_recipe(makefile: &str, target: &str) -> Option<String> {
    let needs_of = |line: &'_ str, target: &str| {
        let (names, needs) = line.split_once(':').filter(|(_, needs)| !needs.starts_with('='))?;
        (!line.starts_with('\t') && names.split_whitespace().any(|name| name == target))
            .then(|| needs.to_owned())
    };
    let (at, needs) =
        makefile.lines().enumerate().find_map(|(at, line)| Some((at, needs_of(line, target)?)))?;
    let is_a_target = |name: &&str| makefile.lines().any(|line| needs_of(line, name).is_some());
    let needs =
        needs.split('#').next()?.split_whitespace().filter(is_a_target).map(|name| format!("make {name}\n"));
    let own = makefile.lines().skip(at + 1).map_while(|line| line.strip_prefix('\t'));
    let mut recipe: String =
        needs.chain(own.map(|line| format!("{}\n", line.trim_start_matches(['@', '-'])))).collect();
    for (name, value) in makefile.lines().filter_map(|line| line.split_once('=')).chain([("MAKE", "make")]) {
        let name = name.trim_end_matches([' ', '\t', ':', '?']);
        recipe = recipe.replace(&format!("$({name})"), &crate::base::text::clip(value, 200));
        recipe.truncate(recipe.floor_char_boundary(64 << 10));
    }
    Some(recipe)
}
