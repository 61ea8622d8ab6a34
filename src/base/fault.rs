//! Fail points: the places where a test can have a command killed, or a write fail. A release build has none.
//!
//! `LEGION_FAIL=HOW:WHERE` arms one. HOW is `kill`, `full` or `io`. WHERE is a point's name, a number
//! for the point that is reached in that place, or a path for every point while that file exists.
//!
//! `LEGION_CLOCK=FILE` puts the clock ahead by the seconds that the file holds, so that no test waits for a deadline.

use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use rustix::io::Errno;
use rustix::process::{Signal, getpid, kill_process};

pub const VARIABLE: &str = "LEGION_FAIL";

/// What is to happen and where, and whom to tell first.
struct Plan(String, fn(&str));

static PLAN: OnceLock<Plan> = OnceLock::new();
static CLOCK: OnceLock<PathBuf> = OnceLock::new();
static REACHED: AtomicUsize = AtomicUsize::new(0);

/// In a debug build, arms the fail point that `plan` names. `tell` hears when it is reached.
pub fn arm(plan: impl FnOnce() -> Option<String>, tell: fn(&str)) {
    if let Some(plan) = cfg!(debug_assertions).then(plan).flatten() {
        PLAN.get_or_init(|| Plan(plan, tell));
    }
}

/// In a debug build, has the clock follow `file`.
pub fn arm_clock(file: impl FnOnce() -> Option<PathBuf>) {
    if let Some(file) = cfg!(debug_assertions).then(file).flatten() {
        CLOCK.get_or_init(|| file);
    }
}

/// How far a test has put the clock ahead.
#[inline]
pub fn time_skipped() -> Duration {
    let seconds = || std::fs::read_to_string(CLOCK.get()?).ok()?.trim().parse().ok();
    Duration::from_secs(cfg!(debug_assertions).then(seconds).flatten().unwrap_or(0))
}

/// Comes just before the step called `name`, and fails in its place if that was asked for.
#[inline]
pub fn point(name: &str) -> io::Result<()> {
    let Some(Plan(plan, tell)) = cfg!(debug_assertions).then(|| PLAN.get()).flatten() else { return Ok(()) };
    let (how, place) = plan.split_once(':').unwrap_or_default();
    let lasts = place.starts_with('/') && std::path::Path::new(place).exists();
    if place.parse() != Ok(REACHED.fetch_add(1, Ordering::Relaxed) + 1) && place != name && !lasts {
        return Ok(());
    }
    tell(name);
    match how {
        "kill" => Ok(kill_process(getpid(), Signal::KILL)?),
        "full" => Err(Errno::NOSPC.into()),
        _ => Err(Errno::IO.into()),
    }
}
