//! What a run or a task may spend.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Mark, Pause, Task, Team};
use crate::base::time::{self, Time};
use crate::unit::UnitId;
use crate::unit::usage::Spent;

/// The caps of a plan or a task. One that is `None` is no cap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    pub usd: Option<f64>,
    pub tokens: Option<u64>,
    /// For how long its ships may be at work.
    pub time: Option<Duration>,
}

/// What has been spent. What no harness reported is left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Used {
    pub usd: f64,
    pub tokens: u64,
    pub time: Duration,
}

/// What one ship has used, over all its turns.
#[derive(Clone, Default)]
pub struct ShipUsage {
    pub spent: Spent,
    /// When each of its launches began and ended.
    pub spans: Vec<(Time, Time)>,
}

/// The cap that has been reached, and what was used against it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "camelCase")]
pub enum Overrun {
    Usd { most: f64, used: f64 },
    Tokens { most: u64, used: u64 },
    Time { most: Duration, used: Duration },
}

impl Budget {
    /// The first cap that `used` has reached, counting from `start`.
    fn overrun(&self, start: Used, used: Used) -> Option<Overrun> {
        // Sums of cents are not exact.
        let usd =
            self.usd.map(|most| (most, used.usd - start.usd)).filter(|(most, used)| used + 1e-9 >= *most);
        let tokens = self
            .tokens
            .map(|most| (most, used.tokens.saturating_sub(start.tokens)))
            .filter(|(most, used)| used >= most);
        let time = self
            .time
            .map(|most| (most, used.time.saturating_sub(start.time)))
            .filter(|(most, used)| used >= most);
        (time.map(|(most, used)| Overrun::Time { most, used }))
            .or(usd.map(|(most, used)| Overrun::Usd { most, used }))
            .or(tokens.map(|(most, used)| Overrun::Tokens { most, used }))
    }
}

impl Team {
    /// The caps of `task`, or with none of the whole run.
    pub fn budget(&self, task: Option<&Task>) -> Budget {
        if let Some(task) = task {
            return task.spec.budget.unwrap_or_default();
        }
        let planned = self.charter.budget.unwrap_or_default();
        Budget {
            usd: self.run_config.as_ref().and_then(|run| run.budget_usd).or(planned.usd),
            tokens: self.governance.as_ref().map_or(planned.tokens, |run| run.terms.tokens),
            ..planned
        }
    }

    /// The run's budget and each task's, where there is one.
    pub fn budgets(&self) -> impl Iterator<Item = (Option<&Task>, Budget)> {
        let open = self.tasks.marked([Mark::Budgeted]).map(Some);
        [None]
            .into_iter()
            .chain(open)
            .map(|task| (task, self.budget(task)))
            .filter(|(_, budget)| *budget != Budget::default())
    }

    /// What `task`, or the run, has used. Ships that work side by side use the time once.
    pub fn used(&self, task: Option<&Task>, ships: &HashMap<UnitId, ShipUsage>) -> Used {
        let own = self.assignments().filter(|(each, _)| task.is_none_or(|task| task.id() == each.id()));
        let own: Vec<&ShipUsage> = own.filter_map(|(_, assignment)| ships.get(&assignment.ship.id)).collect();
        let spent: Spent = own.iter().map(|ship| ship.spent).sum();
        // A governed run's count takes in its members who were enrolled by hand.
        let metered =
            self.governance.as_ref().filter(|_| task.is_none()).and_then(|governance| governance.tokens);
        Used {
            usd: spent.cost_usd.unwrap_or_default(),
            tokens: spent.tokens().max(metered).unwrap_or_default(),
            time: time::covered(own.iter().flat_map(|ship| ship.spans.iter().copied())),
        }
    }

    /// The cap of `task`, or of the run, that `used` has reached.
    pub fn overrun(&self, task: Option<&Task>, used: Used) -> Option<Overrun> {
        self.budget(task).overrun(self.granted_from(task), used)
    }

    /// How much longer ships may work on `task`, if its budget or the run's limits that.
    pub fn time_left(&self, task: &Task, ships: &HashMap<UnitId, ShipUsage>) -> Option<Duration> {
        let left = |scope| {
            let most = self.budget(scope).time? + self.granted_from(scope).time;
            Some(most.saturating_sub(self.used(scope, ships).time))
        };
        [None, Some(task)].into_iter().filter_map(left).min()
    }

    /// The pause that a governed run is due when its stage ends, if the tokens in its journal are over budget.
    pub fn token_pause(&self) -> Option<Pause> {
        let used = Used { tokens: self.governance.as_ref()?.tokens?, ..Used::default() };
        match self.overrun(None, used)? {
            Overrun::Tokens { most, used } => Some(Pause::Tokens { most, used }),
            Overrun::Usd { .. } | Overrun::Time { .. } => None,
        }
    }

    /// What `task`, or the run, had used when the Council last granted its budget again.
    fn granted_from(&self, task: Option<&Task>) -> Used {
        let latest = self.granted.iter().rfind(|(id, _)| id.as_ref() == task.map(Task::id));
        let start = latest.map(|(_, used)| *used).unwrap_or_default();
        // A governed run's limit is raised instead.
        if task.is_none() && self.governance.is_some() { Used { tokens: 0, ..start } } else { start }
    }
}
