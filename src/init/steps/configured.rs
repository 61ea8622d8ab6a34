//! The linters and type checkers that a project has settings for, whether or not its CI names them.

use serde_yaml::Value;

use super::{Step, python};
use crate::base::text::commas;
use crate::base::yaml;
use crate::init::project::Project;
use crate::init::recipe::Recipe;

const PRE_COMMIT: &str = ".pre-commit-config.yaml";

/// A checker, the command that runs it on everything, and the files that configure it. A file may end in `*`, or be
/// followed by `#` and a text that it must hold.
const CHECKERS: [(&str, &str, &[&str]); 13] = [
    ("ruff", "ruff check", &["ruff.toml", ".ruff.toml", "pyproject.toml#[tool.ruff"]),
    ("flake8", "flake8 --extend-exclude .venv", &[".flake8", "setup.cfg#[flake8]", "tox.ini#[flake8]"]),
    ("black", "black --check .", &["pyproject.toml#[tool.black]"]),
    (
        "pylint",
        "pylint --recursive=y --ignore=.venv .",
        &[".pylintrc", "pylintrc", "pyproject.toml#[tool.pylint"],
    ),
    ("mypy", "mypy", &["mypy.ini", ".mypy.ini", "pyproject.toml#[tool.mypy]", "setup.cfg#[mypy]"]),
    ("pyright", "pyright", &["pyrightconfig.json", "pyproject.toml#[tool.pyright]"]),
    ("tsc", "node_modules/.bin/tsc --noEmit", &["tsconfig.json"]),
    ("eslint", "node_modules/.bin/eslint .", &["eslint.config.*", ".eslintrc*"]),
    ("biome", "node_modules/.bin/biome check", &["biome.json*"]),
    ("prettier", "node_modules/.bin/prettier --check .", &[".prettierrc*", "prettier.config.*"]),
    ("golangci-lint", "golangci-lint run", &[".golangci.*"]),
    ("clippy", "cargo clippy -- -D warnings", &["clippy.toml", ".clippy.toml", "Cargo.toml#lints.clippy]"]),
    ("fmt", "cargo fmt --check", &["rustfmt.toml", ".rustfmt.toml"]),
];

/// A step for each configured tool that no check `runs` so far.
pub(super) fn steps(project: &Project, recipe: &Recipe, runs: &dyn Fn(&str) -> bool) -> Vec<Step> {
    let step = |source: String, command: &str| Step {
        source,
        written: command.to_owned(),
        ways: Ok(python::ways(command, project, recipe)),
    };
    let mut found = Vec::new();
    for (tool, command, files) in CHECKERS.into_iter().filter(|(tool, ..)| !runs(tool)) {
        let Some(file) = files.iter().find_map(|file| configures(file, project)) else { continue };
        let command = match (tool, project.read(&file)) {
            ("mypy", settings) => mypy(&settings, project),
            // An option replaces the setting of its name.
            ("flake8", settings) if settings.contains(".venv") => "flake8",
            ("flake8", settings) if settings.replace('_', "-").contains("extend-exclude") => {
                "flake8 --exclude .venv"
            }
            _ => command,
        };
        found.push(step(file, command));
    }
    if project.has(PRE_COMMIT) && !runs("pre-commit") {
        let config = yaml::parse(&project.read(PRE_COMMIT)).unwrap_or_default();
        let repositories = config["repos"].as_sequence().into_iter().flatten();
        let hooks: Vec<&Value> =
            repositories.flat_map(|each| each["hooks"].as_sequence()).flatten().collect();
        let source = |hooks: &[&Value]| {
            format!("{PRE_COMMIT}, {}", commas(hooks.iter().filter_map(|hook| hook["id"].as_str())))
        };
        // A hook that is a plain command for the whole project needs no pre-commit to run it.
        let (plain, others): (Vec<&Value>, Vec<&Value>) = hooks.into_iter().partition(|hook| {
            ["system", "script"].iter().any(|language| hook["language"] == *language)
                && hook["pass_filenames"] == false
        });
        // The hook that guards a branch would fail for the branch, and not for the work.
        let is_skipped = |hook: &&&Value| {
            hook["id"] == "no-commit-to-branch"
                || hook["entry"]
                    .as_str()
                    .is_some_and(|entry| super::command::unsafe_word(entry, project).is_some())
        };
        let skipped =
            plain.iter().chain(others.iter().filter(is_skipped)).filter_map(|hook| hook["id"].as_str());
        let skipped = skipped.collect::<Vec<_>>().join(",");
        for hook in plain {
            let args = yaml::items(hook["args"].clone()).iter().filter_map(yaml::scalar).collect::<Vec<_>>();
            let entry = format!(
                "{} {}",
                hook["entry"].as_str().unwrap_or_default(),
                crate::base::text::command_line(&args)
            );
            let mut own = step(source(&[hook]), entry.trim());
            own.ways = super::command::unsafe_word(entry.trim(), project).map_or(own.ways, Err);
            found.push(own);
        }
        if !others.is_empty() {
            let mut own = step(source(&others), "pre-commit run --all-files");
            for way in own.ways.iter_mut().flatten().filter(|_| !skipped.is_empty()) {
                way.checks[0].insert_str(0, &format!("SKIP={} ", crate::base::text::quoted(&skipped)));
            }
            found.push(own);
        }
    }
    found
}

/// The file of `project` that `pattern` stands for, if there is one.
fn configures(pattern: &str, project: &Project) -> Option<String> {
    if let Some(start) = pattern.strip_suffix('*') {
        let mut names = project.files().filter_map(|file| file.to_str());
        return names.find(|name| name.starts_with(start) && !name.contains('/')).map(str::to_owned);
    }
    let (file, text) = pattern.split_once('#').unwrap_or((pattern, ""));
    (project.has(file) && project.read(file).contains(text)).then(|| file.to_owned())
}

/// mypy must be told what to check, unless its settings say.
fn mypy(settings: &str, project: &Project) -> &'static str {
    let section = settings
        .lines()
        .skip_while(|line| !line.contains("mypy]"))
        .skip(1)
        .take_while(|line| !line.starts_with('['));
    let mut keys = section.filter_map(|line| line.split('=').next()).map(str::trim);
    if keys.any(|key| ["files", "packages", "modules"].contains(&key)) {
        "mypy"
    } else if project.files().any(|file| file.starts_with("src")) {
        "mypy src"
    } else {
        "mypy ."
    }
}
