//! Answering an agent that asks before it uses a tool: the guard first, then its role, then the Council.

use agent_client_protocol_schema::v1::PermissionOptionKind::{
    AllowAlways, AllowOnce, RejectAlways, RejectOnce,
};
use agent_client_protocol_schema::v1::{
    PermissionOption, PermissionOptionKind, RequestId, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, ToolCallId,
};

use super::calls::Stage;
use super::session::Session;
use crate::driver::{Question, Verdict};
use crate::harness::{Reply, Tool};
use crate::unit::events::Event;

/// The most questions that one agent may have before the Council at once.
const MOST_PENDING: usize = 16;

/// A request that waits for the Council.
pub struct Pending {
    pub tool: Tool,
    question: Question,
    request: Request,
}

struct Request {
    id: RequestId,
    call: ToolCallId,
    options: Vec<PermissionOption>,
}

impl Session<'_> {
    /// Answers a request now, or else puts it to the Council.
    pub fn consider(&mut self, id: RequestId, asked: RequestPermissionRequest) {
        let request = Request { id, call: asked.tool_call.tool_call_id.clone(), options: asked.options };
        self.calls.reopen(&request.call);
        let (Some(call), None) = (self.calls.update(asked.tool_call), self.stopping) else {
            return self.choose(request, &[]);
        };
        let (tool, kind, event, evidence) =
            (call.tool(), call.kind(), call.before(), format!("{:#}", call.arguments()));
        if !std::mem::replace(&mut call.shown, true) {
            self.display.call(&tool);
        }
        call.stage = Stage::Asked(tool.clone());
        if call.hides_its_command() {
            self.display.note(
                "warning: it does not say what command this is, so the guard can judge that only afterwards",
            );
        }
        match self.overseer.tell(&event) {
            Some(Reply::Deny(why)) => self.answer(request, Verdict::Deny(why)),
            _ if self.config.allow.contains(&kind) => self.answer(request, Verdict::Allow),
            _ if self.pending.len() >= MOST_PENDING => {
                self.answer(
                    request,
                    Verdict::Deny("[legion] Too many of your requests wait for the Council.".into()),
                );
            }
            _ => {
                self.display.note(format_args!(
                    "`{kind}` is not in its allow list, so it waits for the Council: fleet needs"
                ));
                let question = self.overseer.ask(&tool, evidence);
                self.pending.push(Pending { tool, question, request });
                self.show_activity();
            }
        }
    }

    /// Passes on the answers that the Council has given.
    pub fn collect_verdicts(&mut self) {
        let before = self.pending.len();
        for pending in std::mem::take(&mut self.pending) {
            match self.overseer.verdict(pending.question) {
                Some(verdict) => self.answer(pending.request, verdict),
                None => self.pending.push(pending),
            }
        }
        if self.pending.len() < before {
            self.show_activity();
        }
    }

    /// Ends every request that is still open, as the protocol demands of a client that cancels.
    pub fn drop_questions(&mut self) {
        if !self.pending.is_empty() {
            self.overseer.withdraw();
            for pending in std::mem::take(&mut self.pending) {
                self.choose(pending.request, &[]);
            }
        }
    }

    /// An answer has no room for a reason, so that goes with the next prompt.
    fn answer(&mut self, request: Request, verdict: Verdict) {
        let Verdict::Deny(why) = verdict else { return self.choose(request, &[AllowOnce, AllowAlways]) };
        if let Some(call) = self.calls.get(&request.call) {
            call.stage = Stage::Refused;
            let name = call.tool().name();
            self.emit(Event::Refused { name });
        }
        self.display.note(&why);
        self.note(why);
        self.choose(request, &[RejectOnce, RejectAlways]);
    }

    /// Picks the first of `kinds` that is on offer. With none, the request is cancelled.
    fn choose(&self, request: Request, kinds: &[PermissionOptionKind]) {
        let offered =
            kinds.iter().find_map(|kind| request.options.iter().find(|option| option.kind == *kind));
        let outcome = offered.map_or(RequestPermissionOutcome::Cancelled, |option| {
            RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
        });
        self.link.respond(request.id, Ok(RequestPermissionResponse::new(outcome)));
    }
}
