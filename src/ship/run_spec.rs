//! What is to run in a unit, and what follows from that: the command line, the driver, the first turn and the hooks.

use std::path::Path;

use super::ShipError;
use super::launch::{self, Launch};
use crate::base::text::command_line;
use crate::driver::{Driver, DriverConfig, ToolKind};
use crate::git::Checkout;
use crate::harness::hooks::Scope;
use crate::harness::{Harness, HarnessName, Invocation, Named, UnknownHarness};
use crate::hub::IoContext;
use crate::hub::settings::Settings;
use crate::mux::Mux;
use crate::unit::{Roster, Unit};

/// What is to run in a unit.
#[derive(Clone)]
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
        let (model, effort, instructions, allow, extra) = Default::default();
        Ok(Self { harness, alias, command, model, effort, instructions, allow, wake: true, extra })
    }

    /// Its harness, as people know it.
    pub fn harness_name(&self) -> HarnessName {
        self.alias.clone().unwrap_or(self.harness.into())
    }

    /// Fails if this cannot work, before anything has been made.
    pub fn check(&self, mux: Mux, has_brief: bool) -> Result<(), ShipError> {
        if self.allow.is_some() && self.harness != Harness::Acp {
            return Err(ShipError::AllowNeedsAcp(self.harness));
        }
        let program = match &self.command {
            Some(line) if self.harness == Harness::Acp => program_of(line),
            Some(_) => None,
            None if !self.harness.is_known_program() => return Err(ShipError::NeedsCommand(self.harness)),
            None if mux == Mux::Headless && !(has_brief && self.wake) => {
                return Err(ShipError::NeedsBrief(self.harness));
            }
            None => Some(self.harness.traits().program),
        };
        match program {
            Some(program) if which::which(program).is_err() => Err(ShipError::NoProgram(program.to_owned())),
            _ => Ok(()),
        }
    }

    /// Whether the launch itself starts the agent on its brief.
    pub fn starts_a_turn(&self, has_brief: bool) -> bool {
        (self.command.is_none() || self.harness == Harness::Acp) && self.wake && has_brief
    }

    /// Completes `launch` with a command line and a driver, and installs the hooks where that line cannot carry them.
    pub(super) fn prepare(&self, roster: Roster, unit: &Unit, launch: &mut Launch) {
        let brief = &launch::brief_file(roster, &unit.id);
        let headless = launch.mux == Mux::Headless;
        let driver = Driver::choose(self.harness, headless && self.command.is_none());
        launch.driver = DriverConfig { kind: driver, model: self.model.clone(), ..DriverConfig::default() };
        let behind = match &self.command {
            Some(line) if self.harness == Harness::Acp => {
                Harness::of_acp_command(line).unwrap_or(Harness::Acp)
            }
            _ => self.harness,
        };
        let traits = behind.traits();
        if !traits.takes_hooks {
            roster.hub.tolerate(install_hooks(behind, unit));
        }
        let first_turn = if self.wake { first_turn(unit, brief, launch) } else { None };
        let writable = || {
            let git =
                Checkout::find(&unit.cwd).map(|checkout| checkout.commit_directories()).unwrap_or_default();
            [roster.hub.root().to_owned()].into_iter().chain(git).collect::<Vec<_>>()
        };
        let shell = |line: &str| ["sh", "-c", line, "sh"].map(str::to_owned).to_vec();
        launch.argv = match &self.command {
            Some(line) if self.harness == Harness::Acp => {
                launch.driver = DriverConfig {
                    effort: self.effort.clone(),
                    prompt: first_turn,
                    instructions: self.instructions.clone(),
                    allow: self.allow.clone().unwrap_or(ToolKind::HARMLESS.into()),
                    writable: writable(),
                    ..launch.driver.clone()
                };
                let wanted = traits.acp.iter().flat_map(|adapter| adapter.variables);
                let defaults = wanted.map(|(name, value)| {
                    format!("[ -n \"${name}\" ] || export {name}={}; ", command_line(&[value]))
                });
                shell(
                    format!(
                        "{}{} {}",
                        defaults.collect::<String>(),
                        line.trim_end(),
                        command_line(&self.extra)
                    )
                    .trim_end(),
                )
            }
            Some(line) => [shell(line), self.extra.clone()].concat(),
            None => {
                let (prompt, writable) = (self.with_instructions(roster, first_turn), writable());
                if self.effort.is_some() && !traits.takes_effort {
                    roster
                        .hub
                        .warn(format!("{} has no setting for effort, so that was left out", self.harness));
                }
                let invocation = Invocation {
                    prompt: prompt.as_deref(),
                    headless,
                    model: self.model.as_deref(),
                    effort: self.effort.as_deref(),
                    instructions: self.instructions.as_deref(),
                    brief: Some(brief),
                    writable: writable.iter().map(AsRef::as_ref).collect(),
                    extra: &self.extra,
                };
                [vec![traits.program.to_owned()], self.harness.dialect().arguments(&invocation)].concat()
            }
        };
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

/// The program on the `PATH` that `line` starts, if the line is simple enough to tell.
fn program_of(line: &str) -> Option<&str> {
    let is_simple = !line.contains([';', '&', '|', '(', '\n']);
    let is_name = |word: &&str| *word != "exec" && crate::base::name::is_plain(word, 200);
    if is_simple { line.split_whitespace().next().filter(is_name) } else { None }
}

/// It points at the brief, so the brief arrives even if no hook is ever trusted.
fn first_turn(unit: &Unit, brief: &Path, launch: &Launch) -> Option<String> {
    let thread = unit.spawned.as_ref()?.thread.as_ref()?;
    let finish = match launch.assignment {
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
