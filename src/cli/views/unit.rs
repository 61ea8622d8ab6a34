//! Units.

use serde_json::{Value, json};

use crate::base::text::command_line;
use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::mux::Pane;
use crate::unit::status::Status;
use crate::unit::usage::Spent;
use crate::unit::{Handle, Life, Roster, Unit};

/// The keys that scripts rely on.
pub fn json(roster: Roster, unit: &Unit, status: Status) -> Value {
    let spawned = unit.spawned.as_ref();
    json!({
        "id": unit.id,
        "handle": unit.handle,
        "harness": unit.harness_name(),
        "kind": unit.kind,
        "status": status,
        "cwd": unit.cwd.to_string_lossy(),
        "worktree": unit.worktree.as_ref().map(|own| json!({"root": own.root.to_string_lossy(), "branch": own.branch})),
        "pane": unit.pane.as_ref().map(|pane| json!({"mux": pane.mux, "id": pane.id})),
        "spawnedBy": spawned.map(|spawned| &spawned.by),
        "thread": spawned.and_then(|spawned| spawned.thread.as_ref()),
        "host": unit.host,
        "createdAt": unit.created_at,
        "lastSeen": roster.last_seen(unit),
        "exitedAt": unit.exited_at(),
        "exitCode": if let Life::Ended { code, .. } = unit.life { code } else { None },
    })
}

/// One unit in full, with what it has used.
pub fn record(roster: Roster, unit: &Unit) -> View {
    let now = roster.status(unit);
    let spawner = unit.spawned.as_ref().map(|spawned| &spawned.by);
    let spawner_handle = spawner.and_then(|id| Some(roster.get(id).ok()??.handle));
    let mut fields = vec![
        ("id", Cell::of(&unit.id)),
        ("handle", Cell::of(&unit.handle).tone(Tone::Strong)),
        ("harness", Cell::of(unit.harness_name())),
        ("kind", Cell::of(unit.kind)),
        ("status", status(now)),
        ("cwd", Cell::path(Some(&unit.cwd))),
        ("branch", Cell::of(unit.branch())),
        ("pane", pane(unit.pane.as_ref())),
        ("lastSeen", Cell::time(roster.last_seen(unit))),
    ];
    fields.extend(unit.remote.as_ref().map(|remote| ("host", Cell::of(&remote.host))));
    fields.extend(spawner.map(|id| ("spawnedBy", spawner_handle.map_or(Cell::of(id), Cell::of))));
    let spent = roster.usage(unit);
    if spent != Spent::default() {
        fields.extend([
            ("inputTokens", Cell::of(spent.input_tokens)),
            ("outputTokens", Cell::of(spent.output_tokens)),
            ("costUsd", super::usage::cost(&spent)),
        ]);
    }
    View::record(fields).with_json(super::message::with(json(roster, unit, now), "usage", json!(spent)))
}

/// A row for each.
pub fn list(roster: Roster, units: &[(Unit, Status)]) -> View {
    let row = |(unit, now): &(Unit, Status)| {
        vec![
            Cell::of(&unit.id).tone(Tone::Quiet),
            Cell::of(&unit.handle).tone(Tone::Strong),
            if unit.is_standing() { Cell::of(unit.kind) } else { Cell::of(unit.harness_name()) },
            status(*now),
            Cell::of(unit.branch()),
            pane(unit.pane.as_ref()),
            Cell::time(roster.last_seen(unit)),
        ]
    };
    let columns = vec![
        Column::new("id").expendable(5),
        Column::new("handle"),
        Column::new("harness").expendable(1),
        Column::new("status"),
        Column::new("branch").expendable(2).elastic(),
        Column::new("pane").expendable(4),
        Column::new("lastSeen").expendable(3),
    ];
    let summary = count(units.len(), "unit");
    let list = List { name: "units", columns, rows: units.iter().map(row).collect(), summary };
    View::rows(list, units.iter().map(|(unit, now)| json(roster, unit, *now)).collect())
}

/// Each unit, with its status at this moment.
pub fn with_status(roster: Roster, units: Vec<Unit>) -> Vec<(Unit, Status)> {
    let statuses: Vec<Status> = units.iter().map(|unit| roster.status(unit)).collect();
    units.into_iter().zip(statuses).collect()
}

/// A status in its colour.
pub fn status(status: Status) -> Cell {
    Cell::of(status).tone(tone(status))
}

/// The colour of a status.
pub fn tone(status: Status) -> Tone {
    match status {
        Status::Active => Tone::Good,
        Status::Starting | Status::Paused | Status::Unknown => Tone::Notice,
        Status::Idle => Tone::Plain,
        Status::Blocked => Tone::Bad,
        Status::Exited => Tone::Quiet,
    }
}

/// A pane's id, and for a person its multiplexer too.
pub fn pane(pane: Option<&Pane>) -> Cell {
    let cell = Cell::of(pane.map(|pane| &pane.id));
    pane.map_or(cell.clone(), |pane| cell.shown_as(format!("{} {}", pane.mux, pane.id)))
}

/// The shell command that brings a person outside the multiplexer to `pane`.
pub fn attach_command(pane: &Pane) -> Option<String> {
    Some(command_line(&pane.backend().attach_command(pane)?))
}

/// The pane that has been given the focus, and whose it is.
pub fn focused(handle: Option<&Handle>, pane: &Pane) -> View {
    View::record(vec![("focused", Cell::of(handle)), ("pane", self::pane(Some(pane)))])
}
