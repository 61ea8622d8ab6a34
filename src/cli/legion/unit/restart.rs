//! `legion unit restart`.

use super::{Target, spawn};
use crate::cli::{Context, Outcome, environment};
use crate::ship::launch;

pub fn run(cx: &Context, target: &Target) -> Outcome {
    let roster = cx.open()?;
    let (_, unit) = cx.controlled(roster, &target.name, "restart")?;
    unit.require_local()?;
    let unit = environment::launching(&cx.env, |context| launch::restart(roster, &unit.id, context))?;
    spawn::report(cx, roster, &unit, false)
}
