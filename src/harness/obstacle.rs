//! What is known to keep a harness from working with nobody there.

use crate::base::name::words;

words! {
    /// Something that only a person can put right.
    ObstacleKind {
        SignIn = "sign-in",
        FirstRun = "first-run",
        ApiKey = "api-key",
        Trust = "trust",
        HookReview = "hook-review",
        HooksSkipped = "hooks-skipped",
        NoUnattended = "no-unattended",
        NoLandlock = "no-landlock",
    }
}

/// One obstacle, and what the person should do about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Obstacle {
    pub kind: ObstacleKind,
    pub fix: String,
}

/// What can be told of a harness before it is started.
#[derive(Default)]
pub struct Examined {
    pub obstacles: Vec<Obstacle>,
    /// The sign-in that it will spend, to follow "spends".
    pub account: Option<String>,
}

impl ObstacleKind {
    /// Whether no work could be done. Otherwise the person should only know of it.
    pub fn blocks(self) -> bool {
        !matches!(self, Self::HooksSkipped | Self::NoUnattended)
    }

    /// What is wrong, to follow the harness's name.
    pub fn describe(self) -> &'static str {
        match self {
            Self::SignIn => "is not signed in",
            Self::FirstRun => "would stop at its first-run questions",
            Self::ApiKey => "would ask whether to use the API key in the environment",
            Self::Trust => "does not trust the folder that it would work in",
            Self::HookReview => "needs to have its hooks reviewed",
            Self::HooksSkipped => "will skip our hooks until they are reviewed, so nothing will guard it",
            Self::NoUnattended => "has no settings that we know for working unattended",
            Self::NoLandlock => "cannot be confined, since this system has no Landlock",
        }
    }

    /// This, with its `fix`.
    pub fn fixed_by(self, fix: impl Into<String>) -> Obstacle {
        Obstacle { kind: self, fix: fix.into() }
    }
}
