//! `legion mail thread`, `search` and `status`: mail seen across inboxes.

use clap::builder::NonEmptyStringValueParser;

use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::views::message;
use crate::cli::{Context, Outcome, args};
use crate::mail::{Delivery, Label, Message, State};
use crate::unit::Party;
use crate::workflow::mailbox::Reader;

#[derive(clap::Args)]
pub struct Thread {
    /// The thread, or the id of any message in it
    thread: Label,
}

#[derive(clap::Args)]
pub struct Search {
    /// The text to find, in any letter case
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    text: String,
    /// How many of the newest; 0 is all
    #[arg(long, value_name = "N", default_value_t = 50)]
    limit: usize,
}

#[derive(clap::Args)]
pub struct Status {
    /// The message's id
    id: String,
}

impl Thread {
    pub fn run(self, cx: &Context) -> Outcome {
        let reader = Reader::of(cx.open()?, &cx.env)?;
        let found = reader.thread(&self.thread)?;
        let messages = with_read(&found, &reader);
        let letter = |(message, _): &(&Message, bool)| {
            let mut head = message::head(message);
            head.retain(|(name, _)| *name != "thread");
            (head, message.body.clone())
        };
        let view = View::letters(
            cx.out.if_json(|| message::listing_json(&messages, reader.id.as_ref())),
            messages.iter().map(letter).collect(),
        );
        cx.show(view.with_summary(message::summary(&messages)))
    }
}

impl Search {
    pub fn run(self, cx: &Context) -> Outcome {
        let reader = Reader::of(cx.open()?, &cx.env)?;
        let (found, more) = reader.search(&self.text, args::limit(self.limit))?;
        cx.show(message::list(&with_read(&found, &reader), reader.id.as_ref()))?;
        if more {
            cx.out.hint("there are more, older matches: --limit 0 lists all");
        }
        Ok(())
    }
}

impl Status {
    pub fn run(self, cx: &Context) -> Outcome {
        let Delivery { states, .. } = Reader::of(cx.open()?, &cx.env)?.message(&self.id.parse()?)?;
        let row = |(party, state): &(Party, State)| {
            let tone = if *state == State::Acked { Tone::Good } else { Tone::Notice };
            vec![Cell::of(&party.id), Cell::of(&party.handle), Cell::of(state).tone(tone)]
        };
        cx.show(View::list(List {
            name: "recipients",
            columns: vec![Column::new("to").expendable(1), Column::new("handle"), Column::new("status")],
            rows: states.iter().map(row).collect(),
            summary: count(states.len(), "recipient"),
        }))
    }
}

fn with_read<'d>(found: &'d [Delivery], reader: &Reader) -> Vec<(&'d Message, bool)> {
    found.iter().map(|delivery| (&delivery.message, delivery.is_read(reader.id.as_ref()))).collect()
}
