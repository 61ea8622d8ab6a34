//! Durable mail.
//!
//! A [`Message`] is one immutable file. [`outbox`] gives it a name in each recipient's [`Inbox`],
//! where the directory that holds that name is its state. The [`Catalog`] finds it by id or thread
//! from outside any inbox.

mod archive;
mod catalog;
mod error;
pub mod fence;
mod inbox;
pub mod listing;
mod message;
pub mod outbox;
mod showing;
pub mod waiting;

pub use catalog::{Catalog, Delivery};
pub use error::MailError;
pub use inbox::{Inbox, State};
pub use message::{Draft, Label, Message, MessageId};
