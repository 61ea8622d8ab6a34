//! Oversight of an agent that its launcher talks with. The driver reports each moment as a hook would.
//!
//! The harness behind such an agent may fire its hooks as well. They are then good for one thing that
//! the protocol lacks: stopping a call for which the agent would not have asked. So whichever of the
//! two sees a call first has it judged, and leaves a note for the other in `units/<id>/judged/`.

use super::{Origin, guard};
use crate::base::name::{Word, digest, words};
use crate::base::text::clip;
use crate::decision::{Decision, DecisionId, Decisions, Privilege, Scope, State};
use crate::driver::{self, Overseer, Question, Verdict};
use crate::harness::{Event, Harness, Moment, Reply, Tool};
use crate::hub::files;
use crate::hub::index::Pointer;
use crate::mail::{Draft, Label, MailError, outbox};
use crate::ship::doorbell::waiter;
use crate::unit::caller::CallerEnv;
use crate::unit::{Party, Roster, Unit, UnitId};

const NOTES: &str = "judged";
const MAX_EVIDENCE: usize = 8000;

words! {
    /// What became of a call that has been judged.
    Note { AllowedByHook = "allowed-by-hook", DeniedByHook = "denied-by-hook", AllowedByDriver = "allowed-by-driver" }
}

/// The [`Overseer`] of one launch.
pub struct Supervisor<'h> {
    roster: Roster<'h>,
    id: UnitId,
    origin: Origin,
    /// `None` for one that could not be filed.
    questions: Vec<Option<DecisionId>>,
}

impl<'h> Supervisor<'h> {
    /// `home` is the user's home directory, which the guard needs in order to read `~`.
    pub fn new(roster: Roster<'h>, id: &UnitId, home: Option<std::path::PathBuf>) -> Self {
        let env = CallerEnv { named: Some(id.to_string()), ..CallerEnv::default() };
        let origin = Origin { harness: Harness::Acp, env, mail_only: false, plugin: false, home };
        Self { roster, id: id.clone(), origin, questions: Vec::new() }
    }

    /// As it stands now, since its posture or its handle may have changed.
    fn unit(&mut self) -> Option<Unit> {
        let unit = self.roster.hub.ok_or_warn(self.roster.require(&self.id))?;
        self.origin.env.cwd.clone_from(&unit.cwd);
        Some(unit)
    }

    fn report(&self, unit: &Unit, deed: &str) -> Result<(), MailError> {
        let draft = Draft {
            subject: Some(format!("{} broke a rule without asking", unit.handle)),
            body: format!(
                "Its harness let it {deed}, which the guard would have stopped. Its turn was cancelled."
            ),
            kind: Label::like("unguarded_call"),
            ..Draft::default()
        };
        outbox::store(self.roster.hub, &draft.seal(unit.party(), vec![Party::council()])?)?;
        Ok(())
    }
}

impl Overseer for Supervisor<'_> {
    fn tell(&mut self, event: &Event) -> Option<Reply> {
        let Some(unit) = self.unit() else {
            let unjudged = || Reply::Deny("[legion] This was not done: your record cannot be read.".into());
            return matches!(event.moment, Moment::BeforeTool(_)).then(unjudged);
        };
        let (roster, origin) = (self.roster, &self.origin);
        match &event.moment {
            Moment::BeforeTool(tool) if peek(roster, &unit, tool) == Some(Note::AllowedByHook) => {
                take(roster, &unit, tool);
                None
            }
            Moment::BeforeTool(tool) => {
                let denial = super::judge(roster, &unit, origin, event, tool);
                if denial.is_none() {
                    leave(roster, &unit, tool, Note::AllowedByDriver);
                }
                denial
            }
            // The governor has counted the refusal, and the failure that follows is no second step.
            Moment::AfterTool(tool) if take(roster, &unit, tool) == Some(Note::DeniedByHook) => None,
            moment => {
                if let Moment::Start { .. } = moment {
                    roster.hub.ok_or_warn(files::remove_tree(&roster.file(&unit.id, NOTES)));
                }
                roster.hub.ok_or_warn(super::advise(roster, &unit, origin, event))?
            }
        }
    }

    fn review(&mut self, event: &Event) -> Option<String> {
        let (Some(unit), Moment::BeforeTool(tool)) = (self.unit(), &event.moment) else { return None };
        if peek(self.roster, &unit, tool).is_some() {
            return None;
        }
        guard::objection(self.roster, &unit, &self.origin, event, tool)?;
        let deed = clip(&tool.describe(), 300);
        self.roster.hub.ok_or_warn(self.report(&unit, &deed));
        Some(format!(
            "[legion] You are not allowed to {deed}, and did so without asking. The Council has been told. Do not do it again."
        ))
    }

    fn ask(&mut self, tool: &Tool, mut evidence: String) -> Question {
        evidence.truncate(evidence.floor_char_boundary(MAX_EVIDENCE));
        let file = |unit: Unit| {
            let deed = clip(&tool.describe(), 300);
            let mut request = Decision::new(Scope::new(Privilege::Tool, &deed), unit.party());
            // Two calls that read the same are still two questions.
            request.scope.revision = Some(request.id.to_string());
            request.question = Some(format!("{} asks to {deed}", unit.handle));
            request.evidence = Some(evidence);
            request
        };
        let filed = self
            .unit()
            .map(file)
            .and_then(|request| self.roster.hub.ok_or_warn(Decisions::of(self.roster).request(request)));
        self.questions.push(filed.map(|request| request.id));
        Question(self.questions.len() - 1)
    }

    fn verdict(&mut self, question: Question) -> Option<Verdict> {
        let decisions = Decisions::of(self.roster);
        let found = self
            .questions
            .get(question.0)
            .cloned()
            .flatten()
            .and_then(|id| decisions.require(id.as_str()).ok());
        let said = |words: &str| Some(Verdict::Deny(format!("[legion] {words}")));
        let Some(decision) = found else {
            return said("That was not done, since the Council could not be asked.");
        };
        let deed = &decision.scope.target;
        match (decision.state, &decision.words) {
            (State::Requested, _) => None,
            (State::Granted, _) => {
                self.roster.hub.ok_or_warn(decisions.take_up(std::slice::from_ref(&decision)));
                Some(Verdict::Allow)
            }
            (State::Answered, Some(words)) => {
                said(&format!("You asked to {deed}. The Council did not allow it, and said: {}", words.quote))
            }
            _ => said(&format!(
                "You asked to {deed}. The Council did not allow it. Do not look for another way to do it."
            )),
        }
    }

    fn withdraw(&mut self) {
        let decisions = Decisions::of(self.roster);
        let open = self.roster.hub.ok_or_warn(decisions.open()).unwrap_or_default();
        for request in
            open.iter().filter(|each| each.scope.action == Privilege::Tool && each.holder.id == self.id)
        {
            self.roster.hub.ok_or_warn(decisions.close(&request.id, State::Withdrawn, None));
        }
    }

    fn take_ring(&mut self) -> Option<String> {
        waiter::take_ring(self.roster, &self.id).ok()?
    }
}

/// What a hook of the harness behind `unit`'s agent does with `event`.
pub(super) fn from_hook(roster: Roster, unit: &Unit, origin: &Origin, event: &Event) -> Option<Reply> {
    match &event.moment {
        Moment::BeforeTool(_) if origin.mail_only => None,
        Moment::BeforeTool(tool) if peek(roster, unit, tool) == Some(Note::AllowedByDriver) => {
            take(roster, unit, tool);
            None
        }
        Moment::BeforeTool(tool) => {
            let denial = super::judge(roster, unit, origin, event, tool);
            leave(
                roster,
                unit,
                tool,
                if denial.is_some() { Note::DeniedByHook } else { Note::AllowedByHook },
            );
            denial
        }
        // Some agents keep their tokens, or a limit that they are sitting out, from the protocol.
        moment if matches!(moment, Moment::Used(_)) || event.limit.is_some() => {
            roster.hub.ok_or_warn(driver::record_hook(roster, unit, event, false));
            None
        }
        _ => None,
    }
}

/// A hook and the protocol need not give a call the same id, but they agree on what it does.
fn note_file(roster: Roster, unit: &Unit, tool: &Tool) -> std::path::PathBuf {
    roster.file(&unit.id, NOTES).join(digest(tool.describe()))
}

fn leave(roster: Roster, unit: &Unit, tool: &Tool, note: Note) {
    roster.hub.ok_or_warn(Pointer::at(note_file(roster, unit, tool)).put(note.word()));
}

fn peek(roster: Roster, unit: &Unit, tool: &Tool) -> Option<Note> {
    Note::from_word(&Pointer::at(note_file(roster, unit, tool)).get::<String>()?)
}

fn take(roster: Roster, unit: &Unit, tool: &Tool) -> Option<Note> {
    let note = peek(roster, unit, tool)?;
    roster.hub.ok_or_warn(files::remove(&note_file(roster, unit, tool)));
    Some(note)
}
