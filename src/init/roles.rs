//! Choosing who develops and who reviews.

use crate::harness::Harness;

/// How many developers work at once, until the person says otherwise.
const DEVELOPERS: usize = 2;

/// One entry of the `roles` setting.
#[derive(Debug, PartialEq)]
pub struct RoleChoice {
    pub role: &'static str,
    pub harness: Harness,
    pub count: usize,
    pub unattended: bool,
}

/// The first of `installed` develops and the second, if there is one, reviews.
pub fn choose(installed: &[Harness]) -> Vec<RoleChoice> {
    let Some(developer) = installed.first() else { return Vec::new() };
    let choice = |role, harness: &Harness, count| RoleChoice {
        role,
        harness: *harness,
        count,
        unattended: harness.dialect().restraint().is_some(),
    };
    vec![
        choice("developer", developer, DEVELOPERS),
        choice("reviewer", installed.get(1).unwrap_or(developer), 1),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_vendor_reviews_where_there_is_one() {
        let harnesses = |installed| choose(installed).iter().map(|role| role.harness).collect::<Vec<_>>();
        assert_eq!(harnesses(&[Harness::Claude, Harness::Gemini]), [Harness::Claude, Harness::Gemini]);
        assert_eq!(harnesses(&[Harness::Codex]), [Harness::Codex, Harness::Codex]);
        assert_eq!(harnesses(&[]), []);
    }
}
