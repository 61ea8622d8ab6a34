//! The programs that host agents.

use crate::base::name::{Word, words};

words! {
    /// A program that hosts an agent. `shell` is any other command.
    Harness {
        Claude = "claude",
        Codex = "codex",
        Gemini = "gemini",
        OpenCode = "opencode",
        Cursor = "cursor",
        Shell = "shell",
    }
}

impl Harness {
    /// Variables whose presence shows that a command was run by this harness.
    pub fn markers(self) -> &'static [&'static str] {
        match self {
            Self::Claude => &["CLAUDECODE", "CLAUDE_CODE_SESSION_ID"],
            Self::Codex => &["CODEX_THREAD_ID", "CODEX_SESSION_ID"],
            Self::Gemini => &["GEMINI_CLI", "GEMINI_SESSION_ID"],
            Self::OpenCode => &["OPENCODE", "OPENCODE_SESSION_ID"],
            Self::Cursor => &["CURSOR_AGENT", "CURSOR_VERSION"],
            Self::Shell => &[],
        }
    }

    /// The variable that holds the harness's own id for the conversation.
    pub fn conversation_variable(self) -> Option<&'static str> {
        match self {
            Self::Claude => Some("CLAUDE_CODE_SESSION_ID"),
            Self::Codex => Some("CODEX_THREAD_ID"),
            Self::Gemini => Some("GEMINI_SESSION_ID"),
            Self::OpenCode => Some("OPENCODE_SESSION_ID"),
            Self::Cursor | Self::Shell => None,
        }
    }
}

/// Every variable by which a process would pass for the agent that started it.
pub fn identity_variables() -> impl Iterator<Item = &'static str> {
    Harness::ALL.iter().flat_map(|harness| harness.markers()).copied()
}
