//! Every sentence about a team, made from its model: for agents, for the log and for the Council. None is read back.

pub mod brief;
pub mod card;
pub mod envelope;
mod events;
mod failures;
pub mod governed;
pub mod next;
pub mod notifications;
mod questions;
pub mod reasons;
pub mod submitted;
mod tests_first;
