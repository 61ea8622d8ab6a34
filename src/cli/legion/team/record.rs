//! `legion team log` and `audit`.

use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, Tone, View};
use crate::cli::{Context, Outcome, Problem, views};
use crate::team::store::{Entry, TeamError, audit};
use crate::workflow::team::TeamSession;

pub fn log(cx: &Context, session: &TeamSession) -> Outcome {
    let team = session.oversee("the log")?;
    let entries: Vec<Entry> = session.teams.entries(&session.id)?;
    let rows = |entry: &Entry| -> Vec<Vec<Cell>> {
        entry
            .events
            .iter()
            .map(|event| vec![Cell::time(entry.at), Cell::of(&entry.by.handle), Cell::of(event.describe())])
            .collect()
    };
    let rows: Vec<_> = entries.iter().flat_map(rows).collect();
    let columns = vec![Column::new("at").expendable(1), Column::new("by"), Column::new("event").elastic()];
    views::team::show(
        cx,
        &team,
        &session.by,
        View::list(List { name: "events", columns, summary: count(rows.len(), "event"), rows }),
    )
}

pub fn audit(cx: &Context, session: &TeamSession) -> Outcome {
    // It is only loaded: opening it would put right what the audit is there to find.
    let team = session.teams.load(&session.id)?.ok_or_else(|| TeamError::Unknown(session.id.clone()))?;
    session.context(&team).insider()?;
    let found = audit::audit(session.teams, &session.id)?;
    let sound = found.faults.is_empty();
    let view = View::record(vec![
        ("team", Cell::of(&session.id)),
        ("entries", Cell::of(found.entries)),
        ("ok", Cell::of(sound).tone(if sound { Tone::Good } else { Tone::Bad })),
        ("faults", Cell::of(&found.faults)),
    ]);
    views::team::show(cx, &team, &session.by, view)?;
    let failed = || {
        Problem::failed("audit-failed", found.faults.join("\n"))
            .hint("the hub was changed by something other than legion")
    };
    if sound { Ok(()) } else { Err(failed()) }
}
