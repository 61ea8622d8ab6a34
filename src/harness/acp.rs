//! Any agent that speaks the Agent Client Protocol. Its driver hears from it directly, so it needs
//! no hooks and has no screen to read.

use super::{Dialect, Harness, Traits};

/// Agents for which we have no dialect, by the launch lines in their makers' docs or in the
/// protocol's registry.
const KNOWN: [(&str, &str); 8] = [
    ("auggie", "auggie --acp"),
    ("copilot", "copilot --acp"),
    ("goose", "goose acp"),
    ("kimi", "kimi acp"),
    ("kiro", "kiro-cli acp"),
    ("qoder", "qodercli --acp"),
    ("qwen", "qwen --acp"),
    ("vibe", "vibe-acp"),
];

/// The dialect of an agent of which we know only that it speaks the protocol.
pub struct Acp;

impl Dialect for Acp {
    fn traits(&self) -> &'static Traits {
        &Traits::NONE
    }
}

/// How a harness that has a dialect is run over the protocol.
pub struct Adapter {
    /// Its launch line.
    pub command: &'static str,
    /// The name that it gives in the handshake.
    pub agent: &'static str,
    /// A mode in which another model answers its permission requests, and the one to use in its place.
    pub asking_mode: Option<(&'static str, &'static str)>,
}

impl Adapter {
    pub(super) const fn new(command: &'static str, agent: &'static str) -> Self {
        Self { command, agent, asking_mode: None }
    }
}

impl Harness {
    /// The harness that gave this name in a handshake.
    pub fn of_acp_agent(name: &str) -> Option<Self> {
        Self::agents().find(|harness| harness.traits().acp.as_ref().is_some_and(|acp| acp.agent == name))
    }

    /// The harness whose own launch line `command` begins with.
    pub fn of_acp_command(command: &str) -> Option<Self> {
        let begins = |acp: &Adapter| format!("{command} ").starts_with(&format!("{} ", acp.command));
        Self::agents().find(|harness| harness.traits().acp.as_ref().is_some_and(begins))
    }
}

/// The names that need no setting, with their launch lines.
pub(super) fn shipped() -> impl Iterator<Item = (String, &'static str)> {
    let adapter = |harness: Harness| Some((format!("{harness}-acp"), harness.traits().acp.as_ref()?.command));
    Harness::agents().filter_map(adapter).chain(KNOWN.map(|(name, command)| (name.to_owned(), command)))
}
