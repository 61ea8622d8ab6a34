//! A run as its person sees it from outside: starting or resuming it, stopping it, undoing a task and cleaning up.

pub mod clean;
mod config;
mod find;
pub mod follow_up;
pub mod planner;
pub mod prepare;
pub mod stop;
mod undo;
mod update;

pub use undo::undo;
