//! What runs a role's turns, and the limits that each of those has met.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::assignment::delay;
use super::{Duty, Task, Team};
use crate::base::host::HostName;
use crate::base::time::Time;
use crate::harness::Limit;

/// A harness with a model, or a command line. A limit that one ship meets holds for all on the same one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Runner {
    pub name: String,
    /// Whose model it is, as far as can be told.
    pub vendor: String,
    /// It is a plain command, which costs nothing and reports nothing.
    pub free: bool,
}

/// One of a role's runners: the role's own is of rank 0, and its `fallback` list follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub rank: usize,
    /// Where it runs, if that is another machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<HostName>,
    #[serde(flatten)]
    pub runner: Runner,
}

/// A limit that holds for a runner until a probe gets through.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outage {
    pub limit: Limit,
    /// When it was first met, and when last.
    began: Time,
    met: Time,
    tries: u32,
}

impl Outage {
    /// When it may be probed.
    pub fn probe_at(&self, backoff: Duration) -> Time {
        self.reset().unwrap_or_else(|| self.met.plus(delay(backoff, self.tries)))
    }

    /// Whether work should go elsewhere: it will outlast `patience`, or has no known end after two tries.
    pub fn is_lasting(&self, now: Time, patience: Duration) -> bool {
        self.reset().map_or(self.tries >= 2, |reset| now < reset && self.began.age(reset) > patience)
    }

    /// A reset time that had passed when the limit was met tells nothing.
    fn reset(&self) -> Option<Time> {
        self.limit.resets_at.filter(|reset| *reset > self.met)
    }
}

impl Team {
    /// Notes that `runner` has met `limit`. A ship that was under way when another met it is no new try.
    pub(super) fn meet_limit(&mut self, runner: &Runner, limit: Limit, is_probe: bool) {
        let now = self.clock;
        let first = Outage { limit, began: now, met: now, tries: 1 };
        let outage = self.outages.entry(runner.name.clone()).or_insert(first);
        if is_probe {
            *outage = Outage { limit, met: now, tries: outage.tries + 1, ..*outage };
        } else if !outage.limit.kind.needs_a_person()
            && (limit.kind.needs_a_person() || limit.resets_at > outage.limit.resets_at)
        {
            outage.limit = limit;
        }
    }

    /// Whether the role at work on `duty` has a runner left, once the present one has used up its attempts.
    pub(in crate::team) fn has_another_runner(&self, task: &Task, duty: Duty) -> bool {
        let left = || {
            let assignment = task.assignment(duty).filter(|assignment| assignment.choice.is_some())?;
            Some(
                assignment.exhausted.len()
                    < self.role_config(self.seat(&assignment.seat)?.role)?.fallback.len(),
            )
        };
        left() == Some(true)
    }
}
