//! The branch that a landing moves.

use super::LandError;
use crate::base::name::nearest;
use crate::base::text::clip;
use crate::git::{Checkout, Commit};
use crate::hub::settings::Settings;
use crate::hub::settings::choices::LandMethod;

/// A branch, and how work is put on it.
#[derive(Clone)]
pub struct Target {
    pub branch: String,
    /// `None` leaves it to each item.
    pub method: Option<LandMethod>,
    /// The template for a commit's subject, if it is not the usual one.
    pub message: Option<String>,
}

impl Target {
    /// `branch`, with the method and the message that `settings` give.
    pub fn new(branch: &str, settings: &Settings) -> Self {
        Self {
            branch: branch.to_owned(),
            method: settings.land_method,
            message: settings.land_message.clone(),
        }
    }
}

/// The tip of a local or a remote-tracking branch.
pub fn tip(repository: &Checkout, name: &str) -> Result<Commit, LandError> {
    let remote = || repository.resolve(&format!("refs/remotes/{name}")).ok()?;
    repository.branch_tip(name).ok().flatten().or_else(remote).ok_or_else(|| {
        let known = repository.branches().unwrap_or_default();
        LandError::UnknownBranch {
            name: clip(name, 200),
            near: nearest(name, known.iter().map(String::as_str)),
        }
    })
}
