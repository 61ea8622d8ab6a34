//! Finding whose fault it is that one item has failed alone: the target's, the item's, or nobody's, as it has lost a race.

use super::checking::Subject;
use super::{Checks, Failure, LandError, Lander, QueueItem, Target, Watcher, race};
use crate::checks::Ruling;
use crate::git::Commit;
use crate::team::{Fault, Race};

/// Whose fault a failure is.
pub(super) enum Verdict {
    /// The target fails so with nothing on it.
    Target(Failure),
    /// That is so of these checks of a task that has landed, which therefore no longer hold.
    Lapsed(Checks, Fault),
    Item(Failure, Option<Race>),
}

impl Lander<'_> {
    /// Judges `failure`, which `item` met on `base`. `kept` are the checks of other tasks that it had to pass.
    pub(super) fn blame(
        &mut self,
        (target, base): (&Target, &Commit),
        item: &QueueItem,
        (mut failure, kept): (Failure, Checks),
        watcher: Watcher,
    ) -> Result<Verdict, LandError> {
        let shared = Checks { open: self.checks.clone(), hidden: Vec::new() };
        let broken = kept.without(&item.own_checks()).without(&shared).failed_in(&failure.fault);
        let has_been_compared = matches!(failure.fault.ruling(), Some(Ruling::TestsFail { .. }))
            && self.run.is_some()
            && !shared.failed_in(&failure.fault).is_empty();
        let bare = match failure.fault {
            _ if has_been_compared => None,
            Fault::Check { .. } | Fault::Hidden { .. } => {
                let mut checks = Checks { open: Vec::new(), hidden: item.plan_hidden.clone() };
                checks.add(&broken);
                self.test_bare(target, base, checks, watcher)?
            }
            Fault::Commit { .. } => self.test_tooling(base, base, Some(item))?,
            Fault::Setup { .. } | Fault::Checkout { .. } => self.test_tooling(base, base, None)?,
            _ => None,
        };
        match bare {
            Some(bare) if !broken.failed_in(&bare.fault).is_empty() => {
                return Ok(Verdict::Lapsed(broken, bare.fault));
            }
            Some(bare) => return Ok(Verdict::Target(bare)),
            None => {}
        }
        let mut lost = race::find(&self.repository, item, base, &failure.fault)?;
        if lost.is_some() && matches!(failure.fault, Fault::Check { .. } | Fault::Hidden { .. }) {
            let own = item.own_checks().failed_in(&failure.fault);
            if self.run.is_none() || !self.was_sound(item, own, broken, watcher)? {
                lost = None;
            }
        }
        let race = lost.map(|(race, shown)| {
            failure.log = format!("{}\n\n{shown}", failure.log).trim().to_owned();
            race
        });
        Ok(Verdict::Item(failure, race))
    }

    /// Whether `item` was right for the target that it was built on. It has failed its `own` check, or one `kept` from another
    /// task, which may not have been there yet.
    fn was_sound(
        &mut self,
        item: &QueueItem,
        own: Checks,
        kept: Checks,
        watcher: Watcher,
    ) -> Result<bool, LandError> {
        let Some(base) = &item.base else { return Ok(false) };
        if !kept.is_empty() && self.test_commit(base, Subject::Broken { base }, &kept, watcher)?.is_some() {
            return Ok(true);
        }
        let checks = if kept.is_empty() { own } else { kept };
        let subject = Subject::Change { base, work: &[&item.commit] };
        Ok(!checks.is_empty() && self.test_commit(&item.commit, subject, &checks, watcher)?.is_none())
    }
}
