//! What is stored about a unit.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Handle, Loosening, Posture, Remote, UnitId};
use crate::base::name::words;
use crate::base::process::Process;
use crate::base::this_machine;
use crate::base::time::Time;
use crate::git::Checkout;
use crate::harness::{Harness, HarnessName};
use crate::mux::{Mux, Pane};

/// An agent, a command or a standing inbox, as its record has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unit {
    pub id: UnitId,
    pub handle: Handle,
    pub kind: Kind,
    pub harness: Option<Harness>,
    /// The name by which an ACP agent was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<HarnessName>,
    pub host: String,
    pub life: Life,
    pub created_at: Time,
    pub cwd: PathBuf,
    pub worktree: Option<Worktree>,
    pub pane: Option<Pane>,
    /// The unit lives while any of these does. During a spawn that is the spawner; after it, the
    /// launcher and then the command that it started.
    #[serde(default)]
    pub processes: Vec<Process>,
    /// The harness's process, where a hook could tell which it is.
    pub agent: Option<Process>,
    /// The harness's own id for the conversation.
    pub conversation: Option<String>,
    pub spawned: Option<Spawned>,
    /// For a standing unit, who has claimed it.
    pub presence: Option<UnitId>,
    /// The Council wants it left alone. Its process runs on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// A person is working in it, so the dispatcher waits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub taken: bool,
    /// Its harness runs in print mode, so a pane only shows what it does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub prints: bool,
    #[serde(default, skip_serializing_if = "Posture::is_build")]
    pub posture: Posture,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loosening: Option<Loosening>,
    /// Present if a run has placed it on another machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<Box<Remote>>,
}

words! {
    /// Whether a unit is a running thing or only an inbox.
    Kind { Session = "session", Standing = "standing" }
}

/// How far along a unit is, by its record. Only a probe can tell whether a running one is alive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "camelCase")]
pub enum Life {
    /// Being spawned: its command has never run.
    Starting,
    Running,
    /// Its command has finished, but it stays on the roster until it is closed or pruned.
    Ended {
        at: Time,
        code: Option<i32>,
    },
    /// Off the roster. Its record and mail remain.
    Retired {
        at: Time,
    },
}

/// The working tree that a unit is in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Worktree {
    pub root: PathBuf,
    pub branch: Option<String>,
    /// See [`Checkout::repository`].
    pub repository: PathBuf,
    /// Present only if a spawn made this worktree; no other is ever removed.
    pub origin: Option<Origin>,
}

/// How a spawn made a worktree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The revision that the work is measured against: a branch where there was one.
    pub base: String,
    /// Whether the spawn made the branch too; no other is ever deleted.
    pub made_branch: bool,
}

/// What a unit has from its spawn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spawned {
    pub by: UnitId,
    /// The thread that its brief opened.
    pub thread: Option<String>,
    /// The standing inboxes that it may claim and read.
    #[serde(default)]
    pub grants: Vec<UnitId>,
}

/// A unit as a message or a record names it: the id, and the handle it had then.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Party {
    pub id: UnitId,
    pub handle: Handle,
}

impl Unit {
    /// A running session on this host, bound to nothing yet.
    pub fn new(id: UnitId, handle: Handle, cwd: PathBuf) -> Self {
        Self {
            id,
            handle,
            kind: Kind::Session,
            harness: None,
            alias: None,
            host: this_machine::name(),
            life: Life::Running,
            created_at: Time::now(),
            cwd,
            worktree: None,
            pane: None,
            processes: Vec::new(),
            agent: None,
            conversation: None,
            spawned: None,
            presence: None,
            paused: false,
            taken: false,
            prints: false,
            posture: Posture::Build,
            loosening: None,
            remote: None,
        }
    }

    /// The built-in standing unit, which has an inbox and no record.
    pub fn council() -> Self {
        let unit = Self::new(UnitId::council(), Handle::council(), PathBuf::new());
        Self { kind: Kind::Standing, created_at: Time::default(), ..unit }
    }

    /// How a message or a record names it.
    pub fn party(&self) -> Party {
        Party { id: self.id.clone(), handle: self.handle.clone() }
    }

    /// Whether a model drives it, through a harness that ends a tool call which takes too long.
    pub fn is_an_agent(&self) -> bool {
        self.harness.is_some_and(|harness| harness != Harness::Shell)
    }

    /// Its harness, as people know it.
    pub fn harness_name(&self) -> Option<HarnessName> {
        self.alias.clone().or(self.harness.map(HarnessName::from))
    }

    /// Whether its launcher talks with its agent, so that nothing is typed and hooks are not needed.
    pub fn is_prompted(&self) -> bool {
        self.harness == Some(Harness::Acp)
    }

    /// The code that its command exited with, if that has ended and was seen to.
    pub fn exit_code(&self) -> Option<i32> {
        if let Life::Ended { code, .. } = self.life { code } else { None }
    }

    /// Whether it is an inbox with no process.
    pub fn is_standing(&self) -> bool {
        self.kind == Kind::Standing
    }

    /// Whether it was spawned with a log in place of a pane.
    pub fn is_headless(&self) -> bool {
        self.pane.as_ref().is_some_and(|pane| pane.mux == Mux::Headless)
    }

    /// The unit's pane, if it has a screen that can be reached from this host.
    pub fn screen_pane(&self) -> Option<&Pane> {
        if self.is_headless() || !self.is_here() { None } else { self.pane.as_ref() }
    }

    /// That pane, if its harness draws a screen there which can be read and typed into.
    pub fn interactive_pane(&self) -> Option<&Pane> {
        self.screen_pane().filter(|_| !self.prints)
    }

    /// Whether its processes and its files are on this machine.
    pub fn is_here(&self) -> bool {
        let mut own = self.processes.iter().chain(&self.agent);
        self.remote.is_none() && (self.host == this_machine::name() || own.any(Process::has_this_machines_id))
    }

    /// The host that a run has placed it on, as a plan names that.
    pub fn place(&self) -> &str {
        self.remote.as_ref().map_or("local", |remote| remote.host.as_str())
    }

    /// Whether it is off the roster.
    pub fn is_retired(&self) -> bool {
        matches!(self.life, Life::Retired { .. })
    }

    /// When it ended, if that has been recorded.
    pub fn exited_at(&self) -> Option<Time> {
        match self.life {
            Life::Ended { at, .. } | Life::Retired { at } => Some(at),
            Life::Starting | Life::Running => None,
        }
    }

    /// Takes the unit off the roster, keeping the time at which it ended if that is known.
    pub fn retire(&mut self) {
        self.life = Life::Retired { at: self.exited_at().unwrap_or_else(Time::now) };
    }

    /// The branch that was recorded for it, which it may have left since.
    pub fn branch(&self) -> Option<&str> {
        self.worktree.as_ref()?.branch.as_deref()
    }

    /// The repository of its worktree.
    pub fn repository(&self) -> Option<&std::path::Path> {
        Some(&self.worktree.as_ref()?.repository)
    }

    /// The worktree that a spawn made for this unit.
    pub fn own_worktree(&self) -> Option<(&Worktree, &Origin)> {
        let worktree = self.worktree.as_ref()?;
        Some((worktree, worktree.origin.as_ref()?))
    }
}

impl Worktree {
    /// A working tree that was there already.
    pub fn borrowed(checkout: &Checkout) -> Self {
        Self {
            root: checkout.root.clone(),
            branch: checkout.branch().ok().flatten(),
            repository: checkout.repository().to_owned(),
            origin: None,
        }
    }
}

impl Party {
    /// The sender of the mail that the programs themselves write.
    pub fn legion() -> Self {
        let handle = Handle::like(super::ids::LEGION);
        Self { id: UnitId::unregistered(&handle), handle }
    }

    /// The person who runs the fleet.
    pub fn council() -> Self {
        Self { id: UnitId::council(), handle: Handle::council() }
    }
}

impl Spawned {
    /// With no brief and no grants.
    pub fn by(spawner: UnitId) -> Self {
        Self { by: spawner, thread: None, grants: Vec::new() }
    }
}
