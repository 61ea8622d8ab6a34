//! The whole fleet at a glance, gathered again and again at little cost.
//!
//! The hub's own files are read each time. Git and the multiplexer are asked only about a ship that has
//! shown a sign of life since they last were, and about one other in turn.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::missions::{self, Inspection, Mission};
use super::needs::{self, Need};
use crate::base::time::Time;
use crate::hub::HubError;
use crate::mail::{Inbox, Label, Message, State};
use crate::team::Team;
use crate::team::store::Teams;
use crate::unit::status::Status;
use crate::unit::usage::Spent;
use crate::unit::{Roster, Unit, UnitId};

/// How many of the newest messages are looked at for threads.
const RECENT: usize = 40;
/// How long one gathering spends on inspections, so that a large fleet is still shown at once.
const EFFORT: Duration = Duration::from_millis(300);

/// What the board shows.
#[derive(Default)]
pub struct Overview {
    pub ships: Vec<Mission>,
    pub questions: Vec<Need>,
    pub teams: Vec<Team>,
    /// The newest message of each recent thread, the newest first. A brief alone is no thread.
    pub threads: Vec<Message>,
    /// What each unit on the roster, and each closed ship of those teams, has used.
    pub usage: HashMap<UnitId, Spent>,
    /// Whether some ships are still to be inspected.
    pub partial: bool,
}

/// Gathers overviews, and remembers from one to the next what has not changed.
pub struct Overviewer<'h> {
    roster: Roster<'h>,
    known: HashMap<UnitId, (Signs, Instant, Inspection)>,
    usage: HashMap<UnitId, Spent>,
    /// The units whose inboxes were read.
    readers: Vec<UnitId>,
    threads: Vec<Message>,
}

/// What is cheap to learn of a ship, and changes when it does anything.
#[derive(PartialEq)]
struct Signs(Unit, Option<Time>, Time, bool);

impl<'h> Overviewer<'h> {
    /// One that has seen nothing yet.
    pub fn new(roster: Roster<'h>) -> Self {
        Self {
            roster,
            known: HashMap::new(),
            usage: HashMap::new(),
            readers: Vec::new(),
            threads: Vec::new(),
        }
    }

    /// `stirred` if a file has arrived since the last time, without which there is no new mail.
    pub fn gather(&mut self, stirred: bool) -> Result<Overview, HubError> {
        let (roster, start) = (self.roster, Instant::now());
        let (teams, mut units) = (Teams::of(roster).unfinished(&[])?, roster.current()?);
        self.readers = units.iter().map(|unit| unit.id.clone()).chain([UnitId::council()]).collect();
        units.retain(|unit| !unit.is_standing());
        let departed: Vec<UnitId> =
            self.known.extract_if(|id, _| !self.readers.contains(id)).map(|(id, _)| id).collect();
        let stalest = self.known.iter().min_by_key(|(_, (_, at, _))| *at).map(|(id, _)| id.clone());
        units.sort_by_key(|unit| self.known.get(&unit.id).map(|(_, at, _)| *at));
        let (mut inspected, mut partial) = (Vec::new(), false);
        for unit in units {
            let signs = Signs(
                unit.clone(),
                roster.last_event_at(&unit.id),
                roster.last_seen(&unit),
                unit.has_provably_ended(),
            );
            // No hook fires when a dialog is answered.
            let holds = |(before, _, seen): &(Signs, Instant, Inspection)| {
                *before == signs && seen.status != Status::Blocked
            };
            let is_due = !self.known.get(&unit.id).is_some_and(holds)
                || (!stirred && stalest.as_ref() == Some(&unit.id));
            if is_due && start.elapsed() < EFFORT {
                self.known.insert(unit.id.clone(), (signs, Instant::now(), missions::inspect(roster, &unit)));
                self.usage.insert(unit.id.clone(), roster.usage(&unit));
            } else {
                partial |= !self.known.contains_key(&unit.id);
            }
            inspected.extend(self.known.get(&unit.id).map(|(_, _, seen)| (unit.clone(), seen.clone())));
        }
        // A ship that has just been closed may have reported more since it was last inspected.
        self.usage.retain(|id, _| !departed.contains(id));
        let closed: HashSet<&UnitId> = teams
            .iter()
            .flat_map(Team::assignments)
            .map(|(_, assignment)| &assignment.ship.id)
            .filter(|id| !self.readers.contains(id))
            .collect();
        self.usage.retain(|id, _| self.known.contains_key(id) || closed.contains(id));
        for id in closed {
            if !self.usage.contains_key(id) && start.elapsed() < 2 * EFFORT {
                self.usage.insert(id.clone(), roster.usage_of([id]));
            }
        }
        if stirred {
            self.threads = self.recent_threads()?;
        }
        let ships = missions::assemble(roster, &teams, inspected, None)?;
        let mut questions = needs::asked(roster, &teams)?;
        questions.extend(teams.iter().filter_map(|team| needs::unattended(roster, team)));
        Ok(Overview {
            ships,
            questions,
            teams,
            threads: self.threads.clone(),
            usage: self.usage.clone(),
            partial,
        })
    }

    /// The directories in which a new file means that the last overview is out of date.
    pub fn directories(&self, overview: &Overview) -> Vec<PathBuf> {
        let (roster, hub) = (self.roster, self.roster.hub);
        let of_unit = |id| {
            [
                roster.file(id, ""),
                Inbox::of(hub, id).dir_of(State::Stored),
                Inbox::of(hub, id).dir_of(State::Acked),
            ]
        };
        let teams = overview.teams.iter().map(|team| Teams::of(roster).file(team.id(), ""));
        let shared = ["", "units", "mail", "teams", "decisions"].map(|dir| hub.path(dir));
        shared
            .into_iter()
            .chain(teams)
            .chain(self.readers.iter().flat_map(of_unit))
            .filter(|dir| dir.is_dir())
            .collect()
    }

    fn recent_threads(&self) -> Result<Vec<Message>, HubError> {
        let inboxes: Vec<Inbox> = self.readers.iter().map(|id| Inbox::of(self.roster.hub, id)).collect();
        let mut newest = Vec::new();
        for inbox in &inboxes {
            let ids = inbox.sorted_ids(&[State::Stored, State::Shown, State::Acked])?;
            newest.extend(ids.into_iter().rev().take(RECENT).map(|(id, state)| (id, state, inbox)));
        }
        newest.sort_by(|a, b| b.0.cmp(&a.0));
        let messages = newest
            .iter()
            .take(RECENT)
            .filter_map(|(id, state, inbox)| Some(inbox.load_or_warn(id, *state)?.0));
        let mut seen = HashSet::new();
        Ok(messages
            .filter(|message| message.kind != Label::like("brief") && seen.insert(message.thread.clone()))
            .collect())
    }
}
