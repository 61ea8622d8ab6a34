//! The settings that are one of a few words.

use crate::base::name::words;

words! {
    /// Whose commands the guard looks at.
    GuardScope { Spawned = "spawned", All = "all" }
}

words! {
    /// Who may accept a flag, besides the Council.
    Acceptor { Reviewer = "reviewer", Council = "council" }
}

words! {
    /// How work is put on its target.
    LandMethod { Merge = "merge", Squash = "squash", Rebase = "rebase" }
}

words! {
    /// Whether the governor only keeps its log, also speaks, also denies, or does nothing.
    Mode { Observe = "observe", Steer = "steer", Enforce = "enforce", Off = "off" }
}

impl Mode {
    /// Whether the agent hears from the governor.
    pub fn speaks(self) -> bool {
        matches!(self, Self::Steer | Self::Enforce)
    }
}

words! {
    /// How firmly the governor answers an agent. Below the first, the agent simply continues.
    Severity { Remind = "remind", Warn = "warn", Escalate = "escalate", Stop = "stop" }
}

words! {
    /// Whether the governor's last word is only a message, or is also in each start card.
    Channel { Message = "message", System = "system" }
}
