//! What a unit's driver has seen its harness do: `units/<id>/events.jsonl`.
//!
//! The launcher and any number of hooks append to it, each line in one write, with no lock and no
//! sync. A line that is torn or not understood costs only itself. [`Progress`] is a fold over the end
//! of the file, and [`usage`](super::usage) one over all of it.

use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::FileExt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::activity::Activity;
use super::{Roster, UnitId};
use crate::base::text::clip;
use crate::base::time::Time;
use crate::harness::transcript::Cursor;
use crate::harness::{HarnessName, Limit, Usage};
use crate::hub::{HubError, IoContext, files};

const FILE: &str = "events.jsonl";
/// How much of the end is read first. It nearly always holds all that [`Progress`] needs.
const TAIL: u64 = 16 << 10;

/// One line of the file.
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub at: Time,
    /// For a copy: the hub that it comes from, and how many of that hub's events there have been with this one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copied: Option<(u64, usize)>,
    #[serde(flatten)]
    pub event: Event,
}

/// What happened, in our words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// Its command is started, for the first time or again, and asked for this model.
    Launched {
        model: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        harness: Option<HarnessName>,
    },
    /// It can take a prompt, and has had none.
    Ready,
    TurnStarted,
    /// Its model has said or done something, so no limit is in the way.
    Answered,
    Waiting(Wait),
    /// The wait is over, and the same turn goes on.
    Resumed,
    TurnEnded {
        interrupted: bool,
    },
    Usage(Report),
    Limit(Limit),
    /// It was not allowed to use this program or tool.
    Refused {
        name: String,
    },
    /// Its launcher has run its checks, which took so long.
    Checked {
        span: Duration,
    },
    /// Its command exited while they ran.
    LeftChecks,
    /// Its driver has given up on it.
    Failed(ProtocolFault),
    /// With no code if it was killed before its launcher could tell.
    Exited {
        code: Option<i32>,
    },
}

/// What a turn waits for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "on", rename_all = "camelCase")]
pub enum Wait {
    Permission { asks: String },
    Dialog { asks: String },
    Background,
}

/// Some usage, and who counted it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub source: Source,
    /// A later report with the same key takes this one's place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// For a transcript, how much of it this covers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cursor: Option<Cursor>,
    #[serde(flatten)]
    pub usage: Usage,
}

/// Where a count comes from. Both may count the same tokens, so their counts are compared and never added.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    /// What the harness told its driver. It is lost if the harness is killed first.
    Output,
    /// The harness's own record of each reply, which hooks lead to.
    Transcript,
}

/// How an agent broke the protocol. The text in these is the agent's, clipped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "fault", rename_all = "camelCase")]
pub enum ProtocolFault {
    /// It left its process, or closed its output, while it owed an answer.
    Crashed,
    Silent {
        seconds: u64,
    },
    Flooded,
    NotJson {
        line: String,
    },
    /// It sent JSON that is not the message that was due.
    BadMessage {
        method: String,
        cause: String,
    },
    /// It answered a request with an error.
    Refused {
        method: String,
        message: String,
    },
    Version {
        offered: String,
    },
}

/// Where the events of its latest launch leave a unit.
#[derive(Debug, Default, PartialEq)]
pub struct Progress {
    /// `None` until its harness has been heard from.
    pub activity: Option<Activity>,
    /// What it has met since its last turn started.
    pub limit: Option<Limit>,
    pub fault: Option<ProtocolFault>,
    pub left_checks: bool,
    pub exited: bool,
    /// Whether the fold reached back to the start of a launch or a turn.
    anchored: bool,
}

impl Progress {
    fn after(mut self, event: Event) -> Self {
        match event {
            Event::Launched { .. } => return Self { anchored: true, ..Self::default() },
            Event::TurnStarted => {
                return Self { activity: Some(Activity::Working), anchored: true, ..Self::default() };
            }
            Event::Resumed => self.activity = Some(Activity::Working),
            Event::Ready | Event::TurnEnded { interrupted: false } => self.activity = Some(Activity::Idle),
            Event::TurnEnded { interrupted: true } => self.activity = Some(Activity::Interrupted),
            Event::Waiting(Wait::Background) => self.activity = Some(Activity::Background),
            Event::Waiting(Wait::Permission { asks } | Wait::Dialog { asks }) => {
                self.activity = Some(Activity::Blocked(asks));
            }
            Event::Limit(limit) => self.limit = Some(limit),
            Event::Failed(fault) => self.fault = Some(fault),
            Event::Exited { .. } => self.exited = true,
            Event::LeftChecks => self.left_checks = true,
            Event::Usage(_) | Event::Answered | Event::Refused { .. } | Event::Checked { .. } => {}
        }
        self
    }

    /// The event that takes it to `next`, unless it is there already.
    pub fn step_to(&self, next: &Activity) -> Option<Event> {
        Some(match (&self.activity, next) {
            (Some(now), _) if now == next => return None,
            (Some(Activity::Blocked(_)), Activity::Working) => Event::Resumed,
            (_, Activity::Working) => Event::TurnStarted,
            (None, Activity::Idle) => Event::Ready,
            (_, Activity::Idle) => Event::TurnEnded { interrupted: false },
            (_, Activity::Interrupted) => Event::TurnEnded { interrupted: true },
            (_, Activity::Background) => Event::Waiting(Wait::Background),
            (_, Activity::Blocked(asks)) => Event::Waiting(Wait::Permission { asks: asks.clone() }),
        })
    }
}

impl Roster<'_> {
    /// Adds to the unit's events.
    pub fn emit(&self, id: &UnitId, event: Event) -> Result<(), HubError> {
        self.record(id, &Entry { at: Time::now(), copied: None, event })
    }

    /// Records an event that has its time already.
    pub fn record(&self, id: &UnitId, entry: &Entry) -> Result<(), HubError> {
        log::debug!("{id}: {:?}", entry.event);
        let (path, record) = (self.file(id, FILE), crate::hub::durable::to_json(entry)?);
        let append = || {
            let mut file = File::options().create(true).read(true).append(true).open(&path)?;
            let mut last = [b'\n'];
            if let Some(offset) = file.metadata()?.len().checked_sub(1) {
                file.read_exact_at(&mut last, offset)?;
            }
            // What a full disk or a crash left unfinished must not take this line with it.
            let mut line = if last == *b"\n" { Vec::new() } else { vec![b'\n'] };
            line.extend(&record);
            file.write_all(&line)
        };
        append().at("write", &path)
    }

    /// Emits whatever takes the unit to `activity`.
    pub fn emit_step(&self, id: &UnitId, activity: &Activity) -> Result<(), HubError> {
        self.folded(id).step_to(activity).map_or(Ok(()), |event| self.emit(id, event))
    }

    /// All of the unit's events, oldest first.
    pub fn events(&self, id: &UnitId) -> impl Iterator<Item = Event> + use<> {
        self.entries(id).map(|entry| entry.event)
    }

    /// Its events, each with its time.
    pub fn entries(&self, id: &UnitId) -> impl Iterator<Item = Entry> + use<> {
        let lines =
            File::open(self.file(id, FILE)).into_iter().flat_map(|file| BufReader::new(file).split(b'\n'));
        lines.map_while(Result::ok).filter_map(|line| serde_json::from_slice(&line).ok())
    }

    /// How many bytes its events take, which tells cheaply whether there are new ones.
    pub fn events_size(&self, id: &UnitId) -> u64 {
        self.file(id, FILE).metadata().map_or(0, |about| about.len())
    }

    /// When the last event was written.
    pub fn last_event_at(&self, id: &UnitId) -> Option<Time> {
        files::modified(&self.file(id, FILE))
    }

    /// Where the unit stands. One that an earlier release started may have only what its hooks last said.
    pub fn progress(&self, id: &UnitId) -> Progress {
        let folded = self.folded(id);
        Progress { activity: folded.activity.or_else(|| self.activity(id)), ..folded }
    }

    fn folded(&self, id: &UnitId) -> Progress {
        let end =
            File::open(self.file(id, FILE)).and_then(|file| files::tail(file, TAIL)).unwrap_or_default();
        let recent =
            end.lines().filter_map(|line| parse(line.as_bytes())).fold(Progress::default(), Progress::after);
        if recent.anchored || (end.len() as u64) < TAIL {
            return recent;
        }
        self.events(id).fold(Progress::default(), Progress::after)
    }
}

fn parse(line: &[u8]) -> Option<Event> {
    Some(serde_json::from_slice::<Entry>(line).ok()?.event)
}

/// To follow the agent's name.
impl fmt::Display for ProtocolFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Crashed => f.write_str("crashed: it exited without answering"),
            Self::Silent { seconds } => {
                let span = humantime::format_duration(Duration::from_secs(*seconds));
                write!(f, "hung: it said nothing for {span}")
            }
            Self::Flooded => f.write_str("flooded its output"),
            Self::NotJson { line } => write!(f, "wrote a line that is not JSON-RPC: {}", clip(line, 120)),
            Self::BadMessage { method, cause } => {
                write!(f, "broke the protocol at {}: {}", clip(method, 60), clip(cause, 200))
            }
            Self::Refused { method, message } => {
                write!(f, "answered {method} with an error: {}", clip(message, 300))
            }
            Self::Version { offered } => {
                write!(f, "speaks version {} of ACP, and we speak 1", clip(offered, 20))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::harness::LimitKind;
    use crate::hub::Hub;

    #[test]
    fn a_limit_outlasts_its_turn_any_amount_of_usage_and_a_torn_line_but_not_the_next_turn() {
        let (_dir, hub) = Hub::scratch();
        let (roster, id) = (Roster::of(&hub), UnitId::random());
        std::fs::create_dir_all(roster.file(&id, "")).unwrap();
        std::fs::write(roster.file(&id, FILE), "{\"event\": \"from the future\"}\n{\"at\":").unwrap();
        let limit = Limit::from(LimitKind::Rate);
        let used =
            Event::Usage(Report { source: Source::Output, key: None, cursor: None, usage: Usage::default() });
        let events = [Event::TurnStarted, Event::Limit(limit), Event::TurnEnded { interrupted: false }];
        for event in events.into_iter().chain(std::iter::repeat_n(used, 500)) {
            roster.emit(&id, event).unwrap();
        }
        assert_eq!(roster.events(&id).count(), 503);
        let progress = roster.progress(&id);
        assert_eq!((progress.activity, progress.limit), (Some(Activity::Idle), Some(limit)));
        roster.emit_step(&id, &Activity::Working).unwrap();
        assert_eq!(roster.progress(&id).limit, None);
    }
}
