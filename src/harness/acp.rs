//! Any agent that speaks the Agent Client Protocol. Its driver hears from it directly, so it needs
//! no hooks and has no screen to read.

use serde_json::Value;

use super::{Dialect, Harness, Limit, LimitKind, Traits};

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

/// What such agents say when their model cannot be reached, besides a status.
const ERRORS: &[(&str, LimitKind)] = &[
    ("invalid api key", LimitKind::SignIn),
    ("credential was rejected", LimitKind::SignIn),
    ("authentication failed", LimitKind::SignIn),
    ("exceeded your current quota", LimitKind::Credit),
    ("rate limit", LimitKind::Rate),
];

/// Where an agent departs from the others, in what the protocol leaves open.
#[derive(Clone, Copy, Default)]
pub struct Habits {
    /// The tokens that end a turn are those of its whole session.
    pub gives_totals: bool,
    /// It passes an error on as one message that begins like this, and ends its turn as usual.
    pub error_prefix: Option<&'static str>,
}

impl Habits {
    /// The quirks of the agent that gave this name in a handshake.
    pub fn of(agent: &str) -> Self {
        match agent {
            "Copilot" => Self { gives_totals: true, error_prefix: Some("Error: ") },
            "@mistralai/mistral-vibe" => Self { gives_totals: true, error_prefix: None },
            _ => Self::default(),
        }
    }
}

/// The dialect of an agent of which we know only that it speaks the protocol.
pub struct Acp;

impl Dialect for Acp {
    fn traits(&self) -> &'static Traits {
        &Traits::NONE
    }

    fn acp_limit(&self, message: &str, data: &Value, _: &Value) -> Option<Limit> {
        let read = |text: &str| {
            let by_status = || {
                ["(HTTP ", "Last error: ", ""]
                    .into_iter()
                    .find_map(|sign| LimitKind::by_status_after(text, sign))
            };
            LimitKind::by_phrase(&text.to_lowercase(), ERRORS).or_else(by_status)
        };
        [Some(message), data["details"].as_str()].into_iter().flatten().find_map(read).map(Limit::from)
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_errors_of_qwen_vibe_and_copilot_are_limits() {
        for (message, data, kind) in [
            ("Internal error", json!({"details": "401 scripted failure"}), Some(LimitKind::SignIn)),
            ("Invalid API key (from env var MISTRAL_API_KEY).", json!(null), Some(LimitKind::SignIn)),
            (
                "Authentication failed with provider at http://x/v1 (HTTP 401).",
                json!(null),
                Some(LimitKind::SignIn),
            ),
            (
                "Failed to get response from the AI model; Last error: 503 busy",
                json!(null),
                Some(LimitKind::Overload),
            ),
            ("Internal error", json!({"details": "400 no such tool"}), None),
        ] {
            assert_eq!(
                Acp.acp_limit(message, &data, &json!(null)).map(|limit| limit.kind),
                kind,
                "{message}"
            );
        }
    }
}
