//! Files that say both what a project depends on and how it is checked. Only the second is put back.

use serde_json::Value;

use crate::base::pattern::Pattern;
use crate::base::toolchain;
use crate::flags::change::File;

static CHECKING_KEY: Pattern = Pattern::new(r"^(?:scripts|jest|mocha|ava|vitest|tap|c8|nyc|eslintConfig)$");
const WORKSPACES: &str = "workspaces";

static MEMBERS: Pattern = Pattern::new(r"(?m)^members\s*=\s*\[[^\]]*\]");

static SECTION: Pattern = Pattern::new(r"^\[+\s*([^\]]+?)\s*\]");

static CHECKING_SECTION: Pattern = Pattern::new(
    r"^(?:tool[.:])?(?:pytest|coverage|mypy|pyright|ruff|pylint|flake8|tox|nox|poe|black|isort)\b|^(?:test|workspace|profile\.test|(?:workspace\.)?lints.*)$",
);

/// Lines in other sections of a `Cargo.toml` that turn tests off.
static SWITCH: Pattern = Pattern::new(r"^\s*(?:autotests|test|doctest|harness)\s*=\s*false");

static DEPENDING_KEY: Pattern =
    Pattern::new(r"(?i)depend|^(?:requires?(?:-dev)?|overrides|resolutions|patch|sources?)$");

static OTHER_MANIFEST: Pattern = Pattern::new(
    r"(?i)(?:^|/)(?:Gemfile(?:\.lock)?|composer\.(?:json|lock)|mix\.lock|pubspec\.(?:yaml|lock)|\.gitmodules)$",
);

/// The file as it is now, with the target's word on the checks. `None` unless it is such a manifest,
/// and the two differ in that.
pub(super) fn with_old_checks(file: &File) -> Option<String> {
    let (old, new) = file.texts();
    match name_of(file.path()).as_str() {
        "package.json" => {
            let [old, mut new] = [old, new]
                .map(|text| serde_json::from_str::<serde_json::Map<_, _>>(text).unwrap_or_default());
            let before = new.clone();
            let has_grown = only_grows(old.get(WORKSPACES), new.get(WORKSPACES));
            let is_checking = |key: &str| CHECKING_KEY.is_in(key) || (key == WORKSPACES && !has_grown);
            new.retain(|key, _| !is_checking(key));
            new.extend(old.into_iter().filter(|(key, _)| is_checking(key)));
            (new != before).then(|| format!("{:#}\n", Value::from(new)))
        }
        "cargo.toml" | "pyproject.toml" | "setup.cfg" => {
            let old = &with_new_members(old, new);
            let ((_, old_checks), (rest, checks)) = (sections(old), sections(new));
            let is_new_switch = |line: &&str| SWITCH.is_in(line) && !old.lines().any(|known| known == *line);
            let differs = old_checks != checks || rest.iter().any(is_new_switch);
            let kept = rest.into_iter().filter(|line| !is_new_switch(line));
            differs.then(|| kept.chain(old_checks).flat_map(|line| [line, "\n"]).collect())
        }
        _ => None,
    }
}

/// Whether `new` is a list of a workspace's members that has all of `old`. More members only add tests, and the lock file
/// needs them.
fn only_grows(old: Option<&Value>, new: Option<&Value>) -> bool {
    let Some((Value::Array(old), Value::Array(new))) = old.zip(new) else { return false };
    let excludes = |member: &Value| member.as_str().is_none_or(|pattern| pattern.starts_with('!'));
    old.iter().all(|member| new.contains(member))
        && new.iter().all(|member| old.contains(member) || !excludes(member))
}

/// The `old` text of a `Cargo.toml` with the members that `new` adds to its workspace.
fn with_new_members(old: &str, new: &str) -> String {
    let lists = MEMBERS.found(old).next().zip(MEMBERS.found(new).next());
    let members = |list: &str| toml::from_str::<Value>(list).ok()?.get("members").cloned();
    match lists.filter(|(old, new)| only_grows(members(old).as_ref(), members(new).as_ref())) {
        Some((before, after)) => old.replacen(before, after, 1),
        None => old.to_owned(),
    }
}

/// Whether `file` changes what the project depends on.
pub(in crate::flags) fn changes_dependencies(file: &File) -> bool {
    let name = name_of(file.path());
    let read = |text: &str| match name.rsplit('.').next() {
        _ if text.is_empty() => Some(Value::Null),
        Some("json") => serde_json::from_str(text).ok(),
        _ => toml::from_str(text).ok(),
    };
    let (old, new) = file.texts();
    match name.as_str() {
        "package.json" | "cargo.toml" | "pyproject.toml" => {
            read(old).zip(read(new)).is_none_or(|(old, new)| dependencies(&old) != dependencies(&new))
        }
        "setup.cfg" => sections(old).0 != sections(new).0,
        _ if is_a_makefile(&name) => false,
        _ => pins_dependencies(file.path()),
    }
}

/// Whether the file at `path` is a manifest or a lock file.
pub(in crate::flags) fn pins_dependencies(path: &str) -> bool {
    toolchain::is_manifest(path) || OTHER_MANIFEST.is_in(path)
}

/// Whether the file at `path` is the one manifest that names no dependencies.
pub(in crate::flags) fn is_a_makefile(path: &str) -> bool {
    matches!(name_of(path).as_str(), "makefile" | "gnumakefile")
}

fn name_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or(path).to_lowercase()
}

/// The lines of a TOML or INI file: those of the sections that define no check, and those of the rest.
fn sections(text: &str) -> (Vec<&str>, Vec<&str>) {
    let mut is_checking = false;
    text.lines().filter(|line| !line.trim().is_empty()).partition(|line| {
        is_checking = SECTION.found(line).next().map_or(is_checking, |name| CHECKING_SECTION.is_in(name));
        !is_checking
    })
}

fn dependencies(manifest: &Value) -> Vec<&Value> {
    let entries = manifest.as_object().into_iter().flatten().filter(|(key, _)| *key != "scripts");
    entries
        .flat_map(|(key, value)| if DEPENDING_KEY.is_in(key) { vec![value] } else { dependencies(value) })
        .collect()
}
