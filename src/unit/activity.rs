//! What an agent's hooks last said it was doing, and when a unit was last heard from. These change
//! too often to be synced, and losing them is harmless.

use std::fs::File;
use std::str::FromStr;
use std::time::SystemTime;

use super::{Roster, Unit, UnitId};
use crate::base::text;
use crate::base::time::Time;
use crate::hub::index::Pointer;
use crate::hub::{HubError, files};

#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    Working,
    Idle,
    /// Idle because a person cut the turn short.
    Interrupted,
    /// At a dialog, which asks this.
    Blocked(String),
}

impl FromStr for Activity {
    type Err = ();

    fn from_str(text: &str) -> Result<Self, ()> {
        match text {
            "working" => Ok(Self::Working),
            "idle" => Ok(Self::Idle),
            "interrupted" => Ok(Self::Interrupted),
            _ => text.strip_prefix("blocked: ").map(|why| Self::Blocked(why.to_owned())).ok_or(()),
        }
    }
}

impl Roster<'_> {
    /// `None` until a hook of the unit has fired.
    pub fn activity(&self, id: &UnitId) -> Option<Activity> {
        Pointer::at(self.file(id, "activity")).get()
    }

    pub fn set_activity(&self, id: &UnitId, activity: &Activity) -> Result<(), HubError> {
        Pointer::at(self.file(id, "activity")).put(&match activity {
            Activity::Working => "working".to_owned(),
            Activity::Idle => "idle".to_owned(),
            Activity::Interrupted => "interrupted".to_owned(),
            Activity::Blocked(why) => format!("blocked: {}", text::clip(why, 120)),
        })
    }

    pub fn forget_activity(&self, id: &UnitId) -> Result<(), HubError> {
        files::remove(&self.file(id, "activity")).map(drop)
    }

    /// Records a sign of life, where the hub can be written.
    pub fn touch(&self, id: &UnitId, at: Time) {
        let marker = File::options().create(true).append(true).open(self.file(id, "seen"));
        let _ = marker.and_then(|marker| marker.set_modified(SystemTime::from(at)));
    }

    pub fn last_seen(&self, unit: &Unit) -> Time {
        files::modified(&self.file(&unit.id, "seen")).unwrap_or(unit.created_at)
    }
}
