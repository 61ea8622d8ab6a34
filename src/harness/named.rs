//! The names by which people ask for a harness: ours, those of well-known ACP agents, and their own.

use super::{Harness, acp};
use crate::base::name::{self, BadName, Word, is_plain, name};
use crate::base::text;
use crate::base::yaml::Fields;
use crate::hub::settings::Settings;

name!(
    /// A harness as a flag, a plan or an agent definition names it. Only the settings can say whether it exists.
    HarnessName,
    "harness name",
    "it is one plain word, such as claude",
    |text| is_plain(text, 40)
);

/// A name that is no harness here.
#[derive(Debug, thiserror::Error)]
#[error("no harness is called \"{name}\"{} (there are {})", text::suggestion(.near), text::commas(.known))]
pub struct UnknownHarness {
    name: HarnessName,
    near: Vec<String>,
    known: Vec<String>,
}

/// What a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Named {
    Dialect(Harness),
    /// An agent that speaks ACP when it is started with this line.
    Acp(String),
}

impl HarnessName {
    /// What somebody typed, in any letter case.
    pub fn typed(text: &str) -> Result<Self, BadName> {
        text.trim().to_lowercase().parse()
    }

    /// The `harness` of a role or an agent definition.
    pub fn among(fields: &mut Fields) -> Result<Option<Self>, String> {
        fields.text("harness")?.map(|text| Self::typed(&text).map_err(|bad| bad.to_string())).transpose()
    }

    /// The settings come first, so they can also have one of our own harnesses driven through ACP.
    pub fn resolve(&self, settings: &Settings) -> Result<Named, UnknownHarness> {
        let own = settings.harnesses.0.get(self.as_str()).map(|entry| Named::Acp(entry.acp.clone()));
        let shipped = || acp::shipped().find(|(name, _)| name == self.as_str());
        own.or_else(|| Harness::from_word(self.as_str()).map(Named::Dialect))
            .or_else(|| shipped().map(|(_, command)| Named::Acp(command.to_owned())))
            .ok_or_else(|| self.unknown(settings))
    }

    fn unknown(&self, settings: &Settings) -> UnknownHarness {
        let ours = Harness::agents().chain([Harness::Shell]).map(|harness| harness.to_string());
        let known: Vec<String> = ours
            .chain(acp::shipped().map(|(name, _)| name))
            .chain(settings.harnesses.0.keys().cloned())
            .collect();
        let near = name::nearest(self.as_str(), known.iter().map(String::as_str));
        UnknownHarness { name: self.clone(), near, known }
    }
}

impl From<Harness> for HarnessName {
    fn from(harness: Harness) -> Self {
        Self(harness.to_string())
    }
}
