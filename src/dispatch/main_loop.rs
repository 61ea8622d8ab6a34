//! Making pass after pass until the run has ended or needs the Council, and telling the Council what it needs.

use std::thread::Scope;
use std::time::{Duration, Instant};

use super::dispatcher::{Dispatcher, News, Until};
use super::error::DispatchError;
use super::pass::{self, Memory, Pass};
use super::{delivery, launch, spawner};
use crate::base::awake::Awake;
use crate::base::sync::lock;
use crate::hub::watch::Watch;
use crate::status::needs::{self, Need};
use crate::status::report::Report;
use crate::team::Team;
use crate::team::store::{TeamError, dispatcher_lock};

/// How often to make a pass though no file has changed, for deadlines, idle agents and the killed.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How soon an interrupt is noticed.
const HEED: Duration = Duration::from_millis(250);
/// The least time between two passes that wait, so that one pass sees a burst of changes.
const GATHER: Duration = Duration::from_millis(10);
/// Enough for a tick to record an exit, try a merge, place the next turn and launch it.
const TICK_PASSES: usize = 5;

/// Where the dispatcher left the team.
pub struct Finish {
    pub team: Team,
    /// What it is waiting for, if only the Council can move it.
    pub needs: Option<Vec<Need>>,
    pub pull_request: Option<String>,
}

/// What the Council has been told.
#[derive(Default)]
struct Announced {
    /// The ids of what was open when that was last looked for, and when that was.
    open: Vec<String>,
    at: Option<Instant>,
    /// The number of the dispatcher's last concern by then.
    concern: Option<u32>,
}

/// Dispatches for as long as `dispatcher` was asked to. If it has to give up, the Council is notified.
pub fn run(dispatcher: &Dispatcher) -> Result<Finish, DispatchError> {
    let Dispatcher { teams, id, .. } = dispatcher;
    teams.roster.hub.ok_or_warn(dispatcher_lock::arrive(*teams, id));
    let _awake = Awake::hold();
    let finish = dispatch(dispatcher);
    match &finish {
        Ok(_) => drop(dispatcher_lock::leave(*teams, id)),
        Err(DispatchError::Interrupted) => {}
        Err(_) if dispatcher.interrupt.came() || dispatcher.until == Until::Ticked => {}
        Err(error) => {
            dispatcher.notifier.send(&format!("The run {id} has stopped: {error}\n  fleet run --resume\n"))
        }
    }
    finish
}

fn dispatch(dispatcher: &Dispatcher) -> Result<Finish, DispatchError> {
    let Dispatcher { teams, id, until, .. } = dispatcher;
    let (watch, waker) = Watch::with_waker(&[teams.file(id, "")]);
    *lock(&dispatcher.waker) = Some(waker);
    let read = teams.read(id)?.ok_or_else(|| TeamError::Unknown(id.clone()))?;
    (dispatcher.tell)(News::Standing(&read.team));
    let had_ended = read.team.ended.is_some();
    // Another call is due soon after a tick or a wave, and will want the warm worktrees.
    let is_brief = *until == Until::Ticked || dispatcher.stepwise;
    if let Some(run) = read.team.as_run().filter(|_| !had_ended)
        && (!is_brief || run.assignments().next().is_none())
        && let Some(first) = run.work().find(|task| !task.status.is_done())
    {
        launch::halt_unless_commits_work(dispatcher, run, first.id())?;
    }
    let mut memory = Memory::of(read);
    let needs = match until {
        Until::Ticked => tick(dispatcher, &mut memory)?,
        _ => std::thread::scope(|threads| keep_on(dispatcher, threads, &mut memory, &watch))?,
    };
    pass::refresh(dispatcher, &mut memory)?;
    let team = memory.read.team;
    let mut pull_request = None;
    if let Some(run) = team.as_run() {
        let repository = spawner::repository(run)?;
        if !is_brief || run.ended.is_some() {
            dispatcher.lander(&dispatcher.interrupt)?.remove_worktrees(|pool| teams.may_want_pool(pool));
            teams.roster.hub.ok_or_warn(delivery::drop_landed(&repository, run));
        }
        pull_request =
            dispatcher.with_delivery(run, &dispatcher.interrupt, |delivery, cx| delivery.finish(cx))?;
    }
    if team.ended.is_some() && !had_ended && dispatcher.notifier.is_wanted() {
        let headline = Report::of(*teams, id)?.headline();
        dispatcher.notifier.send(&format!("{id}: {headline}\n  fleet report\n"));
    }
    Ok(Finish { team, needs, pull_request })
}

fn tick(dispatcher: &Dispatcher, memory: &mut Memory) -> Result<Option<Vec<Need>>, DispatchError> {
    let mut announced = Announced::default();
    for _ in 0..TICK_PASSES {
        // It waits for each pass's threads, and that is no sleep.
        memory.last_pass = None;
        match std::thread::scope(|threads| pass::pass(dispatcher, threads, memory))? {
            Pass::Stuck if !is_through(dispatcher, &memory.read.team) => {
                return announced.why_stuck(dispatcher, &memory.read.team);
            }
            Pass::Stuck | Pass::Waiting => break,
            Pass::Changed | Pass::Started => {}
        }
    }
    announced.what_waits(dispatcher, &memory.read.team)?;
    Ok(None)
}

fn keep_on<'s>(
    dispatcher: &'s Dispatcher,
    threads: &'s Scope<'s, '_>,
    memory: &mut Memory,
    watch: &Watch,
) -> Result<Option<Vec<Need>>, DispatchError> {
    let mut announced = Announced::default();
    loop {
        let pass = match pass::pass(dispatcher, threads, memory) {
            Err(error) if dispatcher.waits_out_full_disk(&error) => continue,
            pass => pass?,
        };
        let team = &memory.read.team;
        // A question that holds up only some of the work is not kept until the rest is done.
        let has_asked = team.concerns.keys().next_back() > announced.concern.as_ref();
        if pass != Pass::Stuck && (has_asked || announced.at.is_none_or(|at| at.elapsed() >= POLL_INTERVAL)) {
            announced.what_waits(dispatcher, team)?;
        }
        match pass {
            Pass::Changed => continue,
            Pass::Stuck if is_through(dispatcher, team) => return Ok(None),
            Pass::Stuck => {
                let needs = announced.why_stuck(dispatcher, team)?;
                if dispatcher.until == Until::Stuck {
                    return Ok(needs);
                }
            }
            Pass::Started | Pass::Waiting => {}
        }
        std::thread::sleep(GATHER);
        let since = Instant::now();
        while !watch.wait(HEED) && !dispatcher.interrupt.came() && since.elapsed() < POLL_INTERVAL {}
    }
}

/// Whether, with nothing to do, the dispatcher has done all that it was asked.
fn is_through(dispatcher: &Dispatcher, team: &Team) -> bool {
    let is_between_waves = team.governance.as_ref().is_some_and(|governance| !governance.open);
    team.ended.is_some() || (dispatcher.stepwise && is_between_waves && team.escalation().is_none())
}

impl Announced {
    /// Says why only the Council can move `team`.
    fn why_stuck(
        &mut self,
        dispatcher: &Dispatcher,
        team: &Team,
    ) -> Result<Option<Vec<Need>>, DispatchError> {
        let needs = needs::of_team(dispatcher.teams.roster, team)?;
        self.tell(dispatcher, team, &needs);
        Ok(Some(needs).filter(|needs| !needs.is_empty()))
    }

    /// Says what waits for the Council while the rest goes on.
    fn what_waits(&mut self, dispatcher: &Dispatcher, team: &Team) -> Result<(), DispatchError> {
        if team.ended.is_none() {
            self.tell(dispatcher, team, &needs::waiting(dispatcher.teams.roster, team)?);
        }
        Ok(())
    }

    fn tell(&mut self, dispatcher: &Dispatcher, team: &Team, needs: &[Need]) {
        let new: Vec<Need> = needs.iter().filter(|need| !self.open.contains(&need.id)).cloned().collect();
        if !new.is_empty() {
            (dispatcher.tell)(News::Needs(&new));
        }
        dispatcher.notifier.ask(needs);
        self.open = needs.iter().map(|need| need.id.clone()).collect();
        self.at = Some(Instant::now());
        self.concern = team.concerns.keys().next_back().copied();
    }
}
