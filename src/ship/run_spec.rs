//! What is to run in a unit, and what follows from that: the command line, the driver, the first turn and the hooks.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::ShipError;
use super::launch::{self, Launch};
use super::permissions::Permissions;
use crate::base::sandbox;
use crate::base::text::command_line;
use crate::driver::{Driver, DriverConfig, ToolKind};
use crate::git::Checkout;
use crate::harness::hooks::Scope;
use crate::harness::{Harness, HarnessName, Invocation, Named, Provision, Restraint, Site, UnknownHarness};
use crate::hub::IoContext;
use crate::hub::settings::Settings;
use crate::mux::Mux;
use crate::unit::{Roster, Unit, variables};

/// What is to run in a unit.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct RunSpec {
    pub harness: Harness,
    /// The name by which an ACP agent was asked for.
    pub alias: Option<HarnessName>,
    /// For `sh -c`, in place of the harness's own launch. An ACP agent always has one.
    pub command: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub instructions: Option<String>,
    /// What an ACP agent may do without the Council, if not the default.
    pub allow: Option<Vec<ToolKind>>,
    #[serde(rename = "latitude")]
    pub permissions: Permissions,
    /// The programs that it must be able to run, if it is unattended.
    pub programs: Vec<String>,
    /// Whether to start a first turn.
    pub wake: bool,
    pub extra: Vec<String>,
}

impl RunSpec {
    /// The harness called `name`, started by `command` if that is given, and otherwise as it usually is.
    pub fn named(
        name: &HarnessName,
        command: Option<String>,
        settings: &Settings,
    ) -> Result<Self, UnknownHarness> {
        let (harness, alias, command) = match name.resolve(settings)? {
            Named::Dialect(harness) => (harness, None, command),
            Named::Acp(line) => (Harness::Acp, Some(name.clone()), command.or(Some(line))),
        };
        Ok(Self {
            harness,
            alias,
            command,
            model: None,
            effort: None,
            instructions: None,
            allow: None,
            permissions: Permissions::default(),
            programs: Vec::new(),
            wake: true,
            extra: Vec::new(),
        })
    }

    /// Its harness, as people know it.
    pub fn harness_name(&self) -> HarnessName {
        self.alias.clone().unwrap_or(self.harness.into())
    }

    /// Fails if this cannot work, before anything has been made.
    pub fn check(&self, mux: Mux, has_brief: bool) -> Result<(), ShipError> {
        match self.program(mux, has_brief)? {
            Some(program) if which::which(program).is_err() => Err(ShipError::NoProgram(program.to_owned())),
            _ => Ok(()),
        }
    }

    /// The program that it needs, if that can be told. Fails if it could work on no machine.
    pub fn program(&self, mux: Mux, has_brief: bool) -> Result<Option<&str>, ShipError> {
        if self.allow.is_some() && self.harness != Harness::Acp {
            return Err(ShipError::AllowNeedsAcp(self.harness));
        }
        if self.permissions.sandbox && self.command.is_none() && self.harness.is_known_program() {
            return Err(ShipError::SandboxNeedsCommand(self.harness));
        }
        Ok(match &self.command {
            Some(line) if self.harness == Harness::Acp => program_of(line),
            Some(_) => None,
            None if !self.harness.is_known_program() => return Err(ShipError::NeedsCommand(self.harness)),
            None if mux == Mux::Headless && !(has_brief && self.wake) => {
                return Err(ShipError::NeedsBrief(self.harness));
            }
            None => Some(self.harness.traits().program),
        })
    }

    /// Whether its harness runs in print mode. An unattended one does in a pane too: there it reports its cost and
    /// what it was refused, meets no dialog, and can always be resumed.
    pub fn prints(&self, mux: Mux) -> bool {
        let is_alone =
            self.permissions.unattended && self.wake && !self.harness.traits().json_output.is_empty();
        self.command.is_none() && (mux == Mux::Headless || is_alone)
    }

    /// What is closed to it and what to do instead, for its brief; nothing, if it is not held in bounds.
    pub fn bounds(&self) -> String {
        let own = self.command.is_none() && self.permissions.unattended;
        match self.harness.dialect().restraint().filter(|_| own) {
            Some(restraint) => restraint.advice(&self.programs, self.harness.traits()),
            None if self.permissions.sandbox => {
                "You can write only in this worktree and in $TMPDIR.".to_owned()
            }
            None => String::new(),
        }
    }

    /// Whether the launch itself starts the agent on its brief.
    pub fn starts_a_turn(&self, has_brief: bool) -> bool {
        (self.command.is_none() || self.harness == Harness::Acp) && self.wake && has_brief
    }

    /// The harness that does the work, which for an ACP agent may be one that we know.
    pub fn behind(&self) -> Harness {
        match &self.command {
            Some(line) if self.harness == Harness::Acp => {
                Harness::of_acp_command(line).unwrap_or(Harness::Acp)
            }
            _ => self.harness,
        }
    }

    /// Whether it is worth starting on an earlier conversation. An ACP agent says for itself once it has started.
    pub(super) fn can_resume(&self, mux: Mux) -> bool {
        match (&self.command, self.harness.traits()) {
            (Some(_), _) => self.harness == Harness::Acp,
            (None, traits) if self.prints(mux) => traits.resumes_printing,
            (None, traits) => traits.resumes_on_screen,
        }
    }

    /// As much of what its harness would be asked as is known before there is a unit.
    pub fn invocation<'a>(&'a self, mux: Mux, site: Site<'a>) -> Invocation<'a> {
        Invocation {
            headless: self.prints(mux),
            model: self.model.as_deref(),
            effort: self.effort.as_deref(),
            instructions: self.instructions.as_deref(),
            unattended: self.permissions.unattended.then_some(&self.programs),
            site,
            extra: &self.extra,
            ..Invocation::default()
        }
    }

    /// Completes `launch` with a command line and a driver, and installs the hooks where that line cannot carry them.
    pub(super) fn prepare(
        &self,
        roster: Roster,
        unit: &Unit,
        launch: &mut Launch,
        environment: &[(OsString, OsString)],
    ) -> Result<(), ShipError> {
        let kind = Driver::choose(self.harness, self.prints(launch.mux));
        let resumes = launch.driver.resumes.take();
        launch.driver = DriverConfig { kind, model: self.model.clone(), resumes, ..DriverConfig::default() };
        if !self.behind().traits().takes_hooks {
            roster.hub.ok_or_warn(install_hooks(self.behind(), unit));
        }
        let site = Site {
            environment,
            repository: unit.repository().unwrap_or(&unit.cwd).to_owned(),
            directory: unit.cwd.clone(),
        };
        let writable = self.writable(roster, unit, &site);
        launch.confined_to =
            self.permissions.sandbox.then(|| [vec![unit.cwd.clone()], writable.clone()].concat());
        let first_turn =
            if self.wake { first_turn(unit, &launch::brief_file(roster, &unit.id), launch) } else { None };
        match &self.command {
            Some(line) if self.harness == Harness::Acp => {
                launch.argv = shell(&self.acp_line(line, &launch.identity(roster, unit)));
                launch.driver = DriverConfig {
                    effort: self.effort.clone(),
                    prompt: first_turn,
                    instructions: self.instructions.clone(),
                    allow: self.allowed_kinds(),
                    writable,
                    ..launch.driver.clone()
                };
            }
            Some(line) => launch.argv = [shell(line), self.extra.clone()].concat(),
            None => self.invoke(roster, unit, launch, site, self.with_instructions(roster, first_turn))?,
        }
        Ok(())
    }

    /// What it must be able to write besides its directory: to send mail, to commit, and as its role lists.
    fn writable(&self, roster: Roster, unit: &Unit, site: &Site) -> Vec<PathBuf> {
        let git = Checkout::find(&unit.cwd).map(|checkout| checkout.commit_directories()).unwrap_or_default();
        let top = unit.own_worktree().map(|(own, _)| own.root.clone()).filter(|top| *top != unit.cwd);
        let home = site.variable("HOME");
        let listed =
            self.permissions.writable.iter().map(|path| sandbox::provide(path, &unit.cwd, home.as_deref()));
        [roster.hub.root().to_owned()].into_iter().chain(git).chain(top).chain(listed).collect()
    }

    fn allowed_kinds(&self) -> Vec<ToolKind> {
        let working = self.permissions.unattended.then_some([ToolKind::Edit, ToolKind::Execute]);
        self.allow
            .clone()
            .unwrap_or(ToolKind::HARMLESS.into())
            .into_iter()
            .chain(working.into_iter().flatten())
            .collect()
    }

    fn acp_line(&self, line: &str, identity: &[(String, String)]) -> String {
        let wanted = self.behind().dialect().adapter_variables(identity).into_iter();
        let defaults = wanted
            .map(|(name, value)| format!("[ -n \"${name}\" ] || export {name}={}; ", command_line(&[value])));
        format!("{}{} {}", defaults.collect::<String>(), line.trim_end(), command_line(&self.extra))
            .trim_end()
            .to_owned()
    }

    /// Has `launch` start the harness by its own command line.
    fn invoke(
        &self,
        roster: Roster,
        unit: &Unit,
        launch: &mut Launch,
        site: Site,
        prompt: Option<String>,
    ) -> Result<(), ShipError> {
        let dialect = self.harness.dialect();
        let checkout = Checkout::find(&unit.cwd).filter(|checkout| !checkout.is_primary());
        if self.effort.is_some() && !dialect.traits().takes_effort {
            roster.hub.warn(format!("{} has no setting for effort, so that was left out", self.harness));
        }
        if let Some(checkout) = &checkout
            && self.permissions.unattended
            && dialect.restraint() == Some(Restraint::Sandbox)
        {
            ignore_placeholders(self.harness, checkout, &site, launch)?;
        }
        let (brief, folder) = (launch::brief_file(roster, &unit.id), roster.file(&unit.id, ""));
        let (writable, identity) = (self.writable(roster, unit, &site), launch.identity(roster, unit));
        let invocation = Invocation {
            prompt: prompt.as_deref(),
            brief: Some(&brief),
            writable: writable.iter().map(AsRef::as_ref).collect(),
            git_store: checkout.as_ref().map(Checkout::store),
            identity: &identity,
            resume: launch.driver.resumes.as_deref(),
            folder: Some(folder.components().as_path()),
            ..self.invocation(launch.mux, site)
        };
        launch.argv = [vec![dialect.traits().program.to_owned()], dialect.arguments(&invocation)].concat();
        for provision in dialect.provisions(&invocation) {
            match provision {
                Provision::Variable(name, value) => launch.variables.push((name.to_owned(), value)),
                Provision::File(name, text) => {
                    roster.hub.replace_verbatim(&folder.join(name), text.as_bytes())?
                }
            }
        }
        Ok(())
    }

    /// The first turn, with the instructions if the harness takes them in no other way.
    fn with_instructions(&self, roster: Roster, turn: Option<String>) -> Option<String> {
        match (&self.instructions, turn) {
            (Some(_), turn) if self.harness.traits().takes_instructions => turn,
            (Some(instructions), Some(turn)) => {
                Some(format!("{turn}\n\nYour standing instructions:\n\n{instructions}"))
            }
            (Some(_), None) => {
                roster.hub.warn(format!(
                    "{} takes instructions only with a first turn, so they were left out",
                    self.harness
                ));
                None
            }
            (None, turn) => turn,
        }
    }
}

fn shell(line: &str) -> Vec<String> {
    ["sh", "-c", line, "sh"].map(str::to_owned).to_vec()
}

/// Without this, the agent's own `git add -A` would fail on the placeholders of a sandbox that we turned on.
fn ignore_placeholders(
    harness: Harness,
    checkout: &Checkout,
    site: &Site,
    launch: &mut Launch,
) -> Result<(), ShipError> {
    let places = harness
        .traits()
        .placeholders_around(site.directory.strip_prefix(&checkout.root).unwrap_or(Path::new("")));
    if !places.is_empty() {
        checkout.ignore_placeholders(&places)?;
        let (key, value) = checkout.private_setting();
        let inherited = |name: &str| Some(site.variable(name)?.to_string_lossy().into_owned());
        launch.variables.extend(variables::git_setting(key, value, inherited));
    }
    Ok(())
}

/// The program on the `PATH` that `line` starts, if the line is simple enough to tell.
fn program_of(line: &str) -> Option<&str> {
    let is_simple = !line.contains([';', '&', '|', '(', '\n']);
    let is_name = |word: &&str| *word != "exec" && crate::base::name::is_plain(word, 200);
    if is_simple { line.split_whitespace().next().filter(is_name) } else { None }
}

/// It points at the brief, so the brief arrives even if no hook is ever trusted.
fn first_turn(unit: &Unit, brief: &Path, launch: &Launch) -> Option<String> {
    let thread = unit.spawned.as_ref()?.thread.as_ref()?;
    if launch.driver.resumes.is_some() {
        let news = launch.turn_info.as_ref().map_or("", |turn_info| &turn_info.news);
        return Some(format!(
            "You are still {}, in the same worktree. Go on from where you were.\n\n{news}\n\n\
             Your brief at {} is up to date. Finish with the command that it gives.",
            unit.handle,
            brief.display(),
        ));
    }
    let finish = match launch.turn_info {
        Some(_) => "Finish with the command that it gives.".to_owned(),
        None => format!("Then report with: legion mail send --reply-to {thread} --body \"what you did\""),
    };
    Some(format!(
        "You are {}, one of a fleet of coding agents. Read your brief at {}, unless it is quoted to you, and carry it out. {finish}",
        unit.handle,
        brief.display(),
    ))
}

/// Puts the hooks in the unit's directory in such a way that git sees no change.
fn install_hooks(harness: Harness, unit: &Unit) -> Result<(), ShipError> {
    let Some(hooks) = harness.dialect().hook_file() else { return Ok(()) };
    let file = unit.cwd.join(hooks.project);
    if hooks.is_installed(&file)? {
        return Ok(());
    }
    let existed = file.symlink_metadata().is_ok();
    // Somebody's own settings are changed only in a copy of them that a spawn made.
    let inside = || {
        file.parent()
            .and_then(|dir| dir.canonicalize().ok())
            .is_none_or(|dir| unit.cwd.canonicalize().is_ok_and(|cwd| dir.starts_with(cwd)))
    };
    if (existed && unit.own_worktree().is_none()) || file.is_symlink() || !inside() {
        return Err(ShipError::HooksNotInstalled { harness, file });
    }
    hooks.plan(&file, Scope::Everything)?.apply()?;
    match Checkout::find(&unit.cwd) {
        Some(checkout) if existed && checkout.overlook(&file)? => Ok(()),
        checkout => hide(&file, checkout),
    }
}

/// Hides `file` with an ignore file beside it, which hides itself too. If the project has its own
/// there, the repository's private list is used.
fn hide(file: &Path, checkout: Option<Checkout>) -> Result<(), ShipError> {
    let ignore = file.with_file_name(".gitignore");
    if !ignore.exists() {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        std::fs::write(&ignore, format!("/{name}\n/.gitignore\n")).at("write", &ignore)?;
    } else if let Some(checkout) = checkout {
        checkout.exclude(file)?;
    }
    Ok(())
}
