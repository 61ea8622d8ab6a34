//! The mail that tells of a decision. It follows from the record alone, so it can be sent after a crash.

use super::{Decision, Privilege, State};
use crate::mail::{Draft, Label, Message};
use crate::unit::Party;

/// A request goes to the Council, and its answer to whoever holds it. Other states have no letter.
pub(super) fn of(decision: &Decision) -> Option<Message> {
    let Decision { id, state, scope, holder, words, relayed_by, .. } = decision;
    let (from, to, body) = match (state, words) {
        (State::Requested, _) => {
            let evidence = decision.evidence.as_deref().unwrap_or_default();
            (
                holder,
                Party::council(),
                format!("{}\n{evidence}\nfleet decide {id} --approve|--deny|--answer TEXT", decision.asks()),
            )
        }
        // Its driver gives an agent the answer, in place of the tool's result or with its next prompt.
        _ if scope.action == Privilege::Tool => return None,
        (State::Granted | State::Denied | State::Answered, Some(words)) => (
            relayed_by.last().unwrap_or(&words.recorded_by),
            holder.clone(),
            format!(
                "{id} is {state} to {}: {scope}\nThe Council said ({}): {}",
                holder.handle, words.place, words.quote
            ),
        ),
        _ => return None,
    };
    let draft = Draft {
        subject: Some(format!("{id} is {state}: {scope}")),
        kind: Label::like(&format!("decision_{state}")),
        thread: decision.thread.clone(),
        key: Label::like(&format!("{id} {state} {}", relayed_by.len())),
        body: body[..body.floor_char_boundary(crate::base::MAX_BODY)].to_owned(),
        ..Draft::default()
    };
    draft.seal(from.clone(), vec![to]).ok()
}
