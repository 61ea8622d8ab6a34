//! Giving a run that has begun its dispatcher and its machines, or waiting for the dispatcher that it has.

use std::time::Duration;

use super::RunError;
use super::prepare::Prepared;
use crate::base::time::SystemClock;
use crate::dispatch::machine::{Machine, Machines};
use crate::dispatch::{self, DispatchError, Dispatcher, Finish, Local, News, Parts, Until};
use crate::hub::lock::Lock;
use crate::hub::watch::Watch;
use crate::remote::client::Hosts;
use crate::ship::pane::LaunchContext;
use crate::team::store::{Teams, dispatcher_lock};
use crate::workflow::team::TeamSession;

/// How one process is to dispatch.
pub struct Driving<'a> {
    pub context: LaunchContext<'a>,
    pub until: Until,
    /// It is to see to the open wave of a governed run, and open no other.
    pub stepwise: bool,
    pub tell: &'a (dyn Fn(News) + Sync),
}

/// Dispatches the run. `_alone` is the right to do so, from [`Prepared::begin`].
pub fn drive(prepared: Prepared, _alone: Lock, driving: Driving) -> Result<Finish, DispatchError> {
    let Prepared { team, run_config, spawner, lander, interrupt, .. } = prepared;
    let Driving { context, until, stepwise, tell } = driving;
    let teams = Teams::of(lander.roster);
    let backoff = lander.settings.run_backoff;
    let local = Local::new(teams.roster, context, run_config.mux, teams.wake_file(team.id()));
    let hosts = Hosts::of(teams.roster, &team, lander.settings.run_host_timeout);
    let machines: Machines = hosts.machines().chain([(None, &local as &dyn Machine)]).collect();
    let parts = Parts { spawner, lander, machines, clock: &SystemClock, until, stepwise, interrupt, tell };
    let dispatcher = Dispatcher::new(teams, &team, parts);
    std::thread::scope(|threads| {
        hosts.dial(threads, team.id(), backoff, tell);
        if until == Until::Ticked || stepwise || team.ended.is_some() {
            hosts.await_contact();
        }
        let finish = dispatch::run(&dispatcher);
        if let Ok(Finish { team, .. }) = &finish
            && team.ended.is_some()
        {
            hosts.finish(team);
        }
        hosts.hang_up();
        finish
    })
}

/// Leaves a governed run's open wave to the dispatcher that it has, and waits `until` that is done. Returns false if
/// it has no dispatcher, or loses it.
pub fn leave_wave_to_dispatcher(session: &TeamSession, until: Until) -> Result<bool, RunError> {
    let watch = Watch::arrivals(&[session.teams.file(&session.id, "")]);
    while dispatcher_lock::is_running(session.teams, &session.id) {
        let team = session.read()?;
        let is_moving = team.ended.is_none() && team.paused.is_none() && team.escalation().is_none();
        if until == Until::Ticked || !is_moving || team.governance.is_some_and(|governance| !governance.open)
        {
            return Ok(true);
        }
        watch.wait(Duration::from_secs(1));
    }
    Ok(false)
}
