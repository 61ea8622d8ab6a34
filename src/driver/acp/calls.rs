//! An agent's tool calls, pieced together from its updates and put in the terms that hooks use.

use std::collections::{HashMap, HashSet};

use agent_client_protocol_schema::v1::{
    self as acp, ContentBlock, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate,
};
use serde_json::{Value, json};

use crate::base::text::command_line;
use crate::driver::ToolKind;
use crate::harness::{Event, Harness, Moment, Tool, ToolUse};

/// How much of the end of a command's streamed output is kept.
const KEPT_OUTPUT: usize = 64 << 10;

/// The calls of one turn.
#[derive(Default)]
pub struct Calls {
    open: HashMap<ToolCallId, Call>,
    /// An agent may report one end several times.
    ended: HashSet<ToolCallId>,
}

/// All that has been said of one call.
pub struct Call {
    told: ToolCall,
    /// Output that came in pieces, by an extension that several adapters share.
    streamed: String,
    meta: Value,
    /// The command among the arguments, where those were given as its content. Its result takes their place.
    announced: Option<String>,
    pub stage: Stage,
    pub shown: bool,
}

/// How far we have dealt with a call.
#[derive(Clone, PartialEq)]
pub enum Stage {
    Unasked,
    /// It was judged as this.
    Asked(Tool),
    Refused,
}

impl Calls {
    /// Takes in an update, and returns its call unless that has ended before.
    pub fn update(
        &mut self,
        ToolCallUpdate { tool_call_id: id, fields, meta, .. }: ToolCallUpdate,
    ) -> Option<&mut Call> {
        if self.ended.contains(&id) {
            return None;
        }
        let call = self.open.entry(id.clone()).or_insert_with(|| Call {
            told: ToolCall::new(id, ""),
            streamed: String::new(),
            meta: Value::Null,
            announced: None,
            stage: Stage::Unasked,
            shown: false,
        });
        call.told.update(fields);
        if !matches!(call.told.status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            let announced = call.texts().find_map(|text| command_among(&serde_json::from_str(text).ok()?));
            call.announced = announced.or(call.announced.take());
        }
        if let Some(meta) = meta {
            call.meta = meta.into();
            let pieces =
                ["terminal_output", "terminal_output_delta"].map(|key| call.meta[key]["data"].as_str());
            call.streamed.extend(pieces.into_iter().flatten());
            call.streamed
                .drain(..call.streamed.floor_char_boundary(call.streamed.len().saturating_sub(KEPT_OUTPUT)));
        }
        Some(call)
    }

    /// Has `id` stand for a new call, if an earlier one with that id has ended.
    pub fn reopen(&mut self, id: &ToolCallId) {
        self.ended.remove(id);
    }

    pub fn get(&mut self, id: &ToolCallId) -> Option<&mut Call> {
        self.open.get_mut(id)
    }

    /// The call, once, if it has just ended.
    pub fn take_ended(&mut self, id: &ToolCallId) -> Option<Call> {
        let has_ended =
            matches!(self.open.get(id)?.told.status, ToolCallStatus::Completed | ToolCallStatus::Failed);
        if has_ended && self.ended.insert(id.clone()) { self.open.remove(id) } else { None }
    }

    pub fn any_open(&self) -> bool {
        self.open.values().any(|call| call.stage != Stage::Refused)
    }
}

impl Call {
    pub fn kind(&self) -> ToolKind {
        match self.told.kind {
            acp::ToolKind::Read => ToolKind::Read,
            acp::ToolKind::Search => ToolKind::Search,
            acp::ToolKind::Think => ToolKind::Think,
            acp::ToolKind::Edit => ToolKind::Edit,
            acp::ToolKind::Delete => ToolKind::Delete,
            acp::ToolKind::Move => ToolKind::Move,
            acp::ToolKind::Execute => ToolKind::Execute,
            acp::ToolKind::Fetch => ToolKind::Fetch,
            acp::ToolKind::SwitchMode => ToolKind::SwitchMode,
            _ => ToolKind::Other,
        }
    }

    /// Until it is under way, an agent may still be writing its arguments.
    pub fn is_under_way(&self) -> bool {
        self.told.status != ToolCallStatus::Pending
    }

    /// A call with a command is that command, whatever kind the agent says it is of.
    pub fn tool(&self) -> Tool {
        match (self.kind(), self.command()) {
            (ToolKind::Edit | ToolKind::Delete | ToolKind::Move, _) => Tool::Edit(self.paths()),
            (_, Some(command)) => Tool::Shell(command),
            (ToolKind::Execute, None) => Tool::Shell(self.told.title.clone()),
            (_, None) => Tool::Other(self.told.title.clone()),
        }
    }

    /// Whether it runs a command, of which it has told nothing but a title such as `Bash`.
    pub fn hides_its_command(&self) -> bool {
        self.kind() == ToolKind::Execute && self.command().is_none() && !self.told.title.trim().contains(' ')
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.told.content.iter().filter_map(|part| match part {
            ToolCallContent::Content(acp::Content { content: ContentBlock::Text(block), .. }) => {
                Some(block.text.as_str())
            }
            _ => None,
        })
    }

    /// What it gave back.
    pub fn result(&self) -> String {
        match (&self.told.raw_output, self.texts().collect::<Vec<_>>().join("\n")) {
            _ if !self.streamed.is_empty() => self.streamed.clone(),
            (Some(Value::String(raw)), _) => raw.clone(),
            (Some(raw), said) if said.is_empty() => raw.to_string(),
            (_, said) => said,
        }
    }

    /// Its arguments, with the command or the path where hooks would have them.
    pub fn arguments(&self) -> Value {
        let diffs = || {
            self.told
                .content
                .iter()
                .filter(|part| matches!(part, ToolCallContent::Diff(_)))
                .collect::<Vec<_>>()
        };
        let given = self.told.raw_input.clone().filter(Value::is_object);
        let mut arguments = given.unwrap_or_else(|| json!({"title": self.told.title, "diffs": diffs()}));
        match (self.tool(), self.paths().first()) {
            (Tool::Shell(command), _) => arguments["command"] = command.into(),
            (_, Some(path)) => arguments["path"] = path.as_str().into(),
            (_, None) => {}
        }
        arguments
    }

    /// The event of a hook before this call.
    pub fn before(&self) -> Event {
        self.event(Moment::BeforeTool(self.tool()), String::new(), None)
    }

    /// The event of a hook after it. `harness` is what is behind the agent.
    pub fn after(&self, harness: Harness) -> Event {
        let output = self.told.raw_output.as_ref().unwrap_or(&Value::Null);
        let failed = self.told.status == ToolCallStatus::Failed;
        let said = [&self.meta["terminal_exit"]["exit_code"], &output["exit_code"], &output["exitCode"]]
            .into_iter()
            .find_map(Value::as_i64);
        let code = said
            .or(failed.then_some(1))
            .or_else(|| harness.dialect().acp_exit_code(&self.arguments(), output));
        self.event(Moment::AfterTool(self.tool()), self.result(), code.and_then(|code| code.try_into().ok()))
    }

    /// A call that failed may have been refused by the agent's own rules.
    pub fn surely_ran(&self) -> bool {
        self.told.status == ToolCallStatus::Completed
    }

    fn event(&self, moment: Moment, result: String, exit: Option<i32>) -> Event {
        let args = self.arguments();
        let name = self.told.name.clone().unwrap_or_else(|| self.kind().to_string());
        Event {
            // Nothing can be said to the agent in mid-turn, so no mail may be marked as shown.
            heard: false,
            call: Some(self.told.tool_call_id.to_string()),
            workdir: crate::harness::workdir(&args),
            used: Some(ToolUse { name, args, result, exit }),
            ..Event::at(moment)
        }
    }

    fn command(&self) -> Option<String> {
        self.told.raw_input.as_ref().and_then(command_among).or_else(|| self.announced.clone())
    }

    fn paths(&self) -> Vec<String> {
        let changed = self.told.content.iter().filter_map(|part| match part {
            ToolCallContent::Diff(diff) => Some(&diff.path),
            _ => None,
        });
        let places = changed.chain(self.told.locations.iter().map(|place| &place.path));
        let mut paths: Vec<String> = places.map(|path| path.to_string_lossy().into_owned()).collect();
        paths.sort();
        paths.dedup();
        if paths.is_empty() && self.kind() == ToolKind::Edit {
            paths.push(self.told.title.clone());
        }
        paths
    }
}

fn command_among(arguments: &Value) -> Option<String> {
    match arguments.get("command").or(arguments.get("cmd"))? {
        Value::String(line) => Some(line.clone()),
        Value::Array(words) => {
            Some(command_line(&words.iter().filter_map(Value::as_str).collect::<Vec<_>>()))
        }
        _ => None,
    }
}
