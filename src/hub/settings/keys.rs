//! Every setting: its name, what it holds, and its default.

use serde_json::Value;

use crate::base::text;
use crate::base::time;

pub struct Key {
    pub name: &'static str,
    pub shape: Shape,
    /// As it would be written in the file.
    pub default: &'static str,
    pub about: &'static str,
    /// Whether a repository's `.legion.yaml` may set it.
    pub per_repository: bool,
}

pub enum Shape {
    List,
    Choice(&'static [&'static str]),
    Duration,
    Number,
    /// A number with a ceiling. Yes stands for the ceiling, and no for zero.
    UpTo(u64),
    Flag,
}

pub const SETUP: Key = Key {
    name: "setup",
    shape: Shape::List,
    default: "[]",
    about: "Commands that prepare each new worktree",
    per_repository: true,
};

pub const RETENTION: Key = Key {
    name: "retention",
    shape: Shape::Duration,
    default: "30d",
    about: "How long `admin gc` keeps acked mail and exited units",
    per_repository: false,
};

pub const CHECKS: Key = Key {
    name: "checks",
    shape: Shape::List,
    default: "[]",
    about: "Commands that must pass for work to count as done",
    per_repository: true,
};

pub const DOORBELL_TYPING: Key = Key {
    name: "doorbell.typing",
    shape: Shape::Flag,
    default: "true",
    about: "Whether anything may be typed into a unit's pane",
    per_repository: false,
};

pub const DOORBELL_BUDGET: Key = Key {
    name: "doorbell.budget",
    shape: Shape::Number,
    default: "10",
    about: "How often one unit may wake another in ten minutes",
    per_repository: false,
};

pub const CHECK_TIMEOUT: Key = Key {
    name: "checkTimeout",
    shape: Shape::Duration,
    default: "30m",
    about: "How long one check may run",
    per_repository: true,
};

pub const THRESHOLD: Key = Key {
    name: "team.threshold",
    shape: Shape::Number,
    default: "90",
    about: "The score that a task needs",
    per_repository: true,
};

pub const STRICT_THRESHOLD: Key = Key {
    name: "team.strictThreshold",
    shape: Shape::Number,
    default: "95",
    about: "The same, for a task assigned to a reviewer or tester",
    per_repository: true,
};

pub const LOOPS: Key = Key {
    name: "team.loops",
    shape: Shape::Number,
    default: "3",
    about: "How often a task may be sent back before it is locked",
    per_repository: true,
};

pub const CORRECTIONS: Key = Key {
    name: "team.corrections",
    shape: Shape::Number,
    default: "2",
    about: "Correction cycles before a team ends degraded",
    per_repository: true,
};

pub const PROTECTED: Key = Key {
    name: "protected",
    shape: Shape::List,
    default: "[]",
    about: "Branches that are protected like the default one",
    per_repository: true,
};

pub const GUARD_SCOPE: Key = Key {
    name: "guard.scope",
    shape: Shape::Choice(&["spawned", "all"]),
    default: "spawned",
    about: "Whose commands are guarded",
    per_repository: true,
};

pub const GUARD_PATTERNS: Key = Key {
    name: "guard.patterns",
    shape: Shape::List,
    default: "[]",
    about: "More commands to guard",
    per_repository: true,
};

pub const LAND_RETRY: Key = Key {
    name: "land.retry",
    shape: Shape::Flag,
    default: "false",
    about: "Whether a check that fails at landing is run once more",
    per_repository: true,
};

pub const NOTIFY: Key = Key {
    name: "notify",
    shape: Shape::List,
    default: "[]",
    about: "Commands to run when a run needs you",
    per_repository: true,
};

pub const DEADLINE: Key = Key {
    name: "run.deadline",
    shape: Shape::Duration,
    default: "2h",
    about: "How long an assignment may take, if its plan does not say",
    per_repository: true,
};

pub const PATIENCE: Key = Key {
    name: "run.patience",
    shape: Shape::Duration,
    default: "30s",
    about: "How long a ship may sit idle, or at a dialog, before the dispatcher acts",
    per_repository: true,
};

pub const BACKOFF: Key = Key {
    name: "run.backoff",
    shape: Shape::Duration,
    default: "2s",
    about: "The first wait after a usage limit or an outage",
    per_repository: true,
};

pub const PHASE_TASKS: Key = Key {
    name: "gov.phaseTasks",
    shape: Shape::Number,
    default: "8",
    about: "The most tasks in one phase of a governed run",
    per_repository: true,
};

pub const PHASES: Key = Key {
    name: "gov.phases",
    shape: Shape::Number,
    default: "6",
    about: "The most phases",
    per_repository: true,
};

pub const REWORKS: Key = Key {
    name: "gov.reworks",
    shape: Shape::UpTo(5),
    default: "3",
    about: "How often a governed task may be reworked",
    per_repository: true,
};

pub const FIX_CYCLES: Key = Key {
    name: "gov.fixCycles",
    shape: Shape::UpTo(5),
    default: "2",
    about: "How often a phase may be fixed after failing to integrate",
    per_repository: true,
};

pub const DISPATCHES: Key = Key {
    name: "gov.dispatches",
    shape: Shape::Number,
    default: "120",
    about: "The most dispatches in a governed run",
    per_repository: true,
};

pub const CONFIRM: Key = Key {
    name: "gov.confirm",
    shape: Shape::Flag,
    default: "false",
    about: "Whether the Council confirms each charter before its run starts",
    per_repository: true,
};

pub const GOVERNOR_MODE: Key = Key {
    name: "governor.mode",
    shape: Shape::Choice(&["observe", "steer", "enforce"]),
    default: "null",
    about: "How firmly stuck agents are handled",
    per_repository: true,
};

pub const MIN_ACTION: Key = Key {
    name: "governor.minAction",
    shape: Shape::Choice(&["remind", "warn", "escalate", "stop"]),
    default: "remind",
    about: "The least that the governor says aloud",
    per_repository: true,
};

pub const HISTORY: Key = Key {
    name: "governor.history",
    shape: Shape::UpTo(5),
    default: "0",
    about: "How many earlier interventions it repeats with a new one",
    per_repository: true,
};

pub const CHANNEL: Key = Key {
    name: "governor.channel",
    shape: Shape::Choice(&["message", "system"]),
    default: "message",
    about: "With system, its last word is also in the start card",
    per_repository: true,
};

pub const MARKETPLACES: Key = Key {
    name: "crew.marketplaces",
    shape: Shape::List,
    default: "[]",
    about: "The folders or git URLs in which `fleet crew` looks",
    per_repository: true,
};

pub const ALL: &[Key] = &[
    SETUP,
    CHECKS,
    CHECK_TIMEOUT,
    THRESHOLD,
    STRICT_THRESHOLD,
    LOOPS,
    CORRECTIONS,
    PROTECTED,
    GUARD_SCOPE,
    GUARD_PATTERNS,
    LAND_RETRY,
    NOTIFY,
    DEADLINE,
    PATIENCE,
    BACKOFF,
    PHASE_TASKS,
    PHASES,
    REWORKS,
    FIX_CYCLES,
    DISPATCHES,
    CONFIRM,
    GOVERNOR_MODE,
    MIN_ACTION,
    HISTORY,
    CHANNEL,
    MARKETPLACES,
    RETENTION,
    DOORBELL_TYPING,
    DOORBELL_BUDGET,
];

impl Shape {
    /// `value` in its one standard form, or what was expected in its place.
    pub fn normalise(&self, value: &Value) -> Result<Value, String> {
        let word = scalar(value).map(|text| text.to_lowercase());
        match self {
            Self::List => {
                let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let items = items.iter().filter(|item| !item.is_null());
                let texts: Option<Vec<String>> = items.map(scalar).collect();
                texts.map(Value::from).ok_or("a list of lines (quote one that holds \": \")".into())
            }
            Self::Choice(words) => word
                .filter(|word| words.contains(&word.as_str()))
                .map(Value::from)
                .ok_or_else(|| format!("one of {}", words.join(", "))),
            Self::Number => {
                word.and_then(|word| word.parse::<u64>().ok()).map(Value::from).ok_or("a whole number".into())
            }
            Self::UpTo(most) => word
                .and_then(|word| {
                    word.parse().ok().or_else(|| Some(u64::from(text::yes_or_no(&word)?) * most))
                })
                .filter(|number| number <= most)
                .map(Value::from)
                .ok_or_else(|| format!("a whole number of at most {most}")),
            Self::Flag => {
                word.as_deref().and_then(text::yes_or_no).map(Value::from).ok_or("true or false".into())
            }
            Self::Duration => scalar(value)
                .filter(|text| time::span(text).is_ok())
                .map(Value::from)
                .ok_or("a length of time, such as 90s, 45m or 30d".into()),
        }
    }
}

/// YAML reads `true` and `1` as other types, though each is a fine command or branch name.
fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Bool(_) | Value::Number(_) => Some(value.to_string()),
        _ => None,
    }
}
