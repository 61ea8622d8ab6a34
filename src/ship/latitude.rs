//! What a unit may do with nobody there to ask.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::base::yaml::Fields;

/// A role's settings for working alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Latitude {
    /// Its harness is set to refuse what it would have asked about.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unattended: bool,
    /// Its writes are confined by us.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sandbox: bool,
    /// What else it may write, in our sandbox or its harness's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<PathBuf>,
}

impl Latitude {
    /// Its keys in a role.
    pub const KEYS: [&str; 3] = ["unattended", "sandbox", "writable"];

    /// Takes those from `fields`.
    pub fn among(fields: &mut Fields) -> Result<Self, String> {
        Ok(Self {
            unattended: fields.flag("unattended")?.unwrap_or_default(),
            sandbox: fields.flag("sandbox")?.unwrap_or_default(),
            writable: fields.list("writable")?.into_iter().map(PathBuf::from).collect(),
        })
    }
}

/// What an agent must be able to run: our own program, git, and the programs that `checks` start.
pub fn programs<'c>(checks: impl IntoIterator<Item = &'c String>) -> Vec<String> {
    let mut programs = vec!["legion".to_owned(), "git".to_owned()];
    for program in checks.into_iter().flat_map(|check| programs_of(check)) {
        if !programs.contains(&program) {
            programs.push(program);
        }
    }
    programs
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
    fn a_checks_programs_are_kept_as_written() {
        assert_eq!(programs_of("cd web && CI=true ./gradlew test 'a && b'"), ["cd", "./gradlew"]);
    }
}
