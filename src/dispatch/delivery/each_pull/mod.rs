//! A pull request for each task, and deciding when the forge is asked about them.

mod feedback;
mod follow;
mod pulls;
mod restack;
mod schedule;

use std::sync::Mutex;
use std::time::Duration;

use follow::{Look, Remembered};
use pulls::Pulls;
use schedule::Schedule;

use super::interface::{Context, Delivered, Delivery};
use crate::base::sync::lock;
use crate::base::time::Time;
use crate::dispatch::reconcile::DeliveryState;
use crate::dispatch::{DispatchError, spawner};
use crate::forge::{Forge, ForgeError, Upstream};
use crate::team::{Halt, RunEvent, Task};

/// The delivery of `--pr-each`.
pub struct EachPull {
    upstream: Upstream,
    schedule: Mutex<Schedule>,
    remembered: Mutex<Remembered>,
    /// Two fetches into one ref would trip each other up.
    fetching: Mutex<()>,
}

impl EachPull {
    /// With `follows`, the pull requests are polled again and again. Those that are open already are polled once anyway.
    pub fn new(upstream: Upstream, follows: bool, has_open: bool) -> Self {
        Self {
            upstream,
            schedule: Mutex::new(Schedule::new(follows, has_open)),
            remembered: Mutex::default(),
            fetching: Mutex::default(),
        }
    }

    fn pulls<'p, 'h>(&'p self, cx: &'p Context<'p, 'h>) -> Result<Pulls<'p, 'h>, DispatchError> {
        let repository = spawner::repository(cx.run)?;
        Ok(Pulls {
            cx,
            run: cx.run,
            upstream: &self.upstream,
            fetching: &self.fetching,
            forge: Forge::at(&repository.root),
            repository,
        })
    }

    /// Has the forge left alone for a while. Returns whether `error` may pass by itself.
    fn waits_out(&self, cx: &Context, error: &DispatchError) -> bool {
        cx.teams.roster.hub.warn(error);
        let is_limited = matches!(error, DispatchError::Forge(ForgeError::RateLimit(_)));
        !needs_sign_in(error) && lock(&self.schedule).failed(cx.teams.clock.now(), is_limited, cx.backoff)
    }
}

impl Delivery for EachPull {
    fn deliver(&self, cx: &Context, tasks: &[&Task]) -> Result<Delivered, DispatchError> {
        let Some(task) = tasks.first() else { return Ok(Delivered::default()) };
        match self.pulls(cx)?.propose(task) {
            Ok(delivered) => {
                lock(&self.schedule).succeeded(cx.teams.clock.now(), cx.run.open_pulls().count() + 1, true);
                Ok(delivered)
            }
            Err(error) if !cx.interrupt.came() && self.waits_out(cx, &error) => Ok(Delivered::default()),
            Err(error) => Err(error),
        }
    }

    fn has_a_queue(&self) -> bool {
        false
    }

    fn prepare(&self, cx: &Context, task: &Task) -> Result<(), DispatchError> {
        self.pulls(cx)?.ensure_base(task)
    }

    fn state(&self, now: Time) -> DeliveryState {
        match &*lock(&self.schedule) {
            schedule if schedule.is_resting(now) => DeliveryState::Resting,
            schedule if schedule.is_due(now) => DeliveryState::PollDue,
            _ => DeliveryState::Idle,
        }
    }

    fn poll(&self, cx: &Context) -> Vec<RunEvent> {
        let mut look = Look::default();
        match self.pulls(cx).and_then(|pulls| pulls.follow(&mut lock(&self.remembered), &mut look)) {
            Ok(()) => {
                let now = cx.teams.clock.now();
                let has_news = !look.events.is_empty();
                let mut schedule = lock(&self.schedule);
                schedule.succeeded(now, cx.run.open_pulls().count(), has_news);
                // One piece of news often brings the next, as a merge does for what is stacked on it.
                if let Some(pause) = if has_news { Some(Duration::ZERO) } else { look.again } {
                    schedule.look_again(now, pause);
                }
            }
            Err(_) if cx.interrupt.came() => {}
            // A night without a network holds up nothing but the polling.
            Err(error) if self.waits_out(cx, &error) || !needs_sign_in(&error) => {}
            Err(error) => look
                .events
                .push(RunEvent::Halted { why: Halt::Error { said: error.to_string() }, log: String::new() }),
        }
        look.events
    }
}

fn needs_sign_in(error: &DispatchError) -> bool {
    matches!(error, DispatchError::Forge(ForgeError::SignIn(_)))
}
