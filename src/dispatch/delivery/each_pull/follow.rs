//! Seeing what has become of each open pull request, and telling its task.

use std::collections::HashMap;
use std::time::Duration;

use super::pulls::{Pulls, SIGNATURE};
use crate::base::text::clip;
use crate::base::time::Time;
use crate::dispatch::DispatchError;
use crate::forge::pulls::{Address, Pull, Remark, State};
use crate::git::Commit;
use crate::status::report::Report;
use crate::team::{Fault, Feedback, PullRequest, RunEvent, Status, Task};

const MAX_LOG: usize = 30_000;
/// Each takes a download.
const MOST_LOGS: usize = 3;

/// For each author who has been asked about, whether they may write to the repository.
type Writers = HashMap<String, bool>;

/// How many times `run.backoff` a closed pull request is given to be opened again, which is how people start CI anew.
const CLOSING: u32 = 5;

/// What one look keeps for the next.
#[derive(Default)]
pub struct Remembered {
    writers: Writers,
    /// When each of these was first seen closed.
    closed: HashMap<Address, Time>,
}

/// What a look came to.
#[derive(Default)]
pub struct Look {
    pub events: Vec<RunEvent>,
    /// After how long a closed one is to be looked at once more.
    pub again: Option<Duration>,
}

impl Pulls<'_, '_> {
    /// Looks at each of them once, or until one has been merged that others build on. What was
    /// found before an error stays in `look`.
    pub fn follow(&self, remembered: &mut Remembered, look: &mut Look) -> Result<(), DispatchError> {
        let now = self.cx.teams.clock.now();
        for (task, known) in self.run.team.open_pulls().take_while(|_| !self.cx.interrupt.came()) {
            let pull = self.forge.pull(&known.address)?;
            if pull.state != State::Closed {
                remembered.closed.remove(&known.address);
            }
            let step = match pull.state {
                State::Merged => self.after_merge(task, known, &pull)?,
                State::Open => self.keep_up(task, known, &pull, &mut remembered.writers)?,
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
            let is_under = |(other, _): (&Task, _)| {
                self.run.team.foundations(other).iter().any(|(under, _)| under.id() == task.id())
            };
            let moves_others =
                matches!(step, Some(RunEvent::Merged { .. })) && self.run.team.open_pulls().any(is_under);
            look.events.extend(step);
            if moves_others {
                break;
            }
        }
        Ok(())
    }

    /// Moves an open one onto the upstream once its foundations are there. Otherwise, sees what has been said of it.
    fn keep_up(
        &self,
        task: &Task,
        known: &PullRequest,
        pull: &Pull,
        writers: &mut Writers,
    ) -> Result<Option<RunEvent>, DispatchError> {
        // Only a base of our own is changed: any other was a person's choice.
        let is_retargeted =
            self.owner_of(&pull.base_ref_name).is_some_and(|under| under.status == Status::Complete);
        if is_retargeted {
            self.forge.retarget(&known.address, &self.base_branch(task))?;
        }
        if !task.is_proposed() {
            return Ok(None);
        }
        let has_tried = known.has_heard(&Feedback::Conflict { head: pull.head_ref_oid.clone() });
        if has_tried || !self.stack(task).is_empty() || !(is_retargeted || self.lags(task, &known.head)) {
            return if is_retargeted {
                Ok(None)
            } else {
                self.feedback(task, known, pull, pull.conflicts(), writers)
            };
        }
        match self.push_restacked(task, known)? {
            Some(head) => Ok(Some(RunEvent::Restacked {
                task: task.id().clone(),
                address: known.address.clone(),
                head,
            })),
            None => self.feedback(task, known, pull, true, writers),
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
        Ok(Some(RunEvent::Merged { task: id, result, is_whole }))
    }

    /// The task whose pull request has this branch.
    fn owner_of(&self, branch: &str) -> Option<&Task> {
        self.run.team.task(&self.run.config.task_of_pull_branch(branch)?)
    }

    /// What sends `task` back, if anything is new.
    fn feedback(
        &self,
        task: &Task,
        known: &PullRequest,
        pull: &Pull,
        conflicts: bool,
        writers: &mut Writers,
    ) -> Result<Option<RunEvent>, DispatchError> {
        let (head, mut feedback, mut log) = (pull.head_ref_oid.clone(), Vec::new(), Vec::new());
        for remark in self.new_remarks(known, pull, writers)? {
            let place = remark.path.iter().cloned().chain(remark.line.map(|line| line.to_string()));
            let place = Some(place.collect::<Vec<_>>().join(":"))
                .filter(|place| !place.is_empty())
                .map(|place| format!(", at {place}"));
            if !remark.body.trim().is_empty() {
                log.push(format!("{}{}: {}", remark.author(), place.unwrap_or_default(), remark.body));
            }
            feedback.push(heard(&remark));
        }
        if log.is_empty() {
            feedback.clear();
        }
        let checks: Vec<_> = pull.failed_checks().map(|check| clip(&check.name, 100)).collect();
        let failed = Some(Feedback::Failed { head: head.clone(), checks })
            .filter(|_| pull.failed_checks().next().is_some());
        if let Some(failed) = failed.filter(|failed| !known.has_heard(failed)) {
            for (index, check) in pull.failed_checks().enumerate() {
                log.push(format!("{} failed: {}", check.name, check.url.as_deref().unwrap_or_default()));
                log.extend(
                    (index < MOST_LOGS).then(|| self.forge.failure_log(&known.address, check)).flatten(),
                );
            }
            feedback.push(failed);
        }
        feedback.extend(
            Some(Feedback::Conflict { head }).filter(|conflict| conflicts && !known.has_heard(conflict)),
        );
        if feedback.is_empty() {
            return Ok(None);
        }
        // The developer may need either, and an agent's sandbox can fetch neither.
        let upstream = self.take_upstream()?;
        let tip = self.take_remote(task)?.unwrap_or_else(|| known.head.clone());
        let merged = format!("refs/heads/{}", self.run.config.upstream_for(task.id()));
        self.repository.pin(&merged, &self.bridged(task, &tip, &upstream)?)?;
        let has_moved = self.repository.content_of(&tip)? != self.repository.content_of(&known.holds)?;
        let mut log = log.join("\n");
        log.truncate(log.floor_char_boundary(MAX_LOG));
        Ok(Some(RunEvent::Held {
            race: None,
            task: task.id().clone(),
            commit: known.holds.clone(),
            why: Fault::Feedback { feedback, has_moved },
            log,
        }))
    }

    /// Anybody can comment, and only those who could push the change themselves are listened to.
    fn new_remarks(
        &self,
        known: &PullRequest,
        pull: &Pull,
        writers: &mut Writers,
    ) -> Result<Vec<Remark>, DispatchError> {
        let mut sift = |remarks: Vec<Remark>| {
            let mut kept = Vec::new();
            for remark in remarks
                .into_iter()
                .filter(|each| !known.has_heard(&heard(each)) && !each.body.starts_with(SIGNATURE))
            {
                let may_write = match writers.get(remark.author()) {
                    Some(known) => *known,
                    None => self.forge.may_write(&known.address, &remark)?,
                };
                writers.insert(remark.author().to_owned(), may_write);
                if may_write {
                    kept.push(remark);
                }
            }
            Ok::<_, DispatchError>(kept)
        };
        let mut remarks = sift(pull.remarks().cloned().collect())?;
        if remarks.iter().any(Remark::is_review) {
            remarks.extend(sift(self.forge.line_comments(&known.address)?)?);
        }
        Ok(remarks)
    }
}

fn heard(remark: &Remark) -> Feedback {
    Feedback::Remark { id: remark.id(), by: remark.author().to_owned() }
}
