//! The interview: rounds of questions that an orchestrator puts to the Council before a governed run.
//!
//! A round is a request like any other, so `fleet needs` shows it and an agent cannot invent its answer.

use super::{Decision, DecisionError, Decisions, Privilege, Scope, State};
use crate::hub::HubError;
use crate::unit::Party;
use crate::unit::caller::Caller;

const TARGET: &str = "interview";

/// How many rounds `plan-govern` wants answered.
pub const ROUNDS: usize = 2;

impl Decisions<'_> {
    /// The rounds that wait for an answer.
    pub fn open_rounds(&self) -> Result<Vec<Decision>, HubError> {
        Ok(self.open()?.into_iter().filter(is_round).collect())
    }

    /// The rounds of `asker` that have an answer, and that no run has taken up.
    pub fn answered_rounds(&self, asker: &Party) -> Result<Vec<Decision>, HubError> {
        let is_answered = |each: &Decision| {
            each.holder.id == asker.id && matches!(each.state, State::Answered | State::Granted)
        };
        Ok(self.all()?.into_iter().filter(is_round).filter(is_answered).collect())
    }

    /// Opens a round. One that is still open is returned in its place.
    pub fn ask(&self, asker: Party, questions: &[String]) -> Result<Decision, HubError> {
        self.request(Decision {
            question: Some(questions.join("\n")),
            ..Decision::new(Scope::new(Privilege::Ruling, TARGET), asker)
        })
    }

    /// Answers `round`. An agent must be quoting its user.
    pub fn reply(&self, caller: &Caller, round: &Decision, answer: &str) -> Result<Decision, DecisionError> {
        self.answer(&round.id, State::Answered, self.words(caller, &round.scope, answer, "gov answer")?)
    }
}

fn is_round(decision: &Decision) -> bool {
    decision.scope.action == Privilege::Ruling && decision.scope.target == TARGET
}
