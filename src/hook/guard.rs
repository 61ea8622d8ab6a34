//! Before a tool runs: refusing a command that the Council has not allowed.

use super::Origin;
use crate::base::shell::Script;
use crate::decision::{DecisionError, Decisions, guard};
use crate::harness::Event;
use crate::hub::settings::{Settings, keys};
use crate::team::store::Teams;
use crate::unit::{Roster, Unit};

/// Why `command` must not run, if it must not. If decisions cover it, they are spent.
pub fn objection(
    roster: Roster,
    unit: &Unit,
    origin: &Origin,
    event: &Event,
    command: &str,
) -> Option<String> {
    // The primary checkout's settings, which the agent's own edits do not reach.
    let settings = Settings::load(roster.hub, unit.repository()).unwrap_or_default();
    let is_member = || {
        let teams = Teams::of(roster).unfinished(&[&unit.id]).unwrap_or_default();
        teams.iter().any(|team| team.seat_of(&unit.id).is_some())
    };
    let everyone = settings.lookup(&keys::GUARD_SCOPE).0 == "all";
    let in_a_team = || Teams::of(roster).unfinished_ids(Some(&unit.id)).is_ok_and(|ids| !ids.is_empty());
    if unit.spawned.is_none() && !everyone && !in_a_team() {
        return None;
    }
    let cwd = event.cwd.as_ref().unwrap_or(&origin.around.cwd);
    let wanted = guard::scopes(&Script::read(command), cwd, &settings);
    if wanted.is_empty() || !(unit.spawned.is_some() || everyone || is_member()) {
        return None;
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
