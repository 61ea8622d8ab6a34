//! `legion unit whoami`, `show` and `history`.

use super::Target;
use crate::base::text::count;
use crate::cli::output::{Cell, Column, List, View};
use crate::cli::{Context, Outcome, views};
use crate::unit::history::Entry;

pub fn whoami(cx: &Context) -> Outcome {
    let roster = cx.open()?;
    cx.show(views::unit::record(roster, roster.caller(&cx.env)?.require_unit()?))
}

pub fn show(cx: &Context, target: &Target) -> Outcome {
    let roster = cx.open()?;
    cx.show(views::unit::record(roster, &cx.ship(&target.name)?))
}

pub fn history(cx: &Context, target: &Target) -> Outcome {
    let roster = cx.open()?;
    let entries = roster.history(&cx.ship(&target.name)?.id)?;
    let row = |entry: &Entry| vec![Cell::time(entry.at), Cell::of(entry.event), Cell::of(&entry.detail)];
    cx.show(View::list(List {
        name: "events",
        columns: vec![Column::new("at"), Column::new("event"), Column::new("detail")],
        rows: entries.iter().map(row).collect(),
        summary: count(entries.len(), "event"),
    }))
}
