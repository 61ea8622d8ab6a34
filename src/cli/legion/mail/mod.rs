//! `legion mail`.

pub mod inbox;
mod lookup;
mod read;
pub mod send;
mod wait;

use crate::cli::{Context, Outcome, Problem};
use crate::mail::Label;
use crate::mail::listing::Filter;
use crate::unit::Roster;
use crate::workflow::mailbox::{self, Mailbox};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Store a message, then alert its recipients
    Send(Box<send::Send>),
    /// List your newest messages, oldest first. Nothing is marked as read
    Inbox(inbox::Inbox),
    /// Print a message
    Read(read::Read),
    /// Mark messages as dealt with
    Ack(read::Ack),
    /// Remove a message from an inbox for good
    Delete(read::Delete),
    /// Print both sides of a conversation
    Thread(lookup::Thread),
    /// Find messages by their subject or body
    Search(lookup::Search),
    /// Show whether each recipient has been shown a message, or has acked it
    Status(lookup::Status),
    /// Wait for an unread message, print it, then ack it
    Await(wait::Await),
    /// Print a line for each message that arrives. Acks nothing
    Watch(wait::Watch),
    /// Works like `legion hook`, but it also works with no payload
    Hook(super::hook::Hook),
}

#[derive(clap::Args)]
struct Owner {
    /// Use this shared inbox in place of your own
    #[arg(long, value_name = "HANDLE")]
    owner: Option<String>,
}

#[derive(clap::Args)]
struct FilterFlags {
    /// Only mail in this thread
    #[arg(long)]
    thread: Option<Label>,
    /// Only mail from this unit
    #[arg(long, value_name = "HANDLE")]
    from: Option<String>,
}

impl Command {
    pub fn run(self, cx: &Context) -> Outcome {
        match self {
            Self::Send(command) => command.run(cx),
            Self::Inbox(command) => command.run(cx),
            Self::Read(command) => command.run(cx),
            Self::Ack(command) => command.run(cx),
            Self::Delete(command) => command.run(cx),
            Self::Thread(command) => command.run(cx),
            Self::Search(command) => command.run(cx),
            Self::Status(command) => command.run(cx),
            Self::Await(command) => command.run(cx),
            Self::Watch(command) => command.run(cx),
            Self::Hook(command) => command.run_quietly(),
        }
    }
}

impl Owner {
    fn open<'c>(&self, cx: &'c Context) -> Result<Mailbox<'c>, Problem> {
        cx.mailbox(self.owner.as_deref())
    }

    /// What a follow-up command needs in order to use the same inbox.
    fn flag(&self, mailbox: &Mailbox) -> String {
        self.owner.as_ref().map(|_| format!(" --owner {}", mailbox.owner.handle)).unwrap_or_default()
    }
}

impl FilterFlags {
    fn filter(self, cx: &Context) -> Result<Filter, Problem> {
        let from = self.from.map(|name| mailbox::sender(Roster::of(&cx.hub), &name)).transpose()?;
        Ok(Filter { from, thread: self.thread })
    }
}
