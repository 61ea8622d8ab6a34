//! What is stored about a unit.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Handle, Loosening, Posture, UnitId};
use crate::base::host;
use crate::base::name::words;
use crate::base::process::Process;
use crate::base::time::Time;
use crate::git::Checkout;
use crate::harness::Harness;
use crate::mux::{Mux, Pane};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Unit {
    pub id: UnitId,
    pub handle: Handle,
    pub kind: Kind,
    pub harness: Option<Harness>,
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
    #[serde(default, skip_serializing_if = "Posture::is_build")]
    pub posture: Posture,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loosening: Option<Loosening>,
}

words! {
    /// Whether a unit is a running thing or only an inbox.
    Kind { Session = "session", Standing = "standing" }
}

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Origin {
    /// The revision that the work is measured against: a branch where there was one.
    pub base: String,
    /// Whether the spawn made the branch too; no other is ever deleted.
    pub made_branch: bool,
}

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
            host: host::name(),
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
            posture: Posture::Build,
            loosening: None,
        }
    }

    /// The built-in standing unit, which has an inbox and no record.
    pub fn council() -> Self {
        let unit = Self::new(UnitId::council(), Handle::council(), PathBuf::new());
        Self { kind: Kind::Standing, created_at: Time::default(), ..unit }
    }

    pub fn party(&self) -> Party {
        Party { id: self.id.clone(), handle: self.handle.clone() }
    }

    pub fn is_standing(&self) -> bool {
        self.kind == Kind::Standing
    }

    pub fn is_headless(&self) -> bool {
        self.pane.as_ref().is_some_and(|pane| pane.mux == Mux::Headless)
    }

    /// The unit's pane, if it has a screen that can be reached from this host.
    pub fn screen_pane(&self) -> Option<&Pane> {
        self.pane.as_ref().filter(|_| !self.is_headless() && self.host == host::name())
    }

    pub fn is_retired(&self) -> bool {
        matches!(self.life, Life::Retired { .. })
    }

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

    pub fn branch(&self) -> Option<&str> {
        self.worktree.as_ref()?.branch.as_deref()
    }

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

    pub fn council() -> Self {
        Self { id: UnitId::council(), handle: Handle::council() }
    }
}

impl Spawned {
    pub fn by(spawner: UnitId) -> Self {
        Self { by: spawner, thread: None, grants: Vec::new() }
    }
}
