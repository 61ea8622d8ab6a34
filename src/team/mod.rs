//! Teams: a task list whose rules are enforced.
//!
//! A [`Team`] is a fold over [`Event`]s. [`rules::decide`] is the only source of events: it takes a
//! [`Command`], which carries whatever had to be observed, and gives events or a [`Refusal`]. All of
//! that is pure, and so are the [`letters`] that events cause, the [`gate`] and the [`envelope`].
//! Only the [`store`] touches files.

pub mod budget;
pub mod card;
mod charter;
mod command;
mod commission;
pub mod envelope;
mod event;
pub mod findings;
mod flagged;
pub mod gate;
pub mod gov;
mod identity;
mod legacy;
mod letters;
pub mod next;
mod paged;
mod placement;
pub mod plan;
pub mod posting;
mod progress;
mod pull;
mod question;
mod reason;
mod refusal;
mod revision;
mod rule;
pub mod rules;
mod runner;
mod seat;
mod state;
mod step;
pub mod store;
pub mod submitted;
mod task;
mod tasks;
mod touches;
pub mod trail;
mod trouble;

pub use charter::{Charter, EarlierTask, EchoLikeness, Limits, Preset, Start, TeamId};
pub use command::{Amendment, Command, Judgement, MailFacts, Relayed};
pub use commission::Commission;
pub use event::Event;
pub use flagged::{Acceptance, Raised};
pub use posting::{Crew, Duty, Posting, PostingState};
pub use pull::{Feedback, PullRequest};
pub use question::Question;
pub use reason::{Obstacle, Pause, Reason};
pub use refusal::{Refusal, require};
pub use revision::Revision;
pub use rule::Rule;
pub use runner::{Choice, Outage, Runner};
pub use seat::{Role, Seat, SeatName};
pub use state::{Note, OpenAction, Outcome, Team};
pub use step::Step;
pub use task::{Assignee, Proof, Review, Status, Submission, Task, TaskId, TaskSpec, Verdict, Version};
pub use tasks::Mark;
pub use trouble::{Cause, Fault, Halt, Intruder, Setback};

/// The kind of the letter that carries an order of the Council's.
pub const ORDER_KIND: &str = "council_order";

#[cfg(test)]
mod tests;
