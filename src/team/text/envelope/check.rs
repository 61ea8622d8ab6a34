//! Whether a file is a whole envelope.

use serde_yaml::Value;

use super::{LAYER_ONE, LAYER_TWO, LIMITS, SECTIONS};
use crate::base::name::Word;
use crate::base::{text, yaml};
use crate::team::Outcome;

const KEYS: [&str; 8] =
    ["team", "mission", "outcome", "score", "correction_cycles", "echo_count", "gate", "trail_count"];

/// All that is wrong with it.
pub fn faults(envelope: &str) -> Vec<String> {
    let envelope = envelope.trim();
    let mut faults = match text::front_matter(envelope).map(|(front, _)| yaml::parse(front)) {
        Some(Ok(front)) if front.is_mapping() => front_faults(&front),
        Some(Err(cause)) => vec![format!("its front matter is broken: {cause}")],
        _ => vec!["it has no front matter".to_owned()],
    };
    let lines: Vec<&str> = envelope.lines().map(str::trim).collect();
    let place = |heading: &str| lines.iter().position(|line| line.eq_ignore_ascii_case(heading));
    let order = [&[LAYER_ONE][..], &SECTIONS[..4], &[LAYER_TWO], &SECTIONS[4..]].concat();
    faults.extend(
        order
            .iter()
            .filter(|heading| place(heading).is_none())
            .map(|heading| format!("it has no \"{heading}\"")),
    );
    if !order.iter().filter_map(|heading| place(heading)).is_sorted() {
        faults.push("its sections are out of order".to_owned());
    }
    let split = place(LAYER_TWO).unwrap_or(lines.len());
    let sizes = [split, lines.len() - split].into_iter().zip(LIMITS).zip(1..);
    faults.extend(
        sizes.filter(|((size, limit), _)| size > limit).map(|((size, limit), layer)| {
            format!("layer {layer} has {size} lines, and the limit is {limit}")
        }),
    );
    faults
}

fn front_faults(front: &Value) -> Vec<String> {
    let named = |name: &Value, key: &str| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case(key));
    let get =
        |key: &str| front.as_mapping()?.iter().find(|(name, _)| named(name, key)).map(|(_, value)| value);
    let word = |key| get(key).and_then(yaml::scalar).map(|word| word.to_lowercase());
    let mut faults: Vec<String> = KEYS
        .iter()
        .filter(|key| get(key).is_none())
        .map(|key| format!("its front matter has no \"{key}\""))
        .collect();
    match word("outcome").map(|outcome| Outcome::from_word(&outcome)) {
        Some(None) => faults.push(format!("its outcome is not one of {}", text::commas(Outcome::ALL))),
        Some(Some(Outcome::Clean)) if word("gate").as_deref() != Some("passed") => {
            faults.push("it claims a clean end, but its gate did not pass".to_owned())
        }
        _ => {}
    }
    let counts = ["correction_cycles", "echo_count", "trail_count"]
        .into_iter()
        .filter(|key| get(key).is_some_and(|value| !value.is_u64()));
    faults.extend(counts.map(|key| format!("its \"{key}\" is not a count")));
    faults
}
