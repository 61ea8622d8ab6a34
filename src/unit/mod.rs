//! Units: who exists, who is calling, and who is still alive.
//!
//! A [`Unit`] is one record, kept by the [`Roster`]. [`caller`] works out which of them is running
//! the current command, and [`authority`] says what that caller may do to another.

pub mod activity;
pub mod authority;
pub mod caller;
mod error;
pub mod events;
pub mod history;
mod ids;
pub mod main_pane;
mod posture;
mod powerless;
mod record;
pub mod register;
mod remote;
mod resolve;
mod roster;
pub mod standing;
pub mod status;
pub mod usage;
pub mod variables;

pub use error::UnitError;
pub use ids::{Handle, UnitId};
pub use posture::{Loosening, Posture};
pub use record::{Kind, Life, Origin, Party, Spawned, Unit, Worktree};
pub use remote::Remote;
pub use roster::{Editor, Roster};
