//! The Council's side: what the fleet is doing and needs, the merge backstop, and the dispatcher.

pub mod crew;
pub mod dispatch;
mod error;
pub mod init;
pub mod land;
pub mod last_jump;
pub mod mailed_question;
pub mod missions;
pub mod needs;
pub mod overview;
pub mod planner;
pub mod readiness;
pub mod report;
pub mod sdd;

pub use error::FleetError;
