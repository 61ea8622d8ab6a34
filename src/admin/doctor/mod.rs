//! Checking the hub and the programs that we depend on, and repairing what can be repaired.

pub mod hooks;

use std::path::Path;

use crate::base::name::{Word, words};
use crate::base::process::exec::Exec;
use crate::base::text::count;
use crate::git::Checkout;
use crate::hub::settings::Settings;
use crate::hub::{FORMAT, Hub, HubError, files};
use crate::mail::{Catalog, Inbox};
use crate::mux::Mux;
use crate::ship::spawn;
use crate::unit::{Roster, Unit};
use crate::workflow::{WorkflowError, recovery};

const REPAIR: &str = "legion doctor --repair";

words! {
    /// How a check came out.
    Health { Ok = "ok", Warn = "warn", Fail = "fail" }
}

/// One thing that `doctor` has looked at.
pub struct Check {
    pub name: String,
    pub health: Health,
    pub detail: String,
    pub fix: Option<String>,
}

impl Check {
    /// One that found nothing wrong.
    pub fn ok(name: &str, detail: impl ToString) -> Self {
        Self { name: name.to_owned(), health: Health::Ok, detail: detail.to_string(), fix: None }
    }

    pub fn ill(name: &str, health: Health, detail: impl ToString, fix: &str) -> Self {
        Self { health, fix: Some(fix.to_owned()), ..Self::ok(name, detail) }
    }
}

/// Rebuilds the indexes and clears what crashes left. A damaged file is never removed.
pub fn repair(roster: Roster) -> Result<(), WorkflowError> {
    let hub = roster.hub;
    if hub.exists()? {
        hub.make_private()?;
        recovery::rebuild_indexes(hub)?;
        spawn::clear_abandoned(roster)?;
        for unit in roster.current()? {
            Inbox::of(hub, &unit.id).create()?;
        }
    }
    Ok(())
}

/// Looks at the hub, the machine and the project, and changes nothing.
pub fn examine(roster: Roster, cwd: &Path) -> Result<Vec<Check>, WorkflowError> {
    let hub = roster.hub;
    let mut checks = vec![hub_itself(hub)?];
    checks.extend(units(roster)?);
    checks.extend(mail(hub)?);
    checks.push(match Settings::load(hub, Checkout::find(cwd).map(|checkout| checkout.root).as_deref()) {
        Ok(_) => Check::ok("settings", "valid"),
        Err(error) => Check::ill("settings", Health::Fail, error, "correct that file"),
    });
    checks.push(program("git", "--version", (2, 34), Health::Fail, "install git"));
    // Only the default is missed if it is not there.
    for mux in Mux::ALL.iter().filter(|mux| **mux == Mux::Tmux || mux.require_installed().is_ok()) {
        if let Some(about) = mux.backend().program() {
            let fix = format!("install {mux}, or spawn with --mux headless");
            checks.push(program(mux.word(), about.version_flag, about.oldest, Health::Warn, &fix));
        }
    }
    Ok(checks)
}

fn hub_itself(hub: &Hub) -> Result<Check, HubError> {
    let root = hub.root().display();
    Ok(if !hub.exists()? {
        Check::ok("hub", format!("{root} will be created by the first write"))
    } else if !hub.is_writable() {
        Check::ill("hub", Health::Warn, format!("{root} is read-only"), "make it writable")
    } else if !hub.is_private()? {
        Check::ill("hub", Health::Warn, format!("{root} is open to other users"), REPAIR)
    } else {
        Check::ok("hub", format!("{root}, format {FORMAT}"))
    })
}

fn units(roster: Roster) -> Result<Vec<Check>, HubError> {
    let mut checks = Vec::new();
    let mut all: Vec<Unit> = Vec::new();
    for id in files::names(&roster.hub.path("units"))?.iter().filter_map(|name| name.parse().ok()) {
        match roster.get(&id) {
            Ok(unit) => all.extend(unit),
            Err(error) => checks.push(damaged("units", &error)),
        }
        roster.history(&id)?;
    }
    let listed = roster.current()?;
    let findable = |unit: &Unit| {
        listed.iter().any(|each| each.id == unit.id)
            && matches!(roster.by_handle(unit.handle.as_str()), Ok(Some(_)))
    };
    let lost = all.iter().filter(|unit| unit.exited_at().is_none() && !findable(unit)).count();
    checks.push(tally("units", "unit", all.len(), lost));
    Ok(checks)
}

fn mail(hub: &Hub) -> Result<Vec<Check>, HubError> {
    let mut checks = Vec::new();
    let catalog = Catalog::of(hub);
    let (mut total, mut lost) = (0, 0);
    for inbox in Inbox::all(hub)? {
        for (id, state) in inbox.everything()? {
            total += 1;
            match inbox.load(&id, state) {
                Ok(found) => lost += usize::from(found.is_some_and(|(message, _)| !catalog.knows(&message))),
                Err(error) => checks.push(damaged("mail", &error)),
            }
        }
    }
    checks.push(tally("mail", "message", total, lost));
    Ok(checks)
}

fn tally(name: &str, noun: &str, total: usize, unindexed: usize) -> Check {
    match unindexed {
        0 => Check::ok(name, count(total, noun)),
        _ => Check::ill(
            name,
            Health::Fail,
            format!("{} missing from an index", count(unindexed, noun)),
            REPAIR,
        ),
    }
}

fn damaged(name: &str, error: &HubError) -> Check {
    Check::ill(name, Health::Fail, error, "repair that file, or move it out of the hub")
}

fn program(name: &str, version_flag: &str, oldest: (u32, u32), if_missing: Health, fix: &str) -> Check {
    let is_older = |version: &str| {
        let mut numbers =
            version.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        numbers.next().zip(numbers.next()).is_some_and(|found| found < oldest)
    };
    match Exec::new(name).arg(version_flag).text() {
        Ok(version) if is_older(&version) => Check::ill(
            name,
            if_missing,
            format!("{version} is older than {}.{}", oldest.0, oldest.1),
            "upgrade it",
        ),
        Ok(version) => Check::ok(name, version),
        Err(error) => Check::ill(name, if_missing, error, fix),
    }
}
