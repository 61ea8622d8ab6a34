//! The completion guard: whether a turn may end, given what has been checked. This is pure.

use super::strikes::Check;
use super::{Intervention, Severity, Sign, State};
use crate::base::text::commas;

/// How often a turn is continued before the agent is let stop, until a person speaks again.
const CONTINUATIONS: u32 = 3;

impl State {
    /// A conversation begins, with the worktree holding `content`.
    pub fn begin(&mut self, content: Option<u64>) {
        self.start_over();
        (self.baseline, self.unchecked) = (content, false);
    }

    /// Why the turn should go on. `usual` is the project's likely check, and `unsubmitted` the command
    /// that would hand in a claimed task.
    pub fn on_stop(
        &mut self,
        content: Option<u64>,
        usual: Option<&str>,
        unsubmitted: Option<&str>,
    ) -> Option<Intervention> {
        if self.continued >= CONTINUATIONS || self.stopped.is_some() {
            return None;
        }
        let changed = content.zip(self.baseline).map_or(self.unchecked, |(now, before)| now != before);
        let verified = self.checks.iter().any(|check| self.standing(check, content) == "pass");
        let known = self
            .registered
            .first()
            .or(self.checks.first().map(|check| &check.name))
            .map(String::as_str)
            .or(usual);
        let (rule, seen, instead) = match (
            self.checks.iter().find(|check| check.failing.is_some()),
            known,
            unsubmitted,
        ) {
            (Some(check), ..) if changed => (
                Sign::FailingCheck,
                format!("`{}` failed when it last ran", check.name),
                "Fix it and run it again, or say plainly why it cannot pass.".to_owned(),
            ),
            (_, Some(check), _) if changed && !verified => (
                Sign::Unverified,
                "files have changed since a check last passed".to_owned(),
                format!(
                    "Run `{check}` before you finish: in the foreground, and with no pipe to hide its exit code."
                ),
            ),
            (.., Some(command)) => (
                Sign::Unsubmitted,
                "your task has not been handed in".to_owned(),
                format!("Finish with `{command}`, or say what blocks it."),
            ),
            _ => return None,
        };
        self.continued += 1;
        Some(self.intervention(Severity::Remind, rule, seen, &instead)).inspect(|each| self.record(each))
    }

    /// Each check that has been seen, and whether it is `pass`, `fail` or `stale` for `content`.
    pub fn verification(&self, content: Option<u64>) -> Vec<(&str, &'static str)> {
        self.checks.iter().map(|check| (check.name.as_str(), self.standing(check, content))).collect()
    }

    /// That as a line for a fresh context, if there is any check to speak of.
    pub fn snapshot(&self, content: Option<u64>) -> Option<String> {
        let seen =
            self.verification(content).into_iter().map(|(name, standing)| format!("`{name}` {standing}"));
        let unrun = self
            .registered
            .iter()
            .filter(|_| self.checks.is_empty())
            .map(|check| format!("`{check}` not run"));
        Some(commas(seen.chain(unrun).take(8)))
            .filter(|all| !all.is_empty())
            .map(|all| format!("Checks: {all}.\n"))
    }

    fn standing(&self, check: &Check, content: Option<u64>) -> &'static str {
        match check.content.zip(content).map_or(!self.unchecked, |(then, now)| then == now) {
            _ if check.failing.is_some() => "fail",
            true => "pass",
            false => "stale",
        }
    }
}
