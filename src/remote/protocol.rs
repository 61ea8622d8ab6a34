//! What a dispatcher and a relay say to each other, after the relay's greeting.
//!
//! ```text
//! Open ▶  ◀ Opened   Lines, Objects, Serve ▶  ◀ what was waiting, Ships, Ready   and then any frame, either way
//! ```
//!
//! Whatever changes anything has a key or an id, and is sent again on the next connection until it is confirmed.
//! A frame that holds times says what its sender's clock read, so that they can be converted.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::transport::pipe::Bytes;
use crate::base::host::{HostError, HostName};
use crate::base::time::Time;
use crate::checks::Receipt;
use crate::decision::Decision;
use crate::dispatch::machine::{MachineError, ShipState, Turn};
use crate::git::{Commit, Lineage, RepositoryId};
use crate::harness::{Harness, HarnessName};
use crate::hub::queue::Key;
use crate::mail::{Message, MessageId};
use crate::mux::Mux;
use crate::ship::ShipError;
use crate::ship::run_spec::RunSpec;
use crate::status::missions::WorktreeStatus;
use crate::team::store::home::{Answer, Request};
use crate::team::store::replica::{Extent, Line};
use crate::team::{Role, TeamId};
use crate::unit::events::Entry;
use crate::unit::{Life, Party, UnitId};
use crate::worktree::WorktreeError;

/// From the dispatcher's machine.
#[derive(Serialize, Deserialize)]
pub enum Down {
    Examine(Box<Examination>),
    Open(Box<Opening>),
    Lines {
        lines: Vec<Line>,
        now: Time,
        afresh: bool,
    },
    /// A piece of a pack, which the next `Serve` or `Supply` takes in.
    Objects(Bytes),
    /// Start to report. For each ship, this many of its events are known.
    Serve(HashMap<UnitId, usize>),
    Supply(Box<Supply>),
    Call(Key, Call),
    Answer(Key, Answer),
    Mail(UnitId, Box<Message>),
    /// This message is home.
    Received(MessageId),
    Decision(Box<Decision>),
    /// The inboxes that anyone may write to are now these.
    Standing(Vec<Party>),
}

/// From the host.
#[derive(Serialize, Deserialize)]
pub enum Up {
    Examined(Findings),
    /// Its hub's number, how much of the journal it has, and the commits that its branches are at.
    Opened {
        hub: u64,
        extent: Extent,
        tips: Vec<Commit>,
    },
    /// All that was waiting has been sent.
    Ready,
    /// A piece of a pack, which the next `Request` or `Leftovers` takes in.
    Objects(Bytes),
    Request {
        key: Key,
        request: Box<Request>,
        attached: Vec<Attachment>,
        now: Time,
    },
    /// What a ship whose task was dropped has left: its branch, and what had to be rescued, by the time of that.
    Leftovers {
        ship: UnitId,
        branch: Option<Commit>,
        rescued: Vec<(u64, Commit)>,
    },
    Mail(Box<Message>),
    Decision(Box<Decision>),
    Ships {
        reports: Vec<Report>,
        now: Time,
    },
    WorktreeStatus {
        ship: UnitId,
        worktree_status: WorktreeStatus,
        log: String,
    },
    Reply(Key, Reply),
    Warning(String),
    /// Its last word.
    Failed(HostError),
}

/// Which of a host's folders is meant.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub root: Option<String>,
    pub host: HostName,
    /// The repository's id, and the name of its folder.
    pub repository: (RepositoryId, String),
}

/// A question as to whether ships could work there.
#[derive(Clone, Serialize, Deserialize)]
pub struct Examination {
    /// Outside a repository there is none, and no harness is asked whether it would trust a clone.
    pub address: Option<Address>,
    pub mux: Mux,
    pub specs: Vec<(Role, RunSpec)>,
    pub confines_checks: bool,
}

/// The answer.
#[derive(Serialize, Deserialize)]
pub struct Findings {
    /// Its version.
    pub git: Option<String>,
    pub harnesses: Vec<Harness>,
    /// What would keep ships from working, and what a person should only know of.
    pub obstacles: Vec<String>,
    pub remarks: Vec<String>,
}

/// All that a relay needs in order to serve one team.
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub address: Address,
    pub team: TeamId,
    pub mux: Mux,
    pub lineage: Lineage,
    /// The text of its hub's settings.
    pub settings: String,
    pub standing: Vec<Party>,
    /// For how long either end may hear nothing.
    pub silence: Duration,
}

/// What a launch that follows will need.
#[derive(Serialize, Deserialize)]
pub struct Supply {
    /// These are moved to where they are at home.
    pub targets: Vec<(String, Commit)>,
    /// A developer, and its last submission, from which its branch is to go on.
    pub work: Option<(Party, Commit)>,
    pub attached: Vec<Attachment>,
}

/// A file that a command cites.
#[derive(Serialize, Deserialize)]
pub enum Attachment {
    /// With its log.
    Receipt(Box<Receipt>, Bytes),
    Evidence(Bytes),
}

/// What a host can be asked to do. Doing any of these twice does no harm.
#[derive(Clone, Serialize, Deserialize)]
pub enum Call {
    Launch(Box<Turn>),
    Stop(Vec<UnitId>),
    Close(UnitId),
    Read {
        ship: UnitId,
        lines: usize,
    },
    Diff {
        ship: UnitId,
        stat: bool,
    },
    /// The team has ended, so remove all that was kept for it.
    Finish,
}

/// The text that was asked for, if any was.
pub type Reply = Result<String, HostError>;

/// What has become of one ship.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub ship: UnitId,
    pub seen: Seen,
    /// How many of its events came before these.
    pub before: usize,
    pub events: Vec<Entry>,
    /// The end of its output, once it has exited.
    pub log: Option<String>,
}

/// The part of that which is sent whenever it changes.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub turn: u32,
    pub state: ShipState,
    pub record: Option<Record>,
    pub acked: Vec<MessageId>,
}

/// As much of a ship's record as means anything on another machine.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub harness: Option<Harness>,
    pub alias: Option<HarnessName>,
    pub life: Life,
    pub cwd: PathBuf,
    pub branch: Option<String>,
    /// The command that attaches to its pane there.
    pub attach: Option<Vec<String>>,
}

impl From<ShipError> for HostError {
    fn from(error: ShipError) -> Self {
        match error {
            ShipError::Worktree(error) if !matches!(error, WorktreeError::DiskFull { .. }) => {
                Self::Worktree { hung: error.is_a_hang(), said: error.to_string() }
            }
            other => Self::failed(other),
        }
    }
}

impl From<MachineError> for HostError {
    fn from(error: MachineError) -> Self {
        match error {
            MachineError::Ship(error) => error.into(),
            MachineError::Host(_, error) => error,
        }
    }
}

/// The other end could do no more with these than show them.
macro_rules! only_shown {
    ($($error:ty),+) => {
        $(impl From<$error> for HostError {
            fn from(error: $error) -> Self {
                Self::failed(error)
            }
        })+
    };
}

only_shown!(
    crate::land::LandError,
    crate::workflow::WorkflowError,
    std::io::Error,
    crate::git::GitError,
    crate::hub::HubError,
    crate::hub::settings::SettingsError,
    crate::team::store::TeamError,
    crate::unit::UnitError
);
