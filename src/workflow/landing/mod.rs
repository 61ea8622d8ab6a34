//! Landing as a team sees it: the merge queue's outcomes go to the journal, or by mail to a branch's owner.

use std::collections::BTreeSet;
use std::path::Path;

use record::Recorder;

use super::WorkflowError;
use crate::base::name::random;
use crate::decision::{Decisions, Privilege, Scope};
use crate::land::attempt::{Attempt, Outlook};
use crate::land::{Hold, Lander, Outcome, Progress, QueueItem, Target, Watcher};
use crate::team::store::Teams;
use crate::team::{Halt, TeamId};
use crate::unit::Party;
use crate::worktree::scratch;

mod record;
pub mod request;

/// What a landing came to.
#[derive(Default)]
pub struct Landing {
    pub landed: Vec<QueueItem>,
    /// The items whose tasks are done with no change.
    pub unchanged: Vec<QueueItem>,
    pub held: Vec<(QueueItem, Hold)>,
    /// Why nothing more could land, through no entry's fault, and the log that shows it.
    pub halt: Option<(Halt, String)>,
}

/// Where a landing gets more items while it is under way.
pub trait Arrivals {
    /// Those that have come since the last call.
    fn take(&self) -> Vec<QueueItem> {
        Vec::new()
    }

    /// Whether any are likely to come soon.
    fn outlook(&self) -> Outlook {
        Outlook::Nothing
    }

    /// Is told that `item` has left the landing, once its outcome is recorded.
    fn note_settled(&self, _item: &QueueItem, _hold: Option<&Hold>) {}
}

impl Arrivals for () {}

/// Lands as many of `items`, and of `arrivals`, on `target` as pass. With a `payer`, each merge spends a decision of that
/// unit's.
pub fn land(
    lander: &mut Lander,
    target: Target,
    (items, arrivals): (&[QueueItem], &dyn Arrivals),
    payer: Option<&Party>,
    watcher: Watcher,
) -> Result<Landing, WorkflowError> {
    let roster = lander.roster;
    let (teams, lander_is_a_runs) = (Teams::of(roster), lander.run.is_some());
    let repository = lander.repository.repository().to_owned();
    let recorder = Recorder { teams, repository: &repository, target: target.branch.clone() };
    // A decision that names no revision pays for the whole of one landing.
    let call = format!("land-{:x}", random());
    std::thread::scope(|threads| {
        let mut attempt = Attempt::begin(lander, target, threads, watcher)?;
        attempt.add(items.to_vec())?;
        roster.hub.ok_or_warn(scratch::sweep(&repository, &|pool| teams.may_want_pool(pool)));
        let mut landing = Landing::default();
        while !attempt.is_over() {
            // No task can be called back from the last look at its team until its landing is recorded.
            let mut locks = Vec::new();
            if let Some(batch) = attempt.step(arrivals.outlook())? {
                let passed = || batch.items.iter().map(|number| (*number, attempt.item(*number)));
                let own: BTreeSet<&TeamId> =
                    passed().filter_map(|(_, item)| Some(&item.task.as_ref()?.0)).collect();
                for team in own {
                    locks.push(teams.landing_lock(team)?);
                }
                if let Some((number, hold)) =
                    passed().find_map(|(number, item)| Some((number, recorder.withdrawn(item)?)))
                {
                    attempt.hold(number, hold, String::new());
                } else {
                    if let Some(payer) = payer {
                        let scopes: Vec<Scope> =
                            passed().map(|(_, item)| scope(&repository, &recorder.target, item)).collect();
                        Decisions::of(roster).spend(payer, &scopes, Some(&call))?;
                    }
                    attempt.advance(batch)?;
                }
            }
            for (number, outcome) in attempt.take_outcomes() {
                let item = attempt.item(number).clone();
                roster.hub.ok_or_warn(recorder.record(&item, &outcome));
                arrivals.note_settled(
                    &item,
                    if let Outcome::Held(hold, _) = &outcome { Some(hold) } else { None },
                );
                // A task's are in its run's report.
                if let (Outcome::Landed(_, resolved), false) = (&outcome, lander_is_a_runs) {
                    for each in resolved {
                        roster.hub.warn(format!("{}: {each}", item.label()));
                    }
                }
                landing.take(item, outcome, watcher);
            }
            if attempt.halt.is_none() {
                attempt.add(arrivals.take())?;
            }
        }
        Ok(Landing { halt: attempt.halt.take(), ..landing })
    })
}

impl Landing {
    fn take(&mut self, item: QueueItem, outcome: Outcome, watcher: Watcher) {
        match outcome {
            Outcome::Landed(..) => {
                watcher(Progress::Landed(item.label()));
                self.landed.push(item);
            }
            Outcome::Unchanged => self.unchanged.push(item),
            Outcome::Held(hold, _) => {
                watcher(Progress::Held(item.label()));
                self.held.push((item, hold));
            }
        }
    }
}

/// The decision that a unit needs in order to land `item` on `target`.
fn scope(repository: &Path, target: &str, item: &QueueItem) -> Scope {
    Scope {
        revision: Some(item.commit.to_string()),
        repository: Some(repository.to_owned()),
        ..Scope::new(Privilege::Merge, target)
    }
}
