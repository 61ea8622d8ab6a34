//! Building a batch in a scratch worktree, and checking it there.
//!
//! It is built twice where the project signs its commits or has hooks for them. The first commits are only
//! tested. Hooks may need what set-up installs, so the real ones are made last, and must hold the same files.

use super::checking::Subject;
use super::trial::{Stop, made};
use super::{Checks, Failure, LandError, Lander, QueueItem, Target, Watcher, resolve};
use crate::git::{Checkout, Commit, Hooks};
use crate::team::{Fault, Resolved};

/// One item, merged.
#[derive(Clone)]
pub(super) struct Merged {
    pub head: Commit,
    pub resolved: Vec<Resolved>,
}

impl Lander<'_> {
    /// Adds `item` to `head`, which `scratch` holds. After a failure, it holds that again.
    pub(super) fn merge(
        &self,
        (target, scratch): (&Target, &Checkout),
        head: &Commit,
        item: &QueueItem,
    ) -> Result<Result<Merged, Failure>, LandError> {
        let (setup, resolved) = (self.setup_with(&self.settings), std::cell::RefCell::new(Vec::new()));
        let settle = || {
            let found = self.roster.hub.ok_or_warn(resolve::settle(scratch, item, &setup)).flatten();
            Ok(found.map(|found| resolved.borrow_mut().extend(found)).is_some())
        };
        let outcome = target.add(self.roster.hub, scratch, head, item, (Hooks::Skipped, &settle));
        match self.concluded(outcome.map_err(Stop::from).and_then(made))? {
            Ok(head) => Ok(Ok(Merged { head, resolved: resolved.take() })),
            Err(failure) => {
                scratch.rewind(head)?;
                Ok(Err(failure))
            }
        }
    }

    /// Sets `scratch` up as the target at `base` says, and runs `checks` on `head`, which it holds.
    pub(super) fn check_batch(
        &self,
        scratch: &Checkout,
        (head, subject): (&Commit, Subject),
        checks: &Checks,
        watcher: Watcher,
    ) -> Result<Option<Failure>, LandError> {
        let _powerless = self.roster.drop_council_rights()?;
        let work = || {
            let unknown = self.yet_to_pass(head, checks)?;
            // Set-up may be what installs the hooks, or copies them.
            let may_have_hooks =
                !self.setup_with(&self.settings).commands.is_empty() || self.repository.has_commit_hooks()?;
            if !unknown.is_empty() || checks.is_empty() || may_have_hooks {
                self.set_up(scratch, subject.base().unwrap_or(head))?;
            }
            self.check(scratch, (head, subject), &unknown, watcher)
        };
        Ok(self.concluded(work())?.err())
    }

    /// Makes the `tested` commits of `batch` again on `base`, as the project makes them.
    pub(super) fn rebuild(
        &self,
        (target, scratch): (&Target, &Checkout),
        base: &Commit,
        batch: &[(&QueueItem, &Merged)],
    ) -> Result<Result<Vec<Commit>, Failure>, LandError> {
        let _powerless = self.roster.drop_council_rights()?;
        let work = || {
            scratch.scrub()?;
            let mut heads: Vec<Commit> = Vec::new();
            for (item, Merged { head: tested, .. }) in batch {
                let parent = heads.last().unwrap_or(base);
                scratch.rewind(parent)?;
                let as_tested = || resolve::settle_again(scratch, tested).map(|()| true);
                let head = made(target.add(
                    self.roster.hub,
                    scratch,
                    parent,
                    item,
                    (Hooks::Honoured, &as_tested),
                )?)?;
                let files = scratch
                    .snapshots()?
                    .changed(&scratch.content_of(tested)?, &scratch.content_of(&head)?)?;
                if !files.is_empty() {
                    return Err(Stop::failed(Failure {
                        fault: Fault::HookEdits { files },
                        log: String::new(),
                    }));
                }
                heads.push(head);
            }
            Ok(heads)
        };
        self.concluded(work())
    }
}
