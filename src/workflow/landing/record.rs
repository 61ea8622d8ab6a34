//! Telling an item's team, or else the owner of its branch, what has become of it.

use std::path::Path;

use crate::base::text::clip;
use crate::git::Checkout;
use crate::land::presence::Work;
use crate::land::{Hold, Outcome, QueueItem, contains};
use crate::mail::{Draft, Label, outbox};
use crate::ship::doorbell;
use crate::team::store::Teams;
use crate::team::{Command, Concern, Fault, RunEvent, Task};
use crate::unit::Party;
use crate::workflow::WorkflowError;

/// Records the outcomes of one landing.
pub struct Recorder<'a> {
    pub teams: Teams<'a>,
    pub repository: &'a Path,
    pub target: String,
}

impl Recorder<'_> {
    /// Why `item` is no longer wanted, if its task or its team has moved on since it was queued.
    pub fn withdrawn(&self, item: &QueueItem) -> Option<Hold> {
        let (team, id) = item.task.as_ref()?;
        let team = self.teams.load(team).ok()??;
        let stands = |task: &Task| {
            task.status.has_passed()
                && !task.stopped
                && task.submission.as_ref().is_some_and(|work| work.commit == item.commit)
        };
        (team.ended.is_some() || !team.task(id).is_some_and(stands)).then(|| Hold::Withdrawn(id.clone()))
    }

    /// Of the ways to be held, only a fault goes back to whoever did the work.
    pub fn record(&self, item: &QueueItem, outcome: &Outcome) -> Result<(), WorkflowError> {
        if let (Outcome::Landed(..) | Outcome::Unchanged, Some(stamp), Some(base)) =
            (outcome, &item.stamp, &item.base)
            && let Some(repository) = Checkout::open_repository(self.repository)
            && (item.is_unchanged || !item.is_proposal)
        {
            let work = Work { base: base.clone(), commit: item.commit.clone() };
            self.teams.roster.hub.ok_or_warn(contains::remember(&repository, stamp, &work));
        }
        let Some((team, task)) = item.task.clone() else {
            return match outcome {
                Outcome::Held(Hold::Fault(fault, _), log) => self.send_back(item, fault, log),
                _ => Ok(()),
            };
        };
        let commit = item.commit.clone();
        let event = match outcome {
            Outcome::Landed(result, resolved) if !item.is_proposal => {
                let (result, resolved) = (Some(result.clone()), resolved.clone());
                RunEvent::Landed { task, commit, target: self.target.clone(), result, resolved }
            }
            Outcome::Unchanged => RunEvent::Unchanged { task, commit },
            Outcome::Held(Hold::Fault(why, race), log) => RunEvent::Held {
                task,
                commit,
                why: why.clone(),
                log: log.clone(),
                race: race.as_deref().cloned(),
            },
            Outcome::Held(Hold::Edited(root, files), _) => {
                RunEvent::Asked(Concern::Edited { task, root: root.clone(), files: files.clone() })
            }
            Outcome::Landed(..) | Outcome::Held(..) => return Ok(()),
        };
        self.teams.change(&team, &Party::legion(), |_| Ok(Command::Run(event)))?;
        Ok(())
    }

    /// Mails the log to each unit that is on the branch of `item`, which is no task's.
    fn send_back(&self, item: &QueueItem, fault: &Fault, log: &str) -> Result<(), WorkflowError> {
        let roster = self.teams.roster;
        let mut owners = roster.on_branch(&item.branch)?;
        owners.retain(|unit| unit.repository() == Some(self.repository));
        for owner in owners {
            let draft = Draft {
                subject: Some(format!("{} was held at landing", clip(&item.branch, 200))),
                body: format!("{} at {} was held: {fault}\n{log}", item.branch, item.commit.short()),
                thread: owner.spawned.as_ref().and_then(|spawned| Label::like(spawned.thread.as_ref()?)),
                kind: Label::like("land_held"),
                ..Draft::default()
            };
            let message = draft.seal(Party::legion(), vec![owner.party()])?;
            if roster.hub.ok_or_warn(outbox::store(roster.hub, &message)).is_some()
                && !owner.has_provably_ended()
            {
                doorbell::ring(roster, &owner, &Party::council());
            }
        }
        Ok(())
    }
}
