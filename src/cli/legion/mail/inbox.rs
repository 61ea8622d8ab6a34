//! `legion mail inbox`.

use super::{FilterFlags, Owner};
use crate::cli::{Context, Outcome, args, views};
use crate::mail::State;

#[derive(clap::Args)]
pub struct Inbox {
    /// Only mail that has not been acked
    #[arg(long)]
    unread: bool,
    #[command(flatten)]
    narrowing: FilterFlags,
    #[command(flatten)]
    owner: Owner,
    /// How many of the newest; 0 is all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

impl Inbox {
    pub fn run(self, cx: &Context) -> Outcome {
        let mailbox = self.owner.open(cx)?;
        let page = mailbox.inbox.page(&self.narrowing.filter(cx)?, self.unread, args::limit(self.limit))?;
        let messages: Vec<_> =
            page.messages.iter().map(|(message, state)| (message, *state == State::Acked)).collect();
        cx.show(views::message::list(&messages, Some(&mailbox.owner.id)))?;
        if page.more {
            cx.out.hint("there are more, older messages: --limit 0 lists all");
        }
        if let Some((oldest, _)) = messages.iter().find(|(_, read)| !read) {
            cx.out.hint(format!("legion mail read {} --ack{}", oldest.id, self.owner.flag(&mailbox)));
        }
        Ok(())
    }
}
