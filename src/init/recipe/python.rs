//! The set-up and checks of a Python project. Each worktree gets a `.venv` of its own, with the project
//! installed in it as editable, so that a `src` layout imports that worktree's code.

use super::{Recipe, read_toml};
use crate::base::text::quoted;
use crate::base::toolchain::{Tool, Toolchain, has_extension};
use crate::init::project::Project;
use crate::init::sources;

const PYTHON: &str = ".venv/bin/python";
/// What projects call the dependencies of their tests, the narrowest first.
const FOR_TESTS: [&str; 6] = ["test", "tests", "testing", "dev", "develop", "development"];

/// Uses the tool that the project locks its dependencies with, or else pip.
pub fn recipe(marked: &'static Toolchain, project: &Project) -> Recipe {
    let pyproject = toml::Value::Table(read_toml(project, "pyproject.toml"));
    let uv = Tool::Uv.toolchain();
    let workspace = project.outwards().skip(1).find(|outer| outer.is_locked_by(uv) && is_uv_workspace(outer));
    let (setup, has_pytest) = match (marked.tool, workspace) {
        (Tool::Uv, _) => (
            vec![uv_sync(&pyproject) + if is_uv_workspace(project) { " --all-packages" } else { "" }],
            project.read("uv.lock").contains("\"pytest\""),
        ),
        (_, Some(top)) => {
            let sync =
                format!("UV_PROJECT_ENVIRONMENT=\"$PWD/.venv\" {} --all-packages", uv_sync(&pyproject));
            (vec![sync], top.read("uv.lock").contains("\"pytest\""))
        }
        (tool, None) if tool == Tool::Poetry || !keys(&pyproject, &["tool", "poetry"]).is_empty() => {
            (vec![poetry_install(&pyproject, project)], project.read("pyproject.toml").contains("pytest"))
        }
        _ => (pip_install(&pyproject, project), true),
    };
    Recipe { setup, checks: check(project, has_pytest).into_iter().collect() }
}

fn is_uv_workspace(project: &Project) -> bool {
    !keys(&read_toml(project, "pyproject.toml").into(), &["tool", "uv", "workspace"]).is_empty()
}

/// The names in the table at `path`.
fn keys<'a>(document: &'a toml::Value, path: &[&str]) -> Vec<&'a str> {
    let table = path.iter().try_fold(document, |outer, key| outer.get(key)).and_then(toml::Value::as_table);
    table.into_iter().flat_map(|table| table.keys().map(String::as_str)).collect()
}

/// The entry for the tests in the table at `path`.
fn for_tests(pyproject: &toml::Value, path: &[&str]) -> Option<&'static str> {
    FOR_TESTS.into_iter().find(|name| keys(pyproject, path).contains(name))
}

fn extra(pyproject: &toml::Value) -> Option<&'static str> {
    for_tests(pyproject, &["project", "optional-dependencies"])
}

fn group(pyproject: &toml::Value) -> Option<&'static str> {
    for_tests(pyproject, &["dependency-groups"])
}

fn flag(name: &str, value: Option<&str>) -> String {
    value.map(|value| format!(" {name} {}", quoted(value))).unwrap_or_default()
}

fn uv_sync(pyproject: &toml::Value) -> String {
    let sync = Tool::Uv.toolchain().setup.unwrap_or_default();
    format!("{sync}{}{}", flag("--group", group(pyproject)), flag("--extra", extra(pyproject)))
}

/// Left to itself, Poetry would install into whatever environment the person has activated. It
/// cannot be told to write no lock file.
fn poetry_install(pyproject: &toml::Value, project: &Project) -> String {
    let poetry = Tool::Poetry.toolchain();
    let tidy = if project.is_locked_by(poetry) { "" } else { " && rm poetry.lock" };
    let group = for_tests(pyproject, &["tool", "poetry", "group"]).or(group(pyproject));
    let extra = for_tests(pyproject, &["tool", "poetry", "extras"]).or(extra(pyproject));
    format!(
        "env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true POETRY_VIRTUALENVS_IN_PROJECT=true {}{}{}{tidy}",
        poetry.setup.unwrap_or_default(),
        flag("--with", group),
        flag("--extras", extra),
    )
}

fn pip_install(pyproject: &toml::Value, project: &Project) -> Vec<String> {
    let names_it = |line: &str| line.trim().trim_matches(['/', '*']) == ".venv";
    let is_ignored = project.outwards().any(|outer| outer.read(".gitignore").lines().any(names_it));
    let hide = if is_ignored { "" } else { " && echo '*' >.venv/.gitignore" };
    let mut setup = vec![format!("{}{hide}", Tool::Pip.toolchain().setup.unwrap_or_default())];
    let group = group(pyproject);
    if group.is_some() {
        // The first that knows `--group`.
        setup.push(format!("{PYTHON} -m pip install --quiet 'pip>=25.1'"));
    }
    let package = is_package(pyproject, project).then(|| {
        let extra = extra(pyproject).or_else(|| setuptools_extra(project));
        extra.map_or(".".into(), |extra| format!(".[{extra}]"))
    });
    let files: String = requirements(project).iter().map(|file| flag("-r", Some(file))).collect();
    let wanted = [flag("-e", package.as_deref()), flag("--group", group), files].concat();
    setup.push(format!("{PYTHON} -m pip install --quiet{wanted} pytest"));
    setup
}

/// A `pyproject.toml` may hold nothing but the settings of tools.
fn is_package(pyproject: &toml::Value, project: &Project) -> bool {
    project.has("setup.py") || pyproject.get("project").is_some() || pyproject.get("build-system").is_some()
}

/// The extra for the tests in a `setup.cfg` or a `setup.py`. Naming one that does not exist is harmless.
fn setuptools_extra(project: &Project) -> Option<&'static str> {
    let text = [project.read("setup.cfg"), project.read("setup.py")].concat();
    let declared = |name: &&str| {
        let forms =
            [format!("\n{name} ="), format!("\n{name}="), format!("\"{name}\":"), format!("'{name}':")];
        text.contains("extras_require") && forms.iter().any(|form| text.contains(form))
    };
    FOR_TESTS.into_iter().find(declared)
}

/// The project's own requirements file, and that of its tests.
fn requirements(project: &Project) -> Vec<String> {
    let spellings = |name: &str| {
        [
            "requirements-*",
            "requirements_*",
            "*-requirements",
            "*_requirements",
            "requirements/*",
            "*/requirements",
        ]
        .map(|form| format!("{}.txt", form.replace('*', name)))
    };
    let for_tests = FOR_TESTS.into_iter().flat_map(spellings).find(|file| project.has(file));
    project.has("requirements.txt").then(|| "requirements.txt".into()).into_iter().chain(for_tests).collect()
}

fn check(project: &Project, has_pytest: bool) -> Option<String> {
    let mut tests = project.files().filter(|file| has_extension(file, &["py"]) && sources::is_test(file));
    let first = tests.next()?;
    let configures_pytest = || {
        ["pytest.ini", "conftest.py"].iter().any(|file| project.has(file))
            || ["pyproject.toml", "setup.cfg", "tox.ini"]
                .iter()
                .any(|file| project.read(file).contains("pytest"))
    };
    Some(if project.has("manage.py") && !configures_pytest() {
        format!("{PYTHON} manage.py test")
    } else if has_pytest {
        format!("{PYTHON} -m pytest")
    } else {
        // Discovery does not enter a folder that is not a package.
        let folder = ["tests", "test"].into_iter().find(|folder| first.starts_with(folder));
        let start = folder.filter(|folder| !project.has(&format!("{folder}/__init__.py")));
        format!("{PYTHON} -m unittest discover{}", flag("-s", start))
    })
}
