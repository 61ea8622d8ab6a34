//! The merge queue: only content that has passed the checks, exactly as it is, reaches the target.
//!
//! An [`Attempt`] has the [`queue`] pick each [`batch`], has [`jobs`] check them side by side, and lands each by one fast-forward. It
//! stores nothing and tells nobody: it hands each [`Outcome`] to its caller. After a crash, git itself says what the
//! target [`contains`].

pub mod attempt;
mod bare;
mod batch;
mod blame;
mod build;
mod carried;
mod checking;
mod checks;
pub mod contains;
mod edits;
mod error;
mod flagging;
mod grading;
mod hidden;
mod interleaved;
mod item;
mod jobs;
mod keep_both;
mod lander;
mod outcome;
pub mod presence;
mod probing;
pub mod queue;
pub mod race;
mod resolve;
mod retry;
mod subjects;
mod target;
pub mod trailers;
mod trial;

use checks::Checks;
pub use error::LandError;
pub use flagging::Unfinished;
use hidden::Hidden;
pub use item::QueueItem;
pub use lander::Lander;
pub use outcome::{Failure, Hold, Outcome, Progress, Watcher};
pub use probing::Suites;
pub use target::{Target, tip};
