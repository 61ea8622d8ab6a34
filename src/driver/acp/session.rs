//! Waiting on an agent, and dealing with all that it says meanwhile.

use std::time::{Duration, Instant};

use agent_client_protocol_schema::v1::{
    self as acp, AGENT_METHOD_NAMES, CLIENT_METHOD_NAMES, CancelNotification, ContentBlock, Error, ErrorCode,
    RequestId, SessionId, SessionNotification, SessionUpdate, ToolCallUpdate,
};
use serde::Serialize;
use serde_json::Value;

use super::End;
use super::calls::{Call, Calls, Stage};
use super::link::{Answer, Incoming, Link};
use super::permission::Pending;
use crate::driver::display::Display;
use crate::driver::{DriverConfig, Overseer, Run, control, conversation};
use crate::harness::{Habits, Harness, Limit, LimitKind, Reply, Usage};
use crate::hub::settings::Settings;
use crate::unit::activity::Activity;
use crate::unit::events::{Event, ProtocolFault, Report, Source};
use crate::unit::{Roster, Unit};

/// How long an agent may take to answer anything but a prompt. It may have to be downloaded first.
const STARTUP: Duration = Duration::from_secs(180);
/// How long it gets to end a turn that we have cancelled in order to stop it.
const CANCELLING: Duration = Duration::from_secs(2);
/// How long it must be quiet for its replay of an earlier session to be over.
const REPLAY: Duration = Duration::from_millis(500);
/// How many things are kept to be said with the next prompt.
const NOTES: usize = 8;

/// One session with an agent, from the handshake to its end.
pub struct Session<'a> {
    pub link: Link<'a>,
    pub roster: Roster<'a>,
    pub unit: &'a Unit,
    pub config: &'a DriverConfig,
    pub overseer: &'a mut dyn Overseer,
    pub display: Display<'a>,
    /// What is behind the agent, if we know its dialect.
    pub harness: Harness,
    pub habits: Habits,
    /// The limit that its last words told of, if it is one that tells of errors in that way.
    pub said_limit: Option<Limit>,
    /// The key under which its totals are reported, if it gives totals.
    totals: Option<String>,
    pub id: SessionId,
    /// The model that it says it uses.
    pub model: Option<String>,
    pub in_turn: bool,
    /// Whether what it says is the history of the session, which has been dealt with once.
    pub replaying: bool,
    /// Whether the model has been heard from in this launch.
    answered: bool,
    pub calls: Calls,
    pub pending: Vec<Pending>,
    /// What is to be said with the next prompt, since nothing can be in mid-turn.
    pub notes: Vec<String>,
    /// Whether we have been asked to stop.
    pub stopping: Option<Instant>,
    heard: Instant,
    silence: Duration,
    /// What the session has cost, and how much of that has been emitted.
    cost: (Option<f64>, f64),
    /// The `_meta` of the last usage update.
    usage_meta: Value,
}

impl<'a> Session<'a> {
    pub fn new(link: Link<'a>, Run { roster, unit, config, out, overseer, .. }: Run<'a>) -> Self {
        Self {
            link,
            roster,
            unit,
            config,
            overseer,
            display: Display::new(out),
            harness: Harness::Acp,
            habits: Habits::default(),
            said_limit: None,
            totals: None,
            id: SessionId::new(""),
            model: None,
            in_turn: false,
            replaying: false,
            answered: false,
            calls: Calls::default(),
            pending: Vec::new(),
            notes: Vec::new(),
            stopping: None,
            heard: Instant::now(),
            silence: Settings::salvage(roster.hub, unit.repository()).run_silence,
            cost: (None, conversation::kept(roster, &unit.id).map_or(0.0, |kept| kept.cost_usd)),
            usage_meta: Value::Null,
        }
    }

    /// Sends a request, and waits for the agent's answer.
    pub fn request(&mut self, method: &str, params: impl Serialize) -> Result<Answer, End> {
        let asked = self.link.request(method, params);
        let patience = if self.in_turn { self.silence } else { self.silence.min(STARTUP) };
        self.heard = Instant::now();
        loop {
            match self.listen() {
                Ok(Some((id, outcome))) if id == asked || id == RequestId::Null => return Ok(outcome),
                Ok(_) if self.calls.any_open() || !self.pending.is_empty() => self.heard = Instant::now(),
                Ok(_) if self.heard.elapsed() > patience => {
                    self.cancel();
                    return Err(ProtocolFault::Silent { seconds: patience.as_secs() }.into());
                }
                Ok(_) => {}
                Err(End::Left) => return Err(ProtocolFault::Crashed.into()),
                Err(end) => return Err(end),
            }
        }
    }

    /// Deals with one message or one quiet moment, and returns the message if it is a response.
    pub fn listen(&mut self) -> Result<Option<(RequestId, Answer)>, End> {
        let heard = self.link.hear(&mut self.display)?;
        if !matches!(heard, Incoming::Nothing) {
            self.heard = Instant::now();
        }
        match heard {
            Incoming::Response { id, outcome } => return Ok(Some((id, outcome))),
            Incoming::Request { id, method, params }
                if method == CLIENT_METHOD_NAMES.session_request_permission =>
            {
                match serde_json::from_value(params) {
                    Ok(request) => self.consider(id, request),
                    Err(cause) => {
                        return Err(ProtocolFault::BadMessage { method, cause: cause.to_string() }.into());
                    }
                }
            }
            Incoming::Request { id, .. } => self.link.respond::<()>(id, Err(Error::method_not_found())),
            Incoming::Notification { method, params } if method == CLIENT_METHOD_NAMES.session_update => {
                // An update that we cannot read is from a later version, and may be passed over.
                if !self.replaying
                    && let Ok(SessionNotification { update, .. }) = serde_json::from_value(params)
                {
                    self.follow(update);
                }
            }
            Incoming::Notification { .. } => {}
            Incoming::Gone if self.stopping.is_some() => return Err(End::Stopped),
            Incoming::Gone => return Err(End::Left),
            Incoming::Nothing => self.look_around()?,
        }
        Ok(None)
    }

    /// Waits out the history of a session that was loaded, which some agents send after their answer.
    pub fn skip_replay(&mut self) -> Result<(), End> {
        let start = Instant::now();
        while self.heard.elapsed() < REPLAY && start.elapsed() < STARTUP {
            self.listen()?;
        }
        self.replaying = false;
        Ok(())
    }

    /// Asks the agent to end its turn, if it is in one.
    pub fn cancel(&mut self) {
        if self.in_turn {
            self.link.notify(AGENT_METHOD_NAMES.session_cancel, CancelNotification::new(self.id.clone()));
        }
        self.drop_questions();
    }

    /// The limit that `error` reports, if it is one.
    pub fn limit_in(&self, error: &Error) -> Option<Limit> {
        let data = error.data.as_ref().unwrap_or(&Value::Null);
        let in_dialect =
            |harness: Harness| harness.dialect().acp_limit(&error.message, data, &self.usage_meta);
        // An agent that we do not know may be a fork of one that we do, or pass on the same API's errors.
        let known = if self.harness == Harness::Acp {
            Harness::agents().chain([Harness::Acp]).find_map(in_dialect)
        } else {
            in_dialect(self.harness)
        };
        known.or_else(|| match error.code {
            ErrorCode::AuthRequired => Some(LimitKind::SignIn.into()),
            ErrorCode::Other(status) => LimitKind::of_status(status.into()).map(Limit::from),
            _ => None,
        })
    }

    /// Emits a turn's tokens, with whatever the session has cost since the last time.
    pub fn report_usage(&mut self, turn: Option<acp::Usage>) {
        let (total, emitted) = self.cost;
        if turn.is_none() && total <= Some(emitted) {
            return;
        }
        self.cost.1 = total.map_or(emitted, |total| total.max(emitted));
        let was_answered = self.cost.1 > emitted || turn.as_ref().is_some_and(|turn| turn.output_tokens > 0);
        let cost_usd = total.map(|_| self.cost.1 - emitted);
        let mut turn = turn.map(tokens);
        if let Some(total) = turn.take_if(|_| self.habits.gives_totals) {
            let key = self.key_of_totals(&total);
            self.emit_usage(Some(key), total);
        }
        if turn.is_some() || cost_usd.is_some() {
            self.emit_usage(None, Usage { cost_usd, ..turn.unwrap_or_default() });
        }
        self.answered |= was_answered;
        if self.answered {
            self.keep_conversation();
        }
    }

    fn emit_usage(&self, key: Option<String>, usage: Usage) {
        let usage = Usage { model: self.model.clone(), ..usage };
        self.emit(Event::Usage(Report { source: Source::Output, key, cursor: None, usage }));
    }

    /// A `total` takes the place of the last one, unless the session is new or was resumed and counts from nothing.
    fn key_of_totals(&mut self, total: &Usage) -> String {
        let earlier = || {
            let reports = self.roster.events(&self.unit.id).filter_map(|event| match event {
                Event::Usage(report) if report.source == Source::Output && report.key.is_some() => {
                    Some(report)
                }
                _ => None,
            });
            reports
                .last()
                .filter(|last| self.config.resumes.is_some() && last.usage.tokens() < total.tokens())?
                .key
        };
        let key = self
            .totals
            .clone()
            .or_else(earlier)
            .unwrap_or_else(|| format!("{:x}", crate::base::name::random()));
        self.totals.insert(key).clone()
    }

    /// Keeps `note` for the next prompt.
    pub fn note(&mut self, note: String) {
        if self.notes.len() < NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Emits what the agent is doing now, if that has changed.
    pub fn show_activity(&self) {
        let activity = match self.pending.first() {
            Some(pending) => Activity::asking_for(&pending.tool),
            None if self.in_turn => Activity::Working,
            None if self.stopping.is_some() => Activity::Interrupted,
            None => Activity::Idle,
        };
        self.roster.touch(&self.unit.id, crate::base::time::Time::now());
        self.roster.hub.ok_or_warn(self.roster.set_activity(&self.unit.id, &activity));
    }

    pub fn emit(&self, event: Event) {
        self.roster.hub.ok_or_warn(self.roster.emit(&self.unit.id, event));
    }

    fn look_around(&mut self) -> Result<(), End> {
        if self.stopping.is_none() && control::must_stop(self.roster, &self.unit.id) {
            self.stopping = Some(Instant::now());
            self.cancel();
        }
        if self.stopping.is_some_and(|since| !self.in_turn || since.elapsed() > CANCELLING) {
            return Err(End::Stopped);
        }
        self.collect_verdicts();
        Ok(())
    }

    fn keep_conversation(&self) {
        self.roster.hub.ok_or_warn(conversation::answered(
            self.roster,
            &self.unit.id,
            &self.id.0,
            self.cost.1,
        ));
    }

    fn follow(&mut self, update: SessionUpdate) {
        // Words alone prove nothing, since an adapter may pass an error on as the agent's own.
        if self.in_turn
            && matches!(update, SessionUpdate::ToolCall(_))
            && !std::mem::replace(&mut self.answered, true)
        {
            self.keep_conversation();
            self.emit(Event::Answered);
        }
        match update {
            SessionUpdate::AgentMessageChunk(acp::ContentChunk {
                content: ContentBlock::Text(block),
                meta,
                ..
            }) => {
                let error = self.habits.error_prefix.and_then(|prefix| block.text.strip_prefix(prefix));
                self.said_limit = error
                    .and_then(|error| Harness::Acp.dialect().acp_limit(error, &Value::Null, &Value::Null));
                // Qwen Code tells the tokens of each reply here, and none at the end of a turn.
                let used = meta.and_then(|mut meta| serde_json::from_value(meta.remove("usage")?).ok());
                if let Some(used) = used.filter(|_| self.harness == Harness::Acp) {
                    self.emit_usage(None, tokens(used));
                }
                self.display.words(&block.text);
            }
            SessionUpdate::ToolCall(call) => {
                self.said_limit = None;
                self.calls.reopen(&call.tool_call_id);
                self.follow_call(call.into());
            }
            SessionUpdate::ToolCallUpdate(update) => self.follow_call(update),
            SessionUpdate::UsageUpdate(update) => {
                // An agent that has no price for its model says 0.
                let dollars = update.cost.filter(|cost| cost.currency == "USD" && cost.amount > 0.0);
                // Some count a resumed session's cost from nothing again.
                if self.cost.0.is_none() && dollars.as_ref().is_some_and(|cost| cost.amount < self.cost.1) {
                    self.cost.1 = 0.0;
                }
                self.cost.0 = dollars.map(|cost| cost.amount).or(self.cost.0);
                self.usage_meta = update.meta.map(Value::from).unwrap_or_default();
            }
            _ => {}
        }
    }

    fn follow_call(&mut self, update: ToolCallUpdate) {
        let id = update.tool_call_id.clone();
        let Some(call) = self.calls.update(update) else { return };
        if call.is_under_way() && !std::mem::replace(&mut call.shown, true) {
            self.display.call(&call.tool());
        }
        if let Some(call) = self.calls.take_ended(&id).filter(|call| call.stage != Stage::Refused) {
            self.conclude(&call);
        }
    }

    fn conclude(&mut self, call: &Call) {
        self.display.result(&call.result());
        // What was allowed may not be what was run, as when the arguments came after the answer.
        if call.stage != Stage::Asked(call.tool())
            && call.surely_ran()
            && let Some(rebuke) = self.overseer.review(&call.before())
        {
            self.display.note(&rebuke);
            self.note(rebuke);
            self.cancel();
        }
        if let Some(Reply::Context(advice)) = self.overseer.tell(&call.after(self.harness)) {
            self.note(advice);
        }
    }
}

/// Agents differ in whether cached and reasoning tokens are within the input and output, but not in the total.
fn tokens(turn: acp::Usage) -> Usage {
    let cached = [turn.cached_read_tokens, turn.cached_write_tokens]
        .into_iter()
        .flatten()
        .fold(0, u64::saturating_add);
    let room = turn.total_tokens.saturating_sub(turn.output_tokens).max(turn.input_tokens);
    let input = turn.input_tokens.saturating_add(cached).min(room);
    Usage {
        input_tokens: Some(input),
        cached_tokens: turn.cached_read_tokens,
        output_tokens: Some(turn.total_tokens.saturating_sub(input).max(turn.output_tokens)),
        ..Usage::default()
    }
}
