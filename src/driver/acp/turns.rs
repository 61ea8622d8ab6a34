//! One prompt after another: the brief first, and then whatever there is to say.

use std::convert::Infallible;

use agent_client_protocol_schema::v1::{
    AGENT_METHOD_NAMES, ContentBlock, PromptRequest, PromptResponse, StopReason, TextContent,
};

use super::End;
use super::calls::Calls;
use super::session::Session;
use crate::driver::control;
use crate::harness::{self, Limit, Moment, Reply};
use crate::unit::events::Event;

/// Why a turn starts.
enum Cause {
    /// Somebody has this to say.
    Words(String),
    /// There is mail. The line is said only if none of it can be shown.
    Ring(String),
    /// The turn before may not end yet, for this reason.
    Held(String),
}

impl Session<'_> {
    /// Goes on until the agent or its session ends.
    pub fn converse(&mut self) -> Result<Infallible, End> {
        self.notes.extend(
            self.config.instructions.iter().map(|text| format!("Your standing instructions:\n\n{text}")),
        );
        let mut next = self.config.prompt.clone().map(Cause::Words);
        loop {
            let cause = next.take().map_or_else(|| self.rest(), Ok)?;
            let held = matches!(cause, Cause::Held(_));
            let prompt = self.compose(cause);
            if self.take_turn(prompt)? && self.stopping.is_none() {
                next = self.hold(held).map(Cause::Held);
            }
            if next.is_none() {
                self.show_activity();
            }
        }
    }

    /// Waits for a reason to start a turn.
    fn rest(&mut self) -> Result<Cause, End> {
        loop {
            self.listen()?;
            let said = control::take_line(self.roster, &self.unit.id).map(Cause::Words);
            if let Some(cause) = said.or_else(|| self.overseer.take_ring().map(Cause::Ring)) {
                return Ok(cause);
            }
        }
    }

    fn compose(&mut self, cause: Cause) -> String {
        let context = match (&cause, self.overseer.tell(&harness::Event::at(Moment::Prompt))) {
            (_, Some(Reply::Context(context))) => Some(context),
            (Cause::Ring(line), _) => Some(line.clone()),
            _ => None,
        };
        let lead = match cause {
            Cause::Words(text) | Cause::Held(text) => Some(text),
            Cause::Ring(_) => None,
        };
        let parts = lead.into_iter().chain(self.notes.drain(..)).chain(context);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    /// Returns false if the turn ended at a limit.
    fn take_turn(&mut self, prompt: String) -> Result<bool, End> {
        self.display.prompt(&prompt);
        self.in_turn = true;
        self.show_activity();
        let method = AGENT_METHOD_NAMES.session_prompt;
        let request = PromptRequest::new(self.id.clone(), vec![ContentBlock::Text(TextContent::new(prompt))]);
        let outcome = self.request(method, request)?;
        (self.in_turn, self.calls) = (false, Calls::default());
        self.drop_questions();
        match outcome {
            // An answer that we cannot read still ends the turn.
            Ok(answer) => {
                let answer = serde_json::from_value::<PromptResponse>(answer).ok();
                if let Some(reason) = answer
                    .as_ref()
                    .map(|answer| answer.stop_reason)
                    .filter(|reason| *reason != StopReason::EndTurn)
                {
                    self.display.note(format_args!("the turn ended as {}", serde_json::json!(reason)));
                }
                self.report_usage(answer.and_then(|answer| answer.usage));
                Ok(self.said_limit.take().inspect(|limit| self.meet(*limit)).is_none())
            }
            Err(_) if self.stopping.is_some() => Err(End::Stopped),
            Err(error) => {
                let limit = self.limit_in(&error).ok_or_else(|| super::refusal(method, &error))?;
                self.report_usage(None);
                self.meet(limit);
                Ok(false)
            }
        }
    }

    fn meet(&mut self, limit: Limit) {
        self.display.note(format_args!("it hit {limit}"));
        self.emit(Event::Limit(limit));
    }

    /// Why the agent should go on, now that it has ended a turn. Our notes hold a turn only once,
    /// or an agent that is refused one thing again and again would never come to rest.
    fn hold(&mut self, held: bool) -> Option<String> {
        match self.overseer.tell(&harness::Event::at(Moment::Stop { held })) {
            Some(Reply::Continue(reason)) => Some(reason),
            _ => (!held && !self.notes.is_empty()).then(String::new),
        }
    }
}
