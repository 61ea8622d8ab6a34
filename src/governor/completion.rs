//! The completion guard: whether a turn may end, given what has been checked. This is pure.

use super::engine::CHECKS;
use super::strikes::Check;
use super::{Intervention, Severity, Sign, State, checks, noise};
use crate::base::shell::Script;
use crate::base::text::{clip, commas};
use crate::checks::{Receipt, cannot_fail};

/// A task that an agent has yet to hand in.
pub struct Owed {
    pub task: String,
    /// What would hand it in.
    pub command: String,
    /// Whether the agent may block it instead.
    pub may_block: bool,
}

impl State {
    /// Takes in what `legion` itself has run on `content`, which no pipe or missing exit code can hide.
    pub fn note_receipts(&mut self, receipts: &[Receipt], content: Option<u64>) {
        let is_fresh = |receipt: &&Receipt| content.is_some() && receipt.fingerprint == content;
        let fresh: Vec<_> =
            receipts.iter().filter(is_fresh).filter(|each| !cannot_fail(&each.command)).collect();
        let has_passed = |check: &String| fresh.iter().any(|each| each.passed() && each.is_of(check));
        if !self.registered.is_empty() && self.registered.iter().all(has_passed) {
            self.checks.retain(|check| check.failing.is_none() || check.content == content);
        }
        for receipt in fresh {
            let script = Script::read(&receipt.command);
            let known =
                checks::run_by(&receipt.command, &script, &self.registered, &self.tuning.patterns).pop();
            let name = known.map_or_else(|| clip(&receipt.command, 200), |(name, _)| name);
            // The receipt says which check it was that `legion verify` ran.
            self.checks.retain(|check| !checks::is_whole(&check.name));
            // What the agent has seen for itself on this content may have come later.
            if !self
                .checks
                .iter()
                .any(|check| check.name == name && check.content == content && !check.from_receipt)
            {
                let mut check = self.take_check(&name);
                check.note_run((!receipt.passed()).then(|| noise::of(&receipt.log_hash)));
                self.checks.insert(0, Check { content, inferred: false, from_receipt: true, ..check });
            }
        }
        self.checks.truncate(CHECKS);
    }

    /// A conversation begins, with the worktree holding `content`.
    pub fn begin(&mut self, content: Option<u64>) {
        self.start_over();
        (self.baseline, self.unchecked) = (content, false);
    }

    /// Why the turn should go on. `usual` is the project's likely check. An agent that `waits` for
    /// the Council was told to, and is rung when the answer comes.
    pub fn on_stop(
        &mut self,
        content: Option<u64>,
        usual: Option<&str>,
        unsubmitted: Option<&Owed>,
        waits: impl FnOnce() -> bool,
    ) -> Option<Intervention> {
        let was_called_off =
            self.owes.is_some() && self.log.back().is_some_and(|last| last.rule == Sign::FiveStrikes);
        if self.continued >= self.tuning.continuations || self.stopped.is_some() || was_called_off {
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
            (.., Some(Owed { task, command, may_block })) => (
                Sign::Unsubmitted,
                "your task has not been handed in".to_owned(),
                if *may_block {
                    format!(
                        "Finish with `{command}`. If you cannot: `legion task block {task} --reason TEXT`."
                    )
                } else {
                    format!("Finish with `{command}`, or say what blocks it.")
                },
            ),
            _ => return None,
        };
        if waits() {
            return None;
        }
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
            .map(|check| format!("`{check}` not yet run by you"));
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
