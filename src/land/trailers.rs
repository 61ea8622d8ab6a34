//! The lines by which a commit's message says what a landing has done.

use crate::git::{Commit, Logged};

/// Ends the message of each commit that a landing rewrote, and names the one that it stands for.
pub(super) const SOURCE: &str = "Legion-Commit";

/// Says which task a landed commit did, or undid, by its [stamp](crate::team::TaskSpec::stamp).
pub(super) const DONE: &str = "Legion-Task";
pub(super) const UNDONE: &str = "Legion-Undone";

/// Whether neither a ship nor a landing has made `logged`.
pub fn is_foreign(logged: &Logged) -> bool {
    logged.ship().is_none()
        && source(logged).is_none()
        && (logged.parents.len() == 1 || trailer(logged, DONE).is_none())
}

/// The submitted commit that `logged` stands for, if a landing rewrote it.
pub fn source(logged: &Logged) -> Option<Commit> {
    trailer(logged, SOURCE)?.parse().ok()
}

/// The value of the last line of `logged` that has `key`.
pub(super) fn trailer<'l>(logged: &'l Logged, key: &str) -> Option<&'l str> {
    logged.message.lines().rev().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))
}
