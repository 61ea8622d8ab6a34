//! Making the extra check runs that a change's flags call for, in the scratch worktree.

use super::checking::Subject;
use super::{Checks, Failure, LandError, Lander, Progress, QueueItem, Watcher};
use crate::checks::Ending;
use crate::flags::{Change, ChangeSummary, FailedCheck, Findings, Flag, FlagRuns, Terms, TestPolicy};
use crate::git::{Commit, GitError};
use crate::team::{Fault, Halt};

/// Why trials came to no result.
pub enum Unfinished {
    /// Not even the target can be set up, which is no task's fault. Only a run stops for that.
    Halted(Box<(Halt, String)>),
    Error(LandError),
}

impl Lander<'_> {
    /// Makes `flag_runs`, for a change that goes by `label`.
    pub fn make_flag_runs(
        &mut self,
        label: &str,
        flag_runs: FlagRuns,
        terms: &Terms,
        watcher: Watcher,
    ) -> Result<Findings, Unfinished> {
        if !flag_runs.is_empty() {
            watcher(Progress::Trying(label.to_owned()));
        }
        let FlagRuns { base, commit, old_tests, new_tests, grading, .. } = flag_runs;
        let mut findings = Findings::default();
        if let Some(old_tests) = old_tests {
            let checks = Checks { open: terms.checks.clone(), hidden: Vec::new() };
            let (flag, put_back) = old_tests.run(&self.project.open()?, &mut |commit| {
                self.put_back_run(commit, &base, &checks, watcher)
            })?;
            findings.flags.extend(flag);
            findings.put_back = Some(put_back);
        }
        if new_tests.is_some() || grading.is_some() {
            let (flag, evidence) = self.grade((&base, &commit), &terms.checks, new_tests, grading)?;
            findings.flags.extend(flag);
            findings.evidence = evidence;
        }
        Ok(findings)
    }

    fn put_back_run(
        &mut self,
        commit: &Commit,
        base: &Commit,
        checks: &Checks,
        watcher: Watcher,
    ) -> Result<Option<FailedCheck>, Unfinished> {
        let subject = Subject::Change { base, work: &[] };
        let mut failure = self.test_commit(commit, subject, checks, watcher)?;
        if self.run.is_some() && failure.as_ref().is_some_and(|failure| failure.fault.is_in_tooling()) {
            if let Some(bare) = self.persist(watcher, |lander| lander.test_tooling(base, base, None))? {
                return Err(Unfinished::Halted(Box::new(bare.into_halt(&self.target))));
            }
            // Whatever was down may have come back between the two.
            failure = self.test_commit(commit, subject, checks, watcher)?;
        }
        Ok(failure.map(red))
    }

    /// The flags of `item`, if it is a plain branch. With `trying`, also those that take a check run.
    pub fn flags_of(
        &mut self,
        item: &QueueItem,
        trying: bool,
        watcher: Watcher,
    ) -> Result<Vec<Flag>, LandError> {
        let base = self.repository.merge_base(&item.commit, &self.tip()?);
        let Some(base) = base.filter(|base| item.id.is_none() && *base != item.commit) else {
            return Ok(Vec::new());
        };
        let terms = Terms {
            checks: self.checks.clone(),
            folder: self.project.folder.to_string_lossy().into_owned(),
            tests: TestPolicy::from(&self.settings),
            ..Terms::default()
        };
        let (mut change_summary, flag_runs) =
            ChangeSummary::of(&Change::read(&self.repository, &base, &item.commit, &terms)?, &terms, &[]);
        if trying {
            change_summary.conclude(self.make_flag_runs(
                &item.branch,
                flag_runs.without_grading(),
                &terms,
                watcher,
            )?);
        }
        Ok(change_summary.flags)
    }
}

fn red(Failure { fault, .. }: Failure) -> FailedCheck {
    match fault {
        Fault::Check { command, ending, receipt, ruling, .. } => {
            FailedCheck { command, ending, receipt: Some(receipt), ruling }
        }
        Fault::Setup { command, ending } => FailedCheck { command, ending, receipt: None, ruling: None },
        _ => FailedCheck {
            command: "git checkout".to_owned(),
            ending: Ending::NotStarted,
            receipt: None,
            ruling: None,
        },
    }
}

impl From<LandError> for Unfinished {
    fn from(error: LandError) -> Self {
        Self::Error(error)
    }
}

impl From<GitError> for Unfinished {
    fn from(error: GitError) -> Self {
        Self::Error(error.into())
    }
}

impl From<Unfinished> for LandError {
    fn from(unfinished: Unfinished) -> Self {
        match unfinished {
            Unfinished::Error(error) => error,
            Unfinished::Halted(halt) => Self::Halted(Box::new(halt.0)),
        }
    }
}
