//! What is remembered of one agent's steps, and what follows from the next. This is pure, and bounded.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::step::Reading;
use super::strikes::Check;
use super::{Intervention, Severity, Sign, checks};
use crate::base::time::Time;

const WINDOW: usize = 8;
pub(super) const CHECKS: usize = 8;
const LOG: usize = 20;

/// Steps in a row with no progress, and what each such number draws.
const LADDER: [(u32, Severity); 3] = [(2, Severity::Remind), (4, Severity::Warn), (6, Severity::Escalate)];

/// A stall alone meets the first two as the ladder does, and the third at ten steps.
const THRESHOLDS: [(u32, Severity); 3] =
    [(40, Severity::Warn), (60, Severity::Escalate), (100, Severity::Stop)];

/// How full a context or a budget is, in percent, when that begins to matter.
const NEARLY_SPENT: u8 = 80;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Seen {
    call: u64,
    result: u64,
    edits: bool,
}

/// All that the governor remembers of one unit. It stays small, however long the unit works.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub steps: u64,
    window: VecDeque<Seen>,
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
    /// Takes in a step. `content` is asked for only after a check.
    pub fn observe(&mut self, step: &Reading, content: impl FnOnce() -> Option<u64>) {
        self.steps = self.steps.saturating_add(1);
        let rested = std::mem::replace(&mut self.rested, step.sleeps && step.waits);
        if step.waits {
            return;
        }
        let newly_passes = self.note_checks(step, content);
        // An edit straight after itself changes nothing, whatever it reports.
        let again = step.edits
            && self.window.iter().rfind(|seen| seen.edits).is_some_and(|last| last.call == step.call);
        let earlier = self
            .window
            .iter()
            .rposition(|seen| seen.call == step.call && (again || seen.result == step.result));
        match earlier.filter(|_| !newly_passes) {
            Some(_) if rested && !step.edits && !step.is_a_check() => {}
            Some(at) => {
                self.cycles = at + 1 != self.window.len();
                self.pattern.get_or_insert_with(|| step.label.clone());
                self.stall = self.stall.saturating_add(1);
            }
            None => {
                (self.stall, self.pattern, self.recurs, self.stopped) = (0, None, false, None);
                self.refusals /= 2;
                // After a real change it is worth asking the old questions again.
                self.window.retain(|seen| seen.edits || !step.edits);
            }
        }
        self.unchecked |= step.edits;
        if let Some(file) = &step.file {
            self.checks.iter_mut().for_each(|check| check.note_edit(file));
            self.last_edit = Some(file.clone());
        }
        push(&mut self.window, Seen { call: step.call, result: step.result, edits: step.edits }, WINDOW);
    }

    /// What the latest step calls for. Each level speaks once.
    pub fn judge(&mut self) -> Option<Intervention> {
        let reached = |steps: &[(u32, Severity)], value| {
            steps.iter().rfind(|(least, _)| value >= *least).map(|(_, action)| *action)
        };
        let (rung, scored) = (reached(&LADDER, self.stall), reached(&THRESHOLDS, self.score()));
        let level = rung.max(scored);
        let said = std::mem::replace(&mut self.spoken, level);
        let stalled =
            if level > said { level.map(|action| self.on_stall(action, rung < scored)) } else { None };
        let chosen = stalled.into_iter().chain(self.on_strikes()).max_by_key(|each| each.action);
        chosen.inspect(|each| self.record(each))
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
            .saturating_mul(10)
            .saturating_add(failed + self.refusals.min(10) * 10 + budget + u32::from(self.recurs) * 15)
    }

    /// Why `enforce` would deny this call, if it would.
    pub fn objection(&self, step: &Reading) -> Option<String> {
        if let Some(file) = self.owes.as_ref().filter(|owed| step.file.as_ref() == Some(owed)) {
            return Some(format!("{file} has had three edits that changed nothing. First: {DIAGNOSE}"));
        }
        let mut stalled = self.window.iter().rev().take(self.stall as usize);
        let repeats = self.stall >= LADDER[0].0 && !step.waits && stalled.any(|seen| seen.call == step.call);
        repeats.then(|| format!("{} has been giving the same result. Change something first", step.label))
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
        let id = super::noise::of(id);
        let seen = self.ids.contains(&id);
        push(&mut self.ids, id, 2 * WINDOW);
        seen
    }

    /// A person has spoken, or the context is new, so the ladder and the continuations start again.
    pub fn start_over(&mut self) {
        self.window.clear();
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

    /// Returns whether one that was failing has passed. An exit code that is unknown, or another
    /// command's, proves nothing; and of several in one command it cannot be said which failed.
    fn note_checks(&mut self, step: &Reading, content: impl FnOnce() -> Option<u64>) -> bool {
        if let ([(name, false), ..], Some(_), false) =
            (&step.checks[..], step.exit, step.checks.iter().any(|(_, decisive)| *decisive))
        {
            self.note_piped(name, step);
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
    fn note_piped(&mut self, name: &str, step: &Reading) {
        if step.looks_failed {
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
            edited: Vec::from_iter(self.last_edit.clone()),
            ..Check::default()
        })
    }

    fn on_stall(&self, action: Severity, by_score: bool) -> Intervention {
        let label = self.pattern.as_deref().unwrap_or_default();
        let (rule, seen) = match self.stall {
            0 | 1 => (Sign::Score, format!("{} of your calls were refused lately", self.refusals)),
            steps if self.cycles => (
                Sign::Cycle,
                format!(
                    "the last {steps} steps repeated earlier ones with the same results, starting with {label}"
                ),
            ),
            steps => (Sign::Repeat, format!("{label} has been repeated {steps} times with nothing new")),
        };
        let instead = match action {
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
        };
        self.intervention(action, if by_score { Sign::Score } else { rule }, seen, instead)
    }

    fn on_strikes(&mut self) -> Option<Intervention> {
        let (name, file, strikes) = self.checks.iter_mut().find_map(|check| {
            let (file, strikes) = check.strikes().map(|(file, strikes)| (file.to_owned(), strikes))?;
            let told = std::mem::replace(&mut check.failing.as_mut()?.told, strikes);
            (strikes > told && matches!(strikes, 3 | 5)).then(|| (check.name.clone(), file, strikes))
        })?;
        let seen = format!("{file} has been edited {strikes} times, and `{name}` still fails the same way");
        self.owes = Some(file);
        Some(match strikes {
            3 => self.intervention(
                Severity::Warn,
                Sign::ThreeStrikes,
                seen,
                &format!("Find the cause before you edit it again or submit: {DIAGNOSE}"),
            ),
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

fn push<T>(queue: &mut VecDeque<T>, item: T, most: usize) {
    queue.push_back(item);
    queue.drain(..queue.len().saturating_sub(most));
}
