//! Working out a project's set-up and checks from its files.
//!
//! Set-up fetches all that the checks need, since an agent's sandbox may have no network. It builds
//! nothing: it runs each time that a worktree is used, and building is the checks' part.

mod node;
mod python;

use super::project::Project;
use super::sources;
use crate::base::text::{command_line, quoted};
use crate::base::toolchain::{Tool, Toolchain, has_extension};

/// The commands that prepare a worktree, and those that judge it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Recipe {
    pub setup: Vec<String>,
    pub checks: Vec<String>,
}

impl Recipe {
    /// What suits `project`. If its top has nothing to test, as with a `backend` beside a `frontend`,
    /// this looks one folder down.
    pub fn of(project: &Project) -> Self {
        let top = at_top(project);
        if !top.checks.is_empty() {
            return top;
        }
        let parts = project.folders().into_iter().filter(|(name, _)| sources::may_hold_product(name));
        let parts = parts.map(|(name, part)| at_top(&part).inside(name));
        let below: Self = parts.filter(|part| !part.checks.is_empty()).collect();
        if below.checks.is_empty() { top } else { below }
    }

    /// As the table has it.
    fn usual(toolchain: &Toolchain) -> Self {
        Self {
            setup: toolchain.setup.map(String::from).into_iter().collect(),
            checks: vec![toolchain.check.into()],
        }
    }

    fn inside(self, folder: &str) -> Self {
        let there = |all: Vec<String>| all.iter().map(|command| run_in(folder, command)).collect();
        Self { setup: there(self.setup), checks: there(self.checks) }
    }
}

impl FromIterator<Self> for Recipe {
    fn from_iter<I: IntoIterator<Item = Self>>(parts: I) -> Self {
        let mut whole = Self::default();
        for part in parts {
            whole.setup.extend(part.setup);
            whole.checks.extend(part.checks);
        }
        whole
    }
}

/// Each folder of `project` that is a project of its own with checks, and that no workspace at the top takes in.
pub fn parts_beside(project: &Project, in_force: &Recipe) -> Vec<(String, Recipe)> {
    let is_taken_in = |row: &Toolchain| match row.tool {
        _ if project.toolchains().iter().all(|own| own.ecosystem != row.ecosystem) => false,
        Tool::Cargo => read_toml(project, "Cargo.toml").contains_key("workspace"),
        Tool::Go => project.has("go.work"),
        Tool::Bun | Tool::Npm | Tool::Pnpm | Tool::Yarn => node::is_workspace(project),
        _ => true,
    };
    let (mut found, mut left) = (Vec::new(), vec![project.clone()]);
    while let Some(outer) = left.pop() {
        for (_, part) in outer.folders().into_iter().rev().filter(|(name, _)| sources::may_hold_product(name))
        {
            let folder =
                part.folder.strip_prefix(&project.folder).unwrap_or(&part.folder).display().to_string();
            let own: Vec<_> = part.toolchains().into_iter().filter(|row| row.tool != Tool::Make).collect();
            if own.is_empty() && !folder.contains('/') {
                left.push(part);
            } else if !own.into_iter().all(is_taken_in) {
                let mut recipe = at_top(&part).inside(&folder);
                recipe.checks.retain(|check| !in_force.checks.contains(check));
                found.push((folder, recipe));
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    found
}

/// `command`, to be run in `folder`.
pub fn run_in(folder: &str, command: &str) -> String {
    format!("cd {} && {command}", quoted(folder))
}

/// A toolchain with nothing to check, such as a `package.json` that is there for a formatter, is set up
/// only if no other has any. A Makefile beside another toolchain mostly repeats it.
fn at_top(project: &Project) -> Recipe {
    let mut parts: Vec<(Tool, Recipe)> =
        project.toolchains().into_iter().map(|row| (row.tool, suited(row, project))).collect();
    let leads = |(tool, part): &(Tool, Recipe)| *tool != Tool::Make && !part.checks.is_empty();
    if parts.iter().any(leads) {
        parts.retain(leads);
    }
    parts.into_iter().map(|(_, part)| part).collect()
}

fn suited(toolchain: &'static Toolchain, project: &Project) -> Recipe {
    match toolchain.tool {
        Tool::Cargo => cargo(toolchain, project),
        Tool::Go => go(toolchain, project),
        Tool::Bun | Tool::Npm | Tool::Pnpm | Tool::Yarn => node::recipe(project),
        Tool::Uv | Tool::Poetry | Tool::Pip => python::recipe(toolchain, project),
        Tool::Maven => wrapped(toolchain, project, "--batch-mode test"),
        // A daemon would outlive the check, and its worktree.
        Tool::Gradle => wrapped(toolchain, project, "--no-daemon test"),
        Tool::Make => make(toolchain, project),
    }
}

fn cargo(toolchain: &Toolchain, project: &Project) -> Recipe {
    let mut recipe = Recipe::usual(toolchain);
    if !project.outwards().any(|outer| outer.is_locked_by(toolchain)) {
        recipe.setup = vec!["cargo fetch".into()];
    }
    if read_toml(project, "Cargo.toml").contains_key("workspace") {
        recipe.checks = vec![format!("{} --workspace", toolchain.check)];
    }
    recipe
}

/// `./...` stays inside one module, so each that a `go.work` uses is named.
fn go(toolchain: &Toolchain, project: &Project) -> Recipe {
    let (work, mut modules, mut is_in_block) = (project.read("go.work"), Vec::new(), false);
    for line in work.lines().filter_map(|line| line.split("//").next()).map(str::trim) {
        let used = line.strip_prefix("use").filter(|rest| rest.starts_with([' ', '\t', '(']));
        let Some(rest) = used.or(is_in_block.then_some(line)) else { continue };
        is_in_block = (is_in_block || rest.contains('(')) && !rest.contains(')');
        let module = rest.trim_matches([' ', '\t', '(', ')', '"', '`', '/']);
        if !module.is_empty() && !module.starts_with("..") {
            modules.push(format!("./{module}/...").replace("././", "./"));
        }
    }
    let mut recipe = Recipe::usual(toolchain);
    if !modules.is_empty() {
        recipe.checks = vec![format!("go test {}", command_line(&modules))];
    }
    recipe
}

/// Runs the project's own wrapper, if it carries one here or above.
fn wrapped(toolchain: &Toolchain, project: &Project, arguments: &str) -> Recipe {
    let wrapper = toolchain.programs.get(1).and_then(|name| {
        let up = project.outwards().position(|outer| outer.has(name))?;
        Some(if up == 0 { format!("./{name}") } else { format!("{}{name}", "../".repeat(up)) })
    });
    let program = wrapper.as_deref().unwrap_or(toolchain.program());
    Recipe { setup: Vec::new(), checks: vec![format!("{program} {arguments}")] }
}

/// The target that tests, or else the default one if there is something for it to compile.
fn make(toolchain: &Toolchain, project: &Project) -> Recipe {
    let file = toolchain.markers.iter().find(|file| project.has(file));
    let text = file.map(|file| project.read(file)).unwrap_or_default();
    let rules =
        text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let targets: Vec<&str> = rules
        .filter(|(names, rest)| !names.contains('=') && !rest.trim_start_matches(':').starts_with('='))
        .flat_map(|(names, _)| names.split_whitespace())
        .collect();
    let target = ["test", "tests", "check"].into_iter().find(|name| targets.contains(name));
    let compiles = || project.files().any(|file| has_extension(file, toolchain.ecosystem.sources));
    let check =
        target.map(|name| format!("make {name}")).or_else(|| compiles().then(|| toolchain.check.into()));
    Recipe { setup: Vec::new(), checks: check.into_iter().collect() }
}

/// One that cannot be parsed counts as empty. Its own tool will say what is wrong, during the proof.
pub fn read_toml(project: &Project, file: &str) -> toml::Table {
    toml::from_str(&project.read(file)).unwrap_or_default()
}
