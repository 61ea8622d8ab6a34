//! Picking the commands that check something out of a CI step, and telling whether each can be tried here.

use std::path::{Path, PathBuf};

use super::{CiStep, Omission, Step, expand, python};
use crate::base::pattern::Pattern;
use crate::governor::checks::{Purpose, purposes};
use crate::init::project::Project;
use crate::init::recipe::{Recipe, run_in};

/// The words by which a command or a step's name says that it checks something.
static CHECKS: Pattern = Pattern::new(concat!(
    r"(?i)(?:tests?|testing|lint|lints|linter|linters|linting|check|checks|fmt|format|formatting)(?:\b|_)|",
    r"\b(?:types?|typing|style|specs?|e2e|verify|validate|cover|coverage|analy[sz]e|audit|vet|clippy|miri|deny|hack|mypy|",
    r"pyright|ruff|flake8|black|isort|bandit|codespell|typos|pre-commit|prek|tox|nox|tsc|tsd|xo|prettier|biome|knip|",
    r"rubocop|phpunit|phpstan|psalm|ci|qa|doc)\b",
));
/// A command that prepares a machine or reports on a run, whatever it names.
static PREPARES: Pattern = Pattern::new(concat!(
    r"(?i)\A(?:sudo )?(?:apt|apt-get|apk|pacman|dnf|microdnf|yum|zypper|emerge|pkg|snap|port|nix-env|winget|scoop|brew|choco|rustup|corepack|echo|printf|mkdir|cp|mv|rm|ls|cat|chmod|export|set|source|",
    r"git|sleep|codecov|coveralls)\b|\A(?:[^ ]*/)?(?:python[\d.]* -m )?(?:pip[\dx]?|uv|uv pip|uv tool|uv python|poetry|pdm|",
    r"npm|pnpm|yarn|bun|cargo|go|gem|bundle|composer|conda|npx playwright)(?: -\S+| \+\S+)* (?:ci|i|install|binstall|add|sync|get|mod download|venv|update)\b|",
    r"\Ayarn(?: --\S+)*\z|--version\z|\A\S+(?: \S+)? (?:install|setup)\b|\bcoverage (?:combine|xml|html|lcov)\b",
));
/// An action that prepares or reports, whatever its name or its step's says.
static PREPARING_ACTION: Pattern = Pattern::new(
    r"(?i)\A\S*(?:checkout|setup|install|cache|artifact|toolchain|codecov|coveralls|alls-green|upload|login|publish|autofix)",
);
/// What a check has no need of, and what must not be tried on the person's machine.
static UNSAFE: Pattern = Pattern::new(
    r"(?:\A|[\s;&|(/:])(sudo|apt|apt-get|apk|pacman|dnf|yum|zypper|brew|docker|docker-compose|podman|curl|wget|ssh|scp|rsync|gh|aws|gcloud|az|kubectl|helm|terraform|twine|publish|deploy|upload|push)(?:\s|\z)",
);
static FROM_CI: Pattern = Pattern::new(r"\$\{\{|\$\{?(?:GITHUB|RUNNER|CI|MATRIX|INPUT)_");
static FIXES: Pattern = Pattern::new(r"\s--(?:fix|write)(?:\s|\z)");
static OWN_ENVIRONMENTS: Pattern = Pattern::new(r"(?:\A|[\s/])(?:tox|nox|hatch)(?:\s|\z)");
/// A line with which a script's other lines cannot be run one by one.
static BINDS: Pattern =
    Pattern::new(r#"^\s*(?:(?:if|for|while|case|function)\b|\w+=(?:"|\$|\S*$))|<<|[{(|]\s*$"#);

impl CiStep {
    /// What a file that cannot be parsed is named as.
    pub(super) fn unreadable(file: &str, cause: &str) -> Self {
        let omission = Some(Omission::Fails(format!("cannot be read: {cause}")));
        Self { omission, ..Self::elsewhere(file, "all of it") }
    }

    /// Jobs that are defined in another repository. They may check anything.
    pub(super) fn elsewhere(source: &str, what: &str) -> Self {
        let (source, name, text) = (source.to_owned(), "checks".to_owned(), what.to_owned());
        Self { source, name, text, omission: Some(Omission::NotACommand), ..Self::default() }
    }
}

/// The commands of one job that check something in `project`. If none says so, the last is named: a job that runs on every
/// change is there for a reason.
pub(super) fn of_job(job: &[CiStep], project: &Project, recipe: &Recipe) -> Vec<Step> {
    let found: Vec<Step> = job.iter().flat_map(|step| steps(step, project, recipe)).collect();
    let unknown = |step: &CiStep| {
        let does_work = |(folder, command): &(PathBuf, String)| {
            folder.starts_with(&project.folder) && command.lines().any(|line| !PREPARES.is_in(line.trim()))
        };
        let (_, written) = commands(step).into_iter().rfind(does_work).filter(|_| step.omission.is_none())?;
        Some(Step { source: step.source.clone(), written, ways: Err(Omission::Unknown) })
    };
    if found.is_empty() { job.iter().rev().find_map(unknown).into_iter().collect() } else { found }
}

fn steps(step: &CiStep, project: &Project, recipe: &Recipe) -> Vec<Step> {
    let is_named_so = CHECKS.is_in(&step.name) && !step.name.to_lowercase().starts_with("install");
    let named = |written: &str, ways| Step { source: step.source.clone(), written: written.to_owned(), ways };
    if let Some(why @ (Omission::NotACommand | Omission::Fails(_))) = &step.omission {
        let checks = (is_named_so || CHECKS.is_in(&step.text)) && !PREPARING_ACTION.is_in(&step.text);
        return checks.then(|| named(&step.text, Err(why.clone()))).into_iter().collect();
    }
    let mut commands = commands(step);
    commands.retain(|(_, command)| command.lines().any(|line| !PREPARES.is_in(line.trim())));
    // A step's name speaks for its commands only if none speaks for itself.
    if commands.iter().any(|(_, command)| is_a_check(command)) || !is_named_so {
        commands.retain(|(_, command)| is_a_check(command));
    }
    let each = commands.into_iter().filter_map(|(folder, command)| {
        // A step for the whole repository is no check of one package in it.
        let inside = folder.strip_prefix(&project.folder).ok()?.to_string_lossy();
        let within =
            |command: &str| if inside.is_empty() { command.to_owned() } else { run_in(&inside, command) };
        let ways = omission(step, &within(&command), project).map_or(Ok(()), Err).map(|()| {
            let mut ways = python::ways(&command, &project.tree.project(&folder), recipe);
            for way in &mut ways {
                let variables = if command.contains('\n') { "" } else { &step.variables };
                way.checks = way.checks.iter().map(|check| within(&format!("{variables}{check}"))).collect();
                way.setup = way.setup.iter().map(|setup| within(setup)).collect();
            }
            ways
        });
        Some(named(&within(&command), ways))
    });
    each.collect()
}

fn is_a_check(command: &str) -> bool {
    // A compiler's own build is part of its tests. A package's `build` is often its type check.
    let is_compiled = ["cargo ", "go ", "mvn ", "gradle "].iter().any(|tool| command.starts_with(tool));
    let found = purposes(command);
    if is_compiled && !found.is_empty() {
        return found.iter().any(|(purpose, _)| *purpose != Purpose::Build);
    }
    !found.is_empty()
        || command.contains("${{ matrix.")
            && ["npm ", "pnpm ", "yarn ", "bun ", "make ", "just "]
                .iter()
                .any(|tool| command.starts_with(tool))
        || command.lines().any(|line| CHECKS.is_in(line) && !PREPARES.is_in(line.trim()))
}

fn omission(step: &CiStep, command: &str, project: &Project) -> Option<Omission> {
    let runs =
        |pattern: &Pattern| expand::leaves(command, project).iter().any(|leaf| pattern.is_in(&leaf.line));
    if step.omission.is_some() {
        step.omission.clone()
    } else if runs(&OWN_ENVIRONMENTS) {
        Some(Omission::OwnEnvironments)
    } else if runs(&FIXES) {
        Some(Omission::Rewrites)
    } else if FROM_CI.is_in(command) {
        Some(Omission::NeedsVariables)
    } else {
        unsafe_word(command, project)
    }
}

/// Why `command` is not to be tried, if it or a script that it runs may act on more than the worktree.
pub(super) fn unsafe_word(command: &str, project: &Project) -> Option<Omission> {
    let mut lines = [command.to_owned()]
        .into_iter()
        .chain(expand::leaves(command, project).into_iter().map(|leaf| leaf.line));
    lines.find_map(|line| Some(Omission::Unsafe(UNSAFE.found(&line).next()?.to_owned())))
}

/// Each command of the script that can run by itself, with its folder. A script that has branches or loops is one.
fn commands(step: &CiStep) -> Vec<(PathBuf, String)> {
    let enter = |folder: &mut PathBuf, path: &str| {
        for part in Path::new(path.trim_matches(['"', '\''])).iter().filter(|part| *part != ".") {
            if part != ".." || !folder.pop() {
                folder.push(part);
            }
        }
    };
    let (text, mut folder) = (step.text.replace("\r\n", "\n").replace("\\\n", " "), PathBuf::new());
    enter(&mut folder, &step.folder);
    if BINDS.is_in(&text) {
        return vec![(folder, text.trim().to_owned())];
    }
    let mut found = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let is_plain = !line.contains(['"', '\'', '(', '|', '{']);
        for command in if is_plain { line.split(" && ").collect() } else { vec![line] } {
            match command.strip_prefix("cd ").filter(|path| !path.contains(['&', ';'])) {
                Some(path) => enter(&mut folder, path.trim()),
                None if is_plain => {
                    found.push((folder.clone(), command.split_whitespace().collect::<Vec<_>>().join(" ")))
                }
                None => found.push((folder.clone(), command.to_owned())),
            }
        }
    }
    found
}
