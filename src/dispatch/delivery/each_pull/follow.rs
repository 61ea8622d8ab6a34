//! Seeing what has become of each open pull request, and telling its task.

use std::collections::HashMap;
use std::time::Duration;

use super::feedback::Writers;
use super::pulls::Pulls;
use crate::base::time::Time;
use crate::dispatch::DispatchError;
use crate::forge::ForgeError;
use crate::forge::pulls::{Address, Pull, State};
use crate::git::Commit;
use crate::land::contains;
use crate::land::presence::Work;
use crate::status::report::Report;
use crate::team::assignment::{TRIES, delay};
use crate::team::{Concern, Feedback, PullRequest, RunEvent, Status, Task};

/// How many times `run.backoff` a closed pull request is given to be opened again, which is how people start CI anew.
const CLOSING: u32 = 5;

/// What one look keeps for the next.
#[derive(Default)]
pub struct Remembered {
    writers: Writers,
    /// When each of these was first seen closed.
    closed: HashMap<Address, Time>,
    /// How often in a row each of these could not be followed.
    failures: HashMap<Address, u32>,
    has_warned: bool,
}

/// What a look came to.
#[derive(Default)]
pub struct Look {
    pub events: Vec<RunEvent>,
    /// After how long one that was closed, or could not be read, is to be looked at once more.
    pub again: Option<Duration>,
}

impl Pulls<'_, '_> {
    /// Looks at each of them once, or until one has been merged that others build on. Only an error that all would meet ends
    /// the look, and what was found before it stays in `look`.
    pub fn follow(&self, remembered: &mut Remembered, look: &mut Look) -> Result<(), DispatchError> {
        for (task, known) in self.run.team.open_pulls().take_while(|_| !self.cx.interrupt.came()) {
            let is_about_it = |concern: &Concern| matches!(concern, Concern::Unreadable { task: own, .. } if own == task.id());
            let asked =
                self.run.concerns.iter().find(|(_, concern)| is_about_it(concern)).map(|(number, _)| *number);
            let events = match self.follow_one((task, known), remembered, look) {
                Ok(events) => events,
                Err(error @ DispatchError::Forge(ForgeError::SignIn(_) | ForgeError::RateLimit(_))) => {
                    return Err(error);
                }
                Err(error) if self.cx.interrupt.came() => return Err(error),
                Err(error) => {
                    self.cx.teams.roster.hub.warn(&error);
                    let failures = remembered.failures.entry(known.address.clone()).or_default();
                    *failures += 1;
                    if *failures < TRIES {
                        look.again = look.again.max(Some(delay(self.cx.backoff, *failures)));
                    } else if asked.is_none() {
                        look.events.push(RunEvent::Asked(Concern::Unreadable {
                            task: task.id().clone(),
                            said: error.to_string(),
                        }));
                    }
                    continue;
                }
            };
            remembered.failures.remove(&known.address);
            look.events.extend(asked.map(|number| RunEvent::Settled { number, approved: false }));
            let is_under = |(other, _): (&Task, _)| {
                self.run.team.foundations(other).iter().any(|(under, _)| under.id() == task.id())
            };
            let moves_others = matches!(events.first(), Some(RunEvent::Merged { .. }))
                && self.run.team.open_pulls().any(is_under);
            look.events.extend(events);
            if moves_others {
                break;
            }
        }
        Ok(())
    }

    fn follow_one(
        &self,
        (task, known): (&Task, &PullRequest),
        remembered: &mut Remembered,
        look: &mut Look,
    ) -> Result<Vec<RunEvent>, DispatchError> {
        let (pull, now) = (self.forge.pull(&known.address)?, self.cx.teams.clock.now());
        if pull.hides_checks && !std::mem::replace(&mut remembered.has_warned, true) {
            self.cx
                .teams
                .roster
                .hub
                .warn("gh's token cannot read checks, so a failure in CI will not go back to its task");
        }
        if pull.state != State::Closed {
            remembered.closed.remove(&known.address);
        }
        let step = match pull.state {
            State::Open => return self.keep_up(task, known, &pull, &mut remembered.writers),
            State::Merged => self.after_merge(task, known, &pull)?,
            State::Closed if self.has_lost_its_base(task, &pull)? => {
                let why = format!(
                    "This replaces #{}, which was closed when its base was deleted.",
                    known.address.number()
                );
                Some(self.open_again(task, known, &why)?)
            }
            State::Closed => {
                let seen = remembered.closed.entry(known.address.clone()).or_insert(now);
                let left = (self.cx.backoff * CLOSING).checked_sub(seen.age(now));
                look.again = look.again.max(left);
                left.is_none().then(|| RunEvent::Closed { task: task.id().clone() })
            }
        };
        Ok(step.into_iter().collect())
    }

    /// Moves an open one onto the upstream once its foundations are there. Otherwise, sees what has been said of it.
    fn keep_up(
        &self,
        task: &Task,
        known: &PullRequest,
        pull: &Pull,
        writers: &mut Writers,
    ) -> Result<Vec<RunEvent>, DispatchError> {
        // Only a base of our own is changed: any other was a person's choice.
        let is_retargeted =
            self.owner_of(&pull.base_ref_name).is_some_and(|under| under.status == Status::Complete);
        if is_retargeted {
            self.forge.retarget(&known.address, &self.base_branch(task))?;
        }
        if !task.is_proposed() {
            return Ok(Vec::new());
        }
        let has_tried = known.has_heard(&Feedback::Conflict { head: pull.head_ref_oid.clone() });
        if has_tried || !self.stack(task).is_empty() || !(is_retargeted || self.lags(task, &known.head)) {
            return if is_retargeted {
                Ok(Vec::new())
            } else {
                self.feedback((task, known), pull, pull.conflicts(), writers)
            };
        }
        match self.push_restacked(task, known)? {
            Some(head) => Ok(vec![RunEvent::Restacked {
                task: task.id().clone(),
                address: known.address.clone(),
                head,
            }]),
            None => self.feedback((task, known), pull, true, writers),
        }
    }

    /// Merges the upstream into the branch of `task`, and returns its new head; `None` if they conflict.
    fn push_restacked(&self, task: &Task, known: &PullRequest) -> Result<Option<Commit>, DispatchError> {
        let upstream = self.take_upstream()?;
        let tip = self.take_remote(task)?.unwrap_or_else(|| known.head.clone());
        let Some(head) = self.restacked(task, &tip, &upstream)? else { return Ok(None) };
        self.repository.push(self.upstream.push_remote(), &head, &self.run.config.pull_branch(task.id()))?;
        self.set_branch(task, &head)?;
        Ok(Some(head))
    }

    /// GitHub closes a pull request whose base is deleted, as `gh pr merge --delete-branch` does to a foundation's.
    fn has_lost_its_base(&self, task: &Task, pull: &Pull) -> Result<bool, DispatchError> {
        let is_merged = self
            .owner_of(&pull.base_ref_name)
            .is_some_and(|under| under.id() != task.id() && under.status == Status::Complete);
        Ok(is_merged
            && self.repository.fetch_if_present(&self.upstream.remote, &pull.base_ref_name)?.is_none())
    }

    /// Opens a new pull request for what the upstream still lacks of `task`. A conflict is met by the next look.
    fn open_again(&self, task: &Task, known: &PullRequest, why: &str) -> Result<RunEvent, DispatchError> {
        let restacked = if self.stack(task).is_empty() { self.push_restacked(task, known)? } else { None };
        if restacked.is_none() && self.take_remote(task)?.is_none() {
            self.repository.push(
                self.upstream.push_remote(),
                &known.head,
                &self.run.config.pull_branch(task.id()),
            )?;
        }
        let report = Report::of(self.cx.teams, self.run.team.id())?;
        let address = self.open(task, &report, &format!("{why}\n\n"))?;
        Ok(RunEvent::Restacked {
            task: task.id().clone(),
            address,
            head: restacked.unwrap_or_else(|| known.head.clone()),
        })
    }

    /// One that was merged into another task's branch reaches the upstream only with that.
    fn after_merge(
        &self,
        task: &Task,
        known: &PullRequest,
        pull: &Pull,
    ) -> Result<Option<RunEvent>, DispatchError> {
        let id = task.id().clone();
        let result = pull.merged_as().and_then(|commit| commit.parse::<Commit>().ok());
        match self.owner_of(&pull.base_ref_name).and_then(|under| Some((under.status, under.pull.as_ref()?)))
        {
            Some((Status::Complete, under)) => {
                let carried = self.repository.fetch_ref(&self.upstream.remote, &under.address.head_ref())?;
                if !result.as_ref().is_some_and(|result| self.repository.is_ancestor(result, &carried)) {
                    return Ok(Some(RunEvent::Closed { task: id }));
                }
            }
            Some(_) => return Ok(None),
            None => {}
        }
        self.take_upstream()?;
        if let Some(result) = result.as_ref().filter(|result| self.repository.has(result)) {
            let head = pull.head_ref_oid.parse().ok().filter(|head| *head != known.head);
            let fetched =
                |_: Commit| self.repository.fetch_ref(&self.upstream.remote, &known.address.head_ref()).ok();
            if self.arrived_otherwise(
                task,
                &head.and_then(fetched).unwrap_or_else(|| known.head.clone()),
                result,
            )? {
                let why = format!(
                    "#{} was merged after what it builds on had been squashed, so part of it did not arrive. This is the rest.",
                    known.address.number()
                );
                return self.open_again(task, known, &why).map(Some);
            }
        }
        let merged = pull.head_ref_oid.parse::<Commit>().ok().filter(|head| *head != known.head);
        let is_whole = !merged.is_some_and(|head| self.repository.is_ancestor(&head, &known.head));
        let before =
            result.as_ref().and_then(|result| self.repository.resolve(&format!("{result}^")).ok()?);
        let fork = before.and_then(|before| self.repository.merge_base(&before, &known.head));
        if let Some(base) = fork.filter(|_| is_whole) {
            contains::remember(
                &self.repository,
                &task.spec.stamp(),
                &Work { base, commit: known.head.clone() },
            )?;
        }
        Ok(Some(RunEvent::Merged { task: id, result, is_whole }))
    }

    /// The task whose pull request has this branch.
    fn owner_of(&self, branch: &str) -> Option<&Task> {
        self.run.team.task(&self.run.config.task_of_pull_branch(branch)?)
    }
}
