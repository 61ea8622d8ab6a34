//! What may be done with a decision. These rules are pure.

use super::prompts::Prompt;
use super::{Decision, DecisionId, Scope, State};
use crate::base::text::commas;
use crate::unit::{Handle, Party};

/// Why something may not be done with a decision, or without one.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("you need your user's approval to {scope}{}", filed(.requests))]
    NotCovered { scope: Box<Scope>, requests: Vec<DecisionId> },
    #[error("only the person in charge can answer a request")]
    NotCouncil,
    #[error("a spawned agent cannot record an approval, since no person talks to it; ask for one instead")]
    Spawned,
    #[error("the hook did not see those words in a person's prompt to this agent")]
    QuoteNotSeen,
    #[error("those words have been recorded for that already, as {0}")]
    QuoteSpent(DecisionId),
    #[error("{id} is held by {holder}")]
    NotHolder { id: DecisionId, holder: Handle },
    #[error("{id} covers only: {scope}")]
    Wider { id: DecisionId, scope: Box<Scope> },
    #[error("{id} is {state}")]
    Closed { id: DecisionId, state: State },
}

fn filed(requests: &[DecisionId]) -> String {
    if requests.is_empty() { String::new() } else { format!("; the request is {}", commas(requests)) }
}

/// The unspent decision with which `holder` may do `wanted`: the narrowest, then the oldest.
pub fn covering<'d>(all: &'d [Decision], holder: &Party, wanted: &Scope) -> Option<&'d Decision> {
    let covers = |each: &&Decision| {
        each.state == State::Granted && each.holder.id == holder.id && each.scope.covers(wanted)
    };
    all.iter().filter(covers).min_by_key(|each| (each.scope.revision.is_none(), each.at))
}

/// The newest prompt that has `quote` as whole words. One prompt allows one thing once, or an agent
/// could record it again each time that it was spent.
pub fn source<'p>(
    prompts: &'p [Prompt],
    all: &[Decision],
    quote: &str,
    scope: &Scope,
) -> Result<&'p Prompt, Refusal> {
    let prompt =
        prompts.iter().rev().find(|prompt| has_words(&prompt.text, quote)).ok_or(Refusal::QuoteNotSeen)?;
    let used = all.iter().find(|each| {
        (each.scope.action, &each.scope.target) == (scope.action, &scope.target)
            && each.words.as_ref().is_some_and(|words| words.prompt.as_ref() == Some(prompt))
    });
    used.map_or(Ok(prompt), |earlier| Err(Refusal::QuoteSpent(earlier.id.clone())))
}

fn has_words(text: &str, quote: &str) -> bool {
    let [text, quote] = [text, quote].map(|each| each.split_whitespace().collect::<Vec<_>>().join(" "));
    let in_word = |c: char| c.is_alphanumeric() || c == '\'';
    let stands_alone = |(at, _): (usize, &str)| {
        !text[..at].ends_with(in_word) && !text[at + quote.len()..].starts_with(in_word)
    };
    quote.contains(char::is_alphanumeric) && text.match_indices(&quote).any(stands_alone)
}

/// `decision` in the hands of `to`, for `scope` if that is given. The relayer keeps nothing.
pub fn relay(decision: &Decision, by: &Party, to: Party, scope: Option<Scope>) -> Result<Decision, Refusal> {
    let id = decision.id.clone();
    expect(decision, State::Granted)?;
    if decision.holder.id != by.id {
        return Err(Refusal::NotHolder { id, holder: decision.holder.handle.clone() });
    }
    let mut relayed = Decision { holder: to, ..decision.clone() };
    relayed.relayed_by.push(by.clone());
    match scope {
        Some(scope) if !decision.scope.covers(&scope) => {
            Err(Refusal::Wider { id, scope: Box::new(relayed.scope) })
        }
        Some(scope) => {
            relayed.scope.revision = scope.revision;
            Ok(relayed)
        }
        None => Ok(relayed),
    }
}

/// Refuses a decision that is not in `state`.
pub fn expect(decision: &Decision, state: State) -> Result<(), Refusal> {
    let closed = || Refusal::Closed { id: decision.id.clone(), state: decision.state };
    (decision.state == state).then_some(()).ok_or_else(closed)
}

/// Which of two machines a copy of a decision comes from.
#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Council,
    Holder,
}

/// What `ours` becomes on hearing of `theirs`, if it changes. The holder's machine can ask, take back and spend, and
/// can never grant; and nothing that is over comes back.
pub fn merged(ours: Option<Decision>, theirs: Decision, from: Side) -> Option<Decision> {
    use State::{Answered, Granted, Requested, Used, Withdrawn};
    match (from, ours) {
        (Side::Holder, None) => {
            (theirs.state == Requested).then(|| Decision { words: None, relayed_by: Vec::new(), ..theirs })
        }
        (Side::Holder, Some(ours)) => {
            let may =
                matches!((ours.state, theirs.state), (Requested, Withdrawn) | (Granted | Answered, Used));
            (may && ours.holder.id == theirs.holder.id).then_some(Decision {
                state: theirs.state,
                call: theirs.call,
                ..ours
            })
        }
        (Side::Council, None) => Some(theirs),
        (Side::Council, Some(ours)) => (theirs.state != Requested
            && theirs.state != ours.state
            && !matches!(ours.state, Used | Withdrawn))
        .then_some(theirs),
    }
}

#[cfg(test)]
mod tests {
    use super::super::Privilege;
    use super::*;

    #[test]
    fn a_holders_machine_grants_nothing_and_a_spent_decision_stays_spent() {
        let request = Decision::new(Scope::new(Privilege::Publish, "main"), Party::legion());
        let at = |state| Decision { state, ..request.clone() };
        let after =
            |ours: Option<State>, theirs, from| merged(ours.map(at), at(theirs), from).map(|each| each.state);
        assert_eq!(after(None, State::Requested, Side::Holder), Some(State::Requested));
        assert_eq!(after(None, State::Granted, Side::Holder), None);
        assert_eq!(after(Some(State::Requested), State::Granted, Side::Holder), None);
        assert_eq!(after(Some(State::Denied), State::Used, Side::Holder), None);
        assert_eq!(after(Some(State::Granted), State::Used, Side::Holder), Some(State::Used));
        assert_eq!(after(Some(State::Requested), State::Granted, Side::Council), Some(State::Granted));
        assert_eq!(after(Some(State::Used), State::Granted, Side::Council), None);
    }

    #[test]
    fn a_quote_is_whole_words_however_they_were_wrapped() {
        assert!(has_words("Yes,\n  merge it.", "Yes, merge it"));
        for quote in ["es, merge", "yes, merge it", "can", ".", " "] {
            assert!(!has_words("Yes, merge it. I can't.", quote), "{quote}");
        }
    }

    #[test]
    fn a_scope_covers_only_its_own_action_target_revision_and_repository() {
        let open = Scope { repository: Some("/a".into()), ..Scope::new(Privilege::Merge, "main") };
        let pinned = Scope { revision: Some("1".into()), ..open.clone() };
        assert!(open.covers(&pinned) && pinned.covers(&pinned));
        let others = [
            open,
            Scope { revision: Some("2".into()), ..pinned.clone() },
            Scope { action: Privilege::Rewrite, ..pinned.clone() },
            Scope { target: "next".into(), ..pinned.clone() },
            Scope { repository: Some("/b".into()), ..pinned.clone() },
        ];
        assert_eq!(others.iter().find(|other| pinned.covers(other)), None);
    }
}
