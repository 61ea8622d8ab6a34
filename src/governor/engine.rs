//! What is remembered of one agent's steps, and what follows from the next. This is pure, and bounded.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::scripts::Scripts;
use super::step::{Kind, Reading, Says, Step};
use super::strikes::{Check, is_same_file};
use super::tally::Tally;
use super::tuning::{STALL_POINTS, Tuning};
use super::window::{Likeness, Window};
use super::{Intervention, Severity, Sign, checks, noise, push};
use crate::base::time::Time;

pub(super) const CHECKS: usize = 8;
const LOG: usize = 20;
const IDS: usize = 16;

/// For this many steps after the governor has spoken, a recurrence adds nothing to what it said.
const LATELY: u64 = 8;

/// How full a context or a budget is, in percent, when that begins to matter.
const NEARLY_SPENT: u8 = 80;

/// All that the governor remembers of one unit. It stays small, however long the unit works.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub steps: u64,
    pub tuning: Tuning,
    window: Window,
    tally: Tally,
    /// What the latest step's count calls for, until it is judged.
    #[serde(skip)]
    recurrence: Option<Intervention>,
    /// Whether the agent's work is in git's stash, so that what runs is the old code.
    stashed: bool,
    pub stall: u32,
    /// The call with which that stall began.
    pub pattern: Option<String>,
    cycles: bool,
    /// Whether the last step was a sleep.
    rested: bool,
    /// The highest action that has been taken since the score was last below it.
    spoken: Option<Severity>,
    refusals: u32,
    /// How much of its context or of its run's token budget is used, in percent.
    pressure: u8,
    advised: bool,
    /// Whether this stall matches a lesson.
    pub recurs: bool,
    pub registered: Vec<String>,
    pub checks: Vec<Check>,
    scripts: Scripts,
    last_edit: Option<String>,
    /// The file whose third strike still wants a diagnosis.
    pub owes: Option<String>,
    pub diagnosis: Option<String>,
    /// When it was told to stop, and what had been seen.
    pub stopped: Option<(Time, String)>,
    pub(super) baseline: Option<u64>,
    /// Whether an edit was seen since the last pass, for where content cannot be told.
    pub(super) unchecked: bool,
    pub continued: u32,
    pub log: VecDeque<Intervention>,
    /// The latest calls, by the harness's own ids.
    ids: VecDeque<u64>,
}

impl State {
    /// Takes in a step. Its `exit` code, which some harnesses give apart and at a cost, is asked for only
    /// after a check or the agent's own script, and the worktree's `content` only after a check.
    pub fn observe(
        &mut self,
        step: &Step,
        exit: impl FnOnce() -> Option<i32>,
        content: impl FnOnce() -> Option<u64>,
    ) {
        let (tool, mut step) = (&step.tool, self.read(step));
        self.steps = self.steps.saturating_add(1);
        let rested = std::mem::replace(&mut self.rested, step.sleeps && step.waits);
        if step.waits {
            return;
        }
        self.note_edits(&step);
        let script = self.scripts.run_by(&step);
        if step.is_a_check() || script.is_some() {
            step.exit = exit();
        }
        let (failed, is_own) = (step.failed(), script.is_some());
        // What old code does says nothing of the agent's work. A pass is still true of the files as they are.
        let on_old_code = step.stashed.during.unwrap_or(self.stashed);
        self.stashed = step.stashed.after.unwrap_or(self.stashed);
        let counts = !on_old_code || (self.stashed && !failed);
        let newly_passes = counts && self.note_checks(&step, content);
        if let Some(name) = script.filter(|_| counts) {
            self.scripts.note_run(name, failed.then_some(step.failure));
        }
        let passed = !failed && (step.is_a_check() || (is_own && step.says == Says::Success));
        let likeness =
            if newly_passes { Likeness::New } else { self.window.compare(&step, passed || step.reviews) };
        let polls = rested && !step.edits && !step.is_a_check();
        self.note_progress(&step, likeness, polls);
        if counts && !polls {
            // An attempt is expected to come out differently after an edit, and nothing else is.
            let is_an_attempt = failed || step.kind == Kind::Edit || (is_own && !passed);
            self.recurrence = self.count(tool, &step, is_an_attempt);
        }
    }

    /// What the latest step calls for. Each level speaks once.
    pub fn judge(&mut self) -> Option<Intervention> {
        let (rung, scored) = (self.tuning.for_stall(self.stall), self.tuning.for_score(self.score()));
        let level = rung.max(scored);
        let said = std::mem::replace(&mut self.spoken, level);
        let stalled =
            if level > said { level.map(|action| self.on_stall(action, rung < scored)) } else { None };
        let lately = self.log.iter().filter(|each| self.steps.saturating_sub(each.step) <= LATELY);
        let covered = lately.map(|each| each.action).max().max(level);
        let recurred = self.recurrence.take().filter(|each| Some(each.action) > covered);
        let all = [recurred, stalled, self.on_script_strikes(), self.on_strikes()];
        all.into_iter().flatten().max_by_key(|each| each.action).inspect(|each| self.record(each))
    }

    /// A stall is worth 10 a step. The rest can bring an answer forward, but draws none on healthy work.
    pub fn score(&self) -> u32 {
        let failing = self.checks.iter().filter(|check| check.failing.is_some());
        let failed = failing
            .map(|check| check.strikes().map_or(0, |(_, strikes)| strikes).clamp(1, 3) * 5)
            .max()
            .unwrap_or(0);
        let budget = if self.pressure >= NEARLY_SPENT { 10 } else { 0 };
        self.stall
            .saturating_mul(STALL_POINTS)
            .saturating_add(failed + self.refusals.min(10) * 10 + budget + u32::from(self.recurs) * 15)
    }

    /// Why `enforce` would deny this call, if it would.
    pub fn objection(&self, step: &Step) -> Option<String> {
        let step = self.read(step);
        let is_edited = |owed: &&String| step.files.iter().any(|file| is_same_file(file, owed));
        if let Some(file) = self.owes.as_ref().filter(is_edited) {
            return Some(format!("{file} has had edit after edit that changed nothing. First: {DIAGNOSE}"));
        }
        let repeats = self.is_stalled() && !step.waits && self.window.has_call(&step, self.stall);
        repeats.then(|| format!("{} has been giving the same result. Change something first", step.label))
    }

    /// Whether it has come to the ladder's first step.
    pub fn is_stalled(&self) -> bool {
        self.tuning.for_stall(self.stall).is_some()
    }

    /// Returns what it explains: the file that was owed one, and the call that it is stalled on.
    pub fn diagnose(&mut self, diagnosis: &str) -> (Option<String>, Option<String>) {
        self.diagnosis = Some(diagnosis.to_owned());
        (self.owes.take(), self.pattern.clone())
    }

    /// Counts a call that the guard has refused.
    pub fn note_refusal(&mut self) {
        self.refusals = self.refusals.saturating_add(1);
    }

    /// Notes how full the context and the run's budget are, in percent, and advises a handoff once.
    pub fn note_pressure(&mut self, context: u8, budget: u8) -> Option<Intervention> {
        self.pressure = context.max(budget);
        let advised = std::mem::replace(&mut self.advised, context >= NEARLY_SPENT);
        let instead = "Commit what you have. Then write a handoff in a commit message or a mail: what is done, what is left, what you tried.";
        let advice = self.intervention(
            Severity::Remind,
            Sign::Context,
            format!("your context is {context}% full"),
            instead,
        );
        (self.advised && !advised).then_some(advice).inspect(|each| self.record(each))
    }

    /// Whether the call with this id has been seen before.
    pub fn is_duplicate(&mut self, id: &str) -> bool {
        let id = noise::of(id);
        let seen = self.ids.contains(&id);
        push(&mut self.ids, id, IDS);
        seen
    }

    /// A person has spoken, or the context is new, so the ladder and the continuations start again.
    pub fn start_over(&mut self) {
        (self.window, self.tally) = Default::default();
        (self.stall, self.pattern, self.recurs, self.spoken, self.refusals, self.stopped, self.continued) =
            Default::default();
    }

    /// What the Council should be shown, if it is stuck now.
    pub fn trouble(&self) -> Option<String> {
        if self.spoken < Some(Severity::Warn) {
            return None;
        }
        let label = self.pattern.as_ref()?;
        Some(format!("stalled for {} steps on {label}", self.stall))
    }

    pub(super) fn intervention(
        &self,
        action: Severity,
        rule: Sign,
        seen: String,
        instead: &str,
    ) -> Intervention {
        Intervention { step: self.steps, action, rule, seen, instead: instead.to_owned() }
    }

    pub(super) fn record(&mut self, intervention: &Intervention) {
        push(&mut self.log, intervention.clone(), LOG);
    }

    fn read(&self, step: &Step) -> Reading {
        step.read(&self.registered, &self.tuning.patterns)
    }

    fn note_edits(&mut self, step: &Reading) {
        self.unchecked |= step.edits;
        for file in &step.files {
            for check in &mut self.checks {
                check.note_edit(file);
            }
            self.scripts.note_edit(file);
            (self.last_edit, self.stashed) = (Some(file.clone()), false);
        }
    }

    /// A step that `polls` may well give the same answer again.
    fn note_progress(&mut self, step: &Reading, likeness: Likeness, polls: bool) {
        match likeness {
            Likeness::New | Likeness::Reapplied => {
                (self.stall, self.pattern, self.recurs, self.stopped) = (0, None, false, None);
                self.refusals /= 2;
                if step.edits {
                    self.window.note_change();
                    self.tally.note_change();
                }
            }
            Likeness::Repeat | Likeness::Cycle if !polls => {
                self.cycles = likeness == Likeness::Cycle;
                self.pattern.get_or_insert_with(|| step.label.clone());
                self.stall = self.stall.saturating_add(1);
            }
            _ => {}
        }
        self.window.add(step, likeness, self.tuning.window);
    }

    /// Counts its outcome: the error, whatever the arguments were, or else the call with its result.
    fn count(&mut self, tool: &str, step: &Reading, is_an_attempt: bool) -> Option<Intervention> {
        let by_error = step.failed() && !matches!(step.says, Says::Nothing | Says::Success);
        let outcome =
            if by_error { noise::of((tool, step.failure)) } else { noise::of((step.call, step.result)) };
        let times = self.tally.add(outcome, is_an_attempt);
        let action = match (self.tuning.for_recurrence(times)?, step.kind) {
            (action, Kind::Shell | Kind::Edit) => action,
            // Agents that go on to succeed also look the same thing up again and again.
            (Severity::Warn, _) => Severity::Remind,
            _ => return None,
        };
        let (rule, seen) = if by_error {
            (Sign::SameError, format!("the same error has come {times} times, last from {}", step.label))
        } else {
            (Sign::SameResult, format!("{} has given the same result {times} times", step.label))
        };
        Some(self.intervention(action, rule, seen, advice(action)))
    }

    /// Returns whether one that was failing has passed. An exit code that is unknown, or another
    /// command's, proves nothing; and of several in one command it cannot be said which failed.
    fn note_checks(&mut self, step: &Reading, content: impl FnOnce() -> Option<u64>) -> bool {
        let is_decided = step.exit.is_some() && step.checks.iter().any(|(_, decisive)| *decisive);
        if let Some((name, _)) = step.checks.first().filter(|_| !is_decided) {
            self.note_output(name, step);
        }
        let decided: Vec<&String> =
            step.checks.iter().filter(|(_, decisive)| *decisive).map(|(name, _)| name).collect();
        let (Some(passed), false) = (step.exit.map(|exit| exit == 0), decided.is_empty()) else {
            return false;
        };
        let (content, mut newly) = (content(), false);
        for name in decided.into_iter().take(if passed { CHECKS } else { 1 }) {
            let mut check = self.take_check(name);
            newly |= passed && check.failing.is_some();
            check.note_run((!passed).then_some(step.failure));
            self.checks.retain(|other| !(passed && checks::is_whole(name) && other.failing.is_some()));
            self.checks.insert(0, Check { content, inferred: false, from_receipt: false, ..check });
        }
        self.checks.truncate(CHECKS);
        self.unchecked &= !passed;
        newly
    }

    /// Output alone can show a failure, and never a pass.
    fn note_output(&mut self, name: &str, step: &Reading) {
        if step.says == Says::CheckFailed {
            let mut check = self.take_check(name);
            check.note_run(Some(step.failure));
            self.checks.insert(0, Check { inferred: true, ..check });
            self.checks.truncate(CHECKS);
        } else {
            self.checks.retain(|check| check.name != name || !check.inferred);
        }
    }

    pub(super) fn take_check(&mut self, name: &str) -> Check {
        let known = self.checks.extract_if(.., |check| check.name == name).next();
        known.unwrap_or_else(|| Check {
            name: name.to_owned(),
            edited: self.last_edit.clone().into_iter().collect(),
            ..Check::default()
        })
    }

    fn on_stall(&self, action: Severity, by_score: bool) -> Intervention {
        let label = self.pattern.as_deref().unwrap_or_default();
        let (rule, seen) = match self.stall {
            0 | 1 if by_score => {
                (Sign::Score, format!("{} of your calls were refused lately", self.refusals))
            }
            steps if self.cycles => (
                Sign::Cycle,
                format!(
                    "the last {steps} steps repeated earlier ones with the same results, starting with {label}"
                ),
            ),
            steps => (Sign::Repeat, format!("{label} has been repeated {steps} times with nothing new")),
        };
        self.intervention(action, if by_score { Sign::Score } else { rule }, seen, advice(action))
    }

    /// Agents that go on to succeed also fail their own script three times, so it takes five.
    fn on_script_strikes(&mut self) -> Option<Intervention> {
        let (seen, file, _) = newly_struck(&mut self.scripts.failing, &[5])?;
        self.owes = Some(file);
        Some(self.intervention(Severity::Warn, Sign::OwnScript, seen, &demand_a_diagnosis()))
    }

    fn on_strikes(&mut self) -> Option<Intervention> {
        let (seen, file, strikes) = newly_struck(&mut self.checks, &[3, 5])?;
        self.owes = Some(file);
        Some(match strikes {
            3 => self.intervention(Severity::Warn, Sign::ThreeStrikes, seen, &demand_a_diagnosis()),
            _ => self.intervention(
                Severity::Escalate,
                Sign::FiveStrikes,
                seen,
                "The Council is being told. Leave that file, and wait for its word with `legion mail await`.",
            ),
        })
    }
}

const DIAGNOSE: &str = "legion governor diagnose --cause SENTENCE --approach TEXT";

fn demand_a_diagnosis() -> String {
    format!("Find the cause before you edit it again or submit: {DIAGNOSE}")
}

/// What was seen, the file and its strikes, for the first of `checks` whose strikes have just come to one of `at`.
fn newly_struck(checks: &mut [Check], at: &[u32]) -> Option<(String, String, u32)> {
    checks.iter_mut().find_map(|check| {
        let (file, strikes) = check.take_news(at)?;
        let seen =
            format!("{file} has been edited {strikes} times, and `{}` still fails the same way", check.name);
        Some((seen, file, strikes))
    })
}

/// What to do instead of repeating something.
fn advice(action: Severity) -> &'static str {
    match action {
        Severity::Remind => "Use what it has already told you, and try something different.",
        Severity::Warn => {
            "Stop repeating it. Say what you expected and what you got, and test another explanation."
        }
        Severity::Escalate => {
            "Whoever leads you is being told. Change your approach, or say what blocks you with `legion mail send`."
        }
        Severity::Stop => {
            "Stop now. Commit what is worth keeping, and end your turn by saying what blocks you."
        }
    }
}
