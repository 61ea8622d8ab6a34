//! What a unit may do with nobody there to ask.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::text::clip;
use crate::base::toolchain;
use crate::base::yaml::Fields;

/// A role's settings for working alone.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Permissions {
    /// Its harness is set to refuse what it would have asked about.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unattended: bool,
    /// Its writes are confined by us.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sandbox: bool,
    /// What else it may write, in our sandbox or its harness's.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<PathBuf>,
    /// What else it may run, where its harness allows programs by name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub programs: Vec<String>,
}

impl Permissions {
    /// Its keys in a role.
    pub const KEYS: [&str; 4] = ["unattended", "sandbox", "writable", "programs"];

    /// Takes those from `fields`.
    pub fn among(fields: &mut Fields) -> Result<Self, String> {
        Ok(Self {
            unattended: fields.flag("unattended")?.unwrap_or_default(),
            sandbox: fields.flag("sandbox")?.unwrap_or_default(),
            writable: fields.list("writable")?.into_iter().map(PathBuf::from).collect(),
            programs: fields
                .list("programs")?
                .iter()
                .flat_map(|line| line.split(','))
                .map(named)
                .collect::<Result<_, _>>()?,
        })
    }
}

/// A name goes into a harness's rules, where a bracket or a star would mean something.
fn named(word: &str) -> Result<String, String> {
    let word = word.trim();
    let bad = || format!("\"programs\" has \"{}\", which is not the name of one program", clip(word, 40));
    is_a_name(word).then(|| word.to_owned()).ok_or_else(bad)
}

fn is_a_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "./_-+".contains(c))
}

/// What an agent must be able to run besides the usual file tools: our own program, git, those that `checks` start,
/// those of the toolchains of the project in `dir`, and those that its role names.
pub fn programs<'c>(
    checks: impl IntoIterator<Item = &'c String>,
    dir: &Path,
    role: &Permissions,
) -> Vec<String> {
    let folders = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let tools = [dir.to_owned()].into_iter().chain(folders).flat_map(|folder| toolchain::used_in(&folder));
    let own = tools.flat_map(|tool| tool.everyday_programs()).map(str::to_owned);
    let checked = checks.into_iter().flat_map(|check| programs_of(check));
    let mut programs = vec!["legion".to_owned(), "git".to_owned()];
    for program in checked.chain(own).chain(role.programs.iter().cloned()) {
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
    firsts.filter(|word| is_a_name(word)).cloned().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_checks_programs_are_kept_as_written() {
        assert_eq!(programs_of("cd web && CI=true ./gradlew test 'a && b'"), ["cd", "./gradlew"]);
    }
}
