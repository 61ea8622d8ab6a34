//! Landing as a team sees it: the merge queue's outcomes go to the journal, or by mail to a branch's owner.

use std::collections::BTreeSet;
use std::path::Path;

use record::Recorder;

use super::WorkflowError;
use crate::base::name::random;
use crate::decision::{Decisions, Privilege, Scope};
use crate::land::attempt::Attempt;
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

/// Lands as many of `items` on `target` as pass. With a `payer`, each merge spends a decision of that unit's.
pub fn land(
    lander: &mut Lander,
    target: Target,
    items: &[QueueItem],
    payer: Option<&Party>,
    watcher: Watcher,
) -> Result<Landing, WorkflowError> {
    let roster = lander.roster;
    let teams = Teams::of(roster);
    let repository = lander.repository.repository().to_owned();
    let recorder = Recorder { teams, repository: &repository, target: target.branch.clone() };
    // A decision that names no revision pays for the whole of one landing.
    let call = format!("land-{:x}", random());
    let mut attempt = Attempt::begin(lander, target, items, watcher)?;
    roster.hub.ok_or_warn(scratch::sweep(&repository, &|pool| teams.may_want_pool(pool)));
    let mut landing = Landing::default();
    while !attempt.is_over() {
        // No task can be called back from the last look at its team until its landing is recorded.
        let mut locks = Vec::new();
        if let Some(batch) = attempt.test_next()? {
            let passed = || batch.items.iter().map(|number| (*number, &items[*number]));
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
            let item = items[number].clone();
            roster.hub.ok_or_warn(recorder.record(&item, &outcome));
            match outcome {
                Outcome::Landed(_) => {
                    watcher(Progress::Landed(item.label()));
                    landing.landed.push(item);
                }
                Outcome::Unchanged => landing.unchanged.push(item),
                Outcome::Held(hold, _) => {
                    watcher(Progress::Held(item.label()));
                    landing.held.push((item, hold));
                }
            }
        }
    }
    Ok(Landing { halt: attempt.halt, ..landing })
}

/// The decision that a unit needs in order to land `item` on `target`.
fn scope(repository: &Path, target: &str, item: &QueueItem) -> Scope {
    Scope {
        revision: Some(item.commit.to_string()),
        repository: Some(repository.to_owned()),
        ..Scope::new(Privilege::Merge, target)
    }
}
