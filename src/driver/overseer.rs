//! What a driver that talks with its agent needs of the layers above it.

use crate::harness::{Event, Reply, Tool};

/// The guard, the governor, the mail and the Council, for one unit. No method fails: what cannot be
/// done is left unsaid, and what cannot be asked is refused.
pub trait Overseer {
    /// Takes in `event` as a hook would, and returns what the agent should be told. A tool call is
    /// judged once, though the harness's own hooks may report it too.
    fn tell(&mut self, event: &Event) -> Option<Reply>;

    /// For a call that ran without asking: what the agent should be told, if it would have been denied.
    fn review(&mut self, event: &Event) -> Option<String>;

    /// Asks the Council whether the agent may use `tool`.
    fn ask(&mut self, tool: &Tool, evidence: String) -> Question;

    /// The Council's answer, once there is one.
    fn verdict(&mut self, question: Question) -> Option<Verdict>;

    /// Takes back every question of this unit's that is still open.
    fn withdraw(&mut self);

    /// Takes a ring of the unit's doorbell, if one is wanted, and returns its line.
    fn take_ring(&mut self) -> Option<String>;
}

/// A question that has been put to the Council, by the number that its overseer gave it.
#[derive(Clone, Copy)]
pub struct Question(pub usize);

/// The answer to a request for permission.
pub enum Verdict {
    Allow,
    /// With what the agent should be told.
    Deny(String),
}
