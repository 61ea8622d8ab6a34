//! Drivers: what stands between a unit's launcher and its harness.
//!
//! Each turns what the harness does into the unit's [events](crate::unit::events), which are all that
//! the layers above read. A driver runs in the launcher, so there is no daemon. What it needs of the
//! layers above, such as the guard and the mail, it asks of an [`Overseer`].

mod acp;
mod child;
mod control;
mod conversation;
mod display;
mod overseer;
mod pipes;
mod stream;
mod terminal;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;

pub use child::Child;
pub use control::{ask_to_stop, must_stop, say};
pub use conversation::resumable;
pub use display::NOTE_PREFIX;
pub use overseer::{Overseer, Question, Verdict};
use serde::{Deserialize, Serialize};
pub use terminal::{catch_up, record_hook};

use crate::base::name::{Word, implementations, words};
use crate::harness::Harness;
use crate::hub::HubError;
use crate::unit::events::Event;
use crate::unit::{Roster, Unit};

implementations! {
    /// A way to drive a harness. Of those that suit a unit, the last is used.
    #[derive(Default)]
    Driver,
    /// How it does that.
    fn behaviour() -> dyn Drive {
        #[default]
        Terminal = "terminal" in terminal,
        Stream = "stream" in stream,
        Acp = "acp" in acp,
    }
}

words! {
    /// What a tool does, as an ACP agent classes it.
    ToolKind {
        Read = "read",
        Search = "search",
        Think = "think",
        Edit = "edit",
        Delete = "delete",
        Move = "move",
        Execute = "execute",
        Fetch = "fetch",
        SwitchMode = "switch_mode",
        Other = "other",
    }
}

/// One driver's ways.
pub trait Drive: Sync {
    /// Whether it can drive `harness`, when that is `printing`: run by its own launch line, with no screen.
    fn suits(&self, harness: Harness, printing: bool) -> bool;

    /// Takes hold of those of the command's streams that it needs.
    fn connect(&self, _command: &mut Command) {}

    /// Whether the unit's log is just what its command printed.
    fn passes_output(&self) -> bool {
        false
    }

    /// Whether it heeds [`ask_to_stop`].
    fn listens(&self) -> bool {
        false
    }

    /// Sees the command to its end, and returns its exit code.
    fn run(&self, child: &mut Child, run: Run) -> io::Result<i32>;
}

/// How a unit is driven. It is stored with its launch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DriverConfig {
    pub kind: Driver,
    pub model: Option<String>,
    /// The conversation that it goes on with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumes: Option<String>,
    /// This and the rest are for an agent that is told them in a session, and not on its command line.
    pub effort: Option<String>,
    /// Its first turn.
    pub prompt: Option<String>,
    /// Its standing instructions, which go with its first prompt.
    pub instructions: Option<String>,
    /// What it may do without the Council.
    pub allow: Vec<ToolKind>,
    /// What it must be able to write, outside its directory, in order to send mail and commit.
    pub writable: Vec<PathBuf>,
}

/// One launch of a unit, as its driver sees it.
pub struct Run<'a> {
    pub roster: Roster<'a>,
    pub unit: &'a Unit,
    pub config: &'a DriverConfig,
    /// The unit's pane, or its log.
    pub out: &'a mut dyn Write,
    pub overseer: &'a mut dyn Overseer,
    /// Reads a path from the harness's environment.
    pub variable: &'a dyn Fn(&str) -> Option<PathBuf>,
}

impl Driver {
    /// See [`Drive::suits`].
    pub fn choose(harness: Harness, printing: bool) -> Self {
        Self::ALL
            .iter()
            .copied()
            .rfind(|driver| driver.behaviour().suits(harness, printing))
            .unwrap_or_default()
    }
}

impl ToolKind {
    /// What an agent may do where its role does not say.
    pub const HARMLESS: [Self; 3] = [Self::Read, Self::Search, Self::Think];
}

/// Marks the start of a launch, after which nothing that was seen of an earlier one holds.
pub fn begin(roster: Roster, unit: &Unit, config: &DriverConfig) -> Result<(), HubError> {
    control::forget(roster, &unit.id)?;
    conversation::begin(roster, &unit.id, config.resumes.is_some())?;
    roster.emit(&unit.id, Event::Launched { model: config.model.clone(), harness: unit.harness_name() })
}

/// Marks the end of a launch, unless that has been done. `output` gives the end of what it printed, which
/// is all that a plain command can report a limit with.
pub fn conclude(
    roster: Roster,
    unit: &Unit,
    code: Option<i32>,
    output: impl FnOnce() -> String,
) -> Result<(), HubError> {
    let progress = roster.progress(&unit.id);
    if progress.exited {
        return Ok(());
    }
    roster.meter(unit)?;
    let printed = || terminal::parting_limit(unit, code, &output());
    let limit = terminal::recorded_limit(roster, unit, progress.limit).or_else(printed);
    if let Some(limit) = limit.filter(|limit| Some(*limit) != progress.limit) {
        roster.emit(&unit.id, Event::Limit(limit))?;
    }
    roster.hub.ok_or_warn(conversation::settle(roster, unit, code, limit.or(progress.limit).is_some()));
    roster.emit(&unit.id, Event::Exited { code })
}
