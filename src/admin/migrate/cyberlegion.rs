//! A cyberlegion 0.3 hub, as a source.
//!
//! ```text
//! agents/<id>.json    data/<id>/brief.md    inbox/<id>/<message>.json    inbox/<id>/read/<message>.json
//! ```

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Contents, Source, SourceUnit};
use crate::base::name::Word;
use crate::base::time::Time;
use crate::git::Checkout;
use crate::harness::Harness;
use crate::hub::{Hub, HubError, files};
use crate::mail::{Label, Message, MessageId, State};
use crate::unit::{Handle, Kind, Life, Party, Spawned, Unit, UnitId, Worktree};

/// A cyberlegion hub, as a source.
pub struct Cyberlegion<'a> {
    root: &'a Path,
    /// Takes the warnings.
    target: &'a Hub,
    handles: BTreeMap<UnitId, Handle>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Agent {
    id: UnitId,
    handle: String,
    harness: Option<String>,
    kind: Option<String>,
    cwd: Option<PathBuf>,
    worktree: Option<AgentWorktree>,
    status: Option<String>,
    spawned_by: Option<String>,
    created_at: Time,
    last_seen: Option<Time>,
}

#[derive(Deserialize)]
struct AgentWorktree {
    root: PathBuf,
    branch: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Mail {
    id: MessageId,
    from: String,
    from_handle: Option<String>,
    subject: Option<String>,
    body: String,
    thread: Option<String>,
    reply_to: Option<String>,
    ts: Option<i64>,
    sent_at: Option<Time>,
}

impl<'a> Cyberlegion<'a> {
    pub fn open(root: &'a Path, target: &'a Hub) -> Self {
        let mut source = Self { root, target, handles: BTreeMap::new() };
        let units = source.units().unwrap_or_default().into_iter().flatten();
        source.handles = units.map(|arrival| (arrival.unit.id, arrival.unit.handle)).collect();
        source
    }

    fn arrival(&self, agent: Agent) -> SourceUnit {
        let last_seen = agent.last_seen.unwrap_or(agent.created_at);
        let brief = self.root.join("data").join(agent.id.as_str()).join("brief.md");
        let worktree = agent.worktree.map(|AgentWorktree { root, branch }| {
            let repository =
                Checkout::open(&root).map_or_else(|| root.clone(), |found| found.repository().to_owned());
            Worktree { root, branch, repository, origin: None }
        });
        // Its pane is left behind: an id with no server to go with it could be anybody's by now.
        let unit = Unit {
            kind: agent.kind.as_deref().and_then(Kind::from_word).unwrap_or(Kind::Session),
            harness: agent.harness.as_deref().and_then(Harness::from_word),
            life: if agent.status.as_deref() == Some("exited") {
                Life::Retired { at: last_seen }
            } else {
                Life::Running
            },
            created_at: agent.created_at,
            worktree,
            spawned: agent.spawned_by.and_then(|by| Some(Spawned::by(by.parse().ok()?))),
            ..Unit::new(agent.id, handle(&agent.handle), agent.cwd.unwrap_or_default())
        };
        SourceUnit { unit, last_seen, files: vec![("brief.md".to_owned(), brief)] }
    }

    fn dir(&self, owner: &UnitId, state: State) -> PathBuf {
        self.root.join("inbox").join(owner.as_str()).join(if state == State::Acked { "read" } else { "" })
    }

    fn party(&self, id: &str, given: Option<&str>) -> Party {
        let id = id.parse().unwrap_or_else(|_| UnitId::unregistered(&handle(id)));
        let handle = given
            .map(handle)
            .or_else(|| self.handles.get(&id).cloned())
            .unwrap_or_else(|| handle(id.as_str()));
        Party { id, handle }
    }
}

impl Source for Cyberlegion<'_> {
    fn units(&self) -> Result<Vec<Result<SourceUnit, HubError>>, HubError> {
        let dir = self.root.join("agents");
        let mut names = files::names(&dir)?;
        names.retain(|name| name.ends_with(".json"));
        names.sort();
        let agents = names.iter().filter_map(|name| files::read_json(&dir.join(name)).transpose());
        Ok(agents.map(|agent| Ok(self.arrival(agent?))).collect())
    }

    fn inboxes(&self) -> Result<Vec<Contents>, HubError> {
        let mut inboxes = Vec::new();
        for owner in files::names(&self.root.join("inbox"))?.iter().filter_map(|name| name.parse().ok()) {
            let mut ids = BTreeMap::new();
            for state in [State::Stored, State::Acked] {
                let dir = self.dir(&owner, state);
                for name in files::names(&dir)? {
                    match name.strip_suffix(".json").map(str::parse::<MessageId>) {
                        Some(Ok(id)) => drop(ids.insert(id, state)),
                        Some(Err(cause)) => self.target.warn(HubError::damaged(&dir.join(name), cause)),
                        None => {}
                    }
                }
            }
            inboxes.push((owner, ids.into_iter().collect()));
        }
        Ok(inboxes)
    }

    fn load(
        &self,
        owner: &UnitId,
        id: &MessageId,
        state: State,
    ) -> Result<Option<(Message, State)>, HubError> {
        let path = self.dir(owner, state).join(format!("{id}.json"));
        let Some(mail) = files::read_json::<Mail>(&path)? else { return Ok(None) };
        let reply_to: Option<MessageId> = mail.reply_to.and_then(|id| id.parse().ok());
        let named = mail.thread.as_deref().and_then(Label::like);
        let sent_at = mail.sent_at.or(mail.ts.and_then(Time::from_millis));
        let message = Message {
            from: self.party(&mail.from, mail.from_handle.as_deref()),
            claimed: false,
            to: vec![self.party(owner.as_str(), None)],
            subject: mail.subject,
            thread: named.unwrap_or_else(|| reply_to.as_ref().unwrap_or(&mail.id).as_thread()),
            reply_to,
            kind: None,
            requires_action: false,
            key: None,
            team: None,
            sent_at: sent_at.ok_or_else(|| HubError::damaged(&path, "it has neither `sentAt` nor `ts`"))?,
            body: mail.body,
            id: mail.id,
        };
        Ok(Some((message, state)))
    }
}

/// cyberlegion lets a handle be any text.
fn handle(text: &str) -> Handle {
    text.parse().unwrap_or_else(|_| Handle::like(text))
}
