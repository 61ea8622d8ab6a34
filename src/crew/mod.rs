//! Crew: personas that a project takes on from a marketplace, or makes for itself.
//!
//! A persona is one folder, `.agents/skills/<name>`, where Codex and Gemini look. One link makes it a
//! skill of Claude Code's and another an agent definition of ours, so there is a single file to tune.
//! A [`market`] entry becomes a [`bundle`] of files, which the [`InstalledCrew`] installs and keeps a list of.

pub mod bundle;
mod installed;
pub mod market;
pub mod tune;

use std::path::PathBuf;

pub use installed::{Fate, InstalledCrew};

use crate::base::name::{is_plain, name};
use crate::base::text::suggestion;
use crate::git::GitError;
use crate::harness::agent::AgentError;
use crate::hub::HubError;

name!(
    /// What a persona or a skill is called, which is also its folder.
    Name,
    "name",
    "use up to 64 letters, digits, '.', '_' or '-', starting with a letter or digit",
    |text| is_plain(text, 64)
);

/// Why a crew member could not be found, installed or changed.
#[derive(Debug, thiserror::Error)]
pub enum CrewError {
    #[error("no marketplace is given")]
    NoMarket,
    #[error("the marketplace {place} cannot be used: {cause}")]
    BadMarket { place: String, cause: String },
    #[error("no marketplace offers {name}{}", suggestion(.near))]
    NotOffered { name: Name, near: Vec<String> },
    #[error("{name} cannot be installed: {cause}")]
    BadPersona { name: Name, cause: String },
    #[error("{} is there already, and was not installed for this persona", .0.display())]
    InTheWay(PathBuf),
    #[error("{} leads out of the project", .0.display())]
    Outside(PathBuf),
    #[error("{0} was not recruited here")]
    NotRecruited(Name),
    #[error("{} cannot be changed without reformatting the rest of the file", .0.display())]
    Uneditable(PathBuf),
    #[error(transparent)]
    Agent(#[from] AgentError),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Io(#[from] HubError),
}
