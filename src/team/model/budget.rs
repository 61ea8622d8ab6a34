//! What a run or a task may spend.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_yaml::Value;

use super::{Mark, Task, Team};
use crate::base::time;
use crate::base::yaml::Fields;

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

/// The cap that has been reached, and what was used against it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "camelCase")]
pub enum Overrun {
    Usd { most: f64, used: f64 },
    Tokens { most: u64, used: u64 },
    Time { most: Duration, used: Duration },
}

impl Budget {
    /// Reads the `budget` of a plan or a task.
    pub(in crate::team) fn parse(value: Value) -> Result<Option<Self>, String> {
        let read = |value| {
            let mut caps = Fields::of(value, &["usd", "tokens", "time"])?;
            let span = |text: String| time::span(&text).ok().filter(|span| !span.is_zero());
            let span = |text| span(text).ok_or("\"time\" must be a length of time, such as 8h");
            Ok(Self {
                usd: caps.text("usd")?.map(|text| dollars(&text)).transpose()?,
                tokens: caps.number("tokens")?.map(|tokens| tokens as u64),
                time: caps.text("time")?.map(span).transpose()?,
            })
        };
        (!value.is_null())
            .then(|| read(value))
            .transpose()
            .map_err(|cause: String| format!("budget: {cause}"))
    }

    /// As a plan writes it.
    pub(in crate::team) fn written(&self) -> serde_json::Value {
        let time = self.time.map(|span| humantime::format_duration(span).to_string());
        serde_json::json!({"usd": self.usd, "tokens": self.tokens, "time": time})
    }

    /// The first cap that `used` has reached, counting from `start`.
    pub fn overrun(&self, start: Used, used: Used) -> Option<Overrun> {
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

/// An amount of money, with or without its sign.
pub fn dollars(text: &str) -> Result<f64, &'static str> {
    let amount =
        text.trim().trim_start_matches('$').parse().ok().filter(|usd: &f64| usd.is_finite() && *usd > 0.0);
    amount.ok_or("an amount in dollars must be a number above 0, such as 12.50")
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

    /// What `task`, or the run, had used when the Council last granted its budget again.
    pub fn granted_from(&self, task: Option<&Task>) -> Used {
        let latest = self.granted.iter().rfind(|(id, _)| id.as_ref() == task.map(Task::id));
        let start = latest.map(|(_, used)| *used).unwrap_or_default();
        // A governed run's limit is raised instead.
        if task.is_none() && self.governance.is_some() { Used { tokens: 0, ..start } } else { start }
    }
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usd { most, used } => {
                let digits = if *most < 0.01 { 4 } else { 2 };
                write!(f, "budget of ${most:.digits$} is spent: ${used:.digits$} were used")
            }
            Self::Tokens { most, used } => {
                write!(f, "budget of {most} model tokens is spent: {used} were used")
            }
            Self::Time { most, .. } => write!(f, "budget of {} is spent", humantime::format_duration(*most)),
        }
    }
}
