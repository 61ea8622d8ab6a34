//! Seeing what has become of each open pull request, and telling its task.

use std::collections::HashMap;

use super::{Pulls, SIGNATURE};
use crate::base::text::clip;
use crate::fleet::FleetError;
use crate::forge::pulls::{Pull, Remark, State};
use crate::git::Commit;
use crate::team::{Fault, Feedback, PullRequest, Status, Step, Task};

const MAX_LOG: usize = 30_000;
/// Each takes a download.
const MOST_LOGS: usize = 3;

/// For each author who has been asked about, whether they may write to the repository.
pub(in crate::fleet::dispatch) type Writers = HashMap<String, bool>;

impl Pulls<'_, '_> {
    /// Looks at each of them once. Returns whether anything had happened.
    pub fn follow(&self, writers: &mut Writers) -> Result<bool, FleetError> {
        let mut has_news = false;
        for (task, known) in self.team.open_pulls().take_while(|_| !self.dispatcher.interrupt.came()) {
            let pull = self.forge.pull(&known.address)?;
            let step = match pull.state {
                State::Merged => self.after_merge(task, known, &pull)?,
                State::Closed => Some(Step::Closed { task: task.id().clone() }),
                State::Open => {
                    // Only a base of our own is changed: any other was a person's choice.
                    if self
                        .owner_of(&pull.base_ref_name)
                        .is_some_and(|under| under.status == Status::Complete)
                    {
                        self.forge.retarget(&known.address, &self.base_branch(task))?;
                        continue;
                    }
                    if task.is_proposed() { self.feedback(task, known, &pull, writers)? } else { None }
                }
            };
            has_news |= step.map(|step| self.dispatcher.record(step)).transpose()? == Some(true);
        }
        Ok(has_news)
    }

    /// One that was merged into another task's branch reaches the upstream only with that.
    fn after_merge(&self, task: &Task, known: &PullRequest, pull: &Pull) -> Result<Option<Step>, FleetError> {
        let (id, result) =
            (task.id().clone(), pull.merged_as().and_then(|commit| commit.parse::<Commit>().ok()));
        match self.owner_of(&pull.base_ref_name).and_then(|under| Some((under.status, under.pull.as_ref()?)))
        {
            Some((Status::Complete, under)) => {
                let carried = self.repository.fetch_ref(
                    &self.upstream.remote,
                    &format!("refs/pull/{}/head", under.address.number()),
                )?;
                if !result.as_ref().is_some_and(|result| self.repository.is_ancestor(result, &carried)) {
                    return Ok(Some(Step::Closed { task: id }));
                }
            }
            Some(_) => return Ok(None),
            None => {}
        }
        self.take_upstream()?;
        let merged = pull.head_ref_oid.parse::<Commit>().ok().filter(|head| *head != known.head);
        let is_whole = !merged.is_some_and(|head| self.repository.is_ancestor(&head, &known.head));
        Ok(Some(Step::Merged { task: id, result, is_whole }))
    }

    /// The task whose pull request has this branch.
    fn owner_of(&self, branch: &str) -> Option<&Task> {
        self.team.task(&branch.strip_prefix(&self.run.target)?.strip_prefix('-')?.parse().ok()?)
    }

    /// What sends `task` back, if anything is new.
    fn feedback(
        &self,
        task: &Task,
        known: &PullRequest,
        pull: &Pull,
        writers: &mut Writers,
    ) -> Result<Option<Step>, FleetError> {
        let (head, mut feedback, mut log) = (pull.head_ref_oid.clone(), Vec::new(), Vec::new());
        for remark in self.new_remarks(known, pull, writers)? {
            let place = remark.path.iter().cloned().chain(remark.line.map(|line| line.to_string()));
            let place = Some(Vec::from_iter(place).join(":"))
                .filter(|place| !place.is_empty())
                .map(|place| format!(", at {place}"));
            log.extend(
                (!remark.body.trim().is_empty())
                    .then(|| format!("{}{}: {}", remark.author(), place.unwrap_or_default(), remark.body)),
            );
            feedback.push(heard(&remark));
        }
        if log.is_empty() {
            feedback.clear();
        }
        let checks = Vec::from_iter(pull.failed_checks().map(|check| clip(&check.name, 100)));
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
            Some(Feedback::Conflict { head })
                .filter(|conflict| pull.conflicts() && !known.has_heard(conflict)),
        );
        if feedback.is_empty() {
            return Ok(None);
        }
        // The developer may need either, and an agent's sandbox can fetch neither.
        self.take_upstream()?;
        let has_moved = self.take_remote(task)?.is_some_and(|tip| tip != known.head);
        let mut log = log.join("\n");
        log.truncate(log.floor_char_boundary(MAX_LOG));
        Ok(Some(Step::Held {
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
    ) -> Result<Vec<Remark>, FleetError> {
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
                kept.extend(may_write.then_some(remark));
            }
            Ok::<_, FleetError>(kept)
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
