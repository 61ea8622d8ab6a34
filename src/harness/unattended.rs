//! The arguments with which a person lets a harness work with nobody at its dialogs.

use super::Harness;
use super::launch::Arguments;

impl Harness {
    /// Lets it edit its worktree and run `programs`, and as little else as it allows us to say.
    /// A spawn never adds these: they are for the person's own settings.
    pub fn unattended(self, programs: &[String]) -> Vec<String> {
        let start = Arguments::default();
        let arguments = match self {
            Self::Claude => start
                .words(["--permission-mode", "acceptEdits", "--allowedTools"])
                .words(programs.iter().map(|program| format!("Bash({program} *)"))),
            Self::Codex => start.words(["--sandbox", "workspace-write", "-c", "approval_policy=never"]),
            Self::Gemini => start.words(["--approval-mode", "auto_edit"]).each(
                "--allowed-tools",
                programs.iter().map(|program| format!("run_shell_command({program})")),
            ),
            // OpenCode asks only about what is outside its worktree. Cursor's one flag for this allows everything.
            Self::OpenCode | Self::Cursor | Self::Shell => start,
        };
        arguments.0
    }
}
