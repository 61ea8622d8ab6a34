//! What waits for the Council.

use serde_json::{Value, json};

use crate::base::text::count;
use crate::base::text::{clip, some};
use crate::cli::output::{Cell, Line, Tone, View, fold_words};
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

/// The first line of the question, and the command that answers it, folded to `width`.
pub fn lines(need: &Need, width: Option<usize>) -> Vec<Line> {
    let question = clip(need.question.lines().next().unwrap_or_default(), 400);
    let room = width.unwrap_or(usize::MAX);
    let question = fold_words(&question, room).into_iter().map(|line| vec![(Tone::Bad, line)]);
    let margins = std::iter::once("  → ").chain(std::iter::repeat("    "));
    let answer = margins.zip(fold_words(&need.answer, room.saturating_sub(4)));
    question.chain(answer.map(|(margin, line)| vec![(Tone::Plain, format!("{margin}{line}"))])).collect()
}

/// Each in full, with its evidence quoted below it.
pub fn list(needs: &[Need]) -> View {
    let letter = |need: &Need| {
        let fields = vec![
            ("id", Cell::of(&need.id).tone(Tone::Strong)),
            ("question", Cell::prose(&need.question).tone(Tone::Notice)),
            ("holds", Cell::of(some(&need.holds, 12))),
            ("since", Cell::time(need.at)),
            ("answer", Cell::prose(&need.answer).tone(Tone::Good)),
        ];
        (fields, need.evidence.clone())
    };
    View::quotes(["needs", "evidence"], needs.iter().map(json).collect(), needs.iter().map(letter).collect())
        .with_summary(format!("{} for you", count(needs.len(), "question")))
}
