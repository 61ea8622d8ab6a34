//! What a run has found of the project's own tests: those that were failing already, and those that are flaky.

use crate::base::text::{count, some};
use crate::checks::History;
use crate::git::Checkout;
use crate::hub::Hub;
use crate::results::TestId;
use crate::team::Team;

/// How many tests a line names.
const NAMED: usize = 20;

/// The tests that no task was charged for.
#[derive(Default)]
pub struct Suite {
    /// Those that failed on the target when the run began.
    pub old_failures: Vec<TestId>,
    /// Those of them that no longer do.
    pub fixed: Vec<TestId>,
    /// Those that have begun to fail there since, through no task's change.
    pub new_failures: Vec<TestId>,
    pub flaky: Vec<TestId>,
}

impl Suite {
    pub(super) fn of(hub: &Hub, team: &Team, repository: &Checkout) -> Self {
        let Some(run) = &team.run_config else { return Self::default() };
        let folder = team.charter.folder.clone().unwrap_or_default();
        let history = History { hub, repository: repository.repository(), folder: &folder };
        // The person's own commits have no receipt, so this goes back to the newest landing that has.
        let tip = repository.branch_tip(&run.target).ok().flatten();
        let landed = tip.and_then(|tip| repository.log(&tip, &[&run.start]).ok()).unwrap_or_default();
        let is_ours = |commit: &&crate::git::Commit| {
            team.work()
                .flat_map(|task| &task.versions)
                .any(|version| version.landed_as.as_ref() == Some(commit))
        };
        let failing_at = |commit| history.failing(&team.charter.checks, &repository.content_of(commit).ok()?);
        let old_failures = run.old_failures.to_vec();
        let newest = landed.iter().map(|each| &each.commit).rfind(is_ours);
        let now = newest.and_then(failing_at).unwrap_or_else(|| old_failures.clone());
        let only_in = |one: &[TestId], other: &[TestId]| {
            one.iter().filter(|test| !other.contains(test)).cloned().collect()
        };
        Self {
            fixed: only_in(&old_failures, &now),
            new_failures: only_in(&now, &old_failures),
            flaky: history.flakes().into_iter().map(|flake| flake.test).collect(),
            old_failures,
        }
    }

    /// A line for each kind that it has.
    pub fn lines(&self) -> Vec<String> {
        let still: Vec<TestId> =
            self.old_failures.iter().filter(|test| !self.fixed.contains(test)).cloned().collect();
        let kinds = [
            (&still, "old failure", " from before the run"),
            (&self.fixed, "old failure", " fixed"),
            (&self.new_failures, "test", " began to fail on the target, with no task's change"),
            (&self.flaky, "flaky test", ""),
        ];
        let line = |(tests, noun, what): (&Vec<TestId>, &str, &str)| {
            (!tests.is_empty()).then(|| format!("{}{what}: {}", count(tests.len(), noun), some(tests, NAMED)))
        };
        kinds.into_iter().filter_map(line).collect()
    }
}
