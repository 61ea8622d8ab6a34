//! This machine, as a place where ships run. A host's relay serves one of these too.

use std::path::PathBuf;

use super::machine::{Machine, MachineError, ShipState, Turn};
use super::{observe, situation};
use crate::git::Checkout;
use crate::harness::Harness;
use crate::mux::{Mux, Placement};
use crate::ship::close::{self, Disposal};
use crate::ship::committer::Committer;
use crate::ship::launch::{Launch, TurnInfo};
use crate::ship::pane::LaunchContext;
use crate::ship::spawn::{Order, Place};
use crate::ship::workplace::{ForRun, WorktreeRequest};
use crate::ship::{ShipError, turn};
use crate::team::text::brief::Brief;
use crate::team::{Assignment, Duty, Run, Task, refs};
use crate::unit::{Roster, UnitId};

/// The machine that this process is on.
#[derive(Clone)]
pub struct Local<'a> {
    roster: Roster<'a>,
    context: LaunchContext<'a>,
    mux: Mux,
    /// The file that a ship writes when it has news.
    wake_file: PathBuf,
    committer: Committer,
}

impl<'a> Local<'a> {
    /// Its ships get panes of `mux`.
    pub fn new(roster: Roster<'a>, context: LaunchContext<'a>, mux: Mux, wake_file: PathBuf) -> Self {
        Self { roster, context, mux, wake_file, committer: Committer::default() }
    }

    /// A developer starts from the target as it is now, or from what was made ready for it, and a reviewer from the commit that it judges.
    fn order(&self, run: Run, task: &Task, assignment: &Assignment, turn: Turn) -> Order {
        let is_an_agent = turn.spec.harness != Harness::Shell;
        let brief = Brief {
            team: run.team,
            run_config: run.config,
            task,
            assignment,
            situation: situation::prepare(self.roster, run, task, assignment, is_an_agent)
                .unwrap_or_default(),
            bounds: turn.spec.bounds(),
            setup: turn.setup.commands.clone(),
        };
        let base = match &task.submission {
            Some(work) if assignment.duty != Duty::Develop => work.commit.to_string(),
            _ => {
                let foundation =
                    task.foundation.as_ref().filter(|_| assignment.turn == 1).map(|(_, commit)| commit);
                let start = task.frozen_tests().map(|(tests, _)| &tests.commit).or(foundation);
                start.map_or_else(|| run.config.target_of(task.id()), ToString::to_string)
            }
        };
        let request = WorktreeRequest {
            branch: Some(refs::turn_branch(assignment)),
            base: Some(base),
            path: None,
            run: Some(ForRun {
                project: run.project(),
                setup: turn.setup,
                pool: turn.pool,
                committer: self.committer.clone(),
            }),
        };
        let variables = [
            ("LEGION_TEAM", run.id().to_string()),
            ("LEGION_TASK", task.id().to_string()),
            ("LEGION_ROLE", run.role_at(assignment).to_string()),
        ];
        let info = TurnInfo {
            turn: assignment.turn,
            variables: variables.map(|(name, value)| (name.to_owned(), value)).into(),
            news: if is_an_agent && assignment.resumes() { brief.news() } else { String::new() },
            resume: assignment.resumes(),
            wake_file: self.wake_file.clone(),
            time_limit: Some(turn.time_limit),
        };
        Order {
            spawner: run.charter.orchestrator.clone(),
            handle: Some(assignment.ship.handle.clone()),
            spec: turn.spec,
            launch: Launch::new(self.mux, Placement::Tab, Some(info)),
            brief: Some(brief.write()),
            place: Place::Worktree(run.repository.to_owned(), Box::new(request)),
            grants: Vec::new(),
            posture: Default::default(),
        }
    }
}

impl Machine for Local<'_> {
    fn observe(&self, _: Run, assignment: &Assignment) -> ShipState {
        observe::state(self.roster, assignment)
    }

    fn launch(&self, run: Run, turn: Turn) -> Result<(), MachineError> {
        let Some((task, assignment)) =
            run.team.assignment_of(&turn.ship).filter(|(_, own)| own.turn == turn.number)
        else {
            return Ok(());
        };
        // Its work so far may have been done on another machine.
        if assignment.duty == Duty::Develop
            && !assignment.remote_history.hosts.is_empty()
            && let Some(work) = &task.submission
            && let Some(repository) = Checkout::open_repository(run.repository)
        {
            repository
                .ensure_branch(&refs::turn_branch(assignment), &work.commit)
                .map_err(ShipError::from)?;
        }
        Ok(turn::start(
            self.roster,
            &assignment.ship.id,
            self.order(run, task, assignment, turn),
            self.context,
        )?)
    }

    fn stop(&self, ships: &[UnitId]) -> Result<(), MachineError> {
        let known = ships.iter().filter(|ship| self.roster.get(ship).is_ok_and(|unit| unit.is_some()));
        Ok(turn::stop_all(self.roster, known)?)
    }

    fn close(&self, ship: &UnitId) -> Result<(), MachineError> {
        close::close(self.roster, ship, Disposal::Release)?;
        Ok(())
    }
}
