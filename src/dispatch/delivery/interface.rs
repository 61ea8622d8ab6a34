//! What the dispatcher asks of any kind of delivery.

use std::time::Duration;

use crate::base::process::interrupt::Interrupt;
use crate::base::time::Time;
use crate::dispatch::DispatchError;
use crate::dispatch::reconcile::DeliveryState;
use crate::land::{LandError, Lander, Watcher};
use crate::team::store::Teams;
use crate::team::{Run, RunEvent, Task};
use crate::workflow::landing::{Arrivals, Landing};

/// One way of handing over a run's passed work. The dispatcher records the events that it returns.
pub trait Delivery: Sync {
    /// Lands `tasks`, and sends them wherever they go from there.
    fn deliver(&self, cx: &Context, tasks: &[&Task]) -> Result<Delivered, DispatchError>;

    /// Whether [`Delivery::deliver`] takes any number of tasks, and more while it runs. Otherwise it takes one.
    fn has_a_queue(&self) -> bool {
        true
    }

    /// Makes the branch from which `task` is about to be developed, if that is not simply the run's target.
    fn prepare(&self, _cx: &Context, _task: &Task) -> Result<(), DispatchError> {
        Ok(())
    }

    /// Whether work can be delivered at `now`, and whether a poll is due.
    fn state(&self, _now: Time) -> DeliveryState {
        DeliveryState::Idle
    }

    /// What has become of the work that was delivered, and that a person has yet to take.
    fn poll(&self, _cx: &Context) -> Vec<RunEvent> {
        Vec::new()
    }

    /// Called just before the run ends, and whenever the dispatcher is about to return. Gives the address of the whole run's result, if it has one.
    fn finish(&self, _cx: &Context) -> Result<Option<String>, DispatchError> {
        Ok(None)
    }
}

/// What a delivery works with, as of one reading of the journal.
pub struct Context<'a, 'h> {
    pub run: Run<'a>,
    pub teams: Teams<'h>,
    pub lander: &'a dyn Fn() -> Result<Lander<'h>, LandError>,
    pub arrivals: &'a dyn Arrivals,
    pub backoff: Duration,
    pub interrupt: &'a Interrupt,
    pub watcher: Watcher<'a>,
}

impl<'h> Context<'_, 'h> {
    /// A lander that ends at the `interrupt`.
    pub fn lander(&self) -> Result<Lander<'h>, LandError> {
        (self.lander)()
    }
}

/// What one delivery came to.
#[derive(Default)]
pub struct Delivered {
    /// Its outcomes are in the journal already, since the move of a target and its record share one lock.
    pub landing: Landing,
    pub events: Vec<RunEvent>,
}
