//! The governor on live events: translating them into its steps, and acting on what it says.

use std::cell::OnceCell;
use std::path::Path;

use super::Origin;
use crate::base::time::Time;
use crate::checks::Receipts;
use crate::decision::Decisions;
use crate::git::Checkout;
use crate::governor::lessons::Lessons;
use crate::governor::{Governor, Intervention, Mode, Owed, Severity, Sign, State, Step, checks};
use crate::harness::{Event, Moment, Tool, transcript};
use crate::hub::settings::Settings;
use crate::hub::settings::choices::Channel;
use crate::mail::{Draft, Label, outbox};
use crate::ship::{ShipError, doorbell};
use crate::team::store::Teams;
use crate::team::{AssignmentState, Duty, Status, Team};
use crate::unit::{Party, Roster, Unit};

/// The settings, the transcript and the team are looked at once in this many steps, so that the rest stay cheap.
const SURVEY: u64 = 10;

/// The context of a model whose harness does not say.
const USUAL_WINDOW: u64 = 200_000;

/// One unit's governor, for the length of one event.
pub struct Oversight<'a> {
    roster: Roster<'a>,
    unit: &'a Unit,
    origin: &'a Origin,
    event: &'a Event,
    settings: OnceCell<Settings>,
    teams: OnceCell<Vec<Team>>,
}

/// Unless it is set: `steer` for spawned units and team members, and `observe` for the rest.
pub fn mode(roster: Roster, unit: &Unit, settings: &Settings) -> Mode {
    mode_given(unit, settings, || Teams::of(roster).is_seated(&unit.id))
}

fn mode_given(unit: &Unit, settings: &Settings, is_member: impl FnOnce() -> bool) -> Mode {
    settings
        .governor_mode
        .unwrap_or_else(|| if unit.spawned.is_some() || is_member() { Mode::Steer } else { Mode::Observe })
}

/// The fingerprint of the files where `unit` works.
pub fn content(unit: &Unit) -> Option<u64> {
    Checkout::find(&unit.cwd)?.fingerprint()
}

/// The project whose lessons are `unit`'s.
pub fn project(unit: &Unit) -> &Path {
    unit.repository().unwrap_or(&unit.cwd)
}

impl<'a> Oversight<'a> {
    /// `None` for a hook that only delivers mail.
    pub fn new(roster: Roster<'a>, unit: &'a Unit, origin: &'a Origin, event: &'a Event) -> Option<Self> {
        (!origin.mail_only).then_some(Self {
            roster,
            unit,
            origin,
            event,
            settings: OnceCell::new(),
            teams: OnceCell::new(),
        })
    }

    /// Takes in the event, and returns what the agent should be told of it. A failure is silence.
    pub fn advice(&self, from_a_person: bool) -> Option<String> {
        match &self.event.moment {
            Moment::Start { mid_turn: false, .. } => self.begin(),
            // Not every harness has a start event that reaches us.
            Moment::Prompt if self.governor().peek() == State::default() => self.begin(),
            Moment::Prompt if from_a_person => self.governor().update(State::start_over).ok().and(None),
            Moment::AfterTool(tool) => self.after(tool),
            Moment::Stop { .. } => self.stop(),
            _ => None,
        }
    }

    /// Why the call that is about to be made is denied, in `enforce`.
    pub fn objection(&self, tool: &Tool) -> Option<String> {
        let state =
            Some(self.governor().peek()).filter(|state| state.is_stalled() || state.owes.is_some())?;
        let why = state.objection(&Step::of(self.event, tool)?)?;
        (self.mode() == Mode::Enforce).then_some(why)
    }

    /// Counts a denial, whoever made it, and returns anything more that should be said with it.
    pub fn refused(&self) -> Option<String> {
        let judge = |state: &mut State| {
            self.tune(state)?;
            state.note_refusal();
            self.act(state.judge()?, state)
        };
        self.governor().update(judge).ok()?
    }

    /// What a fresh context is told, besides who it is.
    pub fn card(&self) -> Option<String> {
        let (state, settings) = (self.governor().peek(), self.settings());
        self.mode().speaks().then_some(())?;
        let standing = if settings.governor_channel == Channel::System {
            state.log.back().map(Intervention::text)
        } else {
            None
        };
        let content = if state.checks.is_empty() { None } else { content(self.unit) };
        Some(state.snapshot(content).into_iter().chain(standing).collect())
    }

    fn begin(&self) -> Option<String> {
        if self.is_off() {
            return None;
        }
        let (content, registered) = (content(self.unit), self.registered(self.teams()));
        let begin = |state: &mut State| {
            state.begin(content);
            (state.tuning, state.registered) = (self.settings().into(), registered);
        };
        self.governor().update(begin).ok().and(None)
    }

    fn after(&self, tool: &Tool) -> Option<String> {
        let (step, harness) = (Step::of(self.event, tool)?, self.origin.harness);
        let take = |state: &mut State| {
            if harness.traits().repeats_hooks
                && self.event.call.as_ref().is_some_and(|id| state.is_duplicate(id))
            {
                return None;
            }
            // The start of a stall and a debt are rare, and are when a change of settings shows.
            if state.steps.is_multiple_of(SURVEY) || state.stall == 1 || state.owes.is_some() {
                self.tune(state)?;
            }
            state.observe(&step, || harness.dialect().exit_code(self.event), || content(self.unit));
            state.recurs = state
                .pattern
                .as_ref()
                .is_some_and(|pattern| state.stall > 1 && self.lessons().find(pattern).is_some());
            let judged = state.judge();
            let summarized =
                (judged.is_none() && state.steps % SURVEY == 1).then(|| self.survey(state)).flatten();
            self.act(judged.or(summarized)?, state)
        };
        self.governor().update(take).ok()?
    }

    fn stop(&self) -> Option<String> {
        if self.is_off() {
            return None;
        }
        // Their result will wake it.
        if crate::ship::checks::are_running(self.roster, &self.unit.id) {
            return None;
        }
        let (teams, content) = (self.teams(), content(self.unit));
        // Its brief, and the command that ended its turn, have told it to stop.
        if teams.iter().any(|team| team.has_dismissed(&self.unit.id)) {
            return None;
        }
        let unsubmitted = teams.iter().filter(|team| team.paused.is_none()).find_map(|team| {
            let task = team.task_of(&self.unit.id).filter(|task| team.is_open_for(task, task.duty()))?;
            let owed = team
                .assignment_of(&self.unit.id)
                .map_or(task.status == Status::InProgress, |(_, assignment)| {
                    assignment.state == AssignmentState::Running
                });
            if owed && !Teams::of(self.roster).has_result_under_way(&self.unit.id) {
                Some(Owed {
                    task: task.id().to_string(),
                    command: task.duty()?.command(task.id()),
                    may_block: matches!(task.duty()?, Duty::WriteTests | Duty::Develop),
                })
            } else {
                None
            }
        });
        let registered = self.registered(teams);
        let usual = self.unit.worktree.as_ref().and_then(|worktree| checks::usual(&worktree.root));
        let receipts = Checkout::find(&self.unit.cwd)
            .map(|checkout| Receipts::of(self.roster.hub).recent(&checkout.root, &registered))
            .unwrap_or_default();
        let judge = |state: &mut State| {
            (state.tuning, state.registered) = (self.settings().into(), registered);
            state.note_receipts(&receipts, content);
            state.on_stop(content, usual, unsubmitted.as_ref(), || self.awaits_the_council())
        };
        let intervention = self.governor().update(judge).ok()??;
        self.mode().speaks().then(|| intervention.text())
    }

    /// Brings the state up to date with the settings. `None` if the governor is off: the state is then
    /// emptied, so that each step is a first one and looks at the settings again.
    fn tune(&self, state: &mut State) -> Option<()> {
        if self.is_off() {
            *state = State::default();
            return None;
        }
        state.tuning = self.settings().into();
        Some(())
    }

    fn awaits_the_council(&self) -> bool {
        let open = Decisions::of(self.roster).open().unwrap_or_default();
        open.iter().any(|request| request.holder.id == self.unit.id)
    }

    /// Looks at what is too dear to look at on every step.
    fn survey(&self, state: &mut State) -> Option<Intervention> {
        let percent = |used: u64, all: u64| {
            u8::try_from(used.saturating_mul(100) / all.max(1)).unwrap_or(u8::MAX).min(100)
        };
        let (teams, dialect) = (self.teams(), self.origin.harness.dialect());
        state.registered = self.registered(teams);
        let latest = |file| transcript::latest(file, "tokens", |line| dialect.model_reply(line));
        let context = self.event.transcript.as_deref().and_then(latest).and_then(|reply| {
            Some(percent(reply.usage.tokens()?, self.event.window.or(reply.window).unwrap_or(USUAL_WINDOW)))
        });
        let budget = teams.iter().find_map(|team| {
            team.governance.as_ref().and_then(|run| Some(percent(run.tokens?, run.terms.tokens?)))
        });
        state.note_pressure(context.unwrap_or(0), budget.unwrap_or(0))
    }

    /// Does what `intervention` calls for, and words it.
    fn act(&self, intervention: Intervention, state: &mut State) -> Option<String> {
        self.tune(state)?;
        let settings = self.settings();
        if !self.mode().speaks() {
            state.owes = None;
            return None;
        }
        let struck = matches!(intervention.rule, Sign::ThreeStrikes | Sign::FiveStrikes | Sign::OwnScript);
        let pattern = if struck {
            state.owes.as_deref().map(|file| subject(self.unit, file))
        } else {
            state.pattern.as_deref()
        };
        let lesson = pattern.and_then(|pattern| self.lessons().find(pattern));
        if intervention.action >= Severity::Escalate {
            self.roster.hub.ok_or_warn(self.escalate(&intervention));
            if intervention.action == Severity::Escalate
                && let Some(pattern) = pattern
            {
                self.roster.hub.ok_or_warn(self.lessons().learn(pattern, &intervention));
            }
        }
        if intervention.action == Severity::Stop {
            state.stopped = Some((Time::now(), intervention.seen.clone()));
        }
        let history = state.log.iter().rev().skip(1).take(settings.governor_history.0 as usize);
        let parts = [intervention.text()]
            .into_iter()
            .chain(lesson.map(|lesson| lesson.text()))
            .chain(history.map(|each| format!("Earlier, {}\n", each.line())));
        (intervention.action >= settings.governor_min_action).then(|| parts.collect())
    }

    /// Mails and rings the lead, else the spawner. A fifth strike is for the Council, and asks for an answer.
    fn escalate(&self, intervention: &Intervention) -> Result<(), ShipError> {
        let lead =
            self.teams().iter().map(|team| team.charter.lead.clone()).find(|lead| lead.id != self.unit.id);
        let spawner = || Some(self.roster.get(&self.unit.spawned.as_ref()?.by).ok()??.party());
        let asks = intervention.rule == Sign::FiveStrikes;
        let to = if asks { Party::council() } else { lead.or_else(spawner).unwrap_or_else(Party::council) };
        let handle = &self.unit.handle;
        let draft = Draft {
            subject: Some(format!("{handle} is stuck: {}", crate::base::text::clip(&intervention.seen, 120))),
            body: format!(
                "The governor of {handle}, at {}\nSee: legion unit read {handle}; legion governor status {handle}",
                intervention.line()
            ),
            kind: Label::like(&format!("governor_{}", intervention.action)),
            requires_action: asks,
            ..Draft::default()
        };
        outbox::store(self.roster.hub, &draft.seal(self.unit.party(), vec![to.clone()])?)?;
        let Some(owner) = self.roster.get(&to.id)? else { return Ok(()) };
        doorbell::ring_later(self.roster, &owner, &self.unit.party())
    }

    fn registered(&self, teams: &[Team]) -> Vec<String> {
        let of_team = |team: &Team| team.checks_of(&self.unit.id);
        checks::bounded(teams.first().map_or_else(|| self.settings().checks.clone(), of_team))
    }

    fn teams(&self) -> &[Team] {
        self.teams.get_or_init(|| Teams::of(self.roster).unfinished(&[&self.unit.id]).unwrap_or_default())
    }

    /// The primary checkout's, which the agent's own edits do not reach.
    fn settings(&self) -> &Settings {
        self.settings.get_or_init(|| Settings::salvage(self.roster.hub, self.unit.repository()))
    }

    fn mode(&self) -> Mode {
        mode_given(self.unit, self.settings(), || {
            self.teams().iter().any(|team| team.seat_of(&self.unit.id).is_some())
        })
    }

    fn is_off(&self) -> bool {
        self.settings().governor_mode == Some(Mode::Off)
    }

    fn governor(&self) -> Governor {
        Governor::of(self.roster, &self.unit.id)
    }

    fn lessons(&self) -> Lessons<'a> {
        Lessons::of(self.roster.hub, project(self.unit))
    }
}

/// A file as a lesson names it: the same from every worktree.
pub fn subject<'f>(unit: &Unit, file: &'f str) -> &'f str {
    let root = unit.worktree.as_ref().map_or(&unit.cwd, |worktree| &worktree.root);
    Path::new(file).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(file)
}
