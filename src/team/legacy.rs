//! Journals from before reasons had kinds, in which a sentence stands where a reason does now.
//!
//! The sentences here are those that such journals hold. They stay as they are when a message is reworded.

use super::gate::Failure;
use super::gov::Happening;
use super::trail::Trigger;
use super::{Event, Pause, Reason};

/// The pause that `stored` stands for. What lifts a pause depends on its kind.
pub(super) fn pause(stored: Pause) -> Pause {
    let Pause::Words(words) = stored else { return stored };
    let echo = || Some(Pause::Echo { task: words.strip_prefix("an echo in ")?.parse().ok()? });
    let dispatches = || {
        let most = words.strip_prefix("its limit of ")?.strip_suffix(" dispatches is reached")?;
        Some(Pause::Dispatches { most: most.parse().ok()? })
    };
    let tokens = || {
        let numbers = words.strip_prefix("its budget of ")?.strip_suffix(" were used")?;
        let (most, used) = numbers.split_once(" model tokens is spent: ")?;
        Some(Pause::Tokens { most: most.parse().ok()?, used: used.parse().ok()? })
    };
    echo().or_else(dispatches).or_else(tokens).unwrap_or(Pause::Asked { words })
}

/// Whether `stored` is the event that the rules `give`, in whatever words those put it at the time.
pub(super) fn agrees(stored: &Event, given: &Event) -> bool {
    let mut given = given.clone();
    let take_sentence = |stored: &Option<Reason>, given: &mut Option<Reason>| {
        if let (Some(Reason::Words(_)), Some(kind)) = (stored, &given)
            && !matches!(kind, Reason::Words(_))
        {
            given.clone_from(stored);
        }
    };
    match (stored, &mut given) {
        (Event::Moved { reason: stored, .. }, Event::Moved { reason, .. })
        | (Event::Dissolved { reason: stored, .. }, Event::Dissolved { reason, .. }) => {
            take_sentence(stored, reason)
        }
        (Event::Paused { reason: stored @ Pause::Words(_) }, Event::Paused { reason }) => {
            reason.clone_from(stored)
        }
        (Event::CorrectionOpened { failures: stored }, Event::CorrectionOpened { failures })
            if stored.len() == failures.len()
                && stored.iter().all(|each| matches!(each, Failure::Words(_))) =>
        {
            failures.clone_from(stored)
        }
        // The rest is prose for people to read, which the rules wrote and never read again.
        (Event::Trailed(stored), Event::Trailed(entry))
            if !matches!(entry.trigger, Trigger::Review | Trigger::Note) =>
        {
            entry.wrong.clone_from(&stored.wrong)
        }
        (Event::Gov(Happening::Raised(_, stored)), Event::Gov(Happening::Raised(_, case))) => {
            case.claim.clone_from(&stored.claim)
        }
        _ => {}
    }
    *stored == given
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_sentence_gives_the_kind_of_its_pause() {
        let read = |json: &str| pause(serde_json::from_str(json).unwrap());
        assert_eq!(read(r#""an echo in T1""#), Pause::Echo { task: "T1".parse().unwrap() });
        assert_eq!(read(r#""its limit of 9 dispatches is reached""#), Pause::Dispatches { most: 9 });
        assert_eq!(
            read(r#""its budget of 5 model tokens is spent: 7 were used""#),
            Pause::Tokens { most: 5, used: 7 }
        );
        assert_eq!(read(r#""lunch""#), Pause::Asked { words: "lunch".into() });
        assert!(matches!(read(r#"{"kind": "asked", "words": "an echo in T1"}"#), Pause::Asked { .. }));
    }
}
