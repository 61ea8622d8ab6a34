//! `legion mail send`.

use std::path::PathBuf;

use crate::base::MAX_BODY;
use crate::cli::output::{Cell, View};
use crate::cli::views::message::{self, with};
use crate::cli::{Context, Outcome, args};
use crate::mail::{Draft, Label};
use crate::ship::doorbell::Ring;
use crate::workflow::send::{self, Request, Sent};

const EXAMPLE: &str = "\
Example (the quotes around EOF keep the shell out of the text):
  legion mail send --to reviewer --subject 'Login is ready' --body-file - <<'EOF'
  `login()` now rejects an empty password. Run $(make test) to see.
  EOF";

#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct Send {
    /// Units, or the groups @all, @repo and @team [default for a reply: its sender]
    #[arg(long, value_name = "HANDLE,…", value_delimiter = ',', required_unless_present = "reply_to")]
    to: Vec<String>,
    /// The text
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, required_unless_present = "body_file")]
    body: Option<String>,
    /// A file that holds the text, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "body")]
    body_file: Option<PathBuf>,
    /// One line about it
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    subject: Option<String>,
    /// The thread to join or open [default: that of --reply-to, else a new one]
    #[arg(long)]
    thread: Option<Label>,
    /// The message that this answers
    #[arg(long, value_name = "ID")]
    reply_to: Option<String>,
    /// A word by which programs can tell what sort of message it is
    #[arg(long)]
    kind: Option<Label>,
    /// Mark it as needing an answer
    #[arg(long)]
    requires_action: bool,
    /// Makes a retry safe: you store only one message under each key
    #[arg(long)]
    key: Option<Label>,
    /// Send under this name. Unless it is yours, the message says that the name is only claimed
    #[arg(long, value_name = "HANDLE")]
    from: Option<String>,
    /// Store it, and alert nobody
    #[arg(long)]
    no_nudge: bool,
}

impl Send {
    pub fn run(self, cx: &Context) -> Outcome {
        let roster = cx.open()?;
        let Self {
            to,
            body,
            body_file,
            subject,
            thread,
            reply_to,
            kind,
            requires_action,
            key,
            from,
            no_nudge,
        } = self;
        let body = match body_file {
            Some(file) => args::read_text(&file, "body", MAX_BODY)?,
            None => body.unwrap_or_default(),
        };
        let reply_to = reply_to.map(|id| id.parse()).transpose()?;
        let draft = Draft { subject, body, thread, reply_to, kind, requires_action, key };
        let Sent { message, duplicate, rings } =
            send::send(roster, &cx.env, Request { to, from, draft, ring: !no_nudge })?;
        for (handle, ring) in &rings {
            match ring {
                Ring::Deferred(why) => cx
                    .out
                    .warn(format!("doorbell: the mail is stored, but {handle} will be alerted later: {why}")),
                Ring::Unconfirmed => cx.out.warn(format!(
                    "doorbell: an alert was typed into {handle}, but was not seen to be submitted"
                )),
                Ring::Rung | Ring::Unneeded | Ring::NoBell => {}
            }
        }
        if duplicate {
            cx.out.warn("that key was used for this earlier message, so nothing new was stored");
        }
        let rung = rings.iter().any(|(_, ring)| *ring == Ring::Rung);
        let view = View::record(vec![
            ("sent", Cell::of(&message.id)),
            ("to", Cell::of(message::recipients(&message))),
            ("subject", Cell::of(&message.subject)),
            ("thread", Cell::of(&message.thread)),
            ("rung", Cell::of(rung)),
        ]);
        cx.show(view.with_json(with(
            with(message::json(&message, None), "rung", rung),
            "duplicate",
            duplicate,
        )))
    }
}
