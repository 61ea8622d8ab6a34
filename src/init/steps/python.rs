//! Running a command of CI's in a Python project, where the tools are in the worktree's `.venv` or have yet to be put there.

use super::expand;
use crate::base::text::command_line;
use crate::init::project::Project;
use crate::init::recipe::{Recipe, read_toml};

const BIN: &str = ".venv/bin";
/// The checkers that are installed by their own names.
const TOOLS: [&str; 14] = [
    "mypy",
    "ruff",
    "flake8",
    "black",
    "isort",
    "pylint",
    "pyright",
    "basedpyright",
    "ty",
    "bandit",
    "codespell",
    "pyflakes",
    "pycodestyle",
    "pre-commit",
];

/// The ways to run `command` at the top of `project`, whose set-up is in `recipe`.
pub(super) fn ways(command: &str, project: &Project, recipe: &Recipe) -> Vec<Recipe> {
    let way = |setup: Option<String>, check: &str| Recipe {
        setup: setup.into_iter().collect(),
        checks: vec![check.into()],
    };
    let is_python = project.toolchains().iter().any(|row| row.ecosystem.provides == Some(".venv"));
    let first = command.split(' ').next().unwrap_or_default();
    if !is_python
        || command.contains('\n')
        || ["uv", "uvx", "poetry", "pdm", "npm", "npx", "cargo", "go"].contains(&first)
    {
        return vec![way(None, command)];
    }
    let inside = if TOOLS.contains(&first) || ["python", "python3", "pytest"].contains(&first) {
        format!("{BIN}/{command}")
    } else {
        format!("PATH=\"$PWD/{BIN}:$PATH\" {command}")
    };
    let leaves = expand::leaves(command, project);
    let is_run = |tool: &&str| leaves.iter().any(|leaf| leaf.line.split(' ').next() == Some(tool));
    let wanted: Vec<String> =
        TOOLS.into_iter().filter(is_run).flat_map(|tool| requirements(tool, project)).collect();
    if wanted.is_empty() {
        return if first.starts_with("py") {
            vec![way(None, &inside)]
        } else {
            vec![way(None, command), way(None, &inside)]
        };
    }
    let installer = if recipe.setup.iter().any(|setup| setup.contains("uv sync")) {
        format!("uv pip install --quiet --python {BIN}/python")
    } else {
        format!("{BIN}/python -m pip install --quiet")
    };
    // A tool from outside the `.venv` comes last, as it may not see the project's dependencies.
    vec![
        way(None, &inside),
        way(Some(format!("{installer} {}", command_line(&wanted))), &inside),
        way(None, command),
    ]
}

/// What to install for `tool`: the shortest group or extra that has it, since that has its plugins too. Each is given the
/// version that a lock file pins.
fn requirements(tool: &str, project: &Project) -> Vec<String> {
    let name = |requirement: &str| {
        requirement.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next().map(str::to_lowercase)
    };
    let pyproject = read_toml(project, "pyproject.toml");
    let extras = pyproject.get("project").and_then(|table| table.get("optional-dependencies"));
    let tables =
        [pyproject.get("dependency-groups"), extras].into_iter().flatten().filter_map(toml::Value::as_table);
    let lists = tables.flat_map(|table| table.values()).filter_map(toml::Value::as_array);
    let lists = lists.map(|list| list.iter().filter_map(toml::Value::as_str).collect::<Vec<_>>());
    let own =
        lists.filter(|list| list.iter().any(|each| name(each).as_deref() == Some(tool))).min_by_key(Vec::len);
    let locks = ["uv.lock", "poetry.lock"].map(|file| read_toml(project, file));
    let pinned = |requirement: &str| {
        let name = name(requirement)?;
        let mut packages = locks.iter().filter_map(|lock| lock.get("package")?.as_array()).flatten();
        let package =
            packages.find(|package| package.get("name").and_then(toml::Value::as_str) == Some(&name))?;
        Some(format!("{name}=={}", package.get("version")?.as_str()?))
    };
    let listed = || {
        let files = project
            .files()
            .filter_map(|file| file.to_str())
            .filter(|file| file.contains("requirements") && file.ends_with(".txt"));
        let pin = |file| {
            Some(
                project
                    .read(file)
                    .lines()
                    .find(|line| line.starts_with(&format!("{tool}==")))?
                    .split([' ', ';'])
                    .next()?
                    .to_owned(),
            )
        };
        files.take(20).find_map(pin)
    };
    match own {
        Some(list) => list.into_iter().map(|each| pinned(each).unwrap_or_else(|| each.to_owned())).collect(),
        None => vec![pinned(tool).or_else(listed).unwrap_or_else(|| tool.to_owned())],
    }
}
