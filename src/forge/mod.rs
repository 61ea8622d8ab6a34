//! GitHub, through the person's own `gh`, which keeps their credentials.

pub mod checks;
pub mod issues;
pub mod pulls;
pub mod remarks;
mod remotes;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use remotes::Upstream;
use serde::de::DeserializeOwned;

use crate::base::process::exec::{Exec, ExecError};

pub const PROGRAM: &str = "gh";
/// How long GitHub asks us to wait at a rate limit that names no time: this, and then ever longer.
pub const AT_A_LIMIT: Duration = Duration::from_secs(60);
/// Listing thousands of issues takes a request for each hundred.
const TIMEOUT: Duration = Duration::from_secs(600);
/// What `gh` exits with when nobody has signed in.
const SIGNED_OUT: i32 = 4;

/// Why GitHub gave no answer.
#[derive(Debug, thiserror::Error)]
pub enum ForgeError {
    #[error("gh is not signed in: {0}")]
    SignIn(String),
    #[error("GitHub's rate limit is reached: {0}")]
    RateLimit(String),
    #[error("gh gave an answer that cannot be read: {0}")]
    Unreadable(#[from] serde_json::Error),
    #[error(transparent)]
    Other(ExecError),
}

/// The repository on GitHub of one checkout.
pub struct Forge {
    dir: PathBuf,
}

impl Forge {
    /// `gh` finds it from the remotes of the checkout at `dir`.
    pub fn at(dir: &Path) -> Self {
        Self { dir: dir.to_owned() }
    }

    fn gh<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Exec {
        // Either of these would have it colour its JSON.
        let gh = Exec::new(PROGRAM).without(["GH_FORCE_TTY", "CLICOLOR_FORCE"]).dir(&self.dir);
        gh.env("GH_PROMPT_DISABLED", "1").env("GH_NO_UPDATE_NOTIFIER", "1").within(TIMEOUT).args(args)
    }
}

fn json<T: DeserializeOwned>(gh: Exec) -> Result<T, ForgeError> {
    Ok(serde_json::from_slice(&gh.bytes()?)?)
}

impl ForgeError {
    /// Whether `gh` failed in these words. Every failure but a missing sign-in exits 1.
    fn says(&self, words: &str) -> bool {
        matches!(self, Self::Other(ExecError::Failed { said, .. }) if said.contains(words))
    }
}

impl From<ExecError> for ForgeError {
    fn from(error: ExecError) -> Self {
        match error {
            ExecError::Failed { code, said, .. } if code == Some(SIGNED_OUT) || said.contains("HTTP 401") => {
                Self::SignIn(said)
            }
            ExecError::Failed { said, .. }
                if ["rate limit", "http 429", "submitted too quickly"]
                    .iter()
                    .any(|words| said.to_lowercase().contains(words)) =>
            {
                Self::RateLimit(said)
            }
            other => Self::Other(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn creating_too_quickly_is_a_rate_limit() {
        let gh = Exec::shell("echo 'GraphQL: was submitted too quickly (createPullRequest)' >&2; exit 1");
        assert!(matches!(gh.run().map_err(ForgeError::from), Err(ForgeError::RateLimit(_))));
    }
}
