//! Messages.

use serde_json::{Value, json};

use crate::base::text;
use crate::base::text::count;
use crate::cli::output::{Cell, Column, Fields, List, Tone, View};
use crate::mail::Message;
use crate::unit::UnitId;

/// `to` is one id: the reader's if it is a recipient, else the first. `recipients` has them all.
pub fn json(message: &Message, reader: Option<&UnitId>) -> Value {
    let to = message.to.iter().find(|party| Some(&party.id) == reader).or(message.to.first());
    json!({
        "id": message.id,
        "from": message.from.id,
        "fromHandle": message.from.handle,
        "claimed": message.claimed,
        "to": to.map(|party| &party.id),
        "recipients": message.to,
        "subject": message.subject,
        "body": message.body,
        "thread": message.thread,
        "replyTo": message.reply_to,
        "kind": message.kind,
        "requiresAction": message.requires_action,
        "team": message.team,
        "ts": message.sent_at.millis(),
        "sentAt": message.sent_at,
    })
}

/// `object` with one more key.
pub fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

pub fn recipients(message: &Message) -> String {
    message.to.iter().map(|party| party.handle.as_str()).collect::<Vec<_>>().join(",")
}

/// The fields above a body.
pub fn head(message: &Message) -> Fields {
    vec![
        ("id", Cell::of(&message.id)),
        ("from", Cell::of(message.sender()).tone(Tone::Strong)),
        ("to", Cell::of(recipients(message))),
        ("subject", Cell::of(&message.subject)),
        ("thread", Cell::of(&message.thread)),
        ("sentAt", Cell::time(message.sent_at)),
    ]
}

/// One message in full, and whether it has now been acked.
pub fn letter(message: &Message, reader: &UnitId, acked: bool) -> View {
    let mut fields = head(message);
    fields.extend(message.kind.as_ref().map(|kind| ("kind", Cell::of(kind))));
    if message.requires_action {
        fields.push(("requiresAction", Cell::of(true).tone(Tone::Notice)));
    }
    fields.push(("acked", Cell::of(acked)));
    View::letters(with(json(message, Some(reader)), "acked", acked), vec![(fields, message.body.clone())])
}

/// The subject and the start of the body.
pub fn gist(message: &Message, max: usize) -> String {
    let body = text::clip(&message.body, max);
    match message.subject.as_deref().map(|subject| text::clip(subject, max)) {
        Some(subject) if !body.contains(&subject) => text::clip(&format!("{subject}: {body}"), max),
        _ => body,
    }
}

/// Messages and whether each was read, a row apiece.
pub fn list(messages: &[(&Message, bool)], reader: Option<&UnitId>) -> View {
    let row = |(message, read): &(&Message, bool)| {
        let tone = if *read { Tone::Plain } else { Tone::Strong };
        vec![
            Cell::of(&message.id),
            Cell::of(message.sender()).tone(tone),
            Cell::of(read),
            Cell::of(&message.thread).tone(Tone::Quiet),
            Cell::time(message.sent_at),
            Cell::of(gist(message, 100)).tone(tone),
        ]
    };
    let columns = vec![
        Column::new("id"),
        Column::new("from"),
        Column::new("read").expendable(1),
        Column::new("thread").expendable(3),
        Column::new("sentAt").expendable(2),
        Column::new("preview").elastic(),
    ];
    let list = List {
        name: "messages",
        columns,
        rows: messages.iter().map(row).collect(),
        summary: summary(messages),
    };
    View::rows(list, listing_json(messages, reader))
}

pub fn listing_json(messages: &[(&Message, bool)], reader: Option<&UnitId>) -> Value {
    messages.iter().map(|(message, read)| with(json(message, reader), "read", *read)).collect()
}

pub fn summary(messages: &[(&Message, bool)]) -> String {
    format!(
        "{} ({} unread)",
        count(messages.len(), "message"),
        messages.iter().filter(|(_, read)| !read).count()
    )
}
