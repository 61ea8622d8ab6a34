//! Decisions.

use serde_json::{Value, json};

use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::decision::{Decision, State};

pub fn json(decision: &Decision) -> Value {
    let (scope, words) = (&decision.scope, decision.words.as_ref());
    json!({
        "id": decision.id,
        "status": decision.state,
        "action": scope.action,
        "target": scope.target,
        "revision": scope.revision,
        "repo": scope.repository.as_ref().map(|path| path.to_string_lossy()),
        "holder": decision.holder.handle,
        "holderId": decision.holder.id,
        "question": decision.question,
        "evidence": decision.evidence,
        "quote": words.map(|words| &words.quote),
        "where": words.map(|words| &words.place),
        "prompt": words.and_then(|words| words.prompt.as_ref()).map(|prompt| &prompt.text),
        "recordedBy": words.map(|words| &words.recorded_by.handle),
        "relayedBy": decision.relayed_by.iter().map(|party| &party.handle).collect::<Vec<_>>(),
        "thread": decision.thread,
        "at": decision.at,
    })
}

pub fn record(decision: &Decision) -> View {
    let json = json(decision);
    let shown =
        ["action", "target", "revision", "holder", "question", "quote", "where", "relayedBy", "thread"];
    let fields = [("id", Cell::of(&decision.id).tone(Tone::Strong)), ("status", state(decision))];
    let fields = fields.into_iter().chain(shown.map(|key| (key, Cell::of(&json[key]))));
    View::record(fields.collect()).without_empty().with_json(json)
}

pub fn list(decisions: &[Decision]) -> View {
    let row = |each: &Decision| {
        vec![
            Cell::of(&each.id).tone(Tone::Strong),
            state(each),
            Cell::of(&each.holder.handle),
            Cell::of(each.scope.to_string()),
            Cell::of(each.words.as_ref().map(|words| &words.quote)),
        ]
    };
    let columns = vec![
        Column::new("id"),
        Column::new("status"),
        Column::new("holder").expendable(1),
        Column::new("scope").elastic(),
        Column::new("quote").elastic().expendable(2),
    ];
    let summary = count(decisions.len(), "decision");
    let list = List { name: "decisions", columns, rows: decisions.iter().map(row).collect(), summary };
    View::rows(list, decisions.iter().map(json).collect())
}

fn state(decision: &Decision) -> Cell {
    Cell::of(decision.state).tone(match decision.state {
        State::Requested => Tone::Notice,
        State::Granted | State::Answered => Tone::Good,
        State::Denied => Tone::Bad,
        State::Used | State::Withdrawn => Tone::Quiet,
    })
}
