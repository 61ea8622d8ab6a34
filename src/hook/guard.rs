//! Before a tool runs: refusing what the unit's posture, its role or the Council does not allow.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use super::Origin;
use crate::base::shell::Script;
use crate::decision::guard::{self, Ground};
use crate::decision::trespass::{self, Bounds, Change, Trespass};
use crate::decision::{DecisionError, Decisions, posture};
use crate::harness::{Event, Tool};
use crate::hub::settings::Settings;
use crate::hub::settings::choices::GuardScope;
use crate::team::Team;
use crate::team::store::Teams;
use crate::unit::{Roster, Unit};

/// Why `tool` must not run, if it must not.
pub fn objection(roster: Roster, unit: &Unit, origin: &Origin, event: &Event, tool: &Tool) -> Option<String> {
    let command = if let Tool::Shell(command) = tool { Some(command.as_str()) } else { None };
    let script = LazyCell::new(|| command.map(Script::read));
    let has_hands = !matches!(tool, Tool::Other(_)) && !unit.posture.is_build();
    let why = has_hands
        .then(|| posture::objection(unit.posture, script.as_ref()))
        .flatten()
        .or_else(|| team_file_access(roster, unit, event))
        .or_else(|| Some(out_of_bounds(roster, unit, origin, event, tool, || script.as_ref())?.to_string()));
    why.map(not_done).or_else(|| unauthorized(roster, unit, origin, event, command?, || script.as_ref()))
}

/// Where the call's relative paths start from.
fn start_of(origin: &Origin, event: &Event) -> PathBuf {
    let cwd = event.cwd.as_ref().unwrap_or(&origin.env.cwd);
    event.workdir.as_ref().map_or_else(|| cwd.clone(), |chosen| cwd.join(chosen))
}

fn not_done(why: impl std::fmt::Display) -> String {
    format!("[legion] This was not done: {why}.")
}

/// Keeps a ship of a run out of the primary checkout, and off the branch that the run lands on.
fn out_of_bounds<'s>(
    roster: Roster,
    unit: &Unit,
    origin: &Origin,
    event: &Event,
    tool: &Tool,
    script: impl FnOnce() -> Option<&'s Script>,
) -> Option<Trespass> {
    let (own, _) = unit.own_worktree()?;
    let changes = match tool {
        Tool::Shell(_) => trespass::changes(script()?),
        Tool::Edit(files) => files.iter().map(|file| Change::File(file.into())).collect(),
        Tool::Other(_) => return None,
    };
    let cwd = &start_of(origin, event);
    let locate = |path: &Path| guard::locate(path, cwd, origin.home.as_deref());
    let located = changes.into_iter().filter_map(|change| change.located(locate));
    let doubtful: Vec<Change> = located.filter(|change| !change.is_within(&own.root)).collect();
    // Nearly every call ends here, before any journal is read.
    if doubtful.is_empty() {
        return None;
    }
    let teams = Teams::of(roster).unfinished(&[&unit.id]).ok()?;
    let (run, task) =
        teams.iter().find_map(|team| Some((team.run_config.as_ref()?, team.assignment_of(&unit.id)?.0)))?;
    let bounds = Bounds { own: &own.root, repository: &own.repository, target: &run.target_of(task.id()) };
    doubtful.iter().find_map(|change| change.trespass(&bounds))
}

/// What each role of a governed run may see would mean nothing if it could open the journal.
fn team_file_access(roster: Roster, unit: &Unit, event: &Event) -> Option<String> {
    let args = &event.used.as_ref()?.args;
    let mut places = ["command", "file_path", "filePath", "path", "dir_path", "workdir", "pattern"]
        .into_iter()
        .filter_map(|key| args[key].as_str());
    let hub = roster.hub.root().file_name()?.to_str()?;
    let names_them = |text: &str| {
        text.contains("teams")
            && (text.contains("LEGION_ROOT")
                || text.contains("teams/TM-")
                || text.contains(&format!("{hub}/teams")))
    };
    places.any(names_them).then_some(())?;
    let is_member = |team: &Team| {
        team.governance.is_some()
            && (team.seat_of(&unit.id).is_some() || team.assignment_of(&unit.id).is_some())
    };
    let barred = Teams::of(roster).unfinished(&[&unit.id]).ok()?.iter().any(is_member);
    barred.then(|| "a member of a governed run has no direct access to its team's files. Use `legion task show` and `legion gov status`".to_owned())
}

/// Refuses a command that uses the stash blindly, or needs a decision and has none. If decisions cover
/// it, they are spent.
fn unauthorized<'s>(
    roster: Roster,
    unit: &Unit,
    origin: &Origin,
    event: &Event,
    command: &str,
    script: impl FnOnce() -> Option<&'s Script>,
) -> Option<String> {
    // The primary checkout's settings, which the agent's own edits do not reach.
    let settings = Settings::salvage(roster.hub, unit.repository());
    let teams = Teams::of(roster);
    let everyone = settings.guard_scope == GuardScope::All;
    let in_a_team = || teams.unfinished_ids(Some(&unit.id)).is_ok_and(|ids| !ids.is_empty());
    if unit.spawned.is_none() && !everyone && !in_a_team() {
        return None;
    }
    let cwd = &start_of(origin, event);
    let is_a_target = &|repository: &_, branch: &_| teams.is_a_target(repository, branch);
    let script = script()?;
    // A run's ship has a `git` that takes only its own entries, unless it finds another in some roundabout way.
    let has_its_own = || {
        !script.intricate
            && teams
                .unfinished(&[&unit.id])
                .is_ok_and(|all| all.iter().any(|team| team.assignment_of(&unit.id).is_some()))
    };
    let stash = trespass::of_stash(script).filter(|_| !has_its_own());
    let wanted = guard::scopes(
        script,
        &Ground { cwd, home: origin.home.as_deref(), settings: &settings, is_a_target },
    );
    if (wanted.is_empty() && stash.is_none())
        || !(unit.spawned.is_some() || everyone || teams.is_seated(&unit.id))
    {
        return None;
    }
    if let Some(trespass) = stash {
        return Some(not_done(trespass));
    }
    let (decisions, holder) = (Decisions::of(roster).quietly(), unit.party());
    let refusal = match decisions.spend(&holder, &wanted, event.call.as_deref()).err()? {
        DecisionError::Refused(first) => {
            decisions.demand(&holder, &wanted, command).err().unwrap_or(first.into())
        }
        other => other,
    };
    Some(format!(
        "[legion] This command was not run: {refusal}. Do not look for another way to do it. \
         Go on with other work, or wait with `legion mail await`; once it is granted, run the same command again."
    ))
}
