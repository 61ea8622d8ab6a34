//! Where things stand: the runs and teams, what waits for the Council, and the ships.

use std::path::Path;

use super::missions::{self, Mission};
use super::needs::{self, Need};
use super::report;
use crate::git::Checkout;
use crate::team::store::{Teams, dispatcher_lock};
use crate::team::{Status, Task, Team};
use crate::unit::Roster;
use crate::workflow::{WorkflowError, select};

/// All that `fleet status` shows.
pub struct Standing {
    /// The unfinished teams of this repository, or else its last. Outside a repository, those of all.
    pub teams: Vec<TeamStanding>,
    /// Those of every repository, so that none goes unseen. The same holds for the ships.
    pub needs: Vec<Need>,
    pub ships: Vec<Mission>,
}

/// How far one team has got.
pub struct TeamStanding {
    pub team: Team,
    pub tasks: usize,
    pub complete: usize,
    pub landed: usize,
    /// Whether a dispatcher is at work on it.
    pub is_going: bool,
}

impl Standing {
    /// As seen from `cwd`.
    pub fn of(roster: Roster, cwd: &Path) -> Result<Self, WorkflowError> {
        let (store, here) = (Teams::of(roster), Checkout::find(cwd));
        let is_here = |team: &Team| {
            here.as_ref().is_none_or(|here| team.charter.repository.as_deref() == Some(here.repository()))
        };
        let mut teams = store.unfinished(&[])?;
        teams.retain(is_here);
        if teams.is_empty() {
            teams.extend(select::latest(store, is_here)?);
        }
        let ships = missions::missions(roster, None, None)?;
        let teams = teams.into_iter().map(|team| TeamStanding::of(store, team)).collect();
        Ok(Self { teams, needs: needs::all(roster, &ships)?, ships })
    }
}

impl TeamStanding {
    fn of(store: Teams, team: Team) -> Self {
        let lost = report::lost(&team);
        let has_landed = |task: &&Task| task.landed.is_some() && !lost.contains_key(task.id());
        Self {
            tasks: team.work().count(),
            complete: team.work().filter(|task| task.status == Status::Complete).count(),
            landed: team.work().filter(|task| task.status.has_passed()).filter(has_landed).count(),
            is_going: dispatcher_lock::is_running(store, team.id()),
            team,
        }
    }
}
