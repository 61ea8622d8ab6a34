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
    pub args: Vec<String>,
}

/// The first of `installed` develops and the second, if there is one, reviews. Each may run our own
/// program, git, and the programs that `checks` start.
pub fn choose(installed: &[Harness], checks: &[String]) -> Vec<RoleChoice> {
    let Some(developer) = installed.first() else { return Vec::new() };
    let mut programs = vec!["legion".to_owned(), "git".to_owned()];
    for program in checks.iter().flat_map(|check| programs_of(check)) {
        if !programs.contains(&program) {
            programs.push(program);
        }
    }
    let choice = |role, harness: &Harness, count| RoleChoice {
        role,
        harness: *harness,
        count,
        args: harness.dialect().unattended(&programs),
    };
    vec![
        choice("developer", developer, DEVELOPERS),
        choice("reviewer", installed.get(1).unwrap_or(developer), 1),
    ]
}

/// The first word of each command in `check`, as it is written, since that is what a harness matches.
fn programs_of(check: &str) -> Vec<String> {
    let words = shlex::split(check).unwrap_or_default();
    let commands = words.split(|word| ["&&", "||", "|", ";"].contains(&word.as_str()));
    let firsts = commands.filter_map(|command| command.iter().find(|word| !word.contains('=')));
    firsts.filter(|word| word.chars().all(|c| c.is_alphanumeric() || "./_-+".contains(c))).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_vendor_reviews_where_there_is_one() {
        let harnesses =
            |installed| choose(installed, &[]).iter().map(|role| role.harness).collect::<Vec<_>>();
        assert_eq!(harnesses(&[Harness::Claude, Harness::Gemini]), [Harness::Claude, Harness::Gemini]);
        assert_eq!(harnesses(&[Harness::Codex]), [Harness::Codex, Harness::Codex]);
        assert_eq!(harnesses(&[]), []);
    }

    #[test]
    fn a_checks_programs_are_kept_as_written() {
        assert_eq!(programs_of("cd web && CI=true ./gradlew test 'a && b'"), ["cd", "./gradlew"]);
    }
}
