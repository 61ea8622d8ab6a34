//! `fleet init`: finding a project's set-up, checks and roles, writing them down, and proving them.
//!
//! A [`recipe`] is worked out from the committed [`project`], and [`roles`] from the installed harnesses.
//! The [`Draft`] adds them to the settings [`file`] wherever the person has not spoken. The [`proof`] then
//! tries whatever is in force, whoever wrote it, and adopts those of the project's own [`steps`] that pass.

mod file;
mod flaw;
mod project;
mod proof;
mod recipe;
mod roles;
mod sources;
mod steps;
mod trial;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use file::SettingsFile;
pub use flaw::{Cause, Flaw, Lack};
use project::Project;
pub use project::Tree;
pub use proof::{Findings, Stage, Unconfined, prove};
use recipe::Recipe;
pub use steps::{Omission, Step};

use crate::dispatch::{DispatchError, role_spec};
use crate::harness::Harness;
use crate::hub::settings::{self, Fault, Layers, REPOSITORY_FILE, Settings, SettingsError};
use crate::hub::{Hub, IoContext, outside};
use crate::ship::permissions;
use crate::ship::run_spec::RunSpec;
use crate::team::plan::Plan;
use crate::team::{Role, RoleConfig, Staffing};
use crate::workflow::WorkflowError;

const ABOUT_SETUP: &str = "Prepares a worktree, each time that it is used.";
const ABOUT_CHECKS: &str = "Must pass for every task, and on every merged result.";
const ABOUT_ROLES: &str =
    "Who does the work, unless a plan says. One that is `unattended` never stops to ask.";

const ABOUT_SANDBOX: &str =
    "Set-up, checks and git's hooks run agents' code, so they may write only in their worktree.";
const ABOUT_NO_SANDBOX: &str =
    "Set-up or a check fails if it may write only in its worktree and in `writable`.";
const ABOUT_WRITABLE: &str = "What else may be written from a sandbox.";

/// What the person asked for, and has installed.
pub struct InitRequest {
    /// If not empty, these take the place of what would be found.
    pub setup: Vec<String>,
    pub checks: Vec<String>,
    pub staffing: Staffing,
    /// In the order of preference.
    pub installed: Vec<Harness>,
}

/// What the person should hear, though it stops nothing.
#[derive(Debug, PartialEq)]
pub enum Remark {
    /// What was given for `key` was not written, since `file` has the person's own.
    Kept {
        key: &'static str,
        file: PathBuf,
    },
    NoHarness,
    /// `sandbox` was not turned on.
    Unconfined(Unconfined),
}

/// The settings file as it would be. Nothing has been written.
pub struct Draft {
    pub file: PathBuf,
    /// The project's folder, from the root of the checkout.
    pub folder: PathBuf,
    /// What would then be in force there.
    pub settings: Settings,
    pub remarks: Vec<Remark>,
    /// The project's steps that are no check. The proof tries those that it can.
    pub steps: Vec<Step>,
    before: String,
    after: SettingsFile,
}

impl Draft {
    /// For the project that holds `cwd`.
    pub fn new(hub: &Hub, tree: &Tree, cwd: &Path, request: InitRequest) -> Result<Self, DispatchError> {
        let project = nearest_project(tree, cwd);
        let dir: PathBuf = tree.checkout.root.join(&project.folder).components().collect();
        let file = dir.join(REPOSITORY_FILE);
        let before = match std::fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            read => read.at("read", &file)?,
        };
        let (layers, hubs) = (Layers::load(hub, Some(&dir))?, Layers::load(hub, None)?);
        let mut draft = Self {
            after: SettingsFile::new(&before),
            settings: Settings::from(&layers),
            remarks: Vec::new(),
            steps: Vec::new(),
            folder: project.folder.clone(),
            file,
            before,
        };
        let (found, has_own_checks) = (Recipe::of(&project), !request.checks.is_empty());
        for (key, about, given, found) in [
            ("setup", ABOUT_SETUP, request.setup, found.setup.clone()),
            ("checks", ABOUT_CHECKS, request.checks, found.checks.clone()),
        ] {
            // What a folder above says is for its own project, so a package may differ from it.
            let own = setter(&layers, key).filter(|file| *file == draft.file);
            let said = own.or(setter(&hubs, key));
            if let Some(commands) = draft.choose(key, said, given, found) {
                draft.after.set_list(key, about, &commands);
                draft.reread(hub, key)?;
            }
        }
        let is_ours = |key| draft.after.is_ours(key) || setter(&layers, key).is_none();
        let may_add_checks =
            !has_own_checks && is_ours("checks") && draft.settings.checks.starts_with(&found.checks);
        draft.find_steps(&project, may_add_checks, is_ours("setup"));
        if setter(&layers, "roles").is_none() {
            draft.choose_roles(hub, &request.installed)?;
        }
        draft.staff(hub, &request.staffing, setter(&layers, "roles"))?;
        Ok(draft)
    }

    /// Whether the file is to be made or changed.
    pub fn changes(&self) -> bool {
        self.after.text() != self.before
    }

    /// What a plan that names no roles would run.
    pub fn role_configs(&self, checkout: &Path) -> Result<Vec<(Role, RunSpec)>, DispatchError> {
        let mut plan = Plan::default();
        plan.inherit(&self.settings.roles.0).map_err(WorkflowError::BadRoles)?;
        let developers = plan.role_configs.iter().find(|crew| crew.role == Role::Developer);
        let spec = |crew: &RoleConfig| {
            let spec = role_spec(crew, crew.role, developers, checkout, &self.settings)?;
            let programs =
                permissions::programs(&self.settings.checks, &checkout.join(&self.folder), &crew.permissions);
            Ok((crew.role, RunSpec { programs, ..spec }))
        };
        plan.role_configs.iter().map(spec).collect()
    }

    /// Stores the file, if it differs.
    pub fn write(&self) -> Result<(), DispatchError> {
        if self.changes() {
            outside::write_through(&self.file, self.after.text().as_bytes())?;
        }
        Ok(())
    }

    /// A list that the person has written or chosen is not added to.
    fn find_steps(&mut self, project: &Project, may_add_checks: bool, may_add_setup: bool) {
        let Settings { setup, checks, .. } = self.settings.clone();
        let in_force = Recipe { setup, checks };
        self.steps = steps::find(project, &in_force);
        for step in &mut self.steps {
            let Ok(ways) = &mut step.ways else { continue };
            for way in ways.iter_mut().filter(|_| !may_add_setup) {
                way.setup.clear();
            }
            ways.dedup();
            if !may_add_checks {
                step.ways = Err(Omission::ChecksAreSet);
            }
        }
    }

    /// Stores `recipe`, which has more than is in force if any step has been adopted.
    fn adopt(&mut self, hub: &Hub, recipe: &Recipe) -> Result<(), DispatchError> {
        if recipe.checks == self.settings.checks {
            return Ok(());
        }
        if recipe.setup != self.settings.setup {
            self.after.set_list("setup", ABOUT_SETUP, &recipe.setup);
        }
        self.after.set_list("checks", ABOUT_CHECKS, &recipe.checks);
        self.reread(hub, "checks")?;
        self.write()
    }

    /// Stores whether the proof passed in a sandbox, and what may be written from there. A file that cannot take
    /// the lines is left without them.
    fn settle_sandbox(&mut self, hub: &Hub, writable: Option<&[PathBuf]>) -> Result<(), DispatchError> {
        let without = self.after.text();
        let about = if writable.is_some() { ABOUT_SANDBOX } else { ABOUT_NO_SANDBOX };
        self.after.set_switch("sandbox", about, writable.is_some());
        if let Some(paths @ [_, ..]) = writable.filter(|_| self.settings.writable.is_empty()) {
            let paths: Vec<String> = paths.iter().map(|path| path.display().to_string()).collect();
            self.after.set_list("writable", ABOUT_WRITABLE, &paths);
        }
        if self.reread(hub, "sandbox").is_err() {
            self.after = SettingsFile::new(&without);
        }
        self.write()
    }

    /// The commands to write for `key`, if any. `said` is the file that has set it already.
    fn choose(
        &mut self,
        key: &'static str,
        said: Option<&Path>,
        given: Vec<String>,
        found: Vec<String>,
    ) -> Option<Vec<String>> {
        let in_force = if key == "setup" { &self.settings.setup } else { &self.settings.checks };
        match said {
            None if given.is_empty() => Some(found).filter(|found| !found.is_empty()),
            Some(_) if given.is_empty() || given == *in_force => None,
            Some(file) if !self.after.is_ours(key) => {
                self.remarks.push(Remark::Kept { key, file: file.to_owned() });
                None
            }
            _ => Some(given),
        }
    }

    fn choose_roles(&mut self, hub: &Hub, installed: &[Harness]) -> Result<(), DispatchError> {
        if installed.is_empty() {
            self.remarks.push(Remark::NoHarness);
            return Ok(());
        }
        self.after.set_roles(ABOUT_ROLES, &roles::choose(installed));
        self.reread(hub, "roles")
    }

    /// Writes the models and seats that were asked for. `said` is the file that had the roles before, if any had.
    fn staff(&mut self, hub: &Hub, staffing: &Staffing, said: Option<&Path>) -> Result<(), DispatchError> {
        if staffing.is_empty() {
            return Ok(());
        }
        let mut plan = Plan::default();
        plan.inherit(&self.settings.roles.0).map_err(WorkflowError::BadRoles)?;
        let before = plan.clone();
        plan.staff(staffing);
        let models = plan.role_configs.iter().filter(|own| !before.role_configs.contains(own));
        let seats = plan.roles.iter().filter(|seats| !before.roles.contains(seats));
        let mut changes = models
            .filter_map(|own| Some((own.role, "model", file::scalar(own.model.as_ref()?))))
            .chain(seats.map(|(role, count)| (*role, "count", count.to_string())));
        let without = self.after.text();
        if !changes.all(|(role, key, value)| self.after.set_role_field(role, key, &value))
            || self.reread(hub, "roles").is_err()
        {
            self.after = SettingsFile::new(&without);
            self.remarks.push(Remark::Kept { key: "roles", file: said.unwrap_or(&self.file).to_owned() });
        }
        Ok(())
    }

    /// Lines cannot be added to every YAML document, such as one that is all in braces.
    fn reread(&mut self, hub: &Hub, key: &'static str) -> Result<(), DispatchError> {
        let mut layers = Layers::load(hub, self.file.parent())?;
        let text = self.after.text();
        if layers.overlay(self.file.clone(), crate::base::text::without_bom(&text)).is_err() {
            return Err(
                SettingsError::InFile { file: self.file.clone(), fault: Fault::Uneditable(key) }.into()
            );
        }
        self.settings = Settings::from(&layers);
        Ok(())
    }
}

/// The strongest of the files that set `key`.
fn setter<'a>(layers: &'a Layers, key: &str) -> Option<&'a Path> {
    layers.lookup(settings::require_key(key).ok()?).1
}

/// The nearest folder, from `cwd` up, that has settings or a toolchain's marker; or else the root.
fn nearest_project<'a>(tree: &'a Tree, cwd: &Path) -> Project<'a> {
    let root = &tree.checkout.root;
    let here = crate::hub::files::resolved(cwd);
    let is_project = |project: &Project| {
        root.join(&project.folder).join(REPOSITORY_FILE).exists() || !project.toolchains().is_empty()
    };
    let start = tree.project(here.strip_prefix(root).unwrap_or(Path::new("")));
    start.outwards().find(is_project).unwrap_or_else(|| tree.project(Path::new("")))
}
