//! A hub on a host, whose one team has its journal at home, on the dispatcher's machine.
//!
//! ```text
//! home.json            marks such a hub
//! requests/            the commands that its ships have given, until home has answered
//! mail/legion/new/     the mail that they have sent, until home has it
//! ```
//!
//! A command is first decided on the [`copy`](super::replica), so nearly every refusal comes at once.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Changed, TeamError, Teams};
use crate::base::host::HostName;
use crate::base::time::Time;
use crate::hub::queue::{Key, Queue};
use crate::hub::{Hub, HubError, durable, files, watch};
use crate::mail::{Inbox, Message, State};
use crate::ship::launch::Launch;
use crate::team::rules::{self, RuleContext};
use crate::team::{Command, Refusal, Relayed, Team, TeamId};
use crate::unit::{Kind, Party, Unit, UnitId};

const FILE: &str = "home.json";
/// The lock that a relay holds while it passes requests on.
pub const RELAYING: &str = "relaying";
/// How long an agent is kept waiting for home's answer.
const TIMEOUT: Duration = Duration::from_secs(20);

/// What a host's hub knows of home.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Home {
    pub team: TeamId,
    /// What this host is called there.
    pub host: HostName,
    /// Tells this hub from another that has had the same place.
    pub hub: u64,
    /// The inboxes there that anyone may write to.
    pub standing: Vec<Party>,
}

/// A command on its way home.
#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    pub by: Party,
    pub turn: u32,
    pub command: Command,
}

/// What home made of a request. The copy has the reason for a refusal by the time that this arrives.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Taken,
    Refused,
}

/// The requests of `hub`. Its relay watches their folder.
pub fn requests(hub: &Hub) -> Queue<'_, Request, Answer> {
    Queue::at(hub, hub.path("requests"))
}

/// Writing this wakes the relay of `hub`.
pub fn wake_file(hub: &Hub) -> PathBuf {
    requests(hub).dir().join("beacon")
}

impl Request {
    /// As the journal has it.
    pub fn relayed(&self, host: &HostName, key: &Key) -> Command {
        let Self { turn, command, .. } = self.clone();
        Command::Relayed(Box::new(Relayed { host: host.clone(), key: key.clone(), turn, command }))
    }
}

impl Home {
    /// `None` for any hub but a host's.
    pub fn of(hub: &Hub) -> Result<Option<Self>, HubError> {
        files::read_json(&hub.path(FILE))
    }

    /// Marks `hub` as a host's.
    pub fn save(&self, hub: &Hub) -> Result<(), HubError> {
        hub.replace_json(&hub.path(FILE), self)
    }

    /// The units whom a ship here may write to, and who have no record here. They last only as long as the call.
    pub fn units(&self, teams: Teams) -> Result<Vec<Unit>, HubError> {
        let team = teams.load(&self.team)?;
        let members = team.iter().flat_map(|team| {
            let open = team.assignments().filter(|(task, _)| !task.status.is_done());
            team.insiders().chain(open.map(|(_, assignment)| &assignment.ship))
        });
        let unit = |party: &Party, kind| Unit {
            kind,
            host: String::new(),
            ..Unit::new(party.id.clone(), party.handle.clone(), PathBuf::new())
        };
        let all = members
            .map(|party| unit(party, Kind::Session))
            .chain(self.standing.iter().map(|party| unit(party, Kind::Standing)));
        let is_here = |unit: &Unit| {
            teams.roster.get(&unit.id).is_ok_and(|own| own.is_some_and(|own| !own.is_retired()))
        };
        Ok(all.filter(|unit| !is_here(unit)).collect())
    }

    /// The inboxes here in which mail for home gathers: that of [`Home::forward`], and those that hooks write to.
    pub fn outboxes(team: &Team) -> [UnitId; 3] {
        [Party::legion().id, UnitId::council(), team.charter.lead.id.clone()]
    }

    /// Has `message` taken home, wherever its recipients are.
    pub fn forward(&self, hub: &Hub, message: &Message) -> Result<(), HubError> {
        let place = Inbox::of(hub, &Party::legion().id).path(State::Stored, &message.id);
        hub.stage(&durable::to_json(message)?)?.publish(&place)?;
        hub.ok_or_warn(watch::wake(wake_file(hub)));
        Ok(())
    }

    /// Stores the command that `make` gives, for home to decide. With no answer it returns what the copy makes of it.
    pub(super) fn ask(
        &self,
        teams: Teams,
        by: &Party,
        make: impl FnOnce(&Team) -> Result<Command, Refusal>,
    ) -> Result<Changed, TeamError> {
        let hub = teams.roster.hub;
        let load = || teams.load(&self.team)?.ok_or_else(|| TeamError::Unknown(self.team.clone()));
        let team = load()?;
        let command = match make(&team)
            .map_err(|refusal| RuleContext { team: &team, by, at: Time::now() }.refuse(refusal))?
        {
            Command::Reap { .. } => return Ok(Changed { team, events: Vec::new() }),
            command => command,
        };
        let turn_info = Launch::load(teams.roster, &by.id)?.and_then(|launch| launch.turn_info);
        let request = Request { by: by.clone(), turn: turn_info.map_or(0, |own| own.turn), command };
        let (key, queue) = (Key::unique(), requests(hub));
        let decide = |mut team: Team| match rules::step(
            &mut team,
            by,
            Time::now(),
            &request.relayed(&self.host, &key),
        ) {
            Ok(events) => Ok(Changed { team, events }),
            Err(refusal) => Err(RuleContext { team: &team, by, at: Time::now() }.refuse(refusal)),
        };
        let foreseen = decide(team)?;
        if foreseen.events.is_empty() {
            return Ok(foreseen);
        }
        queue.ask(&key, &request)?;
        match queue.await_answer(&key, TIMEOUT, || hub.is_locked(RELAYING)) {
            Some(Answer::Taken) => Ok(Changed { team: load()?, ..foreseen }),
            Some(Answer::Refused) => {
                decide(load()?)?;
                Err(Refusal::Superseded { ship: by.handle.clone(), turn: request.turn }.into())
            }
            None => {
                hub.warn("the dispatcher is out of reach, so this is stored here and will arrive once; do not repeat it");
                Ok(foreseen)
            }
        }
    }
}

impl Teams<'_> {
    /// Whether `unit` has handed in a result that is still on its way home.
    pub fn has_result_under_way(&self, unit: &UnitId) -> bool {
        let queue = requests(self.roster.hub);
        let mut waiting = queue.open().into_iter().flatten().filter_map(|key| queue.question(&key).ok()?);
        waiting.any(|request| {
            request.by.id == *unit
                && !matches!(request.command, Command::Note { .. } | Command::Request { .. })
        })
    }
}
