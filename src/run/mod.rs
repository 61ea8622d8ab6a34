//! A run as its person sees it from outside: starting or resuming it, stopping it, undoing a task and cleaning up.

mod begin;
pub mod clean;
mod config;
pub mod diff;
pub mod drive;
mod error;
mod find;
pub mod follow_up;
pub mod planner;
pub mod prepare;
mod request;
mod start;
pub mod stop;
pub mod ticks;
mod undo;
mod update;

pub use error::RunError;
pub use request::{PullRequests, RunRequest};
pub use undo::undo;
