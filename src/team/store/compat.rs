//! Journals from before reasons had kinds, in which a sentence stands where a reason does now.
//!
//! The sentences here are those that such journals hold. They stay as they are when a message is reworded.

use crate::team::Pause;

/// The pause that `stored` stands for. What lifts a pause depends on its kind.
pub fn pause(stored: Pause) -> Pause {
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
