//! JSON: exact when parsed, and inert when printed.

use serde_json::Value;

use crate::base::text;

pub fn render(value: &Value, one_line: bool) -> String {
    text::inert_json(if one_line { format!("{value}\n") } else { format!("{value:#}\n") })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_comes_back_exactly_and_prints_inert(given in "(?s)(.|[\u{7f}-\u{9f}\u{202e}])*") {
            let printed = render(&Value::from(given.as_str()), true);
            prop_assert!(!printed.trim_end_matches('\n').contains(text::is_active));
            prop_assert_eq!(serde_json::from_str::<String>(&printed).unwrap(), given);
        }
    }
}
