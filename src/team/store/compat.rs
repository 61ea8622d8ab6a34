//! All that is needed only to open what earlier releases have stored.
//!
//! Their journals may have a sentence where a reason stands now, which is read as that type's `Words`. The sentences
//! here are the stored ones, and stay as they are when a message is reworded.

use crate::base::name::digest;
use crate::team::plan::{Plan, identity};
use crate::team::{Event, Pause, TaskSpec, Team};

/// `stored` as the rules would give it now.
pub(super) fn event(stored: Event) -> Event {
    match stored {
        Event::Paused { reason } => Event::Paused { reason: pause(reason) },
        other => other,
    }
}

/// Whether `team` is a run of `plan` whose stored digest is of a kind that can no longer be made.
pub fn is_run_of(team: &Team, plan: &Plan) -> bool {
    let stored = team.run_config.as_ref().and_then(|config| config.plan.as_ref());
    let is_there = |spec: &TaskSpec| team.task(&spec.id).is_some_and(|task| task.spec.title == spec.title);
    stored.is_some_and(|digest| !digest.starts_with(identity::PREFIX))
        && plan.mission.as_ref().is_none_or(|mission| *mission == team.charter.mission)
        && plan.tasks.iter().all(|(spec, _)| is_there(spec))
}

/// Whether `note`, from `tasks.hash`, names `list` by the start of its SHA-256 digest.
pub(super) fn names_task_list(note: &str, list: &[u8]) -> bool {
    note.contains(&digest(list)[..16])
}

/// What lifts a pause depends on its kind.
fn pause(stored: Pause) -> Pause {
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
