//! Every setting: its field, its type, its name in a file, its default and where it may be set.

use std::time::Duration;

use serde_json::Value;

use super::choices::{Acceptor, Channel, GuardScope, LandMethod, Mode, Severity};
use super::kinds::{self, Between, Fraction, Kind, Ladder, Retention, Table, UpTo};
use super::tables::{Entries, HarnessEntry, Price};
use super::{Layers, Shape};

/// What `legion config` and the reader of a file know of one setting.
pub struct Key {
    pub name: &'static str,
    /// As it would be written in the file.
    pub(super) default: Option<&'static str>,
    about: &'static str,
    pub(super) reach: Reach,
    pub(super) shape: Shape,
    /// A value in its one standard form, or what was expected in its place.
    pub(super) normalise: fn(&Value) -> Result<Value, String>,
}

impl Key {
    /// What it is for, in one line.
    pub fn about(&self) -> &'static str {
        self.about.trim_start()
    }
}

/// Whether a repository's `.legion.yaml` may set a key.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reach {
    Anywhere,
    HubOnly,
}

macro_rules! settings {
    ($(#[doc = $about:literal] $field:ident: $kind:ty = ($name:literal, $default:expr, $reach:ident);)+) => {
        /// The settings in force.
        #[derive(Clone, Debug)]
        pub struct Settings {
            $(#[doc = $about] pub $field: $kind,)+
        }

        impl From<&Layers> for Settings {
            fn from(layers: &Layers) -> Self {
                Self { $($field: kinds::read_or(layers.given($name).map(|(value, _)| value), $default),)+ }
            }
        }

        /// Every setting, in the order of the manual.
        pub const ALL: &[Key] = &[$(Key {
            name: $name,
            default: $default,
            about: $about,
            reach: Reach::$reach,
            shape: <$kind as Kind>::SHAPE,
            normalise: kinds::normalise::<$kind>,
        }),+];
    };
}

settings! {
    /// Commands that prepare a worktree, each time that it is used
    setup: Vec<String> = ("setup", None, Anywhere);
    /// Commands that must pass for work to count as done
    checks: Vec<String> = ("checks", None, Anywhere);
    /// What every agent of a team is told with each task
    instructions: Vec<String> = ("instructions", None, Anywhere);
    /// How long one check may run
    check_timeout: Duration = ("checkTimeout", Some("30m"), Anywhere);
    /// Whether set-up, checks and git's hooks may write only in their worktree; by default, if any role is confined
    sandbox: Option<bool> = ("sandbox", None, Anywhere);
    /// What else may be written from a sandbox; by default, the toolchains' caches
    writable: Vec<String> = ("writable", None, Anywhere);
    /// Who develops, reviews and tests, where a plan does not say
    roles: Table = ("roles", None, Anywhere);
    /// ACP agents by name, each as `NAME: {acp: COMMAND}`
    harnesses: Entries<HarnessEntry> = ("harnesses", None, Anywhere);
    /// Dollars for a million tokens, by model or harness, where a harness gives no cost
    prices: Entries<Price> = ("prices", None, Anywhere);
    /// Whether a run hands its worktrees on from one task to the next
    worktrees_reuse: bool = ("worktrees.reuse", Some("true"), Anywhere);
    /// More caches that a worktree keeps when it is handed on, in the syntax of .gitignore
    worktrees_keep: Vec<String> = ("worktrees.keep", None, Anywhere);
    /// The score that a task needs
    team_threshold: u32 = ("team.threshold", Some("90"), Anywhere);
    /// The score that passes, for a task assigned to a reviewer or tester
    team_strict_threshold: u32 = ("team.strictThreshold", Some("95"), Anywhere);
    /// How often a task may be sent back before it is locked
    team_loops: u32 = ("team.loops", Some("3"), Anywhere);
    /// Correction cycles before a team ends degraded
    team_corrections: u32 = ("team.corrections", Some("2"), Anywhere);
    /// How alike a finding must be to an earlier one to be an echo
    team_echo_finding: Fraction = ("team.echoFinding", Some("0.85"), Anywhere);
    /// The likeness that makes an echo, for the handoff of rejected content that is submitted again
    team_echo_handoff: Fraction = ("team.echoHandoff", Some("0.92"), Anywhere);
    /// Globs of the files that are tests, besides those that follow a convention
    tests_paths: Vec<String> = ("tests.paths", None, Anywhere);
    /// Whether each task gets an evidence grade, by running its tests on the target and on broken code
    tests_prove: bool = ("tests.prove", Some("true"), Anywhere);
    /// Whether a tester writes acceptance tests for each task that has criteria, before its developer begins
    tests_first: bool = ("tests.first", Some("false"), Anywhere);
    /// Who may accept a flag
    tests_accept: Acceptor = ("tests.accept", Some("reviewer"), Anywhere);
    /// Branches that are protected like the default one
    protected: Vec<String> = ("protected", None, Anywhere);
    /// Whose commands are guarded
    guard_scope: GuardScope = ("guard.scope", Some("spawned"), Anywhere);
    /// More commands to guard
    guard_patterns: Vec<String> = ("guard.patterns", None, Anywhere);
    /// Whether a failing test or check is run again before it counts
    land_retry: bool = ("land.retry", Some("true"), Anywhere);
    /// How work is put on its target; if unset, squash for a task list and merge for the rest
    land_method: Option<LandMethod> = ("land.method", None, Anywhere);
    /// The message of a landed commit, with {title}, {id} and {team} filled in
    land_message: Option<String> = ("land.message", None, Anywhere);
    /// Commands to run when a run needs you, and when it ends
    notify: Vec<String> = ("notify", None, Anywhere);
    /// How long an assignment may take, if its plan does not say
    run_deadline: Duration = ("run.deadline", Some("2h"), Anywhere);
    /// How long a ship may sit idle, or at a dialog, before the dispatcher acts
    run_patience: Duration = ("run.patience", Some("30s"), Anywhere);
    /// How long an ACP agent may say nothing, outside a tool call, before it counts as hung
    run_silence: Duration = ("run.silence", Some("10m"), Anywhere);
    /// The first wait after a usage limit or an outage
    run_backoff: Duration = ("run.backoff", Some("2s"), Anywhere);
    /// How long a limit must be going to last for a role's fallback to take over
    run_fallback_after: Duration = ("run.fallbackAfter", Some("5m"), Anywhere);
    /// How many checks may run at once on this machine; by default one for each processor, and at least 4
    run_checks: Option<u32> = ("run.checks", None, Anywhere);
    /// How long a command keeps an agent waiting, before it leaves the rest to mail
    run_wait: Duration = ("run.wait", Some("90s"), Anywhere);
    /// How long a host may be out of reach before its assignments start elsewhere
    run_host_timeout: Duration = ("run.hostTimeout", Some("15m"), Anywhere);
    /// The most tasks in one phase of a governed run
    gov_phase_tasks: u32 = ("gov.phaseTasks", Some("8"), Anywhere);
    /// The most phases
    gov_phases: u32 = ("gov.phases", Some("6"), Anywhere);
    /// How often a governed task may be reworked
    gov_reworks: UpTo<5> = ("gov.reworks", Some("3"), Anywhere);
    /// How often a phase may be fixed after failing to integrate
    gov_fix_cycles: UpTo<5> = ("gov.fixCycles", Some("2"), Anywhere);
    /// The most dispatches in a governed run
    gov_dispatches: u32 = ("gov.dispatches", Some("120"), Anywhere);
    /// Whether the Council confirms each charter before its run starts
    gov_confirm: bool = ("gov.confirm", Some("false"), Anywhere);
    /// How firmly stuck agents are handled
    governor_mode: Option<Mode> = ("governor.mode", None, Anywhere);
    /// The least that the governor says aloud
    governor_min_action: Severity = ("governor.minAction", Some("remind"), Anywhere);
    /// How many earlier interventions it repeats with a new one
    governor_history: UpTo<5> = ("governor.history", Some("0"), Anywhere);
    /// With system, its last word is also in the start card
    governor_channel: Channel = ("governor.channel", Some("message"), Anywhere);
    /// The steps with no progress that draw remind, warn and escalate
    governor_ladder: Ladder = ("governor.ladder", Some("2, 4, 6"), Anywhere);
    /// How many earlier steps a step is compared with
    governor_window: Between<1, 64> = ("governor.window", Some("8"), Anywhere);
    /// More commands that the governor takes as checks
    governor_checks: Vec<String> = ("governor.checks", None, Anywhere);
    /// How often a turn with unchecked work is continued
    governor_continuations: u32 = ("governor.continuations", Some("3"), Anywhere);
    /// The folders or git URLs in which `fleet crew` looks
    crew_marketplaces: Vec<String> = ("crew.marketplaces", None, Anywhere);
    /// How long `admin gc` keeps acked mail, exited units, ended teams and receipts
    retention: Retention = ("retention", Some("30d"), HubOnly);
    /// The other machines that roles may name, as `NAME: {ssh: DESTINATION, seats: N}`
    hosts: Table = ("hosts", None, HubOnly);
    /// Whether anything may be typed into a unit's pane
    doorbell_typing: bool = ("doorbell.typing", Some("true"), HubOnly);
    /// How often one unit may wake another in ten minutes
    doorbell_budget: u32 = ("doorbell.budget", Some("10"), HubOnly);
}
