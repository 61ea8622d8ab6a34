//! The set-up and checks of a project with a `package.json`.

use std::path::Path;

use serde_json::Value;

use super::{Recipe, run_in};
use crate::base::toolchain::{Tool, Toolchain};
use crate::init::project::Project;
use crate::init::sources::is_test;

/// Test commands that wait for changes unless `CI` is set.
const WATCHERS: [&str; 3] = ["react-scripts test", "craco test", "react-app-rewired test"];

/// Installs at the top of the workspace, and runs the package's own scripts.
pub fn recipe(project: &Project) -> Recipe {
    let is_top =
        |outer: &Project| is_workspace(outer) || manager(outer).is_some_and(|row| outer.is_locked_by(row));
    let top = project
        .outwards()
        .enumerate()
        .find(|(up, outer)| if *up == 0 { is_top(outer) } else { is_workspace(outer) });
    let (up, top) = top.unwrap_or((0, project.clone()));
    let Some(manager) = manager(&top) else { return Recipe::default() };
    let at_top =
        |command: &str| if up == 0 { command.to_owned() } else { run_in(&vec![".."; up].join("/"), command) };
    let mut checks = checks(manager, project);
    if !checks.is_empty() && is_workspace(&top) && has_built_package(&top, project) {
        // The top's own `build` mostly knows the order.
        let own = format!("{} run build", manager.program());
        let has_own = up == 0 && manifest(project)["scripts"]["build"].is_string();
        checks.retain(|check| !has_own || *check != own);
        checks.insert(0, if has_own { own } else { at_top(&in_every_package(manager, &top, "build")) });
    }
    Recipe { setup: vec![at_top(&install(manager, &top))], checks }
}

/// Whether the workspace at `top` has a package, other than `own`, that can be imported only once it is built.
fn has_built_package(top: &Project, own: &Project) -> bool {
    let folders =
        top.files().filter(|file| file.ends_with("package.json") && !is_test(file)).filter_map(Path::parent);
    let mut packages = folders.map(|folder| top.tree.project(&top.folder.join(folder)));
    packages.any(|package| {
        let manifest = manifest(&package);
        ![&own.folder, &top.folder].contains(&&package.folder)
            && manifest["scripts"]["build"].is_string()
            && needs_building(&manifest, &package)
    })
}

fn manifest(project: &Project) -> Value {
    serde_json::from_str(&project.read("package.json")).unwrap_or_default()
}

pub fn is_workspace(project: &Project) -> bool {
    project.has("pnpm-workspace.yaml") || !manifest(project)["workspaces"].is_null()
}

/// The one that the manifest names, or else the one whose files are there.
fn manager(project: &Project) -> Option<&'static Toolchain> {
    let (manifest, rows) =
        (manifest(project), [Tool::Pnpm, Tool::Yarn, Tool::Bun, Tool::Npm].map(Tool::toolchain));
    let named = manifest["packageManager"].as_str().and_then(|pin| pin.split('@').next());
    let has_files = |row: &&Toolchain| row.markers.iter().any(|file| project.has(file));
    rows.into_iter().find(|row| Some(row.program()) == named).or_else(|| rows.into_iter().find(has_files))
}

/// Yarn has had other flags since version 2.
fn is_modern_yarn(project: &Project) -> bool {
    project.has(".yarnrc.yml") || project.read("yarn.lock").contains("__metadata:")
}

/// With no lock file to follow, it writes none.
fn install(manager: &Toolchain, top: &Project) -> String {
    let command = match (manager.tool, top.is_locked_by(manager)) {
        (Tool::Yarn, true) if is_modern_yarn(top) => "yarn install --immutable",
        (Tool::Yarn, false) if is_modern_yarn(top) => "yarn install",
        (_, true) => manager.setup.unwrap_or_default(),
        (Tool::Npm, false) => "npm install --no-package-lock",
        (Tool::Bun, false) => "bun install --no-save",
        (_, false) => return format!("{} install --no-lockfile", manager.program()),
    };
    command.into()
}

fn checks(manager: &Toolchain, project: &Project) -> Vec<String> {
    let manifest = manifest(project);
    let script = |name: &str| manifest["scripts"][name].as_str();
    let Some(test) = script("test").filter(|test| !test.contains("no test specified")) else {
        let has_its_own_runner = manager.tool == Tool::Bun && project.files().any(is_test);
        let every = is_workspace(project).then(|| in_every_package(manager, project, "test"));
        let every = every.or(has_its_own_runner.then(|| "bun test".to_owned()));
        let others =
            ["typecheck", "type-check", "check", "build"].into_iter().filter(|name| script(name).is_some());
        return others.map(|name| format!("{} run {name}", manager.program())).chain(every).collect();
    };
    let around_test = ["pretest", "test", "posttest"].map(|name| script(name).unwrap_or_default()).join(" ");
    let is_wanted = |name: &&str| match (*name, script(name)) {
        (_, None) => false,
        _ if around_test.contains(name) => false,
        ("build", _) => needs_building(&manifest, project),
        (_, Some(command)) => !command.contains("--fix") && !command.contains("--write"),
    };
    let first = ["build", "typecheck", "type-check", "lint"].into_iter().filter(is_wanted);
    let once = if WATCHERS.iter().any(|watcher| test.contains(watcher)) { "CI=true " } else { "" };
    first
        .map(|name| format!("{} run {name}", manager.program()))
        .chain([format!("{once}{}", manager.check)])
        .collect()
}

fn in_every_package(manager: &Toolchain, top: &Project, script: &str) -> String {
    match manager.tool {
        Tool::Pnpm => format!("pnpm --recursive run {script}"),
        Tool::Yarn if is_modern_yarn(top) && script == "test" => {
            "yarn workspaces foreach --all run test".to_owned()
        }
        Tool::Yarn if is_modern_yarn(top) => {
            format!("yarn workspaces foreach --all --topological-dev run {script}")
        }
        Tool::Yarn => format!("yarn workspaces run {script}"),
        Tool::Bun => format!("bun run --filter '*' {script}"),
        _ if script == "test" => "npm test --workspaces --if-present".to_owned(),
        _ => format!("npm run {script} --workspaces --if-present"),
    }
}

/// Whether the package's entry point, which its tests may import, is in a folder that is not committed.
fn needs_building(manifest: &Value, project: &Project) -> bool {
    let is_built = |entry: &str| {
        let folder = entry.trim_start_matches("./").split_once('/');
        folder.is_some_and(|(folder, _)| !project.files().any(|file| file.starts_with(folder)))
    };
    let mut entries = vec![&manifest["main"], &manifest["bin"], &manifest["exports"]];
    while let Some(entry) = entries.pop() {
        match entry {
            Value::String(file) if is_built(file) => return true,
            Value::Object(conditions) => entries.extend(conditions.values()),
            _ => {}
        }
    }
    false
}
