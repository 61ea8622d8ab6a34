//! Whether hooks are installed, and whether they have been seen to fire. One does not imply the
//! other: a harness skips hooks that it does not trust, and one may do so without a word.

use std::path::PathBuf;

use super::{Check, Health};
use crate::base::time::Time;
use crate::harness::Harness;
use crate::hook;
use crate::hub::HubError;
use crate::unit::{Life, Roster};

/// Checks each harness that is in use. `files` gives the settings files that it would read here.
pub fn examine(roster: Roster, files: impl Fn(Harness) -> Vec<PathBuf>) -> Result<Vec<Check>, HubError> {
    let mut checks: Vec<Check> =
        Harness::agents().filter_map(|harness| installation(roster, harness, files(harness))).collect();
    if !checks.is_empty() && which::which("legion").is_err() {
        checks.push(Check::ill(
            "hooks",
            Health::Warn,
            "legion is not on the PATH, where hooks look for it",
            "add its directory",
        ));
    }
    for unit in roster.current()? {
        let silent =
            unit.life == Life::Running && unit.spawned.is_some() && roster.activity(&unit.id).is_none();
        if let Some(harness) =
            unit.harness.filter(|harness| harness.is_known_program() && silent && !unit.has_provably_ended())
        {
            let detail = format!("no hook of {} has fired, so mail is not announced to it", unit.handle);
            checks.push(Check::ill(
                &format!("hooks.{harness}"),
                Health::Warn,
                detail,
                harness.traits().trust,
            ));
        }
    }
    Ok(checks)
}

fn installation(roster: Roster, harness: Harness, files: Vec<PathBuf>) -> Option<Check> {
    let (name, hooks) = (format!("hooks.{harness}"), harness.dialect().hook_file()?);
    let mut installed = None;
    for file in files {
        match hooks.is_installed(&file) {
            Ok(found) => installed = installed.or(found.then_some(file)),
            Err(error) => return Some(Check::ill(&name, Health::Warn, error, "correct that file")),
        }
    }
    let fired = hook::last_fired(roster.hub, harness, installed.is_none());
    Some(match (installed, fired) {
        (Some(file), Some(at)) => Check::ok(
            &name,
            format!("installed, and seen firing {}: {}", at.ago(Time::now()), file.display()),
        ),
        (Some(file), None) => Check::ill(
            &name,
            Health::Warn,
            format!("installed, but never seen firing: {}", file.display()),
            harness.traits().trust,
        ),
        (None, Some(at)) => {
            Check::ok(&name, format!("the plugin's were seen firing {}", at.ago(Time::now())))
        }
        (None, None) => {
            which::which(harness.traits().program).ok()?;
            Check::ill(
                &name,
                Health::Warn,
                "not installed, so only spawned agents have them",
                &format!("legion init --agent {harness}"),
            )
        }
    })
}
