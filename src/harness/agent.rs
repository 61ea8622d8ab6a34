//! Agent definitions: Markdown files whose front matter picks a harness and a model, and whose
//! body is the instructions.

use std::path::{Path, PathBuf};

use super::HarnessName;
use crate::base::name::{self, words};
use crate::base::text;
use crate::base::yaml::{self, Fields};
use crate::hub::{HubError, files};

/// Where a project keeps them.
pub const DIRECTORY: &str = ".agents/agents";
/// The instructions go on a command line, where one argument may have 128 KiB.
pub const MAX_BYTES: u64 = 64 << 10;

const BUILT_IN: [&str; 10] = [
    include_str!("../../agents/developer.md"),
    include_str!("../../agents/headless-operator.md"),
    include_str!("../../agents/inspector.md"),
    include_str!("../../agents/orchestrator.md"),
    include_str!("../../agents/reviewer.md"),
    include_str!("../../agents/tester.md"),
    include_str!("../../skills/crimp/SKILL.md"),
    include_str!("../../skills/mechanic/SKILL.md"),
    include_str!("../../skills/operator/SKILL.md"),
    include_str!("../../skills/pod/SKILL.md"),
];

words! {
    /// Which gates of spec-driven development an agent may pass by itself. Each allows more than the last.
    #[derive(Default)]
    Leash { #[default] Tight = "auto-none", Spec = "auto-spec", Loose = "auto-all" }
}

/// Why a definition could not be had.
#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error("no agent is called \"{name}\" in {}{}", .dir.display(), text::suggestion(.near))]
    Unknown { name: String, dir: PathBuf, near: Vec<String> },
    #[error("{}: {cause}", .file.display())]
    Malformed { file: PathBuf, cause: String },
    #[error(transparent)]
    Io(#[from] HubError),
}

/// One definition.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Agent {
    pub name: String,
    pub description: Option<String>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub harness: Option<HarnessName>,
    pub warm: Option<bool>,
    pub interactive: Option<bool>,
    pub skills: Vec<String>,
    pub leash: Option<Leash>,
    pub instructions: String,
    /// `None` for one that is built in.
    pub path: Option<PathBuf>,
}

impl Agent {
    /// The definition in `file`.
    pub fn load(file: &Path) -> Result<Self, AgentError> {
        let malformed = |cause: String| AgentError::Malformed { file: file.to_owned(), cause };
        if file.metadata().is_ok_and(|about| about.len() > MAX_BYTES || !about.is_file()) {
            return Err(malformed(format!("it is not a file of at most {} KiB", MAX_BYTES >> 10)));
        }
        let text = files::read_text(file)?.ok_or_else(|| malformed("there is no such file".into()))?;
        Self::parse(&text, Some(file)).map_err(malformed)
    }

    /// The definitions that ship with the programs.
    pub fn built_in() -> impl Iterator<Item = Self> {
        BUILT_IN.iter().filter_map(|text| Self::parse(text, None).ok())
    }

    /// The whole text of the built-in definition called `name`.
    pub fn built_in_text(name: &str) -> Option<&'static str> {
        BUILT_IN.into_iter().find(|text| Self::parse(text, None).is_ok_and(|agent| agent.name == name))
    }

    /// Every definition in `dir`, by file name, and then the built-in ones that none of those replaces.
    pub fn all(dir: &Path) -> Result<Vec<Result<Self, AgentError>>, AgentError> {
        let mut names = files::names(dir)?;
        names.retain(|name| name.to_lowercase().ends_with(".md") && !name.starts_with('.'));
        names.sort();
        let own: Vec<_> = names.iter().map(|name| Self::load(&dir.join(name))).collect();
        let is_replaced =
            |agent: &Self| own.iter().flatten().any(|own| own.name.eq_ignore_ascii_case(&agent.name));
        let built_in: Vec<_> = Self::built_in().filter(|agent| !is_replaced(agent)).map(Ok).collect();
        Ok(own.into_iter().chain(built_in).collect())
    }

    /// The definition in `dir` with this name, or in the file with it, in any letter case.
    pub fn find(dir: &Path, name: &str) -> Result<Self, AgentError> {
        let is_file = |file: &Path| file.file_stem().is_some_and(|stem| stem.eq_ignore_ascii_case(name));
        let mut known = Vec::new();
        for found in Self::all(dir)? {
            match found {
                Ok(agent)
                    if agent.name.eq_ignore_ascii_case(name)
                        || agent.path.as_deref().is_some_and(is_file) =>
                {
                    return Ok(agent);
                }
                Ok(agent) => known.push(agent.name),
                Err(AgentError::Malformed { file, cause }) if is_file(&file) => {
                    return Err(AgentError::Malformed { file, cause });
                }
                Err(AgentError::Io(HubError::Io { action, path, source })) if is_file(&path) => {
                    return Err(HubError::Io { action, path, source }.into());
                }
                Err(_) => {}
            }
        }
        let near = name::nearest(name, known.iter().map(String::as_str));
        Err(AgentError::Unknown { name: name.to_owned(), dir: dir.to_owned(), near })
    }

    /// All that a spawned agent is told of its persona, if there is anything.
    pub fn briefing(&self) -> Option<String> {
        let skills = (!self.skills.is_empty())
            .then(|| format!("Load these skills before you start: {}.", text::commas(&self.skills)));
        let leash = self.leash.map(|leash| {
            let gates = match leash {
                Leash::Tight => "a person must confirm every gate",
                Leash::Spec => {
                    "you may pass the spec gate yourself, and a person must confirm the implementation"
                }
                Leash::Loose => "you may pass both gates yourself",
            };
            format!("Your leash is {leash}: {gates}.")
        });
        let parts = [self.instructions.clone()].into_iter().chain(skills).chain(leash);
        Some(parts.collect::<Vec<_>>().join("\n\n").trim().to_owned()).filter(|all| !all.is_empty())
    }

    /// Keys that we do not know are left for the harnesses, which read these files too.
    pub fn parse(text: &str, file: Option<&Path>) -> Result<Self, String> {
        let text = text.replace("\r\n", "\n");
        let (front, body) = text::front_matter(&text).ok_or("its front matter has no closing ---")?;
        let mut fields = Fields::among(
            yaml::parse(front).or_else(|cause| yaml::parse(&with_prose_quoted(front)).or(Err(cause)))?,
            &["name", "description", "model", "effort", "harness", "warm", "interactive", "skills", "leash"],
        )?;
        Ok(Self {
            name: fields.text("name")?.unwrap_or_else(|| {
                file.and_then(Path::file_stem).unwrap_or_default().to_string_lossy().into()
            }),
            description: fields.text("description")?,
            model: fields.text("model")?.filter(|model| model != "inherit"),
            effort: fields.text("effort")?.map(|effort| effort.to_lowercase()),
            harness: HarnessName::among(&mut fields)?,
            warm: fields.flag("warm")?,
            interactive: fields.flag("interactive")?,
            skills: fields
                .list("skills")?
                .iter()
                .flat_map(|line| line.split(','))
                .map(|skill| skill.trim().to_owned())
                .collect(),
            leash: fields.word("leash")?,
            instructions: body.trim().to_owned(),
            path: file.map(Path::to_owned),
        })
    }
}

/// People write a description as prose, with colons and all, and Claude Code reads it so.
fn with_prose_quoted(front: &str) -> String {
    let mut entries: Vec<String> = Vec::new();
    for line in front.lines() {
        match entries.last_mut() {
            Some(entry) if line.starts_with([' ', '\t', '-']) || line.is_empty() => {
                entry.extend(["\n", line])
            }
            _ => entries.push(line.to_owned()),
        }
    }
    let repaired = |entry: String| match entry.split_once(": ") {
        Some((key, prose))
            if key.eq_ignore_ascii_case("description")
                || !prose.trim_start().starts_with(['[', '{', '&']) =>
        {
            let prose = prose.lines().map(str::trim).collect::<Vec<_>>().join(" ");
            if yaml::parse(&entry).is_ok() { entry } else { format!("{key}: {}", yaml::inline(&prose)) }
        }
        _ => entry,
    };
    entries.into_iter().map(repaired).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Agent, String> {
        Agent::parse(text, Some(Path::new("critic.md")))
    }

    #[test]
    fn files_as_people_save_them_read_like_a_clean_one() {
        let clean = parse("---\nharness: codex\nwarm: true\n---\nBe blunt.\n\n---\nAlways.\n").unwrap();
        assert_eq!(
            (clean.name.as_str(), clean.instructions.as_str()),
            ("critic", "Be blunt.\n\n---\nAlways.")
        );
        assert_eq!(
            parse(
                "\r\n--- \r\nHarness: Codex\r\nWARM: Yes\r\ntools: [a]\r\n---\r\n\r\nBe blunt.\r\n\r\n---\r\nAlways."
            ),
            Ok(clean)
        );
        assert_eq!(parse("Only a body.").unwrap().instructions, "Only a body.");
    }

    #[test]
    fn faults_name_their_cause() {
        assert!(parse("---\nmodel: x\n").unwrap_err().contains("no closing"));
        assert!(parse("---\nharness: a/b\n---\n").unwrap_err().contains("one plain word"));
        assert!(parse("---\nmodel: a\nname: [b: c\n---\n").unwrap_err().contains("line 3"));
    }
}
