//! Bare `legion`: who am I, and is there mail?

use serde_json::json;

use crate::cli::output::{Cell, Tone, View, object};
use crate::cli::{Context, Outcome, Problem, cyberlegion};
use crate::mail::Inbox;
use crate::unit::caller::Caller;

/// Never fails, so that it is safe in a prompt or a status line.
pub fn run(cx: &Context) -> Outcome {
    let (caller, unread, units) = gather(cx).unwrap_or_else(|problem| {
        if let Some(report) = &problem.report {
            cx.out.warn(&report.message);
        }
        (Caller::Stranger(None), 0, 0)
    });
    let fields = vec![
        ("self", Cell::of(caller.require_party().ok().map(|party| party.handle)).tone(Tone::Strong)),
        (
            "harness",
            Cell::of(caller.unit().and_then(|unit| unit.harness_name()).or(cx.env.harness.map(Into::into))),
        ),
        ("unread", Cell::of(unread).tone(if unread > 0 { Tone::Notice } else { Tone::Plain })),
        ("units", Cell::of(units)),
    ];
    let mut json = object(&fields);
    if cyberlegion::is_our_name() {
        let own = caller
            .unit()
            .map(|unit| json!({"id": unit.id, "handle": unit.handle, "harness": unit.harness_name()}));
        json["self"] = own.into();
    }
    let _ = cx.show(View::record(fields).with_json(json));
    match caller {
        Caller::Stranger(_) => cx.out.hint("legion unit register"),
        _ if unread > 0 => cx.out.hint("legion mail inbox --unread"),
        Caller::Council if units == 0 => {
            cx.out.hint("legion unit spawn --help, or see it all work: fleet demo")
        }
        _ => {}
    }
    Ok(())
}

fn gather(cx: &Context) -> Result<(Caller, usize, usize), Problem> {
    let roster = cx.open()?;
    let caller = roster.caller(&cx.env)?;
    let unread = match caller.require_party() {
        Ok(party) => Inbox::of(&cx.hub, &party.id).unread()?.len(),
        Err(_) => 0,
    };
    let units = roster.current()?.iter().filter(|unit| !unit.has_provably_ended()).count();
    Ok((caller, unread, units))
}
