//! The facts about a harness that need no code.

use std::path::{Path, PathBuf};

use super::Adapter;

/// A dialect names what is true of it, and takes the rest from [`Traits::NONE`].
pub struct Traits {
    /// Empty where the user gives the command.
    pub program: &'static str,
    /// Variables whose presence shows that a command was run by this harness.
    pub markers: &'static [&'static str],
    /// More variables that belong to one run of it, and must not reach another.
    pub identifies: &'static [&'static str],
    /// The variable that holds its own id for the conversation.
    pub conversation_variable: Option<&'static str>,
    /// The variable that tells a hook where the project's settings were read from.
    pub project_variable: Option<&'static str>,
    /// A folder in the home directory, and the variable that moves it.
    pub settings_home: Option<(&'static str, &'static str)>,
    /// The slash command that resets its context.
    pub reset: Option<&'static str>,
    /// What a person must do before it will run our hooks.
    pub trust: &'static str,
    /// The option that lets its sandbox write one more directory.
    pub grants_directory: Option<&'static str>,
    /// The arguments that make print mode write JSON lines, the option first. Empty if we cannot read those.
    pub json_output: &'static [&'static str],
    /// How it is run over ACP.
    pub acp: Option<Adapter>,
    /// What it refuses though the programs are allowed, and what to do instead, for its brief.
    pub refuses: &'static str,
    /// The names at which its sandbox puts placeholders, in the folder that it works in.
    pub placeholders: &'static [&'static str],
    /// Whether print mode can be started on a conversation, by its id and with a prompt.
    pub resumes_printing: bool,
    /// Whether it can resume a conversation with a screen.
    pub resumes_on_screen: bool,
    /// Whether it reports money, and not only tokens, in print mode and with a screen.
    pub gives_cost_printing: bool,
    pub gives_cost_on_screen: bool,
    pub takes_effort: bool,
    /// Whether an agent's instructions can be given apart from its first prompt.
    pub takes_instructions: bool,
    /// Whether hooks can be given on its command line; if not, they go in a file in the worktree.
    pub takes_hooks: bool,
    /// Whether it may run hooks and commands in a server that has another pane's variables.
    pub shares_a_daemon: bool,
    /// Whether a hook that is defined at two levels of its settings is run twice.
    pub repeats_hooks: bool,
}

impl Traits {
    pub(super) const NONE: Self = Self {
        program: "",
        markers: &[],
        identifies: &[],
        conversation_variable: None,
        project_variable: None,
        settings_home: None,
        reset: None,
        trust: "start the agent here, trust the folder if it asks, and send a prompt",
        grants_directory: None,
        json_output: &[],
        acp: None,
        refuses: "",
        placeholders: &[],
        resumes_printing: false,
        resumes_on_screen: false,
        gives_cost_printing: false,
        gives_cost_on_screen: false,
        takes_effort: false,
        takes_instructions: false,
        takes_hooks: false,
        shares_a_daemon: false,
        repeats_hooks: false,
    };

    /// The file that is `usual`ly at this path from the home directory, wherever its variables have moved that to.
    pub fn user_file(&self, usual: &str, variable: &dyn Fn(&str) -> Option<PathBuf>) -> Option<PathBuf> {
        let moved = |(folder, name)| Some(variable(name)?.join(Path::new(usual).strip_prefix(folder).ok()?));
        self.settings_home.and_then(moved).or_else(|| Some(variable("HOME")?.join(usual)))
    }

    /// The paths of its placeholders from the top of a worktree, when it works in `folder` of that.
    pub fn placeholders_around(&self, folder: &Path) -> Vec<PathBuf> {
        folder.ancestors().flat_map(|dir| self.placeholders.iter().map(|name| dir.join(name))).collect()
    }
}
