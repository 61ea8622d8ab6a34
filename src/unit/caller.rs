//! Who is calling. The answer is a binding that somebody made, or nobody: never a guess.

use std::path::PathBuf;

use super::{Party, Roster, Unit, UnitError};
use crate::base::process::Process;
use crate::base::time::Time;
use crate::harness::Harness;
use crate::mux::{Mux, Pane};

/// What the caller's environment says about it.
#[derive(Clone, Debug, Default)]
pub struct CallerEnv {
    pub cwd: PathBuf,
    pub harness: Option<Harness>,
    /// The harness's own id for the conversation.
    pub conversation: Option<String>,
    /// `$LEGION_UNIT`.
    pub named: Option<String>,
    pub pane: Option<Pane>,
    /// The multiplexer that a variable asks for.
    pub mux: Option<Mux>,
    /// The harness's process, which only a hook can tell.
    pub agent: Option<Process>,
    pub at_terminal: bool,
}

impl CallerEnv {
    /// Where a new unit runs, unless a flag says otherwise.
    pub fn usual_mux(&self) -> Mux {
        self.pane.as_ref().map(|pane| pane.mux).or(self.mux).unwrap_or(Mux::Tmux)
    }
}

/// Who is running a command.
#[derive(Clone, Debug)]
pub enum Caller {
    Unit(Box<Unit>),
    /// The person who runs the fleet: no unit, and no harness in sight.
    Council,
    /// An agent that has not registered, or a `$LEGION_UNIT` (kept here) that names no unit.
    Stranger(Option<String>),
}

impl Roster<'_> {
    /// The unit bound to the conversation, else the one named, else the one bound to the pane.
    pub fn caller(&self, env: &CallerEnv) -> Result<Caller, UnitError> {
        let by_conversation = env.conversation.as_deref().map(|id| self.by_conversation(id));
        let bound = match (by_conversation.transpose()?.flatten(), &env.named, &env.pane) {
            (Some(unit), ..) => Some(unit),
            (None, Some(name), _) => self.by_name(name)?.filter(|unit| !unit.id.is_council()),
            (None, None, Some(pane)) => self.by_pane(pane)?,
            (None, None, None) => None,
        };
        // One harness gives its commands no conversation id, but its hook has bound the process above them.
        let by_descent =
            bound.is_none() && env.named.is_none() && env.harness.is_some() && env.conversation.is_none();
        Ok(match if by_descent { self.ancestor(|unit| unit.harness == env.harness)? } else { bound } {
            Some(unit) => {
                self.touch(&unit.id, Time::now());
                Caller::Unit(Box::new(unit))
            }
            None if env.named.is_none() && env.harness.is_none() && !self.is_powerless() => Caller::Council,
            None => Caller::Stranger(env.named.clone()),
        })
    }

    /// The caller of a command that needs authority. A process that descends from a spawned unit
    /// is the nearest such unit, whatever its variables say.
    pub fn accountable_caller(&self, env: &CallerEnv) -> Result<Caller, UnitError> {
        match self.ancestor(|unit| unit.spawned.is_some())? {
            Some(unit) => Ok(Caller::Unit(Box::new(unit))),
            None => self.caller(env),
        }
    }

    /// The nearest unit that this process descends from, of those that `count`.
    fn ancestor(&self, count: impl Fn(&Unit) -> bool) -> Result<Option<Unit>, UnitError> {
        for process in Process::ancestors() {
            if let Some(unit) = self.by_process(&process)?.filter(&count) {
                return Ok(Some(unit));
            }
        }
        Ok(None)
    }
}

impl Caller {
    /// The unit that is calling, if it is one.
    pub fn unit(&self) -> Option<&Unit> {
        match self {
            Self::Unit(unit) => Some(unit),
            _ => None,
        }
    }

    /// As [`Caller::unit`], with the reason why it is none.
    pub fn require_unit(&self) -> Result<&Unit, UnitError> {
        match self {
            Self::Unit(unit) => Ok(unit),
            Self::Stranger(Some(name)) => Err(UnitError::UnknownCaller(name.clone())),
            Self::Council | Self::Stranger(None) => Err(UnitError::Unregistered),
        }
    }

    /// The name under which this caller acts and gets mail.
    pub fn require_party(&self) -> Result<Party, UnitError> {
        match self {
            Self::Council => Ok(Party::council()),
            _ => self.require_unit().map(Unit::party),
        }
    }

    /// Whether it is a unit that a spawn made, and so not one that a person is talking to.
    pub fn is_spawned(&self) -> bool {
        self.unit().is_some_and(|unit| unit.spawned.is_some())
    }
}
