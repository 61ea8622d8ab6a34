//! Turning a posting into a running ship.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::brief;
use crate::fleet::FleetError;
use crate::git::Checkout;
use crate::harness::Harness;
use crate::harness::agent::{self, Agent};
use crate::mux::{Mux, Placement};
use crate::ship::berth::Wish;
use crate::ship::launch::{Assignment, Launch};
use crate::ship::rigging::Rig;
use crate::ship::spawn::{Order, Place};
use crate::team::rules::dispatch;
use crate::team::{Commission, Crew, Duty, Posting, Role, Task, Team};

/// What is spawned for each role, and from where.
pub struct Yard {
    pub repository: PathBuf,
    rigs: HashMap<Role, Rig>,
}

impl Yard {
    /// Fails if any work that is left has nobody to do it, or a harness is missing.
    pub fn new(team: &Team, mux: Mux) -> Result<Self, FleetError> {
        let repository = team.charter.repository.clone().filter(|path| path.exists());
        let repository = repository.ok_or_else(|| FleetError::NoRepository(team.id().clone()))?;
        let mut rigs = HashMap::new();
        for (role, crew) in team
            .seats
            .iter()
            .filter_map(|seat| Some((seat.role, team.crew(seat.role)?)))
            .filter(|_| team.ended.is_none())
        {
            let rig = rig(team, crew, role, &repository)?;
            rig.check(mux, true).map_err(|source| FleetError::BadCrew { role, source })?;
            rigs.insert(role, rig);
        }
        for task in team.work().filter(|task| !task.status.is_done() && team.ended.is_none()) {
            let staffed = |seat: &&crate::team::Seat| seat.unit.is_some() || rigs.contains_key(&seat.role);
            if let Some(crate::team::Assignee::Role(role)) = task.spec.assigned_to
                && !dispatch::seats_for(team, task, Duty::Develop).iter().any(staffed)
            {
                return Err(FleetError::NoCrew { task: task.id().clone(), role });
            }
        }
        Ok(Self { repository, rigs })
    }

    pub fn rig(&self, role: Role) -> Option<&Rig> {
        self.rigs.get(&role)
    }

    /// A developer starts from the target as it is now, and a reviewer from the commit that it judges.
    pub(super) fn order(&self, team: &Team, task: &Task, posting: &Posting, beacon: &Path) -> Option<Order> {
        let (commission, role): (&Commission, _) =
            (team.commission.as_ref()?, team.seat(&posting.seat)?.role);
        let pinned = task
            .submission
            .as_ref()
            .filter(|_| posting.duty != Duty::Develop)
            .map(|work| work.commit.to_string());
        let mut branch = format!("legion/{}", posting.ship.handle);
        branch.extend(
            (posting.duty != Duty::Develop && posting.turn > 1).then(|| format!("-{}", posting.turn)),
        );
        let exists =
            Checkout::open_repository(&self.repository)?.branch_tip(&branch).is_ok_and(|tip| tip.is_some());
        let base = (!exists).then(|| pinned.unwrap_or_else(|| commission.target.clone()));
        let variables = [
            ("LEGION_TEAM", team.id().to_string()),
            ("LEGION_TASK", task.id().to_string()),
            ("LEGION_ROLE", role.to_string()),
        ];
        let variables = variables.map(|(name, value)| (name.to_owned(), value)).into();
        let assignment = Some(Assignment { turn: posting.turn, variables, beacon: beacon.to_owned() });
        Some(Order {
            spawner: team.charter.orchestrator.clone(),
            handle: Some(posting.ship.handle.clone()),
            rig: self.rig(role)?.clone(),
            launch: Launch {
                argv: Vec::new(),
                mux: commission.mux,
                placement: Placement::Tab,
                assignment,
                variables: Vec::new(),
            },
            brief: Some(brief::write(team, commission, task, posting)),
            place: Place::Worktree(self.repository.clone(), Wish { branch: Some(branch), base, path: None }),
            grants: Vec::new(),
        })
    }
}

fn rig(team: &Team, crew: &Crew, role: Role, repository: &Path) -> Result<Rig, FleetError> {
    let find = |name: &String| Agent::find(&repository.join(agent::DIRECTORY), name);
    let agent = crew.agent.as_ref().map(find).transpose()?.unwrap_or_default();
    let developers = || team.crew(Role::Developer)?.harness;
    Ok(Rig {
        harness: crew.harness.or(agent.harness).or_else(developers).unwrap_or(Harness::Shell),
        command: crew.command.clone(),
        // A role that borrows the developers' harness does not borrow their persona.
        instructions: agent.briefing().filter(|_| crew.role == role),
        model: crew.model.clone().or(agent.model),
        effort: crew.effort.clone().or(agent.effort),
        wake: true,
        extra: crew.args.clone(),
    })
}
