//! What an agent's hooks last said it was doing, and when a unit was last heard from. These change
//! too often to be synced, and losing them is harmless.
//!
//! A hook reads the first in one system call, and opens the unit's [events](super::events) only if it has news.

use std::fs::File;
use std::str::FromStr;
use std::time::SystemTime;

use super::{Roster, Unit, UnitId};
use crate::base::text;
use crate::base::time::Time;
use crate::harness::Tool;
use crate::hub::index::Pointer;
use crate::hub::{HubError, files};

/// What an agent is doing.
#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    Working,
    Idle,
    /// Idle because a person cut the turn short.
    Interrupted,
    /// Between turns, with work of its own still running.
    Background,
    /// At a dialog, which asks this.
    Blocked(String),
}

impl Activity {
    /// Waiting for permission to use `tool`.
    pub fn asking_for(tool: &Tool) -> Self {
        Self::Blocked(text::clip(&format!("asks to {}", tool.describe()), 120))
    }
}

impl FromStr for Activity {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text {
            "working" => Ok(Self::Working),
            "idle" => Ok(Self::Idle),
            "interrupted" => Ok(Self::Interrupted),
            "background" => Ok(Self::Background),
            _ => text.strip_prefix("blocked: ").map(|why| Self::Blocked(why.to_owned())).ok_or(()),
        }
    }
}

impl Roster<'_> {
    /// `None` until a hook of the unit has fired.
    pub fn activity(&self, id: &UnitId) -> Option<Activity> {
        Pointer::at(self.file(id, "activity")).get()
    }

    /// Takes a hook's word for what the unit is doing.
    pub fn set_activity(&self, id: &UnitId, activity: &Activity) -> Result<(), HubError> {
        if self.activity(id).as_ref() == Some(activity) {
            return Ok(());
        }
        let emitted = self.emit_step(id, activity);
        Pointer::at(self.file(id, "activity")).rewrite(&match activity {
            Activity::Working => "working".to_owned(),
            Activity::Idle => "idle".to_owned(),
            Activity::Interrupted => "interrupted".to_owned(),
            Activity::Background => "background".to_owned(),
            Activity::Blocked(why) => format!("blocked: {why}"),
        })?;
        emitted
    }

    /// For a unit that is about to be started again.
    pub fn forget_activity(&self, id: &UnitId) -> Result<(), HubError> {
        files::remove(&self.file(id, "activity")).map(drop)
    }

    /// Records a sign of life, where the hub can be written.
    pub fn touch(&self, id: &UnitId, at: Time) {
        let marker = File::options().create(true).append(true).open(self.file(id, "seen"));
        let _ = marker.and_then(|marker| marker.set_modified(SystemTime::from(at)));
    }

    /// When it last gave one.
    pub fn last_seen(&self, unit: &Unit) -> Time {
        files::modified(&self.file(&unit.id, "seen")).unwrap_or(unit.created_at)
    }
}
