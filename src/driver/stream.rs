//! Print mode: one turn, of which the harness tells in JSON lines. Its hooks fire as they do in a pane.

use std::io;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::process::Signal;

use super::display::Display;
use super::pipes::{Input, Pipes};
use super::{Child, Drive, Run, control, conversation};
use crate::harness::{Harness, Limit, Output, Tool};
use crate::unit::activity::Activity;
use crate::unit::events::{Event, Report, Source};
use crate::unit::{Roster, UnitId};

/// How many lines that are not JSON are kept, for the error that may end them.
const KEPT: usize = 8;

pub struct Stream;

impl Drive for Stream {
    fn suits(&self, harness: Harness, printing: bool) -> bool {
        printing && !harness.traits().json_output.is_empty()
    }

    fn connect(&self, command: &mut Command) {
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    }

    fn listens(&self) -> bool {
        true
    }

    fn run(&self, child: &mut Child, Run { roster, unit, out, variable, .. }: Run) -> io::Result<i32> {
        let harness = unit.harness.unwrap_or(Harness::Shell);
        let mut reader = Reader {
            roster,
            id: &unit.id,
            display: Display::new(out),
            working: false,
            conversation: None,
            last_call: None,
            plain: Vec::new(),
        };
        let (mut pipes, mut interrupted) = (Pipes::of(child), false);
        let code = loop {
            match pipes.next() {
                Input::Line(line) => reader.read(harness, line),
                Input::Aside(line) => reader.pass(line),
                Input::Tick if !interrupted && control::must_stop(roster, &unit.id) => {
                    interrupted = true;
                    // Some report what the turn has used when they are interrupted, and none when it is killed.
                    pipes.child.signal(Signal::INT);
                }
                Input::Tick | Input::Overlong | Input::Closed => {}
                Input::Exited(code) => break code?,
            }
        };
        reader.finish(code, interrupted);
        reader.read_transcript(harness, variable, code != 0 && !interrupted);
        Ok(code)
    }
}

struct Reader<'a> {
    roster: Roster<'a>,
    id: &'a UnitId,
    display: Display<'a>,
    working: bool,
    conversation: Option<String>,
    last_call: Option<Tool>,
    /// The last lines that were not JSON: all there is, if the user chose another format.
    plain: Vec<String>,
}

impl Reader<'_> {
    fn read(&mut self, harness: Harness, line: String) {
        match serde_json::from_str(&line) {
            Ok(object @ serde_json::Value::Object(_)) => {
                self.conversation =
                    self.conversation.take().or(harness.dialect().conversation(&object).map(str::to_owned));
                for output in harness.dialect().output(&object) {
                    self.take(output);
                }
            }
            _ => self.pass(line),
        }
    }

    fn pass(&mut self, line: String) {
        self.display.line(&line);
        self.plain.drain(..self.plain.len().saturating_sub(KEPT));
        self.plain.push(line);
    }

    fn take(&mut self, output: Output) {
        if !self.working && matches!(output, Output::Words(_) | Output::Call(_)) {
            self.working = true;
            self.step(&Activity::Working);
            if let Some(id) = &self.conversation {
                self.roster.hub.ok_or_warn(conversation::answered(self.roster, self.id, id, 0.0));
            }
            self.emit(Event::Answered);
        }
        match output {
            Output::Words(piece) => self.display.words(&piece),
            Output::Call(tool) => self.display.call(self.last_call.insert(tool)),
            Output::Refused(tool) => {
                let name = tool.or(self.last_call.take()).map(|tool| tool.name()).unwrap_or_default();
                self.emit(Event::Refused { name });
            }
            Output::Result(text) => self.display.result(&text),
            Output::Notice(text) => self.display.line(&text),
            Output::Usage(usage) => {
                self.emit(Event::Usage(Report { source: Source::Output, key: None, cursor: None, usage }))
            }
            // Under one key, this takes the place of what the conversation's earlier launches reported.
            Output::Total(usage) => {
                let key = self.conversation.clone();
                self.emit(Event::Usage(Report { source: Source::Output, key, cursor: None, usage }))
            }
            Output::Limit(limit) => {
                self.working = false;
                self.display.note(format_args!("it hit {limit}"));
                self.step(&Activity::Idle);
                self.emit(Event::Limit(limit));
            }
        }
    }

    fn finish(&mut self, code: i32, interrupted: bool) {
        let unexplained = code != 0 && self.roster.progress(self.id).limit.is_none();
        if unexplained && let Some(limit) = Limit::ending(&self.plain.join("\n")) {
            self.take(Output::Limit(limit));
        }
        if self.working {
            self.step(&if interrupted { Activity::Interrupted } else { Activity::Idle });
        }
    }

    /// The output leaves out subagents' tokens, and may give a limit or its end only in words. With its hooks
    /// skipped, nothing has named the transcript that has those.
    fn read_transcript(
        &self,
        harness: Harness,
        variable: &dyn Fn(&str) -> Option<PathBuf>,
        has_failed: bool,
    ) {
        let Some(file) =
            self.conversation.as_ref().and_then(|id| harness.dialect().find_transcript(id, variable))
        else {
            return;
        };
        self.roster.hub.ok_or_warn(self.roster.note_transcript(self.id, &file));
        let says_more = |recorded: &Limit| match self.roster.progress(self.id).limit {
            Some(known) => known.resets_at.is_none() && recorded.resets_at.is_some(),
            None => has_failed,
        };
        if let Some(limit) = harness.dialect().recorded_limit(&file).filter(says_more) {
            self.emit(Event::Limit(limit));
        }
    }

    fn step(&self, activity: &Activity) {
        self.roster.hub.ok_or_warn(self.roster.emit_step(self.id, activity));
    }

    fn emit(&self, event: Event) {
        self.roster.hub.ok_or_warn(self.roster.emit(self.id, event));
    }
}
