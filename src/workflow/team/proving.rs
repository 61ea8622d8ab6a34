//! Running a task's checks on its developer's worktree, and comparing them with what the work was built on.

use super::TeamSession;
use crate::base::process::interrupt::Interrupt;
use crate::base::toolchain;
use crate::checks::{Check, Judge, Receipt, Receipts, Ruling, Verifier};
use crate::flags::Comparison;
use crate::git::{Checkout, Commit, Content};
use crate::land::{LandError, Lander};
use crate::team::{Task, Team};
use crate::workflow::WorkflowError;
use crate::worktree::{Project, Refresh, Refreshed};

/// A worktree whose work is being submitted.
pub(super) struct Proving<'a> {
    pub session: &'a TeamSession<'a>,
    pub team: &'a Team,
    pub checkout: &'a Checkout,
    pub verifier: &'a Verifier<'a>,
    pub content: &'a Content,
    /// What the work was built on, if that is known.
    pub base: Option<&'a Commit>,
    pub has_setup: bool,
}

/// What can check other commits of the team's project, by the settings at `base`.
pub(super) fn lander<'h>(
    session: &TeamSession<'h>,
    team: &Team,
    checkout: &Checkout,
    base: &Commit,
) -> Result<Lander<'h>, LandError> {
    let project = team.charter.project().unwrap_or_else(|| Project::around(checkout, &checkout.root, false));
    let interrupt = Interrupt::catch().unwrap_or_default();
    let mut lander = Lander::new(session.teams.roster, project, base.short(), base, interrupt)?;
    lander.started_in = Some(checkout.root.clone());
    Ok(if team.is_run() { lander.for_run(&team.charter) } else { lander.for_team(&team.charter) })
}

impl Proving<'_> {
    /// Runs the checks of `task` that have no receipt yet, up to the first that fails, and adds each receipt to `receipts`.
    /// Returns the results of those that have some to compare.
    pub fn run(&self, task: &Task, receipts: &mut Vec<Receipt>) -> Result<Vec<Comparison>, WorkflowError> {
        let Self { session, team, checkout, verifier, content, .. } = *self;
        let hub = session.teams.roster.hub;
        let lander = self.base.and_then(|base| lander(session, team, checkout, base).ok());
        let bare = lander.as_ref().zip(self.base).map(|(lander, base)| lander.bare(base)).transpose()?;
        let retries = lander.as_ref().is_none_or(|lander| lander.settings.land_retry);
        let judge =
            Judge { verifier, content, retries, allows_old_failures: team.is_run(), on_retry: &|_| {} };
        let mut comparisons = Vec::new();
        for command in team.checks(task) {
            let check = Check {
                target: bare.as_ref().map(|bare| bare as _),
                is_shared: team.charter.checks.contains(command),
                may_fail_as_target: team.is_run(),
                ..Check::alone(command)
            };
            let receipt = judge.standing_receipt(command)?.map_or_else(|| self.judge(judge, check), Ok)?;
            receipts.push(receipt.clone());
            if !receipt.passed() {
                let dir = checkout.root.join(team.charter.folder.clone().unwrap_or_default());
                if let Some(missing) = toolchain::probably_missing(&dir).filter(|_| {
                    !self.has_setup && receipt.tests.as_ref().is_none_or(|tests| tests.ran() == 0)
                }) {
                    hub.warn(missing);
                }
                break;
            }
            if let Some(target) = check.target.filter(|_| check.is_shared && receipt.tests.is_some())
                && receipt.ruling != Some(Ruling::AsOnTarget)
                && let Some(before) = judge.baseline(command, target)?
            {
                comparisons.push(Comparison { before, after: Receipts::of(hub).tests(&receipt)? });
            }
        }
        Ok(comparisons)
    }

    fn judge(&self, judge: Judge, check: Check) -> Result<Receipt, WorkflowError> {
        let mut run = judge.first_run(check, &mut |_, _| {})?;
        // What set-up generated may be older than the change, and a fresh clone would not have that.
        if !judge.is_as_expected(check, &run)
            && self.session.refresh_setup(self.team, self.checkout, Refresh::Outputs)? == Refreshed::Ran
        {
            self.verifier.keep(check.command, run)?;
            run = judge.first_run(check, &mut |_, _| {})?.into_second();
        }
        Ok(judge.change(check, run)?)
    }
}
