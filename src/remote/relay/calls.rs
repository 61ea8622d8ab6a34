//! Doing what the dispatcher asks, each on a thread of its own.

use std::thread::Scope;

use super::site::Site;
use super::{Input, Relay};
use crate::base::host::HostError;
use crate::base::text::tail;
use crate::dispatch::LaunchPlan;
use crate::git::{Checkout, GitError};
use crate::hub::queue::Key;
use crate::remote::protocol::{Call, Launching, Reply};
use crate::ship::close::Disposal;
use crate::ship::spawn::Order;
use crate::ship::workplace::ForRun;
use crate::ship::{close, screen, turn};
use crate::team::Team;
use crate::team::store::home;
use crate::unit::UnitId;

type Work<'r> = Box<dyn FnOnce() -> Reply + Send + 'r>;

impl<'r> Relay<'r> {
    pub(super) fn begin<'s>(&mut self, key: Key, call: Call, threads: &'s Scope<'s, 'r>) {
        let ships = match &call {
            Call::Launch(launching) => vec![launching.ship.clone()],
            Call::Close(ship) => vec![ship.clone()],
            Call::Stop(ships) => ships.clone(),
            Call::Read { .. } | Call::Diff { .. } | Call::Finish => Vec::new(),
        };
        if let Call::Launch(launching) = &call {
            self.ships.expect(&launching.ship);
        }
        self.is_finished |= matches!(call, Call::Finish)
            && self.replica.team.as_ref().is_some_and(|team| team.ended.is_some());
        self.in_flight.extend(ships.iter().cloned());
        let team = self.replica.team.as_ref().ok_or(HostError::NotConnected);
        let (work, inputs) = (team.and_then(|team| prepare(self.site, team, call)), self.inputs.clone());
        threads.spawn(move || {
            inputs.send(Input::Done { key, ships, reply: work.and_then(|work| work()) }).is_ok()
        });
    }
}

/// Takes what `call` needs of the team, which goes on changing.
fn prepare<'r>(site: &'r Site<'r>, team: &Team, call: Call) -> Result<Work<'r>, HostError> {
    let (roster, done) = (site.teams.roster, |()| String::new());
    Ok(match call {
        Call::Launch(launching) => {
            let (ship, order) = (launching.ship.clone(), order(site, team, *launching)?);
            Box::new(move || {
                Ok(order
                    .map_or(Ok(()), |order| turn::start(roster, &ship, order, site.machine.context))
                    .map(done)?)
            })
        }
        Call::Stop(ships) => Box::new(move || {
            let known = ships.iter().filter(|ship| roster.get(ship).is_ok_and(|unit| unit.is_some()));
            Ok(turn::stop_all(roster, known).map(done)?)
        }),
        Call::Close(ship) => {
            Box::new(move || Ok(close::close(roster, &ship, Disposal::Release).map(drop).map(done)?))
        }
        Call::Read { ship, lines } => {
            Box::new(move || Ok(tail(&screen::read(roster, &roster.require(&ship)?, lines)?, lines)))
        }
        Call::Diff { ship, stat } => {
            let target = team
                .assignment_of(&ship)
                .zip(team.run_config.as_ref())
                .map(|((task, _), run)| run.target_of(task.id()));
            Box::new(move || diff(site, &ship, &target.unwrap_or_default(), stat))
        }
        Call::Finish => {
            let ended = team.ended.is_some().then(|| team.clone());
            Box::new(move || ended.map_or(Ok(()), |team| site.remove_run(&team)).map(done))
        }
    })
}

/// `None` if the team has gone past that turn.
fn order(
    site: &Site,
    team: &Team,
    Launching { ship, turn, spec, setup, pool, time_limit }: Launching,
) -> Result<Option<Order>, HostError> {
    let Some((task, assignment)) =
        team.placed_on(&site.home.host, &ship).filter(|(_, assignment)| assignment.turn == turn)
    else {
        return Ok(None);
    };
    let hub = site.teams.roster.hub;
    let run = ForRun { project: site.project(team), setup, pool, committer: Default::default() };
    let means = LaunchPlan { spec, run, time_limit, mux: site.machine.mux_for(site.opening.mux) };
    Ok(Some(means.order(hub, team, task, assignment, &home::wake_file(hub))?))
}

/// What `ship` has changed since it left `target`, committed or not.
fn diff(site: &Site, ship: &UnitId, target: &str, stat: bool) -> Reply {
    let unit = site.teams.roster.require(ship)?;
    let root = unit.own_worktree().map_or(&unit.cwd, |(own, _)| &own.root);
    let worktree =
        unit.own_worktree().and(Checkout::open(root)).ok_or_else(|| GitError::NoRepository(root.clone()))?;
    let (head, tip) =
        (worktree.require_commit("HEAD")?, worktree.require_commit(&format!("refs/heads/{target}"))?);
    let options = Vec::from_iter(["--no-color"].into_iter().chain(stat.then_some("--stat")));
    let (diff, _index) = worktree.diff_of_work(&worktree.merge_base(&head, &tip).unwrap_or(tip), &options)?;
    Ok(diff.text().map_err(GitError::from)?)
}
