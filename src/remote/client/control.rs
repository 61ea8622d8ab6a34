//! The Council's controls over a ship that is on another machine.

use std::collections::BTreeMap;

use crate::base::time::Time;
use crate::remote::protocol::Call;
use crate::ship::screen;
use crate::team::store::Teams;
use crate::unit::{Handle, Life, Roster, Unit};
use crate::workflow::WorkflowError;

/// What any unit has printed. If its host cannot be asked, that is the last that was heard from it.
pub fn read(roster: Roster, unit: &Unit, lines: usize) -> Result<String, WorkflowError> {
    let live = ask(
        roster,
        unit,
        Call::Read { ship: unit.id.clone(), lines },
        "this is the last output that it sent",
    );
    Ok(live.map_or_else(|| screen::read(roster, unit, lines), Ok)?)
}

/// What a ship on another machine has changed, if it has a worktree there and that can be reached.
pub fn diff(roster: Roster, unit: &Unit, stat: bool) -> Option<String> {
    ask(roster, unit, Call::Diff { ship: unit.id.clone(), stat }, "only what was submitted is shown")
}

/// Ends the processes of `ships`, host by host. Returns those that have ended.
pub fn stop(roster: Roster, ships: Vec<Unit>) -> Vec<Handle> {
    let mut by_host = BTreeMap::<_, Vec<Unit>>::new();
    for unit in ships {
        by_host.entry(unit.host.clone()).or_default().push(unit);
    }
    let stop = move |ships: Vec<Unit>| {
        let (first, ids) = (ships.first()?, ships.iter().map(|unit| unit.id.clone()).collect::<Vec<_>>());
        let has_ended =
            first.remote.as_ref().is_some_and(|remote| remote.transient && !remote.is_in_touch(roster.hub));
        if !has_ended {
            ask(
                roster,
                first,
                Call::Stop(ids.clone()),
                "its ships keep running, so stop them again when it is back",
            )?;
        }
        let end = |unit: &mut Unit| {
            unit.life = unit.exited_at().map_or(Life::Ended { at: Time::now(), code: None }, |_| unit.life)
        };
        for id in ids.iter() {
            roster.hub.ok_or_warn(roster.update(id, end));
        }
        Some(ships.into_iter().map(|unit| unit.handle))
    };
    std::thread::scope(|threads| {
        let stops: Vec<_> = by_host.into_values().map(|ships| threads.spawn(move || stop(ships))).collect();
        stops.into_iter().filter_map(|stop| stop.join().ok()?).flatten().collect()
    })
}

fn ask(roster: Roster, unit: &Unit, call: Call, otherwise: &str) -> Option<String> {
    let remote = unit.remote.as_ref().filter(|_| !unit.is_retired())?;
    let reply = super::calls::call(Teams::of(roster), remote, call);
    roster.hub.ok_or_warn(reply.map_err(|error| format!("{} {error}; {otherwise}", remote.host)))
}
