//! Another hub of ours, as a source.

use super::{Contents, Source, SourceUnit};
use crate::hub::{Hub, HubError, files};
use crate::mail::{Inbox, Message, MessageId, State, outbox};
use crate::unit::{Roster, UnitId};

/// Another hub of ours, as a source.
pub struct Legion(Hub);

impl Legion {
    pub fn open(hub: Hub) -> Result<Self, HubError> {
        outbox::recover(&hub)?;
        Ok(Self(hub))
    }
}

impl Source for Legion {
    fn units(&self) -> Result<Vec<Result<SourceUnit, HubError>>, HubError> {
        let roster = Roster::of(&self.0);
        let arrive = |id: UnitId| {
            let kept = ["brief.md", "history.jsonl", "launch.json", "log"];
            let files = kept.map(|name| (name.to_owned(), roster.file(&id, name))).into();
            Ok(roster.get(&id)?.map(|unit| SourceUnit { last_seen: roster.last_seen(&unit), unit, files }))
        };
        let names = files::names(&self.0.path("units"))?;
        Ok(names.iter().filter_map(|name| arrive(name.parse().ok()?).transpose()).collect())
    }

    fn inboxes(&self) -> Result<Vec<Contents>, HubError> {
        Inbox::all(&self.0)?.into_iter().map(|inbox| Ok((inbox.owner.clone(), inbox.everything()?))).collect()
    }

    fn load(
        &self,
        owner: &UnitId,
        id: &MessageId,
        state: State,
    ) -> Result<Option<(Message, State)>, HubError> {
        Inbox::of(&self.0, owner).load(id, state)
    }
}
