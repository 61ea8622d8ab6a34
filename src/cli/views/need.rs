//! What waits for the Council.

use serde_json::{Value, json};

use crate::base::text::some;
use crate::cli::output::{Cell, Tone, View};
use crate::status::needs::Need;

/// The keys that scripts rely on.
pub fn json(need: &Need) -> Value {
    json!({
        "id": need.id,
        "kind": need.kind,
        "from": need.from,
        "team": need.team,
        "question": need.question,
        "options": need.options,
        "evidence": need.evidence,
        "holds": need.holds,
        "answer": need.answer,
        "at": need.at,
    })
}

/// Each in full, with its evidence quoted below it.
pub fn list(needs: &[Need]) -> View {
    let letter = |need: &Need| {
        let fields = vec![
            ("id", Cell::of(&need.id).tone(Tone::Strong)),
            ("question", Cell::prose(&need.question).tone(Tone::Notice)),
            ("holds", Cell::of(some(&need.holds, 12))),
            ("since", Cell::time(need.at)),
            ("answer", Cell::of(&need.answer).tone(Tone::Good)),
        ];
        (fields, need.evidence.clone())
    };
    View::quotes(["needs", "evidence"], needs.iter().map(json).collect(), needs.iter().map(letter).collect())
        .with_summary(format!("{} needs", needs.len()))
}
