//! `legion mail read`, `ack` and `delete`: one message at a time.

use super::Owner;
use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome, views};
use crate::mail::{MailError, MessageId, State};

#[derive(clap::Args)]
pub struct Read {
    /// The message's id
    id: String,
    /// Also mark it as dealt with. Safe to repeat
    #[arg(long)]
    ack: bool,
    #[command(flatten)]
    owner: Owner,
}

#[derive(clap::Args)]
pub struct Ack {
    /// The messages' ids. Of two readers that ack one message, only one succeeds
    #[arg(value_name = "ID", required = true)]
    ids: Vec<String>,
    #[command(flatten)]
    owner: Owner,
}

#[derive(clap::Args)]
pub struct Delete {
    /// The message's id
    id: String,
    #[command(flatten)]
    owner: Owner,
}

impl Read {
    pub fn run(self, cx: &Context) -> Outcome {
        let mailbox = self.owner.open(cx)?;
        let (message, state) = mailbox.require(&self.id.parse()?)?;
        // It stays in the inbox once acked, so printing after the ack can lose nothing.
        let acked = self.ack && mailbox.inbox.ack(&message.id)?;
        cx.show(views::message::letter(&message, &mailbox.owner.id, acked))?;
        if !self.ack && state != State::Acked {
            // Somebody looking into another's inbox must not use up that unit's announcement.
            if cx.hub.is_writable() && (self.owner.owner.is_none() || mailbox.owner.is_standing()) {
                cx.hub.ok_or_warn(mailbox.inbox.mark_shown(&message.id));
            }
            cx.out.hint(format!(
                "once it is dealt with: legion mail ack {}{}",
                message.id,
                self.owner.flag(&mailbox)
            ));
        }
        Ok(())
    }
}

impl Ack {
    pub fn run(self, cx: &Context) -> Outcome {
        let mut ids = self.ids.iter().map(|id| id.parse()).collect::<Result<Vec<MessageId>, _>>()?;
        ids.sort();
        ids.dedup();
        let mailbox = self.owner.open(cx)?;
        // A damaged message can still be acked.
        let only = if let [id] = &ids[..] { mailbox.require(id).ok() } else { None };
        let late = mailbox.ack(&ids)?;
        ids.retain(|id| !late.contains(id));
        if !ids.is_empty() {
            let message = only.map(|(message, _)| views::message::json(&message, Some(&mailbox.owner.id)));
            cx.show(View::record(vec![("acked", Cell::of(&ids))]).with_keys(message.into()))?;
        }
        if late.is_empty() { Ok(()) } else { Err(MailError::AlreadyAcked(late).into()) }
    }
}

impl Delete {
    pub fn run(self, cx: &Context) -> Outcome {
        self.owner.open(cx)?.delete(&self.id.parse()?)?;
        cx.show(View::record(vec![("deleted", Cell::of(&self.id))]))
    }
}
