//! What is remembered about ringing one unit. None of it is synced: at worst, a ring is missed and
//! the mail waits for the next hook.
//!
//! ```text
//! units/<id>/bell -> <inbox>            a ring is wanted, for mail in that inbox
//! units/<id>/rung -> <inbox>/<message>  the last ring that was made, and the newest mail then
//! index/rings/<id>                      the wanted ring is to be retried, from this file's time on
//! ```

use std::fs::File;
use std::time::{Duration, SystemTime};

use crate::base::time::Time;
use crate::hub::index::Pointer;
use crate::hub::{Hub, HubError, IoContext, files};
use crate::mail::{Inbox, State};
use crate::unit::{Roster, Unit, UnitId};

/// For this long, a ring that has not been answered also stands for later mail.
const RINGING: Duration = Duration::from_secs(60);
/// A ring that has been put off for this long is given up.
const TIMEOUT: Duration = Duration::from_secs(6 * 3600);

/// One unit's doorbell.
pub struct Bell<'h> {
    roster: Roster<'h>,
    reader: UnitId,
}

/// The units whose rings should be tried again now.
pub(super) fn due(hub: &Hub) -> Result<Vec<UnitId>, HubError> {
    let rings = hub.set("rings");
    let mut ids: Vec<UnitId> = rings.members()?;
    ids.retain(|id| files::modified(&rings.path(id.as_str())).is_some_and(|at| at <= Time::now()));
    Ok(ids)
}

/// The one line that a ring says.
pub(super) fn line(owner: &Unit) -> String {
    let inbox = if owner.is_standing() { format!(" --owner {}", owner.handle) } else { String::new() };
    format!("[legion] You have new mail. Run: legion mail inbox --unread{inbox}")
}

impl<'h> Bell<'h> {
    /// The bell of `reader`.
    pub fn of(roster: Roster<'h>, reader: &UnitId) -> Self {
        Self { roster, reader: reader.clone() }
    }

    pub(super) fn want(&self, owner: &UnitId) -> Result<(), HubError> {
        self.pointer("bell").rewrite(owner.as_str())
    }

    /// Whose inbox the wanted ring is about, if that still has mail that nobody has been shown.
    pub(super) fn wanted(&self) -> Result<Option<Unit>, HubError> {
        let Some(owner) = self.pointer("bell").get() else { return Ok(None) };
        let unseen = !Inbox::of(self.roster.hub, &owner).ids(State::Stored)?.is_empty();
        if unseen && self.age("bell") < TIMEOUT { self.roster.get(&owner) } else { Ok(None) }
    }

    /// Whether the last ring is recent, and the mail that it was for is still unseen.
    pub(super) fn is_ringing(&self) -> Result<bool, HubError> {
        if self.age("rung") >= RINGING {
            return Ok(false);
        }
        let parsed = self.pointer("rung").get::<String>().and_then(|last| {
            last.split_once('/').and_then(|(owner, id)| owner.parse().ok().zip(id.parse().ok()))
        });
        let Some((owner, id)) = parsed else { return Ok(false) };
        Ok(Inbox::of(self.roster.hub, &owner).state(&id)? == Some(State::Stored))
    }

    pub(super) fn rang(&self, owner: &UnitId) -> Result<(), HubError> {
        if let Some(newest) = Inbox::of(self.roster.hub, owner).ids(State::Stored)?.into_iter().max() {
            self.pointer("rung").rewrite(&format!("{owner}/{newest}"))?;
        }
        self.silence()
    }

    /// Has later hooks try again: soon at first, and less often the longer it has waited.
    pub(super) fn postpone(&self, at_once_if_new: bool) -> Result<(), HubError> {
        let rings = self.roster.hub.set("rings");
        let path = rings.path(self.reader.as_str());
        let delay = if at_once_if_new && !path.exists() {
            Duration::ZERO
        } else {
            (self.age("bell") / 4).min(Duration::from_secs(30))
        };
        rings.add(self.reader.as_str())?;
        File::open(&path).and_then(|file| file.set_modified(SystemTime::now() + delay)).at("write", &path)
    }

    /// Leaves the ring wanted, for a waiter to find, and stops retrying it.
    pub(super) fn hand_over(&self) -> Result<(), HubError> {
        self.roster.hub.set("rings").remove(self.reader.as_str())
    }

    pub(super) fn silence(&self) -> Result<(), HubError> {
        files::remove(&self.roster.file(&self.reader, "bell"))?;
        self.hand_over()
    }

    fn pointer(&self, name: &str) -> Pointer {
        Pointer::at(self.roster.file(&self.reader, name))
    }

    fn age(&self, name: &str) -> Duration {
        self.pointer(name).written().unwrap_or_default().age(Time::now())
    }
}
