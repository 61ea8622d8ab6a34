//! Handing an agent's checks to its launcher, for `task submit` and `verify`.

use std::time::Duration;

use crate::base::text::inert;
use crate::checks::{Receipt, Receipts, Stream};
use crate::cli::output::{Cell, View};
use crate::cli::{Context, Outcome, Problem, environment};
use crate::ship::checks::{self, Job, Kind, Request};
use crate::workflow::team::TeamSession;

/// Has the caller's launcher do a submit of `work`, or with none a verify, and prints what that prints.
/// `None` if the caller is to do it itself.
pub fn hand_over(
    cx: &Context,
    session: &TeamSession,
    work: Option<(String, String, Option<String>)>,
    timeout: Option<Duration>,
    setup: bool,
) -> Option<Outcome> {
    let (roster, unit) = (session.teams.roster, &session.by.id);
    if environment::variable(checks::INSIDE).is_some() || !checks::are_taken(roster, unit) {
        return None;
    }
    let job = Job { roster, unit, kind: if work.is_some() { Kind::Submit } else { Kind::Verify } };
    let request =
        Request { team: session.id.to_string(), format: cx.out.format.to_string(), timeout, setup, work };
    let follow = || match job
        .ask(&request, cx.settings()?.run_wait, &mut |stream, bytes| cx.out.relay(stream, bytes))?
    {
        Some(0) => Ok(()),
        Some(code) => Err(Problem::quiet(code)),
        None => {
            cx.show(View::record(vec![("status", Cell::of("running"))]))?;
            cx.out.hint("the checks are still running, and their result will come as mail; change no file meanwhile, and end your turn");
            Ok(())
        }
    };
    Some(follow())
}

/// Shows the failing part of a check's output, and the way to the rest.
pub fn show_failure(cx: &Context, receipt: &Receipt) -> Outcome {
    let (log, shown) = (Receipts::of(&cx.hub).log(receipt)?, Receipts::of(&cx.hub).failure(receipt)?);
    if !shown.is_empty() {
        cx.out.relay(Stream::Err, format!("{}\n", inert(&shown)).as_bytes());
    }
    if shown.len() < log.trim().len() || receipt.tests.is_some() {
        cx.out.hint(format!("the whole log: {}", Receipts::of(&cx.hub).log_file(&receipt.id).display()));
    }
    Ok(())
}
