//! What a person reads: what the ships are doing, what needs an answer, and how a run went.

pub mod last_jump;
pub mod missions;
pub mod needs;
pub mod overview;
pub mod report;
pub mod sdd;
pub mod standing;
